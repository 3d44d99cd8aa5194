//! Robust PCA of a matrix, on disk or in memory.

mod problem;

use std::path::Path;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::Serialize;

use self::problem::Problem;
use super::output::folder::{Folder, RUN};
use super::{Control, MatrixInput, MatrixSettings, Status};
use crate::error::At;
use crate::media::{MatrixReader, MatrixWriter};
use crate::{Error, Result};

const LOW_RANK: &str = "low_rank.npy";
const SPARSE: &str = "sparse.npy";
const BASIS: &str = "basis.npy";

/// The summary of a matrix's decomposition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MatrixReport {
    /// Always `Complete`: a run that is stopped keeps nothing.
    pub status: Status,
    /// The vectors, training ones included.
    pub steps: usize,
    /// The entries in each.
    pub length: usize,
    /// The vectors learnt from first.
    pub training_steps: usize,
    /// The rank after training.
    pub initial_rank: usize,
    /// The rank at the end.
    pub rank: usize,
    /// Each step, from 1, at which the rank changed, with the new rank. The first thousand.
    pub rank_changes: Vec<(usize, usize)>,
    /// The mean share of entries in the support, after training.
    pub sparse_share: f64,
    /// The time that the run took.
    pub seconds: f64,
    /// The part of it spent computing, and not waiting for files.
    pub computing_seconds: f64,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Splits the matrix in the `.npy` file `input` into low-rank and sparse parts, in the folder `output`.
pub fn decompose(input: &Path, output: &Path, settings: &MatrixSettings, control: &Control) -> Result<MatrixReport> {
    let MatrixInput { time_in_rows: by_rows, ref sensing, ref mixing, .. } = settings.input;
    let mut reader = MatrixReader::open(input, by_rows)?;
    let (steps, length, as_f32) = (reader.steps, reader.length, reader.is_f32);
    let problem = Problem::new(input, settings, steps, length)?;
    let inputs: Vec<&Path> = [sensing, mixing].into_iter().filter_map(Option::as_deref).chain([input]).collect();
    let folder = Folder::claim("decompose", output, &[LOW_RANK, SPARSE, BASIS, RUN], control.overwrite, &inputs)?;

    let writer = |name, length| MatrixWriter::create(folder.file(name), steps, length, by_rows, as_f32);
    let (mut low_rank, mut sparse) = (writer(LOW_RANK, problem.lengths()[0])?, writer(SPARSE, problem.lengths()[1])?);
    let write = |part: ArrayView1<f64>, rest: ArrayView1<f64>| low_rank.write(part).and(sparse.write(rest));
    let (report, subspace) = problem.solve(|steps| reader.read(steps), write, control)?;
    low_rank.finish().and(sparse.finish())?;

    let mut basis = MatrixWriter::create(folder.file(BASIS), subspace.rank(), length, false, as_f32)?;
    subspace.basis.outer_iter().try_for_each(|direction| basis.write(direction)).and(basis.finish())?;
    let used = MatrixSettings {
        input: MatrixInput { train: Some(report.training_steps), ..settings.input.clone() },
        ..settings.clone()
    };
    folder.write(RUN, toml::to_string(&used).at(&folder.file(RUN), "write")?)?;

    folder.commit(&report)?;
    Ok(report)
}

/// The low-rank and sparse parts of a `matrix`, laid out as it is.
pub fn decompose_array(
    matrix: ArrayView2<f64>,
    settings: &MatrixSettings,
    control: &Control,
) -> Result<([Array2<f64>; 2], MatrixReport)> {
    let (name, by_rows) = (Path::new("the matrix"), settings.input.time_in_rows);
    let steps = if by_rows { matrix } else { matrix.reversed_axes() };
    if steps.is_empty() {
        return Err(Error::Usage("the matrix is empty".into()));
    }
    let problem = Problem::new(name, settings, steps.nrows(), steps.ncols()).map_err(|error| match error {
        Error::File { ref path, .. } if path == name => Error::Usage(error.to_string()),
        other => other,
    })?;
    let (mut parts, mut step) = (problem.lengths().map(|length| Array2::zeros((steps.nrows(), length))), 0);
    let write = |part: ArrayView1<f64>, rest: ArrayView1<f64>| {
        parts[0].row_mut(step).assign(&part);
        parts[1].row_mut(step).assign(&rest);
        step += 1;
        Ok(())
    };
    let (report, _) =
        problem.solve(|range| Ok(steps.slice(s![range, ..]).as_standard_layout().into_owned()), write, control)?;
    Ok((parts.map(|part| if by_rows { part } else { part.reversed_axes() }), report))
}
