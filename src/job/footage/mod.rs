//! What every job on video shares.

mod ahead;
pub mod analysis;
pub mod clip;
pub mod model_file;
pub mod region_filter;
pub mod tally;
pub mod thumbnails;
