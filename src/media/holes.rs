//! Zeroed stretches, as failed sectors and unfinished downloads leave them.
//!
//! A transport stream or a raw stream cannot hold one, and its demuxer passes over it in silence, with any whole frames
//! that lay there.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// More zeros in a row than any packet of a transport stream holds.
const LEAST_HOLE: usize = 256;

/// What has been seen of a stream's bytes.
#[derive(Clone, Default)]
pub struct Holes(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    ends: BTreeSet<u64>,
    ignored: bool,
    furthest: u64,
}

impl Holes {
    /// Looks through whatever is read from `stream`.
    pub fn watch<R>(&self, stream: R) -> Watched<R> {
        Watched { stream, holes: self.clone(), position: 0, zeros: 0 }
    }

    /// For a format in which zeros mean something.
    pub fn ignore(&self) {
        let seen = &mut *self.seen();
        (seen.ignored, seen.ends) = (true, BTreeSet::new());
    }

    /// Whether a hole ends by this byte, that has not been asked about before.
    pub fn take_before(&self, position: u64) -> bool {
        let ends = &mut self.seen().ends;
        std::iter::from_fn(|| ends.first().is_some_and(|&end| end <= position).then(|| ends.pop_first())).count() > 0
    }

    /// The end of all that has been read.
    pub fn furthest(&self) -> u64 {
        self.seen().furthest
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Watched<R> {
    stream: R,
    holes: Holes,
    position: u64,
    /// The zeros just before `position`.
    zeros: usize,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let (seen, mut rest) = (&mut *self.holes.seen(), &buffer[..count]);
        self.position += count as u64;
        seen.furthest = seen.furthest.max(self.position);
        if !seen.ignored && count == 0 && self.zeros >= LEAST_HOLE {
            seen.ends.insert(self.position);
        }
        while !seen.ignored && !rest.is_empty() {
            let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
            (self.zeros, rest) = (self.zeros + zeros, &rest[zeros..]);
            // Zeros before a start code, which ends in 1, are padding.
            if rest.first().is_some_and(|&next| std::mem::take(&mut self.zeros) >= LEAST_HOLE && next != 1) {
                seen.ends.insert(self.position - rest.len() as u64);
            }
            rest = &rest[memchr::memchr(0, rest).unwrap_or(rest.len())..];
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Watched<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        (self.position, self.zeros) = (self.stream.seek(target)?, 0);
        Ok(self.position)
    }
}
