//! The door to the mathematics: what comes in here is checked, so that the rest can trust it.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, CowArray, Zip};

use super::online::{Online, Split};
use super::pca::Subspace;
use super::recipe::Recipe;
use super::retraining::Retraining;
use super::units::Units;
use crate::{Error, Result};

/// The squares of larger values would overflow as they are summed.
const LARGEST: f64 = 1e100;
/// A value this many times a usual vector's norm, as a mark for "no data" may be, would round all the rest away.
const WILD: f64 = 1e9;

/// Splits a sequence of vectors into low-rank and sparse parts, one at a time and with no delay.
///
/// ```
/// use ndarray::{Array1, Array2};
/// use reprocs::subspace::{Recipe, Splitter};
///
/// let wave = |time: usize, place: usize| (0.1 * place as f64 + time as f64).sin();
/// let training = Array2::from_shape_fn((30, 100), |(time, place)| wave(time, place));
/// let (mut splitter, _) = Splitter::new(&Recipe::default(), training.view(), None)?;
///
/// let mut measurement = Array1::from_shape_fn(100, |place| wave(30, place));
/// measurement[7] += 0.5;
/// assert_eq!(splitter.push(measurement.view())?.support, [7]);
/// # Ok::<(), reprocs::Error>(())
/// ```
pub struct Splitter {
    method: Box<dyn Online + Send>,
    retraining: Retraining,
    units: Option<Units>,
    /// The method sees no value larger than this.
    ceiling: f64,
    recipe: Recipe,
    undersampled: bool,
}

impl Splitter {
    /// Learns from `training`, a vector a row, and returns its low-rank part too. A few outliers in it do no harm.
    ///
    /// `sensing` is A, if the measurements are `Ax + Bℓ`. With no low-rank part, `training` has no rows.
    pub fn new(
        recipe: &Recipe,
        training: ArrayView2<f64>,
        sensing: Option<&Array2<f64>>,
    ) -> Result<(Self, Array2<f64>)> {
        let (steps, length) = training.dim();
        recipe.check_after(steps).map_err(Error::Usage)?;
        if length == 0 || recipe.rank.is_some_and(|rank| rank >= length || rank > steps) {
            let limits = format!("below the {length} entries, and at most the {steps} training steps");
            return Err(Error::Usage(format!("rank must be {limits}")));
        }
        if sensing.map_or(steps == 0, |sensing| sensing.nrows() != length || sensing.is_empty()) {
            return Err(Error::Usage(format!("it takes training steps, or a sensing matrix of {length} rows")));
        }
        check(training.iter().chain(sensing.into_iter().flatten()), sensing.is_some())?;
        Ok(Self::learn(recipe.clone(), training, sensing))
    }

    /// Splits the next measurement. NaN marks a missing entry.
    pub fn push(&mut self, measurement: ArrayView1<f64>) -> Result<Split> {
        let (found, length) = (measurement.len(), self.method.subspace().basis.ncols());
        if found != length {
            return Err(Error::Usage(format!("the measurement has {found} entries, but training had {length}")));
        }
        check(measurement.iter(), self.undersampled)?;
        if self.undersampled {
            return Ok(self.method.step(measurement));
        }
        let mut known = match &self.units {
            Some(Units { origin, size, .. }) => (&measurement - origin) / size,
            None => measurement.to_owned(),
        };
        known.mapv_inplace(|value| value.clamp(-self.ceiling, self.ceiling));
        self.retraining.unseen.iter().for_each(|&entry| known[entry] = f64::NAN);
        let Split { mut low_rank, mut sparse, support } = self.method.step(known.view());
        if known.iter().all(|value| value.is_nan()) {
            low_rank.fill(f64::NAN);
        }
        self.restore(measurement, known.view(), low_rank.view_mut());
        support.iter().for_each(|&entry| sparse[entry] = measurement[entry] - low_rank[entry]);

        // Starting over would lose count of the times that the algorithm was told.
        if self.recipe.change_times.is_empty()
            && let Some(training) = self.retraining.watch(measurement, low_rank.view(), self.method.is_lost())
        {
            let rank = self.recipe.rank.map(|_| self.rank().min(training.nrows()));
            *self = Self::learn(Recipe { rank, ..self.recipe.clone() }, training.view(), None).0;
        }
        Ok(Split { low_rank, sparse, support })
    }

    /// The number of directions in the subspace.
    pub fn rank(&self) -> usize {
        self.method.subspace().rank() + usize::from(self.units.as_ref().is_some_and(|units| units.adds_direction))
    }

    /// The current estimate of the subspace.
    pub fn subspace(&self) -> Subspace<f64> {
        let own = self.method.subspace();
        self.units.as_ref().map_or_else(|| own.clone(), |units| units.undone(own))
    }

    fn learn(recipe: Recipe, training: ArrayView2<f64>, sensing: Option<&Array2<f64>>) -> (Self, Array2<f64>) {
        let (retraining, mut known) = (Retraining::of(training), CowArray::from(training));
        retraining.unseen.iter().for_each(|&entry| known.column_mut(entry).fill(0.0));
        // Thresholds that are given are in the data's own units.
        let free = sensing.is_none() && recipe.xi.or(recipe.omega).is_none();
        let mut units = free.then(|| Units::coarse(known.view())).flatten();
        if let Some(Units { origin, size, .. }) = &units {
            known = ((known.into_owned() - origin) / size).into();
        }
        let (mut method, mut low_rank) = recipe.start(known.view(), sensing);
        if let Some(finer) = free.then(|| Units::of(known.view(), low_rank.view(), method.subspace())).flatten() {
            known = ((known.into_owned() - &finer.origin) / &finer.size).into();
            (method, low_rank) = recipe.start(known.view(), None);
            units = units.into_iter().chain([finer]).reduce(Units::then);
        }
        units.iter_mut().for_each(|units| units.place_origin(low_rank.view(), method.subspace()));
        let ceiling = Some(WILD * method.subspace().energies.iter().sum::<f64>().sqrt()).filter(|&it| it > 0.0);
        let (ceiling, undersampled) = (ceiling.unwrap_or(LARGEST), sensing.is_some());
        let splitter = Self { method, retraining, units, ceiling, recipe, undersampled };
        Zip::from(training.rows())
            .and(known.rows())
            .and(low_rank.rows_mut())
            .for_each(|seen, known, part| splitter.restore(seen, known, part));
        (splitter, low_rank)
    }

    /// Turns the low-rank `part` of what the method was given, `known`, into that of the `measurement`.
    fn restore(&self, measurement: ArrayView1<f64>, known: ArrayView1<f64>, mut part: ArrayViewMut1<f64>) {
        Zip::indexed(&mut part).and(known).and(measurement).for_each(|entry, part, known, &seen| match &self.units {
            _ if part == known => *part = seen,
            Some(Units { origin, size, .. }) => *part = *part * size[entry] + origin[entry],
            None => {}
        });
        self.retraining.unseen.iter().for_each(|&entry| part[entry] = measurement[entry]);
    }
}

fn check<'a>(values: impl Iterator<Item = &'a f64>, undersampled: bool) -> Result<()> {
    let (huge, missing) = values
        .fold((false, false), |(huge, missing), value| (huge | (value.abs() > LARGEST), missing | value.is_nan()));
    match (huge, missing && undersampled) {
        (true, _) => Err(Error::Usage("a value is infinite, or beyond 1e100; mark a missing entry with NaN".into())),
        (_, true) => Err(Error::Usage("undersampled recovery takes no missing entries".into())),
        _ => Ok(()),
    }
}
