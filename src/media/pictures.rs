//! Single pictures out.

use std::fs;
use std::path::Path;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Error, color, frame};
use image::{ImageFormat, RgbImage};

use super::Format;
use super::graph::Graph;
use crate::Result;
use crate::error::At;
use crate::scene::{Mask, Picture};

/// Writes a one-bit PNG, white for foreground.
pub fn write_mask(path: &Path, mask: &Mask) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, mask.size().0 as u32, mask.size().1 as u32);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_compression(png::Compression::Fastest);
    encoder.set_filter(png::Filter::Up);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&mask.to_bits())).at(path, "encode")?;
    fs::write(path, file).at(path, "write")
}

pub fn write_rgb(path: &Path, image: &RgbImage) -> Result<()> {
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png).at(path, "encode")?;
    fs::write(path, file.into_inner()).at(path, "write")
}

/// A frame of `format` in RGB, scaled to `size`.
pub fn to_rgb(picture: Picture, format: &Format, size: (usize, usize)) -> Result<RgbImage, Error> {
    let mut frame = frame::Video::new(Pixel::YUV420P, format.size.0 as u32, format.size.1 as u32);
    frame.set_color_space(format.colour.matrix);
    frame.set_color_range(color::Range::MPEG);
    for (index, plane) in picture.planes().into_iter().enumerate() {
        let stride = frame.stride(index);
        for (y, row) in frame.data_mut(index).chunks_mut(stride).enumerate() {
            row[..plane.width].copy_from_slice(plane.row(y));
        }
    }

    let mut pixels = Vec::new();
    let chain = format!("scale={}:{}:flags=area+accurate_rnd+full_chroma_int,format=rgb24", size.0, size.1);
    Graph::new(&frame, &chain)?.run(Some(frame), |rgb| {
        rgb.data(0).chunks(rgb.stride(0)).for_each(|row| pixels.extend_from_slice(&row[..3 * size.0]));
    })?;
    RgbImage::from_raw(size.0 as u32, size.1 as u32, pixels).ok_or(Error::Bug)
}
