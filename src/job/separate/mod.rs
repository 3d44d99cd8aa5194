//! One video into background, foreground and masks.

pub mod frames;
pub mod provenance;
pub mod report;
pub mod stream;

use std::path::Path;
use std::time::Instant;

use self::provenance::Provenance;
use self::report::Report;
use self::stream::stream;
use crate::job::footage::clip::{Clip, separator};
use crate::job::footage::tally::Tally;
use crate::job::output::folder::{Folder, RUN};
use crate::job::output::stamp::Extent;
use crate::job::{Control, Output, Settings, Span, Status};
use crate::{Error, Result};

/// A view that is lost within this many frames never fitted.
const AT_ONCE: u64 = 40;

/// Separates `input` (a video, a folder of stills, or `-` for standard input) into the folder `output`.
///
/// A damaged input, a stop request or a late failure still gives results: see [`Report::status`]. After an error, `output` is as
/// it was.
pub fn separate_file(input: &Path, output: &Path, settings: &Settings, control: &Control) -> Result<Report> {
    let start = Instant::now();
    let clip = Clip::open(input, settings, control)?;
    let made_from = Provenance::of(input, settings);
    let inputs: Vec<&Path> = settings.files().chain([input]).collect();
    let mut folder = Folder::claim("separate", output, &settings.file_names(), control.overwrite, &inputs)?;

    let prefix = settings.model.is_none().then(|| clip.prefix(true)).transpose()?;
    let training_frames = prefix.as_ref().map(|prefix| prefix.frames);
    let mut reader = clip.reader(false)?;
    let separator = clip.timesheet.time("train", || separator(prefix, settings, reader.format().size))?;
    let (log, findings, failures) = stream(&clip, &mut reader, separator, &folder)?;

    let train = if clip.looks_ahead() { settings.train } else { training_frames.map(Span::Frames) };
    let text = Settings { train: train.filter(|_| training_frames.is_some()), ..settings.clone() }.to_toml();
    folder.write(RUN, format!("# Repeat this run with --config {RUN}. `reprocs config` explains each key.\n{text}"))?;

    let stopped = control.stopped();
    let damage = clip.damage(&reader, None).filter(|_| !stopped);
    let error = failures.first().map(|failure| as_published(failure, &folder));
    let status = if stopped { Status::Interrupted } else { Status::of(damage.is_some() || error.is_some()) };
    let mut warnings = Vec::from_iter(error.iter().map(|error| kept_after(error, &log, settings, &folder)));
    warnings.extend(clip.late_start(&reader).into_iter().chain(doubts(&clip, damage, &log)));
    warnings.extend(folder.settle(Extent::new(status, error.is_some(), log.frames)));
    let seconds = start.elapsed().as_secs_f64();
    let report = Report {
        status,
        error,
        input: input.display().to_string(),
        output: folder.destination().display().to_string(),
        width: reader.format().size.0,
        height: reader.format().size.1,
        frames: log.frames,
        training_frames: training_frames.unwrap_or(0),
        foreground_share: log.foreground_share(),
        rank: log.rank,
        resets: log.resets,
        findings,
        seconds,
        frames_per_second: log.frames as f64 / seconds,
        stage_seconds: clip.timesheet.stages(),
        warnings,
        made_from,
    };
    folder.commit(&report)?;
    Ok(report)
}

/// An error that names a file as the user will know it, and not by where it was being written.
fn as_published(error: &Error, folder: &Folder) -> String {
    error.to_string().replace(&folder.file("").display().to_string(), "")
}

fn kept_after(error: &str, tally: &Tally, settings: &Settings, folder: &Folder) -> String {
    let lost: Vec<&str> = settings.file_names().into_iter().filter(|name| !folder.file(name).exists()).collect();
    let but = if lost.is_empty() { String::new() } else { format!(", but for {}", lost.join(", ")) };
    format!("{error}; the results of the first {} frames were kept{but}", tally.frames)
}

fn doubts(clip: &Clip, damage: Option<String>, tally: &Tally) -> Vec<String> {
    let (Settings { model, train, .. }, mut doubts) = (clip.settings, tally.misgivings());
    if model.is_some() && train.is_some() {
        doubts.push("train was ignored, since a model was given".into());
    }
    let Settings { lines, zones, scale, .. } = clip.settings;
    if (!lines.is_empty() || !zones.is_empty() || scale.is_some()) && !clip.settings.wants(&[Output::Tracks]) {
        doubts.push("lines, zones and scale count nothing without the tracks output; add it to `outputs`".into());
    }
    if model.is_some() && tally.resets > 0 && tally.first_view < AT_ONCE {
        doubts.push(
            "the model does not fit it, so a new one was learnt; is it of another camera, or in other light?".into(),
        );
    }
    let damage =
        damage.map(|damage| format!("{damage}; the {} frames that could be read were separated", tally.frames));
    damage.into_iter().chain(doubts.iter().map(|doubt| format!("{}: {doubt}", clip.path().display()))).collect()
}
