//! Pictures, masks and planes of cells, with their kernels.

pub mod arithmetic;
pub mod enlarger;
pub mod filters;
pub mod grid;
mod image;
pub mod light;
mod mask;
mod matte;
pub mod regions;
#[cfg(test)]
mod tests;

pub use grid::{Grid, channels, channels_mut};
pub use image::{Canvas, Image, Picture, Plane, Shift, ZERO};
pub use mask::{Mask, Object};
pub use matte::Matte;
