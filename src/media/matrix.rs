//! NumPy matrices, read and written a few vectors at a time.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView1, ShapeBuilder};
use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};

use super::GrowingFile;
use super::npy::{Number, read_header};
use crate::error::{At, refuse};
use crate::{Error, Result};

const HELD_BYTES: usize = 1 << 26;
const LONG_READ: usize = 4096;

pub fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// Whether a file is a NumPy array other than a video.
pub fn is_matrix(path: &Path) -> bool {
    let axes = || read_header(&mut File::open(path).ok()?).ok().map(|header| header.shape.len());
    is_npy(path) && axes().is_none_or(|axes| axes <= 2)
}

/// A two-dimensional `.npy` file, seen as a sequence of vectors.
pub struct MatrixReader {
    path: PathBuf,
    file: File,
    start: u64,
    item: usize,
    decode: fn(&[u8], &mut Vec<f64>),
    /// Whether each vector's entries lie together in the file.
    contiguous: bool,
    /// The vectors last read, as the file has them.
    held: Range<usize>,
    bytes: Vec<u8>,
    /// The number of vectors, and of entries in each.
    pub steps: usize,
    pub length: usize,
    pub is_f32: bool,
}

impl MatrixReader {
    /// The vectors are the columns, or with `by_rows` the rows.
    pub fn open(path: &Path, by_rows: bool) -> Result<Self> {
        super::check_exists(path)?;
        let mut file = File::open(path).at(path, "open")?;
        let header = read_header(&mut file).map_err(|cause| Error::file(path, cause))?;
        let Number { name, bytes: item, decode } = Number::of(&header).map_err(|cause| Error::file(path, cause))?;
        let &[rows @ 1..=usize::MAX, columns @ 1..=usize::MAX] = header.shape.as_slice() else {
            let advice = "reshape it to entries x time steps or, if it is a video, use `reprocs separate`";
            refuse!(path, "its shape is {:?}; {advice}", header.shape);
        };
        let start = file.stream_position().at(path, "read")?;
        let needed = (rows as u64).saturating_mul(columns as u64).saturating_mul(item as u64);
        if file.metadata().at(path, "read")?.len().saturating_sub(start) < needed {
            refuse!(path, "it is cut off: there is too little for its shape, {rows} x {columns}");
        }
        let (steps, length) = if by_rows { (rows, columns) } else { (columns, rows) };
        let (contiguous, is_f32) = (by_rows != header.layout.is_fortran(), name == "f4");
        Ok(Self {
            path: path.to_owned(),
            file,
            start,
            item,
            decode,
            contiguous,
            held: 0..0,
            bytes: Vec::new(),
            steps,
            length,
            is_f32,
        })
    }

    /// These vectors, one a row.
    pub fn read(&mut self, steps: Range<usize>) -> Result<Array2<f64>> {
        let (count, mut values) = (steps.len(), Vec::with_capacity(steps.len() * self.length));
        if steps.start < self.held.start || steps.end > self.held.end {
            // Where vectors are spread over the file, each entry takes a read of its own, which had better be long.
            let wanted = if self.contiguous { 0 } else { (HELD_BYTES / self.length).min(LONG_READ) / self.item };
            self.hold(steps.start..self.steps.min(steps.start + count.max(wanted))).at(&self.path, "read")?;
        }
        let each = if self.contiguous { self.length * self.item } else { self.item };
        for piece in self.bytes.chunks((self.held.len() * each).max(1)) {
            (self.decode)(&piece[(steps.start - self.held.start) * each..][..count * each], &mut values);
        }
        if values.iter().any(|value| value.abs() > 1e100) {
            refuse!(&self.path, "it holds infinity, or a value beyond 1e100; mark a missing entry with NaN");
        }
        let shape = (count, self.length).set_f(!self.contiguous);
        let read = Array2::from_shape_vec(shape, values).at(&self.path, "read")?;
        Ok(if self.contiguous { read } else { read.as_standard_layout().into_owned() })
    }

    fn hold(&mut self, steps: Range<usize>) -> io::Result<()> {
        let each = if self.contiguous { self.length * self.item } else { self.item };
        self.bytes.resize(steps.len() * self.length * self.item, 0);
        for (index, piece) in self.bytes.chunks_mut((steps.len() * each).max(1)).enumerate() {
            self.file.seek(SeekFrom::Start(self.start + ((index * self.steps + steps.start) * each) as u64))?;
            self.file.read_exact(piece)?;
        }
        self.held = steps;
        Ok(())
    }
}

/// Writes a `.npy` file a vector at a time, in whichever memory order keeps each vector together.
pub struct MatrixWriter {
    path: PathBuf,
    file: BufWriter<GrowingFile>,
    as_f32: bool,
}

impl MatrixWriter {
    pub fn create(path: PathBuf, steps: usize, length: usize, by_rows: bool, as_f32: bool) -> Result<Self> {
        let (layout, shape) =
            if by_rows { (Layout::Standard, vec![steps, length]) } else { (Layout::Fortran, vec![length, steps]) };
        let type_descriptor = if as_f32 { f32::type_descriptor() } else { f64::type_descriptor() };
        let mut file = BufWriter::with_capacity(1 << 20, GrowingFile::create(&path)?);
        Header { type_descriptor, layout, shape }.write(&mut file).at(&path, "write")?;
        Ok(Self { path, file, as_f32 })
    }

    pub fn write(&mut self, vector: ArrayView1<f64>) -> Result<()> {
        let written = match self.as_f32 {
            true => f32::write_slice(&Vec::from_iter(vector.iter().map(|&value| value as f32)), &mut self.file),
            false => f64::write_slice(&vector.to_vec(), &mut self.file),
        };
        written.at(&self.path, "write").and(self.file.get_ref().check())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.file.flush().at(&self.path, "write").and(self.file.get_ref().finish())
    }
}
