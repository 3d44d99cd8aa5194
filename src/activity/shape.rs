//! An object's silhouette and colours, and the search for them in a frame where objects overlap.

use glam::{DVec2, DVec3, dvec2, dvec3};
use itertools::{Itertools, iproduct};

use super::Rect;
use super::blob::Blob;
use crate::scene::{Mask, Picture};

/// A shape is sampled at about this many places.
const SAMPLES: f64 = 150.0;
/// Colours this many levels apart are half alike. Any foreground is this much like any other.
const ALIKE: f64 = 30.0;
const LEAST_LIKENESS: f64 = 0.4;
/// The cost of a sample on background, and of being one standard deviation from the prediction. A match gains 1.
const MISS: f64 = 0.5;
const STRAYING: f64 = 0.05;
/// The search turns a shape by these radians at a time, and each costs this much.
const TURN: f64 = 0.07;
const TURNING: f64 = 0.01;

#[derive(Clone)]
pub struct Shape {
    pub area: f64,
    /// The mean difference in colour across its outline, in levels.
    pub contrast: f64,
    /// About its centroid.
    bounds: Rect,
    /// Squares of side `step` from the corner of its bounds, row by row, with the colour of each that it covers.
    colours: Vec<Option<DVec3>>,
    columns: usize,
    pub step: f64,
}

/// Where a shape lies: its centroid, and its turn as a unit vector.
#[derive(Clone, Copy)]
pub struct Placement {
    pub centre: DVec2,
    pub turn: DVec2,
}

/// A frame and its mask.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub picture: Picture<'a>,
    pub mask: &'a Mask,
    pub bounds: Rect,
}

impl View<'_> {
    fn colour(&self, place: DVec2) -> DVec3 {
        let ([luma, u, v], x, y) = (self.picture.planes(), place.x as usize, place.y as usize);
        dvec3(luma.row(y)[x].into(), 2.0 * f64::from(u.row(y / 2)[x / 2]), 2.0 * f64::from(v.row(y / 2)[x / 2]))
    }

    fn shows(&self, place: DVec2) -> bool {
        place.cmpge(self.bounds.min).all() && place.cmplt(self.bounds.max).all()
    }
}

impl Shape {
    /// That of these blobs together, and where it lies.
    pub fn of(blobs: &[&Blob], view: View) -> (Self, Placement) {
        let area: f64 = blobs.iter().map(|blob| blob.area).sum();
        let centre = blobs.iter().map(|blob| blob.centre * blob.area).sum::<DVec2>() / area;
        let bounds = Rect::around(blobs.iter().flat_map(|blob| blob.bounds.corners()));
        // A thin object in a large box still has a bounded number of squares.
        let step = (area.max(bounds.size().element_product() / 16.0) / SAMPLES).sqrt().max(1.0);
        let counts = (bounds.size() / step).ceil();
        let colour = |(row, column): (usize, usize)| {
            let place = bounds.min + step * (dvec2(column as f64, row as f64) + 0.5);
            blobs.iter().any(|blob| blob.contains(place)).then(|| view.colour(place))
        };
        let colours = iproduct!(0..counts.y as usize, 0..counts.x as usize).map(colour).collect();
        let (contrast, columns) = (contrast(blobs, step, view), counts.x as usize);
        let shape = Self { area, contrast, bounds: bounds.moved(-centre), colours, columns, step };
        (shape, Placement { centre, turn: DVec2::X })
    }

    /// The share of it that lies on a `blob`.
    pub fn share_on(&self, at: Placement, blob: &Blob) -> f64 {
        let (hits, all) = self
            .samples(at)
            .fold((0.0, 0.0), |(hits, all), (place, _)| (hits + f64::from(blob.contains(place)), all + 1.0));
        hits / f64::max(all, 1.0)
    }

    /// Each sample's place and colour.
    pub fn samples(&self, at: Placement) -> impl Iterator<Item = (DVec2, DVec3)> {
        let rows = self.colours.chunks(self.columns).enumerate();
        rows.flat_map(move |(row, colours)| {
            colours.iter().enumerate().filter_map(move |(column, colour)| {
                let offset = self.bounds.min + self.step * (dvec2(column as f64, row as f64) + 0.5);
                colour.map(|colour| (at.centre + at.turn.rotate(offset), colour))
            })
        })
    }

