//! Pictures that are read as a video: a folder of them, the pages of a TIFF, or a NumPy array.

mod raw;
mod still;
mod tiff;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fs, io};

use image::ImageFormat;

use self::raw::Raw;
use self::still::Attempt;
pub use self::still::Still;
use self::tiff::Tiff;
use super::{cdnet, is_npy};
use crate::error::{At, refuse};
use crate::{Error, Result};

/// Whether a file's name is a picture's.
pub fn is_still(path: &Path) -> bool {
    use ImageFormat::{Bmp, Jpeg, Png, Tiff};
    matches!(ImageFormat::from_path(path), Ok(Png | Jpeg | Tiff | Bmp))
}

/// The pictures in `folder`, in natural order: `2.png` before `10.png`.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    // Hidden files include the `._name.jpg` that macOS leaves beside each picture.
    paths.retain(|path| !name(path).starts_with('.') && is_still(path) && path.is_file());
    paths.sort_by(|a, b| natord::compare_ignore_case(&name(a), &name(b)).then(a.cmp(b)));
    Ok(paths)
}

/// An iterator over pictures. One that cannot be read gives an error, and the rest follow.
pub struct Stills {
    path: PathBuf,
    store: Store,
    taken: usize,
    decoded: VecDeque<Result<Still>>,
    threads: usize,
}

enum Store {
    Files(Vec<PathBuf>),
    Pages(Box<Tiff>),
    Array(Raw),
}

impl Stills {
    /// `None` if `path` is a file of some other kind.
    pub fn open(path: &Path, threads: usize) -> Result<Option<Self>> {
        let fault = |cause| Error::file(path, cause);
        let store = if path.is_dir() {
            let paths = list(&cdnet::frames_in(path)).at(path, "list")?;
            if paths.is_empty() {
                refuse!(
                    path,
                    "it holds no PNG, JPEG, TIFF or BMP pictures; for a tree of videos or sequences, use `reprocs batch`"
                );
            }
            Store::Files(paths)
        } else if is_npy(path) {
            let Some(array) = Raw::open_array(path).map_err(fault)? else {
                refuse!(path, "it is a matrix, where a video is frames x height x width; use `reprocs decompose`")
            };
            Store::Array(array)
        } else {
            let Some(tiff) = Tiff::open(path).map_err(fault)? else { return Ok(None) };
            Store::Pages(Box::new(tiff))
        };
        Ok(Some(Self { path: path.to_owned(), store, taken: 0, decoded: VecDeque::new(), threads }))
    }

    pub fn total(&self) -> u64 {
        (match &self.store {
            Store::Files(paths) => paths.len(),
            Store::Pages(tiff) => tiff.count(),
            Store::Array(array) => array.count(),
        }) as u64
    }

    /// The frames a second, if the file says.
    pub fn rate(&self) -> Option<f64> {
        if let Store::Pages(tiff) = &self.store { tiff.rate } else { None }
    }

    pub fn pass(&mut self) {
        self.taken += 1;
        self.decoded.pop_front();
    }
}

impl Iterator for Stills {
    type Item = Result<Still>;

    fn next(&mut self) -> Option<Result<Still>> {
        let index = self.taken;
        self.taken = Some(index + 1).filter(|&taken| taken as u64 <= self.total())?;
        let page = |still: Attempt<Still>| {
            still.map_err(|cause| Error::file(&self.path, format!("its frame {} cannot be read: {cause}", index + 1)))
        };
        match &mut self.store {
            Store::Pages(tiff) => return Some(page(tiff.read(index))),
            Store::Array(array) => return Some(page(array.read(index))),
            Store::Files(paths) if self.decoded.is_empty() => std::thread::scope(|scope| {
                let others = paths[index + 1..].iter().take(self.threads - 1);
                let others: Vec<_> = others.map(|path| scope.spawn(|| read_still(path))).collect();
                self.decoded.push_back(read_still(&paths[index]));
                self.decoded.extend(others.into_iter().flat_map(|thread| thread.join()));
            }),
            Store::Files(_) => {}
        }
        self.decoded.pop_front()
    }
}

pub fn read_still(path: &Path) -> Result<Still> {
    Still::read(path).at(path, "read")
}
