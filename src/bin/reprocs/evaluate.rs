//! `reprocs evaluate`.

use std::path::PathBuf;

use reprocs::Result;
use reprocs::job::{Evaluation, Measures, Status, evaluate};

use crate::options::Running;

/// Score masks against ground truth, by the rules of CDnet 2014
///
/// Truth is 255 for foreground, 0 for background, 50 for shadow (which counts as background), and 85 or 170
/// where it is not scored; or a palette, or the numbers of objects. A temporalROI.txt and a ROI.bmp in or beside a truth folder are obeyed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reprocs evaluate plaza_separated plaza.truth.mkv
  reprocs evaluate results/masks dataset/baseline/highway -o highway_errors
  reprocs evaluate dataset_separated dataset")]
pub struct Args {
    /// A run's folder, a folder of numbered masks, or a mask video; or a tree of folders that mirrors the truth's
    masks: PathBuf,
    /// A video, or a folder of pictures with frame numbers in their names; a few are enough. Or a CDnet tree
    truth: PathBuf,
    /// Add this to the truth's frame numbers: 1 if they count from 0
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    truth_offset: i64,
    /// Draw each frame's errors into this folder: false alarms red, misses blue, unscored grey. For a tree, write scores.csv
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
        let (table, name) =
            if report.rows.is_empty() { (list(&report.measures), "errors") } else { (table(&report), "scores.csv") };
        self.running.tabulate(table)?;
        let written = output.map_or(String::new(), |output| format!(" See {}", output.join(name).display()));
        self.running.conclude(&report, &report.warnings, format!("Scored {} frames.{written}", report.frames))?;
        Ok(report.status)
    }
}

/// Each measure's name, and the short one that heads its column.
const NAMES: [(&str, &str); 7] = [
    ("Recall", "Recall"),
    ("Specificity", "Specif."),
    ("False positive rate", "FPR"),
    ("False negative rate", "FNR"),
    ("Percent wrong", "PWC"),
    ("Precision", "Precision"),
    ("F-measure", "F-measure"),
];

fn shown(measures: &Measures) -> [String; 7] {
    measures.seven().map(|value| value.map_or("undefined".into(), |value| format!("{value:.4}")))
}

fn list(measures: &Measures) -> String {
    NAMES.iter().zip(shown(measures)).map(|((name, _), value)| format!("{name:20} {value}\n")).collect()
}

fn table(report: &Evaluation) -> String {
    let mut rows = vec![(String::new(), NAMES.map(|(_, short)| short.to_owned()))];
    rows.extend(report.rows.iter().map(|row| match &row.sequence {
        Some(sequence) => (format!("{}/{sequence}", row.category), shown(&row.measures)),
        None => (format!("{}, mean", row.category), shown(&row.measures)),
    }));
    rows.push(("Mean of the categories".into(), shown(&report.measures)));
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.into_iter()
        .map(|(name, cells)| format!("{name:width$}{}\n", cells.map(|cell| format!("{cell:>10}")).concat()))
        .collect()
}
