//! What decides the results, as files and command lines give it.

pub mod layering;
pub mod layout;
pub mod matrix;
pub mod span;
pub mod video;
