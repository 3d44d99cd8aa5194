//! A foreground mask, one bit a pixel.

use std::ops::{Range, RangeInclusive};

use itertools::{iproduct, izip};
use ndarray::Array2;

use super::Homography;
use super::regions::{Run, area, bounds, regions};

/// A connected piece of foreground. Pixels count from 0 at the top left.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// The columns that it reaches over.
    pub columns: Range<usize>,
    /// The rows that it reaches over.
    pub rows: Range<usize>,
    /// Its number of pixels.
    pub area: usize,
    /// The mean x and y of its pixels.
    pub centroid: (f64, f64),
}

impl Object {
    pub(crate) fn of(region: &[Run]) -> Self {
        let ((columns, rows), area) = (bounds(region), area(region));
        let mean = |place: fn(&Run) -> usize| {
            region.iter().map(|run| place(run) * run.x.len()).sum::<usize>() as f64 / (2 * area) as f64
        };
        Self { columns, rows, area, centroid: (mean(|run| run.x.start + run.x.end - 1), mean(|run| 2 * run.y)) }
    }
}

/// Which pixels of a frame are foreground.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    width: usize,
    height: usize,
    /// Whole words for each row, with the leftmost pixel in the highest bit.
    words: Vec<u64>,
}

impl Mask {
    pub(crate) fn empty(width: usize, height: usize) -> Self {
        Self { width, height, words: vec![0; width.div_ceil(64) * height] }
    }

    /// Width and height in pixels.
    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    /// Whether the pixel is foreground. Those outside the frame are not.
    pub fn get(&self, x: usize, y: usize) -> bool {
        x < self.width && y < self.height && self.row(y)[x / 64] >> (63 - x % 64) & 1 == 1
    }

    /// The number of foreground pixels.
    pub fn area(&self) -> usize {
        self.words.iter().filter(|&&word| word != 0).map(|word| word.count_ones() as usize).sum()
    }

    /// Its rows of pixels: 255 for foreground, and otherwise 0.
    pub fn to_array(&self) -> Array2<u8> {
        let mut array = Array2::zeros((self.height, self.width));
        for (y, row) in array.as_slice_mut().unwrap_or_default().chunks_mut(self.width).enumerate() {
            self.spans(y).for_each(|span| row[span].fill(255));
        }
        array
    }

    /// The number of pixels that are foreground in both this mask and `other`, of the same size.
    pub(crate) fn overlap(&self, other: &Self) -> usize {
        izip!(&self.words, &other.words).map(|(a, b)| (a & b).count_ones() as usize).sum()
    }

