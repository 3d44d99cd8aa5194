//! Options that mean the same in every command that takes them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use reprocs::Result;
use reprocs::job::{Control, Layers, Progress, Settings};

/// How the run is carried out.
#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// Cores to use; results are the same for any number [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Replace earlier results
    #[arg(long)]
    overwrite: bool,
    /// Show no progress and no summary, only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
    /// Print the summary as JSON on standard output
    #[arg(long)]
    pub json: bool,
}

impl Running {
    /// From here on, a signal ends the run tidily.
    pub fn control<'a>(&self, progress: &'a (dyn Fn(Progress) + Sync)) -> Control<'a> {
        let control = Control::default();
        crate::signals::catch(&control.stop);
        Control {
            threads: self.threads.map_or(control.threads, usize::from),
            overwrite: self.overwrite,
            progress,
            ..control
        }
    }
}

/// Settings from a file and from `--set`.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Configured {
    /// Read settings from a TOML file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one setting; overrides --config, and may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
}

impl Configured {
    /// The file, then `--set`, then the `named` options that were given.
    pub fn layers(&self, named: &[(&str, &Option<String>)]) -> Result<Layers> {
        self.over(Layers::default(), named)
    }

    fn over(&self, mut layers: Layers, named: &[(&str, &Option<String>)]) -> Result<Layers> {
        if let Some(path) = &self.config {
            layers.file(path)?;
        }
        self.set.iter().for_each(|(key, text)| layers.text("--set", key, text));
        for (key, text) in named {
            text.iter().for_each(|text| layers.text(&format!("--{key}"), key, text));
        }
        Ok(layers)
    }
}

/// Which part of a video is read, and how.
#[derive(clap::Args)]
#[command(next_help_heading = "Footage")]
pub struct Footage {
    /// The prefix to learn the background from, in frames or as a time (8s), or `all` [default: 200, and a look further on in a file]
    #[arg(long, value_name = "N")]
    train: Option<String>,
    /// The first frame (from 1) or time (90s, 1:30) to read
    #[arg(long, value_name = "AT")]
    start: Option<String>,
    /// The last frame to read, or the time to stop at
    #[arg(long, value_name = "AT")]
    end: Option<String>,
    /// The frame rate of a folder of stills, or one to replace a video's timestamps [default for stills: 25]
    #[arg(long, value_name = "RATE")]
    fps: Option<String>,
    #[command(flatten)]
    configured: Configured,
    /// Start from settings that suit one kind of job; --config and --set override them
    #[arg(long, value_name = "NAME", value_parser = presets())]
    preset: Option<String>,
}

impl Footage {
    /// The settings from these options, and from a command's own `named` ones.
    pub fn settings(&self, named: &[(&str, &Option<String>)]) -> Result<Settings> {
        let own = [("train", &self.train), ("start", &self.start), ("end", &self.end), ("fps", &self.fps)];
        let mut layers = Layers::default();
        self.preset.iter().try_for_each(|name| layers.preset(name))?;
        self.configured.over(layers, &[&own, named].concat())?.resolve()
    }
}

/// Each is explained by the comment on its first line.
fn presets() -> PossibleValuesParser {
    let about = |text: &'static str| text.lines().next().map(|line| line.trim_start_matches("# "));
    Settings::PRESETS.map(|(name, text)| PossibleValue::new(name).help(about(text).unwrap_or_default())).into()
}

/// `STEM` + `suffix` in the current folder, for a run that was given no `-o`.
pub fn named_after(input: &Path, suffix: &str) -> PathBuf {
    let resolved =
        if input.file_name().is_none() { input.canonicalize().unwrap_or_default() } else { input.to_owned() };
    let stem = if input.is_dir() { resolved.file_name() } else { resolved.file_stem() };
    let mut name = stem.filter(|&stem| stem != "-").map_or(OsString::from("stdin"), OsString::from);
    name.push(suffix);
    name.into()
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("expected KEY=VALUE")
}
