//! Objects at rest in a background, found by a sample that shows their place without them.
//!
//! No count of samples tells a sleeping animal from the floor under it. Their seams do: the floor joins its surroundings.

use itertools::izip;

use crate::scene::picture::Grid;
use crate::scene::picture::arithmetic::between;
use crate::scene::picture::filters::{distances, filter_3x3};
use crate::scene::picture::grid::colour;
use crate::scene::picture::regions::{cells, outline, regions, runs};

/// Colours that are this many levels apart are different things, and within this many the same.
const DIFFERENT: f32 = 14.0;
const SAME: f32 = 8.0;
/// A patch is taken if it leaves at most this share of the steps along its outline.
const SMOOTHER: f32 = 0.6;

/// Patches `background` from `sample`, where that is as it was in the sample `before`. Returns 1 for each cell that it took.
pub fn patch(grid: &Grid, sample: &[f32], before: &[f32], background: &mut [f32]) -> Vec<u8> {
    let (mut apart, mut change) = (vec![0.0; grid.len()], vec![0.0; grid.len()]);
    distances(sample, before, &mut apart);
    filter_3x3(&apart, grid.width, |a, b| a + b, &mut change);
    distances(sample, background, &mut apart);
    let still: Vec<u8> = change.iter().map(|&sum| u8::from(sum < 9.0 * SAME)).collect();
    let other: Vec<u8> = izip!(&still, &apart).map(|(still, &apart)| still & u8::from(apart > DIFFERENT)).collect();

    let (mut taken, mut widened) = (vec![0; grid.len()], vec![0; grid.len()]);
    for region in regions(runs(&other, grid.width, 1)) {
        let outline = outline(grid, &other, &region);
        let seam = |from: &[f32]| {
            let step = |&(inside, outside)| between(colour(from, inside), colour(background, outside));
            outline.iter().map(step).sum::<f32>()
        };
        if seam(sample) < SMOOTHER * seam(background) {
            cells(&region, grid.width).for_each(|cell| taken[cell] = 1);
        }
    }
    // An object's faint fringe goes with it.
    filter_3x3(&taken, grid.width, u8::max, &mut widened);
    izip!(&mut widened, still).for_each(|(taken, still)| *taken &= still);
    for cell in cells(&runs(&widened, grid.width, 1), grid.width) {
        (cell..sample.len()).step_by(grid.len()).for_each(|entry| background[entry] = sample[entry]);
    }
    widened
}
