//! Totals over a clip's frames, and what they say of the footage.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::media::Frame;
use crate::scene::{Event, Separation};

#[derive(Default)]
pub struct Tally {
    pub frames: u64,
    pub resets: u64,
    /// The frames before the first reset.
    pub first_view: u64,
    pub rank: usize,
    share: f64,
    share_sum: f64,
    /// The first few stretches in which the camera could not be followed, and last the one that may still grow.
    unsteady: Vec<Stretch>,
    unnamed: usize,
    /// The frames from the last one that was analysed to the one before.
    step: u64,
    number: u64,
}

struct Stretch {
    numbers: RangeInclusive<u64>,
    times: RangeInclusive<f64>,
    unsteady: u64,
}

impl Stretch {
    fn counts(&self) -> bool {
        self.times.end() - self.times.start() >= LEAST_STRETCH
            && 2 * self.unsteady > self.numbers.end() - self.numbers.start()
    }
}

/// Footage is unsuitable when this share of it is foreground,
const MOSTLY_FOREGROUND: f64 = 0.4;
/// or its view changes this often, in frames.
const UNSETTLED: u64 = 150;
/// Unsteady frames make a stretch if they span these seconds, with no gap as long. A warning names this many.
const LEAST_STRETCH: f64 = 1.0;
const MOST_NAMED: usize = 3;

impl Tally {
    /// Counts a frame, and returns the share of it that is foreground.
    pub fn add(&mut self, frame: &Frame, separation: &Separation) -> f64 {
        let (width, height) = separation.mask.size();
        let share = separation.mask.area() as f64 / (width * height) as f64;
        self.resets += u64::from(separation.event == Some(Event::Reset));
        (self.rank, self.share) = (separation.rank, share);
        self.repeat(1);
        self.step = frame.number - std::mem::replace(&mut self.number, frame.number);
        if separation.unsteady {
            self.note_unsteady(frame);
        }
        share
    }

    /// Counts frames that were not analysed, as if they were the last that was.
    pub fn repeat(&mut self, count: u64) {
        self.frames += count;
        self.first_view += count * u64::from(self.resets == 0);
        self.share_sum += count as f64 * self.share;
    }

    fn note_unsteady(&mut self, &Frame { number, time, .. }: &Frame) {
        if let Some(last) = self.unsteady.last_mut().filter(|last| time < last.times.end() + LEAST_STRETCH) {
            let (numbers, times) = (*last.numbers.start()..=number, *last.times.start()..=time);
            *last = Stretch { numbers, times, unsteady: last.unsteady + self.step };
            return;
        }
        self.unsteady.retain(Stretch::counts);
        self.unnamed += self.unsteady.drain(self.unsteady.len().min(MOST_NAMED)..).count();
        self.unsteady.push(Stretch { numbers: number..=number, times: time..=time, unsteady: 1 });
    }

    pub fn foreground_share(&self) -> f64 {
        self.share_sum / self.frames.max(1) as f64
    }

    /// The ways in which the footage does not suit the method, each with what to try.
    pub fn misgivings(&self) -> Vec<String> {
        let share = self.foreground_share();
        let (mut found, stretches) = (Vec::new(), self.unsteady.iter().filter(|it| it.counts()).collect_vec());
        if !stretches.is_empty() {
            let name = |Stretch { numbers, times, .. }: &&Stretch| {
                format!("{} to {} ({:.1}s to {:.1}s)", numbers.start(), numbers.end(), times.start(), times.end())
            };
            let more =
                if self.unnamed > 0 { format!(", and in {} more stretches", self.unnamed) } else { String::new() };
            found.push(format!(
                "the camera cannot be followed in frames {}{more}, so expect wrong masks there. It may turn and zoom, but \
                 not travel past near things; pick another stretch with `start` and `end`",
                stretches.iter().map(name).join(", ")
            ));
        }
        if self.resets >= 3 && self.resets * UNSETTLED > self.frames {
            found.push(format!(
                "the view changed {} times, and each takes two seconds to learn; pick one shot with `start` and `end`",
                self.resets
            ));
        }
        if share > MOSTLY_FOREGROUND {
            found.push(format!(
                "{:.0}% of each frame is foreground on average, which leaves little background to go by; try a longer \
                 `train`, a `model` of the empty scene, or a lower sensitivity",
                100.0 * share
            ));
        }
        found
    }
}