    /// The stretches of foreground in row `y`, from left to right.
    pub fn spans(&self, y: usize) -> impl Iterator<Item = Range<usize>> {
        let row = if y < self.height { self.row(y) } else { &[] };
        let next = move |from: usize, flip: u64| {
            let masks = std::iter::once(u64::MAX >> (from % 64)).chain(std::iter::repeat(u64::MAX));
            let mut words = izip!(from / 64.., row.get(from / 64..)?, masks);
            words.find_map(|(index, word, mask)| {
                let word = (word ^ flip) & mask;
                (word != 0).then(|| 64 * index + word.leading_zeros() as usize)
            })
        };
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = next(end, 0)?;
            end = next(start, u64::MAX).unwrap_or(self.width);
            Some(start..end)
        })
    }

    /// Rows of packed bits, each padded to a whole byte, as a one-bit image file holds them.
    pub(crate) fn to_bits(&self) -> Vec<u8> {
        let row_bytes = self.width.div_ceil(8);
        let mut bytes = Vec::with_capacity(row_bytes * self.height + 8);
        for y in 0..self.height {
            bytes.extend(self.row(y).iter().flat_map(|word| word.to_be_bytes()));
            bytes.truncate((y + 1) * row_bytes);
        }
        bytes
    }

    /// The connected pieces of the foreground, from the top down.
    pub fn objects(&self) -> Vec<Object> {
        self.regions().iter().map(|region| Object::of(region)).collect()
    }

    /// Clears every pixel that is not set in `watched`, a mask of the same size.
    pub(crate) fn keep_within(&mut self, watched: &Self) {
        izip!(&mut self.words, &watched.words).for_each(|(word, watched)| *word &= watched);
    }

    /// Clears the objects of fewer than `pixels`.
    pub(crate) fn drop_smaller_than(&mut self, pixels: usize) {
        let regions = self.regions();
        self.words.fill(0);
        regions.into_iter().filter(|region| area(region) >= pixels).flatten().for_each(|run| self.fill(run.y, run.x));
    }

    /// A mask of the pixels whose level lies `within`, given rows of this width.
    pub(crate) fn of_levels(width: usize, levels: &[u8], within: RangeInclusive<u8>) -> Self {
        let (mut mask, mut flags) = (Self::empty(width, levels.len() / width), vec![0; width.next_multiple_of(64)]);
        let (low, high) = within.into_inner();
        // The product gathers the low bits of eight bytes into its top byte.
        let byte = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x8040_2010_0804_0201) >> 56;
        for (words, row) in izip!(mask.words.chunks_mut(width.div_ceil(64)), levels.chunks(width)) {
            izip!(&mut flags, row).for_each(|(flag, &level)| *flag = u8::from((low <= level) & (level <= high)));
            for (word, flags) in izip!(words, flags.as_chunks().0.chunks(8)) {
                *word = flags.iter().fold(0, |word, flags| word << 8 | byte(flags));
            }
        }
        mask
    }

    pub(crate) fn regions(&self) -> Vec<Vec<Run>> {
        regions((0..self.height).flat_map(|y| self.spans(y).map(move |x| Run { y, x })).collect())
    }

    /// Marks a stretch of row `y`, as far as it lies in the frame.
    pub(crate) fn fill(&mut self, y: usize, span: Range<usize>) {
        let (mut x, end) = (span.start, span.end.min(self.width));
        let row = y * self.width.div_ceil(64);
        while x < end && y < self.height {
            let count = (64 - x % 64).min(end - x);
            self.words[row + x / 64] |= (u64::MAX << (64 - count)) >> (x % 64);
            x += count;
        }
    }

    /// Marks the `count` pixels from `(x, y)` on, which lie in the frame, where the leading `bits` are set.
    #[inline(always)]
    pub(crate) fn mark(&mut self, x: usize, y: usize, bits: u8, count: usize) {
        let bits = u64::from(bits >> (8 - count)) << (64 - count);
        let word = y * self.width.div_ceil(64) + x / 64;
        self.words[word] |= bits >> (x % 64);
        if x % 64 + count > 64 {
            self.words[word + 1] |= bits << (64 - x % 64);
        }
    }

    /// The mask as a frame of this `size` and `pose` shows it. What comes within `inset` pixels of the frame's edge is
    /// taken to go on.
    pub(crate) fn warped(&self, pose: Homography, size: (usize, usize), inset: usize) -> Self {
        let (mut warped, map) = (Self::empty(size.0, size.1), pose.map());
        let inner = |at: usize, count: usize| at.min(count.saturating_sub(inset + 1)).max(inset) as f32 + 0.5;
        let source = |x: usize, y: usize| map(inner(x, size.0), inner(y, size.1)).map(|at| at as usize);
        let mut stretches = Vec::new();
        for y in 0..size.1 {
            // A stretch of a row stays straight, so it is halved until all that lies between its ends is alike.
            stretches.extend((0..size.0).step_by(256).map(|x| x..size.0.min(x + 256)));
            while let Some(Range { start, end }) = stretches.pop() {
                match self.level_between(source(start, y), source(end - 1, y)) {
                    Some(true) => warped.fill(y, start..end),
                    Some(false) => {}
                    None => stretches.extend([start..start.midpoint(end), start.midpoint(end)..end]),
                }
            }
        }
        warped
    }

    /// Whether the box with these two corner pixels is foreground, if all of it is alike.
    fn level_between(&self, [x, y]: [usize; 2], [other_x, other_y]: [usize; 2]) -> Option<bool> {
        let (level, left, right, bottom) = (self.get(x, y), x.min(other_x), x.max(other_x), y.max(other_y));
        if right >= self.width || bottom >= self.height {
            return ((x, y) == (other_x, other_y) || left >= self.width).then_some(false);
        }
        let is_alike = |(y, word): (usize, usize)| {
            let (first, last) = (left.saturating_sub(64 * word), (right - 64 * word).min(63));
            (self.row(y)[word] ^ 0u64.wrapping_sub(level.into())) & u64::MAX >> first & u64::MAX << (63 - last) == 0
        };
        iproduct!(y.min(other_y)..=bottom, left / 64..=right / 64).all(is_alike).then_some(level)
    }

    fn row(&self, y: usize) -> &[u64] {
        let count = self.width.div_ceil(64);
        &self.words[y * count..][..count]
    }
}
