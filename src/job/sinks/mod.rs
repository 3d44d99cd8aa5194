//! The outputs of a separation. Each takes the analysed frames in turn, in a stage of its own.

pub mod clips;
pub mod events;
mod heat_map;
mod layers;
mod preview;
mod tracks;

use std::collections::BTreeMap;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use self::clips::{CLIPS, Clips};
use self::events::{EVENT_LOG, EventLog, THUMBNAILS};
use self::heat_map::{HEAT_MAP, HeatMap};
use self::layers::{Masks, Objects, Video};
use self::preview::Preview;
use self::tracks::Tracks;
use super::footage::analysis::{Analysed, Ending};
use super::output::folder::{Folder, RUN};
use super::{Output, Settings};
use crate::Result;
use crate::error::At;
use crate::media::{Format, Streams, to_rgb};

pub const FRAME_LOG: &str = "frames.csv";

pub trait Sink: Send {
    fn write(&mut self, item: &Analysed) -> Result<()>;

    /// Completes its files, and adds to the `findings`.
    fn finish(&mut self, _ending: &Ending, _findings: &mut Findings) -> Result<()> {
        Ok(())
    }
}

/// What a run has counted. Each is there if the output that counts it was asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// The stretches in which something moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
    /// The objects that were followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracks: Option<u64>,
    /// The crossings of each line, by direction.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub crossings: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Output {
    /// The file or folder that it is written to.
    pub(crate) fn file_name(self) -> &'static str {
        match self {
            Self::Background => "background.mp4",
            Self::Foreground => "foreground.mp4",
            Self::Masks => "masks",
            Self::MaskVideo => "masks.mkv",
            Self::Overlay => "overlay.mp4",
            Self::Alpha => "alpha.mov",
            Self::Objects => "objects.csv",
            Self::Tracks => "tracks.csv",
            Self::Events => EVENT_LOG,
            Self::Clips => CLIPS,
        }
    }

    pub(crate) fn has_sound(self) -> bool {
        matches!(self, Self::Foreground | Self::Overlay | Self::Alpha | Self::Clips)
    }
}

impl Settings {
    pub(crate) fn wants(&self, any: &[Output]) -> bool {
        any.iter().any(|output| self.outputs.contains(output))
    }

    fn has_preview(&self) -> bool {
        self.wants(&[Output::Background, Output::Foreground, Output::Overlay, Output::Alpha])
    }

    fn has_heat_map(&self) -> bool {
        self.has_preview() || self.wants(&[Output::Tracks, Output::Events])
    }

    /// The files and folders that a separation writes, beside its report.
    pub fn file_names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for &output in &self.outputs {
            names.push(output.file_name());
            names.extend((output == Output::Tracks).then(|| tracks::other_files(self)).into_iter().flatten());
            names.extend((output == Output::Events).then_some(THUMBNAILS));
        }
        names.extend(preview::FILES.into_iter().filter(|_| self.has_preview()));
        names.into_iter().chain(self.has_heat_map().then_some(HEAT_MAP)).chain([FRAME_LOG, RUN]).collect()
    }
}

/// Where a separation's outputs go, and what they are of.
#[derive(Clone, Copy)]
pub struct Outlet<'a> {
    pub folder: &'a Folder,
    pub format: &'a Format,
    pub settings: &'a Settings,
    pub threads: usize,
}

impl<'a> Outlet<'a> {
    /// Makes the files. Each sink comes with the name of its first.
    pub fn sinks(self, streams: Option<Streams>) -> Result<Vec<(&'static str, Box<dyn Sink + 'a>)>> {
        let (mut sinks, folder) = (Vec::new(), self.folder.file(""));
        let clips = streams.as_ref().filter(|_| self.settings.wants(&[Output::Clips]));
        for &output in &self.settings.outputs {
            let path = self.folder.file(output.file_name());
            let sink: Box<dyn Sink> = match (output, clips) {
                (Output::Masks, _) => Box::new(Masks::create(path)?),
                (Output::Objects, _) => Box::new(Objects::create(path)?),
                (Output::Tracks, _) => Box::new(Tracks::create(self, path)?),
                (Output::Events, _) => Box::new(EventLog::open(&folder, self.format, clips, false)?),
                (Output::Clips, Some(streams)) => Box::new(Clips::new(&folder, streams.clone(), self.settings, false)),
                (Output::Clips, None) => continue,
                _ => Box::new(Video::create(self, &path, output, streams.as_ref().filter(|_| output.has_sound()))?),
            };
            sinks.push((output.file_name(), sink));
        }
        if self.settings.has_preview() {
            sinks.push((preview::FILES[0], Box::new(Preview::new(self))));
        }
        if self.settings.has_heat_map() {
            sinks.push((HEAT_MAP, Box::new(HeatMap::new(self))));
        }
        Ok(sinks)
    }

    /// The empty scene with square pixels, at a size that is easy to read, to be drawn on for the file `name`.
    fn backdrop(&self, ending: &Ending, name: &str) -> Result<RgbImage> {
        const SIDE: f64 = 960.0;
        to_rgb(ending.separator.plate().picture(), self.format, self.format.fitted(SIDE))
            .at(&self.folder.file(name), "draw")
    }
}
