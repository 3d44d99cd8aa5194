//! The soft edge of a mask.

use std::ops::Range;

use itertools::izip;

use super::{Mask, Shift};

/// The most pixels in a run.
const LANES: usize = 8;

/// The logits of the opacity of the pixels along outlines. All others are as their mask says.
#[derive(Default)]
pub struct Matte {
    runs: Vec<(usize, Range<usize>, [f32; LANES])>,
    /// How far from the mask a pixel may be, and still belong to its edge.
    reach: usize,
    /// Where the runs lie in the frame.
    pub shift: Shift,
    /// The only pixels that may show, if not all.
    pub watched: Option<Mask>,
}

impl Matte {
    pub fn new(reach: usize) -> Self {
        Self { reach, ..Self::default() }
    }

    pub fn push(&mut self, y: usize, columns: Range<usize>, logits: [f32; LANES]) {
        self.runs.push((y, columns, logits));
    }

    /// Writes each pixel's opacity. What has been taken out of `mask` is clear, with its edge.
    pub fn draw(&self, mask: &Mask, plane: &mut [u8], stride: usize) {
        plane.fill(0);
        for (y, row) in plane.chunks_mut(stride).enumerate() {
            mask.spans(y).for_each(|span| row[span].fill(255));
        }
        let (width, height) = mask.size();
        let is_near = |x: usize, y: usize| {
            let steps =
                |at: usize| (at.saturating_sub(self.reach)..=at + self.reach).step_by(self.reach.div_ceil(2).max(1));
            steps(y).any(|y| steps(x).any(|x| mask.get(x, y)))
        };
        for (y, columns, logits) in &self.runs {
            let y = y.wrapping_add_signed(self.shift.y);
            for (x, &logit) in izip!(columns.clone().map(|x| x.wrapping_add_signed(self.shift.x)), logits) {
                let watched = x < width && y < height && self.watched.as_ref().is_none_or(|it| it.get(x, y));
                // The tails of the logistic are cut, so that clear is clear and solid is solid.
                let opacity = (1.2 / (1.0 + (-logit).exp()) - 0.1).clamp(0.0, 1.0);
                if watched && (mask.get(x, y) || (opacity > 0.0 && logit <= 0.0 && is_near(x, y))) {
                    plane[y * stride + x] = (255.0 * opacity).round() as u8;
                }
            }
        }
    }
}
