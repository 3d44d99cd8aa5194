//! What can go wrong, in words for the person who ran it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Why a run did not finish. Here and in warnings, a setting is named by its key, in backquotes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an argument is wrong.
    #[error("{0}")]
    Usage(String),
    /// A file cannot be read, written or used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong and, where known, what to do.
        cause: String,
    },
    /// Another run is writing in this folder.
    #[error("{}: another run is writing there; wait for it, or choose another output folder", .0.display())]
    Busy(PathBuf),
    /// The caller asked to stop before there was anything to keep.
    #[error("interrupted before there was anything to keep")]
    Interrupted,
}

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A fault of the file at `path`.
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }
}

/// Names the file and the action behind another library's error.
pub(crate) trait At<T> {
    fn at(self, path: &Path, action: &str) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: &Path, action: &str) -> Result<T> {
        self.map_err(|cause| Error::file(path, format!("cannot {action} it: {cause}")))
    }
}

pub(crate) fn in_range<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end()))
}

/// Returns a fault of the file at a path, whose cause is given as to `format!`.
macro_rules! refuse {
    ($path:expr, $($cause:tt)+) => {
        return Err($crate::Error::file($path, format!($($cause)+)))
    };
}
pub(crate) use refuse;
