//! Projected compressive sensing (Algorithm 2, step 1), without forming `Φ = I − P Pᵀ`.
//!
//! The paper solves `min Σ wᵢ|xᵢ|` subject to `‖Φ(y − x)‖₂ ≤ ξ`. Its Lagrangian is
//! `λ Σ wᵢ|xᵢ| + ½‖y − x − Pa‖²`, and eliminating `x = soft(y − Pa, λw)` leaves a Huber regression in the r
//! unknowns `a`. Reweighted least squares solves that, with λ set so that the clipped residual has norm ξ.
//! Least squares on the support is one more step of the same fit, with no weight on the support.

use itertools::{Itertools, izip};
use ndarray::linalg::general_mat_vec_mul;
use ndarray::{Array1, Array2, ArrayView1};

use super::blas::{gram, solve};
use super::real::{Real, median};

/// How closely the ℓ1 step must explain the measurement.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// The paper's ξ: the norm that the unexplained part may have.
    Norm(f64),
    /// For data whose noise is not known: λ follows the residual's median deviation.
    Deviations {
        /// λ, in standard deviations.
        count: f64,
        /// The least λ.
        floor: f64,
    },
}

/// The parameters of sparse recovery.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The constraint of the ℓ1 step.
    pub bound: Bound,
    /// The paper's ω: entries of the ℓ1 solution above it are the support. `None` takes λ.
    pub support: Option<f64>,
    /// The ℓ1 step ends when the fit moves by less than this many λ, as a root mean square.
    pub tolerance: f64,
    /// How often the support may be estimated again after least squares. The paper's algorithms never do.
    pub refinements: usize,
}

impl Thresholds {
    /// A plain robust fit, which clips at `count` standard deviations of the residual, and at no less than `floor`.
    pub fn clipping(count: f64, floor: f64) -> Self {
        Self { bound: Bound::Deviations { count, floor }, support: None, tolerance: 0.05, refinements: 0 }
    }
}

/// A Gaussian prior on the coefficients, which keeps a direction from running away while the support hides it.
pub struct Prior {
    /// Where the fit starts and is pulled to.
    pub coefficients: Array1<f64>,
    /// The pull on each coefficient: noise variance over prior variance.
    pub precision: Array1<f64>,
}

/// A fit of the basis to one measurement.
pub struct Fit<T> {
    /// `a`.
    pub coefficients: Array1<f64>,
    /// `y − Pa`. The ℓ1 solution is this, shrunk towards zero by `λwᵢ`.
    pub residual: Array1<T>,
    /// The Lagrange multiplier λ.
    pub lambda: f64,
    /// Reweighting steps taken.
    pub iterations: usize,
}

/// Fits one basis to many measurements. Its rows need not be orthonormal, so a sample of entries serves too.
#[derive(Clone)]
pub struct Projector<T> {
    basis: Array2<T>,
    /// The basis again, n × r, because a step reads the few entries that it clips.
    entries: Array2<T>,
    gram: Array2<f64>,
}

const MOST_ITERATIONS: usize = 100;
/// The standard deviation of Gaussian noise over its median magnitude.
const DEVIATION_PER_MEDIAN: f64 = 1.4826;
/// A median of this many entries is within a tenth of the median of all.
const MEDIAN_SAMPLE: usize = 256;

impl<T: Real> Projector<T> {
    /// Prepares `basis`, r × n.
    pub fn new(basis: Array2<T>) -> Self {
        Self { gram: gram(basis.view()), entries: basis.t().as_standard_layout().into_owned(), basis }
    }

    /// Steps 1b to 1d: the ℓ1 step, the support estimate, and least squares off that support.
    /// Entries of no weight stay out of the least squares too.
    pub fn recover(
        &self,
        measurement: ArrayView1<T>,
        weights: &[T],
        thresholds: Thresholds,
        prior: Option<&Prior>,
    ) -> (Fit<T>, Vec<usize>) {
        let mut descent = self.descend(measurement, weights, thresholds, prior);
        let omega = |lambda: f64| T::of(thresholds.support.unwrap_or(lambda));
        let mut support = Vec::new();
        for pass in 0..=thresholds.refinements {
            if pass > 0 {
                descent.fit.lambda = thresholds.bound.lambda(&descent.fit.residual, weights);
            }
            let found = descent.exceeding(weights, T::of(descent.fit.lambda), omega(descent.fit.lambda));
            if pass > 0 && found == support {
                break;
            }
            support = found;
            descent.step(&support.iter().map(|&row| (row, T::one())).collect::<Vec<_>>());
        }
        support.retain(|&row| !weights[row].is_zero() || descent.fit.residual[row].abs() > omega(descent.fit.lambda));
        (descent.fit, support)
    }

    /// Step 1b alone. A weight below 1 is modified-CS; a weight of 0 leaves the entry out of the fit.
    pub(super) fn descend<'a>(
        &'a self,
        measurement: ArrayView1<T>,
        weights: &[T],
        thresholds: Thresholds,
        prior: Option<&'a Prior>,
    ) -> Descent<'a, T> {
        let mut descent = Descent::new(self, measurement, prior);
        if prior.is_none() {
            descent.step(&weights.iter().positions(T::is_zero).map(|row| (row, T::one())).collect::<Vec<_>>());
        }
        loop {
            // Plain least squares spreads the outliers everywhere, and the λ of a fixed ξ would then clip most entries.
            let opening = descent.fit.iterations == 0 && matches!(thresholds.bound, Bound::Norm(_));
            let bound = if opening { Bound::Deviations { count: 2.5, floor: 0.0 } } else { thresholds.bound };
            descent.fit.lambda = bound.lambda(&descent.fit.residual, weights);
            descent.fit.iterations += 1;
            let lambda = T::of(descent.fit.lambda);
            let share = |row: usize| {
                (row, T::one() - lambda * weights[row] / descent.fit.residual[row].abs().max(T::min_positive_value()))
            };
            let cuts: Vec<(usize, T)> = descent.exceeding(weights, lambda, T::zero()).into_iter().map(share).collect();
            let moved = descent.step(&cuts);
            if (moved <= thresholds.tolerance * descent.fit.lambda && !opening)
                || descent.fit.iterations == MOST_ITERATIONS
            {
                return descent;
            }
        }
    }

    fn subtract(&self, coefficients: &Array1<f64>, from: &mut Array1<T>) {
        general_mat_vec_mul(-T::one(), &self.basis.t(), &coefficients.mapv(T::of), T::one(), from);
    }
}

