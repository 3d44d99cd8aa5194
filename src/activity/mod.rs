//! What comes after the mask: objects, their tracks, and the episodes in which any of them moves.
//!
//! It works online, and knows neither the background model nor files. Places are in pixels from the frame's top left corner.

mod blob;
mod episodes;
mod geometry;
mod measures;
mod movement;
mod shape;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub use blob::objects;
pub use episodes::{Episode, Episodes, News};
pub use geometry::Rect;
pub use measures::{Crossing, Layout, Measures, Summary};
pub use track::Sighting;
pub use tracker::{ObjectTracker, Observation, Tracked};
