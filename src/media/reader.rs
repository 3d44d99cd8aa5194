//! One reading of a video: its frames in order, each with its number and time.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use ffmpeg_next::frame;
use image::GrayImage;
use itertools::izip;

use super::clock::{Clock, DEFAULT_RATE};
use super::demux::{Demuxer, MOST_REORDERED};
use super::normalise::Normaliser;
use super::packets::{Packets, Streams, Tap};
use super::seek::{Early, Landing, seek_exactly};
use super::stills::Stills;
use super::{Format, Frame, ffi};
use crate::error::At;
use crate::{Error, Result};

pub(super) enum Decoder {
    Container(Demuxer),
    Stills(Stills),
}

#[derive(Default)]
struct Counts {
    /// The number of the last frame. A picture that cannot be read keeps its number, so masks match their files.
    number: u64,
    /// Each stretch of frame numbers near which there was damage, with its first cause if that is known.
    damage: Vec<(RangeInclusive<u64>, Option<Error>)>,
}

impl Counts {
    /// Damage within this many frames of the last joins it, as does all past this many stretches, so that the list stays short.
    const NEARBY: u64 = 100;
    const MOST_STRETCHES: usize = 1000;

    fn note_damage(&mut self, cause: Option<Error>) {
        let is_full = self.damage.len() == Self::MOST_STRETCHES;
        let joined = self.damage.pop_if(|(last, _)| is_full || last.end() + Self::NEARBY > self.number);
        let (first, cause) = joined.map_or((self.number, cause), |(last, cause)| (*last.start(), cause));
        self.damage.push((first..=self.number, cause));
    }
}

impl Decoder {
    fn next(&mut self, counts: &mut Counts) -> Option<frame::Video> {
        loop {
            counts.number += 1;
            match self {
                Self::Container(demuxer) => {
                    let frame = demuxer.next();
                    if std::mem::take(&mut demuxer.damaged) {
                        counts.note_damage(None);
                    }
                    return frame;
                }
                Self::Stills(stills) => match stills.next()? {
                    Ok(still) => return Some(still.into_frame()),
                    Err(cause) => counts.note_damage(Some(cause)),
                },
            }
        }
    }
}

/// An iterator over frames.
pub struct Reader {
    path: PathBuf,
    format: Format,
    decoder: Decoder,
    counts: Counts,
    first: Option<frame::Video>,
    normaliser: Normaliser,
    clock: Clock,
    /// The numbers and ticks of the frames inside the normaliser.
    stamps: VecDeque<(u64, i64)>,
    stamped: u64,
    ended: bool,
    dropped: usize,
    /// Whether a given rate has replaced the timestamps.
    is_retimed: bool,
    tap: Option<Tap>,
}

impl Reader {
    /// Fails if there is no frame, with the cause if that is known. A `rate` replaces the source's timestamps.
    pub(super) fn new(path: &Path, mut decoder: Decoder, rate: Option<f64>) -> Result<Self, Option<Error>> {
        let mut counts = Counts::default();
        let first = decoder.next(&mut counts).ok_or_else(|| counts.damage.drain(..).find_map(|(_, cause)| cause))?;
        let (normaliser, clock, expected_frames) = match &decoder {
            Decoder::Container(demuxer) => {
                (Normaliser::new(&first, Some(demuxer)), demuxer.clock(), demuxer.expected_frames())
            }
            Decoder::Stills(stills) => (
                Normaliser::new(&first, None),
                Clock::steady(stills.rate().unwrap_or(DEFAULT_RATE)),
                Some(stills.total()),
            ),
        };
        let Normaliser { size, pixel_aspect, colour, .. } = normaliser;
        let clock = rate.map_or(clock, Clock::steady);
        let format = Format { size, expected_frames, timing: clock.timing, pixel_aspect, colour };
        let (path, first, stamps) = (path.to_owned(), Some(first), VecDeque::new());
        let dropped = if let Decoder::Container(demuxer) = &decoder { demuxer.dropped } else { 0 };
        Ok(Self {
            dropped,
            path,
            format,
            decoder,
            counts,
            first,
            normaliser,
            clock,
            stamps,
            stamped: 0,
            ended: false,
            is_retimed: rate.is_some(),
            tap: None,
        })
    }

