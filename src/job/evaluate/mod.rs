//! Masks scored against ground truth.

pub mod data_set;
pub mod labels;
pub mod score;

use std::path::Path;

use image::{GrayImage, RgbImage};
use serde::Serialize;

use self::data_set::ScoreRow;
use self::labels::{GroundTruth, Numbered, ORDER, numbered};
use self::score::{Confusion, Measures, Truth};
use crate::error::{At, refuse};
use crate::job::batch::summary::SUMMARY;
use crate::job::output::folder::Folder;
use crate::job::output::stamp::{holds_results, is_result, numbered_picture};
use crate::job::pipeline::{Pipeline, Timesheet};
use crate::job::sinks::FRAME_LOG;
use crate::job::{Control, Output, Progress, Status};
use crate::media::{are_labels, cdnet, write_rgb};
use crate::scene::Mask;
use crate::{Error, Result};

const ERRORS: &str = "errors";
const SCORES: &str = "scores.csv";
/// OpenCV's subtractors mark shadows with 127.
const MASK_LEVELS: [u8; 3] = [0, 127, 255];

/// The scores of a set of masks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// `Partial` if a sequence of a data set could not be scored.
    pub status: Status,
    /// The frames that had both a mask and scored truth.
    pub frames: u64,
    /// The measures over all their pixels; for a data set, the means of its categories.
    #[serde(flatten)]
    pub measures: Measures,
    /// For a data set, the sequences of each category and then their means.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<ScoreRow>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Scores `masks` (a run's folder, a folder of pictures, or a video) against `truth`, matched by frame number.
///
/// `truth_offset` is added to the truth's numbers. With an `output` folder, each frame's errors are drawn there.
///
/// If `truth` is a tree of CDnet's sequences, `masks` is one that mirrors it, and `output` gets a table of the scores.
pub fn evaluate(
    masks: &Path,
    truth: &Path,
    truth_offset: i64,
    output: Option<&Path>,
    control: &Control,
) -> Result<Evaluation> {
    let is_ours = |path: &Path| holds_results(path) || is_result(path);
    if is_ours(truth) && !is_ours(masks) {
        refuse!(truth, "it is a result of reprocs, and no truth; {ORDER}");
    }
    let (sequences, inputs) = (cdnet::sequences(truth), [masks, truth]);
    let name = if sequences.is_empty() { ERRORS } else { SCORES };
    let claim = |output| Folder::claim("evaluate", output, &[name], control.overwrite, &inputs);
    let folder = output.map(claim).transpose()?;
    let file = folder.as_ref().map(|folder| folder.file(name));
    let evaluation = if sequences.is_empty() {
        score_video(masks, truth, truth_offset, file.as_deref(), control)?
    } else {
        let evaluation = data_set::score(masks, &sequences, truth_offset, control)?;
        file.map_or(Ok(()), |file| data_set::write_table(file, &evaluation))?;
        evaluation
    };
    folder.map_or(Ok(()), |folder| folder.commit(&evaluation))?;
    Ok(evaluation)
}

fn score_video(
    masks: &Path,
    truth: &Path,
    truth_offset: i64,
    drawings: Option<&Path>,
    control: &Control,
) -> Result<Evaluation> {
    let pictures = open_masks(masks, control)?;
    let mut ground = GroundTruth::open(truth, truth_offset, control)?;
    drawings.iter().try_for_each(|drawings| std::fs::create_dir(drawings).at(drawings, "create"))?;

    let (mut confusion, mut frames, mut size, timesheet) = (Confusion::default(), 0, (0, 0), Timesheet::default());
    std::thread::scope(|scope| {
        let binary =
            pictures.map(|next| next.and_then(|(number, picture)| Ok((number, mask_of(masks, number, &picture)?))));
        let pipeline = Pipeline::new(scope, control.threads, 2, &timesheet);
        let paired = pipeline.stage("truth", pipeline.source("masks", binary), |(number, mask): (u64, Mask)| {
            size = mask.size();
            Ok((number, ground.at(number, size)?, mask))
        });
        for (done, next) in (1..).zip(paired) {
            (control.progress)(Progress { task: "scoring", done, total: None });
            let (number, Some(truth), mask) = control.carry_on().and(next)? else { continue };
            confusion.add(&mask, &truth);
            frames += 1;
            if let Some(drawings) = &drawings {
                write_rgb(&drawings.join(numbered_picture(number)), &draw(&mask, &truth))?;
            }
        }
        Ok::<_, Error>(())
    })?;

    let (measures, mut warnings) = (confusion.measures(), ground.finish(frames, size)?);
    if measures.recall.is_some() && measures.precision.is_none() {
        warnings.push(format!("{}: none of the masks that were scored has any foreground", masks.display()));
    }
    Ok(Evaluation { status: Status::Complete, frames, measures, rows: Vec::new(), warnings })
}

fn mask_of(path: &Path, number: u64, picture: &GrayImage) -> Result<Mask> {
    if !are_labels(picture, &MASK_LEVELS) {
        refuse!(path, "its frame {number} is not a black and white mask; {ORDER}");
    }
    Ok(Mask::of_levels(picture.width() as usize, picture, 128..=255))
}

fn open_masks(path: &Path, control: &Control) -> Result<Numbered<'static>> {
    let names = [Output::Masks, Output::MaskVideo].map(Output::file_name);
    let inner = names.iter().map(|name| path.join(name)).find(|inner| inner.exists());
    if inner.is_none() && holds_results(path) {
        refuse!(path, "that run wrote no masks; add masks or mask-video to `outputs`");
    }
    if path.join(SUMMARY).is_file() {
        refuse!(path, "it holds a batch's results; name one video's folder in it, or give a CDnet tree as the truth");
    }
    let path = inner.as_deref().unwrap_or(path);
    let log = path.ends_with(names[1]).then(|| csv::Reader::from_path(path.with_file_name(FRAME_LOG)).ok()).flatten();
    // A run's mask video has no numbers of its own: they are in its frames.csv.
    let mut numbers = log.into_iter().flat_map(csv::Reader::into_records).flatten().map(|row| row.get(0)?.parse().ok());
    let renumber =
        move |next: Result<(u64, _)>| next.map(|(own, picture)| (numbers.next().flatten().unwrap_or(own), picture));
    Ok(Box::new(numbered(path, &MASK_LEVELS, 0, control)?.map(renumber)))
}

fn draw(mask: &Mask, Truth { moving, still }: &Truth) -> RgbImage {
    let found = |mut truth: Mask| {
        truth.keep_within(mask);
        truth
    };
    let (false_alarms, hits, (width, height)) = (found(still.clone()), found(moving.clone()), mask.size());
    let layers = [(still, [0; 3]), (moving, [40, 130, 255]), (&false_alarms, [235, 60, 40]), (&hits, [255; 3])];
    let mut picture = RgbImage::new(width as u32, height as u32);
    for (y, row) in picture.as_chunks_mut().0.chunks_mut(width).enumerate() {
        row.fill([90; 3]);
        layers.iter().for_each(|(layer, colour)| layer.spans(y).for_each(|span| row[span].fill(*colour)));
    }
    picture
}
