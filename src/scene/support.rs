//! The support estimate for video: which cells are foreground, and which must be kept from learning.

use std::ops::Range;

use itertools::{iproduct, izip};
use multiversion::multiversion;

use super::evidence::{Cues, UNIT, beyond};
use super::filters::{around, least, most, within};
use super::grid::Grid;
use super::light::GLARE;
use super::regions::{Run, area, bounds, cells, regions, runs};
use super::shadows::Shadows;
use super::smoothing::Smoother;

/// A region is an object if its evidence beyond `STRONG` sums to `CONVINCING`.
const STRONG: f32 = 3.1;
const WEAK_SHARE: f32 = 0.24;
const GRADUAL: f32 = 0.01;
const SUDDEN: f32 = 9.0;
const RECENT: f32 = 0.5;
const CONVINCING: f32 = 3.0;
/// Where the noise around it is above this, as among leaves, a region needs steeply more.
const RESTLESS: f32 = 5.5;
const RESTLESS_DOUBT: f32 = 38.0;
const SURROUNDINGS: f32 = 4.6;
/// A hole is filled unless its mean evidence is this far against.
const SEE_THROUGH: f32 = 0.4;
/// Cells this much darker than the model, and within `SHADOW_REACH` cells of an object, are its shadow.
const SHADED: f32 = 0.07;
const SHADOW_REACH: f32 = 30.0;
/// The strongest residual that learning takes in, in multiples of the noise and in levels.
const LEARNT_NOISE: f32 = 5.0;
const LEARNT_FLOOR: f32 = 8.0;

#[derive(Clone)]
pub struct Support {
    /// 1 where an object is.
    pub mask: Vec<u8>,
    /// 1 where the background is not plainly seen: objects, a margin around them, and their shadows.
    pub hidden: Vec<u8>,
    pub near: Vec<u8>,
    pub sudden: Vec<f32>,
    recent: Vec<f32>,
 recent_frame: Vec<f32>,
    pub evidence: Vec<i16>,
    /// How much further an object's shadow may spread from each cell.
    reach: Vec<u8>,
    scratch: Vec<u8>,
    smoother: Smoother,
    pub shadows: Shadows,
}

impl Support {
    pub fn new(grid: &Grid) -> Self {
        let plane = || vec![0; grid.len()];
        let (evidence, smoother) = (vec![0; grid.len()], Smoother::new(grid));
        Self { mask: plane(), hidden: plane(), near: plane(), sudden: vec![0.0; grid.len()], recent: vec![0.0; grid.len()], recent_frame: vec![0.0; grid.len()], reach: plane(), scratch: plane(), evidence, smoother, shadows: Shadows::new(grid.len()) }
    }

    /// Forgets the previous frame.
    pub fn clear(&mut self) {
 self.recent.fill(0.0); self.recent_frame.fill(-256.0);
        [&mut self.mask, &mut self.hidden, &mut self.reach].into_iter().for_each(|plane| plane.fill(0));
    }

    pub fn time_changes(&mut self, frame: &[f32], background: &[f32]) {
        time_changes(frame, background, &self.mask, &self.hidden, &mut self.recent, &mut self.recent_frame, &mut self.sudden);
    }

    pub fn estimate(&mut self, grid: &Grid, cues: &Cues, frame: &[f32], background: &[f32], noise: &[f32], strictness: f32) {
        cues.weigh(background, noise, strictness, &self.mask, &self.shadows.shade, &mut self.evidence);
        self.smoother.label(&self.evidence, &cues.bonds, &mut self.mask);
        around(&self.mask, grid.width, u8::max, &mut self.near);
        self.drop_weak_regions(grid, noise);
        self.fill_holes(grid);

        around(&self.reach, grid.width, u8::max, &mut self.scratch);
        follow_shadows(&self.mask, frame, background, &self.scratch, &mut self.reach, &mut self.hidden);
        around(&self.hidden, grid.width, u8::max, &mut self.scratch);
        around(&self.scratch, grid.width, u8::max, &mut self.hidden);
    }

    /// Turns `frame` into what the subspace should learn: the background where that is hidden, and elsewhere
    /// the frame, held near the background in case an object was missed.
    pub fn fill_in(&self, background: &[f32], noise: &[f32], frame: &mut [f32]) {
        let count = self.hidden.len();
        for (frame, background) in izip!(frame.chunks_exact_mut(count), background.chunks_exact(count)) {
            fill_in(background, noise, &self.hidden, frame);
        }
    }

