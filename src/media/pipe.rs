//! A stream that can be read twice from its start: once for training, and again to the end.

use std::fs::File;
use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::{self, Cursor, Read, Seek, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    /// What the first reading took. It has no name on disk, so nothing is left behind.
    spool: File,
    stop: Arc<AtomicBool>,
}

impl Pipe {
    /// Opens and reads a stream on a thread of its own, so that a stalled writer cannot keep `stop` from being seen.
    pub fn new<R: Read + AsFd>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        stop: Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let (sender, chunks) = crossbeam_channel::bounded(16);
        std::thread::spawn(move || {
            let mut stream = match open() {
                Ok(stream) => stream,
                Err(cause) => return drop(sender.send(Err(cause))),
            };
            let mut buffer = vec![0; 1 << 16];
            loop {
                let chunk = stream.read(&mut buffer).map(|count| buffer[..count].to_vec());
                // Some parents hand over a pipe that does not block.
                if chunk.as_ref().is_err_and(|cause| matches!(cause.kind(), WouldBlock | Interrupted)) {
                    let _ = poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
                    continue;
                }
                let last = chunk.as_ref().map_or(true, Vec::is_empty);
                if sender.send(chunk).is_err() || last {
                    break;
                }
            }
        });
        Ok(Self { chunks, spool: tempfile::tempfile()?, stop })
    }

    /// The stream from its start. With `again`, another reading may follow once this one is dropped.
    pub fn read(&self, again: bool) -> io::Result<impl Read + Send + 'static> {
        let mut spooled = self.spool.try_clone()?;
        spooled.rewind()?;
        let spool = again.then(|| self.spool.try_clone()).transpose()?;
        let rest = Rest { chunks: self.chunks.clone(), chunk: Cursor::default(), spool, stop: self.stop.clone() };
        Ok(spooled.chain(rest))
    }
}

/// What has not been spooled yet.
struct Rest {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    spool: Option<File>,
    stop: Arc<AtomicBool>,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 && !self.stop.load(Ordering::Relaxed) {
            match self.chunks.recv_timeout(Duration::from_millis(100)) {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if let Some(spool) = &mut self.spool {
                spool.write_all(self.chunk.get_ref())?;
            }
        }
        self.chunk.read(buffer)
    }
}
