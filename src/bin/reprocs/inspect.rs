//! `reprocs inspect`.

use std::path::PathBuf;

use itertools::Itertools;
use reprocs::Result;
use reprocs::job::{Inspection, Status, inspect};

use crate::options::{Footage, Running, named_after};
use crate::terminal::with_options;

/// Check whether a video or a matrix fits the method's assumptions
///
/// This is Section IX-A of the paper, on the first 1500 frames or time steps. Use --start for a later stretch.
/// It judges the whole picture, so model, roi, ignore and resolution have no effect.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  reprocs inspect lake.mp4")]
pub struct Args {
    /// A video, a folder of stills, or a .npy matrix with a column for each time step
    input: PathBuf,
    /// The folder for the plots [default: STEM_inspected]
    #[arg(short, long = "out", value_name = "DIR")]
    output: Option<PathBuf>,
    /// Take each row of a matrix for a time step
    #[arg(long)]
    time_in_rows: bool,
    #[command(flatten)]
    footage: Footage,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let settings = self.footage.settings(&[])?;
        let output = self.output.unwrap_or_else(|| named_after(&self.input, "_inspected"));
        let report = self
            .running
            .watch("frames", |control| inspect(&self.input, &output, &settings, self.time_in_rows, control))?;
        self.running.tabulate(describe(&report))?;
        let summary = format!("The plots are in {}", output.join("plot.svg").display());
        self.running.conclude(&report, &report.warnings, summary)?;
        Ok(report.status)
    }
}

fn describe(Inspection { survey, suitable, findings, suggestions, .. }: &Inspection) -> String {
    let rows = [
        ("Examined", format!("{} steps of {} entries", survey.steps, survey.length)),
        ("Rank at 90% of the energy", survey.rank_90.to_string()),
        (
            "New directions",
            format!("{:?} in blocks of {}, after {}", survey.new_directions, survey.block, survey.initial_rank),
        ),
        ("Their size at first", format!("{:.2} of the largest coefficient", survey.first_size)),
        ("Denseness, 0 is best", format!("{:.2} for 2% of the entries", survey.denseness)),
        ("Clusters of eigenvalues", format!("{:?}", survey.clusters)),
    ];
    let verdict = if *suitable { "It suits ReProCS" } else { "It does not suit ReProCS" };
    let as_options = |settings: &String| settings.split(' ').map(|setting| format!("--set {setting}")).join(" ");
    let advice = match suggestions.iter().map(as_options).join(", or ") {
        advice if !advice.is_empty() => format!("Try {advice}.\n"),
        _ => if *suitable { "The default settings should do.\n" } else { "" }.into(),
    };
    let findings: String = findings.iter().map(|finding| format!("  - {}\n", with_options(finding))).collect();
    format!("{}\n{verdict}:\n{findings}{advice}", rows.map(|(name, value)| format!("{name:27} {value}\n")).concat())
}
