//! A tree of sequences, scored as CDnet ranks: by the mean of its categories' means.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::{Evaluation, Measures, score_video};
use crate::error::{At, refuse};
use crate::job::output::table::{Table, as_text};
use crate::job::{Control, Status};
use crate::media::cdnet::Sequence;
use crate::{Error, Result};

const COLUMNS: &str = "category,sequence,frames,recall,specificity,false_positive_rate,false_negative_rate,\
                       percent_wrong,precision,f_measure";

/// The scores of a sequence, or the means of a category.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ScoreRow {
    /// The name of the folder that holds the sequences.
    pub category: String,
    /// The name of the sequence's own folder, or `None` for the means.
    pub sequence: Option<String>,
    /// The frames that were scored.
    pub frames: u64,
    /// The measures.
    #[serde(flatten)]
    pub measures: Measures,
}

/// A sequence that cannot be scored is left out, and makes the evaluation partial.
pub fn score(masks: &Path, sequences: &[Sequence], truth_offset: i64, control: &Control) -> Result<Evaluation> {
    let (mut scored, mut warnings) = (Vec::new(), Vec::new());
    for (Sequence { path, category, .. }, masks) in sequences.iter().zip(mirrored(masks, sequences)?) {
        match score_video(&masks, path, truth_offset, None, control) {
            Ok(Evaluation { frames, measures, warnings: own, .. }) => {
                let sequence = path.file_name().map(|name| name.display().to_string());
                scored.push(ScoreRow { category: category.clone(), sequence, frames, measures });
                warnings.extend(own);
            }
            Err(error @ Error::File { .. }) if sequences.len() > 1 => {
                warnings.push(format!("{error}; {} is left out of the means", path.display()))
            }
            Err(error) => return Err(error),
        }
    }
    if scored.is_empty() {
        refuse!(masks, "no sequence could be scored: {}", warnings.first().map_or("", String::as_str));
    }
    let (status, mut rows, mut means) = (Status::of(scored.len() < sequences.len()), Vec::new(), Vec::new());
    let frames = scored.iter().map(|row| row.frames).sum();
    for (category, own) in
        scored.into_iter().into_group_map_by(|row| row.category.clone()).into_iter().sorted_by_key(|it| it.0.clone())
    {
        let measures = Measures::mean(&own.iter().map(|row| row.measures).collect_vec());
        let mean = ScoreRow { category, sequence: None, frames: own.iter().map(|row| row.frames).sum(), measures };
        rows.extend(own.into_iter().chain([mean]));
        means.push(measures);
    }
    Ok(Evaluation { status, frames, measures: Measures::mean(&means), rows, warnings })
}

/// Where each sequence's masks should be, given that `masks` mirrors some folder above them.
fn mirrored(masks: &Path, sequences: &[Sequence]) -> Result<Vec<PathBuf>> {
    let whole = |it: &Sequence| {
        // The sequence itself may be a link, and is mirrored under the link's name.
        let tree = it.path.ancestors().nth(Path::new(&it.name).components().count()).unwrap_or(&it.path);
        Ok(tree.canonicalize().at(tree, "open")?.join(&it.name))
    };
    let paths: Vec<PathBuf> = sequences.iter().map(whole).collect::<Result<_>>()?;
    let under = |base: &Path| {
        paths
            .iter()
            .map(|path| masks.join(path.strip_prefix(base).unwrap_or(path.strip_prefix("/").unwrap_or(path))))
            .collect_vec()
    };
    let found = |folders: &Vec<PathBuf>| folders.iter().filter(|folder| folder.is_dir()).count();
    let bases = paths.iter().flat_map(|path| path.ancestors().skip(1)).unique();
    match bases.map(under).max_by_key(found).filter(|folders| found(folders) > 0) {
        Some(folders) => Ok(folders),
        None => {
            let example = sequences.first().map_or("", |it| &it.name);
            refuse!(
                masks,
                "the truth is a data set, and it has no folder for any sequence, such as {example}; {}",
                super::ORDER
            )
        }
    }
}

/// The last row, with no category, is the mean of the categories.
pub fn write_table(path: PathBuf, evaluation: &Evaluation) -> Result<()> {
    let mut table = Table::create(path, COLUMNS)?;
    for ScoreRow { category, sequence, frames, measures } in &evaluation.rows {
        table.row((as_text(category), sequence.as_deref().map(as_text), frames, measures.seven()))?;
    }
    table.row(("", "", evaluation.frames, evaluation.measures.seven())).and(table.finish())
}
