//! The background behind the objects in view, carried through a change of light or of night mode.

use itertools::iproduct;
use ndarray::{Array1, Array2};

use crate::scene::model::{BackgroundModel, Estimate};
use crate::scene::picture::grid::colour;
use crate::scene::picture::light::relight;
use crate::scene::picture::{Image, channels, channels_mut};
use crate::scene::render::Background;
use crate::subspace::{Projector, Thresholds};

const SAMPLED_CELLS: usize = 2000;
/// Each of Y, U, V and 1, times each term of a quadratic in the place.
const TERMS: usize = 24;

/// The plate as the frame would show it: each channel is a mixture of the old ones, which varies smoothly over the frame.
pub fn carried(model: &BackgroundModel, estimate: &Estimate) -> Image {
    let BackgroundModel { grid, plate, .. } = model;
    let terms = |cell: usize| {
        let [y, u, v] = colour(&plate.cells, cell);
        let [across, down] = [(cell % grid.width, grid.width), (cell / grid.width, grid.height)]
            .map(|(at, count)| 2.0 * at as f32 / count as f32 - 1.0);
        let places = [1.0, across, down, across * across, across * down, down * down];
        iproduct!([y, u, v, 64.0], places).map(|(level, place)| level * place)
    };
    let clear = (0..grid.len()).step_by((grid.len() / SAMPLED_CELLS) | 1);
    let clear: Vec<usize> = clear.filter(|&cell| estimate.update_mask[cell] == 0).collect();
    let rows = Array2::from_shape_vec((clear.len(), TERMS), clear.iter().flat_map(|&cell| terms(cell)).collect());
    let projector = Projector::new(rows.unwrap_or_default().t().as_standard_layout().into_owned());

    let (mut mixed, mut lit) = (vec![0.0; 3 * grid.len()], vec![0.0; 3 * grid.len()]);
    for (seen, mixed) in channels(&estimate.frame).into_iter().zip(channels_mut(&mut mixed)) {
        let seen: Array1<f32> = clear.iter().map(|&cell| seen[cell]).collect();
        let fit = projector.recover(seen.view(), &vec![1.0; clear.len()], Thresholds::clipping(2.0, 1.0), None).0;
        for (cell, level) in mixed.iter_mut().enumerate() {
            let sum: f32 = terms(cell).zip(&fit.coefficients).map(|(term, &weight)| term * weight as f32).sum();
            *level = sum.clamp(-255.0, 255.0);
        }
    }
    relight(grid, &estimate.frame, &mixed, &estimate.update_mask, &mut lit);
    Background::new(model, &lit, estimate.pose).image()
}