/// A fit on its way to the minimum.
pub(super) struct Descent<'a, T> {
    projector: &'a Projector<T>,
    prior: Option<&'a Prior>,
    pub fit: Fit<T>,
    /// `Pᵀ(y − Pa)`, carried along so that a step passes over the basis only once.
    correlation: Array1<f64>,
}

impl<'a, T: Real> Descent<'a, T> {
    fn new(projector: &'a Projector<T>, measurement: ArrayView1<T>, prior: Option<&'a Prior>) -> Self {
        let mut residual = measurement.as_standard_layout().into_owned();
        let mut coefficients = Array1::zeros(projector.basis.nrows());
        if let Some(prior) = prior {
            coefficients.assign(&prior.coefficients);
            projector.subtract(&coefficients, &mut residual);
        }
        let correlation = projector.basis.dot(&residual).mapv(Into::into);
        Self { projector, prior, correlation, fit: Fit { coefficients, residual, lambda: 0.0, iterations: 0 } }
    }

    /// The entries whose residual exceeds `λwᵢ + margin`, and those of no weight.
    fn exceeding(&self, weights: &[T], lambda: T, margin: T) -> Vec<usize> {
        let residual = self.fit.residual.as_slice().unwrap_or_default();
        // Writing every index and advancing only past the wanted ones avoids a branch that cannot be predicted.
        let (mut rows, mut count) = (vec![0; weights.len() + 1], 0);
        for (row, (residual, &weight)) in izip!(residual, weights).enumerate() {
            rows[count] = row;
            count += usize::from(residual.abs() > lambda * weight + margin || weight.is_zero());
        }
        rows.truncate(count);
        rows
    }

    /// Solves least squares with each listed entry's weight cut by its share. Returns the fit's RMS movement.
    fn step(&mut self, cuts: &[(usize, T)]) -> f64 {
        let Projector { entries, gram: whole, .. } = self.projector;
        let rank = entries.ncols();
        let (mut cut, mut cut_residual) = (Array2::zeros((cuts.len(), rank)), Array1::zeros(cuts.len()));
        if let (Some(cut), Some(entries)) = (cut.as_slice_mut(), entries.as_slice()) {
            for (cut, residual, &(row, share)) in izip!(cut.chunks_exact_mut(rank.max(1)), &mut cut_residual, cuts) {
                let root = share.sqrt();
                izip!(cut, &entries[row * rank..]).for_each(|(cut, &entry)| *cut = entry * root);
                *residual = self.fit.residual[row] * root;
            }
        }

        let mut normal = whole - gram(cut.t());
        let mut gradient = &self.correlation - cut_residual.dot(&cut).mapv(Into::<f64>::into);
        // The subtraction above can round a hidden direction's curvature to below zero.
        normal.diag_mut().scaled_add(64.0 * T::epsilon().into(), &whole.diag());
        if let Some(prior) = self.prior {
            normal.diag_mut().scaled_add(1.0, &prior.precision);
            gradient += &((&prior.coefficients - &self.fit.coefficients) * &prior.precision);
        }
        let change = solve(normal, &gradient);

        let shift = whole.dot(&change);
        self.fit.coefficients += &change;
        self.correlation -= &shift;
        self.projector.subtract(&change, &mut self.fit.residual);
        (change.dot(&shift).max(0.0) / entries.nrows() as f64).sqrt()
    }
}

impl Bound {
    fn lambda<T: Real>(self, residual: &Array1<T>, weights: &[T]) -> f64 {
        let weighed = residual.iter().zip(weights).map(|(&r, &w)| (r.abs().into(), w.into()));
        match self {
            Self::Norm(norm) => lambda_for_norm(weighed.filter(|&(_, weight)| weight > 0.0).collect(), norm),
            Self::Deviations { count, floor } => {
                let sample = (0..weights.len()).step_by((weights.len() / MEDIAN_SAMPLE) | 1);
                let mut sizes: Vec<T> =
                    sample.filter(|&row| !weights[row].is_zero()).map(|row| residual[row].abs()).collect();
                (count * DEVIATION_PER_MEDIAN * median(&mut sizes).map_or(0.0, Into::into)).max(floor)
            }
        }
    }
}

/// The λ at which `Σ min(|rᵢ|, λwᵢ)² = norm²`, given the pairs `(|rᵢ|, wᵢ)`.
///
/// The sum is concave and piecewise linear in λ², so Newton's method from zero rises to the root and ends on it.
fn lambda_for_norm(mut clipped: Vec<(f64, f64)>, norm: f64) -> f64 {
    let (mut lambda, mut room) = (0.0, norm * norm);
    while !clipped.is_empty() {
        let count = clipped.len();
        lambda = (room.max(0.0) / clipped.iter().map(|(_, weight)| weight * weight).sum::<f64>()).sqrt();
        clipped.retain(|&(size, weight)| {
            let is_clipped = size > lambda * weight;
            room -= if is_clipped { 0.0 } else { size * size };
            is_clipped
        });
        if clipped.len() == count {
            break;
        }
    }
    lambda
}
