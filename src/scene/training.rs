//! The initial model, from a prefix that may have people in it.
//!
//! The paper assumes clean training frames. Here a median gives a first background, the objects found against
//! it are filled in, and PCA runs on the result.

use std::sync::Arc;

use itertools::izip;
use ndarray::{Array2, ArrayView1, Axis};

use super::detector::Detector;
use super::learn::{activity_of, filled_in};
use super::model::{BackgroundModel, CUES, OVER_NOISE, Plate};
use super::picture::filters::{filter_3x3, quantile};
use super::picture::{Grid, Image, Picture, Shift};
use super::register::Registration;
use super::{Options, Separator};
use crate::Result;
use crate::subspace::{Keep, pca, projection_pca};

/// However long the prefix, between half and all of this many evenly spaced frames are kept as vectors,
const MOST_SAMPLES: usize = 48;
/// and one in this many of those at full size, for the plate.
const SAMPLES_PER_PICTURE: usize = 4;
/// Motion of this many levels halves a sample's weight in the median.
const CALM: f32 = 2.0;
/// The first guess at the noise is this quantile of each cue, which objects seldom reach down to, scaled up.
const QUIET_QUANTILE: f32 = 0.35;
const QUIET_TO_MEAN: f32 = 1.3;
const QUIET_SAMPLES: usize = 13;

#[derive(Clone)]
struct Sample {
    vector: Vec<f32>,
    shift: Shift,
    masked: Vec<u8>,
}

/// Learns a background from the first frames of a video, in memory that does not grow with their number.
#[derive(Clone)]
pub struct Trainer {
    grid: Grid,
    options: Options,
    samples: Vec<Sample>,
    /// Every [`SAMPLES_PER_PICTURE`]th sample, registered.
    pictures: Vec<Image>,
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

        let grid = &self.grid;
        let (mut vector, mut masked) = (vec![0.0; 3 * grid.len()], vec![0; grid.len()]);
        match &mut self.registration {
            Some(registration) => registration.align(grid, picture, &mut self.spare, &mut vector),
            None => grid.sample(picture, &mut vector),
        }
        let shift = self.registration.as_ref().map_or(Shift::default(), |registration| registration.shift);
        if self.registration.as_ref().is_none_or(|registration| !registration.can_tell()) {
            self.registration = Some(Registration::new(grid, &vector, &vec![0.0; grid.len()]));
        }
        if self.samples.len().is_multiple_of(SAMPLES_PER_PICTURE) {
            let mut registered = grid.image();
            registered.canvas().copy(picture, shift);
            self.pictures.push(registered);
        }
        grid.unseen(shift).for_each(|cells| masked[cells].fill(1));
        self.samples.push(Sample { vector, shift, masked });
    }

    pub(super) fn learn(mut self) -> BackgroundModel {
        let (grid, median) = (self.grid, self.calm_median());
        let blurred = Arc::new(Plate::new(&grid, &median));
        let mut detector =
            Detector::new(self.model(ArrayView1::from(&median).insert_axis(Axis(0)).to_owned(), &blurred));
        (detector.model.noise, detector.model.activity) = self.first_statistics(&mut detector);

        let mut filled = Array2::zeros((self.samples.len(), 3 * grid.len()));
        for (sample, mut filled) in izip!(&mut self.samples, filled.outer_iter_mut()) {
            // The second look fits the light without the objects that the first one found.
            sample.show(&mut detector);
            (0..2).for_each(|_| detector.detect_cells(&self.options));
            filled.assign(&ArrayView1::from(&filled_in(&detector.estimate, &detector.model.noise)));
            sample.masked.copy_from_slice(&detector.estimate.update_mask);
        }
        let BackgroundModel { noise: guess, activity, .. } = { detector }.model;
        let noise = self.unseen_noise(&filled, guess, &blurred);

        let mut plate = Arc::unwrap_or_clone(blurred);
        for (picture, sample) in izip!(&self.pictures, self.samples.iter().step_by(SAMPLES_PER_PICTURE)) {
            plate.blend(picture.picture(), &sample.masked);
        }
        let model = BackgroundModel { noise, activity, ..self.model(filled, &Arc::new(plate)) };
        let registration = Registration::of(&model);
        let correlations = self.samples.iter().map(|sample| registration.correlation_with(&grid, &sample.vector));
        BackgroundModel { usual_correlation: correlations.sum::<f32>() / self.samples.len() as f32, ..model }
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

    /// Each entry's median, with more weight for the samples in which its surroundings were calm.
    fn calm_median(&self) -> Vec<f32> {
        let (count, width) = (self.grid.len(), self.grid.width);
        let (mut motion, mut spread) = (vec![0.0; count], vec![0.0; count]);
        let weights: Vec<Vec<f32>> = (self.samples.iter().enumerate())
            .map(|(index, sample)| {
                let before = &self.samples[if index == 0 { 1.min(self.samples.len() - 1) } else { index - 1 }];
                izip!(&mut motion, &sample.vector, &before.vector).for_each(|(motion, a, b)| *motion = (a - b).abs());
                for _ in 0..2 {
                    filter_3x3(&motion, width, |a, b| a + b, &mut spread);
                    filter_3x3(&spread, width, |a, b| a + b, &mut motion);
                }
                let weight = |motion: f32| 1.0 / (1.0 + (motion / (9f32.powi(4) * CALM)).powi(2));
                izip!(&motion, &sample.masked)
                    .map(|(&motion, &unseen)| weight(motion) * (1.001 - f32::from(unseen)))
                    .collect()
            })
            .collect();
        let channel = |index: usize| {
            let planes = izip!(&self.samples, &weights)
                .map(|(sample, weights)| (&sample.vector[index * count..][..count], &weights[..]));
            quantile(&planes.collect::<Vec<_>>(), 0.5)
        };
        (0..3).flat_map(channel).collect()
    }

    /// A first guess at the noise that objects do not inflate, and the activity.
    fn first_statistics(&self, detector: &mut Detector) -> (Vec<f32>, Vec<f32>) {
        let (count, mut sizes, mut activity) = (self.samples.len(), Vec::new(), vec![0.0; self.grid.len()]);
        for (index, sample) in self.samples.iter().enumerate() {
            let (before, cues) = (detector.estimate.residual.clone(), sample.cues(detector));
            sizes.extend(index.is_multiple_of(count.div_ceil(QUIET_SAMPLES)).then(|| cues.to_vec()));
            izip!(&mut activity, before, &detector.estimate.residual)
                .for_each(|(mean, before, now)| *mean += activity_of(now - before) / count as f32);
        }
        let even = vec![1.0; CUES * self.grid.len()];
        let planes: Vec<(&[f32], &[f32])> = sizes.iter().map(|sizes| (&sizes[..], &even[..])).collect();
        (quantile(&planes, QUIET_QUANTILE).iter().map(|size| size.max(0.0) * QUIET_TO_MEAN).collect(), activity)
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
