//! Removing old clips. Only those that events.csv names are ours to remove.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Result;
use crate::error::At;
use crate::job::EventRow;
use crate::job::sinks::clips::CLIPS;
use crate::job::sinks::events::EVENT_LOG;

/// The limits past which the oldest clips are removed. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    /// The most bytes of all the clips together.
    pub bytes: Option<u64>,
    /// The greatest age of one.
    pub age: Option<Duration>,
}

pub struct Archive {
    folder: PathBuf,
    retention: Retention,
    /// Oldest first: the finished clips with their sizes and times, their total size, and those that may still grow.
    finished: VecDeque<(PathBuf, u64, SystemTime)>,
    bytes: u64,
    recent: Vec<PathBuf>,
}

impl Archive {
    pub fn new(folder: &Path, retention: Retention) -> Self {
        let mut archive =
            Self { folder: folder.to_owned(), retention, finished: VecDeque::new(), bytes: 0, recent: Vec::new() };
        let rows = csv::Reader::from_path(folder.join(EVENT_LOG)).into_iter().flat_map(csv::Reader::into_deserialize);
        rows.flatten().for_each(|row| archive.add(&row));
        archive
    }

    pub fn add(&mut self, EventRow { event, clip, .. }: &EventRow) {
        // Whoever has edited the table, no name leads out of the folder.
        let clip = Path::new(clip);
        let is_ours =
            clip.parent() == Some(Path::new(CLIPS)) && clip.file_stem().is_some_and(|stem| stem == event.as_str());
        self.recent.extend((is_ours && self.retention != Retention::default()).then(|| self.folder.join(clip)));
    }

    /// Removes what is past a limit. A clip that `is_open` counts, but stays.
    pub fn enforce(&mut self, is_open: impl Fn(&Path) -> bool) -> Result<()> {
        let facts = |path: &Path| {
            path.symlink_metadata().ok().filter(|it| it.is_file()).and_then(|it| Some((it.len(), it.modified().ok()?)))
        };
        for path in self.recent.extract_if(.., |path| !is_open(path)) {
            if let Some((bytes, time)) = facts(&path) {
                self.finished.push_back((path, bytes, time));
                self.bytes += bytes;
            }
        }
        let growing: u64 = self.recent.iter().filter_map(|path| facts(path)).map(|(bytes, _)| bytes).sum();
        let Retention { bytes: most_bytes, age: most_age } = self.retention;
        let is_too_old = |time: SystemTime| most_age.is_some_and(|most| time.elapsed().is_ok_and(|age| age > most));
        while let Some(&(_, bytes, time)) = self.finished.front()
            && (is_too_old(time) || most_bytes.is_some_and(|most| self.bytes + growing > most))
        {
            self.bytes -= bytes;
            // One that has been changed since is the user's.
            if let Some((path, ..)) = self.finished.pop_front().filter(|(path, ..)| facts(path) == Some((bytes, time)))
            {
                std::fs::remove_file(&path).at(&path, "remove")?;
            }
        }
        Ok(())
    }
}
