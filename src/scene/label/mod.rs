//! From scores to labels: the support among the cells, and the mask and matte at full size.

mod pixels;
#[cfg(test)]
mod tests;

use itertools::izip;
pub use pixels::{label_pixels, pixel_features};

use super::model::Estimate;
use super::picture::Grid;
use super::picture::filters::filter_3x3;

/// The logit past which a cell is taken to be covered. A cell that is masked by mistake is never learnt, and so stays
/// wrong, which is worse than learning a little of a shadow.
const COVERED: f32 = 2.0;

pub fn label_cells(grid: &Grid, estimate: &mut Estimate) {
    let Estimate { covered, candidates, scores, support, update_mask, .. } = estimate;
    support.fill(0);
    candidates.iter().for_each(|&cell| support[cell] = u8::from(scores[cell].logit > 0.0));
    filter_3x3(support, grid.width, u8::max, update_mask);
    izip!(&mut *update_mask, covered).for_each(|(masked, covered)| *masked |= u8::from(*covered > COVERED));
    grid.unseen(estimate.shift).for_each(|cells| update_mask[cells].fill(1));
}
