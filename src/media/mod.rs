//! FFmpeg and image files in, FFmpeg and image files out. Nothing here knows of the model.

mod arrays;
mod camera;
pub mod cdnet;
mod clock;
mod copy;
mod demux;
pub mod draw;
mod ffi;
mod file;
mod graph;
mod holes;
mod labels;
mod levels;
mod matrix;
mod normalise;
mod npy;
mod orientation;
mod packets;
mod pictures;
mod pipe;
mod reader;
mod seek;
mod sheet;
mod sound;
mod source;
mod stills;
mod writer;

use std::path::Path;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Rational, color, frame};

pub use arrays::{ArrayConverter, to_bgr};
pub use camera::{Camera, Connection};
pub use clock::DEFAULT_RATE;
pub use copy::{CLIP_KINDS, ClipWriter};
pub use ffi::ffmpeg_version;
pub use file::{GrowingFile, sync, write_file};
pub use labels::{Numbering, are_labels, levels_of, read_mask};
pub use matrix::{MatrixReader, MatrixWriter, is_matrix, is_npy};
pub use npy::{MOST_HEADER_BYTES, read_header};
pub use packets::{Backlog, Coded, Packets, Streams};
pub use pictures::{to_rgb, write_mask, write_rgb};
pub use reader::Reader;
pub use sheet::{thumbnail_size, write_sheet};
pub use source::{Source, check_exists, is_video, size_and_time};
pub use stills::{Stills, is_still, list as list_stills, read_still};
pub use writer::{Codec, VideoWriter};

use crate::scene::Picture;

/// The longest side of a frame. H.264 stops here too.
const MOST_SIDE: usize = 16_384;
/// The most pixels in a frame: twice those of 8K.
pub const MOST_PIXELS: usize = 8192 * 8192;

/// Something that frames come from as they happen: a camera, a pipe or a file.
pub trait Input: Sync {
    /// For messages. It holds no password.
    fn name(&self) -> &Path;

    /// Starts a reading.
    fn connect(&self, threads: usize) -> crate::Result<Reader>;

    /// Whether another reading goes on from where the last one ended.
    fn can_reconnect(&self) -> bool {
        false
    }
}

/// A decoded frame: upright, 8-bit YUV 4:2:0 in video range, and of its video's [`Format`].
pub struct Frame {
    pixels: frame::Video,
    /// Its place in the source, from 1.
    pub number: u64,
    /// When it is shown, in the format's ticks from the start of the source.
    pub ticks: i64,
    /// The same in seconds.
    pub time: f64,
    /// Those that were read since the frame before, if the reader keeps any.
    pub packets: Packets,
}

impl Frame {
    pub fn picture(&self) -> Picture<'_> {
        let plane = |index| (self.pixels.data(index), self.pixels.stride(index));
        Picture::wrap(self.pixels.width() as usize, self.pixels.height() as usize, [0, 1, 2].map(plane))
    }
}

/// What all the frames of a video share, and what the videos made from it inherit.
#[derive(Clone, Debug)]
pub struct Format {
    /// Width and height, upright.
    pub size: (usize, usize),
    /// The number of frames that the header promises, which may be wrong.
    pub expected_frames: Option<u64>,
    timing: clock::Timing,
    pixel_aspect: Rational,
    colour: Colour,
}

impl Format {
    /// The usual frames a second.
    pub fn rate(&self) -> f64 {
        1.0 / self.timing.seconds(self.timing.step)
    }

    /// A pixel's width over its height.
    pub fn pixel_aspect(&self) -> f64 {
        Some(f64::from(self.pixel_aspect)).filter(|aspect| aspect.is_normal()).unwrap_or(1.0)
    }

    /// The size of a picture of a frame that has square pixels, and this longer `side`.
    pub fn fitted(&self, side: f64) -> (usize, usize) {
        let (width, height) = (self.size.0 as f64 * self.pixel_aspect(), self.size.1 as f64);
        let scaled = |length: f64| ((length * side / width.max(height)).round() as usize).max(2);
        (scaled(width), scaled(height))
    }

    /// Players take untagged HD for BT.709, where FFmpeg's scaler would take it for BT.601.
    fn matrix(&self) -> color::Space {
        match self.colour.matrix {
            color::Space::Unspecified if self.size.0.max(self.size.1) >= 1280 => color::Space::BT709,
            matrix => matrix,
        }
    }

    /// A blank frame that is tagged with these colours.
    fn frame(&self, pixels: Pixel, width: u32, height: u32) -> frame::Video {
        let mut frame = frame::Video::new(pixels, width, height);
        frame.set_color_range(color::Range::MPEG);
        frame.set_color_space(self.colour.matrix);
        frame.set_color_primaries(self.colour.primaries);
        frame.set_color_transfer_characteristic(self.colour.transfer);
        frame
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Colour {
    matrix: color::Space,
    primaries: color::Primaries,
    transfer: color::TransferCharacteristic,
}

/// Refuses a frame size past the limits.
fn check_size((width, height): (usize, usize)) -> Result<(), String> {
    match width.max(height) <= MOST_SIDE && width * height <= MOST_PIXELS {
        true if width * height == 0 => Err("its frames have no pixels".into()),
        true => Ok(()),
        false => Err(past_the_limit(&format!("{width} x {height}"))),
    }
}

fn past_the_limit(size: &str) -> String {
    let limit = format!("{MOST_SIDE} pixels a side and {} megapixels", MOST_PIXELS / 1_000_000);
    format!("its frames are {size}, and the limit is {limit}; scale it down first")
}
