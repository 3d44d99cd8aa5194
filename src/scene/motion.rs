//! The camera's motion, as users are told it.

use super::picture::Homography;
use super::picture::homography::extent;

/// How the camera moved between two frames. A still one has a zoom of 1, and 0 for the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Motion {
    /// How far the view went to the right, in pixels.
    pub x: f64,
    /// How far it went down.
    pub y: f64,
    /// How far the camera turned clockwise, in degrees.
    pub roll: f64,
    /// The factor by which the scene grew.
    pub zoom: f64,
}

impl Motion {
    /// That of a camera that is still.
    pub const STILL: Self = Self { x: 0.0, y: 0.0, roll: 0.0, zoom: 1.0 };

    /// From the map of a frame of this `size` onto the one before it.
    pub(super) fn of(step: Homography, size: (usize, usize)) -> Self {
        let (shift, scale, angle) = step.about(extent(size) / 2.0);
        Self { x: shift.x, y: shift.y, roll: angle.to_degrees(), zoom: 1.0 / scale }
    }
}