    pub fn bounds(&self, at: Placement) -> Rect {
        match at.turn == DVec2::X {
            true => self.bounds.moved(at.centre),
            false => Rect::around(self.samples(at).map(|(place, _)| place).chain([at.centre])).grown(self.step / 2.0),
        }
    }

    /// The mean colour of its top, middle and bottom thirds, which outlasts a change of pose.
    pub fn signature(&self) -> [DVec3; 3] {
        let colours = self.colours.iter().flatten().collect_vec();
        [0, 1, 2].map(|third| {
            let part = &colours[third * colours.len() / 3..((third + 1) * colours.len()).div_ceil(3)];
            part.iter().copied().sum::<DVec3>() / part.len().max(1) as f64
        })
    }

    fn colour_at(&self, at: Placement, place: DVec2) -> Option<DVec3> {
        let square = (dvec2(at.turn.x, -at.turn.y).rotate(place - at.centre) - self.bounds.min) / self.step;
        let is_inside = square.min_element() >= 0.0 && (square.x as usize) < self.columns;
        *self.colours.get(square.y as usize * self.columns + square.x as usize).filter(|_| is_inside)?
    }

    /// The mean over its samples of how much better it explains the foreground than the `others` do, and the share of
    /// them that lie on background.
    pub fn gain(&self, at: Placement, others: &[(&Self, Placement)], view: View) -> (f64, f64) {
        let (mut gain, mut misses, mut count) = (0.0, 0.0, f64::EPSILON);
        for (place, colour) in self.samples(at) {
            count += 1.0;
            if view.shows(place) && view.mask.get(place.x as usize, place.y as usize) {
                let seen = view.colour(place);
                let likeness = |colour: DVec3| {
                    LEAST_LIKENESS + (1.0 - LEAST_LIKENESS) / (1.0 + colour.distance_squared(seen) / (ALIKE * ALIKE))
                };
                let rivals = others.iter().filter_map(|&(other, at)| other.colour_at(at, place));
                gain += (likeness(colour) - rivals.map(likeness).fold(0.0, f64::max)).max(0.0);
            } else {
                misses += f64::from(view.shows(place));
            }
        }
        (gain / count, misses / count)
    }

    /// The best placement near the `expected` one, whose centre has a standard deviation of `spread`.
    pub fn find(&self, expected: Placement, spread: f64, others: &[(&Self, Placement)], view: View) -> Placement {
        let scored = |at: Placement| {
            let (gain, misses) = self.gain(at, others, view);
            let straying = STRAYING * at.centre.distance_squared(expected.centre) / (spread * spread);
            (gain - MISS * misses - straying - TURNING * at.turn.angle_to(expected.turn).abs() / TURN, at)
        };
        let (mut best, mut stride) = (scored(expected), spread.max(self.step));
        while stride > self.step / 3.0 {
            let Placement { centre, turn } = best.1;
            let shifts = [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y]
                .map(|way| Placement { centre: centre + stride * way, turn });
            let turns = [TURN, -TURN].map(|angle| Placement { centre, turn: DVec2::from_angle(angle).rotate(turn) });
            let tried = shifts.into_iter().chain(turns.into_iter().filter(|_| !others.is_empty())).map(scored);
            match tried.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|tried| tried.0 > best.0) {
                Some(better) => best = better,
                None => stride /= 2.0,
            }
        }
        best.1
    }
}

/// Compares the colours a `step` to either side of the ends of the blobs' runs.
pub fn contrast(blobs: &[&Blob], step: f64, view: View) -> f64 {
    let runs = blobs.iter().flat_map(|blob| blob.runs.iter().step_by(step as usize));
    let ends = runs.flat_map(|run| {
        let (y, inward) = (run.y as f64, step.min(run.x.len() as f64 / 2.0));
        [(run.x.start as f64, 1.0), (run.x.end as f64, -1.0)]
            .map(|(x, way)| [dvec2(x + way * inward, y), dvec2(x - way * step, y)])
    });
    let pairs = ends.filter(|pair| pair.iter().all(|&place| view.shows(place)));
    let differences = pairs.map(|[inside, outside]| view.colour(inside).distance(view.colour(outside))).collect_vec();
    differences.iter().sum::<f64>() / differences.len().max(1) as f64
}
