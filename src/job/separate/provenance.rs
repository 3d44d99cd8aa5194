//! What a result was made from, so that a later run can tell whether it is current.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::job::Settings;
use crate::media::size_and_time;

/// A file's size and time, if it has them.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    video: String,
    stamp: Stamp,
    settings: String,
    /// Of each file that the settings name.
    named_files: Vec<Stamp>,
}

impl Provenance {
    pub fn of(input: &Path, settings: &Settings) -> Self {
        Self {
            video: input.canonicalize().unwrap_or_default().display().to_string(),
            stamp: size_and_time(input),
            settings: settings.to_toml(),
            named_files: settings.files().map(size_and_time).collect(),
        }
    }

    /// The video that this is of, if that is not `now`'s and was not just moved there.
    pub fn other_video(&self, now: &Self) -> Option<&str> {
        let size = |it: &Self| it.stamp.map(|(size, _)| size);
        let differs = size(self) != size(now) || (self.stamp != now.stamp && Path::new(&self.video).exists());
        (self.video != now.video && differs).then_some(&self.video)
    }

    /// The first thing that has changed by `now`, in words.
    pub fn change(&self, now: &Self) -> Option<String> {
        let [old, new] = [self, now].map(|it| it.settings.parse::<Table>().unwrap_or_default());
        let value = |table: &Table, key: &str| table.get(key).map_or("not set".into(), ToString::to_string);
        match old.keys().chain(new.keys()).find(|&key| old.get(key) != new.get(key)) {
            _ if self.stamp != now.stamp => Some("the video's size or time has changed".into()),
            Some(key) => Some(format!("{key} was {}, and is now {}", value(&old, key), value(&new, key))),
            None => (self.named_files != now.named_files).then(|| "the roi or the model has changed".into()),
        }
    }
}
