//! The outputs that are made from a frame and its mask, each written by a stage of its own.

use std::path::PathBuf;

use super::folder::{Folder, numbered_picture};
use super::{Output, Settings};
use crate::Result;
use crate::error::At;
use crate::media::{Codec, Format, Frame, VideoWriter, write_mask};
use crate::scene::{Canvas, Mask, Picture, Separation, layers};

/// A frame, and what was found in it.
pub struct Separated {
    pub frame: Frame,
    pub separation: Separation,
}

pub trait Sink: Send {
    fn write(&mut self, item: &Separated) -> Result<()>;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Output {
    /// The file or folder that it is written to.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Background => "background.mp4",
            Self::Foreground => "foreground.mp4",
            Self::Masks => "masks",
        }
    }

    pub(super) fn is_video(self) -> bool {
        matches!(self, Self::Background | Self::Foreground)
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
    /// The writer of `output`; none for the background, which the stage that holds the plate draws.
    pub fn sink(&self, output: Output) -> Result<Option<Box<dyn Sink>>> {
        let path = self.folder.file(output.file_name());
        Ok(Some(match output {
            Output::Background => return Ok(None),
            Output::Foreground => Box::new(Layer { video: self.video(output)?, draw: layers::foreground }),
            Output::Masks => {
                std::fs::create_dir(&path).at(&path, "create")?;
                Box::new(MaskFolder(path))
            }
        }))
    }

    pub fn video(&self, output: Output) -> Result<VideoWriter> {
        // Quality 70 is quantiser 23, x264's own default; 100 is lossless.
        let quantiser =
            if self.settings.quality == 100 { 0 } else { 51 - (2 * self.settings.quality).div_ceil(5) as u8 };
        let threads = (self.threads / 3).clamp(1, 6);
        VideoWriter::create(&self.folder.file(output.file_name()), self.format, Codec::H264 { quantiser }, threads)
    }
}

struct MaskFolder(PathBuf);

impl Sink for MaskFolder {
    fn write(&mut self, item: &Separated) -> Result<()> {
        write_mask(&self.0.join(numbered_picture(item.frame.number)), &item.separation.mask)
    }
}

struct Layer {
    video: VideoWriter,
    draw: fn(Picture, &Mask, &mut Canvas),
}

impl Sink for Layer {
    fn write(&mut self, Separated { frame, separation }: &Separated) -> Result<()> {
        self.video.write(frame.ticks, |canvas| (self.draw)(frame.picture(), &separation.mask, canvas))
    }

    fn finish(&mut self) -> Result<()> {
        self.video.finish()
    }
}
