//! The connected pieces of a mask.

use glam::{DVec2, dvec2};

use super::Rect;
use crate::scene::{Mask, Object, Run};

/// A piece is a speck if it has fewer than these pixels, or than this share of the frame's.
const LEAST_PIXELS: usize = 8;
const LEAST_SHARE: f64 = 5e-6;
/// Only this many of a frame's pieces are tracked, largest first, which bounds the time that noise can take.
const MOST_BLOBS: usize = 500;

pub struct Blob {
    pub runs: Vec<Run>,
    pub area: f64,
    pub centre: DVec2,
    pub bounds: Rect,
}

/// The pieces of a mask that are no specks.
pub fn objects(mask: &Mask) -> impl Iterator<Item = (Object, Vec<Run>)> {
    let least = LEAST_PIXELS.max((LEAST_SHARE * (mask.size().0 * mask.size().1) as f64) as usize);
    mask.regions().into_iter().map(|runs| (Object::of(&runs), runs)).filter(move |(object, _)| object.area >= least)
}

impl Blob {
    /// Largest first.
    pub fn all_in(mask: &Mask) -> Vec<Self> {
        let blob = |(Object { columns, rows, area, centroid, .. }, runs)| Self {
            runs,
            area: area as f64,
            centre: DVec2::from(centroid) + 0.5,
            bounds: Rect {
                min: dvec2(columns.start as f64, rows.start as f64),
                max: dvec2(columns.end as f64, rows.end as f64),
            },
        };
        let mut blobs: Vec<Self> = objects(mask).map(blob).collect();
        blobs.sort_by(|a, b| b.area.total_cmp(&a.area));
        blobs.truncate(MOST_BLOBS);
        blobs
    }

    pub fn contains(&self, place: DVec2) -> bool {
        let (x, y) = (place.x as usize, place.y as usize);
        place.cmpge(self.bounds.min).all()
            && place.cmplt(self.bounds.max).all()
            && (self.runs.get(self.runs.partition_point(|run| (run.y, run.x.end) <= (y, x))))
                .is_some_and(|run| run.y == y && run.x.start <= x)
    }
}
