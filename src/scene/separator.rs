//! One frame in, its mask and background out.

use itertools::izip;
use ndarray::{Array3, Ix3};

use super::detector::Detector;
use super::label::pixel_features;
use super::learn::canvas;
use super::model::Estimate;
use super::picture::{Homography, Image, Mask, Matte, Picture};
use super::render::Background;
use super::render::panorama::panorama;
use super::views::{Event, Views};
use super::{Model, Motion, Options};
use crate::Result;

/// A moving camera's frame is unsteady when its parts are on average this many cells out of place.
const UNSTEADY: f32 = 0.4;

/// Separates a stream of frames, one at a time and with no delay. A [`Trainer`](super::Trainer) makes one.
pub struct Separator {
    detector: Detector,
    views: Views,
    options: Options,
    background: Background,
    time: Option<f64>,
    pub(crate) wants_matte: bool,
}

/// What was found in one frame.
#[non_exhaustive]
pub struct Separation {
    /// The foreground, on the frame's own pixel grid.
    pub mask: Mask,
    /// The number of directions in the background's subspace.
    pub rank: usize,
    /// What happened to the model at this frame, if anything.
    pub event: Option<Event>,
    /// How the camera has moved since the frame before.
    pub motion: Motion,
    /// Whether the camera moves in a way that cannot be followed, as when it travels past things that are near.
    pub unsteady: bool,
    pub(crate) matte: Option<Matte>,
    pub(crate) background: Background,
}

impl Separator {
    pub(super) fn new(detector: Detector, options: Options) -> Self {
        let background = Background::new(&detector.model, &detector.model.plate.cells, detector.estimate.pose);
        Self { detector, views: Views::default(), options, background, time: None, wants_matte: false }
    }

    /// A separator that starts from `model`, at the model's own resolution. Fails if its parts do not fit together.
    pub fn from_model(model: &Model, options: &Options) -> Result<Self> {
        options.check()?;
        let mut separator =
            Self::new(Detector::new(model.restore(options.rank)?, Homography::IDENTITY), options.clone());
        for earlier in &model.earlier {
            let earlier = earlier.restore(options.rank)?;
            separator.detector.model.frame.check(earlier.plate.image.picture())?;
            separator.views.earlier.push_back(Detector::new(earlier, Homography::IDENTITY));
        }
        Ok(separator)
    }

    /// Separates the next frame, which is shown at `time` seconds. Fails if its size is not the model's.
    pub fn push(&mut self, picture: Picture, time: f64) -> Result<Separation> {
        let Self { detector, views, options, .. } = self;
        options.check().and(detector.model.frame.check(picture))?;
        let before = self.time.replace(time);
        let elapsed = before.map_or(0.0, |before| (time - before).max(0.0) as f32);
        let event = if options.adapt {
            views.detect(detector, picture, elapsed, options)
        } else {
            detector.detect(picture, options);
            None
        };
        let mut matte = self.wants_matte.then(|| Matte::new(detector.model.grid.cell));
        let mask = detector.label(picture, matte.as_mut());
        if before.is_none() {
            // The frame before the first was training's last, which may have been anywhere.
            detector.estimate.motion = Homography::IDENTITY;
        }
        if !views.is_in_doubt() {
            detector.explore(picture, elapsed);
        }

        let Detector { model, estimate, .. } = &*detector;
        self.background = Background::new(model, &estimate.background, estimate.pose);
        let (motion, rank) = (Motion::of(estimate.motion, model.frame.frame), model.subspace().rank());
        let unsteady = estimate.motion != Homography::IDENTITY && estimate.misfit > UNSTEADY;
        if options.adapt && !views.is_in_doubt() {
            detector.learn(picture, elapsed, options);
        }
        Ok(Separation { mask, matte, background: self.background.clone(), rank, event, motion, unsteady })
    }

    /// The background of the last frame.
    pub fn background(&self) -> Image {
        self.background.image()
    }

    /// The empty scene as it last stood, without the shadows and the passing light of the last frame.
    pub fn plate(&self) -> Image {
        let Detector { model, estimate, .. } = &self.detector;
        Background::new(model, &model.steady, estimate.pose).image()
    }

    /// All of the empty scene that is remembered, if the camera has shown much more of it than one frame.
    pub fn panorama(&self) -> Option<Image> {
        panorama(&self.detector.model)
    }

    /// The model as it stands.
    pub fn model(&self) -> Model {
        let at_rest = |Detector { model, estimate, .. }: &Detector| match model.is_at_rest(estimate.pose) {
            true => Model::of(model),
            false => Model::of(&canvas::moved(model, estimate, true).0),
        };
        Model { earlier: self.views.earlier.iter().map(at_rest).collect(), ..at_rest(&self.detector) }
    }

    /// For training the network: its inputs for the last frame, which was `picture`, among the cells and among the
    /// pixels; 1 for each cell that was missing; and the frame's pose on them.
    #[doc(hidden)]
    pub fn features(&self, picture: Picture) -> (Array3<f32>, Array3<f32>, Vec<u8>, [f64; 9]) {
        let Detector { model, estimate, scorer, registration, .. } = &self.detector;
        let values: ndarray::Array1<f32> = scorer.features.planes().collect();
        let shape = Ix3(values.len() / model.grid.len(), model.grid.height, model.grid.width);
        let pixels = pixel_features(model, estimate, registration.warped.or(picture));
        let missing =
            izip!(&estimate.update_mask, &*estimate.occluded()).map(|(masked, occluded)| masked - occluded).collect();
        (
            values.into_shape_with_order(shape).unwrap_or_default(),
            pixels,
            missing,
            estimate.pose.0.transpose().to_cols_array(),
        )
    }

    /// The last frame's luma in each cell of its grid, with the model's in place of any foreground.
    pub(crate) fn uncovered_luma(&self) -> Vec<f32> {
        let Estimate { update_mask, frame, background, .. } = &self.detector.estimate;
        let luma = izip!(update_mask, frame, background)
            .map(|(&masked, &seen, &model)| if masked == 1 { model } else { seen });
        self.detector.in_frame(&Vec::from_iter(luma))
    }
}
