//! The loop for one view of a scene. It reads beside Algorithm 2 of the paper, which `subspace/reprocs.rs` has as printed.

use glam::DVec2;

use super::Options;
use super::label::{label_cells, label_pixels};
use super::learn::{canvas, explore, learn};
use super::model::{BackgroundModel, Estimate};
use super::picture::warp::Nearest;
use super::picture::{Homography, Mask, Matte, Picture};
use super::predict::Predictor;
use super::register::Registration;
use super::score::Scorer;

/// A view is lost when the correlation of what should be in sight falls to this share of the usual.
const LOST: f32 = 0.3;
/// Seconds without motion after which a camera is at rest again.
const SETTLING: f32 = 3.0;

#[derive(Clone)]
pub struct Detector {
    /// All that has been learnt. Only the `learn` stage changes it.
    pub model: BackgroundModel,
    /// What the stages have found in the latest frame.
    pub estimate: Estimate,
    // Each stage's own buffers.
    pub registration: Registration,
    predictor: Predictor,
    pub scorer: Scorer,
    /// A pose, and the seconds for which the camera has kept it.
    held: (Homography, f32),
}

impl Detector {
    /// For a camera that was last at this `pose`.
    pub fn new(model: BackgroundModel, pose: Homography) -> Self {
        let estimate = Estimate { pose, ..Estimate::new(&model.grid) };
        Self::resume((model, estimate))
    }

    fn resume((model, estimate): (BackgroundModel, Estimate)) -> Self {
        let (registration, predictor, scorer) =
            (Registration::new(&model), Predictor::new(&model), Scorer::new(&model.grid));
        Self { held: (estimate.pose, 0.0), model, estimate, registration, predictor, scorer }
    }

    /// Steps 1 and 2: splits a frame's cells into background and foreground.
    pub fn detect(&mut self, picture: Picture, options: &Options) {
        self.register(picture);
        self.detect_cells(options);
    }

    /// The paper takes the camera to be still. This gives its measurement, M, in which what is out of view is missing.
    pub fn register(&mut self, picture: Picture) {
        self.registration.locate(&self.model, picture, &mut self.estimate);
        let Self { model, estimate, held, .. } = self;
        if estimate.pose.distance(held.0, model.frame.frame) > model.frame.least_movement() {
            *held = (estimate.pose, 0.0);
        }
        let has_settled = held.1 > SETTLING && !model.is_at_rest(estimate.pose);
        if has_settled || !canvas::holds(&model.grid, &model.frame, estimate.pose, DVec2::ZERO) {
            *self = Self::resume(canvas::moved(model, estimate, has_settled));
            self.model.frame.sample(picture, &mut self.estimate.frame);
        }
        self.registration.resample(&self.model, picture, &mut self.estimate);
    }

    /// Whether the frame just registered has other edges than the model, where that has any to go by.
    pub fn has_lost_its_view(&self) -> bool {
        self.model.usual_correlation > 0.5 && self.agreement().is_some_and(|agreement| agreement < LOST)
    }

    /// That frame's correlation, as a share of the usual.
    pub fn agreement(&self) -> Option<f32> {
        self.estimate.correlation.map(|correlation| correlation / self.model.usual_correlation.max(f32::EPSILON))
    }

    /// A plane or planes of the canvas, on that frame's own grid.
    pub fn in_frame<T: Copy + Default>(&self, planes: &[T]) -> Vec<T> {
        Nearest::new(&self.model.frame, self.estimate.pose.map(), &self.model.grid).take(planes, T::default())
    }

    /// The rest of steps 1 and 2, for a measurement that is already in the estimate.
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
        label_pixels(&self.model, &self.estimate, self.registration.warped.or(picture), matte)
    }

    /// Takes in what the frame just detected is the first to show. It came `elapsed` seconds after the one before.
    pub fn explore(&mut self, picture: Picture, elapsed: f32) {
        self.held.1 += elapsed;
        explore(&mut self.model, &mut self.estimate, self.registration.warped.or(picture), elapsed);
    }

    /// Step 3: projection-PCA on that frame.
    pub fn learn(&mut self, picture: Picture, elapsed: f32, options: &Options) {
        learn(&mut self.model, &self.estimate, self.registration.warped.or(picture), elapsed, options);
    }
}
