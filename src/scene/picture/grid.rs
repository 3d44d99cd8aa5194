//! The grid of square cells on which frames are analysed.
//!
//! A frame's *vector* holds the mean Y of every cell, row by row, then U, then V, with black and grey at zero,
//! so that a change of exposure only scales it.

use std::ops::Range;

use glam::DVec2;
use itertools::izip;
use multiversion::multiversion;

use super::homography::extent;
use super::regions::Run;
use super::{Homography, Image, Picture, Plane, ZERO};
use crate::{Error, Result};

/// Sums of a cell's column must fit 16 bits.
pub const LARGEST_CELL: usize = 256;
/// A moving camera's canvas has this share of the frame's width and height on each side.
const MARGIN: f32 = 0.1;
const RIM: f32 = 0.008;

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

    /// The canvas for frames of this grid from a camera that moves.
    pub fn widened(&self) -> Self {
        let widened = |pixels: usize, cells: usize| pixels + 2 * self.cell * (MARGIN * cells as f32).ceil() as usize;
        Self::with_cell((widened(self.frame.0, self.width), widened(self.frame.1, self.height)), self.cell)
    }

    /// The pixels that it has on each side of a `frame` in its middle.
    pub fn margin(&self, frame: &Self) -> DVec2 {
        (extent(self.frame) - extent(frame.frame)) / 2.0
    }

    /// The pose of that frame.
    pub fn centring(&self, frame: &Self) -> Homography {
        Homography::translation(self.margin(frame))
    }

    /// The pixels along a frame's edge that may be dark or smeared, and so do not move with the scene.
    pub fn rim(&self) -> usize {
        (RIM * self.frame.0.max(self.frame.1) as f32).round() as usize
    }

    /// A camera that has moved by fewer pixels than this is still.
    pub fn least_movement(&self) -> f64 {
        0.7 + 0.1 * self.cell as f64
    }

    /// The cell that a place is in.
    #[inline]
    pub fn cell_at(&self, [x, y]: [f32; 2]) -> Option<usize> {
        let is_inside = (0.0..self.frame.0 as f32).contains(&x) && (0.0..self.frame.1 as f32).contains(&y);
        is_inside.then(|| (y as u32 / self.cell as u32) as usize * self.width + (x as u32 / self.cell as u32) as usize)
    }

    /// Writes `picture`'s vector, or as many of its planes as there is room for.
    pub fn sample(&self, picture: Picture, vector: &mut [f32]) {
        let mut sums = vec![0; self.width * self.cell];
        for (index, (plane, cells)) in izip!(picture.planes, vector.chunks_exact_mut(self.len())).enumerate() {
            let side = self.cell_in(index);
            for (y, means) in cells.chunks_exact_mut(self.width).enumerate() {
                average_cells(plane, y, side, ZERO[index].into(), &mut sums[..self.width * side], means);
            }
        }
    }

    /// The pixels of a run of cells in plane `index`: each row, with its columns.
    pub fn rows(self, run: &Run, index: usize) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let (side, scale) = (self.cell_in(index), if index == 0 { 1 } else { 2 });
        let span = |cells: Range<usize>, end: usize| {
            (cells.start * side).min(end.div_ceil(scale))..(cells.end * side).min(end.div_ceil(scale))
        };
        let columns = span(run.x.clone(), self.frame.0);
        span(run.y..run.y + 1, self.frame.1).map(move |y| (y, columns.clone()))
    }

    /// A cell's pixels: for each row of each plane, the plane, the row and the columns.
    pub fn pixels(self, cell: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let run = Run { y: cell / self.width, x: cell % self.width..cell % self.width + 1 };
        (0..3).flat_map(move |index| self.rows(&run, index).map(move |(y, columns)| (index, y, columns)))
    }

    pub fn copy_cell(self, from: Picture, cell: usize, to: &mut Image) {
        for (index, y, columns) in self.pixels(cell) {
            to.row_mut(index, y)[columns.clone()].copy_from_slice(&from.planes[index].row(y)[columns]);
        }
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
