//! A live camera, for as long as it takes: events and clips as they happen.

mod feed;
pub mod hook;
mod learner;
mod names;
pub mod notice;
mod recorder;
pub mod retention;

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use self::feed::{Arrival, feed};
use self::hook::Hook;
use self::learner::Learner;
use self::notice::{Notice, NoticeKind, Teller};
use self::recorder::Recorder;
use self::retention::Retention;
use crate::Result;
use crate::error::{At, refuse};
use crate::job::output::lock::Lock;
use crate::job::output::stamp::holds_results;
use crate::job::{Control, Output, Settings, Status};
use crate::media::{Camera, Connection, Input, Packets, Source};

/// The frames that may wait for analysis.
const QUEUE: usize = 32;
/// How often the chores are done.
const TICK: Duration = Duration::from_millis(250);

/// What to watch, and what to do about it.
pub struct Watch<'a> {
    /// An RTSP or HTTP address, a V4L2 device, a pipe, or `-` for standard input.
    pub source: &'a Path,
    /// How to reach it.
    pub connection: Connection,
    /// The folder that events.csv, the thumbnails, the clips and the model are added to.
    pub output: &'a Path,
    /// When old clips are removed.
    pub retention: Retention,
    /// A program and its arguments, to run as each event starts and ends; or nothing.
    pub command: &'a [OsString],
    /// Called as things happen.
    pub notices: &'a (dyn Fn(&Notice) + Sync),
}

/// Watches until `control.stop` is set, or a pipe ends. Once it has connected, only settings that do not fit the
/// camera are an error.
///
/// It always gives events, and clips too unless the settings' outputs are `events` alone.
pub fn watch(watch: &Watch, settings: &Settings, control: &Control) -> Result<Status> {
    settings.check_for_stream()?;
    let outputs =
        if settings.outputs == [Output::Events] { vec![Output::Events] } else { vec![Output::Events, Output::Clips] };
    let (settings, folder) = (&Settings { outputs, ..settings.clone() }, watch.output);
    if holds_results(folder) {
        refuse!(folder, "it holds the results of another command; choose another output folder");
    }
    let input: Box<dyn Input> = match Camera::new(watch.source, &watch.connection, settings.fps, &control.stop)? {
        Some(camera) => Box::new(camera),
        None => Box::new(Source::open(watch.source, settings.fps, &control.stop)?),
    };
    let reader = input.connect(control.threads).map_err(|error| control.carry_on().err().unwrap_or(error))?;
    std::fs::create_dir_all(folder).at(folder, "create")?;
    let (_lock, format) = (Lock::take(folder)?, reader.format().clone());

    let teller = Teller::new(watch.notices, input.name());
    let mut watcher = Watcher {
        learner: Learner::new(folder, settings, format.size, &teller)?,
        recorder: Recorder::new(folder, settings, &format, watch.retention, Hook::new(watch.command, folder), &teller)?,
        settings,
        teller: &teller,
        lost: None,
    };
    let (sender, arrivals) = crossbeam_channel::bounded(QUEUE);
    std::thread::scope(|scope| {
        scope.spawn(|| feed(&*input, reader, settings, control, sender));
        watcher.run(arrivals);
    });
    Ok(if control.stopped() { Status::Interrupted } else { Status::Complete })
}

struct Watcher<'a> {
    learner: Learner<'a>,
    recorder: Recorder<'a>,
    settings: &'a Settings,
    teller: &'a Teller<'a>,
    /// Since when the camera has been gone.
    lost: Option<Instant>,
}

impl Watcher<'_> {
    fn run(&mut self, arrivals: Receiver<Arrival>) {
        let mut ticked = Instant::now();
        loop {
            match arrivals.recv_timeout(TICK) {
                Ok(arrival) => self.take(arrival),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if ticked.elapsed() >= TICK {
                // An event outlasts a drop-out that is no longer than a pause in it may be.
                if self.lost.is_some_and(|since| since.elapsed().as_secs_f64() > self.settings.event_gap) {
                    self.end_events();
                }
                self.learner.save_if_due();
                self.recorder.tidy();
                ticked = Instant::now();
            }
        }
        self.end_events();
        self.learner.save();
        self.recorder.close();
    }

    fn take(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Connected(streams) => {
                if !self.recorder.goes_on_with(&streams) {
                    self.end_events();
                    self.recorder.begin(streams);
                }
                let regained = self
                    .lost
                    .take()
                    .map(|since| NoticeKind::Regained { seconds: (since.elapsed().as_secs_f64() * 1e3).round() / 1e3 });
                self.teller.tell(regained.unwrap_or(NoticeKind::Connected));
            }
            Arrival::Frame(frame, deadline) => {
                let is_late = deadline.is_some_and(|deadline| Instant::now() > deadline);
                match self.learner.push(frame, is_late) {
                    Ok(item) => item.iter().for_each(|item| self.recorder.write(item)),
                    Err(error) => self.teller.warn("analysis", error),
                }
            }
            Arrival::Lost(message) => {
                self.lost = Some(Instant::now());
                self.teller.tell(NoticeKind::Lost { message });
            }
            Arrival::StillLost(error) => self.teller.warn("connection", error),
        }
    }

    fn end_events(&mut self) {
        if let Some(analyser) = self.learner.analyser() {
            self.recorder.finish(&analyser.finish(Packets::new()));
        }
    }
}
