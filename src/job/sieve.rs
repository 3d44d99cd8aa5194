//! The user's limits on what counts as foreground. They trim the masks only, so the background stays clean.

use super::Settings;
use crate::media::read_mask;
use crate::scene::{Mask, Separation};
use crate::{Error, Result};

pub struct Sieve {
    watched: Option<Mask>,
    least_area: usize,
}

impl Sieve {
    pub fn new(settings: &Settings, (width, height): (usize, usize)) -> Result<Self> {
        let mut watched = settings.roi.as_deref().map(|path| read_mask(path, (width, height))).transpose()?;
        if let Some(path) = settings.roi.as_ref().filter(|_| watched.as_ref().is_some_and(|mask| mask.area() == 0)) {
            return Err(Error::file(path, "it is black all over; paint the region of interest white"));
        }
        if !settings.ignore.is_empty() {
            let covers = |start: f64, length: f64, at: usize, count: usize| {
                (start..start + length).contains(&((at as f64 + 0.5) / count as f64))
            };
            let heeded = Mask::from_fn(width, height, |x, y| {
                !settings
                    .ignore
                    .iter()
                    .any(|&[left, top, across, down]| covers(left, across, x, width) && covers(top, down, y, height))
            });
            watched.get_or_insert_with(|| heeded.clone()).keep_within(&heeded);
        }
        Ok(Self { watched, least_area: (settings.min_object_area * (width * height) as f64).ceil() as usize })
    }

    pub fn sift(&self, mut separation: Separation) -> Separation {
        if let Some(watched) = &self.watched {
            separation.mask.keep_within(watched);
        }
        if self.least_area > 1 {
            separation.mask.drop_smaller_than(self.least_area);
        }
        separation
    }
}
