//! What the camera saw before it turned away, and mosaics of that.

use std::sync::Arc;

use glam::dvec2;
use itertools::{Itertools, izip};

use super::{BackgroundModel, CUES, Plate};
use crate::scene::picture::arithmetic::GLARE;
use crate::scene::picture::regions::runs;
use crate::scene::picture::warp::{Nearest, warp_cells};
use crate::scene::picture::{Grid, Homography, Map, ZERO};

/// A keyframe is spare if others show all but this share of it.
const SPARE: f32 = 0.01;
/// Where a keyframe overlaps a mosaic, their correlation must be this much for it to be of the same place.
const AGREEMENT: f64 = 0.5;

/// An earlier canvas, without its subspace.
#[derive(Clone)]
pub struct Keyframe {
    /// From the present canvas to this one.
    pub pose: Homography,
    pub plate: Arc<Plate>,
    /// The planes of the noise, and then the activity.
    pub statistics: Vec<f32>,
    /// 1 where it was never seen.
    pub unknown: Vec<u8>,
}

impl Keyframe {
    /// The most that a model keeps.
    pub const MOST: usize = 12;

    /// The model's canvas, in its steady light.
    pub fn of(model: &BackgroundModel) -> Self {
        let mut image = model.grid.image();
        model.plate.render(&model.steady, &mut image.canvas());
        Self {
            pose: Homography::IDENTITY,
            plate: Arc::new(Plate::of(&model.grid, image)),
            statistics: [&model.noise[..], &model.activity].concat(),
            unknown: model.unknown(),
        }
    }

    /// Fills each cell of `grid` from the first of the `sources` that knows it, in the light of the very first. Each
    /// comes with the map from `grid` to itself.
    pub fn mosaic<'a>(grid: &Grid, sources: impl IntoIterator<Item = (&'a Self, impl Map)>) -> Self {
        let (count, mut image) = (grid.len(), grid.image());
        let (mut luma, mut statistics, mut unknown) = (vec![0.0; count], Vec::new(), vec![1; count]);
        for (source, map) in sources {
            let (own, nearest) = (&source.plate, Nearest::new(grid, map, &source.plate.grid));
            let known = nearest.cells.iter().enumerate().filter_map(|(cell, from)| Some((cell, (*from)?)));
            let (new, overlap): (Vec<_>, Vec<_>) =
                known.filter(|&(_, from)| source.unknown[from] == 0).partition(|&(cell, _)| unknown[cell] == 1);
            let Some(gain) = gain(overlap.iter().map(|&(cell, from)| (own.cells[from], luma[cell]))) else { continue };

            let mut drawn = vec![0; count];
            if statistics.is_empty() {
                // Until a cell is known, the first source's last sight of it stands in, with its usual noise.
                drawn = nearest.cells.iter().map(|from| u8::from(from.is_some())).collect();
                let means = source
                    .statistics
                    .chunks(own.grid.len())
                    .map(|plane| plane.iter().sum::<f32>() / plane.len() as f32);
                statistics = means.flat_map(|mean| std::iter::repeat_n(mean, count)).collect();
            }
            for &(cell, from) in &new {
                (drawn[cell], unknown[cell], luma[cell]) = (1, 0, gain * (own.cells[from] + GLARE) - GLARE);
                (0..=CUES).for_each(|plane| {
                    statistics[plane * count + cell] = source.statistics[plane * own.grid.len() + from]
                });
            }
            let drawn = runs(&drawn, grid.width, 1);
            if !drawn.is_empty() {
                warp_cells(own.image.picture(), map, grid, &drawn, &mut image);
            }
            for (y, columns) in drawn.iter().flat_map(|run| grid.rows(run, 0)).filter(|_| gain != 1.0) {
                let black = f32::from(ZERO[0]) - GLARE;
                image.row_mut(0, y)[columns]
                    .iter_mut()
                    .for_each(|pixel| *pixel = (black + 0.5 + gain * (f32::from(*pixel) - black)) as u8);
            }
        }
        Self { pose: Homography::IDENTITY, plate: Arc::new(Plate::of(grid, image)), statistics, unknown }
    }

    /// Whether the `others` show nearly all that this does.
    fn is_spare<'a>(&self, others: impl Iterator<Item = &'a Self>) -> bool {
        let (grid, to_canvas) = (self.plate.grid, self.pose.inverse());
        let others = others.map(|other| (other, other.pose * to_canvas)).collect_vec();
        let is_shown = |cell: usize| {
            let centre = (dvec2((cell % grid.width) as f64, (cell / grid.width) as f64) + 0.5) * grid.cell as f64;
            let mut there =
                others.iter().map(|(other, map)| (other, other.plate.grid.cell_at(map.apply(centre).as_vec2().into())));
            there.any(|(other, cell)| cell.is_some_and(|cell| other.unknown[cell] == 0))
        };
        let sample = (0..grid.len()).step_by((grid.len() / 2000) | 1).filter(|&cell| self.unknown[cell] == 0);
        sample.clone().filter(|&cell| !is_shown(cell)).count() as f32 <= SPARE * sample.count() as f32
    }
}

/// Drops the keyframes that later ones show, and past the limit those that are needed least. They are latest first.
/// The last is where the camera began, and stays so that a video can be played again.
pub fn prune(keyframes: &mut Vec<Keyframe>) {
    for index in (1..keyframes.len().saturating_sub(1)).rev() {
        if keyframes[index].is_spare(keyframes[..index].iter()) {
            keyframes.remove(index);
        }
    }
    while keyframes.len() > Keyframe::MOST {
        let oldest = keyframes.len() - 2;
        let others = |index: usize| izip!(0.., &*keyframes).filter(move |(other, _)| *other != index).map(|(_, it)| it);
        let spare = (1..=oldest).rev().find(|&index| keyframes[index].is_spare(others(index)));
        keyframes.remove(spare.unwrap_or(oldest));
    }
}

/// What brings the first of each pair of lumas to the second, unless they are of different places.
fn gain(pairs: impl Iterator<Item = (f32, f32)> + Clone) -> Option<f32> {
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        pairs.clone().map(|(a, b)| term(a.into(), b.into())).sum::<f64>() / pairs.clone().count().max(1) as f64
    };
    let (own, other) = (mean(&|a, _| a), mean(&|_, b| b));
    let spread = (mean(&|a, _| (a - own).powi(2)) * mean(&|_, b| (b - other).powi(2))).sqrt();
    // A plain overlap, or none, cannot disagree.
    let agrees = mean(&|a, b| (a - own) * (b - other)) + f64::from(GLARE) > AGREEMENT * spread;
    agrees.then(|| (other.max(0.0) as f32 + GLARE) / (own.max(0.0) as f32 + GLARE))
}
