//! The initial model, from a prefix that may have people in it, and from any later frames that can be had.
//!
//! The paper assumes clean training frames. Here the samples' consensus gives a first background, which is patched
//! where something was at rest. The objects found against it are filled in, and PCA runs on the result.

mod consensus;
mod patches;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use itertools::{Itertools, izip};
use ndarray::{Array2, ArrayView1, Axis};

use self::consensus::{Consensus, add_weighted};
use self::patches::patch;
use super::detector::Detector;
use super::learn::{activity_of, filled_in};
use super::model::{BackgroundModel, CUES, OVER_NOISE, Plate, is_other_light};
use super::picture::light::relight;
use super::picture::{Grid, Image, Picture, Shift};
use super::register::Registration;
use super::{Options, Separator};
use crate::Result;
use crate::subspace::{Keep, pca, projection_pca};

/// However long the prefix, between half and all of this many evenly spaced frames are kept as vectors,
const MOST_SAMPLES: usize = 48;
/// and one in this many of those at full size, for the plate.
const SAMPLES_PER_PICTURE: usize = 4;
/// A later frame is of another view if its landmarks' correlation is below this,
const SAME_VIEW: f32 = 0.2;
/// and is left out of PCA if more than this share of it is foreground.
const MOST_COVER: f32 = 0.3;

#[derive(Clone)]
struct Sample {
    vector: Vec<f32>,
    shift: Shift,
    masked: Vec<u8>,
}

/// What has been made of the frames beyond the prefix.
#[derive(Clone)]
struct Ahead {
    /// The prefix's background with their patches, and a picture of it.
    background: Vec<f32>,
    plate: Plate,
    /// Those of the same view, in its light; and the latest of them, which may not have been kept.
    samples: Vec<Sample>,
    latest: Vec<f32>,
}

/// Learns a background from the first frames of a video, in memory that does not grow with their number.
#[derive(Clone)]
pub struct Trainer {
    grid: Grid,
    options: Options,
    samples: Vec<Sample>,
    /// Every [`SAMPLES_PER_PICTURE`]th sample, registered.
    pictures: Vec<Image>,
    ahead: Option<Ahead>,
    registration: Option<Registration>,
    spare: Image,
    seen: usize,
    stride: usize,
}

impl Trainer {
    /// Starts with the first frame, which fixes the size of all the others.
    pub fn new(first: Picture, options: &Options) -> Self {
        let grid = Grid::new(first.size(), options.resolution);
        let mut trainer = Self {
            grid,
            options: options.clone(),
            samples: Vec::new(),
            pictures: Vec::new(),
            ahead: None,
            registration: None,
            spare: grid.image(),
            seen: 0,
            stride: 1,
        };
        trainer.take(first);
        trainer
    }

    /// Adds the next frame. Fails if its size is not the first's, or an option is out of range.
    pub fn push(&mut self, picture: Picture) -> Result<()> {
        self.options.check().and(self.grid.check(picture))?;
        self.take(picture);
        Ok(())
    }

    /// Builds the model. To get masks for the training frames too, give them to the separator again.
    pub fn finish(self) -> Separator {
        let options = self.options.clone();
        Separator::new(self.learn(), options)
    }

    /// Puts other options in force. The resolution stays that of the frames already taken.
    pub(crate) fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    pub(super) fn take(&mut self, picture: Picture) {
        self.seen += 1;
        if !(self.seen - 1).is_multiple_of(self.stride) {
            return;
        }
        if self.samples.len() == MOST_SAMPLES {
            self.stride *= 2;
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.pictures = std::mem::take(&mut self.pictures).into_iter().step_by(2).collect();
        }

        let sample = self.sample(picture);
        if self.registration.as_ref().is_none_or(|registration| !registration.can_tell()) {
            self.registration = Some(Registration::new(&self.grid, &sample.vector, &vec![0.0; self.grid.len()]));
        }
        if self.samples.len().is_multiple_of(SAMPLES_PER_PICTURE) {
            let mut registered = self.grid.image();
            registered.canvas().copy(picture, sample.shift);
            self.pictures.push(registered);
        }
        self.samples.push(sample);
    }

