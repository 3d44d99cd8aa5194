//! Light that the subspace has not learnt yet: a smooth gain and tint, measured on coarse tiles.

use itertools::{iproduct, izip};
use multiversion::multiversion;

use crate::scene::picture::arithmetic::{GLARE, WHITE, clamp, max};
use crate::scene::picture::enlarger::{Between, Enlarger};
use crate::scene::picture::filters::quantile;
use crate::scene::picture::{Grid, channels, channels_mut};
use crate::subspace::median;

/// A square frame has this many tiles a side.
const TILES: f32 = 9.0;
/// Cells sampled along a tile's side.
const SAMPLES: usize = 4;
/// The share of a tile that its gain must explain, to within these levels plus this share of the brightness.
const LEAST_EXPLAINED: f32 = 0.3;
const FIT_FLOOR: f32 = 5.0;
const FIT_SHARE: f32 = 0.08;
/// A tile has half its weight where the logarithm of its gain or its tint is this far from the frame's.
const ODD_GAIN: f32 = 0.6;
const ODD_TINT: f32 = 6.0;
/// The whole frame's vote, in tiles.
const OVERALL_WEIGHT: f32 = 0.2;

/// Gains are multiplied by this to suit the range of [`quantile`].
const GAIN_SCALE: f32 = 64.0;

/// Writes `prediction` in the light of `frame`, judged by the cells that are not `masked`.
pub fn relight(grid: &Grid, frame: &[f32], prediction: &[f32], masked: &[u8], background: &mut [f32]) {
    let side = (((grid.len() as f32).sqrt() / TILES) as usize).max(SAMPLES);
    let (width, height) = (grid.width.div_ceil(side), grid.height.div_ceil(side));
    let (cells, tiles) = (sampled_cells(grid, side), width * height);
    let visible: Vec<f32> = cells.iter().map(|&cell| f32::from(1 - masked[cell])).collect();
    let sample = |plane: &[f32]| cells.iter().map(|&cell| plane[cell]).collect::<Vec<f32>>();
    let (seen, expected) = (channels(frame).map(sample), channels(prediction).map(sample));
    let medians =
        |values: &[f32]| quantile(&izip!(values.chunks(tiles), visible.chunks(tiles)).collect::<Vec<_>>(), 0.5);

    let ratio = |(&seen, &expected)| GAIN_SCALE * (max(seen, 0.0) + GLARE) / (clamp(expected, 0.0, WHITE) + GLARE);
    let ratios: Vec<f32> = izip!(&seen[0], &expected[0]).map(ratio).collect();
    let gains: Vec<f32> = medians(&ratios).iter().map(|gain| gain / GAIN_SCALE).collect();

    // A tile has a weight as far as it is in view and one gain explains it, which an object's pattern prevents.
    let mut weight = vec![0.0; tiles];
    for (seen, expected, visible) in izip!(seen[0].chunks(tiles), expected[0].chunks(tiles), visible.chunks(tiles)) {
        for (weight, seen, expected, visible, gain) in izip!(&mut weight, seen, expected, visible, &gains) {
            let explained = (seen + GLARE - gain * (expected + GLARE)).abs() < FIT_FLOOR + FIT_SHARE * seen;
            *weight += visible * f32::from(explained) / (SAMPLES * SAMPLES) as f32;
        }
    }
    let tints = [1, 2].map(|channel| {
        let tint = |(seen, expected, gain): (&f32, &f32, &f32)| seen - gain * expected;
        medians(&izip!(&seen[channel], &expected[channel], gains.iter().cycle()).map(tint).collect::<Vec<_>>())
    });
    // It has less if its gain or tint is far from the frame's own.
    let [usual_gain, usual_blue, usual_red] =
        [&gains, &tints[0], &tints[1]].map(|field| median(&mut field.clone()).unwrap_or(1.0));
    for (weight, gain, blue, red) in izip!(&mut weight, &gains, &tints[0], &tints[1]) {
        let oddness = (gain / usual_gain).ln().abs() / ODD_GAIN + (blue - usual_blue).hypot(red - usual_red) / ODD_TINT;
        *weight = max(*weight - LEAST_EXPLAINED, 0.0) / (1.0 - LEAST_EXPLAINED) / (1.0 + oddness.powi(4));
    }
    let changes: Vec<f32> = gains.iter().map(|gain| GAIN_SCALE * (gain - 1.0)).collect();
    let fields = [&changes, &tints[0], &tints[1]].map(|field| consensus(field, &weight, width));

    let [mut change, mut blue, mut red] = [0, 1, 2].map(|channel| Enlarger::new(&fields[channel], width, side));
    let [luma, u, v] = channels_mut(background).map(|plane| plane.chunks_exact_mut(grid.width));
    for (y, (luma, u, v)) in izip!(luma, u, v).enumerate() {
        let predicted = |channel: usize| &prediction[channel * grid.len() + y * grid.width..];
        relight_row([predicted(0), predicted(1), predicted(2)], [change.row(y), blue.row(y), red.row(y)], luma, u, v);
    }
}

