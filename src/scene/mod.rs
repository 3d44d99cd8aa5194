//! Pictures to vectors, residuals to masks, and the background at full size.
//!
//! A [`Trainer`] learns from the first frames and becomes a [`Separator`], which takes one frame at a time.
//! Each frame is reduced to a grid of cells, where the subspace predicts the background and the foreground is
//! found; only outlines and the background picture are worked out at full size.

mod cues;
mod detector;
mod evidence;
mod filters;
mod ghosts;
mod grid;
#[cfg(feature = "video")]
pub(crate) mod layers;
mod light;
mod look;
mod mask;
mod model;
mod outline;
mod picture;
mod plate;
mod predictor;
mod recent;
mod regions;
mod separator;
mod shadows;
mod smoothing;
mod steadier;
mod support;
#[cfg(test)]
mod tests;
mod training;
mod views;
mod workspace;

pub use mask::{Mask, Object};
pub use model::Model;
#[cfg(feature = "video")]
pub(crate) use picture::Canvas;
pub use picture::{Image, Picture, Plane};
pub use separator::{Finisher, Separation, Separator};
pub use training::Trainer;
pub use views::{Analyser, Analysis, Event};

/// What the user can choose about separation. The defaults suit most footage.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// From 0 to 1: higher finds fainter objects, and more that are not there.
    pub sensitivity: f32,
    /// Seconds after which a stopped object joins the background; infinite for never.
    pub absorb_after: f32,
    /// Whether the model keeps learning after training.
    pub adapt: bool,
    /// The most directions in the background's subspace.
    pub rank: usize,
    /// The most cells along the frame's shorter side.
    pub resolution: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { sensitivity: 0.5, absorb_after: 120.0, adapt: true, rank: 10, resolution: 200 }
    }
}
