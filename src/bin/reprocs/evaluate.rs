//! `reprocs evaluate`.

use std::path::PathBuf;

use reprocs::Result;
use reprocs::job::{Status, evaluate};

use crate::options::Running;

/// Score masks against ground truth, by the rules of CDnet 2014
///
/// Truth is 255 for foreground, 0 for background, 50 for shadow (which counts as background), and 85 or 170
/// where it is not scored; or a palette, or the numbers of objects. A temporalROI.txt and a ROI.bmp in or beside a truth folder are obeyed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reprocs evaluate plaza_separated plaza.truth.mkv
  reprocs evaluate results/masks dataset/baseline/highway -o highway_errors")]
pub struct Args {
    /// A run's folder, a folder of numbered masks, or a mask video
    masks: PathBuf,
    /// A video, or a folder of pictures with frame numbers in their names; a few are enough
    truth: PathBuf,
    /// Add this to the truth's frame numbers: 1 if they count from 0
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    truth_offset: i64,
    /// Draw each frame's errors into this folder: false alarms red, misses blue, unscored grey
    #[arg(short, long = "out", value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = self.output.as_deref();
        let report = self
            .running
            .watch("frames", |control| evaluate(&self.masks, &self.truth, self.truth_offset, output, control))?;
        let it = report.measures;
        let rows = [
            ("Recall", it.recall),
            ("Specificity", it.specificity),
            ("False positive rate", it.false_positive_rate),
            ("False negative rate", it.false_negative_rate),
            ("Percent wrong", it.percent_wrong),
            ("Precision", it.precision),
            ("F-measure", it.f_measure),
        ];
        let shown = |value: Option<f64>| value.map_or("undefined".into(), |value| format!("{value:.4}"));
        self.running.tabulate(rows.map(|(name, value)| format!("{name:20} {}\n", shown(value))).concat())?;
        let drawn = output
            .map_or(String::new(), |output| format!(" Their errors are drawn in {}", output.join("errors").display()));
        self.running.conclude(&report, &report.warnings, format!("Scored {} frames.{drawn}", report.frames))?;
        Ok(Status::Complete)
    }
}
