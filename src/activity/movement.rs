//! Whether an object really moves. A clock, leaves or a patch of light change in place, and go nowhere.

use glam::{DAffine2, DVec2};

use super::Rect;

/// A step is this share of an object's size, and at least these pixels.
const STEP: f64 = 0.1;
const LEAST_STEP: f64 = 2.0;
/// An object has travelled once its steps add up to this share of its size, within these shares of the frame's diagonal,
const JOURNEY: f64 = 0.75;
const JOURNEYS: [f64; 2] = [0.015, 0.08];
/// and it took at least this many, which were this straight.
const FEWEST_STEPS: u32 = 3;
const STRAIGHTNESS: f64 = 0.6;
/// After that, a change of outline by this many steps is movement too, as when someone bends down.
const GESTURE: f64 = 3.0;
/// A step after a rest is taken to have lasted these seconds.
const SUDDEN: f64 = 0.25;
/// Movement is never dated back by more than these seconds.
pub const HINDSIGHT: f64 = 5.0;

#[derive(Clone)]
pub struct Movement {
    pub has_travelled: bool,
    /// The object's box at its last step, the time of that, and the seconds that it took.
    anchor: Rect,
    pub last_step: f64,
    pace: f64,
    run: Run,
}

/// Steps that go much the same way. The third coordinate of their sum is growth, as of someone who walks up to the lens.
#[derive(Clone, Default)]
struct Run {
    start: f64,
    sum: glam::DVec3,
    length: f64,
    steps: u32,
}

impl Movement {
    pub fn new(bounds: Rect, time: f64) -> Self {
        Self { has_travelled: false, anchor: bounds, last_step: time, pace: 0.0, run: Run::default() }
    }

    pub fn follow_camera(&mut self, change: DAffine2) {
        self.anchor = self.anchor.seen_through(change);
    }

    /// Takes the object's box at `time`, `elapsed` seconds after the frame before. If that shows it to be moving, returns since when.
    pub fn update(&mut self, bounds: Rect, size: f64, frame: Rect, time: f64, elapsed: f64) -> Option<f64> {
        let (mut near, mut far) = (bounds.min - self.anchor.min, bounds.max - self.anchor.max);
        // An edge that the frame cuts off may be anywhere.
        near = DVec2::select(bounds.min.max(self.anchor.min).cmplt(frame.min + 1.5), far, near);
        far = DVec2::select(bounds.max.min(self.anchor.max).cmpgt(frame.max - 1.5), near, far);
        // Only what opposite edges agree on counts, since either changes alone as parts come and go.
        let agreed = |a: DVec2, b: DVec2| a.min(b).max(DVec2::ZERO) + a.max(b).min(DVec2::ZERO);
        let growth = agreed(-near, far);
        let step = agreed(near, far).extend(growth.element_sum() * f64::from(growth.x * growth.y > 0.0));
        let least = (STEP * size).max(LEAST_STEP);
        if step.length() < least && near.abs().max(far.abs()).max_element() < GESTURE * least {
            return None;
        }

        self.pace = (time - self.last_step).min(3.0 * self.pace + SUDDEN.max(elapsed));
        (self.anchor, self.last_step) = (bounds, time);
        if self.has_travelled {
            return Some(time - self.pace.min(HINDSIGHT));
        }
        let Run { start, sum, length, steps } = &mut self.run;
        if step.length() >= least {
            if *steps == 0 || (*sum + step).length() < STRAIGHTNESS * (*length + step.length()) {
                (*start, *sum, *length, *steps) = (time - self.pace, glam::DVec3::ZERO, 0.0, 0);
            }
            (*sum, *length, *steps) = (*sum + step, *length + step.length(), *steps + 1);
        }
        let [shortest, longest] = JOURNEYS.map(|share| share * frame.size().length());
        self.has_travelled = *steps >= FEWEST_STEPS && sum.length() >= (JOURNEY * size).clamp(shortest, longest);
        self.has_travelled.then_some(start.max(time - HINDSIGHT))
    }
}
