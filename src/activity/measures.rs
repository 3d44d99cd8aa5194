//! What is measured along a track: its length and speed, its crossings of lines, and its time in zones.

use std::collections::HashMap;

use glam::DVec2;
use itertools::izip;

use super::Sighting;
use super::geometry::{contains, intersect};

/// Places are averaged over these seconds, and speed is measured over these.
const SMOOTHING: f64 = 0.1;
const SPEED_WINDOW: f64 = 0.5;
/// An object has gone somewhere, or is past a line, once it is this share of its size away, and at least these pixels.
const DEAD_BAND: f64 = 0.12;
const LEAST_DEAD_BAND: f64 = 1.5;

/// The lines and zones, and the length of a pixel across and down.
#[derive(Clone)]
pub struct Layout {
    pub lines: Vec<[DVec2; 2]>,
    pub zones: Vec<Vec<DVec2>>,
    pub pixel: DVec2,
}

#[derive(Debug, PartialEq)]
pub struct Crossing {
    /// Its index in the layout.
    pub line: usize,
    /// `up` or `down` for a line that is more level than upright, and otherwise `left` or `right`.
    pub direction: &'static str,
    pub frame: u64,
    pub time: f64,
}

#[derive(Default)]
pub struct Summary {
    pub start: f64,
    pub end: f64,
    pub distance: f64,
    pub top_speed: f64,
    /// The seconds in each zone, and the number of visits.
    pub zones: Vec<(f64, u64)>,
}

pub struct Measures {
    layout: Layout,
    paths: HashMap<u64, Path>,
}

struct Path {
    summary: Summary,
    /// In the scene: the smoothed place, and the last that was counted.
    smoothed: DVec2,
    counted: DVec2,
    /// The time and the distance at which the speed was last measured.
    lap: (f64, f64),
    /// For each line: the last place that was clear of it, and the first sighting on its other side since.
    sides: Vec<Option<(DVec2, Option<Sighting>)>>,
    inside: Vec<bool>,
}

impl Measures {
    pub fn new(layout: Layout) -> Self {
        Self { layout, paths: HashMap::new() }
    }

    /// Returns the lines that it has now crossed, and its smoothed place in the scene if that is a new one.
    pub fn push(&mut self, sighting: &Sighting) -> (Vec<Crossing>, Option<DVec2>) {
        let (Layout { lines, zones, pixel }, &Sighting { time, centre, .. }) = (&self.layout, sighting);
        let (place, band) =
            (sighting.to_scene.transform_point2(centre), (DEAD_BAND * sighting.area.sqrt()).max(LEAST_DEAD_BAND));
        let is_new = !self.paths.contains_key(&sighting.track);
        let path = self.paths.entry(sighting.track).or_insert_with(|| Path {
            summary: Summary { start: time, end: time, zones: vec![(0.0, 0); zones.len()], ..Summary::default() },
            smoothed: place,
            counted: place,
            lap: (time, 0.0),
            sides: vec![None; lines.len()],
            inside: vec![false; zones.len()],
        });
        let (elapsed, summary) = (time - std::mem::replace(&mut path.summary.end, time), &mut path.summary);
        path.smoothed = place.lerp(path.smoothed, (-elapsed / SMOOTHING).exp());
        let has_gone = path.smoothed.distance(path.counted) > band;
        if has_gone {
            summary.distance +=
                ((path.smoothed - std::mem::replace(&mut path.counted, path.smoothed)) * *pixel).length();
        }
        if has_gone && time - path.lap.0 >= SPEED_WINDOW {
            summary.top_speed = summary.top_speed.max((summary.distance - path.lap.1) / (time - path.lap.0));
            path.lap = (time, summary.distance);
        }

        for (zone, inside, (seconds, visits)) in izip!(zones, &mut path.inside, &mut summary.zones) {
            *seconds += elapsed * f64::from(*inside);
            if (has_gone || is_new) && contains(zone, centre) != *inside {
                *inside = !*inside;
                *visits += u64::from(*inside);
            }
        }
        let crossings = izip!(0.., lines, &mut path.sides)
            .filter_map(|(index, &line, side)| cross(index, line, side, sighting, band));
        (crossings.collect(), (has_gone || is_new).then_some(path.counted))
    }

    pub fn end(&mut self, track: u64) -> Option<Summary> {
        self.paths.remove(&track).map(|path| path.summary)
    }
}

/// An object that dithers on a line crosses it once, when it is `band` pixels past it.
fn cross(
    index: usize,
    line: [DVec2; 2],
    side: &mut Option<(DVec2, Option<Sighting>)>,
    now: &Sighting,
    band: f64,
) -> Option<Crossing> {
    let normal = (line[1] - line[0]).perp().normalize_or_zero();
    let offset = |place: DVec2| normal.dot(place - line[0]);
    let (from, over) = side.get_or_insert((now.centre, None));
    *over = (offset(*from) * offset(now.centre) < 0.0).then(|| over.unwrap_or(*now));
    if offset(now.centre).abs() < band {
        return None;
    }
    let (from, over) = (std::mem::replace(from, now.centre), over.take()?);
    let way = normal * offset(now.centre);
    let direction = match way.y.abs() >= way.x.abs() {
        true => ["up", "down"][usize::from(way.y > 0.0)],
        false => ["left", "right"][usize::from(way.x > 0.0)],
    };
    intersect(line, [from, now.centre]).then_some(Crossing {
        line: index,
        direction,
        frame: over.frame,
        time: over.time,
    })
}
