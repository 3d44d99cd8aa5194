//! Algorithm 2 for data of which nothing is told: thresholds that follow the residual, and steps that are not learnt.

use itertools::izip;
use ndarray::{Array1, ArrayView1};

use super::online::{Online, Split};
use super::pca::Subspace;
use super::projector::Bound;
use super::reprocs::Reprocs;

/// A residual whose energy grows by this factor in one step is a spike.
const SPIKE: f64 = 4.0;
/// However long an entry was hidden, this many sightings are enough to learn it.
const ENOUGH_SIGHTINGS: usize = 600;

pub struct Adaptive {
    reprocs: Reprocs<f64>,
    /// The bound while no direction is half learnt.
    bound: Bound,
    /// Each entry's ℓ1 weight, which is higher if it is noisier than the rest.
    weights: Vec<f64>,
    hidden: Vec<Hidden>,
    /// The last step's low-rank part and λ, and the mean square of its residual.
    previous: Array1<f64>,
    lambda: f64,
    variance: f64,
    /// The usual size of the support and energy of the sparse part, while the subspace is at rest.
    outliers: (f64, f64),
    /// The rank and the variance past which it is lost.
    pub(super) most_rank: usize,
    pub(super) most_variance: f64,
}

/// How many more steps an entry has been in the support than out of it, of late; and the energy of the strongest
/// direction that came meanwhile.
#[derive(Clone, Copy, Default)]
struct Hidden {
    steps: usize,
    energy: f64,
}

impl Online for Adaptive {
    fn step(&mut self, measurement: ArrayView1<f64>) -> Split {
        let weights = self.allow_for_new_directions();
        let (split, fit) = self.reprocs.split(measurement, weights);
        self.lambda = fit.lambda;

        let is_spike = self.is_spike(&fit.residual);
        if self.previous == split.low_rank {
            // A logger that is down repeats itself, and enough of that would delete every direction.
            self.reprocs.tracker.tick();
            self.variance = 0.0;
        } else if is_spike {
            // A missed outlier would become a direction, and hide every later one. A real change shows again.
            self.reprocs.update((&split.low_rank - &fit.residual).view());
        } else {
            self.reprocs.update(split.low_rank.view());
        }
        self.previous.assign(&split.low_rank);
        self.note_outliers(&split);
        split
    }

    fn subspace(&self) -> &Subspace<f64> {
        self.reprocs.subspace()
    }

    fn is_lost(&self) -> bool {
        self.subspace().rank() > self.most_rank || self.variance > self.most_variance
    }
}

impl Adaptive {
    pub fn new(reprocs: Reprocs<f64>, weights: Vec<f64>) -> Self {
        Self {
            bound: reprocs.thresholds.bound,
            reprocs,
            hidden: vec![Hidden::default(); weights.len()],
            previous: Array1::zeros(weights.len()),
            weights,
            lambda: 0.0,
            variance: 0.0,
            outliers: (0.0, 0.0),
            most_rank: usize::MAX,
            most_variance: f64::INFINITY,
        }
    }

    /// A half-learnt direction is wrong mostly in the few entries that the support hid. A threshold that followed the
    /// median alone would take those for outliers, and so never learn them. Returns the weights for the next step.
    fn allow_for_new_directions(&mut self) -> Vec<f64> {
        let Bound::Deviations { count, floor } = self.bound else { return self.weights.clone() };
        // However strong the new direction, outliers like those seen so far must still count.
        let usual = if self.outliers.0 > 0.5 { (self.outliers.1 / self.outliers.0).sqrt() } else { f64::INFINITY };
        let error = |energy: f64| (4.0 * (energy / self.weights.len() as f64).sqrt()).min(usual / 6.0);
        let floor = floor.max(error(self.reprocs.tracker.fresh_energy()));
        self.reprocs.thresholds.bound = Bound::Deviations { count, floor };
        let weight = |(&weight, hidden): (&f64, &Hidden)| match hidden.energy {
            0.0 => weight,
            energy => weight.max(2.0 * error(energy) / floor.max(self.lambda) - 1.0),
        };
        izip!(&self.weights, &self.hidden).map(weight).collect()
    }

    fn is_spike(&mut self, residual: &Array1<f64>) -> bool {
        let Bound::Deviations { count, floor } = self.bound else { return false };
        let variance = residual.dot(residual) / residual.len() as f64;
        variance > SPIKE * std::mem::replace(&mut self.variance, variance).max((floor / count).powi(2))
    }

    fn note_outliers(&mut self, Split { sparse, support, .. }: &Split) {
        let fresh = self.reprocs.tracker.fresh_energy();
        if fresh == 0.0 {
            let (count, energy) = &mut self.outliers;
            *count += 0.02 * (support.len() as f64 - *count);
            *energy += 0.02 * (sparse.dot(sparse) - *energy);
        }
        for (Hidden { steps, energy }, &outlier) in izip!(&mut self.hidden, sparse) {
            *steps = if outlier == 0.0 { steps.saturating_sub(1) } else { ENOUGH_SIGHTINGS.min(*steps + 1) };
            *energy = if *steps == 0 { 0.0 } else { energy.max(fresh) };
        }
    }
}
