//! A trained background as plain arrays, to be stored and used again.

use std::sync::Arc;

use ndarray::{Array1, Array2, Array3, Array4};

use super::replaced::{GONE, Replaced};
use super::{BackgroundModel, CUES, Plate};
use crate::scene::picture::grid::LARGEST_CELL;
use crate::scene::picture::{Grid, Image};
use crate::subspace::Subspace;
use crate::{Error, Result};

/// All that a [`Separator`](crate::scene::Separator) has learnt of its view.
#[derive(Clone, Debug)]
pub struct Model {
    /// A cell's side in pixels.
    pub cell: usize,
    /// The subspace: direction × (Y, U, V) × rows × columns of cells, with black and grey at zero.
    pub basis: Array4<f32>,
    /// The mean square of the background along each direction.
    pub energies: Array1<f64>,
    /// The mean size of the residual: (luma, colour, texture) × rows × columns.
    pub noise: Array3<f32>,
    /// The mean change of the luma residual in a fifth of a second: rows × columns.
    pub activity: Array2<f32>,
    /// How well frames usually match the model's edges, from 0 to 1.
    pub agreement: f32,
    /// The empty scene at full size: Y, U and V planes of 4:2:0 video.
    pub plate: [Array2<u8>; 3],
    /// What the background showed before, if any place in it has been replaced.
    pub memory: Option<Memory>,
    /// The views that came before this one, latest first.
    pub earlier: Vec<Model>,
}

/// What a [`Model`]'s background showed before it was replaced.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Rows × columns of cells: 0 for nothing, 1 for what an absorbed object hides, 2 for what has left.
    pub kinds: Array2<u8>,
    /// (Y, U, V) × rows × columns: luma as a ratio to the background's, and chroma as a difference.
    pub relative: Array3<f32>,
    /// Its pixels, like the plate's.
    pub plate: [Array2<u8>; 3],
}

impl Model {
    /// Earlier views are kept for when the lights come back on, and at most this many.
    pub(crate) const MOST_EARLIER: usize = 2;

    pub(in crate::scene) fn of(model: &BackgroundModel) -> Self {
        let BackgroundModel { grid, noise, activity, usual_correlation, plate, replaced, .. } = model;
        let Subspace { basis, energies } = model.subspace();
        let at = |plane: usize, y: usize, x: usize| plane * grid.len() + y * grid.width + x;
        let planes = |vector: &[f32]| {
            Array3::from_shape_fn((CUES, grid.height, grid.width), |(plane, y, x)| vector[at(plane, y, x)])
        };
        let pixels = |image: &Image| {
            (image.picture().planes)
                .map(|plane| Array2::from_shape_fn((plane.height, plane.width), |(y, x)| plane.row(y)[x]))
        };
        Self {
            cell: grid.cell,
            basis: Array4::from_shape_fn((basis.nrows(), 3, grid.height, grid.width), |(row, plane, y, x)| {
                basis[(row, at(plane, y, x))]
            }),
            energies: energies.clone().into(),
            noise: planes(noise),
            activity: Array2::from_shape_fn((grid.height, grid.width), |(y, x)| activity[at(0, y, x)]),
            agreement: *usual_correlation,
            plate: pixels(&plate.image),
            memory: replaced.as_ref().map(|Replaced { kinds, relative, image }| Memory {
                kinds: Array2::from_shape_fn((grid.height, grid.width), |(y, x)| kinds[at(0, y, x)]),
                relative: planes(relative),
                plate: pixels(image),
            }),
            earlier: Vec::new(),
        }
    }

    /// With at most `rank` directions. Fails if the arrays do not fit together.
    pub(in crate::scene) fn restore(&self, rank: usize) -> Result<BackgroundModel> {
        let Self { cell, basis, energies, noise, activity, agreement, plate, memory, .. } = self;
        let (height, width) = plate[0].dim();
        let grid = Grid::with_cell((width, height), (*cell).clamp(2, LARGEST_CELL).next_multiple_of(2));
        let fits = grid.cell == *cell
            && !plate[0].is_empty()
            && plate[1..].iter().all(|plane| plane.dim() == (height.div_ceil(2), width.div_ceil(2)))
            && basis.dim() == (energies.len(), 3, grid.height, grid.width)
            && activity.dim() == (grid.height, grid.width)
            && noise.dim() == (CUES, grid.height, grid.width)
            && memory.as_ref().is_none_or(|memory| {
                let shapes = |plate: &[Array2<u8>; 3]| plate.each_ref().map(Array2::dim);
                (memory.kinds.dim(), memory.relative.dim(), shapes(&memory.plate))
                    == (activity.dim(), noise.dim(), shapes(plate))
                    && memory.kinds.iter().all(|&kind| kind <= GONE)
                    && memory.relative.iter().all(|value| value.abs() < 1e4)
            });
        let sane = basis.iter().all(|entry| entry.abs() <= 1.01)
            && energies.iter().all(|energy| (f64::MIN_POSITIVE..1e15).contains(energy))
            && noise.iter().chain(activity).all(|size| (0.0..1e4).contains(size))
            && agreement.abs() <= 1.0;
        let directions = basis.to_shape((energies.len(), 3 * grid.len())).ok().filter(|_| fits && sane);
        let directions = directions.ok_or(Error::Usage("the model's arrays do not fit together".into()))?;

        let subspace = Subspace { basis: directions.as_standard_layout().into_owned(), energies: energies.to_vec() };
        let image = |planes: &[Array2<u8>; 3]| {
            let mut image = grid.image();
            image.planes = planes.each_ref().map(|plane| plane.iter().copied().collect());
            image
        };
        let replaced = memory.as_ref().map(|Memory { kinds, relative, plate }| Replaced {
            kinds: kinds.iter().copied().collect(),
            relative: relative.iter().copied().collect(),
            image: image(plate),
        });
        let (noise, plate) = (noise.iter().copied().collect(), Arc::new(Plate::of(&grid, image(plate))));
        Ok(BackgroundModel {
            replaced,
            usual_correlation: *agreement,
            activity: activity.iter().copied().collect(),
            ..BackgroundModel::new(subspace.leading(rank), rank, noise, plate)
        })
    }
}
