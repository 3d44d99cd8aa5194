//! One trial of one method on a [`Signal`], measured as the paper's figures are.

use ndarray::{Array1, Array2, ArrayView1, s};
use serde::Deserialize;

use super::grasta::Grasta;
use super::signal::{Sample, Sequence, Signal};
use super::{generator, pcp};
use crate::Result;
use crate::subspace::{Online, Recipe, Split, Splitter, Subspace, norm};

/// A curve has one point for this many steps.
pub const BIN: usize = 10;

/// A method that is not ours.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Rival {
    /// Batch PCP on all the data so far, every `window` steps from the first change.
    Pcp { window: usize, tolerance: f64 },
    /// GRASTA, told the greatest rank.
    Grasta { step: f64 },
}

#[derive(Clone, Debug)]
pub enum Method {
    Ours(Recipe),
    Rival(Rival),
}

/// The measures of one bin of steps.
#[derive(Clone, Copy, Default)]
pub struct Point {
    /// The mean of `‖Ŝ − S‖ / ‖S‖`.
    pub recovery_error: f64,
    /// The share of steps whose support is exact.
    pub exact_support: f64,
    /// The rest are taken at the bin's last step.
    pub subspace_error: f64,
    /// `‖I_Tᵀ D‖ / ‖D‖`, where D is the part of the newest direction that is still unknown.
    pub denseness: f64,
    pub rank: f64,
}

impl Point {
    pub fn mean<'a>(points: impl ExactSizeIterator<Item = &'a Self> + Clone) -> Self {
        let mean = |measure: fn(&Self) -> f64| points.clone().map(measure).sum::<f64>() / points.len() as f64;
        Self {
            recovery_error: mean(|it| it.recovery_error),
            exact_support: mean(|it| it.exact_support),
            subspace_error: mean(|it| it.subspace_error),
            denseness: mean(|it| it.denseness),
            rank: mean(|it| it.rank),
        }
    }
}

/// A point for each bin after training, or as many as there were when it was `stopped`.
pub fn trial(
    signal: &Signal,
    method: &Method,
    seed: u64,
    trial: usize,
    stopped: &dyn Fn() -> bool,
) -> Result<Vec<Point>> {
    let mut sequence = Sequence::new(signal, generator(seed, trial));
    let training = sequence.draw_many(signal.train);
    match *method {
        Method::Ours(ref recipe) => {
            let (splitter, _) = Splitter::new(recipe, training.view(), None)?;
            online(sequence, splitter, Splitter::push, Splitter::subspace, stopped)
        }
        Method::Rival(Rival::Grasta { step }) => {
            let (known, spare) = (signal.initial_rank(), signal.changes.len());
            let grasta = Grasta::new(&training, known, spare, step, &mut generator(!seed, trial));
            online(sequence, grasta, |it, vector| Ok(it.step(vector)), |it| it.subspace().clone(), stopped)
        }
        Method::Rival(Rival::Pcp { window, tolerance }) => {
            let all = Sequence::new(signal, generator(seed, trial)).draw_many(signal.steps);
            Ok(batches(sequence, all, window, tolerance, stopped))
        }
    }
}

/// A `method` that takes a `step` for each measurement.
fn online<M>(
    mut sequence: Sequence,
    mut method: M,
    step: impl Fn(&mut M, ArrayView1<f64>) -> Result<Split>,
    subspace: impl Fn(&M) -> Subspace<f64>,
    stopped: &dyn Fn() -> bool,
) -> Result<Vec<Point>> {
    let (signal, mut curve) = (sequence.signal, Curve::default());
    while sequence.time < signal.steps && !stopped() {
        let sample = sequence.draw();
        let split = step(&mut method, sample.measurement.view())?;
        let estimate = match signal.missing {
            true => Array1::from_shape_fn(signal.length, |row| {
                if sample.measurement[row].is_nan() { split.low_rank[row] } else { 0.0 }
            }),
            false => split.sparse,
        };
        curve.add(&sequence, &sample, estimate.view(), || subspace(&method));
    }
    Ok(curve.points)
}

/// PCP on all the `data` so far, again and again. Each step is scored once its batch is solved.
fn batches(
    mut sequence: Sequence,
    data: Array2<f64>,
    window: usize,
    tolerance: f64,
    stopped: &dyn Fn() -> bool,
) -> Vec<Point> {
    let signal = sequence.signal;
    let (mut curve, mut end) =
        (Curve::default(), signal.changes.first().map_or(signal.train, |change| change.time - 1));
    while sequence.time < signal.steps && !stopped() {
        end = end.saturating_add(window).min(signal.steps);
        let (sparse, subspace) = pcp::pursue(data.slice(s![..end, ..]), tolerance, stopped);
        while sequence.time < end {
            let sample = sequence.draw();
            curve.add(&sequence, &sample, sparse.row(sequence.time - 1), || subspace.clone());
        }
    }
    curve.points
}

#[derive(Default)]
struct Curve {
    points: Vec<Point>,
    bin: Point,
    steps: usize,
    /// The last subspace error, and the changes and the basis's sum that it was for: it costs more than a step.
    measured: Option<((usize, f64), f64)>,
}

impl Curve {
    fn add(
        &mut self,
        sequence: &Sequence,
        sample: &Sample,
        estimate: ArrayView1<f64>,
        subspace: impl Fn() -> Subspace<f64>,
    ) {
        let mut error = estimate.to_owned();
        sample.support.iter().zip(&sample.hidden).for_each(|(&row, hidden)| error[row] -= hidden);
        self.bin.recovery_error += norm(error.view()) / norm(ArrayView1::from(&sample.hidden)) / BIN as f64;
        let exact = (0..estimate.len()).filter(|&row| estimate[row] != 0.0).eq(sample.support.iter().copied());
        self.bin.exact_support += f64::from(exact) / BIN as f64;
        self.steps += 1;
        if !self.steps.is_multiple_of(BIN) {
            return;
        }

        let subspace = subspace();
        let state = (sequence.changes_so_far(), subspace.basis.sum());
        let unchanged = self.measured.filter(|(measured, _)| *measured == state);
        let subspace_error =
            self.measured.insert(unchanged.unwrap_or_else(|| (state, subspace.error(sequence.basis().view())))).1;
        let denseness = sequence.newest().map_or(f64::NAN, |newest| {
            let unknown = &newest - &subspace.basis.t().dot(&subspace.basis.dot(&newest));
            sample.support.iter().map(|&row| unknown[row].powi(2)).sum::<f64>().sqrt() / norm(unknown.view())
        });
        self.points.push(Point {
            subspace_error,
            denseness,
            rank: subspace.rank() as f64,
            ..std::mem::take(&mut self.bin)
        });
    }
}
