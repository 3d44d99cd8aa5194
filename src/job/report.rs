//! What a run says of itself: report.json and frames.csv.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::outputs::Separated;
use crate::Result;
use crate::error::At;
use crate::scene::Event;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// All of the input was read.
    Complete,
    /// The input is damaged, and was read as far as it goes.
    Partial,
    /// The run was stopped, and what it had done was kept.
    Interrupted,
}

/// The summary of one video's separation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub status: Status,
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
    /// The time that the run took.
    pub seconds: f64,
    /// Frames over seconds.
    pub frames_per_second: f64,
    /// The time for which each stage was at work. Stages overlap, so these sum to more than `seconds`.
    pub stage_seconds: BTreeMap<String, f64>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Writes a row of frames.csv for each frame, and keeps the totals.
pub(super) struct FrameLog {
    path: PathBuf,
    table: csv::Writer<File>,
    pub frames: u64,
    pub resets: u64,
    pub rank: usize,
    share_sum: f64,
}

#[derive(Serialize)]
struct Row {
    frame: u64,
    time: String,
    foreground: String,
    rank: usize,
    event: Option<Event>,
}

impl FrameLog {
    pub fn create(path: PathBuf) -> Result<Self> {
        let table = csv::Writer::from_path(&path).at(&path, "create")?;
        Ok(Self { path, table, frames: 0, resets: 0, rank: 0, share_sum: 0.0 })
    }

    pub fn record(&mut self, Separated { frame, separation }: &Separated) -> Result<()> {
        let (width, height) = separation.mask.size();
        let share = separation.mask.area() as f64 / (width * height) as f64;
        self.frames += 1;
        self.resets += u64::from(separation.event == Some(Event::Reset));
        self.share_sum += share;
        self.rank = separation.rank;
        let (time, foreground) = (format!("{:.6}", frame.time), format!("{share:.6}"));
        let row = Row { frame: frame.number, time, foreground, rank: self.rank, event: separation.event };
        self.table.serialize(row).at(&self.path, "write")
    }

    pub fn finish(&mut self) -> Result<()> {
        self.table.flush().at(&self.path, "write")
    }

    pub fn foreground_share(&self) -> f64 {
        self.share_sum / self.frames as f64
    }
}
