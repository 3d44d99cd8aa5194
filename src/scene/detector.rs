//! The loop for one view of a scene: ReProCS with a support estimate made for video.

use itertools::izip;

use super::Options;
use super::evidence::Cues;
use super::filters::{around, least, most, within};
use multiversion::multiversion;
use super::ghosts::Ghosts;
use super::grid::{Grid, channels};
use super::light::relight;
use super::picture::{Image, Picture, Shift};
use super::predictor::Predictor;
use super::steadier::Steadier;
use super::support::Support;

/// Seconds between the frames that are learnt from.
const LEARN_EVERY: f32 = 0.11;
/// Seconds over which noise is averaged.
const NOISE_MEMORY: f32 = 4.0;
const DRIFT_MEMORY: f32 = 0.2;
const DRIFT_STEP: f32 = 8.0;
const DRIFT_FADE: f32 = 0.1;
/// Footage slower than five frames a second is paced by its frames, since each may show something new.
pub const LONGEST_STEP: f32 = 0.2;

/// The working memory for judging a frame's vector.
#[derive(Clone)]
pub struct Workspace {
    pub frame: Vec<f32>,
    pub background: Vec<f32>,
    pub cues: Cues,
    pub support: Support,
    unseen: Vec<u8>,
    pub drift: Vec<f32>,
    pub expected: Vec<f32>,
}

impl Workspace {
    pub fn new(grid: &Grid) -> Self {
        let (frame, unseen) = (vec![0.0; 3 * grid.len()], vec![0; grid.len()]);
        Self { background: frame.clone(), drift: frame.clone(), expected: frame.clone(), frame, unseen, cues: Cues::new(grid), support: Support::new(grid) }
    }

    /// Predicts the background of `self.frame`, and measures how the frame differs from it.
    pub fn compare(&mut self, grid: &Grid, predictor: &mut Predictor, shift: Shift) {
        grid.mark_unseen(shift, &mut self.support.hidden);
        predictor.predict(&self.frame, &self.support.hidden, &mut self.background);
        relight(grid, &self.frame, &self.support.hidden, &mut self.background);
        if !shift.is_zero() {
            self.unseen.fill(0);
            grid.mark_unseen(shift, &mut self.unseen);
            for (frame, background) in izip!(self.frame.chunks_mut(grid.len()), self.background.chunks(grid.len())) {
                for (value, &background, &unseen) in izip!(frame, background, &self.unseen) {
                    *value = if unseen == 1 { background } else { *value };
                }
            }
        }
        self.support.time_changes(&self.frame, &self.background);
        allow_drift(&self.frame, &self.background, &self.drift, &mut self.expected);
        self.cues.measure(grid, &self.frame, &self.expected);
    }

    /// Estimates the support from the last comparison.
    pub fn detect(&mut self, grid: &Grid, noise: &[f32], options: &Options, shift: Shift) {
        let strictness = 4f32.powf(0.5 - options.sensitivity);
        self.support.shadows.recognise(&self.frame, &self.expected, &self.cues);
        self.support.estimate(grid, &self.cues, &self.frame, &self.background, noise, strictness);
        grid.mark_unseen(shift, &mut self.support.hidden);
    }
}

/// What has been learnt of one view, and the state of its foreground.
#[derive(Clone)]
pub struct Detector {
    pub grid: Grid,
    pub predictor: Predictor,
    /// The mean size of each cue at each cell, where there is no foreground.
    pub noise: Vec<f32>,
    pub steadier: Steadier,
    /// The steadier's usual agreement, which is low on water or a blank wall.
    pub usual_agreement: f32,
    /// The usual [`coloured_share`].
    pub usual_colour: f32,
    pub work: Workspace,
    ghosts: Ghosts,
    since_learning: f32,
}

impl Detector {
    pub fn new(grid: Grid, predictor: Predictor, noise: Vec<f32>, usual_agreement: f32) -> Self {
        let average = predictor.average();
        let (steadier, usual_colour) = (Steadier::new(&grid, &average, &noise), coloured_share(&average));
        let (work, ghosts) = (Workspace::new(&grid), Ghosts::new(&grid));
        Self { grid, predictor, noise, steadier, usual_agreement, usual_colour, work, ghosts, since_learning: 0.0 }
    }

