//! Deep grey that uses a narrow band of its range, as thermal cameras and microscopes record it.
//!
//! Cut straight to eight bits, such a band would keep a few levels. It is stretched instead, through a window
//! that moves only when the picture leaves it.

use ffmpeg_next::frame;

use super::ffi;

/// A picture that spans more than this share of its range is left as a player shows it.
const NARROW: f64 = 1.0 / 8.0;
/// The window leaves this much room on each side, as a share of the band, for warmer and cooler things to come.
const HEADROOM: f64 = 0.5;
const SAMPLES_A_SIDE: usize = 64;

/// The raw levels that become black and white.
#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    low: f64,
    high: f64,
    top: f64,
}

impl Window {
    /// The window for `frame`, given that of the frame before. `None` unless the frame is deep grey.
    pub fn follow(previous: Option<Self>, frame: &frame::Video) -> Option<Self> {
        let (depth, big_endian) = ffi::deep_grey(frame).filter(|_| !ffi::is_bottom_up(frame))?;
        let top = f64::from((1u32 << depth) - 1);
        let previous = previous.filter(|window| window.top == top);
        if previous.is_some_and(Self::is_whole) {
            return previous;
        }
        let levels = sample(frame, big_endian);
        let at = |share: f64| f64::from(levels[(share * (levels.len() - 1) as f64) as usize]);
        if previous.is_some_and(|window| window.low <= at(0.25) && at(0.75) <= window.high) {
            return previous;
        }
        // The percentiles pass over dead pixels and burnt-in text.
        let (darkest, brightest) = (at(0.02), at(0.98));
        if brightest - darkest > NARROW * top {
            return Some(Self { low: 0.0, high: top, top });
        }
        let span = ((1.0 + 2.0 * HEADROOM) * (brightest - darkest)).max(255.0);
        let low = (0.5 * (darkest + brightest - span)).clamp(0.0, top - span);
        Some(Self { low, high: low + span, top })
    }

    /// The filter that stretches the window over the whole range, if it is narrower.
    pub fn filter(self) -> Option<String> {
        let Self { low, high, top } = self;
        (!self.is_whole()).then(|| format!("lut=c0='clip((val-{low})*{},0,{top})'", top / (high - low)))
    }

    fn is_whole(self) -> bool {
        self.high - self.low == self.top
    }
}

/// The sorted levels of a grid of pixels.
fn sample(frame: &frame::Video, big_endian: bool) -> Vec<u16> {
    let (width, height) = (frame.width() as usize, frame.height() as usize);
    let rows = frame.data(0).chunks(frame.stride(0)).step_by(height.div_ceil(SAMPLES_A_SIDE));
    let words = rows.flat_map(|row| row.as_chunks().0[..width].iter().step_by(width.div_ceil(SAMPLES_A_SIDE)));
    let mut levels: Vec<u16> =
        words.map(|&word| if big_endian { u16::from_be_bytes(word) } else { u16::from_le_bytes(word) }).collect();
    levels.sort_unstable();
    levels
}
