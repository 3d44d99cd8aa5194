//! The paper's algorithms by name, with whatever parameters they are not told found from the training prefix.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::adaptive::Adaptive;
use super::cleaning::clean;
use super::cluster_pca::Clusters;
use super::online::Online;
use super::pca::{Keep, project_out};
use super::projector::{Bound, Thresholds};
use super::recursive::{Recovery, Recursive};
use super::reprocs::Reprocs;
use super::spectrum::Spectrum;
use super::tracker::{Addition, Change, Deletion, Schedule, Tracker};
use super::undersampled::Undersampled;
use crate::error::in_range;

/// λ in standard deviations of the residual; the support begins at twice this.
const DEVIATIONS: f64 = 2.3;
/// The paper's simulation has three clusters, of which the widest spans a factor of about ten in a sample.
const CLUSTER_SPREAD: f64 = 20.0;
/// The limit on ranks and on the lengths of batches.
const MOST_COUNT: usize = 4000;

/// Which algorithm runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Short projection-PCA steps whenever a change shows, and the whole subspace again between changes.
    Auto,
    /// Algorithm 1 alone: the subspace is tracked, and no sparse part is looked for.
    ProjectionPca,
    /// Algorithm 2, which never deletes a direction.
    Reprocs,
    /// Algorithm 3: Algorithm 2, then cluster-PCA after each change.
    ReprocsCpca,
}

/// An algorithm and its parameters. Each that is `None` or empty is found from the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Recipe {
    /// Which algorithm runs.
    #[default(Algorithm::Auto)]
    pub algorithm: Algorithm,
    /// r₀, the rank of the training prefix.
    pub rank: Option<usize>,
    /// The rank is never let past this.
    #[default(100)]
    pub max_rank: usize,
    /// ξ, the bound of the ℓ1 step.
    pub xi: Option<f64>,
    /// ω, the threshold of the support.
    pub omega: Option<f64>,
    /// The ℓ1 weight of the previous support: 1 is plain ℓ1, and less is modified-CS.
    #[default(1.0)]
    pub support_weight: f64,
    /// α, the vectors in a projection-PCA step.
    pub alpha: Option<usize>,
    /// K, the projection-PCA steps after a change.
    pub k: Option<usize>,
    /// tⱼ, counted from 1 at the start of training.
    pub change_times: Vec<usize>,
    /// The directions that each change adds; 1 where the list ends.
    pub new_directions: Vec<usize>,
    /// α̃, the vectors for each cluster.
    #[default(200)]
    pub cluster_alpha: usize,
    /// For each change, the size of each cluster.
    pub clusters: Vec<Vec<usize>>,
    /// How undersampled measurements are recovered.
    #[default(Recovery::ModifiedCs)]
    pub recovery: Recovery,
    /// How far a sparse value moves in a step, for the methods that use its past.
    pub drift: Option<f64>,
}

impl Recipe {
    /// Names the first parameter that is out of range, or that makes no sense after `train` training vectors.
    pub(crate) fn check_after(&self, train: usize) -> Result<(), String> {
        in_range("rank", self.rank.unwrap_or(0), 0..=MOST_COUNT)?;
        let counts = [
            ("max_rank", Some(self.max_rank)),
            ("alpha", self.alpha),
            ("k", self.k),
            ("cluster_alpha", Some(self.cluster_alpha)),
        ];
        counts.into_iter().try_for_each(|(key, count)| in_range(key, count.unwrap_or(1), 1..=MOST_COUNT))?;
        for (key, size) in [("xi", self.xi), ("omega", self.omega), ("drift", self.drift)] {
            if size.is_some_and(|size| !(1e-100..=1e100).contains(&size)) {
                return Err(format!("{key} must be above 0, in the data's own units"));
            }
        }
        match self.change_times.first() {
            Some(&first) if first <= train => {
                Err(format!("change_times has {first}, and must all come after the training steps"))
            }
            _ if !self.change_times.is_sorted_by(|a, b| a < b) => Err("change_times must rise".into()),
            _ if train > 0 && !self.clusters.is_empty() && self.algorithm != Algorithm::ReprocsCpca => {
                Err("clusters needs algorithm = \"reprocs-cpca\"".into())
            }
            _ => in_range("support_weight", self.support_weight, 0.0..=1.0),
        }
    }

