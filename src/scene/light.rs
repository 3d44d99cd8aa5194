//! Light that the subspace has not learnt yet: a smooth gain and tint, measured on coarse tiles.

use itertools::{iproduct, izip};
use multiversion::multiversion;

use super::filters::{Enlarger, within};
use super::grid::{Grid, channels};
use crate::subspace::median;

/// Tiles along the frame's shorter side.
const TILES: f32 = 8.0;
/// Cells sampled along a tile's side.
const SAMPLES: usize = 5;
/// The share of a tile that must be in view for it to be measured.
const LEAST_VISIBLE: f32 = 0.4;
/// Added to luma before a ratio is taken, so that near-black cells do not give wild ones.
pub const GLARE: f32 = 12.0;
/// Video range spans this many luma levels.
pub const WHITE: f32 = 219.0;

/// Corrects `background` to the light of `frame`, judged by the cells that are not `hidden`.
pub fn relight(grid: &Grid, frame: &[f32], hidden: &[u8], background: &mut [f32]) {
    let side = ((grid.width.min(grid.height) as f32 / TILES) as usize).max(SAMPLES);
    let (width, height) = (grid.width.div_ceil(side), grid.height.div_ceil(side));
    let measured: Vec<Option<[f32; 3]>> = iproduct!(0..height, 0..width)
        .map(|(y, x)| measure(grid, frame, background, hidden, (x * side, y * side), side))
        .collect();
    let tiles = spread(measured, width);

    let fields = [0, 1, 2].map(|channel| tiles.iter().map(|tile| tile[channel]).collect::<Vec<f32>>());
    let [mut gain, mut blue, mut red] = [0, 1, 2].map(|channel| Enlarger::new(&fields[channel], width, side));
    let (luma, chroma) = background.split_at_mut(grid.len());
    let (u, v) = chroma.split_at_mut(grid.len());
    let [luma, u, v] = [luma, u, v].map(|plane| plane.chunks_exact_mut(grid.width));
    for (y, (luma, u, v)) in izip!(luma, u, v).enumerate() {
        relight_row([gain.row(y), blue.row(y), red.row(y)], luma, u, v);
    }
}

/// A tile's median gain, and the median U and V that remain after it.
fn measure(
    grid: &Grid,
    frame: &[f32],
    background: &[f32],
    hidden: &[u8],
    corner: (usize, usize),
    side: usize,
) -> Option<[f32; 3]> {
    let (seen, expected) = (channels(frame), channels(background));
    let along = |start: usize, end: usize| {
        let span = side.min(end - start);
        (0..SAMPLES).map(move |step| start + (2 * step + 1) * span / (2 * SAMPLES))
    };
    let mut cells = [0; SAMPLES * SAMPLES];
    let mut count = 0;
    for (y, x) in iproduct!(along(corner.1, grid.height), along(corner.0, grid.width)) {
        cells[count] = y * grid.width + x;
        count += usize::from(hidden[cells[count]] == 0);
    }
    if (count as f32) < LEAST_VISIBLE * cells.len() as f32 {
        return None;
    }
    let middle = |value: &dyn Fn(usize) -> f32| median(&mut cells.map(value)[..count]);
    let gain = middle(&|cell| (seen[0][cell].max(0.0) + GLARE) / (within(expected[0][cell], 0.0, WHITE) + GLARE))?;
    let tint = |channel: usize| middle(&|cell| seen[channel][cell] - gain * expected[channel][cell]);
    Some([gain, tint(1)?, tint(2)?])
}

/// The median of each tile's measured neighbours, which outvotes an object that has just filled a tile, and
/// reaches further into hidden tiles with each pass.
fn spread(mut tiles: Vec<Option<[f32; 3]>>, width: usize) -> Vec<[f32; 3]> {
    let height = tiles.len() / width;
    let consensus = |tiles: &[Option<[f32; 3]>], index: usize| {
        let near = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
        let (mut values, mut count) = ([[0.0; 9]; 3], 0);
        for (y, x) in iproduct!(near(index / width, height), near(index % width, width)) {
            if let Some(tile) = tiles[y * width + x] {
                (0..3).for_each(|channel| values[channel][count] = tile[channel]);
                count += 1;
            }
        }
        let [gain, blue, red] = values.map(|mut values| median(&mut values[..count]));
        Some([gain?, blue?, red?])
    };
    tiles = (0..tiles.len()).map(|index| consensus(&tiles, index)).collect();
    while tiles.iter().any(Option::is_some) && tiles.iter().any(Option::is_none) {
        tiles = (0..tiles.len()).map(|index| tiles[index].or_else(|| consensus(&tiles, index))).collect();
    }
    tiles.iter().map(|tile| tile.unwrap_or([1.0, 0.0, 0.0])).collect()
}

#[multiversion(targets = "simd")]
fn relight_row(fields: [(&[f32], &[f32], f32); 3], luma: &mut [f32], u: &mut [f32], v: &mut [f32]) {
    let [gains, blues, reds] =
        fields.map(|(upper, lower, share)| izip!(upper, lower).map(move |(a, b)| a + share * (b - a)));
    for (luma, u, v, gain, blue, red) in izip!(luma, u, v, gains, blues, reds) {
        *luma = within((*luma + GLARE) * gain - GLARE, 0.0, WHITE);
        *u = *u * gain + blue;
        *v = *v * gain + red;
    }
}
