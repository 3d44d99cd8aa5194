//! The picture on which most samples agree, tile by tile.
//!
//! A background comes back exactly, and a passing object only roughly. So the mode finds a place that was clear a
//! tenth of the time, where a median needs half.

use itertools::{Itertools, izip};

use crate::scene::picture::Grid;
use crate::scene::picture::filters::{distances, filter_3x3};

/// A tile's side, in cells.
const TILE: usize = 4;
/// Two tiles agree to within these levels, plus this share of their texture. Plain ones agree by chance, so must do so closely.
const TOLERANCE: f32 = 2.0;
const TEXTURE_TOLERANCE: f32 = 0.15;

#[derive(Clone)]
pub struct Consensus {
    pub vector: Vec<f32>,
    /// Each sample's share in each cell.
    pub weights: Vec<Vec<f32>>,
}

impl Consensus {
    pub fn of(grid: &Grid, samples: &[&[f32]]) -> Self {
        let (across, mut plane) = (grid.width.div_ceil(TILE), vec![0.0; grid.len()]);
        let tiles: Vec<usize> =
            (0..grid.len()).map(|cell| cell / grid.width / TILE * across + cell % grid.width / TILE).collect();
        let mut apart = |a: &[f32], b: &[f32]| {
            distances(a, b, &mut plane);
            tile_means(grid, &plane)
        };
        let tolerances = samples.iter().map(|sample| {
            let diagonal = (0..sample.len())
                .map(|entry| sample[entry.saturating_sub(grid.width + 1).max(entry / grid.len() * grid.len())]);
            apart(sample, &diagonal.collect_vec())
                .iter()
                .map(|texture| TOLERANCE + TEXTURE_TOLERANCE * texture)
                .collect_vec()
        });
        let tolerances = tolerances.collect_vec();

        let mut votes = vec![vec![0.3; tolerances[0].len()]; samples.len()];
        for [a, b] in (0..samples.len()).array_combinations() {
            let apart = apart(samples[a], samples[b]);
            for own in [a, b] {
                izip!(&mut votes[own], &apart, &tolerances[own])
                    .for_each(|(votes, d, scale)| *votes += kernel(d / scale));
            }
        }
        // The product over a neighbourhood, so that the tiles that are chosen join up.
        for votes in &mut votes {
            let mut spread = votes.iter().map(|votes| votes.ln()).collect_vec();
            filter_3x3(&spread, across, |a, b| a + b, votes);
            filter_3x3(votes, across, |a, b| a + b, &mut spread);
            *votes = spread;
        }
        let best = |tile: usize| votes.iter().position_max_by(|a, b| a[tile].total_cmp(&b[tile])).unwrap_or(0);
        let best = (0..votes[0].len()).map(best).collect_vec();
        let mode = izip!(0..3 * grid.len(), tiles.iter().cycle()).map(|(entry, &tile)| samples[best[tile]][entry]);
        let mode = mode.collect_vec();

        // The mean of the samples near the mode. On water none is near, and so all count.
        let mut shares = samples.iter().map(|sample| apart(sample, &mode)).collect_vec();
        for tile in 0..best.len() {
            let nearest = shares.iter().map(|apart| apart[tile]).k_smallest_by(3, f32::total_cmp);
            let scale = nearest.fold(2.0 * TOLERANCE, f32::max);
            let total: f32 = shares.iter().map(|apart| kernel(apart[tile] / scale)).sum();
            shares.iter_mut().for_each(|apart| apart[tile] = kernel(apart[tile] / scale) / total);
        }
        let weights = shares.iter().map(|shares| tiles.iter().map(|&tile| shares[tile]).collect_vec()).collect_vec();
        let mut vector = vec![0.0; 3 * grid.len()];
        izip!(samples, &weights).for_each(|(sample, weights)| add_weighted(sample, weights, &mut vector));
        Self { vector, weights }
    }
}

/// Adds each of several `planes` to its sum, with the same weights.
pub fn add_weighted(planes: &[f32], weights: &[f32], sums: &mut [f32]) {
    for (plane, sums) in izip!(planes.chunks(weights.len()), sums.chunks_mut(weights.len())) {
        izip!(plane, weights, sums).for_each(|(value, weight, sum)| *sum += weight * value);
    }
}

fn kernel(distance: f32) -> f32 {
    (1.0 + distance * distance).powi(-2)
}

fn tile_means(grid: &Grid, plane: &[f32]) -> Vec<f32> {
    let (mut means, mut columns) = (Vec::new(), vec![0.0; grid.width]);
    for band in plane.chunks(TILE * grid.width) {
        columns.fill(0.0);
        band.chunks(grid.width).for_each(|row| izip!(&mut columns, row).for_each(|(sum, value)| *sum += value));
        let rows = band.len() / grid.width;
        means.extend(columns.chunks(TILE).map(|sums| sums.iter().sum::<f32>() / (rows * sums.len()) as f32));
    }
    means
}
