//! The outputs that are made from a frame and its mask, each written by a stage of its own.

use std::path::PathBuf;

use crate::Result;
use crate::error::At;
use crate::job::output::folder::Folder;
use crate::job::output::stamp::numbered_picture;
use crate::job::output::table::Table;
use crate::job::{Background, Output, Settings};
use crate::media::{Codec, Format, Frame, VideoWriter, write_mask};
use crate::scene::render::layers;
use crate::scene::{Canvas, Object, Separation};

pub const FRAME_LOG: &str = "frames.csv";
const OBJECT_COLUMNS: &str = "frame,time,object,left,top,width,height,area,centroid_x,centroid_y";

/// A frame, and what was found in it.
pub struct Separated {
    pub frame: Frame,
    pub separation: Separation,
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
        }
    }
}

impl Settings {
    /// Whether any output shows the footage, in which case there is a preview too.
    pub(crate) fn has_video(&self) -> bool {
        [Output::Background, Output::Foreground, Output::Overlay, Output::Alpha]
            .iter()
            .any(|video| self.outputs.contains(video))
    }
}

/// Makes the outputs' files.
pub struct Outlet<'a> {
    pub folder: &'a Folder,
    pub format: &'a Format,
    pub settings: &'a Settings,
    pub threads: usize,
}

impl Outlet<'_> {
    pub fn sink(&self, output: Output) -> Result<Sink> {
        let path = self.folder.file(output.file_name());
        let video = |layer| Ok::<_, crate::Error>(Sink::Video(Box::new(self.video(output)?), layer));
        Ok(match output {
            Output::Background if self.settings.background == Background::Exact => video(Layer::AroundForeground)?,
            Output::Background => video(Layer::Background)?,
            Output::Foreground | Output::Alpha | Output::MaskVideo => video(Layer::Foreground)?,
            Output::Overlay => video(Layer::Overlay)?,
            Output::Objects => Sink::Objects(Box::new(Table::create(path, OBJECT_COLUMNS)?)),
            Output::Masks => std::fs::create_dir(&path).at(&path, "create").map(|()| Sink::Masks(path))?,
        })
    }

    fn video(&self, output: Output) -> Result<VideoWriter> {
        // Quality 70 is quantiser 23, x264's own default; 100 is lossless.
        let quantiser =
            if self.settings.quality == 100 { 0 } else { 51 - (2 * self.settings.quality as u8).div_ceil(5) };
        let (codec, threads) = match output {
            Output::Alpha => (Codec::Transparent, self.threads),
            Output::MaskVideo => (Codec::Mask, 1),
            _ => (Codec::H264 { quantiser }, self.threads / 3),
        };
        VideoWriter::create(&self.folder.file(output.file_name()), self.format, codec, threads.clamp(1, 6))
    }
}

pub enum Sink {
    Masks(PathBuf),
    Video(Box<VideoWriter>, Layer),
    Objects(Box<Table>),
}

/// What a video shows.
#[derive(Clone, Copy)]
pub enum Layer {
    Background,
    AroundForeground,
    Foreground,
    Overlay,
}

impl Layer {
    fn draw(
        self,
        Separated { frame, separation }: &Separated,
        canvas: &mut Canvas,
        opacity: Option<(&mut [u8], usize)>,
    ) {
        let (picture, Separation { mask, matte, background, .. }) = (frame.picture(), separation);
        match (self, opacity.zip(matte.as_ref())) {
            (_, Some(((opacity, stride), matte))) => {
                matte.draw(mask, opacity, stride);
                background.draw(canvas);
                layers::unmix(picture, (opacity, stride), canvas);
            }
            (Self::Background, _) => background.draw(canvas),
            (Self::AroundForeground, _) => {
                background.draw(canvas);
                layers::around_foreground(picture, mask, canvas);
            }
            (Self::Foreground, _) => layers::foreground(picture, mask, canvas),
            (Self::Overlay, _) => layers::overlay(picture, mask, canvas),
        }
    }
}

impl Sink {
    pub fn write(&mut self, item: &Separated) -> Result<()> {
        let Separated { frame, separation: Separation { mask, .. } } = item;
        match self {
            Self::Masks(folder) => write_mask(&folder.join(numbered_picture(frame.number)), mask),
            Self::Video(video, layer) => {
                video.write(frame.ticks, mask, |canvas, opacity| layer.draw(item, canvas, opacity))
            }
            Self::Objects(table) => (1..).zip(mask.objects()).try_for_each(|(number, object)| {
                let Object { columns, rows, area, centroid: (x, y), .. } = object;
                let bounds = (columns.start, rows.start, columns.len(), rows.len());
                table.row((
                    frame.number,
                    format!("{:.6}", frame.time),
                    number,
                    bounds,
                    area,
                    [x, y].map(|at| format!("{at:.2}")),
                ))
            }),
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        match self {
            Self::Masks(_) => Ok(()),
            Self::Video(video, _) => video.finish(),
            Self::Objects(table) => table.finish(),
        }
    }
}