    /// Finds the background and the foreground of `picture`, and leaves them in `self.work`.
    pub fn detect(&mut self, picture: Picture, spare: &mut Image, options: &Options) {
        self.steadier.steady(&self.grid, picture, spare, &mut self.work.frame);
        self.work.compare(&self.grid, &mut self.predictor, self.steadier.shift);
        self.work.detect(&self.grid, &self.noise, options, self.steadier.shift);
    }

    /// Learns from the frame just detected, which came `elapsed` seconds after the one before.
    pub fn learn(&mut self, elapsed: f32, options: &Options) {
        let Workspace { frame, background, drift, support, .. } = &mut self.work;
        let count = self.grid.len();
        for (frame, background, drift) in izip!(frame.chunks(count), background.chunks(count), drift.chunks_mut(count)) {
            follow_drift(frame, background, &support.near, (elapsed / DRIFT_MEMORY).min(0.5), drift);
        }
        self.since_learning += elapsed;
        if self.since_learning < LEARN_EVERY {
            return;
        }
        let elapsed = std::mem::take(&mut self.since_learning);
        self.heal(elapsed, options);

        let Workspace { frame, background, cues, support, expected, .. } = &mut self.work;
        let rate = elapsed.min(LONGEST_STEP) / NOISE_MEMORY;
        support.shadows.learn(cues);
        cues.teach(&support.hidden, rate, &mut self.noise);
        self.usual_agreement += rate * (self.steadier.agreement - self.usual_agreement);

        expected.copy_from_slice(frame);
        support.fill_in(background, &self.noise, expected);
        if self.predictor.learn(expected) {
            let shift = self.steadier.shift;
            let average = self.predictor.average();
            self.usual_colour = coloured_share(&average);
            self.steadier = Steadier::new(&self.grid, &average, &self.noise);
            self.steadier.shift = shift;
        }
    }

    /// Takes ghosts, and objects that have stayed long enough, into the background.
    fn heal(&mut self, elapsed: f32, options: &Options) {
        let Self { grid, ghosts, work: Workspace { frame, background, support, drift, .. }, .. } = self;
        // However slow the footage, it takes several sightings to call an object stopped.
        ghosts.watch(frame, &self.noise, &support.mask, elapsed.min(LONGEST_STEP.max(options.absorb_after / 10.0)));
        let mut cells = ghosts.find(grid, frame, background, &support.mask);
        cells.extend(ghosts.settled(grid, &support.mask, options.absorb_after));
        if cells.is_empty() {
            return;
        }

        // The faint fringe around a ghost goes with it.
        let mut healed = vec![0; grid.len()];
        cells.iter().for_each(|&cell| healed[cell] = 1);
        let mut fringe = healed.clone();
        around(&healed, grid.width, u8::max, &mut fringe);
        around(&fringe.clone(), grid.width, u8::max, &mut fringe);
        cells.extend((0..grid.len()).filter(|&cell| fringe[cell] == 1 && support.mask[cell] == 0));

        self.predictor.adopt(frame, &cells);
        for cell in cells {
            support.mask[cell] = 0;
            (0..3).map(|channel| channel * grid.len() + cell).for_each(|entry| (background[entry], drift[entry]) = (frame[entry], 0.0));
        }
    }
}

#[multiversion(targets = "simd")]
fn allow_drift(frame: &[f32], background: &[f32], drift: &[f32], expected: &mut [f32]) {
    for (frame, background, &drift, expected) in izip!(frame, background, drift, expected) {
        *expected = background + within(frame - background, least(drift, 0.0), most(drift, 0.0));
    }
}

#[multiversion(targets = "simd")]
fn follow_drift(frame: &[f32], background: &[f32], near: &[u8], rate: f32, drift: &mut [f32]) {
    for (frame, background, &near, drift) in izip!(frame, background, near, drift) {
        let free = f32::from(1 - near);
        *drift += rate * (free * within(frame - background - *drift, -DRIFT_STEP, DRIFT_STEP) - DRIFT_FADE * *drift + 1e-6);
    }
}

/// The share of a vector's cells that are not grey, from a sample.
pub fn coloured_share(vector: &[f32]) -> f32 {
    let [_, u, v] = channels(vector);
    let sample = (0..u.len()).step_by(u.len() / 500 + 1);
    sample.clone().filter(|&cell| u[cell].abs() + v[cell].abs() > 2.5).count() as f32 / sample.len() as f32
}
