//! Seeded Monte Carlo experiments, as tables and plots.

pub mod experiment;
pub mod plots;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use serde::Serialize;

use self::experiment::{Case, Contestant, Experiment};
use self::plots::panels;
use crate::Result;
use crate::job::output::folder::{Folder, PLOT};
use crate::job::output::table::{Table, as_text};
use crate::job::{Control, Progress};
use crate::lab::tracking::{BIN, Method, Point};
use crate::lab::{recovery, tracking};

const CURVES: &str = "curves.csv";
/// The steps at the end over which the final error is averaged.
const LAST_STEPS: usize = 500;

/// The summary of an experiment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SimulationReport {
    /// The experiment's title.
    pub title: String,
    /// Its seed.
    pub seed: u64,
    /// A row for each method in each case.
    pub results: Vec<MethodRow>,
    /// The time that it took.
    pub seconds: f64,
}

/// One method's means over its trials of one case.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MethodRow {
    /// The case's name or, for sparse recovery, the number of measurements.
    pub case: String,
    /// The method's name.
    pub method: String,
    /// The trials that it ran.
    pub trials: usize,
    /// `‖Ŝ − S‖ / ‖S‖`, over every step after training.
    pub recovery_error: f64,
    /// The same over the last 500 steps.
    pub final_recovery_error: f64,
    /// The share of steps with the exact support or, for sparse recovery, the exact vector.
    pub exact: f64,
    /// The subspace error at the end.
    pub final_subspace_error: f64,
    /// The rank at the end.
    pub final_rank: f64,
}

/// Runs the experiment that `file` describes. `trials` and `seed` replace the file's own.
pub fn simulate(
    file: &Path,
    output: &Path,
    trials: Option<usize>,
    seed: Option<u64>,
    control: &Control,
) -> Result<SimulationReport> {
    let start = Instant::now();
    let experiment = Experiment::read(file, trials, seed)?;
    let folder = Folder::claim("simulate", output, &[CURVES, PLOT], control.overwrite, &[file])?;

    let pairs = iproduct!(&experiment.cases, &experiment.contestants).collect_vec();
    let (total, done) = (Some(pairs.iter().map(|(_, contestant)| contestant.trials as u64).sum()), AtomicU64::new(0));
    let curve = |((_, case), contestant): &(&(String, Case), &Contestant)| {
        let run = |trial: usize| {
            control.carry_on()?;
            let points = run(case, &contestant.method, experiment.seed, trial, control);
            (control.progress)(Progress { task: "simulating", done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
            control.carry_on().and(points)
        };
        // Collected and then averaged in order, so that the sums do not depend on the threads.
        Ok(average(&(0..contestant.trials).into_par_iter().with_max_len(1).map(run).collect::<Result<Vec<_>>>()?))
    };
    let curves: Vec<Vec<Point>> = control.in_pool(|| pairs.par_iter().with_max_len(1).map(curve).collect())?;

    let mut table =
        Table::create(folder.file(CURVES), "case,method,step,recovery_error,exact,subspace_error,denseness,rank")?;
    for (((name, case), contestant), curve) in pairs.iter().zip(&curves) {
        for (bin, it) in curve.iter().enumerate() {
            let denseness = Some(it.denseness).filter(|ratio| ratio.is_finite());
            let place = (as_text(name), as_text(&contestant.name), case.step(bin));
            table.row((place, it.recovery_error, it.exact_support, it.subspace_error, denseness, it.rank))?;
        }
    }
    table.finish()?;
    folder.plot(&experiment.title, &panels(&experiment, &curves))?;

    let results =
        pairs.iter().zip(&curves).map(|(((case, _), contestant), curve)| row(case, contestant, curve)).collect();
    let report = SimulationReport {
        title: experiment.title.clone(),
        seed: experiment.seed,
        results,
        seconds: start.elapsed().as_secs_f64(),
    };
    folder.commit(&report)?;
    Ok(report)
}

fn run(case: &Case, method: &Method, seed: u64, trial: usize, control: &Control) -> Result<Vec<Point>> {
    match (case, method) {
        (Case::Tracking(signal), _) => tracking::trial(signal, method, seed, trial, &|| control.stopped()),
        (Case::Recovery(signal, count), Method::Ours(recipe)) => {
            Ok(vec![recovery::trial(signal, *count, recipe, seed, trial)])
        }
        (Case::Recovery(..), Method::Rival(_)) => Ok(Vec::new()),
    }
}

fn average(trials: &[Vec<Point>]) -> Vec<Point> {
    let bins = 0..trials.first().map_or(0, Vec::len);
    bins.map(|bin| Point::mean(trials.iter().map(|points| &points[bin]))).collect()
}

fn row(case: &str, contestant: &Contestant, curve: &[Point]) -> MethodRow {
    let [whole, late, last] = [curve.len(), LAST_STEPS / BIN, 1].map(|bins| Point::mean(curve.iter().rev().take(bins)));
    MethodRow {
        case: case.into(),
        method: contestant.name.clone(),
        trials: contestant.trials,
        recovery_error: whole.recovery_error,
        final_recovery_error: late.recovery_error,
        exact: whole.exact_support,
        final_subspace_error: last.subspace_error,
        final_rank: last.rank,
    }
}
