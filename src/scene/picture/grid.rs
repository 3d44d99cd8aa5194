//! The grid of square cells on which frames are analysed.
//!
//! A frame's *vector* holds the mean Y of every cell, row by row, then U, then V, with black and grey at zero,
//! so that a change of exposure only scales it.

use std::ops::Range;

use itertools::izip;
use multiversion::multiversion;

use super::{Image, Picture, Plane, Shift, ZERO};
use crate::{Error, Result};

/// Sums of a cell's column must fit 16 bits.
pub const LARGEST_CELL: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The frame's width and height in pixels.
    pub frame: (usize, usize),
    /// A cell's side in pixels: even, so that it holds whole chroma samples.
    pub cell: usize,
    pub width: usize,
    pub height: usize,
}

impl Grid {
    /// The finest grid with at most `resolution` cells along the frame's shorter side.
    pub fn new(frame: (usize, usize), resolution: usize) -> Self {
        let cell = frame.0.min(frame.1).div_ceil(resolution.max(1)).next_multiple_of(2).clamp(2, LARGEST_CELL);
        Self::with_cell(frame, cell)
    }

    pub fn with_cell(frame: (usize, usize), cell: usize) -> Self {
        // Filters need three cells a side; any beyond the frame repeat its edge.
        Self { frame, cell, width: frame.0.div_ceil(cell).max(3), height: frame.1.div_ceil(cell).max(3) }
    }

    pub fn len(&self) -> usize {
        self.width * self.height
    }

    /// A cell's side in samples of plane `index`.
    pub fn cell_in(&self, index: usize) -> usize {
        if index == 0 { self.cell } else { self.cell / 2 }
    }

    /// A black frame.
    pub fn image(&self) -> Image {
        Image::black(self.frame.0, self.frame.1)
    }

    /// Refuses a frame of another size.
    pub fn check(&self, picture: Picture) -> Result<()> {
        let ((width, height), found) = (self.frame, picture.size());
        if found == self.frame {
            return Ok(());
        }
        Err(Error::Usage(format!("the frame is {} x {}, but the model is for {width} x {height}", found.0, found.1)))
    }

    /// The steps in `luma` across and down at a cell, which is in neither the first row nor the last.
    pub fn edge(&self, luma: &[f32], cell: usize) -> [f32; 2] {
        [luma[cell + 1] - luma[cell - 1], luma[cell + self.width] - luma[cell - self.width]]
    }

    /// Writes `picture`'s vector.
    pub fn sample(&self, picture: Picture, vector: &mut [f32]) {
        let mut sums = vec![0; self.width * self.cell];
        for (index, (plane, cells)) in izip!(picture.planes, vector.chunks_exact_mut(self.len())).enumerate() {
            let side = self.cell_in(index);
            for (y, means) in cells.chunks_exact_mut(self.width).enumerate() {
                average_cells(plane, y, side, ZERO[index].into(), &mut sums[..self.width * side], means);
            }
        }
    }

    /// A cell's pixels: for each row of each plane, the plane, the row and the columns.
    pub fn pixels(self, cell: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        (0..3).flat_map(move |index| {
            let (side, scale) = (self.cell_in(index), self.cell / self.cell_in(index));
            let span = |at: usize, end: usize| {
                (at * side).min(end.div_ceil(scale))..((at + 1) * side).min(end.div_ceil(scale))
            };
            let columns = span(cell % self.width, self.frame.0);
            span(cell / self.width, self.frame.1).map(move |y| (index, y, columns.clone()))
        })
    }

    pub fn copy_cell(self, from: Picture, cell: usize, to: &mut Image) {
        for (index, y, columns) in self.pixels(cell) {
            to.row_mut(index, y)[columns.clone()].copy_from_slice(&from.planes[index].row(y)[columns]);
        }
    }

    /// The stretches of cells that a camera moved by `shift` does not show.
    pub fn unseen(self, shift: Shift) -> impl Iterator<Item = Range<usize>> {
        let edge = move |offset: isize, count: usize| {
            let cells = offset.unsigned_abs().div_ceil(self.cell).min(count);
            if offset > 0 { count - cells..count } else { 0..cells }
        };
        let (columns, rows) = (edge(shift.x, self.width), edge(shift.y, self.height));
        let starts = (0..if columns.is_empty() { 0 } else { self.len() }).step_by(self.width);
        let sides = starts.map(move |start| start + columns.start..start + columns.end);
        sides.chain(std::iter::once(rows.start * self.width..rows.end * self.width))
    }
}

/// The Y, U and V parts of a vector.
pub fn channels(vector: &[f32]) -> [&[f32]; 3] {
    let cells = vector.len() / 3;
    [0, 1, 2].map(|index| &vector[index * cells..][..cells])
}

/// A cell's Y, U and V in a vector.
#[inline]
pub fn colour(vector: &[f32], cell: usize) -> [f32; 3] {
    channels(vector).map(|plane| plane[cell])
}

/// [`channels`], to write to.
pub fn channels_mut(vector: &mut [f32]) -> [&mut [f32]; 3] {
    let (luma, chroma) = vector.split_at_mut(vector.len() / 3);
    let (u, v) = chroma.split_at_mut(luma.len());
    [luma, u, v]
}

#[multiversion(targets = "simd")]
fn average_cells(plane: Plane, y: usize, side: usize, zero: f32, sums: &mut [u16], means: &mut [f32]) {
    #[inline(always)]
    fn across(sums: &[u16], side: usize, zero: f32, means: &mut [f32]) {
        let scale = 1.0 / (side * side) as f32;
        for (mean, cell) in izip!(means, sums.chunks_exact(side)) {
            *mean = cell.iter().map(|&sum| i32::from(sum)).sum::<i32>() as f32 * scale - zero;
        }
    }

    sums.fill(0);
    for row in y * side..(y + 1) * side {
        for (sum, &pixel) in izip!(&mut *sums, plane.row(row)) {
            *sum += u16::from(pixel);
        }
    }
    let last = sums[plane.width - 1];
    sums[plane.width..].fill(last);
    // A constant side lets the compiler turn the inner sum into shuffles.
    match side {
        1 => across(sums, 1, zero, means),
        2 => across(sums, 2, zero, means),
        3 => across(sums, 3, zero, means),
        4 => across(sums, 4, zero, means),
        6 => across(sums, 6, zero, means),
        _ => across(sums, side, zero, means),
    }
}
