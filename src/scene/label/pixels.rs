//! The mask at full size. A cell that is plainly in or out decides for its pixels; in the others, each pixel is
//! classified by the weights that the network gave the cells around it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use itertools::iproduct;
use ndarray::Array3;

use crate::scene::model::{BackgroundModel, Estimate, PIXEL_FEATURES};
use crate::scene::picture::arithmetic::{CHROMA_WORTH, Vector, max, min, squash};
use crate::scene::picture::{Grid, LANES, Mask, Matte, Picture, Plane, ZERO};

/// A cell whose logit is further than this from 0 is all in or all out.
const CERTAIN: f32 = 3.0;
/// So is one that is in doubt but on no outline: its whole neighbourhood is above the first of these, or below the second.
const ALL_IN: f32 = 0.25;
pub const ALL_OUT: f32 = -1.25;

/// The mask of a frame, given its `registered` picture.
pub fn label_pixels(
    model: &BackgroundModel,
    estimate: &Estimate,
    registered: Picture,
    matte: Option<&mut Matte>,
) -> Mask {
    let mask = dispatch!(Level::new(), simd => classify(simd, model, estimate, registered, matte));
    if estimate.shift.is_zero() { mask } else { mask.moved(estimate.shift) }
}

/// A vector holds [`LANES`] pixels of one row, and then those below them.
#[inline(always)]
fn classify<S: Simd>(
    simd: S,
    model: &BackgroundModel,
    estimate: &Estimate,
    registered: Picture,
    mut matte: Option<&mut Matte>,
) -> Mask {
    let (grid, plate) = (&model.grid, model.plate.image.picture());
    let (mut mask, (width, height)) = (Mask::empty(grid.frame.0, grid.frame.1), grid.frame);
    // The bilinear shares of the cell before, the cell itself and the cell after, at each step along a cell's side.
    let shares = |step: &dyn Fn(usize) -> usize| {
        let offset = Vector::from_fn(simd, |lane| (step(lane) as f32 + 0.5) / grid.cell as f32 - 0.5);
        [(-offset).max(0.0), -offset.abs() + 1.0, offset.max(0.0)]
    };
    let down: Vec<_> = (0..grid.cell).step_by(2).map(|start| shares(&|lane| start + lane / LANES)).collect();
    let across: Vec<_> = (0..grid.cell).step_by(LANES).map(|start| shares(&|lane| start + lane % LANES)).collect();

    let is_solid = |cell: usize| estimate.scores[cell].logit >= CERTAIN;
    for run in estimate.candidates.chunk_by(|&a, &b| b == a + 1 && is_solid(a) && is_solid(b) && b % grid.width > 0) {
        if estimate.scores[run[0]].logit <= -CERTAIN {
            continue;
        }
        let (column, row) = (run[0] % grid.width, run[0] / grid.width);
        let (left, top) = (column * grid.cell, row * grid.cell);
        if left >= width || top >= height {
            continue;
        }
        let (cells, right) = (neighbours(grid, column, row), width.min(left + grid.cell));
        let (mut least, mut most) = (f32::MAX, f32::MIN);
        for cell in cells {
            (least, most) = (min(least, estimate.scores[cell].logit), max(most, estimate.scores[cell].logit));
        }
        if is_solid(run[0]) || least > ALL_IN {
            (top..top + grid.cell).for_each(|y| mask.fill(y, left..left + run.len() * grid.cell));
            continue;
        } else if most < ALL_OUT {
            continue;
        }
        let colours = Colours::around(model, estimate, &cells);
        for (x, across) in (left..right).step_by(LANES).zip(&across) {
            let mut rows = [[Vector::splat(simd, 0.0); 1 + PIXEL_FEATURES]; 3];
            for near in 0..9 {
                for (sum, &weight) in rows[near / 3].iter_mut().zip(&estimate.scores[cells[near]].classifier) {
                    *sum = across[near % 3].mul_add(weight, *sum);
                }
            }
            for (pair, down) in down.iter().enumerate().take((height - top).div_ceil(2)) {
                let (y, count) = (top + 2 * pair, LANES.min(right - x));
                let (features, mut logits) =
                    (colours.features(simd, &registered, &plate, x, y), Vector::splat(simd, 0.0));
                for (row, &share) in rows.iter().zip(down) {
                    let mut sum = row[0];
                    for index in 0..PIXEL_FEATURES {
                        sum = features[index].mul_add(row[1 + index], sum);
                    }
                    logits = sum.mul_add(share, logits);
                }
                let bits = (logits.simd_gt(0.0).to_bitmask() as u16).reverse_bits().to_be_bytes();
                for (half, bits) in bits.into_iter().enumerate().take(height - y) {
                    mask.mark(x, y + half, bits, count);
                    if let Some(matte) = &mut matte {
                        matte.push(y + half, x..x + count, logits.as_slice().as_chunks().0[half]);
                    }
                }
            }
        }
    }
    matte.into_iter().for_each(|matte| matte.shift = estimate.shift);
    mask
}

