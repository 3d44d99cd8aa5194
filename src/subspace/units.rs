//! Entries in units of their own, as when pressures lie beside temperatures.
//!
//! One threshold cannot serve both, and the noise of the large ones would pass for directions of the subspace. An
//! entry whose level is far above the rest would be a direction all by itself, and so could have no outliers.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis, Zip, concatenate};

use super::pca::{Keep, Subspace, pca, project_out};
use super::real::{median, varies};

/// Within this factor of the usual, an entry is left as it is.
const ALIKE: f64 = 3.0;
/// Noise below this share of the spread is rounding, and says nothing of units.
const ROUNDING: f64 = 1e-6;
/// An entry's noise is known only roughly, so its unit stays within this factor of its spread.
const LEEWAY: f64 = 10.0;
/// One entry's level may hold this share of the energy of all the levels.
const MOST_SHARE: f64 = 0.3;

/// Beside an entry this many times the usual size, such as a Unix time, the rest are lost in rounding.
const VAST: f64 = 1e4;
/// An entry with more leverage than this is a direction by itself.
const ALONE: f64 = 0.9;

/// The method sees each entry as `(value − origin) / size`.
pub struct Units {
    pub origin: Array1<f64>,
    pub size: Array1<f64>,
    /// Whether the origin is a direction beside those that the method finds.
    pub adds_direction: bool,
}

impl Units {
    /// Units in which `seen` can be looked at at all. `None` if its own will do.
    pub fn coarse(seen: ArrayView2<f64>) -> Option<Self> {
        let middle =
            |values: ArrayView1<f64>| median(&mut Vec::from_iter(values.iter().copied().filter(|it| !it.is_nan())));
        let usual = |sizes: Array1<f64>| median(&mut Vec::from_iter(sizes.into_iter().filter(|&size| size > 0.0)));
        let levels = seen.map_axis(Axis(0), |entry| middle(entry).unwrap_or(0.0));
        let spreads = (&seen - &levels).abs().map_axis(Axis(0), |entry| middle(entry).unwrap_or(0.0));
        let magnitudes = levels.abs() + &spreads;
        let (most, usual_spread) = (VAST * usual(magnitudes.clone())?, usual(spreads.clone())?);
        let vast = magnitudes.mapv(|magnitude| f64::from(magnitude > most));
        let size = (&vast * spreads / usual_spread).mapv(|size| size.max(1.0));
        (vast.sum() > 0.0).then(|| Self { origin: levels * vast, size, adds_direction: false })
    }

    /// These units, followed by `finer` ones.
    pub fn then(self, finer: Self) -> Self {
        Self { origin: self.origin + finer.origin * &self.size, size: self.size * finer.size, ..self }
    }

    /// `None` if the data's own will do. `training` is the low-rank part of `seen`.
    pub fn of(seen: ArrayView2<f64>, training: ArrayView2<f64>, subspace: &Subspace<f64>) -> Option<Self> {
        let usual =
            |sizes: &Array1<f64>| median(&mut sizes.iter().copied().filter(|&size| size > 0.0).collect::<Vec<_>>());
        // Dividing by one minus the leverage gives the residual of a fit to the other entries alone.
        let leverage = subspace.basis.powi(2).sum_axis(Axis(0));
        let residual = project_out(training, subspace.basis.view()).std_axis(Axis(0), 0.0);
        let noise = residual / (1.0 - leverage).clamp(f64::EPSILON, 1.0);
        // An entry that varies only where it was filled in, as a rare count does, has no spread of its own.
        let kept = Zip::from(seen).and(training).map_collect(|&seen, &part| if seen == part { seen } else { f64::NAN });
        let spread = training.std_axis(Axis(0), 0.0) * varies(kept.view()).mapv(f64::from);
        let (usual_spread, usual_noise) =
            usual(&spread).zip(usual(&noise)).filter(|(spread, noise)| *noise > ROUNDING * spread)?;
        let size = Zip::from(&(&spread / usual_spread)).and(&(noise / usual_noise)).map_collect(|&spread, &noise| {
            let odd = spread > 0.0 && (spread.min(noise) > ALIKE || spread.max(noise) < 1.0 / ALIKE);
            if odd { noise.max(spread / LEEWAY).min(spread * LEEWAY) } else { 1.0 }
        });

        let mean = training.mean_axis(Axis(0))?;
        let energies = (&mean / &size).powi(2);
        let most = (MOST_SHARE * energies.sum()).max(usual_spread.powi(2));
        let towering = energies.iter().any(|&energy| energy > most);
        (towering || size.iter().any(|&size| size != 1.0)).then(|| Self {
            origin: mean * f64::from(towering),
            size,
            adds_direction: false,
        })
    }

    /// Finds whether the origin lies outside the `subspace` of `training`, both in these units, by more than noise.
    pub fn place_origin(&mut self, training: ArrayView2<f64>, subspace: &Subspace<f64>) {
        let shared = subspace.basis.powi(2).sum_axis(Axis(0)).mapv(|leverage| f64::from(leverage < ALONE));
        let origin = (&self.origin / &self.size * &shared).insert_axis(Axis(0));
        let outside = |rows: ArrayView2<f64>| {
            (project_out(rows, subspace.basis.view()) * &shared).powi(2).sum() / rows.nrows() as f64
        };
        self.adds_direction = outside(origin.view()) > outside(training) + ROUNDING.powi(2) * origin.powi(2).sum();
    }

    /// The subspace of the data itself, given the one that the method found.
    pub fn undone(&self, Subspace { basis, energies }: &Subspace<f64>) -> Subspace<f64> {
        let directions = basis * &self.size * Array1::from(energies.clone()).sqrt().insert_axis(Axis(1));
        let mut rows = concatenate![Axis(0), directions, self.origin.view().insert_axis(Axis(0))];
        rows *= (rows.nrows() as f64).sqrt();
        // One at a time, since units may put the weakest far below the rounding of the strongest.
        let mut found = Subspace::empty(basis.ncols());
        for _ in 0..basis.nrows() + usize::from(self.adds_direction) {
            found = found.joined(found.rank(), &pca(rows.view(), Keep::leading(1)));
            rows = project_out(project_out(rows.view(), found.basis.view()).view(), found.basis.view());
        }
        found
    }
}
