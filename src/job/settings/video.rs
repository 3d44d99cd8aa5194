//! The settings of a video run, their defaults and their ranges.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use smart_default::SmartDefault;
use toml::Value;

use super::layering::Checked;
use super::layout::{Scale, Zone};
use super::span::{Span, delay, seconds, training};
use crate::Error;
use crate::error::{At, in_range};
use crate::scene::{Options, Support};

/// The training prefix when none is given, or the whole of a shorter clip.
pub(crate) const DEFAULT_TRAINING: u64 = 200;
const MOST_TRAINING_FRAMES: u64 = 1_000_000;
const MOST_TRAINING_SECONDS: f64 = 36_000.0;

/// Everything that decides a run's results. [`Settings::COMMENTED`] explains each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The training prefix, or [`Span::ALL`]. Without it, a file is also sampled further on.
    #[serde(deserialize_with = "training")]
    pub train: Option<Span>,
    /// The first frame to separate.
    pub start: Option<Span>,
    /// The last frame to separate, or the time at which to stop.
    pub end: Option<Span>,
    /// A frame rate that replaces the source's timestamps.
    pub fps: Option<f64>,
    /// From 0 to 1: higher finds fainter objects, and more that are not there.
    #[default(Options::default().sensitivity.into())]
    pub sensitivity: f64,
    /// Seconds after which a stopped object joins the background; infinite for never.
    #[serde(with = "delay")]
    #[default(Options::default().absorb_after.into())]
    pub absorb_after: f64,
    /// A picture that is white where foreground counts.
    pub roi: Option<PathBuf>,
    /// Rectangles in which nothing is foreground: left, top, width and height, as shares of the frame.
    #[serde(deserialize_with = "rectangles")]
    pub ignore: Vec<[f64; 4]>,
    /// The smallest object, as a share of the frame's area.
    pub min_object_area: f64,
    /// A saved model to start from, in place of training.
    pub model: Option<PathBuf>,
    /// Whether the model keeps learning after training.
    #[default(Options::default().adapt)]
    pub adapt: bool,
    /// The most directions in the background's subspace.
    #[default(Options::default().rank as i64)]
    pub rank: i64,
    /// The most cells along the frame's shorter side.
    #[default(Options::default().resolution as i64)]
    pub resolution: i64,
    /// How the foreground is told from the residual.
    pub support: Support,
    /// How many objects there are, if that is known.
    pub animals: Option<i64>,
    /// Counting lines by name: x1, y1, x2 and y2, as shares of the frame.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lines: BTreeMap<String, [f64; 4]>,
    /// Zones by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub zones: BTreeMap<String, Zone>,
    /// What gives distances a real unit.
    pub scale: Option<Scale>,
    /// The seconds of movement that make an event.
    #[serde(with = "seconds")]
    #[default(0.5)]
    pub min_event: f64,
    /// The longest pause within an event, in seconds.
    #[serde(with = "seconds")]
    #[default(3.0)]
    pub event_gap: f64,
    /// The seconds that a clip shows before and after its event.
    #[serde(with = "seconds")]
    #[default(2.0)]
    pub clip_padding: f64,
    /// What to write.
    #[serde(deserialize_with = "outputs")]
    #[default(vec![Output::Background, Output::Foreground, Output::Masks])]
    pub outputs: Vec<Output>,
    /// What background.mp4 shows.
    #[default(Background::Model)]
    pub background: Background,
    /// The videos' quality, from 0 to 100, which is lossless.
    #[default(70)]
    pub quality: i64,
}

/// Something that a run can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Output {
    /// background.mp4: the scene without its objects.
    Background,
    /// foreground.mp4: the objects on black.
    Foreground,
    /// masks/: a PNG for every frame.
    Masks,
    /// masks.mkv: every mask in one lossless file.
    MaskVideo,
    /// overlay.mp4: the source with the foreground tinted.
    Overlay,
    /// alpha.mov: the foreground on transparency.
    Alpha,
    /// objects.csv: a row for each object in each frame.
    Objects,
    /// tracks.csv, with an identity for each object; and their summaries, crossings, zones and picture.
    Tracks,
    /// events.csv: a row for each stretch in which something moved, with a thumbnail.
    Events,
    /// clips/: each such stretch, cut from the source.
    Clips,
}

/// What the background video shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Background {
    /// The model's picture of the empty scene, without shadows or noise.
    Model,
    /// The frame minus its sparse part, as in the paper: the source itself, except under the mask.
    Exact,
}

impl Settings {
    /// The default settings as a TOML file, with each explained.
    pub const COMMENTED: &str = include_str!("../../../configs/default.toml");

