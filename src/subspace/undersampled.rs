//! ReProCS on undersampled measurements, `y = Ax + Bℓ`.
//!
//! `Bℓ` is itself low-rank, so its subspace is tracked among the measurements, and x is recovered from `Φy = ΦAx + β`.

use ndarray::{Array2, ArrayView1, Axis};

use super::pca::project_out;
use super::recursive::{Recursive, Tolerances};
use super::{Online, Recipe, Split, Subspace, Tracker};

/// ω, if it is not given, as a share of the largest entry: a low-rank part leaks into the small ones.
const OMEGA_SHARE: f64 = 0.1;
const OMEGA_SHARE_ALONE: f64 = 1e-4;

pub(super) struct Undersampled {
    /// Aᵀ, and the same perpendicular to the subspace.
    atoms: Array2<f64>,
    projected: Array2<f64>,
    tracker: Tracker<f64>,
    recursive: Recursive,
    recipe: Recipe,
    /// The norm of β in training, and in the last step.
    noise: f64,
    leak: f64,
}

impl Undersampled {
    pub fn new(sensing: &Array2<f64>, tracker: Tracker<f64>, noise: f64, recipe: &Recipe) -> Self {
        let atoms = sensing.t().as_standard_layout().into_owned();
        let projected = project_out(atoms.view(), tracker.subspace().basis.view());
        let recursive = Recursive::new(recipe.recovery, atoms.nrows());
        Self { atoms, projected, tracker, recursive, recipe: recipe.clone(), noise, leak: 0.0 }
    }

    fn project(&self, vector: ArrayView1<f64>) -> ndarray::Array1<f64> {
        project_out(vector.insert_axis(Axis(0)), self.subspace().basis.view()).remove_axis(Axis(0))
    }
}

impl Online for Undersampled {
    fn step(&mut self, measurement: ArrayView1<f64>) -> Split<f64> {
        let (y, alone) = (self.project(measurement), self.subspace().rank() == 0);
        let Recipe { xi, omega, drift, .. } = self.recipe;
        let xi = xi.unwrap_or(self.noise.max(self.leak).max(1e-9 * y.dot(&y).sqrt()));
        let tolerances =
            Tolerances { xi, omega, drift, omega_share: if alone { OMEGA_SHARE_ALONE } else { OMEGA_SHARE } };
        let (sparse, support) = self.recursive.step(self.projected.view(), y.view(), &tolerances);

        let low_rank = &measurement - &sparse.dot(&self.atoms);
        if !alone {
            let leak = self.project(low_rank.view());
            self.leak = leak.dot(&leak).sqrt();
            if self.tracker.learn(low_rank.view()) {
                self.projected = project_out(self.atoms.view(), self.subspace().basis.view());
            }
        }
        Split { low_rank, sparse, support }
    }

    fn subspace(&self) -> &Subspace<f64> {
        self.tracker.subspace()
    }
}
