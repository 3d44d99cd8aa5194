//! Whole runs, from an input to an output folder.

mod clip;
mod folder;
mod layers;
mod outputs;
mod pipeline;
mod preview;
mod report;
mod separate;
mod settings;
mod span;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use layers::{Checked, Layers};
pub use report::{Report, Status};
pub use separate::separate_file;
pub use settings::{Output, Settings};
pub use span::Span;

pub use crate::media::ffmpeg_version;

/// How a run is carried out, as opposed to what it computes.
#[derive(Clone)]
pub struct Control<'a> {
    /// How many cores to use. Masks are the same for any number.
    pub threads: usize,
    /// Whether earlier results may be replaced.
    pub overwrite: bool,
    /// Set this, from any thread, to end the run early and keep what is done.
    pub stop: Arc<AtomicBool>,
    /// Called as the run goes on.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What it is doing, such as "training".
    pub task: &'static str,
    /// The steps of that task done so far.
    pub done: u64,
    /// The steps expected, if known.
    pub total: Option<u64>,
}

impl Default for Control<'_> {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { threads, overwrite: false, stop: Arc::default(), progress: &|_| {} }
    }
}

impl Control<'_> {
    fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
