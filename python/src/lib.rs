//! The Python package: arrays, keywords and exceptions around the library's jobs.

mod arguments;
mod running;
mod video;

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprocs::job::{decompose_array, separate_file};

use self::running::{control, exception, interruptible, warn};

/// Splits video into background, foreground and masks with ReProCS, an online robust PCA.
///
/// Every call takes the settings of `reprocs config` as keywords, and also `preset` and `config`.
#[pymodule(name = "reprocs")]
mod module {
    #[pymodule_export]
    use super::video::{Frame, Frames, Separator, frames};
    #[pymodule_export]
    use super::{decompose, separate};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

/// Does what `reprocs separate` does, into the folder `out`, and returns its report.json.
#[pyfunction]
#[pyo3(signature = (video, out, *, overwrite = false, threads = None, **settings))]
fn separate<'py>(
    py: Python<'py>,
    video: PathBuf,
    out: PathBuf,
    overwrite: bool,
    threads: Option<i64>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (settings, mut control) = (arguments::settings(settings)?, control(threads)?);
    control.overwrite = overwrite;
    let report = interruptible(py, &control.stop, || separate_file(&video, &out, &settings, &control))?;
    let report = report.map_err(exception)?;
    warn(py, &report.warnings)?;
    py.import("json")?.call_method1("loads", (serde_json::to_string(&report).map_err(std::io::Error::from)?,))
}

type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The low-rank and sparse parts of a matrix with a column for each time step, or a row with `time_in_rows=True`.
///
/// NaN marks a missing entry. The settings are those of `reprocs config decompose`.
#[pyfunction]
#[pyo3(signature = (matrix, **settings))]
fn decompose<'py>(
    matrix: &Bound<'py, PyAny>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<(Matrix<'py>, Matrix<'py>)> {
    let (py, settings, control) = (matrix.py(), arguments::settings(settings)?, control(None)?);
    let matrix = arguments::matrix(matrix)?;
    let view = matrix.as_array();
    let ([low_rank, sparse], report) =
        interruptible(py, &control.stop, || decompose_array(view, &settings, &control))?.map_err(exception)?;
    warn(py, &report.warnings)?;
    Ok((low_rank.into_pyarray(py), sparse.into_pyarray(py)))
}
