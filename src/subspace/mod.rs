//! ReProCS on plain vectors, after Qiu, Vaswani, Lois and Hogben (IEEE Trans. Information Theory, 2014).
//!
//! Each measurement is `m = ℓ + s`, where `s` is sparse and `ℓ` lies in a subspace that changes slowly.
//! [`Reprocs::step`] is the loop of the paper's Algorithm 2: a [`Projector`] does its steps 1 and 2, and a
//! [`Tracker`] its step 3.
//!
//! Vectors are rows throughout: a basis is r × n (the paper's Pᵀ), and a batch is α × n.

mod blas;
mod pca;
mod projector;
mod tracker;

pub use pca::{Keep, Subspace, projection_pca};
pub use projector::{Anchor, Bound, Fit, Projector, Thresholds};
pub use tracker::{Addition, Change, Deletion, Schedule, Tracker};

use ndarray::{Array1, ArrayView1, NdFloat};

/// `f32` or `f64`. Whatever is only r × r is always computed in `f64`.
pub trait Real: NdFloat + Into<f64> {
    /// The nearest value of this type.
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

/// One measurement, split in two.
pub struct Split<T> {
    /// The low-rank part, ℓ̂.
    pub low_rank: Array1<T>,
    /// The sparse part, ŝ: zero off the support.
    pub sparse: Array1<T>,
    /// The estimated support, T̂, in rising order.
    pub support: Vec<usize>,
}

/// The recursive algorithm: splits each vector with the current subspace, then learns from the result.
pub struct Reprocs<T> {
    tracker: Tracker<T>,
    projector: Projector<T>,
    thresholds: Thresholds,
    support_weight: T,
    weights: Vec<T>,
}

impl<T: Real> Reprocs<T> {
    /// Starts from an initial subspace, such as [`projection_pca`] of a training prefix.
    ///
    /// `support_weight` is the ℓ1 weight of the previous support: 1 for plain ℓ1, less for modified-CS.
    pub fn new(initial: Subspace<T>, schedule: Schedule, thresholds: Thresholds, support_weight: f64) -> Self {
        Self {
            projector: Projector::new(initial.basis.clone()),
            weights: vec![T::one(); initial.basis.ncols()],
            tracker: Tracker::new(initial, schedule),
            thresholds,
            support_weight: T::of(support_weight),
        }
    }

    /// The current estimate of the subspace.
    pub fn subspace(&self) -> &Subspace<T> {
        self.tracker.subspace()
    }

    /// Splits the next measurement, which has the basis's length.
    pub fn step(&mut self, measurement: ArrayView1<T>) -> Split<T> {
        let (fit, support) = self.projector.recover(measurement, &self.weights, self.thresholds, None);

        let mut sparse = Array1::zeros(measurement.len());
        self.weights.fill(T::one());
        for &row in &support {
            sparse[row] = fit.residual[row];
            self.weights[row] = self.support_weight;
        }
        let low_rank = &measurement - &sparse;

        if self.tracker.learn(low_rank.view()) {
            self.projector = Projector::new(self.tracker.subspace().basis.clone());
        }
        Split { low_rank, sparse, support }
    }
}

/// The middle value (the upper of two), or `None` of nothing. Reorders `values`.
pub(crate) fn median<T: Real>(values: &mut [T]) -> Option<T> {
    let by_value = |a: &T, b: &T| (*a).into().total_cmp(&(*b).into());
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, by_value).1)
}
