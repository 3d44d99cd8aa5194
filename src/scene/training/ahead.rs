//! Frames from beyond the prefix, which may show the place of something that rested all through that.

use itertools::{Itertools, izip};

use super::initial::first_background;
use super::patches::patch;
use super::samples::{MOST_SAMPLES, Sample, Samples};
use crate::scene::model::{Plate, is_other_light};
use crate::scene::picture::Picture;
use crate::scene::picture::light::relight;

/// A later frame is of another view if its correlation is below this.
const SAME_VIEW: f32 = 0.2;

#[derive(Clone)]
pub struct Ahead {
    /// The prefix's background with their patches, and a picture of it.
    background: Vec<f32>,
    pub plate: Plate,
    /// Those of the same view, in its light; and the latest of them, which may not have been kept.
    pub samples: Vec<Sample>,
    latest: Vec<f32>,
    /// 1 for each cell that the prefix never showed.
    unknown: Vec<u8>,
}

impl Ahead {
    pub fn new(prefix: &mut Samples) -> Self {
        let (unknown, background) = (prefix.complete(), first_background(&prefix.grid, &prefix.samples).1);
        let latest = prefix.samples[prefix.samples.len() - 1].vector.clone();
        Self { plate: Plate::new(&prefix.grid, &background), background, samples: Vec::new(), latest, unknown }
    }

    pub fn push(&mut self, prefix: &Samples, picture: Picture) {
        let (grid, (pose, correlation)) = (&prefix.grid, prefix.locate(picture));
        if !prefix.holds(pose) || correlation.is_some_and(|correlation| correlation < SAME_VIEW) {
            return;
        }
        let (Sample { vector, mut missing }, registered) = prefix.register(picture, pose);
        izip!(&mut missing, &self.unknown).for_each(|(missing, unknown)| *missing |= unknown);
        if is_other_light(&vector, &self.background, &missing) {
            return;
        }
        let mut lit = vec![0.0; vector.len()];
        relight(grid, &self.background, &vector, &missing, &mut lit);
        for (lit, known, _) in izip!(&mut lit, &self.background, missing.iter().cycle()).filter(|it| *it.2 == 1) {
            *lit = *known;
        }
        let taken = patch(grid, &lit, &self.latest, &mut self.background);
        if taken.contains(&1) {
            let mut image = grid.image();
            Plate::of(grid, registered).render(&lit, &mut image.canvas());
            taken.iter().positions(|&taken| taken == 1).for_each(|cell| self.plate.set(cell, image.picture()));
        }
        self.latest.clone_from(&lit);
        // The prefix keeps the casting vote.
        self.samples.extend((self.samples.len() < MOST_SAMPLES / 2).then_some(Sample { vector: lit, missing }));
    }
}
