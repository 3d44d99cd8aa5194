//! Timestamps as a player would follow them: always rising, whatever the file says.

use ffmpeg_next::Rational;

/// The frame rate of a source that names none.
pub const DEFAULT_RATE: f64 = 25.0;

/// How a video counts time.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub ticks_per_second: i32,
    /// The usual ticks between frames.
    pub step: i64,
}

/// MP4 holds a frame's duration in 31 bits.
pub const LONGEST_STEP: i64 = i32::MAX as i64 / 2;
/// A pause of more seconds than this, a year, is a fault in the timestamps.
const LONGEST_PAUSE: f64 = 3.2e7;

#[derive(Clone)]
pub struct Clock {
    pub timing: Timing,
    /// Ticks in one unit of the source's timestamps; `None` to ignore them.
    scale: Option<f64>,
    /// The timestamp that is shown at zero ticks, in ticks.
    origin: Option<i64>,
    last: Option<i64>,
    /// The first timestamp, for as long as no other has come.
    stuck_at: Option<i64>,
}

impl Clock {
    /// Follows timestamps in `time_base`, of a stream at about `rate` in a file that begins at `start` seconds.
    pub fn following(time_base: Rational, start: Option<f64>, rate: f64) -> Self {
        // A multiple of the source's own unit keeps every timestamp exact; a fine one leaves room to part equal ones.
        let unit = time_base.denominator();
        let ticks_per_second = if (1..=1_200_000).contains(&unit) { unit * (9_999 / unit + 1) } else { 1_000_000 };
        let scale = Some(f64::from(time_base) * f64::from(ticks_per_second)).filter(|scale| scale.is_normal());
        let origin = start.map(|start| (start * f64::from(ticks_per_second)).round() as i64);
        Self { timing: Timing::new(ticks_per_second, rate), scale, origin, last: None, stuck_at: None }
    }

    /// Counts frames at `rate`, whatever their timestamps.
    pub fn steady(rate: f64) -> Self {
        let step = (90_000.0 / rate).round().clamp(1000.0, 1e8);
        let timing = Timing { ticks_per_second: (step * rate).round().max(1.0) as i32, step: step as i64 };
        Self { timing, scale: None, origin: None, last: None, stuck_at: None }
    }

    /// Makes it start at `seconds`, before its first tick.
    pub fn begin_at(&mut self, seconds: f64) {
        let ticks = (seconds * f64::from(self.timing.ticks_per_second)) as i64;
        (self.origin, self.last) = (None, Some(ticks - self.timing.step));
    }

    /// When the last frame is shown.
    pub fn now(&self) -> f64 {
        self.timing.seconds(self.last.unwrap_or(0))
    }

    /// When the frame that is `count` after the last will be shown, if its `timestamp` is in order.
    pub fn foresee(&self, count: usize, timestamp: i64) -> f64 {
        let last = self.last.map(|last| last.saturating_add(self.timing.step * (count as i64 - 1)));
        self.timing
            .seconds(Self { last: if self.scale.is_some() { self.last } else { last }, ..*self }.tick(Some(timestamp)))
    }

    /// The ticks of the next frame.
    pub fn tick(&mut self, timestamp: Option<i64>) -> i64 {
        let expected = self.last.map_or(0, |last| last.saturating_add(self.timing.step));
        // Some recorders give every frame the same timestamp.
        let stuck = self.last.is_some() && self.stuck_at.is_some() && timestamp == self.stuck_at;
        self.stuck_at = timestamp.filter(|_| stuck || self.last.is_none());
        let timestamp = timestamp.filter(|_| !stuck);
        let Some(raw) = timestamp.zip(self.scale).map(|(timestamp, scale)| (timestamp as f64 * scale).round() as i64)
        else {
            return *self.last.insert(expected);
        };
        let origin = self.origin.get_or_insert(raw.saturating_sub(expected));
        let mut ticks = raw.saturating_sub(*origin);
        let gap = ticks.saturating_sub(self.last.unwrap_or(0));
        if self.timing.seconds(gap) > LONGEST_PAUSE || gap < -4 * self.timing.step || ticks < 0 {
            // The source's clock has jumped, as where two recordings are joined.
            (*origin, ticks) = (raw.saturating_sub(expected), expected);
        }
        *self.last.insert(self.last.map_or(ticks, |last| ticks.max(last.saturating_add(1))))
    }
}

impl Timing {
    fn new(ticks_per_second: i32, rate: f64) -> Self {
        Self { ticks_per_second, step: ((f64::from(ticks_per_second) / rate).round() as i64).clamp(1, LONGEST_STEP) }
    }

    pub fn time_base(self) -> Rational {
        Rational(1, self.ticks_per_second)
    }

    pub fn seconds(self, ticks: i64) -> f64 {
        ticks as f64 / f64::from(self.ticks_per_second)
    }
}