    /// Learns from `training`, a vector a row, and returns its low-rank part too. `sensing` is A, if there is one.
    pub(crate) fn start(
        &self,
        training: ArrayView2<f64>,
        sensing: Option<&Array2<f64>>,
    ) -> (Box<dyn Online + Send>, Array2<f64>) {
        let (low_rank, spectrum) = clean(training, self.rank, self.max_rank);
        let schedule = self.schedule(&spectrum, training.nrows());
        if let Some(sensing) = sensing {
            let noise = 1.3 * (spectrum.noise * sensing.nrows() as f64).sqrt();
            let recursive = Recursive::new(self.recovery, self.omega, self.drift, sensing.ncols());
            let tracker = Tracker::new(spectrum.signal, schedule);
            return (Box::new(Undersampled::new(sensing, tracker, recursive, self.xi, noise)), low_rank);
        }

        let deviation = spectrum.noise.sqrt();
        let rounding = 1e-7 * low_rank.powi(2).mean().unwrap_or(0.0).sqrt();
        let found = Bound::Deviations { count: DEVIATIONS, floor: (DEVIATIONS * deviation).max(rounding) };
        // Among few entries one outlier drags the fit far, and it takes longer to come back.
        let tolerance = (training.ncols() as f64 / 1000.0).min(0.6);
        let thresholds = match (self.algorithm, self.xi) {
            (Algorithm::ProjectionPca, _) => Thresholds::clipping(0.0, f64::MAX),
            (_, Some(xi)) => Thresholds { bound: Bound::Norm(xi), support: self.omega, tolerance: 0.3, refinements: 0 },
            (_, None) => Thresholds { bound: found, support: self.omega, tolerance, refinements: 6 },
        };
        // An entry that is noisier than the rest needs a larger residual to count.
        let squares = project_out(low_rank.view(), spectrum.signal.basis.view()).powi(2).mean_axis(Axis(0));
        let weight = |square: &f64| (2.0 * square.sqrt() / deviation.max(rounding) - 1.5).max(1.0);
        let weights = squares.filter(|_| self.xi.is_none()).map(|squares| squares.iter().map(weight).collect());
        let reprocs = Reprocs::new(spectrum.signal, schedule, thresholds, self.support_weight);
        if self.xi.is_some() && self.algorithm != Algorithm::Auto {
            return (Box::new(reprocs), low_rank);
        }
        let mut adaptive = Adaptive::new(reprocs, weights.unwrap_or(vec![1.0; training.ncols()]));
        if self.algorithm == Algorithm::Auto && self.rank.is_none() {
            let energies = &adaptive.subspace().energies;
            let weakest = energies.last().map_or(0.0, |energy| energy / training.ncols() as f64);
            adaptive.most_rank = 2 * energies.len() + 5;
            adaptive.most_variance = (4.0 * spectrum.noise).max(weakest);
        }
        (Box::new(adaptive), low_rank)
    }

    fn schedule(&self, spectrum: &Spectrum, training: usize) -> Schedule {
        let (auto, (rank, length)) = (self.algorithm == Algorithm::Auto, spectrum.signal.basis.dim());
        let batch = self.alpha.unwrap_or(if auto { 10 } else { 100 });
        let weakest = spectrum.signal.energies.last().copied().unwrap_or(0.0);
        let keep = |count: usize, share: f64| Keep {
            most: self.max_rank.max(rank),
            floor: spectrum.edge(count).max(weakest * share),
            // The median shows the noise as it is now, if most eigenvalues are noise.
            over_median: if length > 4 * (rank + count) { 3.0 } else { 0.0 },
        };
        let change = |(index, time): (usize, &usize)| Change {
            time: time.saturating_sub(training + 1),
            added: self.new_directions.get(index).copied().unwrap_or(1),
        };
        let window = if auto { self.cluster_alpha.max(4 * rank) } else { self.cluster_alpha };
        let spread = if auto { f64::INFINITY } else { CLUSTER_SPREAD };
        let clusters = Clusters {
            batch: window,
            sizes: self.clusters.clone(),
            spread,
            keep: keep(window, if auto { 1e-4 } else { 1e-3 }),
            continuous: auto,
        };
        Schedule {
            batch,
            most_rank: self.max_rank.max(rank),
            steps: self.k.unwrap_or(if auto { 20 } else { 6 }),
            addition: match self.change_times.as_slice() {
                // Section IV-D looks for eigenvalues like the training prefix's least; `Auto` looks far lower.
                [] => Addition::Detected(keep(batch, if auto { 1e-4 } else { 1.0 / 3.0 })),
                times => Addition::Known(times.iter().enumerate().map(change).collect()),
            },
            deletion: if auto || self.algorithm == Algorithm::ReprocsCpca {
                Deletion::Clusters(clusters)
            } else {
                Deletion::Never
            },
        }
    }
}
