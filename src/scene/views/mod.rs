//! Changes of view: noticing that the model no longer fits, and retraining or going back to an earlier one.

mod carry;

use std::borrow::Cow;
use std::collections::VecDeque;

use itertools::izip;

use super::detector::Detector;
use super::label::confine;
use super::model::{UPDATE_INTERVAL, is_other_light};
use super::picture::{Image, Picture};
use super::training::Trainer;
use super::{Model, Options};

/// An earlier view fits when its correlation is this share of the usual.
const RECOGNISED: f32 = 0.6;
/// An object grows from the previous mask. This share of the frame turning foreground at once is no object.
const SUDDEN_COVER: f32 = 0.6;
/// Seconds for which a view must stay lost, and from which the new one is learnt.
const PATIENCE: f32 = 0.3;
const RETRAINING: f32 = 2.0;
/// A view is also given up when foreground has hidden this share of it, or all its patches, for these seconds.
const FULL_COVER: f32 = 0.95;
const CROWDED: f32 = 0.3;
const HIDDEN_PATIENCE: f32 = 7.0;
/// Retraining starts over this many times while the camera keeps moving; after that it takes what comes.
const RESTARTS: usize = 3;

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
    carried: Option<Carried>,
    seconds: f32,
    restarts: usize,
}

/// The mask from before a change of light, and the background behind it in the new light.
struct Carried {
    mask: Vec<u8>,
    background: Image,
}

#[derive(Default)]
pub struct Views {
    pub earlier: VecDeque<Detector>,
    new: Option<NewView>,
    lost_for: f32,
    hidden_for: f32,
}

impl Views {
    /// Whether the last frame may be of another view, and so must not be learnt.
    pub fn is_in_doubt(&self) -> bool {
        self.lost_for > 0.0
    }

    /// Has the `detector` detect `picture`, and replaces it first if its view has gone.
    pub fn detect(
        &mut self,
        detector: &mut Detector,
        picture: Picture,
        elapsed: f32,
        options: &Options,
    ) -> Option<Event> {
        detector.register(picture);
        // The update mask of the last frame that fitted the model.
        let trusted = detector.estimate.update_mask.clone();
        detector.detect_cells(options);
        let (cover, step) = (detector.estimate.cover(), elapsed.clamp(f32::EPSILON, UPDATE_INTERVAL));
        let (moved, lost) = self.judge(detector, &trusted, cover, elapsed);
        self.lost_for = if lost { self.lost_for + step } else { 0.0 };

        if (lost || self.new.is_some() || cover > SUDDEN_COVER)
            && let Some(earlier) = self.recognise(picture, options)
        {
            self.replace(detector, earlier);
            return Some(Event::Restored);
        }
        let restarts = self.new.as_ref().map_or(0, |new| new.restarts + 1);
        if lost && restarts <= RESTARTS {
            // While the view is in doubt, so is everything that is new in the mask.
            confine(&trusted, &mut detector.estimate);
        }
        let event = if self.lost_for >= PATIENCE && restarts <= RESTARTS {
            let is_same_scene = !moved && trusted.contains(&1);
            let carried = is_same_scene.then(|| Carried {
                mask: detector.in_frame(&trusted),
                background: carry::carried(&detector.model, &detector.estimate),
            });
            // Until retraining ends, this one frame is the model.
            let first = carried.as_ref().map(|carried| carried.uncover(detector, picture));
            let trainer = Trainer::new(first.as_ref().map_or(picture, Image::picture), options);
            self.replace(detector, trainer.clone().detector());
            self.new = Some(NewView { trainer, carried, seconds: 0.0, restarts });
            Event::Reset
        } else {
            let new = self.new.as_mut()?;
            let frame = new.carried.as_ref().map(|carried| carried.uncover(detector, picture));
            new.trainer.take(frame.as_ref().map_or(picture, Image::picture));
            new.seconds += step;
            let done = self.new.take_if(|new| new.seconds >= RETRAINING)?;
            (*detector, self.lost_for, self.hidden_for) = (done.trainer.detector(), 0.0, 0.0);
            Event::Retrained
        };
        detector.detect(picture, options);
        Some(event)
    }

    /// Whether the frame just detected is from elsewhere; and whether it is that, or has changed as a whole.
    fn judge(&mut self, detector: &Detector, trusted: &[u8], cover: f32, elapsed: f32) -> (bool, bool) {
        // Where much was masked already, patches that disagree are as likely to have been covered too.
        let is_crowded = detector.estimate.share(trusted.iter().copied()) > CROWDED;
        let disagree = detector.has_lost_its_view();
        let unseen = detector.registration.reference.can_tell() && detector.estimate.correlation.is_none();
        let hidden = cover > FULL_COVER || (is_crowded && (disagree || unseen));
        self.hidden_for = if hidden { self.hidden_for + elapsed.min(HIDDEN_PATIENCE / 3.0) } else { 0.0 };
        let moved = (disagree && !is_crowded) || self.hidden_for > HIDDEN_PATIENCE;
        (moved, moved || has_changed(detector, trusted))
    }

    /// Takes out an earlier view, if one plainly fits.
    fn recognise(&mut self, picture: Picture, options: &Options) -> Option<Detector> {
        let fits = |detector: &mut Detector| {
            detector.estimate.update_mask.fill(0);
            detector.register(picture);
            detector.agreement().is_none_or(|agreement| agreement > RECOGNISED) && {
                let clear = detector.estimate.update_mask.clone();
                detector.detect_cells(options);
                !has_changed(detector, &clear) && detector.estimate.cover() < 0.5
            }
        };
        self.earlier.iter_mut().position(fits).and_then(|index| self.earlier.remove(index))
    }

    fn replace(&mut self, detector: &mut Detector, other: Detector) {
        let old = std::mem::replace(detector, other);
        if self.new.take().is_none() {
            self.earlier.push_front(old);
            self.earlier.truncate(Model::MOST_EARLIER);
        }
        (self.lost_for, self.hidden_for) = (0.0, 0.0);
    }
}

impl Carried {
    /// The frame that the `detector` has just seen, without the objects that are still in the carried mask.
    fn uncover(&self, detector: &Detector, picture: Picture) -> Image {
        let (grid, mut image) = (detector.model.frame, picture.to_image());
        let occluded = detector.in_frame(&detector.estimate.occluded());
        for (cell, ..) in izip!(0..grid.len(), &self.mask, occluded).filter(|it| it.1 & it.2 == 1) {
            grid.copy_cell(self.background.picture(), cell, &mut image);
        }
        image
    }
}

/// Whether what was not `masked` in the previous frame has changed as a whole.
fn has_changed(Detector { model, estimate, .. }: &Detector, masked: &[u8]) -> bool {
    let sudden = estimate.share(izip!(&estimate.support, masked).map(|(now, before)| u8::from(now > before)));
    let mut masked = Cow::from(masked);
    estimate.missing.iter().for_each(|cells| masked.to_mut()[cells.clone()].fill(1));
    sudden > SUDDEN_COVER || is_other_light(&estimate.frame, &model.plate.cells, &masked)
}
