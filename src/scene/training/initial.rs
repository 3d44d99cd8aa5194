//! From samples to the first model.

use std::sync::Arc;

use itertools::{Itertools, izip};
use ndarray::{Array2, ArrayView1, Axis};

use super::ahead::Ahead;
use super::consensus::{Consensus, add_weighted};
use super::patches::patch;
use super::samples::{SAMPLES_PER_PICTURE, Sample, Samples};
use crate::scene::Options;
use crate::scene::detector::Detector;
use crate::scene::learn::{activity_of, filled_in};
use crate::scene::model::{BackgroundModel, CUES, OVER_NOISE, Plate};
use crate::scene::picture::{Grid, Homography};
use crate::scene::register::{Query, Registration};
use crate::subspace::{Keep, pca, projection_pca};

/// A later frame is left out of PCA if more than this share of it is foreground.
const MOST_COVER: f32 = 0.3;

/// The consensus of these samples, and that with its patches.
pub fn first_background(grid: &Grid, samples: &[Sample]) -> (Consensus, Vec<f32>) {
    let samples = samples.iter().map(|sample| &sample.vector[..]).collect_vec();
    let consensus = Consensus::of(grid, &samples);
    let mut background = consensus.vector.clone();
    for (before, sample) in samples.iter().tuple_windows() {
        patch(grid, sample, before, &mut background);
    }
    (consensus, background)
}

/// A detector for the frame that follows the `prefix`.
pub fn detector(mut prefix: Samples, ahead: Option<Ahead>, options: &Options) -> Detector {
    let (unknown, pose) = (prefix.complete(), prefix.pose());
    let Samples { frame, grid, mut samples, pictures, .. } = prefix;
    let (count, (later, plate)) = (samples.len(), ahead.map(|ahead| (ahead.samples, ahead.plate)).unzip());
    samples.extend(later.into_iter().flatten());
    let (consensus, vector) = first_background(&grid, &samples);
    let mut maker =
        Maker { frame, rank: options.rank, plate: Arc::new(plate.unwrap_or_else(|| Plate::new(&grid, &vector))) };

    let statistics = first_statistics(maker.still(&consensus.vector), &consensus, &samples, count);
    let (mut detector, mut filled, mut masks) = (maker.still(&vector), Vec::new(), Vec::new());
    (detector.model.noise, detector.model.activity) = statistics;
    for (index, sample) in samples.iter().enumerate() {
        // The second look fits the light without the objects that the first one found.
        sample.show(&sample.missing, &mut detector);
        (0..2).for_each(|_| detector.detect_cells(options));
        if index < count || detector.estimate.cover() < MOST_COVER {
            filled.extend(filled_in(&detector.estimate, &detector.model.noise));
        }
        masks.push(detector.estimate.update_mask.clone());
    }
    let filled = Array2::from_shape_vec((filled.len() / vector.len(), vector.len()), filled).unwrap_or_default();
    let BackgroundModel { noise: guess, activity, .. } = { detector }.model;
    let noise = unseen_noise(&maker, &filled, guess, &samples[..count], &masks);

    for (picture, masked) in izip!(&pictures, masks.iter().step_by(SAMPLES_PER_PICTURE)) {
        Arc::make_mut(&mut maker.plate).blend(picture.picture(), masked);
    }
    let novelty = Some(unknown.into_iter().map(f32::from).collect());
    let model = BackgroundModel { noise, activity, novelty, ..maker.model(filled) };
    let reference = Registration::new(&model).reference;
    let correlations = izip!(&samples[..count], &masks).filter_map(|(sample, masked)| {
        reference.correlation(
            &reference.compare(&Query::new(&grid, &sample.vector, &reference, masked), Homography::IDENTITY),
        )
    });
    let (sum, told) = correlations.fold((0.0, 0), |(sum, told), correlation| (sum + correlation, told + 1));
    Detector::new(BackgroundModel { usual_correlation: sum / told.max(1) as f32, ..model }, pose)
}

