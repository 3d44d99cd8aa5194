//! A trained background as plain arrays, to be stored and used again.

use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::DMat3;
use ndarray::{Array, Array1, Array2, Array3, Array4, Dimension};

use super::replaced::{GONE, Replaced};
use super::{BackgroundModel, CUES, Plate, keyframe};
use crate::scene::picture::grid::LARGEST_CELL;
use crate::scene::picture::{Grid, Homography, Image};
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
    /// What a camera that moved saw before, latest first.
    pub keyframes: Vec<Keyframe>,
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

/// A part of the scene that a [`Model`]'s camera has turned away from. It is of the frame's size, or has a margin.
#[derive(Clone, Debug)]
pub struct Keyframe {
    /// 3 × 3: the homography from the pixels of the model's plate to those of this one.
    pub pose: Array2<f64>,
    /// Its pixels, like the model's plate.
    pub plate: [Array2<u8>; 3],
    /// 4 × rows × columns of cells: the noise, and then the activity.
    pub statistics: Array3<f32>,
    /// Rows × columns: 1 for a cell that was never seen, and 0 for the rest.
    pub unknown: Array2<u8>,
}

impl Model {
    /// Earlier views are kept for when the lights come back on, and at most this many.
    pub(crate) const MOST_EARLIER: usize = 2;
    pub(crate) const MOST_KEYFRAMES: usize = keyframe::Keyframe::MOST;

    /// The model's canvas must be the frame.
    pub(in crate::scene) fn of(model: &BackgroundModel) -> Self {
        let BackgroundModel { grid, noise, activity, usual_correlation, plate, replaced, keyframes, .. } = model;
        let Subspace { basis, energies } = model.subspace();
        let keyframe = |keyframe::Keyframe { pose, plate, statistics, unknown }: &keyframe::Keyframe| Keyframe {
            pose: Array2::from_shape_fn((3, 3), |(row, column)| pose.0.col(column)[row]),
            plate: pixels(&plate.image),
            statistics: planes(&plate.grid, statistics),
            unknown: plane(&plate.grid, unknown),
        };
        Self {
            cell: grid.cell,
            basis: Array4::from_shape_fn((basis.nrows(), 3, grid.height, grid.width), |(row, plane, y, x)| {
                basis[(row, plane * grid.len() + y * grid.width + x)]
            }),
            energies: energies.clone().into(),
            noise: planes(grid, noise),
            activity: plane(grid, activity),
            agreement: *usual_correlation,
            plate: pixels(&plate.image),
            memory: replaced.as_ref().map(|Replaced { kinds, relative, image }| Memory {
                kinds: plane(grid, kinds),
                relative: planes(grid, relative),
                plate: pixels(image),
            }),
            keyframes: keyframes.iter().map(keyframe).collect(),
            earlier: Vec::new(),
        }
    }

    /// With at most `rank` directions. Fails if the arrays do not fit together.
    pub(in crate::scene) fn restore(&self, rank: usize) -> Result<BackgroundModel> {
        self.checked(rank).ok_or(Error::Usage("the model's arrays do not fit together".into()))
    }

    fn checked(&self, rank: usize) -> Option<BackgroundModel> {
        let Self { cell, basis, energies, noise, activity, agreement, plate, memory, keyframes, .. } = self;
        let (height, width) = plate[0].dim();
        let grid = Grid::with_cell((width, height), (*cell).clamp(2, LARGEST_CELL).next_multiple_of(2));
        let is_sane = grid.cell == *cell
            && !plate[0].is_empty()
            && energies.iter().all(|energy| (f64::MIN_POSITIVE..1e15).contains(energy))
            && agreement.abs() <= 1.0;
        let directions = values(&grid, basis, 3 * energies.len(), -1.01..=1.01).filter(|_| is_sane)?;
        let basis = Array2::from_shape_vec((energies.len(), 3 * grid.len()), directions).ok()?;
        let subspace = Subspace { basis, energies: energies.to_vec() }.leading(rank);
        let replaced = |Memory { kinds, relative, plate }: &Memory| {
            let (kinds, relative) = (values(&grid, kinds, 1, 0..=GONE)?, values(&grid, relative, 3, -LARGE..=LARGE)?);
            Some(Replaced { kinds, relative, image: image(&grid, plate)? })
        };
        let keyframe = |Keyframe { pose, plate, statistics, unknown }: &Keyframe| {
            let grid = if plate[0].dim() == (height, width) { grid } else { grid.widened() };
            let entries: [f64; 9] = Vec::from_iter(pose.t().iter().copied()).try_into().ok()?;
            let is_sane = |pose: &DMat3| pose.determinant() > 0.0 && pose.is_finite() && pose.inverse().is_finite();
            Some(keyframe::Keyframe {
                pose: Homography(Some(DMat3::from_cols_array(&entries)).filter(is_sane)?),
                plate: Arc::new(Plate::of(&grid, image(&grid, plate)?)),
                statistics: values(&grid, statistics, CUES + 1, 0.0..=LARGE)?,
                unknown: values(&grid, unknown, 1, 0..=1)?,
            })
        };
        let (noise, plate) =
            (values(&grid, noise, CUES, 0.0..=LARGE)?, Arc::new(Plate::of(&grid, image(&grid, plate)?)));
        Some(BackgroundModel {
            replaced: memory.as_ref().map_or(Some(None), |memory| replaced(memory).map(Some))?,
            keyframes: keyframes.iter().map(keyframe).collect::<Option<_>>()?,
            usual_correlation: *agreement,
            activity: values(&grid, activity, 1, 0.0..=LARGE)?,
            ..BackgroundModel::new(subspace, rank, noise, plate)
        })
    }
}

/// No level, or ratio of levels, is this large.
const LARGE: f32 = 1e4;

fn plane<T: Copy>(grid: &Grid, values: &[T]) -> Array2<T> {
    Array2::from_shape_fn((grid.height, grid.width), |(y, x)| values[y * grid.width + x])
}

fn planes(grid: &Grid, values: &[f32]) -> Array3<f32> {
    let shape = (values.len() / grid.len(), grid.height, grid.width);
    Array3::from_shape_fn(shape, |(plane, y, x)| values[plane * grid.len() + y * grid.width + x])
}

/// The inverse of those two, if the array is `count` planes of the grid and its values lie `within`.
fn values<T: Copy + PartialOrd, D: Dimension>(
    grid: &Grid,
    array: &Array<T, D>,
    count: usize,
    within: RangeInclusive<T>,
) -> Option<Vec<T>> {
    let fits = array.shape().ends_with(&[grid.height, grid.width]) && array.len() == count * grid.len();
    (fits && array.iter().all(|value| within.contains(value))).then(|| array.iter().copied().collect())
}

fn pixels(image: &Image) -> [Array2<u8>; 3] {
    image.picture().planes.map(|plane| Array2::from_shape_fn((plane.height, plane.width), |(y, x)| plane.row(y)[x]))
}

/// The inverse, if the planes are of the grid's size.
fn image(grid: &Grid, planes: &[Array2<u8>; 3]) -> Option<Image> {
    let mut image = grid.image();
    let fits = image.picture().planes.map(|plane| (plane.height, plane.width)) == planes.each_ref().map(Array2::dim);
    image.planes = planes.each_ref().map(|plane| plane.iter().copied().collect());
    fits.then_some(image)
}
