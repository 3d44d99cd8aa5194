//! `reprocs separate`.

use std::path::{Path, PathBuf};

use reprocs::Result;
use reprocs::job::{Findings, Report, Settings, Status, separate_file};

use crate::options::{Footage, Running, named_after};

/// Split one video into background, foreground and masks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reprocs separate street.mp4 --train 200
  reprocs separate street.mp4 --outputs masks --start 1:30 --end 2:00
  reprocs separate yard.mp4 --outputs events,clips
  reprocs separate road.mp4 --outputs tracks --set 'lines.gate=[0, 0.6, 1, 0.6]'
  reprocs separate frames/ --fps 10 --set sensitivity=0.7
  ffmpeg -i street.mp4 -f nut -c copy - | reprocs separate - -o street")]
pub struct Args {
    /// A video, a folder of stills, a TIFF stack, a .npy array of frames, or - for standard input
    input: PathBuf,
    /// The folder for the results [default: STEM_separated]
    #[arg(short, long = "out", value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    separation: Separation,
    #[command(flatten)]
    running: Running,
}

/// The options that decide what a separation gives.
#[derive(clap::Args)]
pub struct Separation {
    /// What to write: any of background, foreground, masks, mask-video, overlay, alpha, objects, tracks, events and clips
    /// [default: background,foreground,masks]
    #[arg(long, value_name = "LIST")]
    outputs: Option<String>,
    /// Start from a model saved by `reprocs train`, in place of a training prefix
    #[arg(long, value_name = "FILE")]
    model: Option<String>,
    /// Find foreground only where this picture is white
    #[arg(long, value_name = "IMAGE")]
    roi: Option<String>,
    #[command(flatten)]
    footage: Footage,
}

impl Separation {
    pub fn settings(&self) -> Result<Settings> {
        self.footage.settings(&[("outputs", &self.outputs), ("model", &self.model), ("roi", &self.roi)])
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let settings = self.separation.settings()?;
        let output = self.output.unwrap_or_else(|| named_after(&self.input, "_separated"));
        let report = self.running.watch("frames", |control| separate_file(&self.input, &output, &settings, control))?;
        self.running.conclude(&report, &report.warnings, summary(&report, &settings))?;
        Ok(report.status)
    }
}

fn summary(report: &Report, settings: &Settings) -> String {
    let Report { frames, width, height, seconds, frames_per_second, rank, output, .. } = report;
    let done = match report.status {
        Status::Interrupted => "Interrupted after",
        _ if report.error.is_some() => "Failed after",
        _ => "Separated",
    };
    let resets = match report.resets {
        0 => String::new(),
        1 => "; the view changed once".into(),
        count => format!("; the view changed {count} times"),
    };
    let mut files: Vec<&str> = settings.file_names();
    files.retain(|name| Path::new(output).join(name).exists());
    format!(
        "{done} {frames} frames of {width} x {height} in {seconds:.1} s ({frames_per_second:.0} a second).\n\
         Foreground covers {:.1}% on average; the background has rank {rank}{resets}.\n\
         {}Results are in {output}: {}",
        100.0 * report.foreground_share,
        counts(&report.findings),
        files.join(", ")
    )
}

/// A line for each thing that was counted.
fn counts(Findings { events, tracks, crossings, .. }: &Findings) -> String {
    let totals =
        [("Events", events), ("Tracks", tracks)].map(|(name, count)| count.map(|count| format!("{name}: {count}.\n")));
    let lines = crossings.iter().map(|(line, counts)| {
        let ways: Vec<String> = counts.iter().map(|(direction, count)| format!("{count} {direction}")).collect();
        format!(
            "Crossings of {}: {}.\n",
            line.escape_debug(),
            if ways.is_empty() { "none".into() } else { ways.join(", ") }
        )
    });
    totals.into_iter().flatten().chain(lines).collect()
}
