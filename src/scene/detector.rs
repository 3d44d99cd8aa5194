//! The loop for one view of a scene. It reads beside Algorithm 2 of the paper, which `subspace/reprocs.rs` has as printed.

use super::Options;
use super::label::{label_cells, label_pixels};
use super::learn::learn;
use super::model::{BackgroundModel, Estimate};
use super::picture::{Image, Mask, Matte, Picture};
use super::predict::Predictor;
use super::register::Registration;
use super::score::Scorer;

pub struct Detector {
    /// All that has been learnt. Only `learn` changes it.
    pub model: BackgroundModel,
    /// What the stages have found in the latest frame.
    pub estimate: Estimate,
    // Each stage's own buffers.
    pub registration: Registration,
    predictor: Predictor,
    pub scorer: Scorer,
    registered: Image,
}

impl Detector {
    pub fn new(model: BackgroundModel) -> Self {
        let grid = model.grid;
        let (registration, predictor) = (Registration::of(&model), Predictor::new(&model));
        Self {
            model,
            estimate: Estimate::new(&grid),
            registration,
            predictor,
            scorer: Scorer::new(&grid),
            registered: grid.image(),
        }
    }

    /// Steps 1 and 2: splits a frame's cells into background and foreground.
    pub fn detect(&mut self, picture: Picture, options: &Options) {
        self.register(picture);
        self.detect_cells(options);
    }

    /// The paper takes the camera to be still. This gives its measurement, M.
    pub fn register(&mut self, picture: Picture) {
        self.registration.register(&self.model, picture, &mut self.registered, &mut self.estimate);
    }

    /// The rest of them, for a measurement that is already in the estimate.
    pub fn detect_cells(&mut self, options: &Options) {
        // 1a, 1b, 1d, 2: projected ℓ1, then least squares off the previous support, give the background L̂.
        self.predict();
        // 1c: the paper's threshold on the residual M − L̂ is a network here.
        self.scorer.score(&self.model, &mut self.estimate, options);
        // The support T̂, and what else must be kept from learning.
        label_cells(&self.model.grid, &mut self.estimate);
    }

    pub fn predict(&mut self) {
        self.predictor.predict(&self.model, &mut self.estimate);
    }

    /// The support of the frame just detected, at full size.
    pub fn label(&self, picture: Picture, matte: Option<&mut Matte>) -> Mask {
        label_pixels(&self.model, &self.estimate, self.registered(picture), matte)
    }

    /// Step 3: projection-PCA on the frame just detected, which came `elapsed` seconds after the one before.
    pub fn learn(&mut self, picture: Picture, elapsed: f32, options: &Options) {
        let picture = either(&self.estimate, picture, &self.registered);
        learn(&mut self.model, &self.estimate, picture, elapsed, options);
    }

    /// The frame just detected, with its shift undone.
    pub fn registered<'a>(&'a self, picture: Picture<'a>) -> Picture<'a> {
        either(&self.estimate, picture, &self.registered)
    }
}

fn either<'a>(estimate: &Estimate, picture: Picture<'a>, registered: &'a Image) -> Picture<'a> {
    if estimate.shift.is_zero() { picture } else { registered.picture() }
}
