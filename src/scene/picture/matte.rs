//! The soft edge of a mask.

use std::ops::Range;
use std::sync::Arc;

use itertools::izip;

use super::warp::warp_plane;
use super::{Homography, Mask, Plane};

/// The most pixels in a run.
const LANES: usize = 8;

/// The logits of the opacity of the pixels along outlines. All others are as their mask says.
#[derive(Default)]
pub struct Matte {
    runs: Vec<(usize, Range<usize>, [f32; LANES])>,
    /// How far from the mask a pixel may be, and still belong to its edge.
    reach: usize,
    /// If the runs do not lie in the frame: the mask that they lie on, and the frame's pose there.
    pub registered: Option<(Mask, Homography)>,
    /// The only pixels that may show, if not all.
    pub watched: Option<Arc<Mask>>,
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
        let size = mask.size();
        if let Some((registered, pose)) = &self.registered {
            let (width, height) = registered.size();
            let mut data = vec![0; width * height];
            self.draw_all(registered, &mut data, width);
            let rows = plane.chunks_mut(stride).take(size.1).map(|row| &mut row[..size.0]);
            warp_plane(Plane { data: &data, stride: width, width, height }, pose.map(), rows);
        } else {
            self.draw_all(mask, plane, stride);
        }

        let steps =
            |at: usize| (at.saturating_sub(self.reach)..=at + self.reach).step_by(self.reach.div_ceil(2).max(1));
        let shows = |x: usize, y: usize| {
            mask.get(x, y)
                || (self.watched.as_ref().is_none_or(|watched| watched.get(x, y))
                    && steps(y).any(|y| steps(x).any(|x| mask.get(x, y))))
        };
        for (y, row) in plane.chunks_mut(stride).enumerate() {
            izip!(0.., row).filter(|(x, level)| **level > 0 && !shows(*x, y)).for_each(|(_, level)| *level = 0);
        }
    }

    fn draw_all(&self, mask: &Mask, plane: &mut [u8], stride: usize) {
        plane.fill(0);
        for (y, row) in plane.chunks_mut(stride).enumerate() {
            mask.spans(y).for_each(|span| row[span].fill(255));
        }
        for (y, columns, logits) in &self.runs {
            for (level, logit) in izip!(&mut plane[y * stride..][columns.clone()], logits) {
                // The tails of the logistic are cut, so that clear is clear and solid is solid.
                *level = (255.0 * (1.2 / (1.0 + (-logit).exp()) - 0.1)).round() as u8;
            }
        }
    }
}
