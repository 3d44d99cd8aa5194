//! `reprocs batch`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use indicatif::MultiProgress;
use reprocs::Result;
use reprocs::job::{Batch, BatchEvent, BatchReport, Outcome, Shard, Status, separate_folders};

use crate::options::{Running, named_after};
use crate::separate::Separation;
use crate::terminal::{Bar, complain};

/// Separate every video under some folders
///
/// The results mirror the tree: those of FOLDER/a/cam.mp4 are in OUT/a/cam.mp4/. A folder of
/// stills, or a sequence of CDnet, is a video too. A second run skips what is
/// complete and redoes what was interrupted. Results from other settings, or of a video that has changed, are
/// reported as outdated, and redone with --overwrite.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reprocs batch footage/ -o results --outputs masks,objects
  reprocs batch footage/ -o results --shard 2/8")]
pub struct Args {
    /// Folders to search, with their subfolders
    #[arg(required = true, value_name = "FOLDER")]
    inputs: Vec<PathBuf>,
    /// The folder for the results and summary.csv [default: FOLDER_separated]
    #[arg(short, long = "out", value_name = "DIR")]
    output: Option<PathBuf>,
    /// Videos to work on at once [default: one for each thread, up to 8]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Do only part K of N, counted from 1; the parts may run at once, on any machines that share DIR
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    separation: Separation,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let settings = self.separation.settings()?;
        let output = self.output.unwrap_or_else(|| named_after(&self.inputs[0], "_separated"));
        let report = {
            let bars = Bars::new(&self.running);
            let (jobs, events) = (self.jobs.map(usize::from), &|event: BatchEvent| bars.show(event));
            let batch = Batch { inputs: &self.inputs, output: &output, jobs, shard: self.shard, events };
            separate_folders(&batch, &settings, &self.running.control(&|_| {}))?
        };
        let summary = format!("{}\nResults are in {}: see summary.csv", tally(&report), output.display());
        self.running.conclude(&report, &report.warnings, summary)?;
        Ok(report.status)
    }
}

fn tally(report: &BatchReport) -> String {
    let count = |outcome| report.videos.iter().filter(|row| row.status == outcome).count();
    let mut line = format!("{} of {} videos are complete", count(Outcome::Complete), report.videos.len());
    for (count, state) in [
        (count(Outcome::Partial), "damaged"),
        (count(Outcome::Failed), "failed"),
        (count(Outcome::Outdated), "outdated"),
        (count(Outcome::Interrupted) + count(Outcome::Pending), "left for the next run"),
    ] {
        if count > 0 {
            line += &format!(", {count} {state}");
        }
    }
    let events: Vec<u64> = report.videos.iter().filter_map(|row| row.events).collect();
    if !events.is_empty() {
        let (total, videos) = (events.iter().sum::<u64>(), events.iter().filter(|&&count| count > 0).count());
        line += &format!("; events: {total}, in {videos} of them");
    }
    format!("{line} ({:.1} s, {} already done).", report.seconds, report.skipped)
}

/// One bar for the batch, and one for each video under way.
struct Bars<'a> {
    running: &'a Running,
    all: MultiProgress,
    overall: Bar,
    videos: Mutex<HashMap<String, Bar>>,
}

impl<'a> Bars<'a> {
    fn new(running: &'a Running) -> Self {
        let all = MultiProgress::new();
        let overall = Bar::new(running, "videos").among(&all, String::new());
        Self { running, all, overall, videos: Mutex::default() }
    }

    fn show(&self, event: BatchEvent) {
        let mut videos = self.videos.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            BatchEvent::Found(count) => self.overall.0.set_length(count as u64),
            BatchEvent::Working(name, progress) => {
                let bar = || Bar::new(self.running, "frames").among(&self.all, name.into());
                videos.entry(name.into()).or_insert_with(bar).show(progress);
            }
            BatchEvent::Ended(row) => {
                videos.remove(&row.video);
                self.overall.0.inc(1);
                if !row.message.is_empty() {
                    let kind = if row.frames.is_some() { "warning" } else { "error" };
                    self.all.suspend(|| complain(kind, &row.message));
                }
            }
            _ => {}
        }
    }
}
