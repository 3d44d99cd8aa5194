//! A file, a folder of stills or a pipe, to read frames from.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use ffmpeg_next::format::context::StreamIo;

use super::demux::{Demuxer, MOST_THREADS};
use super::holes::Holes;
use super::pipe::Pipe;
use super::reader::{Decoder, Reader};
use super::seek::Early;
use super::stills::{Stills, is_still, list};
use super::{Input, cdnet, check_size, ffi};
use crate::error::{At, refuse};
use crate::{Error, Result};

/// A video that can be read from its start more than once.
pub struct Source {
    path: PathBuf,
    pipe: Option<Pipe>,
    rate: Option<f64>,
}

impl Source {
    /// `-` is standard input. A `rate` replaces the source's timestamps. `stop` ends a wait for a pipe.
    pub fn open(path: &Path, rate: Option<f64>, stop: &Arc<AtomicBool>) -> Result<Self> {
        ffi::init();
        if path == Path::new("-") {
            let path = PathBuf::from("standard input");
            let pipe = Pipe::new(|| Ok(std::io::stdin()), stop.clone()).at(&path, "buffer")?;
            return Ok(Self { path, pipe: Some(pipe), rate });
        }
        check_exists(path)?;
        let (metadata, named) = (path.metadata().at(path, "open")?, path.to_owned());
        if metadata.is_file() && metadata.len() == 0 {
            refuse!(path, "it is empty");
        }
        let pipe = (!metadata.is_file() && !metadata.is_dir()).then(|| Pipe::new(|| File::open(named), stop.clone()));
        Ok(Self { path: path.to_owned(), pipe: pipe.transpose().at(path, "buffer")?, rate })
    }

    /// The name to use in messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_pipe(&self) -> bool {
        self.pipe.is_some()
    }

    /// Starts at the first frame, or at a later one that is still `early`.
    ///
    /// Say whether you will read `again`, since a pipe must then be recorded.
    pub fn read(&self, threads: usize, again: bool, early: Option<Early>) -> Result<Reader> {
        let (path, threads) = (&self.path, threads.clamp(1, MOST_THREADS));
        let (decoder, advice) = match &self.pipe {
            Some(pipe) => {
                let holes = Holes::default();
                let io = StreamIo::from_read(holes.watch(pipe.read(again).at(path, "buffer")?)).at(path, "open")?;
                let demuxer = Demuxer::open(io, holes, path, threads).map_err(|cause| Error::file(path, cause))?;
                (Decoder::Container(demuxer), "; an MP4 can be piped only if it was saved with -movflags +faststart")
            }
            None => match Stills::open(path, threads)? {
                Some(stills) => (Decoder::Stills(stills), ""),
                None => (Decoder::Container(demux_file(path, threads)?), ""),
            },
        };
        let is_container = matches!(decoder, Decoder::Container(_));
        let mut reader = Reader::new(path, decoder, self.rate)
            .map_err(|cause| cause.unwrap_or(Error::file(path, format!("no frame of it can be decoded{advice}"))))?;
        check_size(reader.format().size).map_err(|cause| Error::file(path, cause))?;
        match early {
            Some(early) if is_container && self.pipe.is_none() => {
                reader.seek_exactly(demux_file(path, threads)?, early)
            }
            Some(early) => reader.pass_stills(early),
            None => {}
        }
        Ok(reader)
    }
}

impl Input for Source {
    fn name(&self) -> &Path {
        &self.path
    }

    fn connect(&self, threads: usize) -> Result<Reader> {
        self.read(threads, false, None)
    }
}

fn demux_file(path: &Path, threads: usize) -> Result<Demuxer> {
    let holes = Holes::default();
    let io = StreamIo::from_read_seek(holes.watch(File::open(path).at(path, "open")?)).at(path, "open")?;
    Demuxer::open(io, holes, path, threads).map_err(|cause| Error::file(path, cause))
}

/// Whether a file holds moving pictures, going by its content.
pub fn is_video(path: &Path) -> bool {
    ffi::init();
    match Stills::open(path, 1) {
        Ok(Some(stills)) => stills.total() > 1,
        Ok(None) => !is_still(path) && demux_file(path, 1).is_ok_and(|demuxer| demuxer.is_moving()),
        Err(_) => false,
    }
}

/// A file's bytes and when it last changed; or those of all a folder's frames.
pub fn size_and_time(path: &Path) -> Option<(u64, SystemTime)> {
    let files = if path.is_dir() { list(&cdnet::frames_in(path)).ok()? } else { vec![path.to_owned()] };
    files.iter().try_fold((0, SystemTime::UNIX_EPOCH), |(size, time), file| {
        let metadata = file.metadata().ok()?;
        Some((size + metadata.len(), time.max(metadata.modified().ok()?)))
    })
}

/// Refuses what is not there. Of a URL only the scheme is repeated, since the rest may hold a password.
pub fn check_exists(path: &Path) -> Result<()> {
    let (missing, name) = (path.metadata().map(drop), path.to_string_lossy());
    let scheme = name.split_once("://").and_then(|(before, _)| before.rsplit('/').next());
    if let Some(scheme) = scheme.filter(|_| missing.is_err()) {
        let advice = "download it, or pipe it: ffmpeg -i URL -c copy -f nut - | reprocs separate -";
        refuse!(format!("{scheme}://..."), "it is a URL, and only `reprocs watch` uses the network; {advice}");
    }
    missing.at(path, "open")
}
