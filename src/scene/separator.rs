//! One frame in, its mask and background out.

use itertools::izip;
use ndarray::{Array3, Ix3};

use super::detector::Detector;
use super::label::pixel_features;
use super::model::{BackgroundModel, Estimate};
use super::picture::{Image, Mask, Matte, Picture, Shift};
use super::render::Background;
use super::views::{Event, Views};
use super::{Model, Options};
use crate::Result;

/// A background that is on average this many levels from the model is unsteady. A still camera's is about 1.
const UNSTEADY_NOISE: f32 = 7.0;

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
    /// Whether the background as a whole fails to hold still, as when the camera pans.
    pub unsteady: bool,
    pub(crate) matte: Option<Matte>,
    pub(crate) background: Background,
}

impl Separator {
    pub(super) fn new(model: BackgroundModel, options: Options) -> Self {
        let background =
            Background { plate: model.plate.clone(), cells: model.plate.cells[..].into(), shift: Shift::default() };
        Self {
            detector: Detector::new(model),
            views: Views::default(),
            options,
            background,
            time: None,
            wants_matte: false,
        }
    }

    /// A separator that starts from `model`, at the model's own resolution. Fails if its parts do not fit together.
    pub fn from_model(model: &Model, options: &Options) -> Result<Self> {
        options.check()?;
        let mut separator = Self::new(model.restore(options.rank)?, options.clone());
        for earlier in &model.earlier {
            let earlier = earlier.restore(options.rank)?;
            separator.detector.model.grid.check(earlier.plate.image.picture())?;
            separator.views.earlier.push_back(Detector::new(earlier));
        }
        Ok(separator)
    }

    /// Separates the next frame, which is shown at `time` seconds. Fails if its size is not the model's.
    pub fn push(&mut self, picture: Picture, time: f64) -> Result<Separation> {
        let Self { detector, views, options, .. } = self;
        options.check().and(detector.model.grid.check(picture))?;
        let elapsed = self.time.replace(time).map_or(0.0, |before| (time - before).max(0.0) as f32);
        let event = match options.adapt {
            true => views.detect(detector, picture, elapsed, options),
            false => (detector.detect(picture, options), None).1,
        };
        let mut matte = self.wants_matte.then(|| Matte::new(detector.model.grid.cell));
        let mask = detector.label(picture, matte.as_mut());

        let Detector { model, estimate, registration, .. } = &*detector;
        self.background =
            Background { plate: model.plate.clone(), cells: estimate.background[..].into(), shift: estimate.shift };
        let noise = model.noise[..model.grid.len()].iter().step_by(61);
        let is_noisy = noise.clone().sum::<f32>() > UNSTEADY_NOISE * noise.len() as f32;
        let (unsteady, rank) = (is_noisy || registration.is_adrift(&model.grid), model.subspace().rank());
        if options.adapt && !views.is_in_doubt() {
            detector.learn(picture, elapsed, options);
        }
        Ok(Separation { mask, matte, background: self.background.clone(), rank, event, unsteady })
    }

    /// The background of the last frame.
    pub fn background(&self) -> Image {
        self.background.image()
    }

    /// The empty scene as it last stood, without the shadows and the passing light of the last frame.
    pub fn plate(&self) -> Image {
        let BackgroundModel { plate, steady, .. } = &self.detector.model;
        Background { plate: plate.clone(), cells: steady[..].into(), shift: self.background.shift }.image()
    }

    /// The model as it stands.
    pub fn model(&self) -> Model {
        let earlier = self.views.earlier.iter().map(|earlier| Model::of(&earlier.model)).collect();
        Model { earlier, ..Model::of(&self.detector.model) }
    }

    /// For training the network: its inputs for the last frame, which was `picture`, among the cells and among the
    /// pixels; and the shift that was undone first.
    #[doc(hidden)]
    pub fn features(&self, picture: Picture) -> (Array3<f32>, Array3<f32>, [isize; 2]) {
        let Detector { model, estimate, scorer, .. } = &self.detector;
        let values: ndarray::Array1<f32> = scorer.features.planes().collect();
        let shape = Ix3(values.len() / model.grid.len(), model.grid.height, model.grid.width);
        let pixels = pixel_features(model, estimate, self.detector.registered(picture));
        (values.into_shape_with_order(shape).unwrap_or_default(), pixels, [estimate.shift.x, estimate.shift.y])
    }

    /// The last frame's luma in each cell of the grid, with the model's in place of any foreground.
    pub(crate) fn uncovered_luma(&self) -> impl Iterator<Item = f32> {
        let Estimate { update_mask, frame, background, .. } = &self.detector.estimate;
        izip!(update_mask, frame, background).map(|(&masked, &seen, &model)| if masked == 1 { model } else { seen })
    }
}
