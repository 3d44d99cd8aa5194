//! What every report.json says of its folder, by which our files are told from the user's own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::job::Status;
use crate::job::sinks::clips::CLIPS;
use crate::media::CLIP_KINDS;

pub const REPORT: &str = "report.json";
const PROGRAM: &str = "reprocs";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Stamped<T> {
    program: String,
    pub command: String,
    version: String,
    #[serde(flatten)]
    report: T,
    /// The files and folders of numbered files that the run wrote, and so may replace.
    pub files: Vec<String>,
    /// Each one's bytes, or its number of files.
    sizes: Vec<u64>,
}

impl<T> Stamped<T> {
    /// The `report` of a `command` that has written those of `names` that are in `folder`.
    pub fn new(command: &str, report: T, folder: &Path, names: &[String]) -> Self {
        let (files, sizes) = names.iter().filter_map(|name| Some((name.clone(), size_of(&folder.join(name))?))).unzip();
        Self { program: PROGRAM.into(), command: command.into(), version: VERSION.into(), report, files, sizes }
    }
}

/// How much of its input a run's results cover.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The run was stopped, or failed, after this many frames.
    Beginning(u64),
    /// All that can be read of a damaged input.
    Readable,
    Whole,
}

impl Extent {
    pub fn new(status: Status, failed: bool, frames: u64) -> Self {
        match status {
            Status::Complete => Self::Whole,
            Status::Partial if !failed => Self::Readable,
            _ => Self::Beginning(frames),
        }
    }

    /// Of a run that went to its end.
    pub fn after(status: Status) -> Self {
        Self::new(status, false, 0)
    }

    /// That of the results whose report this is.
    pub fn of(report: &Path) -> Option<Self> {
        #[derive(Deserialize)]
        struct Ending {
            status: Option<Status>,
            error: Option<String>,
            frames: Option<u64>,
        }
        let Ending { status, error, frames } = serde_json::from_slice(&fs::read(report).ok()?).ok()?;
        Some(Self::new(status.unwrap_or(Status::Complete), error.is_some(), frames.unwrap_or(0)))
    }
}

/// Whether a folder holds a run's results.
pub fn holds_results(folder: &Path) -> bool {
    stamp_of(&folder.join(REPORT)).is_some()
}

/// Whether a run wrote this file or folder.
pub fn is_result(path: &Path) -> bool {
    written_by(&path.with_file_name(REPORT)).iter().any(|name| path.ends_with(name))
}

/// The report in `folder`, and why its results cannot be relied on, if they cannot.
pub fn report_in<T: DeserializeOwned>(folder: &Path) -> Option<(T, Option<String>)> {
    let Stamped { report, version, files, sizes, .. } =
        serde_json::from_slice(&fs::read(folder.join(REPORT)).ok()?).ok()?;
    let changed = files.iter().zip(sizes).find(|(name, size)| size_of(&folder.join(name)) != Some(*size));
    let older = (version != VERSION).then(|| format!("they are from reprocs {version}"));
    Some((report, changed.map(|(name, _)| format!("{name} has been changed or removed")).or(older)))
}

/// The stamp of a report of ours. None of its names leads out of the folder, whoever has edited it.
pub fn stamp_of(report: &Path) -> Option<Stamped<()>> {
    let mut stamp: Stamped<()> = serde_json::from_slice(&fs::read(report).ok()?).ok()?;
    stamp.files.retain(|name| Path::new(name).file_name().is_some_and(|last| last == name.as_str()));
    (stamp.program == PROGRAM).then_some(stamp)
}

pub fn written_by(report: &Path) -> Vec<String> {
    stamp_of(report).map_or(Vec::new(), |stamp| stamp.files)
}

/// The name of the picture for a frame.
pub fn numbered_picture(number: u64) -> String {
    format!("{number:06}.png")
}

/// Whether a run may have written the file at `path`: a numbered picture, or among the clips a numbered clip.
pub fn is_numbered(path: &Path) -> bool {
    let is_clip = path.parent().is_some_and(|folder| folder.ends_with(CLIPS));
    let is_ours = |extension: &OsStr| {
        if is_clip { CLIP_KINDS.iter().any(|kind| extension == kind.1) } else { extension == "png" }
    };
    let is_number = |stem: &str| stem.parse().is_ok_and(|number: u64| stem == format!("{number:06}"));
    path.extension().is_some_and(is_ours) && path.file_stem().and_then(OsStr::to_str).is_some_and(is_number)
}

pub fn numbered_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| is_numbered(path))
}

fn size_of(path: &Path) -> Option<u64> {
    path.metadata()
        .ok()
        .map(|metadata| if metadata.is_dir() { numbered_files(path).count() as u64 } else { metadata.len() })
}
