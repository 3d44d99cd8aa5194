//! A sweep over settings: ranked where there is truth, and drawn for the eye in any case.

pub mod pictures;
pub mod ranking;
pub mod sweep;
pub mod trials;

use std::path::Path;
use std::time::Instant;

use itertools::Itertools;
use serde::Serialize;

use self::pictures::{panels, sheet};
use self::ranking::{TrialRow, row, write_table};
use self::sweep::Sweep;
use self::trials::Tried;
use crate::Result;
use crate::job::output::folder::{Folder, PLOT};
use crate::job::output::stamp::Extent;
use crate::job::{Control, Status};
use crate::media::{check_exists, write_sheet};

/// Trials that run together, each with a model in memory, and that share a contact sheet.
const WAVE: usize = 32;
const TRIALS: &str = "trials.csv";
const BEST: &str = "best.toml";

/// The results of a sweep.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TuneReport {
    /// Every trial: the best first if there is truth, and otherwise in order.
    pub trials: Vec<TrialRow>,
    /// The clips, in the order of the sheets and of [`TrialRow::f_by_clip`].
    pub clips: Vec<String>,
    /// `Partial` if a clip is damaged.
    pub status: Status,
    /// The time that the sweep took.
    pub seconds: f64,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Runs the sweep that `file` describes, and writes its table, plot, contact sheets and best.toml to `output`.
pub fn tune(file: &Path, output: &Path, control: &Control) -> Result<TuneReport> {
    let start = Instant::now();
    let sweep = Sweep::read(file)?;
    let waves = sweep.trials.len().div_ceil(WAVE);
    let sheet_name = |clip: usize, wave: usize| match waves {
        1 => format!("sheet-{}.png", clip + 1),
        _ => format!("sheet-{}-{}.png", clip + 1, wave + 1),
    };
    let sheets =
        (0..sweep.clips.len()).cartesian_product(0..waves).map(|(clip, wave)| sheet_name(clip, wave)).collect_vec();
    let names = sheets.iter().map(String::as_str).chain([TRIALS, PLOT, BEST]).collect_vec();
    let inputs = sweep
        .clips
        .iter()
        .flat_map(|clip| clip.truth.iter().chain([&clip.input]))
        .map(|path| path.as_path())
        .collect_vec();
    inputs.iter().try_for_each(|path| check_exists(path))?;
    let mut folder = Folder::claim("tune", output, &names, control.overwrite, &[&inputs[..], &[file]].concat())?;

    let mut outcomes: Vec<Vec<Tried>> = sweep.trials.iter().map(|_| Vec::new()).collect();
    let mut warnings = Vec::new();
    for (index, clip) in sweep.clips.iter().enumerate() {
        for wave in 0..waves {
            let numbers = wave * WAVE..sweep.trials.len().min((wave + 1) * WAVE);
            let settings = |trial: usize| &sweep.trials[trial].by_clip[index];
            let mut waiting = numbers.clone().collect_vec();
            while let Some(&first) = waiting.first() {
                let alike =
                    waiting.extract_if(.., |trial| trials::read_alike(settings(first), settings(*trial))).collect_vec();
                let (ran, noticed) = control.in_pool(|| {
                    trials::run(clip, &alike.iter().map(|&trial| settings(trial)).collect_vec(), control)
                })?;
                alike.into_iter().zip(ran).for_each(|(trial, outcome)| outcomes[trial].push(outcome));
                warnings.extend(noticed);
            }
            let moments =
                numbers.map(|trial| (trial, std::mem::take(&mut outcomes[trial][index].moments))).collect_vec();
            write_sheet(&folder.file(&sheet_name(index, wave)), &sheet(&sweep, moments))?;
        }
    }

    let mut rows = outcomes.iter().enumerate().map(|(trial, outcomes)| row(&sweep, trial, outcomes)).collect_vec();
    rows.sort_by(|a, b| b.f_measure.unwrap_or(0.0).total_cmp(&a.f_measure.unwrap_or(0.0)));
    write_table(folder.file(TRIALS), &sweep, &rows)?;
    folder.plot("Each trial, by each setting", &panels(&sweep, &rows))?;
    if let Some((best, f)) = rows.first().and_then(|best| Some((best, best.f_measure?))) {
        let own = sweep.clips.iter().filter_map(|clip| sweep.own_settings(clip)).collect_vec();
        let notes = [format!("Trial {}, with a mean F-measure of {f:.4}. Use it with --config.", best.trial)]
            .into_iter()
            .chain(own.clone());
        let notes = notes.map(|note| format!("# {}\n", note.replace(char::is_control, " "))).join("");
        folder.write(BEST, notes + &sweep.trials[best.trial - 1].settings.to_toml())?;
        warnings.extend(own);
    }
    let status = Status::of(outcomes.iter().flatten().any(|it| it.damaged));
    warnings.extend(folder.settle(Extent::after(status)));
    let report = TuneReport {
        status,
        trials: rows,
        clips: sweep.clips.iter().map(|clip| clip.input.display().to_string()).collect(),
        seconds: start.elapsed().as_secs_f64(),
        warnings: warnings.into_iter().unique().collect(),
    };
    folder.commit(&report)?;
    Ok(report)
}
