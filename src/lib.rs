//! Splits fixed-camera video into background and foreground with ReProCS, an online robust PCA.

#![warn(missing_docs)]

mod error;
#[cfg(feature = "video")]
pub mod job;
#[cfg(feature = "video")]
mod lab;
#[cfg(feature = "video")]
mod media;
pub mod scene;
pub mod subspace;

pub use error::{Error, Result};
