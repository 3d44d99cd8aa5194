//! The support estimate for video: which cells are foreground, and which must be kept from learning.

use std::ops::Range;

use itertools::{iproduct, izip};
use multiversion::multiversion;

use super::cues::{Cues, UNIT, edge_survival};
use super::evidence::{Context, agitation, weigh};
use super::filters::{around, beyond, within};
use super::grid::Grid;
use super::light::GLARE;
use super::regions::{Run, area, bounds, cells, regions, runs};
use super::shadows::Shadows;
use super::smoothing::Smoother;

/// A region is an object if its evidence sums to this, less `RELIT` for each edge of the background that it keeps.
const CONVINCING: f32 = 10.0;
const RELIT: f32 = 1.0;
/// Among leaves and ripples, where the noise within `SURROUNDINGS` cells is above `RESTLESS`, it needs this more.
const RESTLESS_DOUBT: f32 = 140.0;
const RESTLESS: f32 = 5.5;
const SURROUNDINGS: usize = 5;
/// A hole is filled unless its mean evidence is this far against.
const SEE_THROUGH: f32 = 0.57;
/// Cells this much darker than the model, and within `SHADOW_REACH` cells of an object, are its shadow.
const SHADED: f32 = 0.07;
const SHADOW_REACH: u8 = 30;
/// The strongest residual that learning takes in, in multiples of the noise and in levels.
const LEARNT_NOISE: f32 = 5.0;
const LEARNT_FLOOR: f32 = 8.0;

/// A frame beside what was expected of it.
pub struct Comparison<'a> {
    pub frame: &'a [f32],
    /// The model's prediction, and the same with allowance for the cells that have not changed.
    pub background: &'a [f32],
    pub expected: &'a [f32],
    pub cues: &'a Cues,
}

#[derive(Clone)]
pub struct Support {
    /// 1 where an object is.
    pub mask: Vec<u8>,
    /// 1 where the background is not plainly seen: objects, a margin around them, and their shadows.
    pub hidden: Vec<u8>,
    /// 1 in and beside whatever looked like foreground, convincing or not.
    pub suspect: Vec<u8>,
    pub shadows: Shadows,
    evidence: Vec<i16>,
    /// How much further an object's shadow may spread from each cell.
    reach: Vec<u8>,
    scratch: Vec<u8>,
    smoother: Smoother,
}

impl Support {
    pub fn new(grid: &Grid) -> Self {
        let plane = || vec![0; grid.len()];
        let (evidence, smoother, shadows) = (vec![0; grid.len()], Smoother::new(grid), Shadows::new(grid.len()));
        Self {
            mask: plane(),
            hidden: plane(),
            suspect: plane(),
            reach: plane(),
            scratch: plane(),
            evidence,
            smoother,
            shadows,
        }
    }

    /// Forgets the previous frame.
    pub fn clear(&mut self) {
        [&mut self.mask, &mut self.hidden, &mut self.reach].into_iter().for_each(|plane| plane.fill(0));
    }

    pub fn estimate(&mut self, grid: &Grid, comparison: &Comparison, noise: &[f32], strictness: f32) {
        let Comparison { frame, background, expected, cues } = *comparison;
        let strictness = strictness * agitation(cues, noise, &self.hidden);
        let shade = self.shadows.recognise(frame, expected, cues);
        weigh(cues, &Context { background, noise, previous: &self.mask, shade, strictness }, &mut self.evidence);
        self.smoother.label(&self.evidence, &cues.bonds, &mut self.mask);
        around(&self.mask, grid.width, u8::max, &mut self.suspect);
        self.drop_weak_regions(grid, comparison, noise, strictness);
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

    fn drop_weak_regions(&mut self, grid: &Grid, comparison: &Comparison, noise: &[f32], strictness: f32) {
        for region in regions(runs(&self.mask, grid.width, 1)) {
            let evidence =
                cells(&region, grid.width).map(|cell| i64::from(self.evidence[cell].max(0))).sum::<i64>() as f32 / UNIT;
            let needed = strictness
                * (CONVINCING + RESTLESS_DOUBT * beyond(noise_around(grid, &region, noise), RESTLESS).powi(2));
            let kept = |cell: usize| edge_survival(grid, comparison.frame, comparison.expected, cell, 1.0).0;
            // Most objects would pass even if they kept every edge, so theirs need not be looked at.
            let plain = evidence - RELIT * area(&region) as f32 >= needed;
            if !plain && evidence - RELIT * cells(&region, grid.width).map(kept).sum::<f32>() < needed {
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
        let span = span.start.saturating_sub(SURROUNDINGS)..(span.end + SURROUNDINGS).min(count);
        (0..POINTS).map(move |point| span.start + (2 * point + 1) * span.len() / (2 * POINTS))
    };
    let points = iproduct!(lattice(rows, grid.height), lattice(columns, grid.width));
    points.map(|(y, x)| noise[y * grid.width + x]).sum::<f32>() / (POINTS * POINTS) as f32
}

/// Spreads `reach` out from the mask through shaded cells, a cell a frame; it drains once the object has gone.
#[multiversion(targets = "simd")]
fn follow_shadows(mask: &[u8], frame: &[f32], background: &[f32], nearby: &[u8], reach: &mut [u8], covered: &mut [u8]) {
    for (&mask, &seen, &expected, &nearby, reach, covered) in izip!(mask, frame, background, nearby, reach, covered) {
        let shadow =
            nearby.saturating_sub(1) & u8::from(seen + GLARE < (1.0 - SHADED) * (expected + GLARE)).wrapping_neg();
        *reach = shadow.max(mask.wrapping_neg() & SHADOW_REACH);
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
