//! Every video under some folders, several at once, resumably.

pub mod discover;
mod events;
pub mod summary;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use self::discover::{Found, discover};
use self::summary::{Outcome, VideoRow};
use crate::error::{At, refuse};
use crate::job::output::folder::Folder;
use crate::job::output::stamp::{holds_results, report_in};
use crate::job::separate::provenance::Provenance;
use crate::job::{Checked, Control, Progress, Report, Settings, Status, separate_file};
use crate::media::size_and_time;
use crate::{Error, Result};

/// By default no more videos than this run at once, since each may need half a gigabyte.
const MOST_DEFAULT_JOBS: usize = 8;
/// How often a video that another batch is working on is looked at.
const POLL: Duration = Duration::from_millis(200);

/// One of several equal parts of a batch, written `K/N`, with K from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(part, count)| part.trim().parse().ok().zip(count.trim().parse().ok()));
        let numbers = numbers.filter(|(part, count): &(usize, usize)| (1..=*count).contains(part));
        numbers
            .map(|(part, count)| Self { index: part - 1, count })
            .ok_or("expected K/N with K from 1 to N, such as 2/8")
    }
}

/// What a batch covers.
pub struct Batch<'a> {
    /// The folders to search, or single videos.
    pub inputs: &'a [PathBuf],
    /// The folder that mirrors them.
    pub output: &'a Path,
    /// How many videos run at once. By default, one for each thread, up to 8.
    pub jobs: Option<usize>,
    /// The part to do, if not all.
    pub shard: Option<Shard>,
    /// Called as the batch goes on, from several threads.
    pub events: &'a (dyn Fn(BatchEvent) + Sync),
}

/// News from a batch.
#[non_exhaustive]
pub enum BatchEvent<'a> {
    /// This many videos are to be looked at.
    Found(usize),
    /// The named video has come this far.
    Working(&'a str, Progress),
    /// A video is done with.
    Ended(&'a VideoRow),
}

/// The summary of a batch, or of one shard.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BatchReport {
    /// `Partial` if any video is not complete.
    pub status: Status,
    /// How many videos already had current results.
    pub skipped: usize,
    /// How many files were no videos.
    pub passed_over: usize,
    /// The time that the batch took.
    pub seconds: f64,
    /// A row for each video.
    pub videos: Vec<VideoRow>,
    /// What the user should know of the folders, in sentences.
    pub warnings: Vec<String>,
}

/// Separates each video of `batch` that has no current results, and writes summary.csv.
///
/// `control.overwrite` lets outdated results be replaced. Current ones are never redone: they would come out the same.
pub fn separate_folders(batch: &Batch, settings: &Settings, control: &Control) -> Result<BatchReport> {
    let start = Instant::now();
    settings.check().map_err(Error::Usage)?;
    settings.files().try_for_each(|path| path.metadata().map(drop).at(path, "open"))?;
    summary::check_replaceable(batch.output, settings)?;
    let (all, others) = discover(batch.inputs, batch.output)?;
    let barren = batch.inputs.iter().filter(|input| !all.iter().any(|video| video.path.starts_with(input)));
    let mut warnings: Vec<String> =
        barren.map(|input| format!("{}: there are no videos under it", input.display())).collect();
    if all.is_empty() {
        refuse!(batch.inputs.first().map_or(Path::new("."), PathBuf::as_path), "there are no videos under it");
    }
    if let Some(first) = others.first() {
        warnings.push(format!(
            "files that are no videos were passed over: {}, such as {}",
            others.len(),
            first.display()
        ));
    }
    std::fs::create_dir_all(batch.output).at(batch.output, "create")?;
    let Shard { index, count } = batch.shard.unwrap_or(Shard { index: 0, count: 1 });
    let mine: Vec<&Found> = all.iter().skip(index).step_by(count).collect();
    (batch.events)(BatchEvent::Found(mine.len()));

    let (mut done, mut queue) = (HashMap::new(), Vec::new());
    for &video in &mine {
        let row = standing(video, batch.output, settings);
        match is_due(&row, control) {
            true => queue.push(video),
            false => (batch.events)(BatchEvent::Ended(done.entry(video.name.clone()).or_insert(row))),
        }
    }
    let skipped = done.values().filter(|row| row.frames.is_some()).count();
    // The largest go first, so that none is left to run alone at the end.
    queue.sort_by_cached_key(|video| std::cmp::Reverse(size_and_time(&video.path)));

    let jobs = batch.jobs.unwrap_or(control.threads.min(MOST_DEFAULT_JOBS)).min(queue.len()).max(1);
    let each = Control { threads: (control.threads / jobs).max(1), ..control.clone() };
    // A video that another batch has is left until the rest are done, and then waited for.
    for wait in [false, true] {
        let attempt = |video: &&Found| Some((video.name.clone(), run(video, batch, settings, &each, wait)?));
        let ran: Vec<_> = Control { threads: jobs, ..control.clone() }
            .in_pool(|| Ok(queue.iter().par_bridge().filter_map(attempt).collect()))?;
        done.extend(ran);
        queue.retain(|video| !done.contains_key(&video.name));
    }

    // The folders have the last word, since another batch may have been there since. A failure leaves nothing in them.
    let row = |video: &Found| match (standing(video, batch.output, settings), done.get(&video.name)) {
        (now, Some(own)) if own.status == Outcome::Failed && now.status != Outcome::Complete => own.clone(),
        (now, _) => now,
    };
    summary::write(batch.output, || all.iter().map(row).collect())?;
    let videos: Vec<VideoRow> =
        mine.into_iter().map(|video| done.get(&video.name).cloned().unwrap_or_else(|| row(video))).collect();
    let status = match videos.iter().all(|row| row.status == Outcome::Complete) {
        true => Status::Complete,
        false if control.stopped() => Status::Interrupted,
        false => Status::Partial,
    };
    Ok(BatchReport {
        status,
        skipped,
        passed_over: others.len(),
        seconds: start.elapsed().as_secs_f64(),
        videos,
        warnings,
    })
}

