//! The background that the subspace predicts for a frame: ReProCS's projected ℓ1 step on a sample of entries.

#[cfg(test)]
mod tests;

use itertools::izip;
use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView1};

use super::model::{BackgroundModel, Estimate};
use super::picture::light::relight;
use super::picture::{channels, channels_mut};
use crate::subspace::{Prior, Projector, Subspace, Thresholds};

/// The coefficients are as good from this many entries as from all.
const SAMPLED_ENTRIES: usize = 1400;
/// λ, in standard deviations of the residual.
const CLIP: f64 = 2.0;
/// The variance, in levels², against which each direction's own pulls its coefficient to zero. A pull to the previous
/// coefficient would let a direction that the sample hardly sees wander, be learnt so, and wander further.
const PRIOR_VARIANCE: f64 = 30.0;
/// A direction is drawn again once it has moved by this many levels, as a root mean square.
const VISIBLE: f64 = 0.2;

/// What is kept of the subspace between its changes.
#[derive(Clone)]
pub struct Predictor {
    revision: u64,
    /// The entries that the fit looks at, and their cells.
    entries: Vec<usize>,
    cells: Vec<usize>,
    projector: Projector<f32>,
    /// The coefficients that the estimate's low-rank part was last drawn with.
    drawn: Array1<f64>,
}

impl Predictor {
    pub fn new(model: &BackgroundModel) -> Self {
        let Subspace { basis, .. } = model.subspace();
        let length = basis.ncols();
        let count = SAMPLED_ENTRIES.min(length);
        // Multiples of the golden ratio spread evenly without lining up with any width.
        let mut entries: Vec<usize> =
            (0..count).map(|i| ((i as f64 * 0.618_033_988_749_895).fract() * length as f64) as usize).collect();
        entries.sort_unstable();
        let sampled = Array2::from_shape_fn((basis.nrows(), count), |(row, index)| basis[(row, entries[index])]);
        let cells = entries.iter().map(|entry| entry % model.grid.len()).collect();
        Self { revision: model.revision, entries, cells, projector: Projector::new(sampled), drawn: Array1::zeros(0) }
    }

    /// Fits the subspace to the frame, giving the previous update mask no weight (modified-CS).
    pub fn predict(&mut self, model: &BackgroundModel, estimate: &mut Estimate) {
        let (grid, Subspace { basis, energies }) = (&model.grid, model.subspace());
        estimate.mask_missing();
        let Estimate { missing, frame, coefficients, low_rank, background, update_mask, .. } = estimate;
        if self.revision != model.revision {
            *self = Self::new(model);
        }
        if self.drawn.is_empty() {
            *coefficients = basis.dot(&ArrayView1::from(&*low_rank)).mapv(f64::from);
            self.drawn = Array1::zeros(basis.nrows());
            low_rank.fill(0.0);
        }

        let sample: Array1<f32> = self.entries.iter().map(|&entry| frame[entry]).collect();
        let weights: Vec<f32> = self.cells.iter().map(|&cell| f32::from(1 - update_mask[cell])).collect();
        let precision: Array1<f64> = energies.iter().map(|energy| PRIOR_VARIANCE / energy).collect();
        let mut prior = Prior { coefficients: coefficients.clone(), precision };
        prior.coefficients.iter_mut().skip(1).for_each(|coefficient| *coefficient = 0.0);
        let thresholds = Thresholds::clipping(CLIP, 1.0);
        *coefficients = self.projector.recover(sample.view(), &weights, thresholds, Some(&prior)).0.coefficients;

        // Reading the basis is most of the cost, and in a calm scene few coefficients move enough to show.
        let visible = VISIBLE * (frame.len() as f64).sqrt();
        for (direction, wanted, drawn) in izip!(basis.outer_iter(), &*coefficients, &mut self.drawn) {
            if let Some(direction) = direction.as_slice().filter(|_| (wanted - *drawn).abs() > visible) {
                add_scaled((wanted - std::mem::replace(drawn, *wanted)) as f32, direction, low_rank);
            }
        }
        relight(grid, frame, low_rank, update_mask, background);
        // A missing entry has no residual.
        for (frame, background) in izip!(channels_mut(frame), channels(background)) {
            missing.iter().for_each(|cells| frame[cells.clone()].copy_from_slice(&background[cells.clone()]));
        }
    }
}

#[multiversion(targets = "simd")]
fn add_scaled(factor: f32, direction: &[f32], sum: &mut [f32]) {
    for (sum, entry) in izip!(sum, direction) {
        *sum += factor * entry;
    }
}
