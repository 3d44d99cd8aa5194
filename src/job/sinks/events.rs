//! events.csv, and a thumbnail of each event.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use glam::dvec2;
use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::clips::CLIPS;
use super::{Ending, Findings, Sink};
use crate::Result;
use crate::activity::{Episode, News, Rect};
use crate::error::{At, refuse};
use crate::job::footage::analysis::{Activity, Analysed};
use crate::media::draw::{Pen, Surface, colour_of};
use crate::media::{Format, Streams, sync, thumbnail_size, to_rgb, write_rgb};
use crate::scene::Image;

pub const EVENT_LOG: &str = "events.csv";
pub const THUMBNAILS: &str = "events";
pub const COLUMNS: &str = "event,start,end,duration,objects,thumbnail,clip";
/// A frame replaces the thumbnail if what moves in it has this many times the area. What the frame cuts off counts this much.
const LARGER: f64 = 1.2;
const CUT_OFF: f64 = 0.4;
/// Seconds between updates of the row of an event that is under way.
const UPDATES: f64 = 1.0;

/// A row of events.csv.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventRow {
    /// Its number in a file, or the clock's time of its start on a camera.
    pub event: String,
    /// When the movement began, in seconds.
    pub start: f64,
    /// When it was last seen.
    pub end: f64,
    /// The seconds between the two.
    pub duration: f64,
    /// The most objects that moved at once.
    pub objects: usize,
    /// Its picture's path, from the folder of events.csv.
    pub thumbnail: String,
    /// Its clip's, if there are clips.
    pub clip: String,
}

impl EventRow {
    pub(crate) fn new(name: &str, Episode { start, end, objects }: Episode, clips: Option<&str>) -> Self {
        let [start, end, duration] = [start, end, end - start].map(|seconds| (seconds * 1e3).round() / 1e3);
        let clip = clips.map_or(String::new(), |extension| format!("{CLIPS}/{name}.{extension}"));
        Self { event: name.into(), start, end, duration, objects, thumbnail: format!("{THUMBNAILS}/{name}.png"), clip }
    }
}

/// An event has its row from when it begins, and that is written over as it goes on.
pub struct EventLog {
    folder: PathBuf,
    file: File,
    /// The bytes that are final and on disk, and those that are final but could not be written yet.
    length: u64,
    unwritten: Vec<u8>,
    format: Format,
    /// The extension of the clips, if there are any.
    pub clips: Option<&'static str>,
    is_durable: bool,
    /// The event under way, and its end as last written.
    open: Option<(String, f64)>,
    best: Option<(f64, Image, Rect)>,
    count: u64,
}

impl EventLog {
    /// Adds to the log in `folder`, or starts one. A `durable` one is forced to disk at each change.
    pub fn open(folder: &Path, format: &Format, clips: Option<&Streams>, is_durable: bool) -> Result<Self> {
        let (path, thumbnails) = (folder.join(EVENT_LOG), folder.join(THUMBNAILS));
        let earlier = std::fs::read(&path).unwrap_or_default();
        if !earlier.starts_with(COLUMNS.as_bytes()) && !COLUMNS.as_bytes().starts_with(&earlier) {
            refuse!(path, "reprocs did not write it, and will not add to it; move it, or choose another output folder");
        }
        std::fs::create_dir_all(&thumbnails).at(&thumbnails, "create")?;
        // A row that a power cut left unfinished is ended, and kept.
        let (length, unwritten) = match earlier.len() > COLUMNS.len() {
            true => (earlier.len() as u64, Vec::from_iter((!earlier.ends_with(b"\n")).then_some(b'\n'))),
            false => (0, format!("{COLUMNS}\n").into_bytes()),
        };
        let file = File::options().write(true).create(true).truncate(false).open(&path).at(&path, "create")?;
        let (folder, format, clips) = (folder.to_owned(), format.clone(), clips.map(Streams::clip_extension));
        let mut log =
            Self { folder, file, length, unwritten, format, clips, is_durable, open: None, best: None, count: 0 };
        // If the disk is full, the header is written with the first row that can be.
        let _ = log.store(None, true);
        Ok(log)
    }

    /// Writes what is final, and after it any `row`.
    fn store(&mut self, row: Option<EventRow>, is_final: bool) -> Result<()> {
        let (path, mut table) = (
            self.folder.join(EVENT_LOG),
            csv::WriterBuilder::new().has_headers(false).from_writer(self.unwritten.clone()),
        );
        row.iter().try_for_each(|row| table.serialize(row)).at(&path, "write")?;
        let bytes = table.into_inner().at(&path, "write")?;
        if is_final {
            self.unwritten.clone_from(&bytes);
        }
        let (file, end) = (&self.file, self.length + bytes.len() as u64);
        let written = file.write_all_at(&bytes, self.length).and_then(|()| file.set_len(end));
        written.and_then(|()| if self.is_durable { sync(file) } else { Ok(()) }).at(&path, "write")?;
        self.length += std::mem::take(&mut self.unwritten).len() as u64;
        Ok(())
    }

    fn thumbnail(&self, path: &Path) -> Result<()> {
        let Some((_, image, moving)) = &self.best else { return Ok(()) };
        let mut picture: RgbImage =
            to_rgb(image.picture(), &self.format, thumbnail_size(&self.format)).at(path, "draw")?;
        let scale = picture.size() / dvec2(self.format.size.0 as f64, self.format.size.1 as f64);
        Pen::new(&mut picture).polygon(&moving.corners().map(|corner| corner * scale), colour_of(0));
        write_rgb(path, &picture)
    }

    /// One that fails does not keep the others from being tried.
    fn take(&mut self, Activity { news, current, .. }: &Activity) -> Result<()> {
        let mut done = Ok(());
        for (news, name) in news {
            let (News::Began(episode) | News::Ended(episode)) = *news;
            let is_over = matches!(news, News::Ended(_));
            let row = EventRow::new(name, episode, self.clips);
            done = done.and(self.thumbnail(&self.folder.join(&row.thumbnail))).and(self.store(Some(row), is_over));
            (self.open, self.count) =
                ((!is_over).then(|| (name.clone(), episode.end)), self.count + u64::from(is_over));
            self.best.take_if(|_| is_over);
        }
        if let Some(((name, written), &episode)) =
            self.open.as_mut().zip(current.as_ref()).filter(|((_, written), it)| it.end > written + UPDATES)
        {
            let row = EventRow::new(name, episode, self.clips);
            *written = episode.end;
            done = done.and(self.store(Some(row), false));
        }
        done
    }
}

impl Sink for EventLog {
    fn write(&mut self, Analysed { frame, activity, .. }: &Analysed) -> Result<()> {
        if let Some(moving) = activity.tracked.moving {
            let whole =
                Rect { min: glam::DVec2::ZERO, max: dvec2(self.format.size.0 as f64, self.format.size.1 as f64) };
            let worth = moving.size().element_product() * if moving.touches_edge_of(whole) { CUT_OFF } else { 1.0 };
            if self.open.is_none() || self.best.as_ref().is_none_or(|best| worth > LARGER * best.0) {
                self.best = Some((worth, frame.picture().to_image(), moving));
            }
        }
        self.take(activity)
    }

    fn finish(&mut self, ending: &Ending, findings: &mut Findings) -> Result<()> {
        let done = self.take(&ending.activity).and(self.store(None, true));
        findings.events = Some(self.count);
        done.and(sync(&self.file).at(&self.folder.join(EVENT_LOG), "write"))
    }
}
