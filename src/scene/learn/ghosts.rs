//! Foreground that should join the background: ghosts, and objects that have stayed long enough.
//!
//! A ghost is the place of something that the model learnt and that has left. It is still, and its outline has
//! contrast in the model rather than in the frame.

use std::array::from_fn;

use itertools::izip;
use multiversion::multiversion;

use crate::scene::model::{Ages, BackgroundModel, Estimate, UPDATE_INTERVAL};
use crate::scene::picture::arithmetic::{distance, weighed};
use crate::scene::picture::filters::filter_3x3;
use crate::scene::picture::regions::{Run, area, cells, regions, runs};
use crate::scene::picture::{Grid, channels};

/// A region is a suspect once it has not changed for `STILL_AFTER` seconds. On water nothing is still, so it also is
/// once it has been foreground for `COVERED_AFTER`.
const STILL_AFTER: f32 = 0.3;
const COVERED_AFTER: f32 = 2.0;
/// The least share of each kind's outline that borders on background. Judging by less would eat real objects.
const STILL_EXPOSED: f32 = 0.5;
const COVERED_EXPOSED: f32 = 0.85;
/// Fewer still cells than this are mostly a foot or the fringe of a shadow.
const STILL_AREA: usize = 24;
/// A change is this many times the noise, plus this many levels.
const CHANGE_NOISE: f32 = 3.0;
const CHANGE_FLOOR: f32 = 6.0;
/// Across an object's outline the frame steps by the whole residual; across a ghost's, by at most this share of it.
const FADED: f32 = 0.42;
/// A ghost's outline also has at most `PLAINER` of the contrast that the model has there, plus `SOFT` of the residual.
const PLAINER: f32 = 0.8;
const SOFT: f32 = 0.5;
/// A patch of light has, along this share of its outline, a step in the frame below `INVISIBLE` of the residual.
const MOSTLY: f32 = 0.55;
const INVISIBLE: f32 = 0.55;
/// A step in the model of this many times the residual is an edge of the scene's own.
const SCENE_EDGE: f32 = 1.3;

/// Ages the foreground by `elapsed` seconds, and returns the cells that should join the background.
pub fn find(model: &mut BackgroundModel, estimate: &Estimate, elapsed: f32, absorb_after: f32) -> Vec<usize> {
    let (grid, Ages { held, still, covered }) = (&model.grid, &mut model.ages);
    // However slow the footage, it takes several sightings to call an object stopped.
    let elapsed = elapsed.min(UPDATE_INTERVAL.max(absorb_after / 10.0));
    age(&estimate.frame, &model.noise, &estimate.support, elapsed, held, still, covered);
    let mut found = ghosts(grid, &model.ages, estimate);
    found.extend(settled(grid, &model.ages, &estimate.support, absorb_after));
    if found.is_empty() {
        return found;
    }

    // The faint fringe around a ghost goes with it.
    let (mut others, mut near, mut spread) = (estimate.support.clone(), vec![0; grid.len()], vec![0; grid.len()]);
    found.iter().for_each(|&cell| (near[cell], others[cell]) = (1, 0));
    filter_3x3(&near, grid.width, u8::max, &mut spread);
    filter_3x3(&spread, grid.width, u8::max, &mut near);
    (0..grid.len()).filter(|&cell| near[cell] > others[cell]).collect()
}

/// The cells of every ghost.
fn ghosts(grid: &Grid, ages: &Ages, Estimate { frame, background, support: mask, .. }: &Estimate) -> Vec<usize> {
    let mut found = Vec::new();
    for (ages, age, exposed, least_area) in
        [(&ages.still, STILL_AFTER, STILL_EXPOSED, STILL_AREA), (&ages.covered, COVERED_AFTER, COVERED_EXPOSED, 1)]
    {
        let suspects: Vec<u8> = ages.iter().map(|&seconds| u8::from(seconds >= age)).collect();
        for region in regions(runs(&suspects, grid.width, 1)).into_iter().filter(|region| area(region) >= least_area) {
            let outline = outline(grid, &suspects, &region);
            let clear = outline.iter().filter(|&&(_, outside)| mask[outside] == 0);
            let crossings: Vec<_> = clear.map(|&cells| Crossing::at(cells, frame, background)).collect();
            if crossings.len() as f32 > exposed * outline.len() as f32
                && (has_faded(&crossings) || is_mostly_invisible(&crossings))
            {
                found.extend(cells(&region, grid.width));
            }
        }
    }
    found
}

