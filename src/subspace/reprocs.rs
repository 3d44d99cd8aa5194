//! The paper's Algorithm 2: a [`Projector`] does its step 1, and a [`Tracker`] its step 3.

use ndarray::{Array1, ArrayView1};

use super::online::{Online, Split};
use super::pca::Subspace;
use super::projector::{Projector, Thresholds};
use super::real::Real;
use super::tracker::{Schedule, Tracker};

/// The recursive algorithm: splits each vector with the current subspace, then learns from the result.
pub struct Reprocs<T> {
    pub(super) tracker: Tracker<T>,
    projector: Projector<T>,
    pub(super) thresholds: Thresholds,
    support_weight: T,
    previous_support: Vec<usize>,
}

impl<T: Real> Online<T> for Reprocs<T> {
    fn step(&mut self, measurement: ArrayView1<T>) -> Split<T> {
        let (split, _) = self.split(measurement, vec![T::one(); measurement.len()]);
        self.update(split.low_rank.view());
        split
    }

    fn subspace(&self) -> &Subspace<T> {
        self.tracker.subspace()
    }
}

impl<T: Real> Reprocs<T> {
    /// `support_weight` is the ℓ1 weight of the previous support: 1 for plain ℓ1, less for modified-CS.
    pub fn new(initial: Subspace<T>, schedule: Schedule, thresholds: Thresholds, support_weight: f64) -> Self {
        Self {
            projector: Projector::new(initial.basis.clone()),
            tracker: Tracker::new(initial, schedule),
            thresholds,
            support_weight: T::of(support_weight),
            previous_support: Vec::new(),
        }
    }

    /// Steps 1 and 2, with these ℓ1 `weights`. Also gives the part of L̂ that is outside the subspace.
    pub(super) fn split(&mut self, measurement: ArrayView1<T>, mut weights: Vec<T>) -> (Split<T>, Array1<T>) {
        let mut low_rank = measurement.to_owned();
        self.previous_support.iter().for_each(|&row| weights[row] *= self.support_weight);
        // Completion is the same problem, with a part of the support known.
        let missing: Vec<usize> = (0..measurement.len()).filter(|&row| measurement[row].is_nan()).collect();
        missing.iter().for_each(|&row| (low_rank[row], weights[row]) = (T::zero(), T::zero()));

        // Step 1: projected compressive sensing gives the support T̂, and least squares gives Ŝ on it.
        let (mut fit, mut support) = self.projector.recover(low_rank.view(), &weights, self.thresholds, None);
        support.retain(|row| missing.binary_search(row).is_err());
        let mut sparse = Array1::zeros(measurement.len());
        support.iter().for_each(|&row| sparse[row] = fit.residual[row]);

        // Step 2: L̂ = M − Ŝ.
        for &row in support.iter().chain(&missing) {
            low_rank[row] -= std::mem::replace(&mut fit.residual[row], T::zero());
        }
        self.previous_support.clone_from(&support);
        (Split { low_rank, sparse, support }, fit.residual)
    }

    /// Step 3: the subspace update.
    pub(super) fn update(&mut self, low_rank: ArrayView1<T>) {
        if self.tracker.learn(low_rank) {
            self.projector = Projector::new(self.tracker.subspace().basis.clone());
        }
    }
}
