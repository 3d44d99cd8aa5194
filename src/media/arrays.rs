//! Frames in memory, as OpenCV holds them: rows of pixels, each grey or blue, green and red.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{color, frame};
use ndarray::{Array3, ArrayView3, ArrayViewMut2, Axis};

use super::graph::{Graph, scale_flags};
use super::pictures::{EXACT, QUICK, converted};
use super::{Format, Frame, Packets, check_size, ffi};
use crate::scene::Picture;
use crate::{Error, Result};

/// Converts arrays of one shape to frames and back.
pub struct ArrayConverter {
    shape: (usize, usize, usize),
    pixel: Pixel,
    graph: Graph,
}

impl ArrayConverter {
    /// The `shape` is height × width × channels.
    pub fn new(shape @ (height, width, channels): (usize, usize, usize)) -> Result<Self> {
        let pixel = match channels {
            1 => Pixel::GRAY8,
            3 => Pixel::BGR24,
            _ => return Err(Error::Usage(format!("a frame has 1 or 3 channels on its last axis, not {channels}"))),
        };
        check_size((width, height)).map_err(|cause| Error::Usage(format!("the video cannot be used: {cause}")))?;
        ffi::init();
        let sample = frame::Video::new(pixel, width as u32, height as u32);
        let graph =
            Graph::new(&sample, &format!("scale={}:in_range=pc:out_range=tv,format=yuv420p", scale_flags(width)));
        Ok(Self { shape, pixel, graph: graph.map_err(failure)? })
    }

    pub fn frame(&mut self, array: ArrayView3<u8>, number: u64, time: f64) -> Result<Frame> {
        let (height, width, channels) = self.shape;
        if array.dim() != self.shape {
            let shapes = format!("{:?}, but the first one's was {:?}", array.dim(), self.shape);
            return Err(Error::Usage(format!("the frame's shape is {shapes}")));
        }
        let mut packed = frame::Video::new(self.pixel, width as u32, height as u32);
        let stride = packed.stride(0);
        for (bytes, row) in packed.data_mut(0).chunks_mut(stride).zip(array.axis_iter(Axis(0))) {
            ArrayViewMut2::from_shape((width, channels), &mut bytes[..width * channels]).map_err(failure)?.assign(&row);
        }
        let mut pixels = None;
        self.graph.run(Some(packed), |frame| pixels = Some(frame)).map_err(failure)?;
        let pixels = pixels.ok_or(ffmpeg_next::Error::Bug).map_err(failure)?;
        Ok(Frame { pixels, number, ticks: 0, time, packets: Packets::new() })
    }

    /// A picture in the arrays' own form.
    pub fn array(&self, picture: Picture) -> Result<Array3<u8>> {
        to_array(picture, color::Space::BT470BG, self.shape.2, EXACT)
    }
}

/// A picture with the colours of `format`, in BGR.
pub fn to_bgr(picture: Picture, format: &Format) -> Result<Array3<u8>> {
    // The quick converter works on pairs of pixels, and would leave an odd last one unwritten.
    to_array(picture, format.matrix(), 3, if picture.size().0.is_multiple_of(2) { QUICK } else { EXACT })
}

fn to_array(picture: Picture, matrix: color::Space, channels: usize, flags: &str) -> Result<Array3<u8>> {
    let (width, height) = picture.size();
    let pixel = if channels == 1 { "gray" } else { "bgr24" };
    let bytes = converted(picture, matrix, (width, height), (pixel, channels), flags).map_err(failure)?;
    Array3::from_shape_vec((height, width, channels), bytes).map_err(failure)
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot convert the frame: {cause}"))
}
