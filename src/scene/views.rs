//! Changes of view: noticing that the model no longer fits, and retraining or going back to an earlier one.

use std::collections::VecDeque;

use super::Options;
use super::detector::Detector;
use super::model::{ColourStatistics, UPDATE_INTERVAL};
use super::picture::Picture;
use super::training::Trainer;

/// A view is lost when its landmarks' correlation falls to this share of the usual, which someone who fills half
/// the frame does not bring about,
const LOST_CORRELATION: f32 = 0.3;
/// or when this share of the frame is foreground, or its colours are another's.
const LOST_COVER: f32 = 0.85;
/// Seconds for which a view must stay lost, and from which the new one is learnt.
const PATIENCE: f32 = 0.3;
const RETRAINING: f32 = 2.0;
/// Retraining starts over this many times while the camera keeps moving; after that it takes what comes.
const RESTARTS: usize = 3;
/// Earlier views kept, for when the lights come back on.
const REMEMBERED: usize = 2;

/// Something that happened to the model at a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The view changed, and retraining began.
    Reset,
    /// Retraining ended.
    Retrained,
    /// An earlier view came back, and its model with it.
    Restored,
}

struct NewView {
    trainer: Trainer,
    seconds: f32,
    restarts: usize,
}

#[derive(Default)]
pub struct Views {
    earlier: VecDeque<Detector>,
    new: Option<NewView>,
    lost_for: f32,
}

impl Views {
    /// Whether the last frame may be of another view, and so must not be learnt.
    pub fn is_in_doubt(&self) -> bool {
        self.lost_for > 0.0
    }

    /// Replaces the `detector`, which has just seen `picture`, if its view has gone.
    pub fn follow(
        &mut self,
        detector: &mut Detector,
        picture: Picture,
        elapsed: f32,
        options: &Options,
    ) -> Option<Event> {
        let (lost, elapsed) = (is_lost(detector), elapsed.min(UPDATE_INTERVAL));
        self.lost_for = if lost { self.lost_for + elapsed.max(f32::EPSILON) } else { 0.0 };
        if (lost || self.new.is_some())
            && let Some(earlier) = self.recognise(picture, options)
        {
            self.replace(detector, earlier);
            return Some(Event::Restored);
        }
        let restarts = self.new.as_ref().map_or(0, |new| new.restarts + 1);
        if self.lost_for >= PATIENCE && restarts <= RESTARTS {
            // Until retraining ends, this one frame is the model.
            let trainer = Trainer::new(picture, options);
            self.replace(detector, Detector::new(trainer.clone().learn()));
            self.new = Some(NewView { trainer, seconds: 0.0, restarts });
            return Some(Event::Reset);
        }
        let new = self.new.as_mut()?;
        new.trainer.take(picture);
        new.seconds += elapsed;
        let done = self.new.take_if(|new| new.seconds >= RETRAINING)?;
        (*detector, self.lost_for) = (Detector::new(done.trainer.learn()), 0.0);
        Some(Event::Retrained)
    }

    /// Takes out an earlier view, if one plainly fits.
    fn recognise(&mut self, picture: Picture, options: &Options) -> Option<Detector> {
        let fits = |detector: &mut Detector| {
            detector.estimate.update_mask.fill(0);
            detector.detect(picture, options, None);
            let recognised = detector.estimate.correlation > 2.0 * LOST_CORRELATION * detector.model.usual_correlation;
            recognised && !is_lost(detector) && detector.estimate.cover() < 0.5
        };
        self.earlier.iter_mut().position(fits).and_then(|index| self.earlier.remove(index))
    }

    fn replace(&mut self, detector: &mut Detector, other: Detector) {
        let old = std::mem::replace(detector, other);
        if self.new.take().is_none() {
            self.earlier.push_front(old);
            self.earlier.truncate(REMEMBERED);
        }
        self.lost_for = 0.0;
    }
}

fn is_lost(Detector { model, estimate, registration, .. }: &Detector) -> bool {
    let usual = model.usual_correlation;
    let moved = registration.can_tell() && usual > 0.5 && estimate.correlation < LOST_CORRELATION * usual;
    moved || estimate.cover() > LOST_COVER || ColourStatistics::of(&estimate.frame).is_unlike(model.usual_colours)
}
