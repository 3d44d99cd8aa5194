//! Single pictures in and out.

use std::path::Path;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Error, color, frame};
use image::{ImageFormat, RgbImage};

use super::graph::Graph;
use super::{Format, ffi, write_file};
use crate::Result;
use crate::error::At;
use crate::scene::{Canvas, Mask, Picture};

/// The scaler's flags for true colours; and for those that OpenCV's reader gives, a level or two off in a tenth of the time.
pub(super) const EXACT: &str = "area+accurate_rnd+full_chroma_int";
pub(super) const QUICK: &str = "bilinear";

/// Writes a one-bit PNG, white for foreground.
pub fn write_mask(path: &Path, mask: &Mask) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, mask.size().0 as u32, mask.size().1 as u32);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_compression(png::Compression::Fastest);
    encoder.set_filter(png::Filter::Up);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&mask.to_bits())).at(path, "encode")?;
    write_file(path, &file)
}

pub fn write_rgb(path: &Path, image: &RgbImage) -> Result<()> {
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png).at(path, "encode")?;
    write_file(path, file.get_ref())
}

/// A picture with the colours of `format` in RGB, scaled to `size`.
pub fn to_rgb(picture: Picture, format: &Format, size: (usize, usize)) -> Result<RgbImage, Error> {
    let pixels = converted(picture, format.matrix(), size, ("rgb24", 3), EXACT)?;
    RgbImage::from_raw(size.0 as u32, size.1 as u32, pixels).ok_or(Error::Bug)
}

/// The rows of a picture at `size`, in a packed `pixel` format of so many `bytes`.
pub(super) fn converted(
    picture: Picture,
    matrix: color::Space,
    size: (usize, usize),
    (pixel, bytes): (&str, usize),
    flags: &str,
) -> Result<Vec<u8>, Error> {
    let (width, height) = picture.size();
    let mut frame = frame::Video::new(Pixel::YUV420P, width as u32, height as u32);
    frame.set_color_range(color::Range::MPEG);
    frame.set_color_space(matrix);
    let planes = ffi::planes_mut(&mut frame)?.try_into().map_err(|_| Error::Bug)?;
    Canvas { width, height, planes }.copy(picture);

    let mut pixels = Vec::with_capacity(size.0 * size.1 * bytes);
    let chain = format!("scale={}:{}:flags={flags}:out_range=pc,format={pixel}", size.0, size.1);
    Graph::new(&frame, &chain)?.run(Some(frame), |packed| {
        packed.data(0).chunks(packed.stride(0)).for_each(|row| pixels.extend_from_slice(&row[..bytes * size.0]));
    })?;
    Ok(pixels)
}
