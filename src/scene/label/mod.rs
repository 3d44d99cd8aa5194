//! From scores to labels: the support among the cells, and the mask and matte at full size.

#![expect(clippy::needless_range_loop, reason = "counted loops over vectors unroll into registers")]

mod features;
mod pixels;
#[cfg(test)]
mod tests;

pub use features::pixel_features;
use itertools::izip;
pub use pixels::label_pixels;

use self::pixels::ALL_OUT;
use super::model::{Estimate, Score};
use super::picture::Grid;
use super::picture::filters::filter_3x3;
use super::picture::regions::{area, cells, regions, runs};

/// The logit past which a cell is taken to be covered. A cell that is masked by mistake is never learnt, and so stays
/// wrong, which is worse than learning a little of a shadow.
const COVERED: f32 = 2.0;
/// The least mean residual of an object, in levels. Below it the network only guesses, as at black on black.
const LEAST_RESIDUAL: f32 = 3.0;

/// Takes back all the foreground outside `allowed`, which becomes the update mask.
pub fn confine(allowed: &[u8], estimate: &mut Estimate) {
    let Estimate { candidates, scores, support, update_mask, .. } = estimate;
    for &cell in candidates.iter().filter(|&&cell| allowed[cell] == 0) {
        (scores[cell], support[cell]) = (Score::certain(-1.0), 0);
    }
    update_mask.copy_from_slice(allowed);
    estimate.mask_missing();
}

pub fn label_cells(grid: &Grid, estimate: &mut Estimate) {
    let Estimate { cues, covered, candidates, scores, support, update_mask, missing, .. } = estimate;
    missing.iter().for_each(|cells| scores[cells.clone()].fill(Score::certain(-1.0)));
    support.fill(0);
    candidates.iter().for_each(|&cell| support[cell] = u8::from(scores[cell].logit > ALL_OUT));
    for region in regions(runs(support, grid.width, 1)) {
        let residual: f32 = cells(&region, grid.width).map(|cell| cues[cell] + cues[grid.len() + cell]).sum();
        if residual < LEAST_RESIDUAL * area(&region) as f32 {
            cells(&region, grid.width).for_each(|cell| (scores[cell], covered[cell]) = (Score::certain(-1.0), 0.0));
        }
    }
    candidates.iter().for_each(|&cell| support[cell] = u8::from(scores[cell].logit > 0.0));
    filter_3x3(support, grid.width, u8::max, update_mask);
    izip!(&mut *update_mask, covered).for_each(|(masked, covered)| *masked |= u8::from(*covered > COVERED));
    estimate.mask_missing();
}