    /// The built-in presets: each one's name and TOML.
    pub const PRESETS: [(&str, &str); 3] = [
        ("arena", include_str!("../../../configs/presets/arena.toml")),
        ("fastest", include_str!("../../../configs/presets/fastest.toml")),
        ("small-animals", include_str!("../../../configs/presets/small-animals.toml")),
    ];

    /// The files that the settings name.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.roi, &self.model].into_iter().filter_map(Option::as_deref)
    }

    /// Checks them for frames that come one at a time, with no end in sight.
    pub(crate) fn check_for_stream(&self) -> crate::Result<()> {
        self.check().map_err(Error::Usage)?;
        if self.start.or(self.end).is_some() || self.train == Some(Span::ALL) {
            return Err(Error::Usage("a live stream has no `start`, `end` or `train` of all; leave those out".into()));
        }
        self.files().try_for_each(|path| path.metadata().map(drop).at(path, "open"))
    }

    /// Whether such a stream has been trained on for long enough.
    pub(crate) fn is_trained(&self, frames: u64, seconds: f64) -> bool {
        match self.train.unwrap_or(Span::Frames(DEFAULT_TRAINING)) {
            Span::Frames(wanted) => frames >= wanted,
            Span::Seconds(wanted) => seconds >= wanted,
        }
    }

    pub(crate) fn to_toml(&self) -> String {
        // Only a path that is not Unicode could fail, and `check` refuses those.
        toml::to_string(self).unwrap_or_default()
    }

    pub(crate) fn scene(&self) -> Options {
        let (adapt, rank, resolution) = (self.adapt, self.rank.max(0) as usize, self.resolution.max(0) as usize);
        Options {
            sensitivity: self.sensitivity as f32,
            absorb_after: self.absorb_after as f32,
            adapt,
            rank,
            resolution,
            support: self.support.clone(),
        }
    }
}

impl Checked for Settings {
    fn check(&self) -> Result<(), String> {
        match self.train {
            None | Some(Span::ALL) => {}
            Some(Span::Frames(frames)) => in_range("train", frames, 1..=MOST_TRAINING_FRAMES)?,
            Some(Span::Seconds(seconds)) => in_range("train (in seconds)", seconds, 0.001..=MOST_TRAINING_SECONDS)?,
        }
        for (key, position) in [("start", self.start), ("end", self.end)] {
            if position == Some(Span::Frames(0)) {
                return Err(format!("{key} must be 1 or more: frames are counted from 1"));
            }
        }
        match (self.start, self.end) {
            (Some(Span::Frames(start)), Some(Span::Frames(end))) if end < start => Err("end is before start"),
            (Some(Span::Seconds(start)), Some(Span::Seconds(end))) if end <= start => Err("end is not after start"),
            _ if self.outputs.is_empty() => Err("outputs must name at least one output"),
            _ => Ok(()),
        }?;
        self.fps.map_or(Ok(()), |fps| in_range("fps", fps, 0.0001..=1_000_000.0))?;
        self.scene().check().map_err(|error| error.to_string())?;
        self.ignore
            .as_flattened()
            .iter()
            .try_for_each(|&share| in_range("ignore (in shares of the frame)", share, 0.0..=1.0))?;
        in_range("min_object_area (a share of the frame)", self.min_object_area, 0.0..=1.0)?;
        if let Some(path) = self.files().find(|path| path.to_str().is_none()) {
            return Err(format!("run.toml cannot hold the name {}, which is not Unicode; rename it", path.display()));
        }
        self.animals.map_or(Ok(()), |count| in_range("animals", count, 1..=500))?;
        for (key, seconds) in
            [("min_event", self.min_event), ("event_gap", self.event_gap), ("clip_padding", self.clip_padding)]
        {
            in_range(&format!("{key} (in seconds)"), seconds, 0.0..=600.0)?;
        }
        self.check_layout()?;
        in_range("quality", self.quality, 0..=100)
    }
}

/// A list, or names parted by commas, in any order.
fn outputs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Output>, D::Error> {
    let mut outputs: Vec<Output> = match Value::deserialize(deserializer)? {
        Value::String(names) => {
            names.split(',').map(|name| Output::deserialize(name.trim().into_deserializer())).collect()
        }
        list => list.try_into().map_err(|error: toml::de::Error| serde::de::Error::custom(error.message())),
    }?;
    outputs.sort_unstable();
    outputs.dedup();
    Ok(outputs)
}

/// A list of rectangles, or one alone.
fn rectangles<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<[f64; 4]>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let either = value.clone().try_into().or_else(|_| value.try_into().map(|one| vec![one]));
    either.map_err(|_| serde::de::Error::custom("expected [[left, top, width, height], ...]"))
}
