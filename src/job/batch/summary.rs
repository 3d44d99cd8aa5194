//! summary.csv: a row for each video of a batch, whichever shard or run did it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::discover::Found;
use super::events;
use crate::error::At;
use crate::job::output::file::replace_file;
use crate::job::output::stamp::holds_results;
use crate::job::output::table::as_text;
use crate::job::sinks::events::EVENT_LOG;
use crate::job::{Output, Report, Settings, Status};
use crate::{Error, Result};

pub const SUMMARY: &str = "summary.csv";

/// Where a video of a batch stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Its results are whole and current.
    Complete,
    /// It is damaged, and was read as far as it goes.
    Partial,
    /// Its run was stopped, or failed part of the way; the next batch redoes it.
    Interrupted,
    /// It could not be separated.
    Failed,
    /// Its results are from other settings, another version, or the video as it was before.
    Outdated,
    /// No run has reached it yet.
    #[default]
    Pending,
}

/// A row of summary.csv. The figures are those of its [`Report`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VideoRow {
    /// The video's path below the batch's folders, and its results' below the output folder.
    pub video: String,
    /// Where it stands.
    pub status: Outcome,
    /// The frames separated.
    pub frames: Option<u64>,
    /// The mean share of a frame that was foreground.
    pub foreground_share: Option<f64>,
    /// How often the view changed.
    pub resets: Option<u64>,
    /// The time that its run took.
    pub seconds: Option<f64>,
    /// Its error or warnings.
    pub message: String,
    /// The video's full path.
    #[serde(default)]
    pub source: String,
    /// How many events it has, if it was searched for them.
    #[serde(default)]
    pub events: Option<u64>,
}

impl VideoRow {
    pub(crate) fn bare(video: &Found, status: Outcome, message: String) -> Self {
        let source = video.path.canonicalize().unwrap_or(video.path.clone()).display().to_string();
        Self { video: video.name.display().to_string(), status, message, source, ..Self::default() }
    }

    pub(crate) fn of(video: &Found, report: &Report) -> Self {
        let status = match report.status {
            Status::Complete => Outcome::Complete,
            Status::Partial if report.error.is_none() => Outcome::Partial,
            Status::Partial | Status::Interrupted => Outcome::Interrupted,
        };
        Self {
            frames: Some(report.frames),
            foreground_share: Some((report.foreground_share * 1e6).round() / 1e6),
            events: report.findings.events,
            resets: Some(report.resets),
            seconds: Some((report.seconds * 1e3).round() / 1e3),
            ..Self::bare(video, status, report.warnings.join(" | "))
        }
    }

    /// The name of its folder of results under `output`, if that is there. In the summary, it may have been marked as text.
    pub(super) fn results_in(&self, output: &Path) -> Option<&str> {
        [&self.video, self.video.trim_start_matches('\'')].into_iter().find(|name| holds_results(&output.join(name)))
    }
}

/// Refuses a summary.csv that is the user's own, and likewise an events.csv if one is to be written.
pub fn check_replaceable(output: &Path, settings: &Settings) -> Result<()> {
    let events = settings.wants(&[Output::Events, Output::Clips]).then(|| (EVENT_LOG, events::header()));
    for (name, header) in events.into_iter().chain([(SUMMARY, "video,status,frames,".into())]) {
        if fs::read(output.join(name)).is_ok_and(|bytes| !bytes.starts_with(header.as_bytes())) {
            let cause = "reprocs did not write it, and will not replace it; move it, or choose another output folder";
            return Err(Error::file(output.join(name), cause));
        }
    }
    Ok(())
}

/// Brings the summary up to date with `rows`, which is called under a lock so that the last batch sees all the others.
pub fn write(output: &Path, rows: impl Fn() -> Vec<VideoRow>) -> Result<()> {
    let path = output.join(SUMMARY);
    let lock = File::create(output.join(".reprocs-summary-lock")).at(output, "write in")?;
    // Without locks, it looks again for as long as it has something to change.
    let rounds = if lock.lock().is_ok() { 1 } else { 5 };
    for _ in 0..rounds {
        let escaped = |row: VideoRow| VideoRow { video: as_text(&row.video), message: as_text(&row.message), ..row };
        let rows = rows().into_iter().map(escaped).collect();
        let earlier =
            csv::Reader::from_path(&path).into_iter().flat_map(csv::Reader::into_deserialize).flatten().collect_vec();
        let merged = merged(output, rows, &earlier);
        events::write(output, &merged)?;
        if merged == earlier {
            break;
        }
        let mut table = csv::Writer::from_writer(Vec::new());
        merged.iter().try_for_each(|row| table.serialize(row)).at(&path, "write")?;
        replace_file(&path, &table.into_inner().at(&path, "write")?)?;
    }
    Ok(())
}

/// This batch's rows, and those of other batches for as long as their results, or the videos that had none, are there.
fn merged(output: &Path, mut rows: Vec<VideoRow>, earlier: &[VideoRow]) -> Vec<VideoRow> {
    let own: HashMap<String, usize> = rows.iter().enumerate().map(|(index, row)| (row.video.clone(), index)).collect();
    for old in earlier {
        let is_there = match old.frames {
            Some(_) => old.results_in(output).is_some(),
            None => Path::new(&old.source).exists(),
        };
        match own.get(&old.video).map(|&index| &mut rows[index]) {
            // A failure leaves no report, so only the shard that met it knows.
            Some(new) if new.source == old.source => {
                if (old.status, new.status) == (Outcome::Failed, Outcome::Pending) {
                    new.clone_from(old);
                }
            }
            // Two videos of one name: one has the folder, and the other has failed for that.
            Some(new)
                if (old.status == Outcome::Failed) == (new.status == Outcome::Failed) || old.source.is_empty() => {}
            _ => rows.extend(is_there.then(|| old.clone())),
        }
    }
    rows
}
