//! A background model, learnt once and saved.

use std::path::Path;

use serde::Serialize;

use super::footage::clip::Clip;
use super::footage::model_file;
use super::{Control, Settings, Status};
use crate::Result;
use crate::error::{At, refuse};

/// What [`train_model`] learnt.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainReport {
    /// `Partial` if the input is damaged.
    pub status: Status,
    /// The file that holds the model.
    pub output: String,
    /// The frames learnt from.
    pub training_frames: u64,
    /// The rank of the background.
    pub rank: usize,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Learns the background from the prefix of `input`, and saves it for the `model` setting.
pub fn train_model(input: &Path, output: &Path, settings: &Settings, control: &Control) -> Result<TrainReport> {
    let clip = Clip::open(input, settings, control)?;
    if output.exists() && !model_file::is_model(output) {
        refuse!(output, "it is not a model, so not even `overwrite` replaces it; choose another name");
    }
    if output.exists() && !control.overwrite {
        refuse!(output, "it holds an earlier model; use `overwrite` to replace it");
    }
    let prefix = clip.prefix(false)?;
    let model = prefix.trainer.finish().model();
    output.parent().map_or(Ok(()), std::fs::create_dir_all).at(output, "make a folder for")?;
    let (status, mut output) = (Status::of(prefix.damage.is_some()), output.to_owned());
    let mut warnings = Vec::from_iter(prefix.damage.into_iter().chain(prefix.late_start));
    if status != Status::Complete && output.exists() {
        let aside = output.with_extension("incomplete.npz");
        if aside.exists() && !model_file::is_model(&aside) {
            refuse!(input, "it is damaged, so its model does not replace {}", output.display());
        }
        warnings.push(format!("{}: the earlier model stays; this one is in {}", output.display(), aside.display()));
        output = aside;
    }
    model_file::save(&output, &model)?;
    Ok(TrainReport {
        status,
        output: output.display().to_string(),
        training_frames: prefix.frames,
        rank: model.energies.len(),
        warnings,
    })
}
