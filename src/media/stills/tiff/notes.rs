//! What ImageJ, OME and tifffile note of a stack in its first page.

use std::fs::File;

use tiff::tags::{ByteOrder, Tag};

use super::{Attempt, Raw, Tiff};
use crate::media::npy::Number;

impl Tiff {
    /// Takes the rate, and returns the number of pages, from the description that ImageJ, OME or tifffile has left.
    pub(super) fn read_notes(&mut self) -> Attempt<usize> {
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

    pub(super) fn as_raw(&mut self, file: File, images: usize) -> Attempt<Raw> {
        let (width, height) = self.decoder.dimensions()?;
        let order = if self.decoder.byte_order() == ByteOrder::BigEndian { '>' } else { '<' };
        let kind = ['u', 'i', 'f'].get((self.first(Tag::SampleFormat, 1) as usize).wrapping_sub(1)).unwrap_or(&'u');
        let number = Number::named(&format!("{order}{kind}{}", self.first(Tag::BitsPerSample, 1) / 8));
        let channels = self.first(Tag::SamplesPerPixel, 1) as usize;
        let plain = self.first(Tag::Compression, 1) == 1 && (1..=4).contains(&channels);
        let number = number.filter(|_| plain).ok_or("all but the first of its pages are missing")?;
        Raw::new(file, self.first(Tag::StripOffsets, 0), number, [images, height as usize, width as usize, channels])
    }
}