/// Makes models without noise.
struct Maker {
    frame: Grid,
    rank: usize,
    plate: Arc<Plate>,
}

impl Maker {
    /// Its subspace is from PCA of these rows.
    fn model(&self, rows: Array2<f32>) -> BackgroundModel {
        // The average frame dwarfs the rest, which would drown in its rounding if they were found together.
        let average = pca(rows.view(), Keep::leading(1));
        let keep = Keep { most: self.rank.saturating_sub(1), floor: 0.0, over_median: OVER_NOISE };
        let rest = projection_pca(rows.view(), average.basis.view(), keep);
        let (subspace, noise) = (average.joined(average.rank(), &rest), vec![0.0; CUES * self.plate.grid.len()]);
        BackgroundModel { frame: self.frame, ..BackgroundModel::new(subspace, self.rank, noise, self.plate.clone()) }
    }

    fn still(&self, vector: &[f32]) -> Detector {
        Detector::new(self.model(ArrayView1::from(vector).insert_axis(Axis(0)).to_owned()), Homography::IDENTITY)
    }
}

/// A first guess at the noise, from the samples that agree on each place and so have no object there; and the
/// activity, from the first `count`.
fn first_statistics(
    mut detector: Detector,
    consensus: &Consensus,
    samples: &[Sample],
    count: usize,
) -> (Vec<f32>, Vec<f32>) {
    let cells = detector.model.grid.len();
    let (mut noise, mut activity, clear) = (vec![0.0; CUES * cells], vec![0.0; cells], vec![0; cells]);
    for (index, (sample, weights)) in izip!(samples, &consensus.weights).enumerate() {
        let before = detector.estimate.residual.clone();
        add_weighted(sample.cues(&clear, &mut detector), weights, &mut noise);
        let share = f32::from(index < count) / count as f32;
        izip!(&mut activity, before, &detector.estimate.residual)
            .for_each(|(mean, before, now)| *mean += share * activity_of(now - before));
    }
    (noise, activity)
}

/// The noise of frames that a basis was not fitted to, which is what the stream will have: each half of the
/// samples is predicted from the other. Where objects hid a cell throughout, the `guess` stands.
fn unseen_noise(
    maker: &Maker,
    filled: &Array2<f32>,
    guess: Vec<f32>,
    samples: &[Sample],
    masks: &[Vec<u8>],
) -> Vec<f32> {
    let (count, cells) = (samples.len(), maker.plate.grid.len());
    let (mut sums, mut sightings) = (guess, vec![1.0; cells]);
    // Neighbouring frames are alike, so the halves are made of stretches.
    let (even, odd): (Vec<usize>, Vec<usize>) = (0..count).partition(|index| (6 * index / count).is_multiple_of(2));
    for (fitted, tested) in [(&even, &odd), (&odd, &even)].into_iter().filter(|(fitted, _)| fitted.len() > 1) {
        let mut detector = Detector::new(maker.model(filled.select(Axis(0), fitted)), Homography::IDENTITY);
        for &index in tested {
            let clear = masks[index].iter().map(|masked| f32::from(1 - masked)).collect_vec();
            add_weighted(samples[index].cues(&masks[index], &mut detector), &clear, &mut sums);
            izip!(&mut sightings, clear).for_each(|(seen, clear)| *seen += clear);
        }
    }
    izip!(sums, sightings.iter().cycle()).map(|(sum, sightings)| sum / sightings).collect()
}

impl Sample {
    fn show(&self, masked: &[u8], Detector { model, estimate, .. }: &mut Detector) {
        estimate.frame.copy_from_slice(&self.vector);
        estimate.update_mask.copy_from_slice(masked);
        estimate.set_missing(&self.missing, model.grid.width);
    }

    fn cues<'a>(&self, masked: &[u8], detector: &'a mut Detector) -> &'a [f32] {
        self.show(masked, detector);
        detector.predict();
        detector.scorer.measure(&detector.model, &mut detector.estimate);
        &detector.estimate.cues
    }
}