/// The cells of objects that have, for the most part, stayed for `seconds`.
fn settled(grid: &Grid, ages: &Ages, mask: &[u8], seconds: f32) -> Vec<usize> {
    let mut settled = Vec::new();
    if !ages.covered.iter().fold(false, |any, &age| any | (age >= seconds)) {
        return settled;
    }
    for region in regions(runs(mask, grid.width, 1)) {
        let older = |age: f32| cells(&region, grid.width).filter(move |&cell| ages.covered[cell] >= age);
        if 2 * older(seconds).count() > area(&region) {
            settled.extend(older(seconds / 2.0));
        }
    }
    settled
}

/// Pairs of cells just inside and outside a region of suspects. Those on the outline itself are mixtures, so
/// each is one further on.
fn outline(grid: &Grid, suspects: &[u8], region: &[Run]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for run in region {
        let ends = [(run.x.start, -1, 0), (run.x.end - 1, 1, 0)];
        for (x, dx, dy) in ends.into_iter().chain(run.x.clone().flat_map(|x| [(x, 0, -1), (x, 0, 1)])) {
            let at = |steps: isize| {
                let (x, y) = (x.saturating_add_signed(steps * dx), run.y.saturating_add_signed(steps * dy));
                y.min(grid.height - 1) * grid.width + x.min(grid.width - 1)
            };
            if suspects[at(1)] == 0 {
                pairs.push((at(-1), at(2)));
            }
        }
    }
    pairs
}

/// The steps in colour at one place on an outline.
struct Crossing {
    /// From the model to the frame, inside.
    residual: [f32; 3],
    /// From outside to inside.
    in_frame: [f32; 3],
    in_model: [f32; 3],
}

impl Crossing {
    fn at((inside, outside): (usize, usize), frame: &[f32], background: &[f32]) -> Self {
        let (frame, model) = (channels(frame), channels(background));
        Self {
            residual: from_fn(|channel| frame[channel][inside] - model[channel][inside]),
            in_frame: frame.map(|plane| plane[inside] - plane[outside]),
            in_model: model.map(|plane| plane[inside] - plane[outside]),
        }
    }
}

/// Whether the frame has no edge along most of an outline, as around a patch of light. Where the outline follows a
/// strong edge of the scene's own, it says nothing either way.
fn is_mostly_invisible(crossings: &[Crossing]) -> bool {
    let telling = crossings.iter().filter(|it| distance(it.in_model) < SCENE_EDGE * distance(it.residual));
    let invisible = telling.clone().filter(|it| distance(it.in_frame) < INVISIBLE * distance(it.residual));
    let (telling, invisible) = (telling.count(), invisible.count());
    4 * telling > crossings.len() && invisible as f32 > MOSTLY * telling as f32
}

/// Whether an outline shows in the model and not in the frame.
fn has_faded(crossings: &[Crossing]) -> bool {
    let sum = |measure: fn(&Crossing) -> f32| crossings.iter().map(measure).sum::<f32>();
    let step = sum(|it| weighed(from_fn(|channel| it.residual[channel].signum() * it.in_frame[channel])));
    let residual = sum(|it| distance(it.residual));
    step < FADED * residual
        && sum(|it| distance(it.in_frame)) < PLAINER * (sum(|it| distance(it.in_model)) + SOFT * residual)
}

#[multiversion(targets = "simd")]
fn age(
    luma: &[f32],
    noise: &[f32],
    mask: &[u8],
    elapsed: f32,
    held: &mut [f32],
    still: &mut [f32],
    covered: &mut [f32],
) {
    for (&luma, noise, &mask, held, still, covered) in izip!(luma, noise, mask, held, still, covered) {
        let unchanged = (luma - *held).abs() < CHANGE_NOISE * noise + CHANGE_FLOOR;
        let (unchanged, mask) = (f32::from(unchanged), f32::from(mask));
        *held = luma + unchanged * (*held - luma);
        *still = unchanged * mask * (*still + elapsed);
        *covered = mask * (*covered + elapsed);
    }
}
