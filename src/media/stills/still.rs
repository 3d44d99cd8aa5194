//! One picture from a file, upright, with the samples that the file holds. Frames, masks and truth all come this way.

use std::error::Error;
use std::io::Cursor;
use std::path::Path;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{color, frame};
use image::metadata::Orientation;
use image::{DynamicImage, EncodableLayout, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Luma};
use itertools::{Itertools, izip};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::tiff::Tiff;
use crate::media::check_size;

pub type Attempt<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub enum Still {
    /// Samples whose type says what is black and what is white.
    Picture(DynamicImage),
    /// One signed, floating or very deep number for each pixel, such as a temperature.
    Readings(ImageBuffer<Luma<f32>, Vec<f32>>),
}

impl Still {
    /// Goes by the file's content, since a name often says JPEG of a PNG.
    pub fn read(path: &Path) -> Attempt<Self> {
        if let Some(mut tiff) = Tiff::open(path)? {
            return match tiff.count() {
                1 => tiff.read(0),
                _ => Err("it is a TIFF of several pages, which is a video by itself".into()),
            };
        }
        let bytes = std::fs::read(path)?;
        let (mut picture, orientation) = match image::guess_format(&bytes)? {
            // Some cameras leave out the mark that ends the file.
            ImageFormat::Jpeg => jpeg(&[&bytes[..], &[0xFF, 0xD9]].concat())?,
            format => {
                let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
                check_size((decoder.dimensions().0 as usize, decoder.dimensions().1 as usize))?;
                let orientation = decoder.orientation()?;
                (DynamicImage::from_decoder(decoder)?, orientation)
            }
        };
        picture.apply_orientation(orientation);
        Ok(Self::Picture(picture))
    }

    /// From rows of pixels, each of `channels` samples.
    pub(super) fn of_samples(size: (u32, u32), channels: usize, samples: Samples) -> Attempt<Self> {
        fn picture<P: image::Pixel>((width, height): (u32, u32), samples: Vec<P::Subpixel>) -> Option<Still>
        where
            DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
        {
            ImageBuffer::<P, _>::from_raw(width, height, samples).map(|buffer| Still::Picture(buffer.into()))
        }
        let still = match (samples, channels) {
            (Samples::Bytes(samples), 1) => picture::<Luma<u8>>(size, samples),
            (Samples::Bytes(samples), 2) => picture::<image::LumaA<u8>>(size, samples),
            (Samples::Bytes(samples), 3) => picture::<image::Rgb<u8>>(size, samples),
            (Samples::Bytes(samples), 4) => picture::<image::Rgba<u8>>(size, samples),
            (Samples::Words(samples), 1) => picture::<Luma<u16>>(size, samples),
            (Samples::Words(samples), 2) => picture::<image::LumaA<u16>>(size, samples),
            (Samples::Words(samples), 3) => picture::<image::Rgb<u16>>(size, samples),
            (Samples::Words(samples), 4) => picture::<image::Rgba<u16>>(size, samples),
            (Samples::Numbers(samples), 1) => ImageBuffer::from_raw(size.0, size.1, samples).map(Self::Readings),
            (Samples::Numbers(samples), 3 | 4) => {
                // Nearly the brightest, so that a hot pixel does not darken its frame.
                let brightest = samples
                    .iter()
                    .step_by(7)
                    .copied()
                    .k_largest_by(samples.len() / 700 + 1, f32::total_cmp)
                    .next_back()
                    .unwrap_or(0.0);
                let white = [1.0, 255.0].into_iter().find(|white| brightest < 2.0 * white).unwrap_or(65535.0);
                let words = samples.iter().map(|sample| (sample / white * 65535.0).round() as u16).collect();
                return Self::of_samples(size, channels, Samples::Words(words));
            }
            _ => return Err(format!("it has {channels} channels; save one of them, or RGB").into()),
        };
        Ok(still.ok_or("it is cut off")?)
    }

    pub(super) fn turned(self, orientation: Orientation) -> Self {
        let turn = |mut picture: DynamicImage| {
            picture.apply_orientation(orientation);
            picture
        };
        match self {
            Self::Picture(picture) => Self::Picture(turn(picture)),
            Self::Readings(_) if orientation == Orientation::NoTransforms => self,
            Self::Readings(readings) => {
                // Only colour comes in floats there.
                let wide =
                    ImageBuffer::from_fn(readings.width(), readings.height(), |x, y| [readings[(x, y)][0]; 3].into());
                let wide = turn(DynamicImage::ImageRgb32F(wide)).into_rgb32f();
                Self::Readings(ImageBuffer::from_fn(wide.width(), wide.height(), |x, y| Luma([wide[(x, y)][0]])))
            }
        }
    }

    /// The same pixels as FFmpeg holds them. Transparency is dropped.
    pub fn into_frame(self) -> frame::Video {
        let frame = |format: Pixel, (width, height): (u32, u32), bytes: &[u8]| {
            let mut frame = frame::Video::new(format, width, height);
            frame.set_color_range(color::Range::JPEG);
            let stride = frame.stride(0);
            izip!(frame.data_mut(0).chunks_mut(stride), bytes.chunks(bytes.len() / height as usize))
                .for_each(|(padded, row)| padded[..row.len()].copy_from_slice(row));
            frame
        };
        match self {
            Self::Readings(readings) => frame(Pixel::GRAYF32LE, readings.dimensions(), readings.as_bytes()),
            Self::Picture(picture) => {
                let (size, kind) = ((picture.width(), picture.height()), picture.color());
                match (kind.has_color(), kind.bytes_per_pixel() > kind.channel_count()) {
                    (true, _) => frame(Pixel::RGB24, size, &picture.into_rgb8()),
                    (false, true) => frame(Pixel::GRAY16, size, picture.into_luma16().as_bytes()),
                    (false, false) => frame(Pixel::GRAY8, size, &picture.into_luma8()),
                }
            }
        }
    }
}

pub(super) enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    Numbers(Vec<f32>),
}

/// This is `image`'s own decoder, which through `image` fills a damaged picture with grey and says nothing.
fn jpeg(bytes: &[u8]) -> Attempt<(DynamicImage, Orientation)> {
    // Cameras leave stray bytes between headers, so only the pixels are read strictly.
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size((width, height))?;
    let grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colours = if grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colours));
    let (pixels, width, height) = (decoder.decode()?, width as u32, height as u32);
    let picture = match grey {
        true => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLuma8),
        false => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8),
    };
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok((picture.ok_or("it is cut off")?, orientation.unwrap_or(Orientation::NoTransforms)))
}