    fn drop_weak_regions(&mut self, grid: &Grid, noise: &[f32]) {
        for region in regions(runs(&self.mask, grid.width, 1)) {
            let surplus = |cell: usize| { let evidence = f32::from(self.evidence[cell]); (evidence - STRONG * UNIT).max(WEAK_SHARE * evidence).max(0.0) * (GRADUAL + (1.0 - GRADUAL) * beyond(self.sudden[cell], SUDDEN).powi(2)) };
            let needed = CONVINCING + RESTLESS_DOUBT * beyond(noise_around(grid, &region, noise), RESTLESS).powi(2);
            if cells(&region, grid.width).map(surplus).sum::<f32>() < needed * UNIT {
                self.paint(grid, &region, 0);
            }
        }
    }

    fn fill_holes(&mut self, grid: &Grid) {
        let inner = |run: &Run| run.y > 0 && run.y + 1 < grid.height && run.x.start > 0 && run.x.end < grid.width;
        for gap in regions(runs(&self.mask, grid.width, 0)).iter().filter(|gap| gap.iter().all(inner)) {
            let evidence: i64 = cells(gap, grid.width).map(|cell| i64::from(self.evidence[cell])).sum();
            if evidence as f32 > -SEE_THROUGH * UNIT * area(gap) as f32 {
                self.paint(grid, gap, 1);
            }
        }
    }

    fn paint(&mut self, grid: &Grid, region: &[Run], label: u8) {
        region.iter().for_each(|run| self.mask[run.span(grid.width)].fill(label));
    }
}

/// The mean luma noise at a lattice of cells in and around a region.
fn noise_around(grid: &Grid, region: &[Run], noise: &[f32]) -> f32 {
    const POINTS: usize = 8;
    let (columns, rows) = bounds(region);
    let lattice = |span: Range<usize>, count: usize| {
        let span = span.start.saturating_sub(SURROUNDINGS as usize)..(span.end + SURROUNDINGS as usize).min(count);
        (0..POINTS).map(move |point| span.start + (2 * point + 1) * span.len() / (2 * POINTS))
    };
    let points = iproduct!(lattice(rows, grid.height), lattice(columns, grid.width));
    points.map(|(y, x)| noise[y * grid.width + x]).sum::<f32>() / (POINTS * POINTS) as f32
}

/// Spreads `reach` out from the mask through shaded cells, a cell a frame; it drains once the object has gone.
#[multiversion(targets = "simd")]
fn follow_shadows(mask: &[u8], frame: &[f32], background: &[f32], nearby: &[u8], reach: &mut [u8], covered: &mut [u8]) {
    for (&mask, &seen, &expected, &nearby, reach, covered) in izip!(mask, frame, background, nearby, reach, covered) {
        let shadow = nearby.saturating_sub(1) & u8::from(seen + GLARE < (1.0 - SHADED) * (expected + GLARE)).wrapping_neg();
        *reach = shadow.max(mask.wrapping_neg() & SHADOW_REACH as u8);
        *covered = u8::from(*reach > 0);
    }
}

#[multiversion(targets = "simd")]
fn fill_in(background: &[f32], noise: &[f32], hidden: &[u8], frame: &mut [f32]) {
    for (background, noise, &hidden, value) in izip!(background, noise, hidden, frame) {
        let limit = if hidden == 0 { LEARNT_NOISE * noise + LEARNT_FLOOR } else { 0.0 };
        *value = background + within(*value - background, -limit, limit);
    }
}

#[multiversion(targets = "simd")]
fn time_changes(frame: &[f32], background: &[f32], mask: &[u8], near: &[u8], recent: &mut [f32], recent_frame: &mut [f32], sudden: &mut [f32]) {
    for (seen, expected, &mask, &near, recent, recent_frame, sudden) in izip!(frame, background, mask, near, recent, recent_frame, sudden) {
        let (change, own) = (seen - expected - *recent, seen - *recent_frame);
        *recent += RECENT * change + 1e-6;
        *recent_frame += RECENT * f32::from(1 - near) * own + 1e-6;
        *sudden = least(own.abs(), most(change.abs(), *sudden * (0.7 + 0.3 * f32::from(mask))));
    }
}
