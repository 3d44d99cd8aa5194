//! The mask at full size. A cell that is plainly in or out decides for its pixels; in the others, each pixel is
//! classified by the weights that the network gave the cells around it.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use itertools::izip;

use super::features::{Block, Colours};
use crate::scene::model::{BackgroundModel, Estimate, PIXEL_FEATURES};
use crate::scene::picture::arithmetic::{Vector, max, min, window};
use crate::scene::picture::{Grid, Mask, Matte, Picture};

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
    mut matte: Option<&mut Matte>,
) -> Mask {
    let grid = &model.grid;
    let mut mask = Mask::empty(grid.frame.0, grid.frame.1);
    let outline = fill_solid_cells(grid, estimate, &mut mask);
    dispatch!(Level::new(), simd => match grid.cell {
        ..=4 => classify::<_, 4>(simd, model, estimate, registered, &outline, &mut mask, matte.as_deref_mut()),
        _ => classify::<_, 8>(simd, model, estimate, registered, &outline, &mut mask, matte.as_deref_mut()),
    });
    if model.is_at_rest(estimate.pose) {
        return mask;
    }
    let in_frame = mask.warped(estimate.pose, model.frame.frame, model.frame.rim() + grid.cell);
    if let Some(matte) = matte {
        matte.registered = Some((mask, estimate.pose));
    }
    in_frame
}

/// Marks the cells that are all in, and returns the column and row of each that is on an outline.
fn fill_solid_cells(
    grid: &Grid,
    Estimate { candidates, scores, .. }: &Estimate,
    mask: &mut Mask,
) -> Vec<(usize, usize)> {
    let (mut outline, mut solid, mut row) = (Vec::new(), 0..0, 0);
    let mut fill = |row: usize, columns: Range<usize>| {
        let rows = row * grid.cell..(row + 1) * grid.cell;
        rows.for_each(|y| mask.fill(y, columns.start * grid.cell..columns.end * grid.cell));
    };
    for &cell in candidates.iter().filter(|&&cell| scores[cell].logit > -CERTAIN) {
        if cell >= (row + 1) * grid.width {
            fill(std::mem::replace(&mut row, cell / grid.width), std::mem::take(&mut solid));
        }
        let column = cell - row * grid.width;
        let (least, most) = match scores[cell].logit {
            logit @ CERTAIN.. => (logit, logit),
            logit => (neighbours(grid, column, row).iter().map(|&near| scores[near].logit))
                .fold((logit, logit), |(least, most), logit| (min(least, logit), max(most, logit))),
        };
        if least > ALL_IN && solid.end == column {
            solid.end += 1;
        } else if least > ALL_IN {
            fill(row, std::mem::replace(&mut solid, column..column + 1));
        } else if most >= ALL_OUT && column * grid.cell < grid.frame.0 && row * grid.cell < grid.frame.1 {
            outline.push((column, row));
        }
    }
    fill(row, solid);
    outline
}

/// Classifies the pixels of the `outline`'s cells, in blocks that are `W` wide.
#[inline(always)]
fn classify<S: Simd, const W: usize>(
    simd: S,
    model: &BackgroundModel,
    estimate: &Estimate,
    registered: Picture,
    outline: &[(usize, usize)],
    mask: &mut Mask,
    mut matte: Option<&mut Matte>,
) {
    let (grid, (width, height), plate) = (&model.grid, model.grid.frame, model.plate.image.picture());
    // Each block's offset along a cell's side, and there the bilinear shares of the cell before, itself and the one after.
    let shares = |start: usize, step: fn(usize) -> usize| {
        let offset = Vector::from_fn(simd, |lane| ((start + step(lane)) as f32 + 0.5) / grid.cell as f32 - 0.5);
        (start, [(-offset).max(0.0), -offset.abs() + 1.0, offset.max(0.0)])
    };
    let down: Vec<_> = (0..grid.cell).step_by(16 / W).map(|start| shares(start, |lane| lane / W)).collect();
    let across: Vec<_> = (0..grid.cell).step_by(W).map(|start| shares(start, |lane| lane % W)).collect();

    let (mut colours, mut blocks) = (Vec::new(), Vec::new());
    for outline in outline.chunk_by(|a, b| a.1 == b.1) {
        // Few of these loads are in the cache. In loops of their own, many can wait at once.
        colours.clear();
        blocks.clear();
        for &(column, row) in outline {
            for (x, _) in &across {
                for (y, _) in &down {
                    let (x, y) = (column * grid.cell + x, row * grid.cell + y);
                    blocks.push([Block::<W>::at(&registered, x, y), Block::at(&plate, x, y)]);
                }
            }
        }
        for &(column, row) in outline {
            colours.push(Colours::around(simd, model, estimate, column, row));
        }

        let mut blocks = blocks.iter();
        for (&(column, row), colours) in izip!(outline, &colours) {
            let (cells, left, top) = (neighbours(grid, column, row), column * grid.cell, row * grid.cell);
            let (right, bottom) = (width.min(left + grid.cell), height.min(top + grid.cell));
            for (x, across) in &across {
                let mut rows = [[Vector::splat(simd, 0.0); 1 + PIXEL_FEATURES]; 3];
                for near in 0..9 {
                    for (sum, &weight) in rows[near / 3].iter_mut().zip(&estimate.scores[cells[near]].classifier) {
                        *sum = across[near % 3].mul_add(weight, *sum);
                    }
                }
                for ((y, down), blocks) in down.iter().zip(&mut blocks) {
                    let (features, mut logits) = (colours.features(simd, blocks), Vector::splat(simd, 0.0));
                    for (row, &share) in rows.iter().zip(down) {
                        let mut sum = row[0];
                        for index in 0..PIXEL_FEATURES {
                            sum = features[index].mul_add(row[1 + index], sum);
                        }
                        logits = sum.mul_add(share, logits);
                    }
                    let columns = left + x..right.min(left + x + W);
                    let bits = (logits.simd_gt(0.0).to_bitmask() as u16).reverse_bits();
                    for (step, y) in (top + y..bottom).take(if columns.is_empty() { 0 } else { 16 / W }).enumerate() {
                        mask.mark(columns.start, y, (bits << (step * W) >> 8) as u8, columns.len());
                        if let Some(matte) = &mut matte {
                            matte.push(y, columns.clone(), window(logits.as_slice(), step * W));
                        }
                    }
                }
            }
        }
    }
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
