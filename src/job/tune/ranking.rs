//! A sweep's trials as rows of figures.

use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::sweep::Sweep;
use super::trials::Tried;
use crate::Result;
use crate::job::output::table::{Table, as_text};

/// One combination of settings, averaged over the clips.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrialRow {
    /// Its number on the contact sheets, from 1.
    pub trial: usize,
    /// Its values, as `--set` takes them.
    pub settings: String,
    /// The mean over the clips that have truth.
    pub f_measure: Option<f64>,
    /// The mean over the clips that have truth.
    pub precision: Option<f64>,
    /// The mean over the clips that have truth.
    pub recall: Option<f64>,
    /// The mean share of a frame that was foreground.
    pub foreground_share: f64,
    /// The F-measure on each clip.
    pub f_by_clip: Vec<Option<f64>>,
}

pub fn row(sweep: &Sweep, trial: usize, outcomes: &[Tried]) -> TrialRow {
    // Against truth with no foreground, the settings that find nothing would win.
    let measures = outcomes.iter().map(|outcome| outcome.confusion.measures());
    let measures = measures.map(|it| it.recall.and(Some(it))).collect_vec();
    let mean = |values: Vec<f64>| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
    let f_by_clip = measures.iter().map(|it| it.as_ref()?.f_measure).collect_vec();
    TrialRow {
        trial: trial + 1,
        settings: sweep.describe(&sweep.trials[trial]),
        f_measure: mean(f_by_clip.iter().flatten().copied().collect()),
        precision: mean(measures.iter().flatten().filter_map(|it| it.precision).collect()),
        recall: mean(measures.iter().flatten().filter_map(|it| it.recall).collect()),
        foreground_share: mean(outcomes.iter().map(|outcome| outcome.tally.foreground_share()).collect())
            .unwrap_or(0.0),
        f_by_clip,
    }
}

pub fn write_table(path: PathBuf, sweep: &Sweep, rows: &[TrialRow]) -> Result<()> {
    let keys = sweep.keys.iter().map(|key| format!("{key},")).join("");
    let clips = (1..=sweep.clips.len()).map(|clip| format!(",f_clip_{clip}")).join("");
    let mut table = Table::create(path, &format!("trial,{keys}f_measure,precision,recall,foreground_share{clips}"))?;
    for row in rows {
        let values = sweep.trials[row.trial - 1].values.iter().map(|value| as_text(value)).collect_vec();
        let figures =
            [&[row.f_measure, row.precision, row.recall, Some(row.foreground_share)], &row.f_by_clip[..]].concat();
        table.row((
            row.trial,
            values,
            figures.iter().map(|figure| figure.map(|figure| format!("{figure:.5}"))).collect_vec(),
        ))?;
    }
    table.finish()
}
