//! The network's input: how each cell differs from its background, and how much it usually does.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::layers::{Pairs, UNIT};
use crate::scene::model::{BackgroundModel, Estimate};
use crate::scene::picture::arithmetic::{GLARE, Vector, WHITE, squash, window};
use crate::scene::picture::{channels, channels_mut};

pub const FEATURES: usize = 16;
pub const PAIRS: usize = FEATURES / 2;
/// The cells of a row are held this many at a time, a pair of features after another.
pub const BLOCK: usize = 16;
pub type Block = [Pairs; PAIRS];

/// Every feature of every cell, between −1 and 1. Blocks past the grid's edge, and a row that makes the number even, are 0.
#[derive(Clone)]
pub struct Features {
    pub width: usize,
    pub height: usize,
    blocks: Vec<Block>,
}

impl Features {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, blocks: vec![[Pairs::ZERO; PAIRS]; width.div_ceil(BLOCK) * height.next_multiple_of(2)] }
    }

    pub fn row(&self, y: usize) -> &[Block] {
        &self.blocks[y * self.width.div_ceil(BLOCK)..][..self.width.div_ceil(BLOCK)]
    }

    /// As features × rows × columns.
    pub fn planes(&self) -> impl Iterator<Item = f32> {
        itertools::iproduct!(0..FEATURES, 0..self.height, 0..self.width).map(|(feature, y, x)| {
            f32::from((self.row(y)[x / BLOCK][feature / 2].0[x % BLOCK] >> (feature % 2 * 16)) as i16) / UNIT
        })
    }

    #[cfg(test)]
    pub fn set(&mut self, feature: usize, y: usize, x: usize, value: f32) {
        self.blocks[y * self.width.div_ceil(BLOCK) + x / BLOCK][feature / 2].0[x % BLOCK] |=
            i32::from((value * UNIT).round() as i16 as u16) << (feature % 2 * 16);
    }

    /// Also writes the estimate's cues and residual.
    pub fn measure(&mut self, model: &BackgroundModel, estimate: &mut Estimate) {
        dispatch!(Level::new(), simd => measure(simd, model, estimate, &mut self.blocks));
        // What is missing looks like what lies beyond the grid's edge.
        for cells in &estimate.missing {
            let (row, left) = (cells.start / self.width * self.width.div_ceil(BLOCK), cells.start % self.width);
            for x in left..left + cells.len() {
                self.blocks[row + x / BLOCK].iter_mut().for_each(|pairs| pairs.0[x % BLOCK] = 0);
            }
        }
    }
}

#[inline(always)]
fn measure<S: Simd>(simd: S, model: &BackgroundModel, estimate: &mut Estimate, blocks: &mut [Block]) {
    let (width, height) = (model.grid.width, model.grid.height);
    let (frame, background, usual) =
        (channels(&estimate.frame), channels(&estimate.background), channels(&model.noise));
    let [luma_cue, colour_cue, texture_cue] = channels_mut(&mut estimate.cues);
    let lane = Vector::from_fn(simd, |lane| lane as f32);
    for (y, blocks) in blocks.chunks_exact_mut(width.div_ceil(BLOCK)).take(height).enumerate() {
        for (x, block) in (0..).step_by(BLOCK).zip(blocks) {
            let (at, count, column) = (y * width + x, BLOCK.min(width - x), lane + x as f32);
            let (luma, model_luma) = (load(simd, frame[0], at), load(simd, background[0], at));
            let seen = luma.max(0.0).min(WHITE);
            let (residual, gain) = (seen - model_luma, (seen + GLARE) / (model_luma.max(0.0) + GLARE));

            // Colour and texture are measured after the change of brightness too, so a shadow leaves them quiet.
            let (u, model_u) = (load(simd, frame[1], at), load(simd, background[1], at));
            let (v, model_v) = (load(simd, frame[2], at), load(simd, background[2], at));
            let colour = ((u - model_u).abs() + (v - model_v).abs())
                .min((u - gain * model_u).abs() + (v - gain * model_v).abs());

            // The steps to the left, right, above and below. There is none over the grid's edge.
            let (zero, row) = (Vector::splat(simd, 0.0), Vector::splat(simd, y as f32));
            let inside = [
                column.simd_gt(0.0),
                column.simd_lt(width as f32 - 1.0),
                row.simd_gt(0.0),
                row.simd_lt(height as f32 - 1.0),
            ];
            let (mut steps, mut model_steps) = ([zero; 4], [zero; 4]);
            let (mut texture, mut product, mut energy, mut model_energy) = (zero, zero, zero, zero);
            for (side, offset) in [-1, 1, -(width as isize), width as isize].into_iter().enumerate() {
                let there = at.wrapping_add_signed(offset);
                let step = inside[side].select(load(simd, frame[0], there) - luma, zero);
                let model_step = inside[side].select(load(simd, background[0], there) - model_luma, zero);
                texture += (step - model_step).abs().min((step - gain * model_step).abs());
                (product, energy, model_energy) =
                    (product + step * model_step, energy + step * step, model_energy + model_step * model_step);
                (steps[side], model_steps[side]) = (step, model_step);
            }

            // The scales only bring each feature into a useful range.
            let noise = load(simd, usual[0], at);
            let features = [
                squash(residual, 16.0),
                squash(gain - 1.0, 0.3),
                squash(u - model_u, 6.0),
                squash(v - model_v, 6.0),
                squash(residual.abs(), noise * 5.0 + 2.0),
                squash(colour, load(simd, usual[1], at) * 5.0 + 2.0),
                squash(texture, load(simd, usual[2], at) * 5.0 + 6.0),
                // That of the previous frame.
                squash(load(simd, &estimate.residual, at), 16.0),
                squash((residual - load(simd, &model.short_term, at)).abs(), noise * 3.0 + 4.0),
                squash(noise, 3.0),
                model_luma * (1.0 / WHITE) - 0.5,
                squash(gradient(model_steps), 24.0),
                squash(gradient(steps), 24.0),
                // The correlation of the two textures, which no light changes.
                product / (energy * model_energy + 400.0).sqrt(),
                squash(load(simd, &model.activity, at), 6.0),
                squash(model_u.abs() + model_v.abs(), 16.0),
            ];
            let unit = column.simd_lt(width as f32).select(Vector::splat(simd, UNIT), zero);
            for pair in 0..PAIRS {
                block[pair] = Pairs::of(features[2 * pair] * unit, features[2 * pair + 1] * unit);
            }
            store(residual.abs(), &mut luma_cue[at..at + count]);
            store(colour, &mut colour_cue[at..at + count]);
            store(texture, &mut texture_cue[at..at + count]);
            store(residual, &mut estimate.residual[at..at + count]);
        }
    }
}

#[inline(always)]
fn gradient<S: Simd>([left, right, above, below]: [Vector<S>; 4]) -> Vector<S> {
    (right - left).abs() + (below - above).abs()
}

#[inline(always)]
fn load<S: Simd>(simd: S, plane: &[f32], at: usize) -> Vector<S> {
    Vector::simd_from(simd, window(plane, at))
}

#[inline(always)]
fn store<S: Simd>(values: Vector<S>, out: &mut [f32]) {
    if out.len() == BLOCK { values.store_slice(out) } else { out.copy_from_slice(&values.as_slice()[..out.len()]) }
}
