//! From a frame to all that is found in it, which is the same for a file and a camera.

use super::region_filter::RegionFilter;
use crate::Result;
use crate::activity::{Episode, Episodes, News, ObjectTracker, Observation, Tracked};
use crate::job::{Output, Settings};
use crate::media::{Frame, Packets};
use crate::scene::{Mask, Separation, Separator};

/// Where only events are wanted, the seconds between the frames that are analysed: while the mask changes, and while not.
const BUSY_INTERVAL: f64 = 0.1;
const QUIET_INTERVAL: f64 = 0.2;
/// The mask changes if this share of it is new.
const CHANGE: f64 = 0.05;

/// A frame, and what was found in it.
pub struct Analysed {
    pub frame: Frame,
    /// The frames just before it that were not analysed. It has their packets.
    pub skipped: u64,
    pub separation: Separation,
    pub activity: Activity,
}

#[derive(Default)]
pub struct Activity {
    pub tracked: Tracked,
    /// Each with its episode's name.
    pub news: Vec<(News, String)>,
    pub current: Option<Episode>,
    /// No episode that is yet to begin will start before this.
    pub earliest_start: f64,
}

/// What is left after the last frame.
pub struct Ending<'a> {
    pub activity: Activity,
    pub packets: Packets,
    pub separator: &'a Separator,
}

/// Gives the next episode its name, given the seconds since it started.
pub type Namer<'a> = Box<dyn FnMut(f64) -> String + Send + 'a>;

pub struct Analyser<'a> {
    pub separator: Separator,
    filter: RegionFilter,
    tracker: Option<ObjectTracker>,
    episodes: Episodes,
    namer: Namer<'a>,
    name: String,
    /// When the next frame is due, and the last one's mask, if not every frame is.
    pace: Option<(f64, Option<Mask>)>,
    pub skipped: u64,
    packets: Packets,
}

impl<'a> Analyser<'a> {
    pub fn new(mut separator: Separator, settings: &Settings, filter: RegionFilter, namer: Namer<'a>) -> Self {
        separator.wants_matte = settings.wants(&[Output::Alpha]);
        let tracks = settings.wants(&[Output::Tracks, Output::Events, Output::Clips, Output::Overlay]);
        let only_events = settings.outputs.iter().all(|output| matches!(output, Output::Events | Output::Clips));
        Self {
            separator,
            filter,
            tracker: tracks.then(|| ObjectTracker::new(settings.animals.map(|count| count as usize))),
            episodes: Episodes::new(settings.min_event, settings.event_gap),
            namer,
            name: String::new(),
            pace: only_events.then_some((f64::NEG_INFINITY, None)),
            skipped: 0,
            packets: Packets::new(),
        }
    }

    /// `None` if the frame is not due.
    pub fn push(&mut self, mut frame: Frame) -> Result<Option<Analysed>> {
        if self.pace.as_ref().is_some_and(|(due, _)| frame.time < *due) {
            self.skip(frame);
            return Ok(None);
        }
        frame.packets.splice(..0, self.packets.drain(..));
        let (time, picture) = (frame.time, frame.picture());
        let separation = self.filter.apply(self.separator.push(picture, time)?);
        let Separation { mask, motion, .. } = &separation;
        if let Some((due, last)) = &mut self.pace {
            let (area, same) = (mask.area(), last.replace(mask.clone()).map_or(0, |last| last.overlap(mask)));
            let interval = if (area - same) as f64 > CHANGE * area as f64 { BUSY_INTERVAL } else { QUIET_INTERVAL };
            // Timestamps are rounded, so a frame that is nearly due is taken.
            *due = time + 0.96 * interval;
        }
        let observation = Observation { frame: frame.number, time, picture, mask, motion: *motion };
        let tracked = self.tracker.as_mut().map(|tracker| tracker.push(observation)).unwrap_or_default();
        let news = self.episodes.push(time, &tracked.movements);
        let activity = self.activity(tracked, news, time);
        Ok(Some(Analysed { frame, skipped: std::mem::take(&mut self.skipped), separation, activity }))
    }

    /// Passes a frame over, and keeps its packets for the next.
    pub fn skip(&mut self, frame: Frame) {
        self.skipped += 1;
        self.packets.extend(frame.packets);
    }

    /// Ends every track and episode, after which more frames may come. The `last` packets are those that no frame had.
    pub fn finish(&mut self, last: Packets) -> Ending<'_> {
        let tracked = self.tracker.as_mut().map(ObjectTracker::finish).unwrap_or_default();
        let news = Vec::from_iter(self.episodes.finish());
        let (activity, packets) =
            (self.activity(tracked, news, f64::INFINITY), self.packets.drain(..).chain(last).collect());
        Ending { activity, packets, separator: &self.separator }
    }

    fn activity(&mut self, tracked: Tracked, news: Vec<News>, time: f64) -> Activity {
        let named = |news: News| {
            if let News::Began(episode) = news {
                self.name = (self.namer)(time - episode.start);
            }
            (news, self.name.clone())
        };
        let news = news.into_iter().map(named).collect();
        Activity { tracked, news, current: self.episodes.current(), earliest_start: self.episodes.earliest_start(time) }
    }
}
