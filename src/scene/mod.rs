//! ReProCS on pictures.
//!
//! A [`Trainer`] learns from the first frames and becomes a [`Separator`], which takes one frame at a time.
//! Each frame is reduced to a grid of cells, where the subspace predicts the background and a small network finds
//! the foreground; only outlines and the background picture are worked out at full size.

mod detector;
mod label;
mod learn;
mod model;
mod motion;
mod options;
mod picture;
mod predict;
mod register;
pub(crate) mod render;
mod score;
mod separator;
#[cfg(test)]
mod tests;
mod training;
mod views;

pub use model::stored::{Keyframe, Memory, Model};
pub use motion::Motion;
pub use options::{Options, Support};
pub(crate) use picture::Canvas;
pub(crate) use picture::regions::Run;
pub use picture::{Image, Mask, Object, Picture, Plane};
#[doc(hidden)]
pub use score::Network;
pub use separator::{Separation, Separator};
pub use training::Trainer;
pub use views::Event;
