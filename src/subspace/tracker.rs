//! The subspace update (Algorithm 2, step 3): adding directions by projection-PCA, and deleting stale ones.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::blas::{eigen, gram};
use super::cluster_pca::{ClusterPca, Clusters};
use super::pca::{Keep, Subspace, combine, projection_pca};
use super::real::Real;

/// Batches between repairs of the basis's rounding errors.
const MEND_EVERY: usize = 8;

/// The share of a new direction's energy that its first estimates may leave unexplained.
pub(super) const LEFTOVER: f64 = 0.1;

/// When and how the subspace is updated.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// α: the vectors in one projection-PCA step.
    pub batch: usize,
    /// K: the steps for which new directions are estimated afresh before they settle.
    pub steps: usize,
    /// Detection adds no direction beyond this rank.
    pub most_rank: usize,
    /// How new directions are found.
    pub addition: Addition,
    /// How old directions are dropped.
    pub deletion: Deletion,
}

/// How new directions are found.
#[derive(Clone, Debug)]
pub enum Addition {
    /// At the times and in the numbers that the algorithm is told.
    Known(Vec<Change>),
    /// Whenever a batch has eigenvalues that pass, perpendicular to the settled directions (Section IV-D).
    Detected(Keep),
}

/// A change of subspace that the algorithm is told of.
#[derive(Clone, Debug)]
pub struct Change {
    /// The first vector that it affects, counting from 0 after training.
    pub time: usize,
    /// How many directions it adds.
    pub added: usize,
}

/// How old directions are dropped.
#[derive(Clone, Debug)]
pub enum Deletion {
    /// Not at all, as in Algorithm 2.
    Never,
    /// By cluster-PCA, as in Algorithm 3.
    Clusters(Clusters),
    /// By diagonalising a fading covariance of the coefficients, and keeping its strongest directions.
    Fading {
        /// The share of the covariance that outlives each batch.
        memory: f64,
        /// The directions that stay.
        keep: Keep,
    },
}

/// Follows a slowly changing subspace, given an estimate of each vector in it.
#[derive(Clone)]
pub struct Tracker<T> {
    subspace: Subspace<T>,
    schedule: Schedule,
    /// The leading directions, which the change under way leaves alone.
    settled: usize,
    adding: Option<Adding>,
    batch: Array2<T>,
    filled: usize,
    time: usize,
    /// Whether [`Tracker::amend`] has left the basis short of orthonormal.
    amended: bool,
    cluster_pca: Option<ClusterPca<T>>,
    /// The energy of the latest new direction, before and since the last cluster-PCA.
    fresh: [f64; 2],
    /// The energy that entries not yet learnt may leave outside the basis. Nothing weaker is a new direction.
    pub(super) unlearnt: f64,
}

#[derive(Clone, Copy)]
struct Adding {
    keep: Keep,
    steps_done: usize,
}

impl<T: Real> Tracker<T> {
    /// Starts from `initial`.
    pub fn new(initial: Subspace<T>, schedule: Schedule) -> Self {
        let cluster_pca = match &schedule.deletion {
            Deletion::Clusters(plan) => Some(ClusterPca::new(plan.clone(), initial.basis.ncols())),
            _ => None,
        };
        Self {
            cluster_pca,
            fresh: [0.0; 2],
            unlearnt: 0.0,
            batch: Array2::zeros((schedule.batch.max(1), initial.basis.ncols())),
            settled: initial.rank(),
            subspace: initial,
            schedule,
            adding: None,
            filled: 0,
            time: 0,
            amended: false,
        }
    }

    /// The current estimate.
    pub fn subspace(&self) -> &Subspace<T> {
        &self.subspace
    }

    /// Counts a step, and begins any change that is due at it.
    pub fn tick(&mut self) {
        if let Addition::Known(changes) = &self.schedule.addition
            && let Some(change) = changes.iter().find(|change| change.time == self.time)
        {
            self.adding = Some(Adding { keep: Keep::leading(change.added), steps_done: 0 });
            (self.settled, self.filled) = (self.subspace.rank(), 0);
        }
        self.time += 1;
    }

    /// Takes the next low-rank vector, and says whether the basis changed.
    pub fn learn(&mut self, low_rank: ArrayView1<T>) -> bool {
        self.tick();
        self.batch.row_mut(self.filled).assign(&low_rank);
        self.filled = (self.filled + 1) % self.batch.nrows();
        let replaced = self.estimate_afresh(low_rank);
        if self.filled > 0 {
            return replaced;
        }
        let amended = std::mem::take(&mut self.amended);
        if amended {
            self.rotate(1.0, Keep::ALL, true);
        }
        replaced | amended | self.add() | self.fade()
    }

    /// Changes the basis as little as it takes for `coefficients` to give some entries these `changes` more.
    ///
    /// This is for an abrupt local change, which the paper's slow-change assumption excludes.
    pub fn amend(&mut self, coefficients: ArrayView1<f64>, changes: &[(usize, T)]) {
        let squared_length = coefficients.dot(&coefficients).max(f64::MIN_POSITIVE);
        for (mut direction, coefficient) in self.subspace.basis.outer_iter_mut().zip(coefficients) {
            for &(entry, change) in changes {
                direction[entry] += change * T::of(coefficient / squared_length);
            }
        }
        for mut vector in self.batch.outer_iter_mut().take(self.filled) {
            for &(entry, change) in changes {
                vector[entry] += change;
            }
        }
        self.amended = true;
    }

