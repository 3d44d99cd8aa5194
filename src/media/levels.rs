//! Deep grey, and readings such as temperatures, as thermal cameras and microscopes record them.
//!
//! They often use a narrow band of their range, which cut straight to eight bits would keep a few levels. It is
//! stretched instead, through a window that moves only when the picture leaves it.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{color, frame};
use itertools::izip;

use super::ffi;
use crate::subspace::median;

/// A picture that spans more than this share of its range is left as a player shows it.
const NARROW: f32 = 1.0 / 8.0;
/// The window leaves this much room on each side, as a share of the band, for warmer and cooler things to come.
const HEADROOM: f32 = 0.5;
/// Neighbouring pixels differ by at most this many levels after it, so that an empty field is not all noise.
const MOST_GRAIN: f32 = 4.0;
const SAMPLES_A_SIDE: usize = 64;

/// The raw levels that become black and white.
#[derive(Clone, Copy)]
pub struct Window {
    low: f32,
    high: f32,
    format: Pixel,
    /// Whether it is the whole range of the format.
    whole: bool,
}

impl Window {
    /// The window for `frame`, given that of the frame before. `None` unless the frame is deep grey.
    pub fn follow(previous: Option<Self>, frame: &frame::Video) -> Option<Self> {
        let (depth, _) = ffi::deep_grey(frame)?;
        let (format, previous) = (frame.format(), previous.filter(|window| window.format == frame.format()));
        if previous.is_some_and(|window| window.whole && depth <= 16) {
            return previous;
        }
        let (width, height) = (frame.width() as usize, frame.height() as usize);
        let (mut levels, mut steps, mut row) = (Vec::new(), Vec::new(), vec![0.0; width]);
        for y in (0..height).step_by(height.div_ceil(SAMPLES_A_SIDE)) {
            read_row(frame, y, &mut row);
            for pair in row.windows(2.min(width)).step_by(width.div_ceil(SAMPLES_A_SIDE)) {
                let step = (pair[0] - pair[pair.len() - 1]).abs();
                levels.extend(step.is_finite().then_some(pair[0]));
                steps.extend(step.is_finite().then_some(step));
            }
        }
        levels.sort_unstable_by(f32::total_cmp);
        let at = |share: f32| levels.get((share * levels.len() as f32) as usize).copied().unwrap_or(0.0);
        // A blank frame says nothing of the scale of what follows.
        if previous.is_some_and(|it| it.low < it.high && it.low <= at(0.25) && at(0.75) <= it.high) {
            return previous;
        }

        // The percentiles pass over dead pixels and burnt-in text.
        let (darkest, brightest) = (at(0.02), at(0.98));
        let tops = if depth <= 16 { vec![((1 << depth) - 1) as f32] } else { vec![1.0, 255.0] };
        if let Some(&top) =
            tops.iter().find(|&&top| darkest >= 0.0 && brightest <= top && brightest - darkest > NARROW * top)
        {
            return Some(Self { low: 0.0, high: top, format, whole: true });
        }
        let counts = levels.iter().all(|level| level.fract() == 0.0) && (depth <= 16 || at(0.0) < at(0.999));
        let least = 255.0 * (median(&mut steps).unwrap_or(0.0) / MOST_GRAIN).max(f32::from(counts));
        let span = ((1.0 + 2.0 * HEADROOM) * (brightest - darkest)).max(least);
        let span = if span > 0.0 { span } else { 2.0 * (at(0.9999) - at(0.0)) };
        let low = (0.5 * (darkest + brightest - span)).max(if darkest >= 0.0 { 0.0 } else { f32::MIN });
        Some(Self { low, high: low + span, format, whole: false })
    }

    /// `frame` through the window, in eight bits.
    pub fn apply(self, frame: frame::Video) -> frame::Video {
        if self.whole && self.format != Pixel::GRAYF32LE {
            return frame;
        }
        let mut shown = frame::Video::new(Pixel::GRAY8, frame.width(), frame.height());
        ffi::copy_properties(&frame, &mut shown);
        shown.set_color_range(color::Range::JPEG);
        let (stride, scale, mut row) =
            (shown.stride(0), 255.0 / (self.high - self.low), vec![0.0; frame.width() as usize]);
        for (y, pixels) in shown.data_mut(0).chunks_mut(stride).enumerate() {
            read_row(&frame, y, &mut row);
            izip!(pixels, &row).for_each(|(pixel, level)| *pixel = ((level - self.low) * scale + 0.5) as u8);
        }
        shown
    }
}

fn read_row(frame: &frame::Video, y: usize, row: &mut [f32]) {
    fn convert<const N: usize>(bytes: &[u8], row: &mut [f32], number: impl Fn([u8; N]) -> f32) {
        izip!(row, bytes.as_chunks().0).for_each(|(level, &bytes)| *level = number(bytes));
    }
    let bytes = &frame.data(0)[y * frame.stride(0)..];
    match ffi::deep_grey(frame) {
        Some((32, _)) => convert(bytes, row, f32::from_ne_bytes),
        Some((_, true)) => convert(bytes, row, |word| u16::from_be_bytes(word).into()),
        _ => convert(bytes, row, |word| u16::from_le_bytes(word).into()),
    }
}
