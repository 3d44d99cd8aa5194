//! A source's packets as they were stored, on the same clock as its frames. Clips and sound are copied from them.

use std::collections::VecDeque;
use std::sync::Arc;

use ffmpeg_next::codec::Parameters;
use ffmpeg_next::{Packet, Rational};

use super::ffi;
use super::sound::Sound;

/// A picture's packet is never more seconds than this from the frame that is being decoded, nor sound's further ahead.
const PICTURE_REACH: f64 = 5.0;
const SOUND_REACH: f64 = 60.0;
/// A backlog holds no more bytes than this, however far apart the keyframes are.
const MOST_BYTES: usize = 256 << 20;

pub struct Coded {
    pub(super) packet: Packet,
    pub is_sound: bool,
    /// In seconds: when it is decoded, when it is shown or heard, and for how long.
    pub decoded: f64,
    pub(super) shown: f64,
    pub(super) duration: f64,
}

pub type Packets = Vec<Arc<Coded>>;

impl Coded {
    pub(super) fn sound(packet: Packet, time: f64, duration: f64) -> Self {
        Self { packet, is_sound: true, decoded: time, shown: time, duration }
    }

    pub(super) fn is_keyframe(&self) -> bool {
        !self.is_sound && self.packet.is_key()
    }
}

/// What it takes to play a source's packets.
#[derive(Clone)]
pub struct Streams {
    pub(super) video: Parameters,
    pub(super) display_matrix: Option<Vec<u8>>,
    pub(super) pixel_aspect: Rational,
    pub(super) sound: Option<Parameters>,
}

impl PartialEq for Streams {
    fn eq(&self, other: &Self) -> bool {
        ffi::setup(&self.video) == ffi::setup(&other.video)
            && self.sound.as_ref().map(ffi::setup) == other.sound.as_ref().map(ffi::setup)
    }
}

/// The latest packets, for a clip that turns out to have begun already.
#[derive(Default)]
pub struct Backlog {
    packets: VecDeque<Arc<Coded>>,
    bytes: usize,
}

impl Backlog {
    pub fn push(&mut self, coded: Arc<Coded>) {
        self.bytes += coded.packet.size();
        self.packets.push_back(coded);
        while self.bytes > MOST_BYTES {
            self.bytes -= self.packets.pop_front().map_or(0, |first| first.packet.size());
        }
    }

    /// Those that it takes to play from `time` on: from the last keyframe until then, or else from the first.
    pub fn since(&self, time: f64) -> impl Iterator<Item = &Arc<Coded>> {
        let keyframes = self.packets.iter().enumerate().filter(|(_, coded)| coded.is_keyframe());
        let keyframe = keyframes.clone().rfind(|(_, coded)| coded.shown <= time).or(keyframes.clone().next());
        let (first, start) = keyframe.map_or((0, time), |(index, coded)| (index, coded.shown));
        let is_needed = move |index: usize, coded: &Coded| {
            if coded.is_sound { coded.shown + coded.duration > start } else { index >= first }
        };
        self.packets.iter().enumerate().filter(move |(index, coded)| is_needed(*index, coded)).map(|(_, coded)| coded)
    }

    /// Drops the rest.
    pub fn trim(&mut self, time: f64) {
        self.packets = self.since(time).cloned().collect();
        self.bytes = self.packets.iter().map(|coded| coded.packet.size()).sum();
    }

    pub fn take(&mut self) -> Packets {
        std::mem::take(self).packets.into()
    }
}

/// Puts the packets that a demuxer reads on the frames' clock, which has made up for any jumps in their timestamps.
pub struct Tap {
    /// The seconds in a unit of the pictures' timestamps, unless those are ignored; and from one frame to the next.
    unit: Option<f64>,
    interval: f64,
    keeps_pictures: bool,
    sound: Option<Sound>,
    /// The last frame's time, that less its timestamp, and when the last picture's packet is decoded.
    time: f64,
    offset: f64,
    decoded: f64,
    pub backlog: Backlog,
}

impl Tap {
    pub(super) fn new(unit: Option<f64>, rate: f64, keeps_pictures: bool, sound: Option<Sound>) -> Self {
        let (interval, backlog) = (1.0 / rate, Backlog::default());
        Self { unit, interval, keeps_pictures, sound, time: 0.0, offset: 0.0, decoded: f64::NEG_INFINITY, backlog }
    }

    /// Notes that the frame with this `stamp` is shown at `time`.
    pub(super) fn synchronise(&mut self, stamp: Option<i64>, time: f64) {
        self.time = time;
        self.offset = stamp.zip(self.unit).map_or(self.offset, |(stamp, unit)| time - stamp as f64 * unit);
    }

    pub(super) fn push_picture(&mut self, packet: Packet) {
        let time = |stamp: Option<i64>| {
            Some(stamp? as f64 * self.unit? + self.offset).filter(|time| (time - self.time).abs() < PICTURE_REACH)
        };
        let (shown, next) = (time(packet.pts()), (self.decoded + self.interval).max(self.time - PICTURE_REACH));
        // Matroska gives no decoding time for the packets that come before the first picture is shown.
        let early = shown.filter(|_| self.decoded.is_infinite()).map(|shown| shown - 4.0 * self.interval);
        self.decoded =
            time(packet.dts()).or(early).unwrap_or(shown.map_or(next.max(self.time), |shown| shown.min(next)));
        if self.keeps_pictures {
            let (decoded, duration) = (self.decoded, self.interval);
            self.backlog.push(Arc::new(Coded {
                packet,
                is_sound: false,
                decoded,
                shown: shown.unwrap_or(decoded),
                duration,
            }));
        }
    }

    /// `None` is the end of the sound.
    pub(super) fn push_sound(&mut self, packet: Option<Packet>) {
        for coded in self.sound.as_mut().map_or(Vec::new(), |sound| sound.push(packet, self.offset)) {
            if coded.shown < self.time + SOUND_REACH {
                self.backlog.push(Arc::new(coded));
            }
        }
    }

    pub(super) fn has_sound(&self) -> bool {
        self.sound.is_some()
    }
}
