//! TIFF, as cameras, microscopes and ImageJ write it.

mod notes;
mod page;
mod palette;

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use image::metadata::Orientation;
use itertools::Itertools;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use self::palette::Patched;
use super::raw::Raw;
use super::still::{Attempt, Still};
use crate::media::MOST_PIXELS;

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
