//! Pictures, masks and planes of cells, with their kernels.

pub mod arithmetic;
pub mod enlarger;
pub mod filters;
pub mod grid;
pub mod homography;
mod image;
pub mod light;
mod mask;
mod matte;
pub mod regions;
#[cfg(test)]
mod tests;
pub mod warp;

pub use grid::{Grid, channels, channels_mut};
pub use homography::{Homography, Map};
pub use image::{Canvas, Image, Picture, Plane, ZERO};
pub use mask::{Mask, Object};
pub use matte::Matte;
