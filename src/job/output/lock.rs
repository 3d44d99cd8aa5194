//! One run at a time in a folder, where the file system has locks.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::At;
use crate::{Error, Result};

const LOCK: &str = ".reprocs-lock";

/// Holds a folder until it is dropped or the process dies.
pub struct Lock {
    path: PathBuf,
    _file: File,
    /// False on NFS without lockd, Cray's DVS and the like, each of which has an error of its own for it.
    pub is_exclusive: bool,
}

impl Lock {
    pub fn take(folder: &Path) -> Result<Self> {
        let path = folder.join(LOCK);
        loop {
            let file = File::create(&path).at(folder, "write in")?;
            let is_exclusive = match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(Error::Busy(folder.to_owned())),
                locked => locked.is_ok(),
            };
            // The last holder removes the file as it leaves, and a lock on a removed file guards nothing.
            let held = file.try_clone().and_then(same_file::Handle::from_file).at(folder, "lock")?;
            if !is_exclusive || same_file::Handle::from_path(&path).is_ok_and(|current| current == held) {
                return Ok(Self { path, _file: file, is_exclusive });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
