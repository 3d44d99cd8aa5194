//! The update of the model: Algorithm 2's step 3, and beside it the noise and the plate. Nothing else changes the model.

mod ghosts;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use itertools::izip;
use multiversion::multiversion;
use ndarray::ArrayView1;

use super::Options;
use super::model::{BackgroundModel, ColourStatistics, Estimate, UPDATE_INTERVAL};
use super::picture::arithmetic::{clamp, min};
use super::picture::{Picture, channels, channels_mut};

/// Seconds over which the noise and the activity, and the short-term residual, are averaged.
const NOISE_MEMORY: f32 = 4.0;
const SHORT_TERM_MEMORY: f32 = 0.5;
/// A change of this many levels between updates is half gradual; one of thrice that is wholly abrupt, and counts as no more.
const ABRUPT: f32 = 10.0;
/// Seconds between refreshes of the plate.
const REFRESH_INTERVAL: f32 = 0.6;
/// In case an object was missed, learning takes in a residual of at most this many times the noise, plus these levels.
const MOST_NOISE: f32 = 5.0;
const MOST_LEVELS: f32 = 8.0;

/// Learns from the `estimate` of a `registered` picture, which came `elapsed` seconds after the one before.
pub fn learn(model: &mut BackgroundModel, estimate: &Estimate, registered: Picture, elapsed: f32, options: &Options) {
    model.since_update += elapsed;
    // Timestamps are rounded, and five frames at 25 a second must count as the interval.
    if model.since_update < 0.95 * UPDATE_INTERVAL {
        return;
    }
    let elapsed = std::mem::take(&mut model.since_update);
    let (step, masked) = (elapsed.min(UPDATE_INTERVAL), &estimate.update_mask);
    for (cue, noise) in izip!(channels(&estimate.cues), channels_mut(&mut model.noise)) {
        follow_noise(cue, masked, step / NOISE_MEMORY, noise);
    }
    follow_changes(
        &estimate.residual,
        masked,
        step,
        &mut model.last_residual,
        &mut model.short_term,
        &mut model.activity,
    );
    model.usual_correlation += step / NOISE_MEMORY * (estimate.correlation - model.usual_correlation);

    model.since_refresh += step;
    if model.since_refresh >= 0.95 * REFRESH_INTERVAL {
        model.plate = Arc::new(model.plate.refreshed(&estimate.background, registered, masked));
        model.since_refresh = 0.0;
    }

    let mut filled = filled_in(estimate, &model.noise);
    let cells = ghosts::find(model, estimate, elapsed, options.absorb_after);
    adopt(model, estimate, &cells, &mut filled);
    if model.tracker.learn(ArrayView1::from(&filled)) {
        (model.revision, model.steps) = (model.revision + 1, model.steps + 1);
        model.usual_colours = ColourStatistics::of(&model.average());
    }
}

/// The paper's L̂ = M − Ŝ: the background where that is masked, and elsewhere the frame.
pub fn filled_in(estimate: &Estimate, noise: &[f32]) -> Vec<f32> {
    let mut filled = estimate.background.clone();
    for (frame, filled) in izip!(channels(&estimate.frame), channels_mut(&mut filled)) {
        move_towards(frame, noise, &estimate.update_mask, filled);
    }
    filled
}

/// Takes what the frame shows in these cells for the background there.
fn adopt(model: &mut BackgroundModel, estimate: &Estimate, cells: &[usize], filled: &mut [f32]) {
    if cells.is_empty() {
        return;
    }
    let entries = itertools::iproduct!(0..3, cells).map(|(channel, cell)| channel * model.grid.len() + cell);
    let changes: Vec<(usize, f32)> =
        entries.map(|entry| (entry, estimate.frame[entry] - estimate.low_rank[entry])).collect();
    changes.iter().for_each(|&(entry, _)| filled[entry] = estimate.frame[entry]);
    cells.iter().for_each(|&cell| (model.short_term[cell], model.last_residual[cell]) = (0.0, 0.0));
    model.tracker.amend(estimate.coefficients.view(), &changes);
    model.revision += 1;
}

#[multiversion(targets = "simd")]
fn move_towards(frame: &[f32], noise: &[f32], masked: &[u8], background: &mut [f32]) {
    for (seen, noise, &masked, model) in izip!(frame, noise, masked, background) {
        let limit = f32::from(1 - masked) * (MOST_NOISE * noise + MOST_LEVELS);
        *model += clamp(seen - *model, -limit, limit);
    }
}

/// Keeps a frozen picture's averages from decaying into slow subnormal numbers.
const TINY: f32 = 1e-6;

#[multiversion(targets = "simd")]
fn follow_noise(sizes: &[f32], masked: &[u8], rate: f32, noise: &mut [f32]) {
    for (&size, &masked, noise) in izip!(sizes, masked, noise) {
        *noise += f32::from(1 - masked) * rate * (min(size, MOST_NOISE * *noise + 1.0) + TINY - *noise);
    }
}

#[multiversion(targets = "simd")]
fn follow_changes(
    residual: &[f32],
    masked: &[u8],
    step: f32,
    last: &mut [f32],
    short_term: &mut [f32],
    activity: &mut [f32],
) {
    for (&residual, &masked, last, short_term, activity) in izip!(residual, masked, last, short_term, activity) {
        let change = residual - std::mem::replace(last, residual);
        // Objects arrive abruptly, so gradual change is followed under the mask too, in case that is wrong.
        *short_term += change / (1.0 + (change / ABRUPT).powi(4));
        *short_term += f32::from(1 - masked) * step / SHORT_TERM_MEMORY * (residual + TINY - *short_term);
        *activity += step / NOISE_MEMORY * (activity_of(change) + TINY - *activity);
    }
}

#[inline(always)]
pub fn activity_of(change: f32) -> f32 {
    min(change.abs(), 3.0 * ABRUPT)
}
