//! A clip of each event, cut from the source's own packets.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Ending, Findings, Sink};
use crate::Result;
use crate::activity::News;
use crate::error::At;
use crate::job::Settings;
use crate::job::footage::analysis::{Activity, Analysed};
use crate::media::{Backlog, ClipWriter, Coded, Streams};

pub const CLIPS: &str = "clips";
/// Seconds by which sound may be stored after its picture, and between trimmings of the backlog.
const LATE_SOUND: f64 = 1.0;
const TRIMMING: f64 = 1.0;

pub struct Clips {
    folder: PathBuf,
    pub streams: Streams,
    padding: f64,
    is_durable: bool,
    backlog: Backlog,
    trimmed: f64,
    /// The padding of one may reach into the next.
    open: Vec<OpenClip>,
    count: u64,
}

struct OpenClip {
    path: PathBuf,
    /// Made at its first keyframe.
    writer: Option<ClipWriter>,
    /// The packets that lie past its end, in case the event goes on.
    held: VecDeque<Arc<Coded>>,
    end: f64,
    is_over: bool,
}

impl Clips {
    /// `durable` clips play however the run ends.
    pub fn new(folder: &Path, streams: Streams, settings: &Settings, is_durable: bool) -> Self {
        let (folder, padding, backlog) = (folder.join(CLIPS), settings.clip_padding, Backlog::default());
        Self { folder, streams, padding, is_durable, backlog, trimmed: f64::NEG_INFINITY, open: Vec::new(), count: 0 }
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.open.iter().any(|clip| clip.path == path)
    }

    /// The user may remove it at any time.
    fn make_folder(&self) -> Result<()> {
        std::fs::create_dir_all(&self.folder).at(&self.folder, "create")
    }

    /// A clip that fails is ended where it is, and the others go on.
    fn take(&mut self, packets: &[Arc<Coded>], activity: &Activity, time: f64) -> Result<()> {
        packets.iter().for_each(|coded| self.backlog.push(coded.clone()));
        self.open.iter_mut().for_each(|clip| clip.held.extend(packets.iter().cloned()));
        for (news, name) in &activity.news {
            match *news {
                News::Began(episode) => {
                    let path = self.folder.join(format!("{name}.{}", self.streams.clip_extension()));
                    let held = self.backlog.since(episode.start - self.padding).cloned().collect();
                    self.open.push(OpenClip { path, writer: None, held, end: episode.end, is_over: false });
                    self.count += 1;
                }
                News::Ended(_) => self.open.iter_mut().for_each(|clip| clip.is_over = true),
            }
        }
        let mut done = Ok(());
        for mut clip in std::mem::take(&mut self.open) {
            clip.end = activity.current.filter(|_| !clip.is_over).map_or(clip.end, |episode| episode.end);
            let written = self.write_due(&mut clip);
            if written.is_err() || (clip.is_over && time > clip.end + self.padding + LATE_SOUND) {
                done = done.and(written).and(clip.writer.map_or(Ok(()), ClipWriter::finish));
            } else {
                self.open.push(clip);
            }
        }
        if time > self.trimmed + TRIMMING {
            self.backlog.trim(activity.earliest_start - self.padding);
            self.trimmed = time;
        }
        done
    }

    fn write_due(&self, OpenClip { path, writer, held, end, .. }: &mut OpenClip) -> Result<()> {
        if writer.is_none() {
            self.make_folder()?;
            *writer = ClipWriter::create(path, &self.streams, held.iter().map(|coded| &**coded), self.is_durable)?;
        }
        let Some(writer) = writer else { return Ok(()) };
        let (due, later): (VecDeque<_>, _) = held.drain(..).partition(|coded| coded.decoded <= *end + self.padding);
        *held = later;
        due.iter().try_for_each(|coded| writer.write(coded))
    }
}

impl Sink for Clips {
    fn write(&mut self, Analysed { frame, activity, .. }: &Analysed) -> Result<()> {
        self.take(&frame.packets, activity, frame.time)
    }

    fn finish(&mut self, ending: &Ending, findings: &mut Findings) -> Result<()> {
        let done = self.take(&ending.packets, &ending.activity, f64::INFINITY);
        (findings.events, self.trimmed) = (Some(self.count), f64::NEG_INFINITY);
        done.and(self.make_folder())
    }
}
