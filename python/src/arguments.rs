//! Python's values as the library's.

use std::path::PathBuf;

use numpy::prelude::*;
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprocs::job::{Checked, Layers};
use toml::Value;

use crate::running::exception;

/// No setting has lists that are nested deeper, though a list that holds itself does.
const DEEPEST: usize = 4;

/// A `preset`, then a `config` file, then the other keywords. One that is `None` is left out.
pub fn settings<S: Checked>(keywords: Option<&Bound<PyDict>>) -> PyResult<S> {
    let mut layers = Layers::default();
    let mut keywords: Vec<_> = keywords.into_iter().flatten().map(|(key, value)| (key.to_string(), value)).collect();
    keywords.sort_by_key(|(key, _)| (key != "preset", key != "config"));
    for (key, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        match key.as_str() {
            "preset" => layers.preset(&value.extract::<String>()?).map_err(exception)?,
            "config" => layers.file(&value.extract::<PathBuf>()?).map_err(exception)?,
            _ => {
                let refusal = || PyTypeError::new_err(format!("{key} takes no such value as {value:?}"));
                layers.value(key, key, toml_value(value, DEEPEST).ok_or_else(refusal)?);
            }
        }
    }
    layers.resolve().map_err(exception)
}

fn toml_value(value: &Bound<PyAny>, depth: usize) -> Option<Value> {
    // NumPy's arrays and numbers become Python's own.
    let value = &value.call_method0("tolist").unwrap_or_else(|_| value.clone());
    let inner = |value: &Bound<PyAny>| toml_value(value, depth.checked_sub(1)?);
    if let Ok(entries) = value.cast::<PyDict>() {
        let entries = entries.iter().map(|(key, value)| Some((key.extract().ok()?, inner(&value)?)));
        return entries.collect::<Option<_>>().map(Value::Table);
    }
    (value.extract().map(Value::Boolean).ok())
        .or_else(|| value.extract().map(Value::Integer).ok())
        .or_else(|| value.extract().map(Value::Float).ok())
        .or_else(|| value.extract::<PathBuf>().ok()?.to_str().map(Value::from))
        .or_else(|| value.try_iter().ok()?.map(|item| inner(&item.ok()?)).collect::<Option<_>>().map(Value::Array))
}

/// An array of bytes with two or three axes.
pub fn frame<'py>(frame: &Bound<'py, PyAny>) -> PyResult<PyReadonlyArrayDyn<'py, u8>> {
    let wrong = |found: String| PyTypeError::new_err(format!("a frame must be a NumPy array of uint8, not {found}"));
    let array = frame.cast::<PyUntypedArray>().map_err(|_| wrong(frame.get_type().to_string()))?;
    if !(2..=3).contains(&array.ndim()) {
        let shape = array.shape();
        return Err(PyValueError::new_err(format!("a frame must be height x width, or that x 3, not {shape:?}")));
    }
    array.extract().map_err(|_| wrong(array.dtype().to_string()))
}

/// Anything that NumPy takes for a matrix of real numbers. What is masked is missing.
pub fn matrix<'py>(matrix: &Bound<'py, PyAny>) -> PyResult<PyReadonlyArray2<'py, f64>> {
    let numpy = matrix.py().import("numpy")?;
    let masked = numpy.getattr("ma")?.call_method1("asarray", (matrix,))?.cast_into::<PyUntypedArray>()?;
    if !b"biuf".contains(&masked.dtype().kind()) {
        return Err(PyTypeError::new_err(format!("the matrix must hold real numbers, not {}", masked.dtype())));
    } else if masked.ndim() != 2 {
        return Err(PyValueError::new_err(format!("the matrix must have two axes, not {:?}", masked.shape())));
    }
    let floats = numpy.call_method1("require", (masked, "float64", "A"))?;
    floats.call_method1("filled", (f64::NAN,))?.extract()
}
