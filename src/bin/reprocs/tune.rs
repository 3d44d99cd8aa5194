//! `reprocs tune`.

use std::path::PathBuf;

use reprocs::Result;
use reprocs::job::{Status, tune};

use crate::options::{Running, named_after};

/// Try combinations of settings on some clips, and rank or draw them
#[derive(clap::Args)]
#[command(after_help = "\
The file, whose paths are relative to itself:
  [[clips]]
  input = \"street.mp4\"       # or a CDnet tree, which brings its own truth
  truth = \"street_truth/\"    # optional; any setting may follow, for this clip alone

  [settings]                 # optional; the same in every trial
  train = 100

  [sweep]                    # every combination is tried
  sensitivity = [0.3, 0.5, 0.7]
  resolution = [120, 200]")]
pub struct Args {
    /// The clips and the values to try
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The folder for the results [default: STEM_tuned]
    #[arg(short, long = "out", value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = self.output.unwrap_or_else(|| named_after(&self.file, "_tuned"));
        let report = self.running.watch("frames", |control| tune(&self.file, &output, control))?;
        let best = report
            .trials
            .iter()
            .take(3)
            .filter_map(|row| Some(format!("  F {:.4}  #{} {}\n", row.f_measure?, row.trial, row.settings)));
        let (best, count, output) = (best.collect::<String>(), report.trials.len(), output.display());
        let next = match best.as_str() {
            "" => format!("No clip has truth with foreground, so choose by eye from the sheets in {output}"),
            _ => format!(
                "The best:\n{best}Results are in {output}: trials.csv, plot.svg, the sheets, and best.toml for --config"
            ),
        };
        let summary = format!("Ran {count} trials in {:.1} s. {next}", report.seconds);
        self.running.conclude(&report, &report.warnings, summary)?;
        Ok(report.status)
    }
}
