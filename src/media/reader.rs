//! Frames from a file, a folder of stills or a pipe.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ffmpeg_next::format::context::StreamIo;
use ffmpeg_next::frame;

use super::clock::{Clock, DEFAULT_RATE};
use super::demux::Demuxer;
use super::normalise::Normaliser;
use super::pipe::Pipe;
use super::stills::{self, Stills};
use super::{Format, Frame, check_size, ffi};
use crate::error::At;
use crate::{Error, Result};

/// More decoding threads than this cost memory and gain nothing.
const MOST_THREADS: usize = 8;

/// A video that can be read from its start more than once.
pub struct Source {
    path: PathBuf,
    origin: Origin,
    rate: Option<f64>,
}

enum Origin {
    File,
    Stills(Arc<[PathBuf]>),
    Pipe(Pipe),
}

impl Source {
    /// `-` is standard input. A `rate` replaces the source's timestamps. `stop` ends a wait for a pipe.
    pub fn open(path: &Path, rate: Option<f64>, stop: &Arc<AtomicBool>) -> Result<Self> {
        ffi::init();
        if path == Path::new("-") {
            let path = PathBuf::from("standard input");
            let origin = Origin::Pipe(Pipe::new(|| Ok(std::io::stdin()), stop.clone()).at(&path, "buffer")?);
            return Ok(Self { path, origin, rate });
        }
        let metadata = path.metadata().at(path, "open")?;
        let origin = if metadata.is_dir() {
            let paths = stills::list(path).at(path, "list")?;
            if paths.is_empty() {
                let advice = "for a folder of videos, use `reprocs batch`";
                return Err(Error::file(path, format!("it holds no PNG, JPEG, TIFF or BMP pictures; {advice}")));
            }
            Origin::Stills(paths.into())
        } else if !metadata.is_file() {
            let named = path.to_owned();
            Origin::Pipe(Pipe::new(|| File::open(named), stop.clone()).at(path, "buffer")?)
        } else if metadata.len() == 0 {
            return Err(Error::file(path, "it is empty"));
        } else {
            Origin::File
        };
        Ok(Self { path: path.to_owned(), origin, rate })
    }

    /// The name to use in messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Starts at the first frame. Say whether you will read `again`, since a pipe must then be recorded.
    pub fn read(&self, threads: usize, again: bool) -> Result<Reader> {
        let (path, threads) = (&self.path, threads.clamp(1, MOST_THREADS));
        let demux = |io: Result<StreamIo, _>| {
            let demuxer =
                Demuxer::open(io.at(path, "open")?, path, threads).map_err(|cause| Error::file(path, cause))?;
            Ok(Decoder::Container(demuxer))
        };
        let mut decoder = match &self.origin {
            Origin::File => demux(StreamIo::from_read_seek(File::open(path).at(path, "open")?))?,
            Origin::Pipe(pipe) => demux(StreamIo::from_read(pipe.read(again).at(path, "buffer")?))?,
            Origin::Stills(paths) => Decoder::Stills(Stills::new(paths.clone(), threads)),
        };

        let mut tally = Tally::default();
        let first = decoder.next(&mut tally).ok_or_else(|| {
            let piped = matches!(self.origin, Origin::Pipe(_));
            let advice =
                if piped { "; an MP4 can be piped only if it was saved with -movflags +faststart" } else { "" };
            Error::file(path, format!("no frame of it can be decoded{advice}"))
        })?;
        check_size(first.width() as usize, first.height() as usize).map_err(|cause| Error::file(path, cause))?;

        let (normaliser, clock, expected_frames) = match &decoder {
            Decoder::Container(demuxer) => (
                Normaliser::new(&first, demuxer.display_matrix().as_deref(), demuxer.pixel_aspect()),
                self.rate.map_or_else(|| demuxer.clock(), Clock::steady),
                demuxer.expected_frames(),
            ),
            Decoder::Stills(stills) => (
                Normaliser::new(&first, None, None),
                Clock::steady(self.rate.unwrap_or(DEFAULT_RATE)),
                Some(stills.count()),
            ),
        };
        let Normaliser { size, pixel_aspect, colour, .. } = normaliser;
        let format = Format { size, expected_frames, timing: clock.timing, pixel_aspect, colour };
        let (path, first) = (path.clone(), Some(first));
        Ok(Reader {
            path,
            format,
            decoder,
            tally,
            first,
            normaliser,
            clock,
            stamps: VecDeque::new(),
            stamped: 0,
            ended: false,
        })
    }
}

enum Decoder {
    Container(Demuxer),
    Stills(Stills),
}

#[derive(Default)]
struct Tally {
    /// The number of the last frame. A picture that cannot be read keeps its number, so masks match their files.
    number: u64,
    /// Each stretch of frame numbers near which there was damage.
    damage: Vec<RangeInclusive<u64>>,
}

impl Tally {
    /// Damage within this many frames of the last joins it, so that the list stays short.
    const NEARBY: u64 = 100;

    fn note_damage(&mut self) {
        let joined = self.damage.pop_if(|last| last.end() + Self::NEARBY > self.number);
        self.damage.push(joined.map_or(self.number, |last| *last.start())..=self.number);
    }
}

impl Decoder {
    fn next(&mut self, tally: &mut Tally) -> Option<frame::Video> {
        loop {
            tally.number += 1;
            let (frame, damaged) = match self {
                Self::Container(demuxer) => (demuxer.next(), std::mem::take(&mut demuxer.damaged)),
                Self::Stills(stills) => stills.next()?.map_or((None, true), |frame| (Some(frame), false)),
            };
            if damaged {
                tally.note_damage();
            }
            if frame.is_some() || matches!(self, Self::Container(_)) {
                return frame;
            }
        }
    }
}

/// One reading of a [`Source`]: an iterator over its frames.
pub struct Reader {
    path: PathBuf,
    format: Format,
    decoder: Decoder,
    tally: Tally,
    first: Option<frame::Video>,
    normaliser: Normaliser,
    clock: Clock,
    /// The numbers and ticks of the frames inside the normaliser.
    stamps: VecDeque<(u64, i64)>,
    stamped: u64,
    ended: bool,
}

impl Reader {
    pub fn format(&self) -> &Format {
        &self.format
    }

    /// The first damage met so far among these frames, in words.
    pub fn damage(&self, numbers: RangeInclusive<u64>) -> Option<String> {
        let near =
            self.tally.damage.iter().find(|near| near.start() <= numbers.end() && near.end() >= numbers.start())?;
        Some(match &self.decoder {
            Decoder::Container(_) => format!("it is damaged or cut off near frame {}", near.start()),
            Decoder::Stills(stills) => format!("{} cannot be decoded", stills.path(*near.start())?.display()),
        })
    }
}

impl Iterator for Reader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        while self.normaliser.ready.is_empty() && !self.ended {
            let decoded = self.first.take().or_else(|| self.decoder.next(&mut self.tally));
            self.ended = decoded.is_none();
            if let Some(frame) = &decoded {
                // A picture that cannot be read keeps its time too.
                (self.stamped + 1..self.tally.number).for_each(|_| _ = self.clock.tick(None));
                self.stamped = self.tally.number;
                self.stamps.push_back((self.tally.number, self.clock.tick(frame.timestamp())));
            }
            if let Err(error) = self.normaliser.push(decoded).at(&self.path, "convert the frames of") {
                self.ended = true;
                return Some(Err(error));
            }
        }
        let (pixels, (number, ticks)) = self.normaliser.ready.pop_front().zip(self.stamps.pop_front())?;
        Some(Ok(Frame { pixels, number, ticks, time: self.format.timing.seconds(ticks) }))
    }
}
