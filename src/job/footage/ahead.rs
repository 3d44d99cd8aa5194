//! Which frames beyond the prefix are worth a look, and can be had cheaply.

use std::ops::Range;

/// How far to look, in `absorb_after`s. A place must be seen twice after its object has left.
pub const HORIZON: f64 = 1.25;
const MOST_SAMPLES: u64 = 24;
/// In a clip of at least these seconds only keyframes are decoded, and one for every so many seconds of it.
const LONG: f64 = 60.0;
const SECONDS_PER_KEYFRAME: f64 = 6.0;
/// A shorter clip is decoded in full, unless it has at least this many keyframes.
const ENOUGH_KEYFRAMES: u64 = 12;

/// Frames are counted from the clip's start.
#[derive(Debug, PartialEq)]
pub struct Plan {
    start: u64,
    pub end: Option<u64>,
    step: u64,
    pub keyframes_only: bool,
}

impl Plan {
    /// For a clip of `length` frames, if that is known, of which `done` have been read and `seconds` are of interest.
    /// Without those, all of it is, and that is worth more time.
    pub fn new(done: u64, length: Option<u64>, seconds: Option<f64>, rate: f64, keyframe_interval: u64) -> Self {
        let end =
            length.into_iter().chain(seconds.filter(|it| it.is_finite()).map(|seconds| (seconds * rate) as u64)).min();
        let (ahead, duration) =
            (end.map(|end| end.saturating_sub(done)), length.map_or(f64::INFINITY, |it| it as f64 / rate));
        let count =
            if duration < LONG { MOST_SAMPLES } else { MOST_SAMPLES.min((duration / SECONDS_PER_KEYFRAME) as u64) };
        let step = ahead.map_or((SECONDS_PER_KEYFRAME * rate) as u64, |ahead| ahead.div_ceil(count));
        let keyframes_only =
            (duration >= LONG && seconds.is_some()) || ahead >= Some(ENOUGH_KEYFRAMES * keyframe_interval);
        // Samples that are too close together would take whatever is slow for still.
        Self { start: done + 1, end, step: step.max((rate / 5.0) as u64).max(1), keyframes_only }
    }

    /// Stretches of the source's frame numbers, one for each sample, given the frames `skipped` before the clip.
    pub fn numbers(&self, skipped: u64) -> impl Iterator<Item = Range<u64>> + Send + use<> {
        let (end, step) = (self.end.map_or(u64::MAX, |end| (skipped + 1).saturating_add(end)), self.step);
        (skipped + self.start..end).step_by(step as usize).map(move |start| start..end.min(start.saturating_add(step)))
    }
}

#[test]
fn a_long_clip_is_sampled_sparingly_and_only_at_keyframes() {
    let plan = |seconds: u64, horizon: f64, interval: u64| {
        let plan = Plan::new(200, Some(25 * seconds), Some(horizon), 25.0, interval);
        (plan.keyframes_only, plan.numbers(0).count(), plan.numbers(0).last().map(|last| last.end - 1))
    };
    assert_eq!(plan(8, 150.0, 250), (false, 0, None));
    assert_eq!(plan(32, 150.0, 250), (false, 24, Some(800)));
    assert_eq!(plan(32, 150.0, 25), (true, 24, Some(800)));
    assert_eq!(plan(60, 150.0, 250), (true, 10, Some(1500)));
    assert_eq!(plan(9000, 150.0, 250), (true, 24, Some(3750)));
    assert_eq!(plan(9000, f64::INFINITY, 250), (true, 24, Some(225_000)));
}
