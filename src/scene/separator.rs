//! One frame in, its mask and background out.

use itertools::izip;

use super::Options;
use super::detector::Detector;
use super::grid::Grid;
use super::mask::Mask;
use super::outline::trace;
use super::picture::{Canvas, Image, Picture, Shift};
use super::plate::Plate;
use super::training::same_size;
use super::views::{Analyser, Analysis, Event};
use crate::Result;

/// Frames between refreshes of the plate.
const REFRESH_EVERY: usize = 16;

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
}

/// Separates a stream of frames, one at a time and with no delay. A [`Trainer`](super::Trainer) makes one.
pub struct Separator {
    pub(super) analyser: Analyser,
    pub(super) finisher: Finisher,
}

impl Separator {
    pub(super) fn new(detector: Detector, plate: Plate, options: Options) -> Self {
        let grid = detector.grid;
        let finisher = Finisher {
            grid,
            background: plate.cells.clone(),
            plate,
            adapt: options.adapt,
            shift: Shift::default(),
            spare: Image::black(grid.frame.0, grid.frame.1),
            frames: 0,
        };
        Self { analyser: Analyser::new(detector, options), finisher }
    }

    /// Separates the next frame, which is shown at `time` seconds. Fails if its size is not the model's.
    pub fn push(&mut self, picture: Picture, time: f64) -> Result<Separation> {
        let analysis = self.analyser.push(picture, time)?;
        self.finisher.push(picture, analysis)
    }

    /// The background of the last frame.
    pub fn background(&mut self) -> Image {
        self.finisher.background()
    }

    /// The last frame's luma in each cell of the grid, with the model's in place of any foreground.
    pub fn uncovered_luma(&self) -> impl Iterator<Item = f32> {
        let work = &self.analyser.detector.work;
        izip!(&work.support.hidden, &work.frame, &work.background)
            .map(|(&hidden, &seen, &model)| if hidden == 1 { model } else { seen })
    }

    /// The two halves of [`Separator::push`], to be run on two threads.
    pub fn split(self) -> (Analyser, Finisher) {
        (self.analyser, self.finisher)
    }
}

/// The second half of a [`Separator`]: the work at full size.
pub struct Finisher {
    grid: Grid,
    pub(super) plate: Plate,
    adapt: bool,
    /// The last frame's background vector and shift.
    background: Vec<f32>,
    shift: Shift,
    spare: Image,
    frames: usize,
}

impl Finisher {
    /// Completes the separation of `picture`, given its analysis.
    pub fn push(&mut self, picture: Picture, analysis: Analysis) -> Result<Separation> {
        let grid = &self.grid;
        same_size(grid, picture)?;
        if analysis.event.is_some() {
            (self.plate, self.frames) = (Plate::new(grid, &analysis.background), 0);
        }
        let refresh = self.adapt && self.frames.is_multiple_of(REFRESH_EVERY);
        if refresh {
            self.plate.relight(&analysis.background, &mut self.spare);
        }
        let steadied = picture.shifted(analysis.shift, &mut self.spare);
        if refresh {
            self.plate.blend(steadied, &analysis.hidden);
        }

        let mut mask = trace(grid, steadied, &analysis, &self.plate);
        if !analysis.shift.is_zero() {
            mask = mask.moved(analysis.shift);
        }
        (self.background, self.shift) = (analysis.background, analysis.shift);
        self.frames += 1;
        Ok(Separation { mask, unsteady: analysis.unsteady, rank: analysis.rank, event: analysis.event })
    }

    /// The background of the last frame.
    pub fn background(&mut self) -> Image {
        let mut image = Image::black(self.grid.frame.0, self.grid.frame.1);
        self.draw_background(&mut image.canvas());
        image
    }

    pub(crate) fn draw_background(&mut self, canvas: &mut Canvas) {
        if self.shift.is_zero() {
            self.plate.render(&self.background, canvas);
        } else {
            self.plate.render(&self.background, &mut self.spare.canvas());
            canvas.copy(self.spare.picture(), self.shift.reversed());
        }
    }
}
