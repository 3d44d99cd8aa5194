//! A foreground mask, one bit a pixel.

use std::ops::Range;

use itertools::izip;

use super::picture::Shift;
use super::regions::Run;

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
    pub fn to_bits(&self) -> Vec<u8> {
        let row_bytes = self.width.div_ceil(8);
        let mut bytes = Vec::with_capacity(row_bytes * self.height + 8);
        for y in 0..self.height {
            bytes.extend(self.row(y).iter().flat_map(|word| word.to_be_bytes()));
            bytes.truncate((y + 1) * row_bytes);
        }
        bytes
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> {
        (0..self.height).flat_map(|y| self.spans(y).map(move |x| Run { y, x }))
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

    /// Marks one pixel of the frame, if `on`.
    pub(crate) fn mark(&mut self, x: usize, y: usize, on: bool) {
        self.words[y * self.width.div_ceil(64) + x / 64] |= u64::from(on) << (63 - x % 64);
    }

    /// The mask moved by `shift`. What touches the edge that it leaves is taken to go on.
    pub(crate) fn moved(&self, shift: Shift) -> Self {
        let mut moved = Self::empty(self.width, self.height);
        let along = |x: usize| if x == 0 || x == self.width { x } else { x.saturating_add_signed(shift.x) };
        for y in 0..self.height {
            for span in self.spans(y.saturating_add_signed(-shift.y).min(self.height - 1)) {
                moved.fill(y, along(span.start)..along(span.end));
            }
        }
        moved
    }

    /// Gives each pixel the majority label of its 3 × 3 neighbourhood, 64 pixels at a time.
    pub(crate) fn despeckled(&self) -> Self {
        let add = |a: u64, b: u64, c: u64| (a ^ b ^ c, a & b | c & (a ^ b));
        let mut out = Self::empty(self.width, self.height);
        let count = self.width.div_ceil(64);
        for (y, out) in out.words.chunks_exact_mut(count).enumerate() {
            let rows = [y.saturating_sub(1), y, (y + 1).min(self.height - 1)].map(|y| self.row(y));
            for index in (0..count).filter(|&index| rows.iter().any(|row| row[index] != 0)) {
                let [above, here, below] = rows.map(|row| {
                    let before = if index > 0 { row[index - 1] << 63 } else { row[0] & 1 << 63 };
                    let after = row.get(index + 1).map_or(0, |word| word >> 63);
                    add(row[index] >> 1 | before, row[index], row[index] << 1 | after)
                });
                let (ones, carry) = add(above.0, here.0, below.0);
                let (twos, fours) = add(above.1, here.1, below.1);
                // The count is ones + 2 × (carry + twos) + 4 × fours; five or more is a majority.
                out[index] = fours & (ones | carry | twos) | ones & carry & twos;
            }
        }
        out
    }

    fn row(&self, y: usize) -> &[u64] {
        let count = self.width.div_ceil(64);
        &self.words[y * count..][..count]
    }
}
