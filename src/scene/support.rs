//! The support estimate for video: which cells are foreground, and which must be kept from learning.

use itertools::izip;
use multiversion::multiversion;

use super::evidence::{Cues, UNIT};
use super::filters::{around, within};
use super::grid::Grid;
use super::regions::{Run, area, cells, regions, runs};
use super::smoothing::Smoother;

/// A region is an object if its evidence beyond `STRONG` sums to `CONVINCING`.
const STRONG: f32 = 1.0;
const CONVINCING: f32 = 3.0;
/// A hole is filled unless its mean evidence is this far against.
const SEE_THROUGH: f32 = 0.5;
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
    pub evidence: Vec<i16>,
    /// How much further an object's shadow may spread from each cell.
    reach: Vec<u8>,
    scratch: Vec<u8>,
    smoother: Smoother,
}

impl Support {
    pub fn new(grid: &Grid) -> Self {
        let plane = || vec![0; grid.len()];
        let (evidence, smoother) = (vec![0; grid.len()], Smoother::new(grid));
        Self { mask: plane(), hidden: plane(), reach: plane(), scratch: plane(), evidence, smoother }
    }

    /// Forgets the previous frame.
    pub fn clear(&mut self) {
        [&mut self.mask, &mut self.hidden, &mut self.reach].into_iter().for_each(|plane| plane.fill(0));
    }

    pub fn estimate(&mut self, grid: &Grid, cues: &Cues, background: &[f32], noise: &[f32], strictness: f32) {
        cues.weigh(background, noise, strictness, &self.mask, &mut self.evidence);
        self.smoother.label(&self.evidence, &cues.bonds, &mut self.mask);
        self.drop_weak_regions(grid);
        self.fill_holes(grid);

        around(&self.reach, grid.width, u8::max, &mut self.scratch);
        follow_shadows(&self.mask, &cues.ratio, &self.scratch, &mut self.reach, &mut self.hidden);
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

    fn drop_weak_regions(&mut self, grid: &Grid) {
        for region in regions(runs(&self.mask, grid.width, 1)) {
            let surplus = |cell: usize| (i64::from(self.evidence[cell]) - (STRONG * UNIT) as i64).max(0);
            if cells(&region, grid.width).map(surplus).sum::<i64>() < (CONVINCING * UNIT) as i64 {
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

/// Spreads `reach` out from the mask through shaded cells, a cell a frame; it drains once the object has gone.
#[multiversion(targets = "simd")]
fn follow_shadows(mask: &[u8], ratio: &[f32], nearby: &[u8], reach: &mut [u8], covered: &mut [u8]) {
    for (&mask, &ratio, &nearby, reach, covered) in izip!(mask, ratio, nearby, reach, covered) {
        let shadow = if ratio < 1.0 - SHADED { nearby.saturating_sub(1) } else { 0 };
        *reach = if mask == 1 { SHADOW_REACH as u8 } else { shadow };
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
