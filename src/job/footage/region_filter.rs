//! The user's limits on what counts as foreground. They trim the masks only, so the background stays clean.

use std::sync::Arc;

use crate::Result;
use crate::error::refuse;
use crate::job::Settings;
use crate::media::read_mask;
use crate::scene::{Mask, Separation};

#[derive(Clone)]
pub struct RegionFilter {
    watched: Option<Arc<Mask>>,
    least_area: usize,
}

impl RegionFilter {
    pub fn new(settings: &Settings, (width, height): (usize, usize)) -> Result<Self> {
        let mut watched = settings.roi.as_deref().map(|path| read_mask(path, (width, height))).transpose()?;
        if let Some(path) = settings.roi.as_ref().filter(|_| watched.as_ref().is_some_and(|mask| mask.area() == 0)) {
            refuse!(path, "it is black all over; paint the region of interest white");
        }
        if !settings.ignore.is_empty() {
            let pixels = |start: f64, length: f64, count: usize| {
                let [start, end] =
                    [start, start + length].map(|share| ((share * count as f64).round() as usize).min(count));
                start..end
            };
            let mut levels = vec![1; width * height];
            for &[left, top, across, down] in &settings.ignore {
                pixels(top, down, height).for_each(|y| levels[y * width..][pixels(left, across, width)].fill(0));
            }
            let heeded = Mask::of_levels(width, &levels, 1..=1);
            watched.get_or_insert_with(|| heeded.clone()).keep_within(&heeded);
        }
        Ok(Self {
            watched: watched.map(Arc::new),
            least_area: (settings.min_object_area * (width * height) as f64).ceil() as usize,
        })
    }

    pub fn apply(&self, mut separation: Separation) -> Separation {
        if let Some(watched) = &self.watched {
            separation.mask.keep_within(watched);
            separation.matte.iter_mut().for_each(|matte| matte.watched = Some(watched.clone()));
        }
        if self.least_area > 1 {
            separation.mask.drop_smaller_than(self.least_area);
        }
        separation
    }
}
