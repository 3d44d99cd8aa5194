//! A matrix's split, a block of steps at a time, wherever it is read from and written to.

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use ndarray::{Array1, Array2, ArrayView1, CowArray};

use super::MatrixReport;
use crate::error::refuse;
use crate::job::pipeline::{Pipeline, Timesheet};
use crate::job::settings::video::DEFAULT_TRAINING;
use crate::job::{Control, MatrixInput, MatrixSettings, Progress, Status};
use crate::media::MatrixReader;
use crate::subspace::{Splitter, Subspace, pseudoinverse};
use crate::{Error, Result};

/// Entries read at a time.
const BLOCK: usize = 1 << 19;
/// The most entries held at once (4 GB), and the largest matrix whose eigenvalues are taken.
const MOST_ENTRIES: usize = 500_000_000;
const MOST_SIDE: usize = 5000;

pub struct Problem<'a> {
    /// The matrix's name in messages.
    input: &'a Path,
    settings: &'a MatrixSettings,
    steps: usize,
    length: usize,
    train: usize,
    /// A, and the pseudoinverse of B.
    sensing: Option<Array2<f64>>,
    unmix: Option<Array2<f64>>,
}

impl<'a> Problem<'a> {
    pub fn new(input: &'a Path, settings: &'a MatrixSettings, steps: usize, length: usize) -> Result<Self> {
        let MatrixInput { sensing, mixing, .. } = &settings.input;
        let train = training_steps(input, settings, steps, length)?;
        let sensing = sensing.as_deref().map(|path| operator(path, length)).transpose()?;
        let unmix = mixing.as_deref().map(|path| operator(path, length).map(|it| pseudoinverse(&it))).transpose()?;
        Ok(Self { input, settings, steps, length, train, sensing, unmix })
    }

    /// The entries in a step's low-rank part, and in its sparse part.
    pub fn lengths(&self) -> [usize; 2] {
        [self.unmix.as_ref().map(Array2::nrows), self.sensing.as_ref().map(Array2::ncols)]
            .map(|it| it.unwrap_or(self.length))
    }

    /// `read` gives steps as rows, and `write` takes the two parts of each in turn.
    pub fn solve(
        &self,
        mut read: impl FnMut(Range<usize>) -> Result<Array2<f64>> + Send,
        mut write: impl FnMut(ArrayView1<f64>, ArrayView1<f64>) -> Result<()>,
        control: &Control,
    ) -> Result<(MatrixReport, Subspace<f64>)> {
        let Self { input, settings, steps, length, train, ref sensing, ref unmix } = *self;
        let (start, [_, sparse_length]) = (Instant::now(), self.lengths());
        let mut write = |part: ArrayView1<f64>, rest: ArrayView1<f64>| {
            write(unmix.as_ref().map_or(CowArray::from(part), |unmix| unmix.dot(&part).into()).view(), rest)
        };
        let (training, timesheet) = (read(0..train)?, Timesheet::default());
        let (mut method, parts) =
            timesheet.time("compute", || Splitter::new(&settings.recipe, training.view(), sensing.as_ref()))?;
        for (seen, part) in training.outer_iter().zip(parts.outer_iter()) {
            match sensing {
                Some(_) => write(seen, Array1::zeros(sparse_length).view())?,
                None => write(part, (&seen - &part).mapv_into(|rest| if rest.is_nan() { 0.0 } else { rest }).view())?,
            }
        }
        drop((training, parts));

        let size = (BLOCK / length).max(16);
        let (initial_rank, mut rank_changes, mut done, mut supported) = (method.rank(), Vec::new(), train, 0);
        std::thread::scope(|scope| {
            let pipeline = Pipeline::new(scope, control.threads, 2, &timesheet);
            let blocks =
                pipeline.source("read", (train..steps).step_by(size).map(|first| read(first..steps.min(first + size))));
            let split = |block: Array2<f64>| {
                let step = |vector| Ok((control.carry_on().and(method.push(vector))?, method.rank()));
                block.outer_iter().map(step).collect::<Result<Vec<_>>>()
            };
            for block in pipeline.stage("compute", blocks, split) {
                for (split, rank) in block? {
                    write(split.low_rank.view(), split.sparse.view())?;
                    (done, supported) = (done + 1, supported + split.support.len());
                    if rank != rank_changes.last().map_or(initial_rank, |&(_, rank)| rank) && rank_changes.len() < 1000
                    {
                        rank_changes.push((done, rank));
                    }
                }
                (control.progress)(Progress { task: "splitting", done: done as u64, total: Some(steps as u64) });
            }
            Ok::<_, Error>(())
        })?;

        let subspace = method.subspace();
        let sparse_share = supported as f64 / ((steps - train).max(1) * sparse_length) as f64;
        let doubts = [
            (
                train == steps,
                "all of it was taken for training; give a smaller `train`, or `time_in_rows` if its rows are time steps",
            ),
            (
                train > 0 && initial_rank == 0,
                "no direction of its training steps stands above the noise; try a longer `train`, or set rank",
            ),
            (
                sensing.is_none() && 4 * initial_rank > length,
                "it has too few entries for its rank, so many outliers will pass for low-rank",
            ),
            (
                sparse_share > 0.4,
                "the sparse part is not sparse, so the split is doubtful; `reprocs inspect` may show why",
            ),
        ];
        let report = MatrixReport {
            status: Status::Complete,
            steps,
            length,
            training_steps: train,
            initial_rank,
            rank: subspace.rank(),
            rank_changes,
            sparse_share,
            seconds: start.elapsed().as_secs_f64(),
            computing_seconds: timesheet.stages().remove("compute").unwrap_or(0.0),
            warnings: doubts
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, doubt)| format!("{}: {doubt}", input.display()))
                .collect(),
        };
        Ok((report, subspace))
    }
}