/// Every tile's first sampled cell, then every tile's second, and so on.
fn sampled_cells(grid: &Grid, side: usize) -> Vec<usize> {
    let along = |count: usize| -> Vec<Vec<usize>> {
        let at = |step: usize, start: usize| start + (2 * step + 1) * side.min(count - start) / (2 * SAMPLES);
        (0..SAMPLES).map(|step| (0..count).step_by(side).map(|start| at(step, start)).collect()).collect()
    };
    let (rows, columns, mut cells) = (along(grid.height), along(grid.width), Vec::new());
    for (rows, columns) in iproduct!(&rows, &columns) {
        rows.iter().for_each(|y| cells.extend(columns.iter().map(|x| y * grid.width + x)));
    }
    cells
}

/// The weighted median of each tile's neighbourhood, in which the whole frame's median has a vote too. That
/// outvotes an object that has just filled a tile, and stands in where all the neighbours are masked.
fn consensus(field: &[f32], weight: &[f32], width: usize) -> Vec<f32> {
    let mut trusted: Vec<f32> =
        izip!(field, weight).filter(|(_, weight)| **weight > 0.1).map(|(&value, _)| value).collect();
    let stride = width + 1;
    let padded = |plane: &[f32]| {
        let mut padded = vec![0.0; plane.len() / width * stride + 2 * stride + 2];
        for (padded, row) in izip!(padded[stride + 1..].chunks_mut(stride), plane.chunks(width)) {
            padded[..width].copy_from_slice(row);
        }
        padded
    };
    let count = field.len() / width * stride;
    let (field, weight) = (padded(field), padded(weight));
    let (overall, overall_weight) = (vec![median(&mut trusted).unwrap_or(0.0); count], vec![OVERALL_WEIGHT; count]);
    let neighbour = |(y, x): (usize, usize)| (&field[y * stride + x..][..count], &weight[y * stride + x..][..count]);
    let votes: Vec<_> = iproduct!(0..3, 0..3).map(neighbour).chain([(&overall[..], &overall_weight[..])]).collect();
    quantile(&votes, 0.5).chunks(stride).flat_map(|row| &row[..width]).copied().collect()
}

#[multiversion(targets = "simd")]
fn relight_row(predicted: [&[f32]; 3], light: [Between; 3], luma: &mut [f32], u: &mut [f32], v: &mut [f32]) {
    let [change, blue, red] = light;
    let cells = izip!(predicted[0], predicted[1], predicted[2], change.values(), blue.values(), red.values());
    for ((own_luma, own_u, own_v, change, blue, red), luma, u, v) in izip!(cells, luma, u, v) {
        let gain = 1.0 + change * (1.0 / GAIN_SCALE);
        *luma = clamp((own_luma + GLARE) * gain - GLARE, 0.0, WHITE);
        *u = own_u * gain + blue;
        *v = own_v * gain + red;
    }
}
