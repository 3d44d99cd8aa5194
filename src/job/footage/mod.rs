//! What every job on video shares.

pub mod clip;
pub mod model_file;
pub mod region_filter;
pub mod tally;
pub mod thumbnails;
