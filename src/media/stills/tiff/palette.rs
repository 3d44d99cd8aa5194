//! The decoder refuses a palette, but reads its indices if the page is said to be grey.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tiff::tags::{ByteOrder, PhotometricInterpretation as Photometric, Tag};

use super::{Attempt, Tiff};

impl Tiff {
    pub(super) fn relabel_as_grey(&mut self, directory: usize) -> Attempt<()> {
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
}

/// A file that is read with one byte changed.
pub struct Patched {
    pub file: BufReader<File>,
    pub is_big: bool,
    pub patch: Option<(u64, u8)>,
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
