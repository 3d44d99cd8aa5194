//! Boxes, lines and polygons.

use glam::{DAffine2, DVec2};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub min: DVec2,
    pub max: DVec2,
}

impl Rect {
    pub fn around(places: impl IntoIterator<Item = DVec2>) -> Self {
        let nothing = Self { min: DVec2::MAX, max: DVec2::MIN };
        places.into_iter().fold(nothing, |all, place| all.union(Self { min: place, max: place }))
    }

    pub fn size(self) -> DVec2 {
        self.max - self.min
    }

    pub fn centre(self) -> DVec2 {
        self.min.midpoint(self.max)
    }

    pub fn corners(self) -> [DVec2; 4] {
        [self.min, self.min.with_x(self.max.x), self.max, self.max.with_x(self.min.x)]
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The part within `other`, which is a line on its edge if there is none.
    pub fn within(self, other: Self) -> Self {
        let [min, max] = [self.min, self.max].map(|corner| corner.max(other.min).min(other.max));
        Self { min, max }
    }

    pub fn grown(self, by: f64) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    pub fn moved(self, by: DVec2) -> Self {
        Self { min: self.min + by, max: self.max + by }
    }

    /// Where a slight change of view puts it.
    pub fn seen_through(self, change: DAffine2) -> Self {
        let (centre, half) = (change.transform_point2(self.centre()), self.size() * change.x_axis.length() / 2.0);
        Self { min: centre - half, max: centre + half }
    }

    /// The distance between the two, which is 0 if they overlap.
    pub fn gap(self, other: Self) -> f64 {
        (self.min - other.max).max(other.min - self.max).max(DVec2::ZERO).length()
    }

    pub fn touches_edge_of(self, frame: Self) -> bool {
        (self.min - frame.min).min(frame.max - self.max).min_element() < 1.5
    }
}

/// Whether two line segments meet.
pub fn intersect(a: [DVec2; 2], b: [DVec2; 2]) -> bool {
    let parts = |[from, to]: [DVec2; 2], ends: [DVec2; 2]| {
        ends.iter().map(|&end| (to - from).perp_dot(end - from)).product::<f64>() <= 0.0
    };
    parts(a, b) && parts(b, a)
}

/// By the even-odd rule.
pub fn contains(polygon: &[DVec2], place: DVec2) -> bool {
    let is_to_the_right = |(a, b): &(&DVec2, &DVec2)| {
        (a.y > place.y) != (b.y > place.y) && place.x < a.x + (place.y - a.y) / (b.y - a.y) * (b.x - a.x)
    };
    polygon.iter().circular_tuple_windows().filter(is_to_the_right).count() % 2 == 1
}
