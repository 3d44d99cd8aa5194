//! Frames that lie uncompressed in a file: a NumPy array, or an ImageJ stack that describes only its first page.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ndarray::{Array3, ShapeBuilder};

use super::still::{Attempt, Samples, Still};
use crate::media::check_size;
use crate::media::npy::{Number, read_header};

/// An array in Fortran's order has each frame spread over the whole file, which is read this much at a time.
const HELD_BYTES: usize = 1 << 26;

pub struct Raw {
    file: File,
    start: u64,
    number: Number,
    /// Frames, rows, columns and channels.
    shape: [usize; 4],
    /// In Fortran's order, the first of the frames last gathered, and their bytes.
    gathered: Option<(usize, Vec<Vec<u8>>)>,
}

impl Raw {
    pub(super) fn new(file: File, start: u64, number: Number, shape: [usize; 4]) -> Attempt<Self> {
        check_size((shape[2], shape[1]))?;
        let mut raw = Self { file, start, number, shape, gathered: None };
        // One frame past the end of the file is enough to tell that it is cut off.
        let present = raw.file.metadata()?.len().saturating_sub(start) / raw.frame_bytes() as u64;
        raw.shape[0] = shape[0].min(present as usize + 1);
        Ok(raw)
    }

    /// `None` if the array has two axes or fewer, and so is no video.
    pub fn open_array(path: &Path) -> Attempt<Option<Self>> {
        let mut file = File::open(path)?;
        let header = read_header(&mut file)?;
        let shape = match header.shape[..] {
            [] | [_] | [_, _] => return Ok(None),
            [frames @ 1..=usize::MAX, rows, columns @ 5..=usize::MAX] => [frames, rows, columns, 1],
            [frames @ 1..=usize::MAX, rows, columns, channels @ (1 | 3 | 4)] => [frames, rows, columns, channels],
            _ => Err(format!("its shape is {:?}; a video's is frames x height x width, then RGB", header.shape))?,
        };
        let start = file.stream_position()?;
        let raw = Self::new(file, start, Number::of(&header)?, shape)?;
        let gathered = header.layout.is_fortran().then(|| (0, Vec::new()));
        if gathered.is_some() && raw.shape != shape {
            return Err("it is cut off".into());
        }
        Ok(Some(Self { gathered, ..raw }))
    }

    pub fn count(&self) -> usize {
        self.shape[0]
    }

    pub fn read(&mut self, index: usize) -> Attempt<Still> {
        let [_, rows, columns, channels] = self.shape;
        let (bytes, mut values) = (self.bytes(index)?, Vec::new());
        (self.number.decode)(&bytes, &mut values);
        if self.gathered.is_some() {
            values = Array3::from_shape_vec((rows, columns, channels).f(), values)?.iter().copied().collect();
        }
        let samples = match self.number.name {
            "u1" | "b1" => Samples::Bytes(values.iter().map(|&value| value as u8).collect()),
            "u2" => Samples::Words(values.iter().map(|&value| value as u16).collect()),
            _ => Samples::Numbers(values.iter().map(|&value| value as f32).collect()),
        };
        Still::of_samples((columns as u32, rows as u32), channels, samples)
    }

    fn bytes(&mut self, index: usize) -> Attempt<Vec<u8>> {
        let (length, item, count) = (self.frame_bytes(), self.number.bytes, self.count());
        let Some((first, frames)) = &mut self.gathered else {
            let mut bytes = vec![0; length];
            self.file.read_exact_at(&mut bytes, self.start + (index * length) as u64)?;
            return Ok(bytes);
        };
        if !(*first..*first + frames.len()).contains(&index) {
            let mut gathered = vec![Vec::new(); (HELD_BYTES / length).clamp(1, count - index)];
            let mut history = vec![0; gathered.len() * item];
            for sample in 0..length / item {
                self.file.read_exact_at(&mut history, self.start + ((sample * count + index) * item) as u64)?;
                gathered.iter_mut().zip(history.chunks(item)).for_each(|(frame, value)| frame.extend(value));
            }
            (*first, *frames) = (index, gathered);
        }
        Ok(frames[index - *first].clone())
    }

    fn frame_bytes(&self) -> usize {
        self.shape[1..].iter().product::<usize>() * self.number.bytes
    }
}
