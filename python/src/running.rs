//! Running a job from Python: without the GIL, until Ctrl-C, and with Python's errors and warnings.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::{PyFileNotFoundError, PyKeyboardInterrupt, PyOSError, PyRuntimeWarning, PyValueError};
use pyo3::prelude::*;
use reprocs::Error;
use reprocs::job::Control;

/// How often Python's signal handlers get their turn.
const POLL: Duration = Duration::from_millis(50);

pub fn control(threads: Option<i64>) -> PyResult<Control<'static>> {
    match threads {
        None => Ok(Control::default()),
        Some(threads @ 1..=1024) => Ok(Control { threads: threads as usize, ..Control::default() }),
        Some(threads) => Err(PyValueError::new_err(format!("threads is {threads}, but must be from 1 to 1024"))),
    }
}

/// Does `work` on another thread. If a signal's handler raises, `stop` is set, and the work is waited for.
pub fn interruptible<T: Send>(py: Python, stop: &AtomicBool, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, done) = channel();
            scope.spawn(move || sender.send(work()).ok());
            loop {
                match done.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| stop.store(true, Ordering::Relaxed))?
                    }
                    ended => return ended.map_err(|cause| PyOSError::new_err(cause.to_string())),
                }
            }
        })
    })
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Usage(_) => PyValueError::new_err(message),
        Error::File { path, .. } if matches!(path.try_exists(), Ok(false)) => PyFileNotFoundError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyOSError::new_err(message),
    }
}

pub fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    let category = py.get_type::<PyRuntimeWarning>();
    warnings.iter().try_for_each(|warning| PyErr::warn(py, &category, &CString::new(warning.as_str())?, 1))
}