/// The length of the training prefix, once the settings are known to suit the matrix.
fn training_steps(input: &Path, settings: &MatrixSettings, steps: usize, length: usize) -> Result<usize> {
    let (recipe, train) = (&settings.recipe, settings.input.train.unwrap_or(steps.min(DEFAULT_TRAINING as usize)));
    recipe.check_after(train).map_err(Error::Usage)?;
    if settings.input.sensing.is_none() && (train == 0 || settings.input.mixing.is_some()) {
        return Err(Error::Usage(
            "a `train` of 0 and `mixing` are for undersampled measurements, and need `sensing`".into(),
        ));
    }
    let held = train.max(recipe.cluster_alpha).max(recipe.alpha.unwrap_or(0));
    let along = if settings.input.time_in_rows { "rows" } else { "columns (see `time_in_rows`)" };
    if train > steps {
        refuse!(input, "`train` asks for {train} steps, but it has only {steps} {along}");
    }
    if recipe.change_times.last().is_some_and(|&time| time > steps) {
        refuse!(input, "change_times goes past its {steps} steps");
    }
    if held.saturating_mul(length) > MOST_ENTRIES || train.min(length) > MOST_SIDE {
        let limits = format!("{MOST_ENTRIES} values, and {MOST_SIDE} on the shorter side");
        let advice = format!("lower `train` and cluster_alpha, and check that time runs along its {along}");
        refuse!(input, "learning from {held} steps of {length} entries is past the limits ({limits}); {advice}");
    }
    Ok(train)
}

/// Reads A or B, which has a row for each of the `measurements`.
fn operator(path: &Path, measurements: usize) -> Result<Array2<f64>> {
    let mut reader = MatrixReader::open(path, true)?;
    if reader.steps != measurements {
        refuse!(path, "it has {} rows, but there are {measurements} measurements at each step", reader.steps);
    }
    if measurements > MOST_SIDE || measurements * reader.length > MOST_ENTRIES {
        refuse!(path, "it is past the limits of {MOST_SIDE} rows and {MOST_ENTRIES} values");
    }
    Some(reader.read(0..measurements)?)
        .filter(|matrix| !matrix.sum().is_nan())
        .ok_or_else(|| Error::file(path, "it holds NaN"))
}
