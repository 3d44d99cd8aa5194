//! The low-rank part of a training prefix, which the paper takes to be clean and real data seldom is.
//!
//! Gaps and outliers are filled in from the leading directions, by turns with finding those directions. They join a
//! few at a time, once the filling has settled; sooner, they would fit its errors and the outliers.

use itertools::izip;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Zip, s};

use super::cluster_pca::cluster_size;
use super::pca::refine;
use super::real::median;
use super::spectrum::Spectrum;

/// Directions within this factor in energy join together.
const STAGE: f64 = 4.0;
const MOST_FILLINGS: usize = 200;
/// A filling has settled when it moves by less than this share of the residual's energy.
const SETTLED: f64 = 1e-4;
/// An outlier's residual is this many times the mean of its entry's, and this many times the mean of its step's.
const OVER_ENTRY: f64 = 7.0;
const OVER_STEP: f64 = 3.0;
/// A value this many median deviations from its entry's median has no weight in what is usual.
const FAR: f64 = 30.0;
/// A residual below this share of the value is rounding.
const ROUNDING: f64 = 1e-6;

/// `seen`, a vector a row, with its NaNs and outliers filled in, and the spectrum of that: see [`Spectrum::of`].
pub fn clean(seen: ArrayView2<f64>, rank: Option<usize>, most: usize) -> (Array2<f64>, Spectrum) {
    let mut filling = Filling::new(seen);
    let mut spectrum = Spectrum::of(filling.filled.view(), None, rank.unwrap_or(most));
    // The whole spectrum is dear, so the model follows the filling alone for as long as it is plainly signal.
    let (mut model, mut outdated, mut allowed) = (spectrum.signal.clone(), false, 1);
    for _ in 0..MOST_FILLINGS {
        let (moved, left) = filling.follow(model.basis.slice(s![..allowed.min(model.rank()), ..]));
        if moved > 0.0 {
            (model, outdated) = (refine(filling.filled.view(), model.basis.view()), true);
        }
        if moved > SETTLED * left {
            continue;
        }
        let noise = spectrum.eigenvalues.get(spectrum.signal.rank()).map_or(0.0, |first| 2.0 * first);
        if outdated && model.energies.get(allowed).is_none_or(|&next| next < noise) {
            spectrum = Spectrum::of(filling.filled.view(), None, rank.unwrap_or(most));
            (model, outdated) = (spectrum.signal.clone(), false);
        }
        if allowed >= model.rank() {
            break;
        }
        allowed += cluster_size(&model.energies[allowed..], STAGE);
    }
    if outdated || rank.is_some_and(|rank| rank != spectrum.signal.rank()) {
        spectrum = Spectrum::of(filling.filled.view(), rank, most);
    }
    (filling.filled, spectrum)
}

struct Filling<'a> {
    seen: ArrayView2<'a, f64>,
    filled: Array2<f64>,
    fitted: Array2<f64>,
}

impl<'a> Filling<'a> {
    /// Starts from each entry's median, and distrusts values that are far from it.
    fn new(seen: ArrayView2<'a, f64>) -> Self {
        let (mut filled, mut fitted) = (seen.as_standard_layout().into_owned(), Array2::zeros(seen.dim()));
        let describe = |entry: ArrayView1<f64>| {
            let mut values: Vec<f64> = entry.iter().copied().filter(|value| !value.is_nan()).collect();
            let middle = median(&mut values).unwrap_or(0.0);
            values.iter_mut().for_each(|value| *value = (*value - middle).abs());
            (middle, median(&mut values).filter(|&usual| usual > 0.0).map_or(f64::INFINITY, |usual| FAR * usual))
        };
        Zip::from(&mut filled)
            .and(&mut fitted)
            .and_broadcast(&Array1::from_iter(seen.columns().into_iter().map(describe)))
            .for_each(|value, fitted, &(middle, limit)| {
                (*value, *fitted) = (if (*value - middle).abs() > limit { middle } else { *value }, middle)
            });
        let mut filling = Self { seen, filled, fitted };
        filling.fill();
        filling
    }

    /// Fills in from `basis`. Returns the energy by which that moved the filling, and that of the residual.
    fn follow(&mut self, basis: ArrayView2<f64>) -> (f64, f64) {
        general_mat_mul(1.0, &self.filled.dot(&basis.t()), &basis, 0.0, &mut self.fitted);
        self.fill()
    }

    fn fill(&mut self) -> (f64, f64) {
        let (mut by_entry, mut by_step) = (Array1::<Mean>::default(self.seen.ncols()), Vec::new());
        for (seen, filled, fitted) in izip!(self.seen.rows(), self.filled.rows(), self.fitted.rows()) {
            by_step.push(Zip::from(&mut by_entry).and(seen).and(filled).and(fitted).fold(
                Mean::default(),
                |step, entry, seen, filled, fitted| {
                    let (size, trusted) = ((seen - fitted).abs(), seen == filled);
                    *entry = entry.with(size, trusted);
                    step.with(size, trusted)
                },
            ));
        }
        let (by_entry, mut energies) = (by_entry.mapv(Mean::value), (0.0, 0.0));
        for (seen, filled, fitted, step) in izip!(self.seen.rows(), self.filled.rows_mut(), self.fitted.rows(), by_step)
        {
            let least = OVER_STEP * step.value();
            energies = Zip::from(filled).and(seen).and(fitted).and(&by_entry).fold(
                energies,
                |(moved, left), filled, &seen, &fitted, entry| {
                    let limit = least.max(OVER_ENTRY * entry).max(ROUNDING * seen.abs());
                    let before = std::mem::replace(filled, if (seen - fitted).abs() <= limit { seen } else { fitted });
                    (moved + (*filled - before).powi(2), left + (before - fitted).powi(2))
                },
            );
        }
        energies
    }
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn with(self, value: f64, counts: bool) -> Self {
        Self { sum: self.sum + if counts { value } else { 0.0 }, count: self.count + f64::from(counts) }
    }

    fn value(self) -> f64 {
        self.sum / self.count.max(1.0)
    }
}
