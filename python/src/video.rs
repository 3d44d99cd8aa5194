//! Video a frame at a time: from the caller's arrays, or from a file.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use numpy::ndarray::{Array3, Axis};
use numpy::prelude::*;
use numpy::{PyArray2, PyArray3, PyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use reprocs::job::{self, SeparatedFrame, Subtractor};

use crate::arguments;
use crate::running::{control, exception, interruptible, warn};

/// A background subtractor, to use as OpenCV's are used.
///
/// It trains on its first `train` frames, whose masks come from the frames so far. Give `fps` if it is not 25.
#[pyclass(frozen, module = "reprocs")]
pub struct Separator(Mutex<Subtractor>);

#[pymethods]
impl Separator {
    #[new]
    #[pyo3(signature = (**settings))]
    fn new(settings: Option<&Bound<PyDict>>) -> PyResult<Self> {
        Ok(Self(Subtractor::new(arguments::settings(settings)?).map_err(exception)?.into()))
    }

    /// The mask, of 0 and 255, of the next frame: uint8, BGR or grey. Its `time` in seconds replaces `fps`.
    #[pyo3(signature = (frame, *, time = None))]
    fn apply<'py>(&self, frame: &Bound<'py, PyAny>, time: Option<f64>) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let (py, array) = (frame.py(), arguments::frame(frame)?);
        let pixels = if array.ndim() == 2 { array.as_array().insert_axis(Axis(2)) } else { array.as_array() };
        let pixels = pixels.into_dimensionality().map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let mask = py.detach(|| locked(&self.0).apply(pixels, time).map(|mask| mask.to_array()));
        Ok(mask.map_err(exception)?.into_pyarray(py))
    }

    /// The last frame's background, BGR or grey as that was; or None before the first.
    #[getter]
    fn background<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArrayDyn<u8>>>> {
        let background = py.detach(|| locked(&self.0).background()).map_err(exception)?;
        let squeezed =
            |it: Array3<u8>| if it.dim().2 == 1 { it.remove_axis(Axis(2)).into_dyn() } else { it.into_dyn() };
        Ok(background.map(|background| squeezed(background).into_pyarray(py)))
    }
}

/// Each frame of a video or a folder of stills, with the mask that `separate` would write.
#[pyfunction]
#[pyo3(signature = (video, *, threads = None, **settings))]
pub fn frames(video: PathBuf, threads: Option<i64>, settings: Option<&Bound<PyDict>>) -> PyResult<Frames> {
    let control = control(threads)?;
    let frames = job::Frames::open(&video, arguments::settings(settings)?, &control).map_err(exception)?;
    Ok(Frames { frames: frames.into(), stop: control.stop })
}

/// The iterator that `frames` returns.
#[pyclass(frozen, module = "reprocs")]
pub struct Frames {
    frames: Mutex<job::Frames>,
    stop: Arc<AtomicBool>,
}

#[pymethods]
impl Frames {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Frame>> {
        match interruptible(py, &self.stop, || locked(&self.frames).next())? {
            None | Some(Err(reprocs::Error::Interrupted)) => {
                warn(py, &py.detach(|| locked(&self.frames).finish())).map(|()| None)
            }
            Some(frame) => Ok(Some(Frame::new(frame.map_err(exception)?))),
        }
    }
}

/// One frame. Each of its arrays is made when it is first asked for.
#[pyclass(frozen, module = "reprocs")]
pub struct Frame {
    frame: SeparatedFrame,
    mask: PyOnceLock<Py<PyArray2<u8>>>,
    picture: Colours,
    background: Colours,
}

type Colours = PyOnceLock<Py<PyArray3<u8>>>;

#[pymethods]
impl Frame {
    /// Its place in the video, from 1.
    #[getter]
    fn number(&self) -> u64 {
        self.frame.number()
    }

    /// When it is shown, in seconds.
    #[getter]
    fn time(&self) -> f64 {
        self.frame.time()
    }

    /// 255 for foreground, and otherwise 0.
    #[getter]
    fn mask(&self, py: Python) -> &Py<PyArray2<u8>> {
        self.mask.get_or_init(py, || self.frame.mask().to_array().into_pyarray(py).unbind())
    }

    /// The frame itself, in BGR.
    #[getter]
    fn picture(&self, py: Python) -> PyResult<&Py<PyArray3<u8>>> {
        self.picture.get_or_try_init(py, || self.drawn(py, SeparatedFrame::picture))
    }

    /// The scene without its objects, in BGR.
    #[getter]
    fn background(&self, py: Python) -> PyResult<&Py<PyArray3<u8>>> {
        self.background.get_or_try_init(py, || self.drawn(py, SeparatedFrame::background))
    }
}

impl Frame {
    fn new(frame: SeparatedFrame) -> Self {
        Self { frame, mask: PyOnceLock::new(), picture: PyOnceLock::new(), background: PyOnceLock::new() }
    }

    fn drawn(
        &self,
        py: Python,
        draw: fn(&SeparatedFrame) -> reprocs::Result<Array3<u8>>,
    ) -> PyResult<Py<PyArray3<u8>>> {
        Ok(py.detach(|| draw(&self.frame)).map_err(exception)?.into_pyarray(py).unbind())
    }
}

/// Only without the GIL, or two threads could each wait for the other.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
