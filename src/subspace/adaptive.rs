//! Algorithm 2 for data of which nothing is told: thresholds that follow the residual, and steps that are not learnt.

use itertools::{Itertools, izip};
use ndarray::{Array1, ArrayView1};

use super::online::{Online, Split};
use super::pca::Subspace;
use super::projector::Bound;
use super::reprocs::Reprocs;
use super::tracker::LEFTOVER;

/// A residual whose energy grows by this factor in one step is a spike.
const SPIKE: f64 = 4.0;
/// No entry of a dense direction is over this many times their root mean square.
const PEAK: f64 = 4.0;
/// However long an entry was hidden, this many sightings are enough to learn it: two rounds of cluster-PCA at its slowest.
const ENOUGH_SIGHTINGS: usize = 1200;

pub struct Adaptive {
    reprocs: Reprocs<f64>,
    /// The bound while no direction is half learnt.
    bound: Bound,
    /// Each entry's ℓ1 weight, which is higher if it is noisier than the rest.
    weights: Vec<f64>,
    hidden: Vec<Hidden>,
    /// The last step's low-rank part, and the mean square of its residual.
    previous: Array1<f64>,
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
        self.allow_for_new_directions();
        let (mut split, mut residual) = self.reprocs.split(measurement, self.weights.clone());
        // An entry that the support has just left still lacks the directions that came while it was hidden.
        let Split { low_rank, sparse, support } = &mut split;
        let is_free = self.reprocs.thresholds.support.is_none();
        let is_unlearnt =
            |row: &mut usize| is_free && sparse[*row].abs() < 2.0 * self.error_of(self.hidden[*row].energy);
        for row in support.extract_if(.., is_unlearnt).collect_vec() {
            (low_rank[row], residual[row], sparse[row]) = (measurement[row], sparse[row], 0.0);
        }

        let is_spike = self.is_spike(&residual);
        if self.previous == split.low_rank {
            // A logger that is down repeats itself, and enough of that would delete every direction.
            self.reprocs.tracker.tick();
            self.variance = 0.0;
        } else if is_spike {
            // A missed outlier would become a direction, and hide every later one. A real change shows again.
            self.reprocs.update((&split.low_rank - &residual).view());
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
            variance: 0.0,
            outliers: (0.0, 0.0),
            most_rank: usize::MAX,
            most_variance: f64::INFINITY,
        }
    }

    /// A half-learnt direction is wrong mostly in the few entries that the support hid. A threshold that followed the
    /// median alone would take those for outliers, and so never learn them.
    fn allow_for_new_directions(&mut self) {
        if let Bound::Deviations { count, floor } = self.bound {
            let floor = floor.max(self.error_of(self.reprocs.tracker.fresh_energy()));
            self.reprocs.thresholds.bound = Bound::Deviations { count, floor };
        }
    }

    /// How wrong an entry may be that lacks a direction of this `energy`. Outliers like those so far must still count.
    fn error_of(&self, energy: f64) -> f64 {
        let usual = if self.outliers.0 > 0.5 { (self.outliers.1 / self.outliers.0).sqrt() } else { f64::INFINITY };
        (PEAK * (energy / self.weights.len() as f64).sqrt()).min(usual / 6.0)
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
        let (mut sum, mut most) = (0.0, 0.0);
        for (Hidden { steps, energy }, &outlier) in izip!(&mut self.hidden, sparse) {
            *steps = if outlier == 0.0 { steps.saturating_sub(1) } else { ENOUGH_SIGHTINGS.min(*steps + 1) };
            *energy = if *steps == 0 { 0.0 } else { energy.max(fresh) };
            if outlier == 0.0 {
                (sum, most) = (sum + *energy, energy.max(most));
            }
        }
        // Each such entry would become a direction by itself, and be mistaken for the outliers beside it.
        self.reprocs.tracker.unlearnt = (PEAK.powi(2) * sum / sparse.len() as f64).min(LEFTOVER * most);
    }
}
