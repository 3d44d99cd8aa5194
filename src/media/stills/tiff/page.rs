//! One page's samples, in whatever layout and colours, as a picture.

use itertools::iproduct;
use tiff::decoder::{ChunkType, DecodingResult};
use tiff::tags::{PhotometricInterpretation as Photometric, Tag};

use super::{Tiff, limits};
use crate::media::check_size;
use crate::media::stills::still::{Attempt, Samples, Still};

impl Tiff {
    pub(super) fn decode(&mut self, directory: usize) -> Attempt<Still> {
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
