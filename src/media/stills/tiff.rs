//! TIFF, as cameras, microscopes and ImageJ write it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::metadata::Orientation;
use itertools::{Itertools, iproduct};
use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, PhotometricInterpretation as Photometric, Tag};

use super::raw::Raw;
use super::still::{Attempt, Samples, Still};
use crate::media::npy::Number;
use crate::media::{MOST_PIXELS, check_size};

pub struct Tiff {
    decoder: Decoder<Patched>,
    /// The directories that are frames. A thumbnail is none.
    pages: Vec<usize>,
    /// ImageJ describes only the first page of a stack over 4 GB.
    undescribed: Option<Raw>,
    /// The frames a second, if ImageJ noted them.
    pub rate: Option<f64>,
}

impl Tiff {
    /// `None` if the file is no TIFF.
    pub fn open(path: &Path) -> Attempt<Option<Self>> {
        let (mut file, mut magic) = (BufReader::new(File::open(path)?), [0; 4]);
        if file.read_exact(&mut magic).is_err() || !matches!(&magic, b"II*\0" | b"MM\0*" | b"II+\0" | b"MM\0+") {
            return Ok(None);
        }
        file.rewind()?;
        let decoder = Decoder::new(Patched { file, is_big: magic.contains(&b'+'), patch: None })?.with_limits(limits());
        let mut tiff = Self { decoder, pages: Vec::new(), undescribed: None, rate: None };
        let mut widths = vec![Some(tiff.decoder.dimensions()?.0)];
        let images = tiff.read_notes()?;
        if images > 1 && !tiff.decoder.more_images() {
            tiff.undescribed = Some(tiff.as_raw(File::open(path)?, images)?);
        }
        while tiff.decoder.more_images() {
            widths.push(tiff.decoder.next_image().and_then(|()| tiff.decoder.dimensions()).ok().map(|size| size.0));
        }
        // A page that cannot be found is one too, so that a stack that is cut off is not called whole.
        let widest = widths.iter().flatten().copied().max().unwrap_or(0);
        tiff.pages = widths.iter().positions(|width| width.is_none_or(|width| width > widest / 2)).collect();
        Ok(Some(tiff))
    }

    pub fn count(&self) -> usize {
        self.undescribed.as_ref().map_or(self.pages.len(), Raw::count)
    }

    pub fn read(&mut self, index: usize) -> Attempt<Still> {
        let still = match &mut self.undescribed {
            Some(raw) => raw.read(index)?,
            None => self.decode(self.pages[index])?,
        };
        let orientation = self.decoder.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
        Ok(still.turned(orientation.unwrap_or(Orientation::NoTransforms)))
    }

    /// Takes the rate, and returns the number of pages, from the description that ImageJ, OME or tifffile has left.
    fn read_notes(&mut self) -> Attempt<usize> {
        let notes = self.decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
        let value = |key: &str| {
            let text = notes.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
            text.parse::<f64>().ok().filter(|_| notes.starts_with("ImageJ="))
        };
        let after = |mark: &str| notes.split_once(mark)?.1.split(['"', ',']).next()?.parse::<f64>().ok();
        let axes =
            [("channels", "SizeC"), ("slices", "SizeZ"), ("frames", "SizeT")].into_iter().filter_map(|(axis, ome)| {
                // OME counts the colours of one page as channels.
                let each = if axis == "channels" { self.first(Tag::SamplesPerPixel, 1) as f64 } else { 1.0 };
                (value(axis) > Some(1.0) || after(&format!(" {ome}=\"")) > Some(each)).then_some(axis)
            });
        if let [first, second, ..] = axes.collect::<Vec<_>>()[..] {
            Err(format!("it is a hyperstack of {first} and {second}; save one channel and one slice of it"))?
        }
        let in_seconds = !notes.contains("tunit=") || notes.contains("tunit=s");
        let rate = value("finterval").filter(|_| in_seconds).map(f64::recip).or(value("fps"));
        self.rate = rate.filter(|rate| (1e-4..=1e6).contains(rate));
        let truncated = after("\"shape\": [").filter(|_| notes.contains("\"truncated\": true"));
        Ok(value("images").or(truncated).unwrap_or(1.0) as usize)
    }

