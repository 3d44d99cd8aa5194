//! The pictures that a separation gives, at full size.

pub mod layers;
pub(super) mod panorama;

use std::sync::Arc;

use super::model::{BackgroundModel, Plate};
use super::picture::warp::warp;
use super::picture::{Canvas, Homography, Image};

/// One frame's background, ready to be drawn on any thread.
#[derive(Clone)]
pub struct Background {
    plate: Arc<Plate>,
    cells: Arc<[f32]>,
    size: (usize, usize),
    /// The frame's pose, unless it is the canvas.
    pose: Option<Homography>,
}

impl Background {
    /// The plate in the light of the vector `cells`, as a frame at this `pose` shows it.
    pub(super) fn new(model: &BackgroundModel, cells: &[f32], pose: Homography) -> Self {
        let pose = (!model.is_at_rest(pose)).then_some(pose);
        Self { plate: model.plate.clone(), cells: cells.into(), size: model.frame.frame, pose }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let Some(pose) = self.pose else { return self.plate.render(&self.cells, canvas) };
        let mut registered = self.plate.grid.image();
        self.plate.render(&self.cells, &mut registered.canvas());
        warp(registered.picture(), pose.map(), canvas);
    }

    pub fn image(&self) -> Image {
        let mut image = Image::black(self.size.0, self.size.1);
        self.draw(&mut image.canvas());
        image
    }
}
