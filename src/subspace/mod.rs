//! ReProCS on plain vectors, after Qiu, Vaswani, Lois and Hogben (IEEE Trans. Information Theory, 2014).
//!
//! Each measurement is `m = ℓ + s`, where `s` is sparse and `ℓ` lies in a subspace that changes slowly.
//! [`Reprocs::step`] is the loop of the paper's Algorithm 2: a [`Projector`] does its steps 1 and 2, and a
//! [`Tracker`] its step 3. A [`Recipe`] sets any of the paper's algorithms up from a training prefix.
//!
//! Vectors are rows throughout: a basis is r × n (the paper's Pᵀ), and a batch is α × n.

mod blas;
mod cluster_pca;
mod homotopy;
mod pca;
mod projector;
mod recipe;
mod recursive;
mod reprocs;
mod spectrum;
mod tracker;
mod undersampled;

use ndarray::NdFloat;

pub use cluster_pca::Clusters;
pub use homotopy::{Stop, weighted_l1};
pub use pca::{Keep, Subspace, projection_pca, pseudoinverse};
pub use projector::{Anchor, Bound, Fit, Projector, Thresholds};
pub use recipe::{Algorithm, Recipe};
pub use recursive::Recovery;
pub use reprocs::{Online, Reprocs, Split};
pub use spectrum::Spectrum;
pub use tracker::{Addition, Change, Deletion, Schedule, Tracker};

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

/// The middle value (the upper of two), or `None` of nothing. Reorders `values`.
pub(crate) fn median<T: Real>(values: &mut [T]) -> Option<T> {
    let by_value = |a: &T, b: &T| (*a).into().total_cmp(&(*b).into());
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, by_value).1)
}
