//! Foreground that should join the background: ghosts, and objects that have stayed long enough.
//!
//! A ghost is the place of something that the model learnt and that has left. It is still, and its outline has
//! contrast in the model rather than in the frame.

use itertools::izip;
use multiversion::multiversion;

use super::cues::CHROMA_WORTH;
use super::grid::{Grid, channels};
use super::regions::{Run, area, cells, regions, runs};

/// Seconds without change after which a cell is still.
const STILL_AFTER: f32 = 0.3;
/// A change is this many times the noise, plus this many levels.
const CHANGE_NOISE: f32 = 3.0;
const CHANGE_FLOOR: f32 = 6.0;
/// A ghost's outline has at most this share of the model's contrast in the frame.
const FADED: f32 = 0.35;
const SOFT: f32 = 0.5;
const PLAINER: f32 = 0.8;
const COVERED_AFTER: f32 = 2.0;
const COVERED_EXPOSED: f32 = 0.85;
/// The least share of a ghost's outline that borders on background. Judging by less would eat real objects.
const EXPOSED: f32 = 0.5;

#[derive(Clone)]
pub struct Ghosts {
    /// Each cell's luma when it last changed.
    held: Vec<f32>,
    /// Seconds for which each cell has been foreground: without a change, and at all.
    still_for: Vec<f32>,
    covered_for: Vec<f32>,
    still: Vec<u8>,
}

impl Ghosts {
    pub fn new(grid: &Grid) -> Self {
        let plane = || vec![0.0; grid.len()];
        Self { held: plane(), still_for: plane(), covered_for: plane(), still: vec![0; grid.len()] }
    }

    /// Ages the foreground by `elapsed` seconds.
    pub fn watch(&mut self, frame: &[f32], noise: &[f32], mask: &[u8], elapsed: f32) {
        age(frame, noise, mask, elapsed, &mut self.held, &mut self.still_for, &mut self.covered_for);
    }

    /// The cells of every ghost.
    pub fn find(&mut self, grid: &Grid, frame: &[f32], background: &[f32], mask: &[u8]) -> Vec<usize> {
        let mut found = Vec::new();
        for (ages, least, exposed) in
            [(&self.still_for, STILL_AFTER, EXPOSED), (&self.covered_for, COVERED_AFTER, COVERED_EXPOSED)]
        {
            for (suspect, &seconds) in izip!(&mut self.still, ages) {
                *suspect = u8::from(seconds >= least);
            }
            let regions = regions(runs(&self.still, grid.width, 1));
            let ghosts = regions.iter().filter(|region| self.is_ghost(grid, region, frame, background, mask, exposed));
            found.extend(ghosts.flat_map(|region| cells(region, grid.width)));
        }
        found
    }

    /// The cells of objects that have, for the most part, stayed for `seconds`.
    pub fn settled(&self, grid: &Grid, mask: &[u8], seconds: f32) -> Vec<usize> {
        let mut settled = Vec::new();
        for region in regions(runs(mask, grid.width, 1)) {
            let older = |age: f32| cells(&region, grid.width).filter(move |&cell| self.covered_for[cell] >= age);
            if 2 * older(seconds).count() > area(&region) {
                settled.extend(older(seconds / 2.0));
            }
        }
        settled
    }

    fn is_ghost(
        &self,
        grid: &Grid,
        region: &[Run],
        frame: &[f32],
        background: &[f32],
        mask: &[u8],
        least_exposed: f32,
    ) -> bool {
        let (mut outline, mut exposed, mut in_frame, mut in_model) = (0.0, 0.0, 0.0, 0.0);
        let (mut seen, mut expected) = (0.0, 0.0);
        for (y, x) in region.iter().flat_map(|run| run.x.clone().map(|x| (run.y, x))) {
            for (dx, dy) in [(1, 0), (-1, 0), (0, 1), (0, -1)] {
                let at = |steps: isize| {
                    let (x, y) = (x.saturating_add_signed(steps * dx), y.saturating_add_signed(steps * dy));
                    y.min(grid.height - 1) * grid.width + x.min(grid.width - 1)
                };
                if self.still[at(1)] == 1 {
                    continue;
                }
                outline += 1.0;
                // The cells on the outline itself are mixtures, so look one further on each side.
                if mask[at(2)] == 0 {
                    exposed += 1.0;
                    let (inside, outside) = (at(-1), at(2));
                    for (frame, background, worth) in
                        izip!(channels(frame), channels(background), [1.0, CHROMA_WORTH, CHROMA_WORTH])
                    {
                        let residual = frame[inside] - background[inside];
                        in_frame += worth * residual.signum() * (frame[inside] - frame[outside]);
                        in_model += worth * residual.abs();
                        seen += worth * (frame[inside] - frame[outside]).abs();
                        expected += worth * ((background[inside] - background[outside]).abs() + SOFT * residual.abs());
                    }
                }
            }
        }
        exposed > least_exposed * outline && in_frame < FADED * in_model && seen < PLAINER * expected
    }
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
