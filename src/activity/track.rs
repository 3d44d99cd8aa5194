//! One object through time.

use std::collections::VecDeque;

use glam::{DAffine2, DVec2, DVec3};
use itertools::izip;

use super::Rect;
use super::movement::Movement;
use super::shape::{Placement, Shape};

/// Seconds over which the velocity is averaged, and the usual size and colours.
const VELOCITY_MEMORY: f64 = 0.25;
const APPEARANCE_MEMORY: f64 = 1.5;
/// A prediction is off by this share of the object's size, and by this much more for each second that it looks ahead.
const SPREAD: f64 = 0.1;
const SPREAD_PER_SECOND: f64 = 1.2;
/// An object keeps its heading while it goes less than this share of its size in a second.
const CREEPING: f64 = 0.3;
/// A part has under this share of its object's area, and lies within this many times its size.
pub const PART: f64 = 0.25;
const BESIDE: f64 = 1.5;
/// A reflection has under this share of its object's contrast.
const FAINT: f64 = 0.1;

/// An object in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub track: u64,
    pub frame: u64,
    pub time: f64,
    pub bounds: Rect,
    pub centre: DVec2,
    pub area: f64,
    /// In degrees clockwise from the right, once it has moved.
    pub heading: Option<f64>,
    /// Whether it cannot be seen, so that its place is only an estimate.
    pub is_hidden: bool,
    /// From this frame to the first, which differ if the camera has moved.
    pub to_scene: DAffine2,
}

/// What an object usually looks like.
#[derive(Clone, Copy)]
pub struct Appearance {
    pub area: f64,
    pub extent: DVec2,
    pub contrast: f64,
    signature: [DVec3; 3],
}

impl Appearance {
    pub fn of(shape: &Shape, at: Placement) -> Self {
        Self {
            area: shape.area,
            extent: shape.bounds(at).size(),
            contrast: shape.contrast,
            signature: shape.signature(),
        }
    }

    /// The mean distance between their colours, in levels.
    pub fn distance(&self, other: &Self) -> f64 {
        izip!(self.signature, other.signature).map(|(own, other)| own.distance(other)).sum::<f64>() / 3.0
    }
}

pub struct Track {
    /// Given once it is sure to be an object.
    pub number: Option<u64>,
    /// As it was last seen whole, and where that lies now.
    pub shape: Shape,
    pub placement: Placement,
    pub usual: Appearance,
    pub movement: Movement,
    velocity: DVec2,
    heading: Option<f64>,
    /// Since when it has been an object by itself, and no part or reflection of another.
    pub distinct_since: f64,
    pub sightings: u64,
    /// When it was last seen, and last seen by itself.
    pub seen: f64,
    pub seen_alone: f64,
    /// The sightings that may still be corrected, or dropped.
    pub pending: VecDeque<Sighting>,
}

impl Track {
    pub fn new((shape, placement): (Shape, Placement), time: f64) -> Self {
        Self {
            number: None,
            usual: Appearance::of(&shape, placement),
            movement: Movement::new(shape.bounds(placement), time),
            shape,
            placement,
            velocity: DVec2::ZERO,
            heading: None,
            distinct_since: time,
            sightings: 0,
            seen: time,
            seen_alone: time,
            pending: VecDeque::new(),
        }
    }

    pub fn size(&self) -> f64 {
        self.usual.area.sqrt()
    }

    pub fn bounds(&self) -> Rect {
        self.shape.bounds(self.placement)
    }

    /// Whether it may be no more than the `other`'s tail, or its reflection or shadow.
    pub fn may_belong_to(&self, other: &Self) -> bool {
        let is_beside = self.bounds().gap(other.bounds()) < BESIDE * other.size();
        (is_beside && self.usual.area < PART * other.usual.area) || self.usual.contrast < FAINT * other.usual.contrast
    }

    /// Moves it on by `elapsed` seconds, and through a `change` of view.
    pub fn predict(&mut self, elapsed: f64, change: DAffine2) {
        self.placement.centre = change.transform_point2(self.placement.centre + self.velocity * elapsed);
        self.movement.follow_camera(change);
    }

    pub fn stop(&mut self) {
        self.velocity = DVec2::ZERO;
    }

    /// The standard deviation of that prediction at `time`. Its velocity takes two sightings to know.
    pub fn spread(&self, time: f64) -> f64 {
        let unknown = if self.sightings < 2 { 3.0 } else { 1.0 };
        unknown * self.size() * (SPREAD + SPREAD_PER_SECOND * (time - self.seen).min(1.0))
    }

    /// Corrects the prediction, given where its shape was found.
    pub fn found_at(&mut self, found: Placement, time: f64) {
        let (error, elapsed) = (found.centre - self.placement.centre, (time - self.seen).max(1e-6));
        let rate = (1.0 - (-elapsed / VELOCITY_MEMORY).exp()).max(1.0 / self.sightings.max(1) as f64);
        self.velocity += rate * error / elapsed;
        if self.velocity.length() > CREEPING * self.size() && self.sightings > 1 {
            self.heading = Some(self.velocity.to_angle().to_degrees().rem_euclid(360.0));
        }
        for sighting in self.pending.iter_mut().filter(|sighting| sighting.time > self.seen) {
            let correction = error * (sighting.time - self.seen) / elapsed;
            (sighting.centre, sighting.bounds) = (sighting.centre + correction, sighting.bounds.moved(correction));
        }
        (self.placement, self.seen) = (found, time);
    }

    /// Takes in what it looks like now, `elapsed` seconds after the frame before.
    pub fn learn(&mut self, now: Appearance, elapsed: f64) {
        let rate = (1.0 - (-elapsed / APPEARANCE_MEMORY).exp()).max(2.0 / (self.sightings + 2) as f64);
        let Appearance { area, extent, contrast, signature } = &mut self.usual;
        *contrast += rate * (now.contrast - *contrast);
        (*area, *extent) = (*area + rate * (now.area - *area), extent.lerp(now.extent, rate));
        izip!(signature, now.signature).for_each(|(usual, now)| *usual = usual.lerp(now, rate));
    }

    /// Notes where it is in a frame, within these `bounds`.
    pub fn record(&mut self, frame: u64, time: f64, bounds: Rect, to_scene: DAffine2) {
        let (centre, area, heading, is_hidden) =
            (self.placement.centre, self.shape.area, self.heading, self.seen < time);
        self.sightings += u64::from(!is_hidden);
        self.pending.push_back(Sighting { track: 0, frame, time, bounds, centre, area, heading, is_hidden, to_scene });
    }

    /// Drops what was only guessed since it was last seen.
    pub fn forget_guesses(&mut self) {
        self.pending.retain(|sighting| sighting.time <= self.seen);
    }
}
