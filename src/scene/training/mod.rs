//! The initial model, from a prefix that may have people in it, and from any later frames that can be had.
//!
//! The paper assumes clean training frames. Here the samples' consensus gives a first background, which is patched
//! where something was at rest. The objects found against it are filled in, and PCA runs on the result.

mod ahead;
mod consensus;
mod initial;
mod patches;
mod samples;
#[cfg(test)]
mod tests;

use self::ahead::Ahead;
use self::samples::Samples;
use super::detector::Detector;
use super::picture::{Grid, Picture};
use super::{Options, Separator};
use crate::Result;

/// Training frames come without times, and are taken to be these seconds apart.
const INTERVAL: f32 = 0.04;

/// Learns a background from the first frames of a video, in memory that does not grow with their number.
#[derive(Clone)]
pub struct Trainer {
    frame: Grid,
    options: Options,
    state: State,
}

#[derive(Clone)]
enum State {
    Sampling(Box<Samples>, Option<Box<Ahead>>),
    /// The camera has left its first view, and the loop itself learns the rest.
    Following(Box<Detector>),
}

impl Trainer {
    /// Starts with the first frame, which fixes the size of all the others.
    pub fn new(first: Picture, options: &Options) -> Self {
        let samples = Samples::new(first, options.resolution);
        Self { frame: samples.frame, options: options.clone(), state: State::Sampling(Box::new(samples), None) }
    }

    /// Adds the next frame. Fails if its size is not the first's, or an option is out of range.
    pub fn push(&mut self, picture: Picture) -> Result<()> {
        self.options.check().and(self.frame.check(picture))?;
        self.take(picture);
        Ok(())
    }

    /// Builds the model. To get masks for the training frames too, give them to the separator again.
    pub fn finish(self) -> Separator {
        let options = self.options.clone();
        Separator::new(self.detector(), options)
    }

    /// Puts other options in force. The resolution stays that of the frames already taken.
    pub(crate) fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Adds a frame from beyond the prefix, which may show the place of something that rested all through that.
    pub(crate) fn push_later(&mut self, picture: Picture) -> Result<()> {
        self.frame.check(picture)?;
        if let State::Sampling(prefix, ahead) = &mut self.state {
            ahead.get_or_insert_with(|| Box::new(Ahead::new(prefix))).push(prefix, picture);
        }
        Ok(())
    }

    pub(super) fn take(&mut self, picture: Picture) {
        if let State::Sampling(samples, _) = &mut self.state
            && !samples.push(picture)
        {
            self.state = State::Following(Box::new(self.clone().detector()));
        }
        if let State::Following(detector) = &mut self.state {
            detector.detect(picture, &self.options);
            if !detector.has_lost_its_view() {
                detector.explore(picture, INTERVAL);
                detector.learn(picture, INTERVAL, &self.options);
            }
        }
    }

    pub(super) fn detector(self) -> Detector {
        match self.state {
            State::Sampling(prefix, ahead) => initial::detector(*prefix, ahead.map(|ahead| *ahead), &self.options),
            State::Following(detector) => *detector,
        }
    }
}
