//! Files that are written whole, or say that they were not. A network file system may say so only as they close.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::error::At;

/// Writes a small file, or leaves none. It is not forced to disk.
pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    let write = |mut file: File| file.write_all(content).and(nix::unistd::close(file).map_err(io::Error::from));
    File::create(path).and_then(write).inspect_err(|_| _ = std::fs::remove_file(path)).at(path, "write")
}

/// A file that grows over a run.
///
/// Once a write fails, what follows is held in memory, so that a muxer can still end the file properly when room has
/// been made. Its owner must [`check`](Self::check) after each frame.
#[derive(Clone)]
pub struct GrowingFile(Arc<Mutex<State>>);

struct State {
    path: PathBuf,
    file: File,
    position: u64,
    length: u64,
    held: Vec<(u64, Vec<u8>)>,
    failure: Option<io::Error>,
}

impl GrowingFile {
    pub fn create(path: &Path) -> Result<Self> {
        let (file, path) = (File::create(path).at(path, "create")?, path.to_owned());
        Ok(Self(Arc::new(Mutex::new(State { path, file, position: 0, length: 0, held: Vec::new(), failure: None }))))
    }

    /// Fails if any write has.
    pub fn check(&self) -> Result<()> {
        let state = self.state();
        state.failure.as_ref().map_or(Ok(()), Err).at(&state.path, "write")
    }

    /// Forces what has been written so far to disk.
    pub fn sync(&self) -> Result<()> {
        self.check()?;
        let state = self.state();
        sync(&state.file).at(&state.path, "write")
    }

    /// Writes what was held, and forces all of it to disk. If that fails, the file is removed.
    pub fn finish(&self) -> Result<()> {
        let State { path, file, held, .. } = &mut *self.state();
        let written = held.drain(..).try_for_each(|(position, bytes)| file.write_all_at(&bytes, position));
        written.and_then(|()| sync(file)).inspect_err(|_| _ = std::fs::remove_file(&path)).at(path, "write")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for GrowingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.state();
        state.failure = state.failure.take().or_else(|| state.file.write_all_at(bytes, state.position).err());
        if state.failure.is_some() {
            state.held.push((state.position, bytes.to_vec()));
        }
        state.position += bytes.len() as u64;
        state.length = state.length.max(state.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for GrowingFile {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let state = &mut *self.state();
        state.position = match target {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => state.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => state.length.saturating_add_signed(offset),
        };
        Ok(state.position)
    }
}

/// Forces a file or a folder to disk, if its file system has a way to.
pub fn sync(file: &File) -> io::Result<()> {
    let impossible =
        |error: &io::Error| matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported);
    file.sync_all().or_else(|error| if impossible(&error) { Ok(()) } else { Err(error) })
}
