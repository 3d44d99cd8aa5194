//! A sweep's trials as rows of figures.

use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::sweep::Sweep;
use super::trials::Tried;
use crate::Result;
use crate::job::Measures;
use crate::job::output::table::{Table, as_text};

/// One combination of settings, averaged over the clips.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrialRow {
    /// Its number on the contact sheets, from 1.
    pub trial: usize,
    /// Its values, as `--set` takes them.
    pub settings: String,
    /// The mean over the clips that have truth, in which a category of a data set counts as one.
    pub f_measure: Option<f64>,
    /// Likewise.
    pub precision: Option<f64>,
    /// Likewise.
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
    let scored = sweep.clips.iter().zip(&measures).filter_map(|(clip, measures)| Some((clip, (*measures)?)));
    let categories = scored.chunk_by(|(clip, _)| clip.category.as_ref().ok_or(&clip.name));
    let means = categories.into_iter().map(|(_, own)| Measures::mean(&own.map(|(_, it)| it).collect_vec()));
    let Measures { f_measure, precision, recall, .. } = Measures::mean(&means.collect_vec());
    let shares = outcomes.iter().map(|outcome| outcome.tally.foreground_share());
    TrialRow {
        trial: trial + 1,
        settings: sweep.describe(&sweep.trials[trial]),
        f_measure,
        precision,
        recall,
        foreground_share: shares.sum::<f64>() / outcomes.len() as f64,
        f_by_clip: measures.iter().map(|it| it.as_ref()?.f_measure).collect(),
    }
}

pub fn write_table(path: PathBuf, sweep: &Sweep, rows: &[TrialRow]) -> Result<()> {
    let keys = ["trial"].into_iter().chain(sweep.keys.iter().map(String::as_str));
    let columns = keys.chain(["f_measure", "precision", "recall", "foreground_share"]).map(as_text);
    let mut table =
        Table::with_columns(path, columns.chain(sweep.clips.iter().map(|clip| format!("f_{}", clip.name))))?;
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