    /// Passes over `early` frames if it can, with a `fresh` demuxer of the same file.
    pub(super) fn seek_exactly(&mut self, mut fresh: Demuxer, early: Early) {
        let landing = self.first.as_ref().and_then(|first| seek_exactly(&mut fresh, first, self.clock.clone(), early));
        if let Some(Landing { frame, passed, clock }) = landing {
            (self.decoder, self.first, self.clock) = (Decoder::Container(fresh), Some(frame), clock);
            (self.stamped, self.counts.number) = (passed, passed + 1);
        }
    }

    /// Passes over the `early` pictures of a folder.
    pub(super) fn pass_stills(&mut self, early: Early) {
        let Decoder::Stills(stills) = &mut self.decoder else { return };
        let time = |number: u64| (number - 1) as f64 / self.format.rate();
        while self.counts.number + 1 < stills.total() && early(self.counts.number + 1, time(self.counts.number + 1)) {
            stills.pass();
            (self.first, self.counts.number) = (None, self.counts.number + 1);
        }
    }

    /// The frames from one keyframe to the next, going by the opening. Every still is one.
    pub fn keyframe_interval(&self) -> u64 {
        if let Decoder::Container(demuxer) = &self.decoder { demuxer.keyframe_interval() } else { 1 }
    }

    /// The first frame of each stretch of `numbers`, or its first keyframe, for which nothing else is decoded.
    /// Times, and any later reading, mean nothing after this.
    pub fn skim(
        &mut self,
        numbers: impl Iterator<Item = Range<u64>> + Send,
        keyframes_only: bool,
    ) -> impl Iterator<Item = Result<Frame>> + Send {
        // How far the decoder has read ahead depends on its threads, and the result must not.
        let (unread, mut ended) = (self.counts.number + MOST_REORDERED as u64, false);
        let frames = numbers.map_while(move |numbers| {
            match &mut self.decoder {
                _ if ended => return None,
                Decoder::Container(demuxer) if keyframes_only => {
                    let frame = demuxer.next_keyframe(numbers.start.max(unread)..numbers.end);
                    (self.counts.number, ended) =
                        (demuxer.packets, frame.is_none() && demuxer.packets + 1 < numbers.end);
                    // A deinterlacer holds each frame back until the next.
                    return Some(frame.and_then(|frame| self.normalise(Some(frame)).map(|()| self.pop()).transpose()));
                }
                Decoder::Container(_) => {}
                Decoder::Stills(_) => self.pass_stills(&|number, _| number < numbers.start),
            }
            self.find(|frame| !frame.as_ref().is_ok_and(|frame| frame.number < numbers.start)).map(Some)
        });
        frames.flatten()
    }

    fn normalise(&mut self, decoded: Option<frame::Video>) -> Result<()> {
        self.ended = decoded.is_none();
        if let Some(frame) = &decoded {
            // A picture that cannot be read keeps its time too.
            (self.stamped + 1..self.counts.number).for_each(|_| _ = self.clock.tick(None));
            self.stamped = self.counts.number;
            self.stamps.push_back((self.counts.number, self.clock.tick(frame.timestamp())));
            self.tap.iter_mut().for_each(|tap| tap.synchronise(frame.timestamp(), self.clock.now()));
        }
        self.tap_packets();
        self.normaliser.push(decoded).at(&self.path, "convert the frames of").inspect_err(|_| self.ended = true)
    }

    fn pop(&mut self) -> Option<Frame> {
        let (pixels, (number, ticks)) = self.normaliser.ready.pop_front().zip(self.stamps.pop_front())?;
        Some(Frame { pixels, number, ticks, time: self.format.timing.seconds(ticks), packets: Packets::new() })
    }

    /// Makes a reading that has not begun go on from another: from `time` on, in frames of its `size`.
    pub fn go_on(&mut self, time: f64, size: (usize, usize)) {
        self.clock.begin_at(time);
        (self.normaliser.size, self.format.size) = (size, size);
    }

    /// Whether it ended because a camera sent nothing for too long.
    pub fn has_stalled(&self) -> bool {
        matches!(&self.decoder, Decoder::Container(Demuxer { watchdog: Some(watchdog), .. }) if watchdog.has_expired())
    }