/// Where a video stands, going by what is on disk.
fn standing(video: &Found, output: &Path, settings: &Settings) -> VideoRow {
    let (folder, now) = (output.join(&video.name), Provenance::of(&video.path, settings));
    Folder::recover(&folder);
    let bare = |status, message: String| VideoRow::bare(video, status, format!("{}: {message}", video.path.display()));
    let outdated = |cause: &str| {
        bare(Outcome::Outdated, format!("its results are outdated, as {cause}; use `overwrite` to redo them"))
    };
    if let Some(fault) = &video.fault {
        return bare(Outcome::Failed, fault.clone());
    }
    let Some((report, flaw)) = report_in::<Report>(&folder) else {
        return match holds_results(&folder) {
            true => outdated("this version cannot read their report"),
            false => VideoRow::bare(video, Outcome::Pending, String::new()),
        };
    };
    if let Some(other) = report.made_from.other_video(&now) {
        return bare(
            Outcome::Failed,
            format!("{} holds the results of another video, {other}; choose another output folder", folder.display()),
        );
    }
    match report.made_from.change(&now).or(flaw) {
        Some(cause) if report.status != Status::Interrupted && report.error.is_none() => outdated(&cause),
        _ => VideoRow::of(video, &report),
    }
}

fn is_due(row: &VideoRow, control: &Control) -> bool {
    matches!(row.status, Outcome::Pending | Outcome::Interrupted)
        || (row.status == Outcome::Outdated && control.overwrite)
}

/// `None` if another run has the video's folder, and it is not to `wait`.
fn run(video: &Found, batch: &Batch, settings: &Settings, control: &Control, wait: bool) -> Option<VideoRow> {
    let row = loop {
        let before = standing(video, batch.output, settings);
        if control.stopped() {
            return Some(before);
        } else if !is_due(&before, control) {
            break before;
        }
        let progress = |progress| (batch.events)(BatchEvent::Working(&before.video, progress));
        let control = Control { overwrite: before.status != Outcome::Pending, progress: &progress, ..control.clone() };
        match separate_file(&video.path, &batch.output.join(&video.name), settings, &control) {
            Ok(report) => break VideoRow::of(video, &report),
            Err(Error::Interrupted) => break before.clone(),
            Err(Error::Busy(_)) if wait => std::thread::sleep(POLL),
            Err(Error::Busy(_)) => return None,
            // Another batch finished it just before this one began.
            Err(_) if standing(video, batch.output, settings).status != before.status => {}
            Err(error) => break VideoRow::bare(video, Outcome::Failed, error.to_string()),
        }
    };
    (batch.events)(BatchEvent::Ended(&row));
    Some(row)
}
