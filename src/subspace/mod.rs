//! ReProCS on plain vectors, after Qiu, Vaswani, Lois and Hogben (IEEE Trans. Information Theory, 2014).
//!
//! Each measurement is `m = ℓ + s`, where `s` is sparse and `ℓ` lies in a subspace that changes slowly.
//! A [`Splitter`] learns that subspace from a training prefix, then splits one measurement at a time by the
//! algorithm that its [`Recipe`] names.
//!
//! Vectors are rows throughout: a basis is r × n (the paper's Pᵀ), and a batch is α × n.

mod adaptive;
mod blas;
mod cleaning;
mod cluster_pca;
mod homotopy;
mod online;
mod pca;
mod projector;
mod real;
mod recipe;
mod recursive;
mod reprocs;
mod retraining;
mod spectrum;
mod splitter;
#[cfg(test)]
mod tests;
mod tracker;
mod undersampled;
mod units;

pub(crate) use blas::solve;
pub(crate) use cleaning::clean;
pub(crate) use cluster_pca::cluster_size;
pub(crate) use online::Online;
pub use online::Split;
pub use pca::Subspace;
pub(crate) use pca::{Keep, pca, projection_pca, pseudoinverse, refine};
pub(crate) use projector::{Prior, Projector, Thresholds};
pub(crate) use real::{median, norm};
pub use recipe::{Algorithm, Recipe};
pub use recursive::Recovery;
pub(crate) use spectrum::Spectrum;
pub use splitter::Splitter;
pub(crate) use tracker::{Addition, Deletion, Schedule, Tracker};
