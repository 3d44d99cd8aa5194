//! The background at full size: a sharp picture of the empty scene, plus the enlarged difference between the
//! model's cells and that picture's own.

use itertools::izip;
use multiversion::multiversion;

use crate::scene::picture::arithmetic::rounded;
use crate::scene::picture::enlarger::{Between, Enlarger};
use crate::scene::picture::filters::filter_3x3;
use crate::scene::picture::{Canvas, Grid, Image, Picture, ZERO, channels};

/// A cell's pixels average about this many sightings.
const SIGHTINGS: u8 = 6;
/// When the model is this many levels from the plate, the plate's detail there is out of date.
const STALE: f32 = 8.0;

#[derive(Clone)]
pub struct Plate {
    pub grid: Grid,
    pub image: Image,
    /// The vector of `image`.
    pub cells: Vec<f32>,
    sightings: Vec<u8>,
}

impl Plate {
    /// A plate with no more detail than the vector `background`.
    pub fn new(grid: &Grid, background: &[f32]) -> Self {
        let mut blurred = grid.image();
        Self::of(grid, grid.image()).render(background, &mut blurred.canvas());
        Self { sightings: vec![0; grid.len()], ..Self::of(grid, blurred) }
    }

    /// A plate that shows `image`.
    pub fn of(grid: &Grid, image: Image) -> Self {
        let mut cells = vec![0.0; 3 * grid.len()];
        grid.sample(image.picture(), &mut cells);
        Self { grid: *grid, image, cells, sightings: vec![SIGHTINGS; grid.len()] }
    }

    /// The plate with `picture` blended in, except where that is `masked`.
    ///
    /// It is first brought into the light of `background`, so that no seam shows. Cells that this changes a lot have
    /// out-of-date detail, and their next sighting replaces it.
    pub fn refreshed(&self, background: &[f32], picture: Picture, masked: &[u8]) -> Self {
        let fresh: Vec<u8> = izip!(channels(&self.cells)[0], background)
            .map(|(own, model)| u8::from((own - model).abs() < STALE))
            .collect();
        // The enlargement spills into the neighbours.
        let mut kept = vec![0; fresh.len()];
        filter_3x3(&fresh, self.grid.width, u8::min, &mut kept);
        let sightings = izip!(&self.sightings, kept).map(|(sightings, kept)| sightings * kept).collect();
        let mut plate = Self { grid: self.grid, image: self.grid.image(), cells: self.cells.clone(), sightings };
        self.render(background, &mut plate.image.canvas());
        plate.blend(picture, masked);
        plate
    }

    /// Averages `picture` in, except where it is `masked`.
    pub fn blend(&mut self, picture: Picture, masked: &[u8]) {
        let grid = self.grid;
        let (mut rates, mut widened) = (vec![0; grid.width], vec![0; grid.width * grid.cell]);
        for (y, (sightings, masked)) in
            izip!(self.sightings.chunks_mut(grid.width), masked.chunks(grid.width)).enumerate()
        {
            for (rate, sightings, &masked) in izip!(&mut rates, sightings, masked) {
                *sightings = (*sightings + 1 - masked).min(SIGHTINGS);
                *rate = rounded(f32::from(128 - 128 * masked) / f32::from((*sightings).max(1)));
            }
            for (index, (pixels, plane)) in izip!(&mut self.image.planes, picture.planes).enumerate() {
                let side = grid.cell_in(index);
                if index < 2 {
                    (0..side).for_each(|offset| {
                        izip!(widened[offset..].iter_mut().step_by(side), &rates).for_each(|(wide, &rate)| *wide = rate)
                    });
                }
                for (y, row) in pixels.chunks_exact_mut(plane.width).enumerate().skip(y * side).take(side) {
                    blend_row(plane.row(y), &widened, row);
                }
            }
        }
        grid.sample(self.image.picture(), &mut self.cells);
    }

    /// Lets the next sightings soon replace its detail.
    pub fn distrust(&mut self) {
        self.sightings.fill(1);
    }

    /// Takes a cell's pixels from `picture`.
    pub fn set(&mut self, cell: usize, picture: Picture) {
        self.grid.copy_cell(picture, cell, &mut self.image);
        self.measure(cell);
    }

    /// Exchanges a cell's pixels with those of `other`.
    pub fn exchange(&mut self, cell: usize, other: &mut Image) {
        for (index, y, columns) in self.grid.pixels(cell) {
            self.image.row_mut(index, y)[columns.clone()].swap_with_slice(&mut other.row_mut(index, y)[columns]);
        }
        self.measure(cell);
    }

    /// Brings a cell up to date with its new pixels.
    fn measure(&mut self, cell: usize) {
        let mut sums = [(0, 0); 3];
        for (index, y, columns) in self.grid.pixels(cell) {
            let own = &self.image.row_mut(index, y)[columns];
            sums[index] =
                (sums[index].0 + own.iter().map(|&pixel| usize::from(pixel)).sum::<usize>(), sums[index].1 + own.len());
        }
        for (index, (sum, count)) in sums.into_iter().enumerate().filter(|(_, (_, count))| *count > 0) {
            self.cells[index * self.grid.len() + cell] = sum as f32 / count as f32 - f32::from(ZERO[index]);
        }
        self.sightings[cell] = 1;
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
fn render_row(plate: &[u8], change: Between, out: &mut [u8]) {
    for (&pixel, change, out) in izip!(plate, change.values(), out) {
        *out = (i16::from(pixel) + rounded(change)).clamp(0, 255) as u8;
    }
}