/// The features of every pixel, as features × rows × columns, for training.
pub fn pixel_features(model: &BackgroundModel, estimate: &Estimate, registered: Picture) -> Array3<f32> {
    let (grid, (width, height), plate) = (&model.grid, model.grid.frame, model.plate.image.picture());
    let mut all = Array3::zeros((PIXEL_FEATURES, height, width));
    for (row, column) in iproduct!(0..grid.height, 0..grid.width) {
        let colours = Colours::around(model, estimate, &neighbours(grid, column, row));
        let (right, bottom) = (width.min((column + 1) * grid.cell), height.min((row + 1) * grid.cell));
        for (y, x) in iproduct!((row * grid.cell..bottom).step_by(2), (column * grid.cell..right).step_by(LANES)) {
            let features = dispatch!(Level::new(), simd => colours.features(simd, &registered, &plate, x, y).map(<[f32; 2 * LANES]>::from));
            for (index, half, lane) in iproduct!(0..PIXEL_FEATURES, 0..2.min(bottom - y), 0..LANES.min(right - x)) {
                all[(index, y + half, x + lane)] = features[index][half * LANES + lane];
            }
        }
    }
    all
}

/// A cell's 3 × 3 neighbourhood, in reading order. Edges repeat.
#[inline(always)]
fn neighbours(grid: &Grid, x: usize, y: usize) -> [usize; 9] {
    let near = |at: usize, count: usize| [at.saturating_sub(1), at, (at + 1).min(count - 1)];
    let ([left, here, right], rows) = (near(x, grid.width), near(y, grid.height));
    let (above, level, below) = (rows[0] * grid.width, rows[1] * grid.width, rows[2] * grid.width);
    [
        above + left,
        above + here,
        above + right,
        level + left,
        level + here,
        level + right,
        below + left,
        below + here,
        below + right,
    ]
}

/// What the pixels of one cell are compared with.
struct Colours {
    /// The model's background minus the plate's.
    light: [f32; 3],
    /// The colour of the object nearby, F, and the reciprocal of its distance from the background.
    object: [f32; 3],
    per_contrast: f32,
}

impl Colours {
    #[inline(always)]
    fn around(model: &BackgroundModel, estimate: &Estimate, cells: &[usize; 9]) -> Self {
        let (count, frame, background, plate) =
            (model.grid.len(), &estimate.frame, &estimate.background, &model.plate.cells);
        let (mut object, mut contrast, mut total) = ([0.0; 3], 0.0, 0.0);
        // The cells that differ most from the background have the least of it mixed in.
        for &cell in cells {
            let size = 1.0 + estimate.cues[cell] + estimate.cues[count + cell];
            let weight = size * size * size * size;
            for (channel, sum) in object.iter_mut().enumerate() {
                *sum += weight * frame[channel * count + cell];
            }
            (contrast, total) = (contrast + weight * size, total + weight);
        }
        let light = |channel: usize| background[channel * count + cells[4]] - plate[channel * count + cells[4]];
        let level = |channel: usize| object[channel] / total + f32::from(ZERO[channel]);
        Self {
            light: [light(0), light(1), light(2)],
            object: [level(0), level(1), level(2)],
            per_contrast: total / contrast,
        }
    }

    /// Of the pixels from `(x, y)` on, each I with a background B: where I lies from B to F, its distances from both,
    /// and whether the first is more than noise.
    #[inline(always)]
    fn features<S: Simd>(
        &self,
        simd: S,
        picture: &Picture,
        plate: &Picture,
        x: usize,
        y: usize,
    ) -> [Vector<S>; PIXEL_FEATURES] {
        let zero = Vector::splat(simd, 0.0);
        let (mut along, mut span, mut from_background, mut from_object) = (zero, zero, zero, zero);
        for channel in 0..3 {
            let seen = pixels(simd, picture, channel, x, y);
            let residual = seen - pixels(simd, plate, channel, x, y) - self.light[channel];
            let lack = -seen + self.object[channel];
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

/// One channel of the pixels from `(x, y)` on, where both are even. Those outside the picture mean nothing.
#[inline(always)]
fn pixels<S: Simd>(simd: S, picture: &Picture, channel: usize, x: usize, y: usize) -> Vector<S> {
    const LUMA: [u32; 16] = [0, 8, 16, 24, 0, 8, 16, 24, 0, 8, 16, 24, 0, 8, 16, 24];
    const CHROMA: [u32; 16] = [0, 0, 8, 8, 16, 16, 24, 24, 0, 0, 8, 8, 16, 16, 24, 24];
    let plane = &picture.planes[channel];
    let (words, shifts) = if channel == 0 {
        let (a, b, c, d) = (word(plane, x, y), word(plane, x + 4, y), word(plane, x, y + 1), word(plane, x + 4, y + 1));
        (u32x16::from_slice(simd, &[a, a, a, a, b, b, b, b, c, c, c, c, d, d, d, d]), LUMA)
    } else {
        (u32x16::splat(simd, word(plane, x / 2, y / 2)), CHROMA)
    };
    Vector::float_from((words >> u32x16::from_slice(simd, &shifts) & 255).bitcast::<fearless_simd::i32x16<S>>())
}

/// The four bytes from `(x, y)` on, with zeros past the end of the plane.
#[inline(always)]
fn word(plane: &Plane, x: usize, y: usize) -> u32 {
    #[cold]
    fn partly(bytes: &[u8], at: usize) -> [u8; 4] {
        std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0))
    }
    let at = y * plane.stride + x;
    u32::from_le_bytes(match plane.data.get(at..at + 4) {
        Some(&[a, b, c, d]) => [a, b, c, d],
        _ => partly(plane.data, at),
    })
}