    /// Adds a frame from beyond the prefix, which may show the place of something that rested all through that.
    pub(crate) fn push_later(&mut self, picture: Picture) -> Result<()> {
        self.grid.check(picture)?;
        let mut ahead = self.ahead.take().unwrap_or_else(|| {
            let (background, latest) =
                (self.first_background(&[]).1, self.samples[self.samples.len() - 1].vector.clone());
            Ahead { plate: Plate::new(&self.grid, &background), background, samples: Vec::new(), latest }
        });
        let (grid, sample) = (self.grid, self.sample(picture));
        let has_moved = self.registration.as_ref().is_some_and(|it| it.can_tell() && it.correlation < SAME_VIEW);
        if !has_moved && !is_other_light(&sample.vector, &ahead.background, &sample.masked) {
            let mut lit = vec![0.0; sample.vector.len()];
            relight(&grid, &ahead.background, &sample.vector, &sample.masked, &mut lit);
            let taken = patch(&grid, &lit, &ahead.latest, &mut ahead.background);
            if taken.contains(&1) {
                let (mut registered, mut image) = (grid.image(), grid.image());
                registered.canvas().copy(picture, sample.shift);
                Plate::of(&grid, registered).render(&lit, &mut image.canvas());
                taken.iter().positions(|&taken| taken == 1).for_each(|cell| ahead.plate.exchange(cell, &mut image));
            }
            ahead.latest.clone_from(&lit);
            // The prefix keeps the casting vote.
            ahead.samples.extend((ahead.samples.len() < MOST_SAMPLES / 2).then_some(Sample { vector: lit, ..sample }));
        }
        self.ahead = Some(ahead);
        Ok(())
    }

    fn sample(&mut self, picture: Picture) -> Sample {
        let grid = &self.grid;
        let (mut vector, mut masked) = (vec![0.0; 3 * grid.len()], vec![0; grid.len()]);
        match &mut self.registration {
            Some(registration) => registration.align(grid, picture, &mut self.spare, &mut vector),
            None => grid.sample(picture, &mut vector),
        }
        let shift = self.registration.as_ref().map_or(Shift::default(), |registration| registration.shift);
        grid.unseen(shift).for_each(|cells| masked[cells].fill(1));
        Sample { vector, shift, masked }
    }

    /// The consensus of the prefix and these `later` samples, and that with its patches.
    fn first_background(&self, later: &[Sample]) -> (Consensus, Vec<f32>) {
        let samples = self.samples.iter().chain(later).map(|sample| &sample.vector[..]).collect_vec();
        let consensus = Consensus::of(&self.grid, &samples);
        let mut background = consensus.vector.clone();
        for (before, sample) in samples.iter().tuple_windows() {
            patch(&self.grid, sample, before, &mut background);
        }
        (consensus, background)
    }

    pub(super) fn learn(mut self) -> BackgroundModel {
        let (mut later, plate) =
            self.ahead.take().map_or((Vec::new(), None), |ahead| (ahead.samples, Some(ahead.plate)));
        let (grid, (consensus, vector)) = (self.grid, self.first_background(&later));
        let plate = Arc::new(plate.unwrap_or_else(|| Plate::new(&grid, &vector)));
        let detector = |vector: &[f32]| {
            Detector::new(self.model(ArrayView1::from(vector).insert_axis(Axis(0)).to_owned(), &plate))
        };
        let (statistics, mut detector) =
            (self.first_statistics(detector(&consensus.vector), &consensus, &later), detector(&vector));
        (detector.model.noise, detector.model.activity) = statistics;

        let (mut filled, count) = (Vec::new(), self.samples.len());
        for (index, sample) in self.samples.iter_mut().chain(&mut later).enumerate() {
            // The second look fits the light without the objects that the first one found.
            sample.show(&mut detector);
            (0..2).for_each(|_| detector.detect_cells(&self.options));
            if index < count || detector.estimate.cover() < MOST_COVER {
                filled.extend(filled_in(&detector.estimate, &detector.model.noise));
            }
            sample.masked.copy_from_slice(&detector.estimate.update_mask);
        }
        let filled = Array2::from_shape_vec((filled.len() / vector.len(), vector.len()), filled).unwrap_or_default();
        let BackgroundModel { noise: guess, activity, .. } = { detector }.model;
        let noise = self.unseen_noise(&filled, guess, &plate);

        let mut plate = Arc::unwrap_or_clone(plate);
        for (picture, sample) in izip!(&self.pictures, self.samples.iter().step_by(SAMPLES_PER_PICTURE)) {
            plate.blend(picture.picture(), &sample.masked);
        }
        let model = BackgroundModel { noise, activity, ..self.model(filled, &Arc::new(plate)) };
        let mut registration = Registration::of(&model);
        let correlations = self.samples.iter().map(|sample| {
            registration.hide(&grid, &sample.masked);
            registration.correlation_with(&grid, &sample.vector)
        });
        BackgroundModel { usual_correlation: correlations.sum::<f32>() / count as f32, ..model }
    }

