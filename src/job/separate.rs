//! One video into background, foreground and masks.

use std::path::Path;
use std::time::Instant;

use super::clip::Clip;
use super::folder::Folder;
use super::outputs::{Outlet, Separated};
use super::pipeline::{Pipeline, Timesheet};
use super::preview::{self, Preview};
use super::report::FrameLog;
use super::{Checked, Control, Output, Progress, Report, Settings, Span, Status};
use crate::error::At;
use crate::media::Reader;
use crate::scene::Separator;
use crate::{Error, Result};

const FRAME_LOG: &str = "frames.csv";
const SETTINGS: &str = "run.toml";

/// Separates `input` (a video, a folder of stills, or `-` for standard input) into the folder `output`.
///
/// A damaged input or a stop request still gives results: see [`Report::status`]. After an error, `output` is as
/// it was.
pub fn separate_file(input: &Path, output: &Path, settings: &Settings, control: &Control) -> Result<Report> {
    let start = Instant::now();
    settings.check().map_err(Error::Usage)?;
    let clip = Clip::open(input, settings, control)?;
    let folder = Folder::claim(output, &file_names(settings), control.overwrite, &[input])?;

    let timesheet = Timesheet::default();
    let (separator, training_frames) = clip.train(true, &timesheet)?;
    let mut reader = clip.reader(false)?;
    let log = stream(&clip, &mut reader, separator, &folder, &timesheet)?;

    let used = Settings { train: Some(Span::Frames(training_frames)), ..settings.clone() };
    let text = toml::to_string(&used).at(&folder.file(SETTINGS), "write")?;
    folder.write(
        SETTINGS,
        format!("# Repeat this run with --config {SETTINGS}. `reprocs config` explains each key.\n{text}"),
    )?;

    let damage = reader.damage().filter(|_| !control.stopped());
    let seconds = start.elapsed().as_secs_f64();
    let report = Report {
        status: match damage {
            _ if control.stopped() => Status::Interrupted,
            Some(_) => Status::Partial,
            None => Status::Complete,
        },
        input: input.display().to_string(),
        output: output.display().to_string(),
        width: reader.format().size.0,
        height: reader.format().size.1,
        frames: log.frames,
        training_frames,
        foreground_share: log.foreground_share(),
        rank: log.rank,
        resets: log.resets,
        seconds,
        frames_per_second: log.frames as f64 / seconds,
        stage_seconds: timesheet.into_stages().into_iter().map(|(stage, seconds)| (stage.into(), seconds)).collect(),
        warnings: Vec::from_iter(damage.map(|damage| {
            format!("{}: {damage}; the {} frames that could be read were separated", clip.path().display(), log.frames)
        })),
    };
    folder.commit(&report)?;
    Ok(report)
}

fn file_names(settings: &Settings) -> Vec<&'static str> {
    let mut names = vec![FRAME_LOG, SETTINGS];
    names.extend(settings.outputs.iter().map(|output| output.file_name()));
    if settings.outputs.iter().any(|output| output.is_video()) {
        names.extend(preview::FILES);
    }
    names
}

/// Sends every frame down the pipeline: decode, analyse, finish at full size, then each output in turn.
fn stream(
    clip: &Clip,
    reader: &mut Reader,
    separator: Separator,
    folder: &Folder,
    timesheet: &Timesheet,
) -> Result<FrameLog> {
    let (settings, control) = (clip.settings, clip.control);
    let (mut analyser, mut finisher) = separator.split();
    let total = clip.expected_frames(reader);
    let mut format = reader.format().clone();
    format.expected_frames = total;

    let outlet = Outlet { folder, format: &format, settings, threads: control.threads };
    let mut sinks = Vec::new();
    for &output in &settings.outputs {
        sinks.extend(outlet.sink(output)?.map(|sink| (output.file_name(), sink)));
    }
    let mut background =
        settings.outputs.contains(&Output::Background).then(|| outlet.video(Output::Background)).transpose()?;
    let mut preview =
        settings.outputs.iter().any(|output| output.is_video()).then(|| Preview::new(folder, &format, total));
    let mut log = FrameLog::create(folder.file(FRAME_LOG))?;

    std::thread::scope(|scope| {
        let pipeline = Pipeline::new(scope, control.threads, format.size, timesheet);
        let frames = pipeline.source("decode", clip.frames(reader));
        let analysed =
            pipeline.stage("analyse", frames, |frame| Ok((analyser.push(frame.picture(), frame.time)?, frame)));
        let mut items = pipeline.stage("finish", analysed, |(analysis, frame)| {
            let item = Separated { separation: finisher.push(frame.picture(), analysis)?, frame };
            if let Some(video) = &mut background {
                video.write(item.frame.ticks, |canvas| finisher.draw_background(canvas))?;
            }
            if let Some(preview) = &mut preview {
                preview.offer(&item, &mut finisher)?;
            }
            Ok(item)
        });
        for (name, sink) in &mut sinks {
            items = pipeline.stage(name, items, |item| sink.write(&item).map(|()| item));
        }
        items.try_for_each(|item| {
            log.record(&item?)?;
            (control.progress)(Progress { task: "separating", done: log.frames, total });
            Ok::<_, Error>(())
        })
    })?;

    if log.frames == 0 {
        return Err(clip.no_frames());
    }
    sinks.iter_mut().try_for_each(|(_, sink)| sink.finish())?;
    background.map_or(Ok(()), |mut video| video.finish())?;
    preview.map_or(Ok(()), |preview| preview.finish(&mut finisher))?;
    log.finish()?;
    Ok(log)
}
