//! Which way up a frame is shown.

use ffmpeg_next::frame;

/// The linear part `[a, b, c, d]` of a display matrix, which shows pixel `(x, y)` at `(ax + cy, bx + dy)`.
#[derive(Clone, Copy, PartialEq)]
pub struct Orientation([f64; 4]);

impl Orientation {
    pub const UPRIGHT: Self = Self([1.0, 0.0, 0.0, 1.0]);

    pub fn of(frame: &frame::Video) -> Option<Self> {
        Self::from_matrix(frame.side_data(frame::side_data::Type::DisplayMatrix)?.data())
    }

    pub fn from_matrix(bytes: &[u8]) -> Option<Self> {
        let entries = bytes.as_chunks().0.get(..5)?;
        let [a, b, c, d] = [0, 1, 3, 4].map(|index| f64::from(i32::from_ne_bytes(entries[index])));
        let (across, down) = (a.hypot(c), b.hypot(d));
        (across > 0.0 && down > 0.0).then(|| Self([a / across, b / down, c / across, d / down]))
    }

    pub fn swaps_sides(self) -> bool {
        self.0[0].abs() < 0.02
    }

    pub fn filter(self) -> Option<String> {
        let [a, b, c, d] = self.0;
        // `vflip` only turns the row order round, so `copy` lays the rows out again.
        let filter = match (self.swaps_sides(), b.abs() < 0.02) {
            (true, _) if c < 0.0 && b < 0.0 => "transpose=clock_flip",
            (true, _) if c < 0.0 => "transpose=clock",
            (true, _) if b < 0.0 => "transpose=cclock",
            (true, _) => "transpose=cclock_flip",
            (_, true) if a < 0.0 && d < 0.0 => "hflip,vflip,copy",
            (_, true) if a < 0.0 => "hflip",
            (_, true) if d < 0.0 => "vflip,copy",
            (_, true) => return None,
            _ => return Some(format!("rotate={}", b.atan2(a))),
        };
        Some(filter.into())
    }
}
