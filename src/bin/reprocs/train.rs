//! `reprocs train`.

use std::path::PathBuf;

use reprocs::Result;
use reprocs::job::{Status, train_model};

use crate::options::{Footage, Running, named_after};

/// Learn a background and save it for --model
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  reprocs train empty.mp4 -o camera.npz
  reprocs separate busy.mp4 --model camera.npz")]
pub struct Args {
    /// A video, a folder of stills, or - for standard input
    input: PathBuf,
    /// The model file [default: STEM.npz]
    #[arg(short, long = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    footage: Footage,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let settings = self.footage.settings(&[])?;
        let output = self.output.unwrap_or_else(|| named_after(&self.input, ".npz"));
        let report = self.running.watch("frames", |control| train_model(&self.input, &output, &settings, control))?;
        let (rank, frames, output) = (report.rank, report.training_frames, &report.output);
        let summary = format!("Learnt a background of rank {rank} from {frames} frames.\nUse it with --model {output}");
        self.running.conclude(&report, &report.warnings, summary)?;
        Ok(report.status)
    }
}
