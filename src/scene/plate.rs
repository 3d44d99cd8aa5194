//! The background at full size: a sharp picture of the empty scene, plus the enlarged difference between the
//! model's cells and that picture's own.

use std::ops::Range;

use itertools::izip;
use multiversion::multiversion;

use super::filters::{Enlarger, rounded};
use super::grid::Grid;
use super::picture::{Canvas, Image, Picture};

/// A cell's pixels average about this many sightings.
const SIGHTINGS: u8 = 6;
/// When the model is this many levels from the plate, the plate's detail there is out of date.
const STALE: f32 = 16.0;

#[derive(Clone)]
pub struct Plate {
    grid: Grid,
    pub image: Image,
    /// The vector of `image`.
    pub cells: Vec<f32>,
    sightings: Vec<u8>,
}

impl Plate {
    /// A plate with no more detail than the vector `background`.
    pub fn new(grid: &Grid, background: &[f32]) -> Self {
        let mut plate = Self::of(grid, Image::black(grid.frame.0, grid.frame.1));
        let mut blurred = plate.image.clone();
        plate.render(background, &mut blurred.canvas());
        plate = Self::of(grid, blurred);
        plate.sightings.fill(0);
        plate
    }

    /// A plate that shows `image`.
    pub fn of(grid: &Grid, image: Image) -> Self {
        let mut cells = vec![0.0; 3 * grid.len()];
        grid.sample(image.picture(), 0..grid.height, &mut cells);
        Self { grid: *grid, image, cells, sightings: vec![SIGHTINGS; grid.len()] }
    }

    /// Marks the cells in these rows that `background` has left behind, so that their next sighting replaces them.
    pub fn expire(&mut self, background: &[f32], rows: Range<usize>) {
        let span = rows.start * self.grid.width..rows.end * self.grid.width;
        for (sightings, own, model) in
            izip!(&mut self.sightings[span.clone()], &self.cells[span.clone()], &background[span])
        {
            *sightings = if (own - model).abs() > STALE { 0 } else { *sightings };
        }
    }

    /// Averages `picture` into these rows of cells, except where it is `hidden`.
    pub fn blend(&mut self, picture: Picture, hidden: &[u8], rows: Range<usize>) {
        let grid = self.grid;
        let (mut rates, mut widened) = (vec![0; grid.width], vec![0; grid.width * grid.cell]);
        for y in rows.clone() {
            let span = y * grid.width..(y + 1) * grid.width;
            for (rate, sightings, &hidden) in izip!(&mut rates, &mut self.sightings[span.clone()], &hidden[span]) {
                *sightings = (*sightings + 1 - hidden).min(SIGHTINGS);
                *rate = if hidden == 1 { 0 } else { 128 / i16::from(*sightings) };
            }
            for (index, (pixels, plane)) in izip!(&mut self.image.planes, picture.planes).enumerate() {
                let side = grid.cell_in(index);
                izip!(widened.chunks_exact_mut(side), &rates).for_each(|(cell, &rate)| cell.fill(rate));
                for (y, row) in pixels.chunks_exact_mut(plane.width).enumerate().skip(y * side).take(side) {
                    blend_row(plane.row(y), &widened, row);
                }
            }
        }
        grid.sample(self.image.picture(), rows, &mut self.cells);
    }

    /// Draws the plate in the light of the vector `background`.
    pub fn render(&self, background: &[f32], out: &mut Canvas) {
        let grid = &self.grid;
        let change: Vec<f32> = izip!(background, &self.cells).map(|(model, own)| model - own).collect();
        let planes = izip!(self.image.picture().planes, change.chunks_exact(grid.len()));
        for (index, (plane, change)) in planes.enumerate() {
            let mut change = Enlarger::new(change, grid.width, grid.cell_in(index));
            for (y, out) in out.rows(index).enumerate() {
                render_row(plane.row(y), change.row(y), out);
            }
        }
    }
}

/// Moves each pixel of `plate` towards the frame's by its rate, out of 128.
#[multiversion(targets = "simd")]
fn blend_row(frame: &[u8], rates: &[i16], plate: &mut [u8]) {
    for (&seen, rate, pixel) in izip!(frame, rates, plate) {
        let own = i16::from(*pixel);
        *pixel = (own + (((i16::from(seen) - own) * rate + 64) >> 7)) as u8;
    }
}

#[multiversion(targets = "simd")]
fn render_row(plate: &[u8], change: (&[f32], &[f32], f32), out: &mut [u8]) {
    let (upper, lower, share) = change;
    for (&pixel, upper, lower, out) in izip!(plate, upper, lower, out) {
        *out = (i16::from(pixel) + rounded(upper + share * (lower - upper))).clamp(0, 255) as u8;
    }
}
