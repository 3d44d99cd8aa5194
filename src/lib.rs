//! Splits video into background and foreground with ReProCS, an online robust PCA.

#![warn(missing_docs)]
// Parts of `scene` and `subspace` serve only the jobs.
#![cfg_attr(not(feature = "video"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(feature = "video")]
mod activity;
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
