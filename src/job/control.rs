//! What passes between a run and its caller: how to run, how far it has come, and how it ended.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How a run is carried out, as opposed to what it computes.
#[derive(Clone)]
pub struct Control<'a> {
    /// How many cores to use. Masks are the same for any number.
    pub threads: usize,
    /// Whether earlier results may be replaced.
    pub overwrite: bool,
    /// Set this, from any thread, to end the run early. A separation keeps what is done.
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
    /// Runs `work` where parallel iterators use this run's number of threads.
    pub(crate) fn in_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.max(1)).build();
        pool.map_err(|cause| Error::Usage(format!("cannot start {} threads: {cause}", self.threads)))?.install(work)
    }

    /// For work that has nothing to keep if it is stopped.
    pub(crate) fn carry_on(&self) -> Result<()> {
        if self.stopped() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// All of the input was read.
    Complete,
    /// The input is damaged, and was read as far as it goes; or the run failed, and what it had finished was kept.
    Partial,
    /// The run was stopped, and what it had done was kept.
    Interrupted,
}

impl Status {
    /// Of a run that went to its end.
    pub(super) fn of(damaged: bool) -> Self {
        if damaged { Self::Partial } else { Self::Complete }
    }
}