    /// A model without noise, whose subspace is from PCA of these rows.
    fn model(&self, rows: Array2<f32>, plate: &Arc<Plate>) -> BackgroundModel {
        // The average frame dwarfs the rest, which would drown in its rounding if they were found together.
        let average = pca(rows.view(), Keep::leading(1));
        let keep = Keep { most: self.options.rank.saturating_sub(1), floor: 0.0, over_median: OVER_NOISE };
        let rest = projection_pca(rows.view(), average.basis.view(), keep);
        let noise = vec![0.0; CUES * self.grid.len()];
        BackgroundModel::new(average.joined(average.rank(), &rest), self.options.rank, noise, plate.clone())
    }

    /// A first guess at the noise, and the activity, from the samples that agree on each place and so have no object there.
    fn first_statistics(
        &self,
        mut detector: Detector,
        consensus: &Consensus,
        later: &[Sample],
    ) -> (Vec<f32>, Vec<f32>) {
        let (mut noise, mut activity) = (vec![0.0; CUES * self.grid.len()], vec![0.0; self.grid.len()]);
        for (index, (sample, weights)) in izip!(self.samples.iter().chain(later), &consensus.weights).enumerate() {
            let before = detector.estimate.residual.clone();
            add_weighted(sample.cues(&mut detector), weights, &mut noise);
            let share = f32::from(index < self.samples.len()) / self.samples.len() as f32;
            izip!(&mut activity, before, &detector.estimate.residual)
                .for_each(|(mean, before, now)| *mean += share * activity_of(now - before));
        }
        (noise, activity)
    }

    /// The noise of frames that a basis was not fitted to, which is what the stream will have: each half of the
    /// samples is predicted from the other. Where objects hid a cell throughout, the `guess` stands.
    fn unseen_noise(&self, filled: &Array2<f32>, guess: Vec<f32>, plate: &Arc<Plate>) -> Vec<f32> {
        let count = self.samples.len();
        let (mut sums, mut sightings) = (guess, vec![1.0; self.grid.len()]);
        // Neighbouring frames are alike, so the halves are made of stretches.
        let (even, odd): (Vec<usize>, Vec<usize>) = (0..count).partition(|index| (6 * index / count).is_multiple_of(2));
        for (fitted, tested) in [(&even, &odd), (&odd, &even)].into_iter().filter(|(fitted, _)| fitted.len() > 1) {
            let mut detector = Detector::new(self.model(filled.select(Axis(0), fitted), plate));
            for sample in tested.iter().map(|&index| &self.samples[index]) {
                let sizes = sample.cues(&mut detector);
                for (sums, sizes) in izip!(sums.chunks_exact_mut(sightings.len()), sizes.chunks_exact(sightings.len()))
                {
                    izip!(sums, sizes, &sample.masked)
                        .for_each(|(sum, size, &masked)| *sum += size * f32::from(1 - masked));
                }
                izip!(&mut sightings, &sample.masked).for_each(|(seen, &masked)| *seen += f32::from(1 - masked));
            }
        }
        izip!(sums, sightings.iter().cycle()).map(|(sum, sightings)| sum / sightings).collect()
    }
}

impl Sample {
    fn show(&self, Detector { estimate, .. }: &mut Detector) {
        estimate.frame.copy_from_slice(&self.vector);
        estimate.update_mask.copy_from_slice(&self.masked);
        estimate.shift = self.shift;
    }

    fn cues<'a>(&self, detector: &'a mut Detector) -> &'a [f32] {
        self.show(detector);
        detector.predict();
        detector.scorer.measure(&detector.model, &mut detector.estimate);
        &detector.estimate.cues
    }
}
