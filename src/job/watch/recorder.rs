//! What a watch does about events: the log, the clips, and telling of them. No failure here ends it.

use std::path::Path;

use super::hook::Hook;
use super::notice::{NoticeKind, Teller};
use super::retention::{Archive, Retention};
use crate::Result;
use crate::activity::News;
use crate::job::footage::analysis::{Activity, Analysed, Ending};
use crate::job::sinks::Sink;
use crate::job::sinks::clips::Clips;
use crate::job::sinks::events::EventLog;
use crate::job::{EventRow, Findings, Settings};
use crate::media::{Format, Streams};

pub struct Recorder<'a> {
    folder: &'a Path,
    settings: &'a Settings,
    log: EventLog,
    clips: Option<Clips>,
    archive: Archive,
    hook: Hook<'a>,
    teller: &'a Teller<'a>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        folder: &'a Path,
        settings: &'a Settings,
        format: &Format,
        retention: Retention,
        hook: Hook<'a>,
        teller: &'a Teller<'a>,
    ) -> Result<Self> {
        let (log, archive) = (EventLog::open(folder, format, None, true)?, Archive::new(folder, retention));
        Ok(Self { folder, settings, log, clips: None, archive, hook, teller })
    }

    /// Whether packets of these `streams` can follow those so far in a clip.
    pub fn goes_on_with(&self, streams: &Option<Streams>) -> bool {
        self.clips.as_ref().map(|clips| &clips.streams) == streams.as_ref()
    }

    /// No event may be under way.
    pub fn begin(&mut self, streams: Option<Streams>) {
        self.log.clips = streams.as_ref().map(Streams::clip_extension);
        self.clips = streams.map(|streams| Clips::new(self.folder, streams, self.settings, true));
    }

    pub fn write(&mut self, item: &Analysed) {
        self.with_sinks(&item.activity, |sink| sink.write(item));
    }

    pub fn finish(&mut self, ending: &Ending) {
        self.with_sinks(&ending.activity, |sink| sink.finish(ending, &mut Findings::default()));
    }

    /// The files are there by the time that anyone hears of them.
    fn with_sinks(&mut self, activity: &Activity, mut work: impl FnMut(&mut dyn Sink) -> Result<()>) {
        self.teller.check("log", work(&mut self.log));
        self.clips.iter_mut().for_each(|clips| self.teller.check("clips", work(clips)));
        for (news, name) in &activity.news {
            let kind = match *news {
                News::Began(episode) => {
                    let row = EventRow::new(name, episode, self.log.clips);
                    self.archive.add(&row);
                    NoticeKind::Start(row)
                }
                News::Ended(episode) => NoticeKind::End(EventRow::new(name, episode, self.log.clips)),
            };
            self.teller.check("command", self.hook.run(&self.teller.tell(kind)));
        }
    }

    pub fn tidy(&mut self) {
        self.teller.check("command", self.hook.reap());
        let is_open = |path: &Path| self.clips.as_ref().is_some_and(|clips| clips.is_open(path));
        self.teller.check("retention", self.archive.enforce(is_open));
    }

    pub fn close(&mut self) {
        self.tidy();
        self.teller.check("command", self.hook.wait());
    }
}
