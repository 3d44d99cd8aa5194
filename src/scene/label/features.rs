//! What is measured of a pixel on an outline: where it lies between the background and the object nearby.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, i32x16};
use itertools::iproduct;
use ndarray::Array3;

use crate::scene::model::{BackgroundModel, Estimate, PIXEL_FEATURES};
use crate::scene::picture::arithmetic::{CHROMA_WORTH, Vector, squash, window};
use crate::scene::picture::{Picture, Plane, ZERO};

/// An object's colour is taken from this many cells around, which reaches past a blurred edge.
const REACH: usize = 2;

/// The features of every pixel, as features × rows × columns, for training.
pub fn pixel_features(model: &BackgroundModel, estimate: &Estimate, registered: Picture) -> Array3<f32> {
    let (grid, (width, height), plate) = (&model.grid, model.grid.frame, model.plate.image.picture());
    let mut all = Array3::zeros((PIXEL_FEATURES, height, width));
    for (row, column) in iproduct!(0..grid.height, 0..grid.width) {
        let colours = dispatch!(Level::new(), simd => Colours::around(simd, model, estimate, column, row));
        let (right, bottom) = (width.min((column + 1) * grid.cell), height.min((row + 1) * grid.cell));
        for (y, x) in iproduct!((row * grid.cell..bottom).step_by(2), (column * grid.cell..right).step_by(8)) {
            let blocks = [Block::<8>::at(&registered, x, y), Block::at(&plate, x, y)];
            let features = dispatch!(Level::new(), simd => colours.features(simd, &blocks).map(<[f32; 16]>::from));
            for (index, down, across) in iproduct!(0..PIXEL_FEATURES, 0..2.min(bottom - y), 0..8.min(right - x)) {
                all[(index, y + down, x + across)] = features[index][down * 8 + across];
            }
        }
    }
    all
}

/// Sixteen pixels, in rows of `W`.
pub struct Block<const W: usize> {
    luma: [u8; 16],
    chroma: [[u8; 4]; 2],
}

impl<const W: usize> Block<W> {
    /// From `(x, y)` on, where both are even. Pixels outside the picture mean nothing.
    #[inline(always)]
    pub fn at(Picture { planes: [luma, u, v] }: &Picture, x: usize, y: usize) -> Self {
        #[inline(always)]
        fn rows<const N: usize>(plane: &Plane, x: usize, y: usize, width: usize) -> [u8; N] {
            let mut bytes = [0; N];
            for (row, bytes) in bytes.chunks_exact_mut(width).enumerate() {
                bytes.copy_from_slice(&window::<u8, 8>(plane.data, (y + row) * plane.stride + x)[..width]);
            }
            bytes
        }
        Self { luma: rows(luma, x, y, W), chroma: [rows(u, x / 2, y / 2, W / 2), rows(v, x / 2, y / 2, W / 2)] }
    }

    #[inline(always)]
    fn channels<S: Simd>(&self, simd: S) -> [Vector<S>; 3] {
        let shifts = i32x16::from_fn(simd, |lane| 8 * (lane / W / 2 * W / 2 + lane % W / 2) as i32);
        let (u, v) = (i32::from_le_bytes(self.chroma[0]), i32::from_le_bytes(self.chroma[1]));
        [
            Vector::float_from(i32x16::from_fn(simd, |lane| self.luma[lane].into())),
            Vector::float_from(i32x16::splat(simd, u) >> shifts & 255),
            Vector::float_from(i32x16::splat(simd, v) >> shifts & 255),
        ]
    }
}

/// What the pixels of one cell are compared with.
pub struct Colours {
    /// The model's background minus the plate's.
    light: [f32; 3],
    /// The colour of the object nearby, F, and the reciprocal of its distance from the background.
    object: [f32; 3],
    per_contrast: f32,
}

impl Colours {
    #[inline(always)]
    pub fn around<S: Simd>(simd: S, model: &BackgroundModel, estimate: &Estimate, x: usize, y: usize) -> Self {
        let (grid, count, Estimate { frame, background, cues, .. }) = (&model.grid, model.grid.len(), estimate);
        let (left, zero) = (x.saturating_sub(REACH), f32x8::splat(simd, 0.0));
        let inside = f32x8::from_fn(simd, |lane| lane as f32).simd_lt((grid.width.min(x + REACH + 1) - left) as f32);
        let (mut object, mut contrast, mut total) = ([zero; 3], zero, zero);
        for row in y.saturating_sub(REACH)..grid.height.min(y + REACH + 1) {
            let at = row * grid.width + left;
            let load = |plane: &[f32], index: usize| f32x8::simd_from(simd, window(plane, index * count + at));
            // The cells that differ most from the background have the least of it mixed in.
            let size = load(cues, 0) + load(cues, 1) + 1.0;
            let weight = inside.select((size * size) * (size * size), zero);
            for channel in 0..3 {
                object[channel] = weight.mul_add(load(frame, channel), object[channel]);
            }
            (contrast, total) = (weight.mul_add(size, contrast), total + weight);
        }
        let (cell, total) = (y * grid.width + x, total.reduce_sum());
        let sums = [object[0].reduce_sum(), object[1].reduce_sum(), object[2].reduce_sum()];
        Self {
            light: from_fn(|channel| background[channel * count + cell] - model.plate.cells[channel * count + cell]),
            object: from_fn(|channel| sums[channel] / total + f32::from(ZERO[channel])),
            per_contrast: total / contrast.reduce_sum(),
        }
    }

    /// Of each pixel I of the frame's block, with a background B from the plate's: where I lies from B to F, its
    /// distances from both, and whether the first is more than noise.
    #[inline(always)]
    pub fn features<S: Simd, const W: usize>(&self, simd: S, blocks: &[Block<W>; 2]) -> [Vector<S>; PIXEL_FEATURES] {
        let (zero, seen, plate) = (Vector::splat(simd, 0.0), blocks[0].channels(simd), blocks[1].channels(simd));
        let (mut along, mut span, mut from_background, mut from_object) = (zero, zero, zero, zero);
        for channel in 0..3 {
            let residual = seen[channel] - plate[channel] - self.light[channel];
            let lack = -seen[channel] + self.object[channel];
            let (worth, square) = if channel == 0 { (1.0, 1.0) } else { (CHROMA_WORTH, 2.0) };
            along += residual * (residual + lack) * square;
            span += (residual + lack) * (residual + lack) * square;
            from_background += residual.abs() * worth;
            from_object += lack.abs() * worth;
        }
        [
            ((along - span * 0.5) / (span + 25.0)).max(-1.0).min(1.0),
            (from_background * self.per_contrast).min(1.5) - 0.5,
            (from_object * self.per_contrast).min(1.5) - 0.5,
            squash(from_background, 10.0) * 2.0 - 1.0,
        ]
    }
}
