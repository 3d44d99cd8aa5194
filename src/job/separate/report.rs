//! What a run says of itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::provenance::Provenance;
use crate::job::{Findings, Status};

/// The summary of one video's separation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// Why it did not reach the end, if it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The input, as it was named.
    pub input: String,
    /// The folder of results.
    pub output: String,
    /// The masks' width in pixels.
    pub width: usize,
    /// The masks' height in pixels.
    pub height: usize,
    /// The frames separated, training frames included.
    pub frames: u64,
    /// The frames learnt from first.
    pub training_frames: u64,
    /// The mean share of a frame that was foreground.
    pub foreground_share: f64,
    /// The rank of the background at the end.
    pub rank: usize,
    /// How often the view changed and the model retrained.
    pub resets: u64,
    /// What was counted.
    #[serde(flatten)]
    pub findings: Findings,
    /// The time that the run took.
    pub seconds: f64,
    /// Frames over seconds.
    pub frames_per_second: f64,
    /// The time for which each stage was at work. Stages overlap, so these sum to more than `seconds`.
    pub stage_seconds: BTreeMap<String, f64>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
    pub(crate) made_from: Provenance,
}
