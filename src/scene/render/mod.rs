//! The pictures that a separation gives, at full size.

pub mod layers;

use std::sync::Arc;

use super::model::Plate;
use super::picture::{Canvas, Image, Shift};

/// One frame's background, ready to be drawn on any thread.
#[derive(Clone)]
pub struct Background {
    pub(super) plate: Arc<Plate>,
    pub(super) cells: Arc<[f32]>,
    pub(super) shift: Shift,
}

impl Background {
    pub fn draw(&self, canvas: &mut Canvas) {
        if self.shift.is_zero() {
            return self.plate.render(&self.cells, canvas);
        }
        let mut registered = self.plate.grid.image();
        self.plate.render(&self.cells, &mut registered.canvas());
        canvas.copy(registered.picture(), self.shift.reversed());
    }

    pub fn image(&self) -> Image {
        let mut image = self.plate.grid.image();
        self.draw(&mut image.canvas());
        image
    }
}
