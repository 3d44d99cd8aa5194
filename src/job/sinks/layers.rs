//! The outputs that are made from a frame and its mask alone: the videos, the masks and the table of objects.

use std::path::{Path, PathBuf};

use super::{Ending, Findings, Outlet, Sink};
use crate::Result;
use crate::activity::objects;
use crate::error::At;
use crate::job::footage::analysis::Analysed;
use crate::job::output::stamp::numbered_picture;
use crate::job::output::table::Table;
use crate::job::{Background, Output};
use crate::media::draw::{Pen, colour_of};
use crate::media::{Codec, Streams, VideoWriter, write_mask};
use crate::scene::render::layers;
use crate::scene::{Canvas, Object, Separation};

pub struct Masks(PathBuf);

impl Masks {
    pub fn create(folder: PathBuf) -> Result<Self> {
        std::fs::create_dir(&folder).at(&folder, "create").map(|()| Self(folder))
    }
}

impl Sink for Masks {
    fn write(&mut self, Analysed { frame, separation, .. }: &Analysed) -> Result<()> {
        write_mask(&self.0.join(numbered_picture(frame.number)), &separation.mask)
    }
}

pub struct Objects(Table);

impl Objects {
    pub fn create(path: PathBuf) -> Result<Self> {
        Table::create(path, "frame,time,object,left,top,width,height,area,centroid_x,centroid_y").map(Self)
    }
}

impl Sink for Objects {
    fn write(&mut self, Analysed { frame, separation, .. }: &Analysed) -> Result<()> {
        (1..).zip(objects(&separation.mask)).try_for_each(|(number, (object, _))| {
            let Object { columns, rows, area, centroid: (x, y), .. } = object;
            let (bounds, centroid) =
                ((columns.start, rows.start, columns.len(), rows.len()), [x, y].map(|at| format!("{at:.2}")));
            self.0.row((frame.number, format!("{:.6}", frame.time), number, bounds, area, centroid))
        })
    }

    fn finish(&mut self, _: &Ending, _: &mut Findings) -> Result<()> {
        self.0.finish()
    }
}

pub struct Video {
    writer: VideoWriter,
    output: Output,
    background: Background,
}

impl Video {
    pub fn create(
        Outlet { format, settings, threads, .. }: Outlet,
        path: &Path,
        output: Output,
        sound: Option<&Streams>,
    ) -> Result<Self> {
        // Quality 70 is quantiser 23, x264's own default; 100 is lossless.
        let quantiser = if settings.quality == 100 { 0 } else { 51 - (2 * settings.quality as u8).div_ceil(5) };
        let (codec, threads) = match output {
            Output::Alpha => (Codec::Transparent, threads),
            Output::MaskVideo => (Codec::Mask, 1),
            _ => (Codec::H264 { quantiser }, threads / 3),
        };
        let writer = VideoWriter::create(path, format, codec, sound, threads.clamp(1, 6))?;
        Ok(Self { writer, output, background: settings.background })
    }
}

impl Sink for Video {
    fn write(&mut self, Analysed { frame, separation, activity, .. }: &Analysed) -> Result<()> {
        let (picture, Separation { mask, matte, background, .. }) = (frame.picture(), separation);
        let draw =
            |canvas: &mut Canvas, opacity: Option<(&mut [u8], usize)>| match (self.output, opacity.zip(matte.as_ref()))
            {
                (_, Some(((opacity, stride), matte))) => {
                    matte.draw(mask, opacity, stride);
                    background.draw(canvas);
                    layers::unmix(picture, (opacity, stride), canvas);
                }
                (Output::Background, _) => {
                    background.draw(canvas);
                    if self.background == Background::Exact {
                        layers::around_foreground(picture, mask, canvas);
                    }
                }
                (Output::Overlay, _) => {
                    layers::overlay(picture, mask, canvas);
                    let mut pen = Pen::new(canvas);
                    for sighting in &activity.tracked.present {
                        pen.polygon(&sighting.bounds.corners(), colour_of(sighting.track));
                        pen.label(&sighting.track.to_string(), sighting.bounds.min, colour_of(sighting.track));
                    }
                }
                _ => layers::foreground(picture, mask, canvas),
            };
        self.writer.write(frame, mask, draw)
    }

    fn finish(&mut self, ending: &Ending, _: &mut Findings) -> Result<()> {
        self.writer.finish(&ending.packets)
    }
}