    fn as_raw(&mut self, file: File, images: usize) -> Attempt<Raw> {
        let (width, height) = self.decoder.dimensions()?;
        let order = if self.decoder.byte_order() == ByteOrder::BigEndian { '>' } else { '<' };
        let kind = ['u', 'i', 'f'].get((self.first(Tag::SampleFormat, 1) as usize).wrapping_sub(1)).unwrap_or(&'u');
        let number = Number::named(&format!("{order}{kind}{}", self.first(Tag::BitsPerSample, 1) / 8));
        let channels = self.first(Tag::SamplesPerPixel, 1) as usize;
        let plain = self.first(Tag::Compression, 1) == 1 && (1..=4).contains(&channels);
        let number = number.filter(|_| plain).ok_or("all but the first of its pages are missing")?;
        Raw::new(file, self.first(Tag::StripOffsets, 0), number, [images, height as usize, width as usize, channels])
    }

    fn decode(&mut self, directory: usize) -> Attempt<Still> {
        self.decoder.inner().patch = None;
        self.decoder.seek_to_image(directory)?;
        let size = self.decoder.dimensions()?;
        let (width, pixels) = (size.0 as usize, size.0 as usize * size.1 as usize);
        check_size((width, size.1 as usize))?;
        let photometric = Photometric::from_u16(self.first(Tag::PhotometricInterpretation, 1) as u16);
        if photometric == Some(Photometric::RGBPalette) {
            self.relabel_as_grey(directory)?;
        }
        let (kind, mut result) = (self.decoder.colortype()?, DecodingResult::U8(Vec::new()));
        let planes = self.read_planes(&mut result)?;
        let (depth, channels) = (usize::from(kind.bit_depth()), usize::from(kind.num_samples()));

        macro_rules! numbers {
            ($($variant:ident),*) => {
                match result {
                    DecodingResult::U8(bytes) if depth < 8 => Samples::Bytes(unpacked(&bytes, depth, width * channels)),
                    DecodingResult::U8(bytes) => Samples::Bytes(interleaved(bytes, planes)),
                    DecodingResult::U16(words) if depth == 16 => Samples::Words(interleaved(words, planes)),
                    DecodingResult::U16(_) => Err(format!("its samples have {depth} bits; save them with 16"))?,
                    DecodingResult::F16(values) => Samples::Numbers(interleaved(values, planes).iter().map(|it| it.to_f32()).collect()),
                    $(DecodingResult::$variant(values) => {
                        Samples::Numbers(interleaved(values, planes).iter().map(|&value| value as f32).collect())
                    })*
                }
            };
        }
        let samples = numbers!(U32, U64, F32, F64, I8, I16, I32, I64);
        let rgb = |bytes: &[u8], colour: &dyn Fn(&[u8]) -> [u8; 3]| {
            let colours = bytes.chunks_exact(channels).take(pixels).flat_map(colour);
            Still::of_samples(size, 3, Samples::Bytes(colours.collect()))
        };
        match (photometric, samples) {
            (Some(Photometric::RGBPalette), Samples::Bytes(indices)) => {
                let map = self.decoder.get_tag_u16_vec(Tag::ColorMap)?;
                let level = |at: usize| map.get(at).map_or(0, |level| level.to_be_bytes()[0]);
                let index = |pixel: &[u8]| usize::from(pixel[0] >> (8 - depth));
                rgb(&indices, &|pixel| [0, 1, 2].map(|channel| level((channel << depth) + index(pixel))))
            }
            (Some(Photometric::YCbCr), Samples::Bytes(bytes)) => rgb(&bytes, &|pixel| {
                let [y, u, v] = [0, 1, 2].map(|channel| f32::from(pixel[channel]) - 128.0);
                [y + 1.402 * v, y - 0.344 * u - 0.714 * v, y + 1.772 * u].map(|level| (level + 128.5) as u8)
            }),
            (Some(Photometric::CMYK), Samples::Bytes(bytes)) => rgb(&bytes, &|pixel| {
                [0, 1, 2].map(|channel| (u16::from(!pixel[channel]) * u16::from(!pixel[3]) / 255) as u8)
            }),
            (Some(Photometric::BlackIsZero | Photometric::WhiteIsZero | Photometric::RGB), samples) => {
                Still::of_samples(size, channels, samples)
            }
            _ => Err("its colours are neither grey nor RGB".into()),
        }
    }

