//! The update of the model: Algorithm 2's step 3, and beside it the noise and the plate. Nothing else changes the model.

pub mod canvas;
mod explore;
mod memory;
mod stopped;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use itertools::izip;
use multiversion::multiversion;
use ndarray::ArrayView1;

pub use self::explore::explore;
use super::Options;
use super::model::{BackgroundModel, Estimate, REFRESH_INTERVAL, UPDATE_INTERVAL};
use super::picture::arithmetic::{clamp, min};
use super::picture::light::relight;
use super::picture::{Picture, channels, channels_mut};

/// Seconds over which the noise and the activity, and the short-term residual, are averaged.
const NOISE_MEMORY: f32 = 4.0;
const SHORT_TERM_MEMORY: f32 = 0.5;
/// A change of this many levels between updates is half gradual; one of thrice that is wholly abrupt, and counts as no more.
const ABRUPT: f32 = 10.0;
/// The steady background follows a calm place within a refresh, and half as fast at this activity.
const CALM: f32 = 2.0;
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
    if let Some(correlation) = estimate.correlation {
        model.usual_correlation += step / NOISE_MEMORY * (correlation - model.usual_correlation);
    }

    model.since_refresh += elapsed;
    if model.since_refresh >= 0.95 * REFRESH_INTERVAL {
        model.plate = Arc::new(model.plate.refreshed(&estimate.background, registered, &disturbed(model, estimate)));
        let elapsed = std::mem::take(&mut model.since_refresh);
        steady(model, estimate, elapsed);
    }

    let mut filled = filled_in(estimate, &model.noise);
    memory::revise(model, estimate, registered, elapsed, options.absorb_after, &mut filled);
    if model.tracker.learn(ArrayView1::from(&filled)) {
        (model.revision, model.steps) = (model.revision + 1, model.steps + 1);
    }
}

/// The light is followed alike everywhere, and so leaves no seam; all else more slowly the more goes on there.
fn steady(BackgroundModel { grid, steady, activity, .. }: &mut BackgroundModel, estimate: &Estimate, elapsed: f32) {
    let (mut lit, light_rate) = (vec![0.0; steady.len()], min(elapsed / NOISE_MEMORY, 1.0));
    relight(grid, &estimate.background, steady, &estimate.update_mask, &mut lit);
    for (steady, lit, background) in izip!(channels_mut(steady), channels(&lit), channels(&estimate.background)) {
        for (steady, lit, background, activity) in izip!(steady, lit, background, &*activity) {
            *steady += light_rate * (lit - *steady) + (background - lit) / (1.0 + (activity / CALM).powi(2));
        }
    }
}

/// The cells that are no good view of the scene: those that are masked, or less like it than usual, as in a blur.
fn disturbed(model: &BackgroundModel, estimate: &Estimate) -> Vec<u8> {
    let mut disturbed = estimate.update_mask.clone();
    for (sizes, noise) in izip!(channels(&estimate.cues), channels(&model.noise)) {
        for (disturbed, size, noise) in izip!(&mut disturbed, sizes, noise) {
            *disturbed |= u8::from(*size > MOST_NOISE * noise + MOST_LEVELS);
        }
    }
    disturbed
}

/// The paper's L̂ = M − Ŝ: the background where that is masked, and elsewhere the frame.
pub fn filled_in(estimate: &Estimate, noise: &[f32]) -> Vec<f32> {
    let mut filled = estimate.background.clone();
    for (frame, filled) in izip!(channels(&estimate.frame), channels_mut(&mut filled)) {
        move_towards(frame, noise, &estimate.update_mask, filled);
    }
    filled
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