    /// The tracker for other entries, which a linear `map` makes from these.
    pub fn mapped(&self, map: impl Fn(&[T]) -> Vec<T>) -> Self {
        let length = map(&vec![T::zero(); self.batch.ncols()]).len();
        let rows = |matrix: &Array2<T>, count: usize| {
            let mut mapped = Array2::zeros((matrix.nrows(), length));
            for (row, mut mapped) in matrix.outer_iter().zip(mapped.outer_iter_mut()).take(count) {
                mapped.assign(&Array1::from(map(&row.to_vec())));
            }
            mapped
        };
        let subspace =
            Subspace { basis: rows(&self.subspace.basis, usize::MAX), energies: self.subspace.energies.clone() };
        let mut tracker = Self {
            batch: rows(&self.batch, self.filled),
            filled: self.filled,
            time: self.time,
            ..Self::new(subspace, self.schedule.clone())
        };
        tracker.rotate(1.0, Keep::ALL, true);
        tracker
    }

    /// The energy of the newest direction, for as long as its estimate may still be poor.
    pub(super) fn fresh_energy(&self) -> f64 {
        self.fresh[0].max(self.fresh[1])
    }

    /// Feeds cluster-PCA while no change is under way, and takes its subspace when it has one.
    fn estimate_afresh(&mut self, low_rank: ArrayView1<T>) -> bool {
        let quiet = self.cluster_pca.as_mut().filter(|_| self.adding.is_none());
        let Some(subspace) = quiet.and_then(|cluster_pca| cluster_pca.learn(low_rank)) else { return false };
        let strong = subspace.energies.iter().filter(|&&energy| energy > self.unlearnt).count();
        let subspace = subspace.leading(strong.max(self.subspace.rank()));
        (self.settled, self.subspace, self.fresh) = (subspace.rank(), subspace, [self.fresh[1], 0.0]);
        true
    }

    /// One projection-PCA step, if a change is under way or shows in this batch.
    fn add(&mut self) -> bool {
        let Adding { keep, steps_done } = match (self.adding, &self.schedule.addition) {
            (Some(adding), _) => adding,
            (None, &Addition::Detected(keep)) => {
                let most = keep.most.min(self.schedule.most_rank.saturating_sub(self.settled));
                // What is left of the last change must not pass for a new one, and so put cluster-PCA off for ever.
                let leftover = if self.cluster_pca.as_ref().is_some_and(ClusterPca::is_under_way) {
                    LEFTOVER * self.fresh_energy()
                } else {
                    0.0
                };
                Adding {
                    keep: Keep { most, floor: keep.floor.max(leftover).max(self.unlearnt), ..keep },
                    steps_done: 0,
                }
            }
            (None, Addition::Known(_)) => return false,
        };
        let fresh = projection_pca(self.batch.view(), self.subspace.basis.slice(s![..self.settled, ..]), keep);
        if fresh.rank() == 0 && self.adding.is_none() {
            return false;
        }
        self.fresh[1] = self.fresh[1].max(fresh.energies.first().copied().unwrap_or(0.0));
        self.subspace = self.subspace.joined(self.settled, &fresh);
        self.adding = Some(Adding { keep, steps_done: steps_done + 1 });
        if steps_done + 1 >= self.schedule.steps {
            (self.settled, self.adding) = (self.subspace.rank(), None);
            self.cluster_pca.iter_mut().for_each(ClusterPca::begin);
        }
        true
    }

    fn fade(&mut self) -> bool {
        match self.schedule.deletion {
            Deletion::Fading { memory, keep } if self.adding.is_none() => {
                self.rotate(memory, keep, (self.time / self.batch.nrows()).is_multiple_of(MEND_EVERY))
            }
            _ => return false,
        }
        true
    }

    /// Turns the basis to the eigenvectors of `memory × its covariance + (1 − memory) × the batch's`.
    ///
    /// With `mend`, whitening by the basis's own Gram matrix makes the result orthonormal again.
    fn rotate(&mut self, memory: f64, keep: Keep, mend: bool) {
        let Subspace { basis, energies } = &self.subspace;
        let overlaps = if mend { gram(basis.view()) } else { Array2::eye(basis.nrows()) };
        let (lengths, axes) = eigen(&overlaps);
        let independent = lengths.iter().take_while(|&&length| length > 1e-4).count();
        let whiten = &axes.slice(s![..independent, ..]) / &lengths.slice(s![..independent]).sqrt().insert_axis(Axis(1));

        let past = whiten.dot(&overlaps) * Array1::from(energies.clone()).sqrt();
        let mut covariance = memory * gram(past.view());
        if memory < 1.0 {
            let present = whiten.dot(&basis.dot(&self.batch.t()).mapv(Into::<f64>::into));
            covariance.scaled_add((1.0 - memory) / self.batch.nrows() as f64, &gram(present.view()));
        }

        let (energies, turn) = eigen(&covariance);
        let mut energies = energies.to_vec();
        energies.truncate(keep.count(&energies, 0.0));
        let basis = combine(&turn.slice(s![..energies.len(), ..]).dot(&whiten), basis.view());
        self.settled = energies.len();
        self.subspace = Subspace { basis, energies };
    }
}