    /// Returns the number of planes. The decoder panics where the tiles of several planes run over the edge.
    fn read_planes(&mut self, result: &mut DecodingResult) -> Attempt<usize> {
        let layout = self.decoder.image_buffer_layout()?;
        if layout.planes == 1 || self.decoder.get_chunk_type() != ChunkType::Tile {
            return Ok(self.decoder.read_image_to_buffer(result)?.planes);
        }
        let ((width, height), (tile_width, tile_height)) =
            (self.decoder.dimensions()?, self.decoder.chunk_dimensions());
        let sample = usize::from(self.decoder.colortype()?.bit_depth() / 8);
        result.resize_to(&layout, &limits())?;
        let mut buffer = result.as_buffer(0);
        let corners = iproduct!(
            0..layout.planes,
            (0..height).step_by(tile_height as usize),
            (0..width).step_by(tile_width as usize)
        );
        for (index, (plane, top, left)) in (0..).zip(corners) {
            let (mut tile, length) = (self.decoder.read_chunk(index)?, tile_width.min(width - left) as usize * sample);
            for (y, row) in (top..height).zip(tile.as_buffer(0).as_bytes().chunks_exact(length.max(1))) {
                let start = ((plane * height as usize + y as usize) * width as usize + left as usize) * sample;
                buffer
                    .as_bytes_mut()
                    .get_mut(start..start + row.len())
                    .ok_or("its tiles do not fit")?
                    .copy_from_slice(row);
            }
        }
        Ok(layout.planes)
    }

    /// The decoder refuses a palette, but reads its indices if the page is said to be grey.
    fn relabel_as_grey(&mut self, directory: usize) -> Attempt<()> {
        let (count_bytes, entry_bytes, value_at) = if self.decoder.inner().is_big { (8, 20, 12) } else { (2, 12, 8) };
        let low_byte = u64::from(self.decoder.byte_order() == ByteOrder::BigEndian);
        let mut entry = self.decoder.ifd_pointer().ok_or("it has no page")?.0 + count_bytes;
        loop {
            self.decoder.goto_offset_u64(entry)?;
            if self.decoder.read_short()? == Tag::PhotometricInterpretation.to_u16() {
                self.decoder.inner().patch = Some((entry + value_at + low_byte, Photometric::BlackIsZero as u8));
                return Ok(self.decoder.seek_to_image(directory)?);
            }
            entry += entry_bytes;
        }
    }

    fn first(&mut self, tag: Tag, default: u64) -> u64 {
        self.decoder.find_tag_unsigned_vec(tag).ok().flatten().and_then(|all| all.first().copied()).unwrap_or(default)
    }
}

/// Room for the largest frame, in four channels of floats.
fn limits() -> Limits {
    let mut limits = Limits::default();
    [limits.decoding_buffer_size, limits.intermediate_buffer_size] = [16 * MOST_PIXELS; 2];
    limits
}

/// Samples of fewer than eight bits, in rows of `count`, as bytes whose white is 255.
fn unpacked(bytes: &[u8], depth: usize, count: usize) -> Vec<u8> {
    let top = (1 << depth) - 1;
    let sample = |row: &[u8], bit: usize| {
        let pair = usize::from(row[bit / 8]) << 8 | usize::from(row.get(bit / 8 + 1).copied().unwrap_or(0));
        ((pair >> (16 - depth - bit % 8) & top) * 255 / top) as u8
    };
    let rows = bytes.chunks_exact((count * depth).div_ceil(8));
    rows.flat_map(|row| (0..count).map(move |index| sample(row, index * depth))).collect()
}

fn interleaved<T: Copy>(samples: Vec<T>, planes: usize) -> Vec<T> {
    let pixels = samples.len() / planes.max(1);
    if planes <= 1 {
        samples
    } else {
        (0..pixels * planes).map(|at| samples[at % planes * pixels + at / planes]).collect()
    }
}

/// A file that is read with one byte changed.
struct Patched {
    file: BufReader<File>,
    is_big: bool,
    patch: Option<(u64, u8)>,
}

impl Read for Patched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((place, value)) = self.patch else { return self.file.read(buffer) };
        let offset = place.wrapping_sub(self.file.stream_position()?);
        let count = self.file.read(buffer)?;
        buffer[..count].get_mut(offset as usize).into_iter().for_each(|byte| *byte = value);
        Ok(count)
    }
}

impl Seek for Patched {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.file.seek(target)
    }
}
