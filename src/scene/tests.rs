//! A small scene for the stages' own tests.

use std::sync::Arc;

use ndarray::Array2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::model::{BackgroundModel, CUES, Estimate, Plate};
use super::picture::{Grid, Image};
use super::{Options, Trainer};
use crate::subspace::{Keep, pca};

/// Neither side is a multiple of any kernel's width.
pub const SIZE: (usize, usize) = (150, 106);

pub fn random(count: usize, most: f32) -> Vec<f32> {
    let mut rng = StdRng::seed_from_u64(count as u64 + most as u64);
    (0..count).map(|_| rng.random_range(0.0..most)).collect()
}

/// Tiles of many colours.
pub fn wall(plane: usize, x: usize, y: usize) -> u8 {
    let hash = ((x / 7 + 1) * (y / 5 + 3 + plane)).wrapping_mul(0x9E37_79B9) >> 12;
    (if plane == 0 { 70 + hash % 110 } else { 118 + hash % 20 }) as u8
}

/// `level` is given a plane and a place in luma pixels.
pub fn image(level: impl Fn(usize, usize, usize) -> u8) -> Image {
    let mut image = Image::black(SIZE.0, SIZE.1);
    for (plane, side) in [1, 2, 2].into_iter().enumerate() {
        for (y, row) in image.canvas().rows(plane).enumerate() {
            row.iter_mut().enumerate().for_each(|(x, pixel)| *pixel = level(plane, side * x, side * y));
        }
    }
    image
}

/// A model of the wall, and an estimate in which `frame` has been sampled and the wall predicted.
pub fn scene(cell: usize, frame: &Image) -> (BackgroundModel, Estimate) {
    let grid = Grid::with_cell(SIZE, cell);
    let (plate, mut estimate) = (Plate::of(&grid, image(wall)), Estimate::new(&grid));
    grid.sample(frame.picture(), &mut estimate.frame);
    (estimate.background, estimate.low_rank) = (plate.cells.clone(), plate.cells.clone());
    let subspace = pca(Array2::from_shape_vec((1, plate.cells.len()), plate.cells.clone()).unwrap().view(), Keep::ALL);
    estimate.coefficients = subspace.basis.dot(&ndarray::ArrayView1::from(&plate.cells)).mapv(f64::from);
    (BackgroundModel::new(subspace, 10, vec![1.0; CUES * grid.len()], Arc::new(plate)), estimate)
}

#[test]
fn options_out_of_range_are_refused_by_name() {
    let (wall, usual) = (image(wall), Options::default);
    for (key, options) in [
        ("sensitivity", Options { sensitivity: f32::NAN, ..usual() }),
        ("absorb_after", Options { absorb_after: 0.0, ..usual() }),
        ("rank", Options { rank: 0, ..usual() }),
        ("resolution", Options { resolution: 0, ..usual() }),
    ] {
        let mut trainer = Trainer::new(wall.picture(), &options);
        assert!(trainer.push(wall.picture()).unwrap_err().to_string().contains(key));
        assert!(trainer.finish().push(wall.picture(), 0.0).is_err());
    }
}

#[test]
fn the_plate_is_drawn_in_the_backgrounds_light_and_takes_only_what_is_clear() {
    let brighter = image(|plane, x, y| wall(plane, x, y) + 20);
    let (model, estimate) = scene(4, &brighter);
    let mut drawn = model.grid.image();
    model.plate.render(&estimate.frame, &mut drawn.canvas());
    assert!(drawn.planes == brighter.planes);

    let masked: Vec<u8> = (0..model.grid.len()).map(|cell| u8::from(cell % model.grid.width < 10)).collect();
    let refreshed = model.plate.refreshed(&estimate.background, brighter.picture(), &masked);
    // One sighting in six.
    assert!(refreshed.image.planes == image(|plane, x, y| wall(plane, x, y) + if x < 40 { 0 } else { 3 }).planes);
}