    /// From here on it keeps the packets of the sound, and with `pictures` those too. `None` if it has no packets.
    pub fn keep_packets(&mut self, pictures: bool) -> Option<Streams> {
        let Decoder::Container(demuxer) = &self.decoder else { return None };
        let unit = demuxer.unit().filter(|_| !self.is_retimed);
        let sound = unit.and_then(|_| demuxer.sound());
        let streams = Streams {
            video: demuxer.parameters()?,
            display_matrix: demuxer.display_matrix(),
            pixel_aspect: demuxer.pixel_aspect().unwrap_or((0, 1).into()),
            sound: sound.as_ref().map(|sound| sound.parameters.clone()),
        };
        self.tap = Some(Tap::new(unit, self.format.rate(), pictures, sound));
        Some(streams)
    }

    /// Gives the frame that was just read the packets that are kept. If it is not `wanted`, they wait for a later one.
    pub fn hand_over(&mut self, frame: &mut Frame, wanted: bool) {
        match &mut self.tap {
            Some(tap) if wanted => frame.packets = tap.backlog.take(),
            Some(tap) => tap.backlog.trim(frame.time),
            None => {}
        }
    }

    /// Those that no frame has had, with the sound that is stored a little further on.
    pub fn last_packets(&mut self) -> Packets {
        if let Decoder::Container(demuxer) = &mut self.decoder
            && self.tap.as_ref().is_some_and(Tap::has_sound)
            && !self.ended
        {
            std::iter::from_fn(|| demuxer.read()).take(self.format.rate().min(1e3) as usize).for_each(drop);
        }
        self.tap_packets();
        self.tap.take().map_or(Packets::new(), |mut tap| {
            tap.push_sound(None);
            tap.backlog.take()
        })
    }

    fn tap_packets(&mut self) {
        let Decoder::Container(Demuxer { fed, heard, .. }) = &mut self.decoder else { return };
        let (pictures, sound) = (fed.drain(..), heard.drain(..));
        if let Some(tap) = &mut self.tap {
            pictures.for_each(|packet| tap.push_picture(packet));
            sound.for_each(|packet| tap.push_sound(Some(packet)));
        }
    }

    pub fn format(&self) -> &Format {
        &self.format
    }

    /// Whether levels come out as they went in.
    pub fn is_lossless(&self) -> bool {
        !matches!(&self.decoder, Decoder::Container(demuxer) if ffi::is_lossy(demuxer.codec()))
    }

    /// Each frame's number and grey levels. After a lost frame every number would be wrong, so damage is an error.
    pub fn into_levels(mut self) -> impl Iterator<Item = Result<(u64, GrayImage)>> {
        self.normaliser.grey = true;
        let levels = |Frame { pixels, number, .. }| {
            let mut levels = GrayImage::new(pixels.width(), pixels.height());
            let rows = izip!(levels.chunks_mut(pixels.width() as usize), pixels.data(0).chunks(pixels.stride(0)));
            rows.for_each(|(row, padded)| row.copy_from_slice(&padded[..row.len()]));
            (number, levels)
        };
        std::iter::from_fn(move || match (self.next(), self.damage(1..=u64::MAX)) {
            (_, Some(damage)) => Some(Err(Error::file(&self.path, format!("it cannot be scored, as {damage}")))),
            (frame, None) => Some(frame?.map(levels)),
        })
    }

    /// The number and time of the last frame decoded.
    pub fn reached(&self) -> (u64, f64) {
        (self.stamped, self.clock.now())
    }

    /// The first damage met so far among these frames, in words.
    pub fn damage(&self, numbers: RangeInclusive<u64>) -> Option<String> {
        let (near, cause) = self
            .counts
            .damage
            .iter()
            .find(|(near, _)| near.start() <= numbers.end() && near.end() >= numbers.start())?;
        Some(match cause {
            Some(Error::File { path, cause }) if *path == self.path => cause.clone(),
            Some(cause) => cause.to_string(),
            None => format!("it is damaged or cut off near frame {}", near.start()),
        })
    }

    /// What was lost because the stream starts between keyframes, in words.
    pub fn late_start(&self) -> Option<String> {
        let (count, seconds) = (self.dropped, self.dropped as f64 / self.format.rate());
        (count > 0).then(|| {
            format!(
                "it starts between keyframes, so its first {count} frames ({seconds:.2}s) cannot be decoded and were \
                 dropped; frame 1 is the first keyframe"
            )
        })
    }
}

impl Iterator for Reader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        while self.normaliser.ready.is_empty() && !self.ended {
            let decoded = self.first.take().or_else(|| self.decoder.next(&mut self.counts));
            if let Err(error) = self.normalise(decoded) {
                return Some(Err(error));
            }
        }
        self.pop().map(Ok)
    }
}
