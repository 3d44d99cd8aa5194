//! A background model, learnt once and saved.

use std::path::Path;

use serde::Serialize;

use super::clip::Clip;
use super::pipeline::Timesheet;
use super::{Checked, Control, Settings, Status, model_file};
use crate::error::At;
use crate::{Error, Result};

/// What [`train_model`] learnt.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainReport {
    /// `Partial` if the input is damaged.
    pub status: Status,
    /// The frames learnt from.
    pub training_frames: u64,
    /// The rank of the background.
    pub rank: usize,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Learns the background from the prefix of `input`, and saves it for the `model` setting.
pub fn train_model(input: &Path, output: &Path, settings: &Settings, control: &Control) -> Result<TrainReport> {
    settings.check().map_err(Error::Usage)?;
    if output.exists() && !model_file::is_model(output) {
        return Err(Error::file(
            output,
            "it is not a model, so not even --overwrite replaces it; choose another name with -o",
        ));
    }
    if output.exists() && !control.overwrite {
        return Err(Error::file(output, "it holds an earlier model; add --overwrite to replace it"));
    }
    let clip = Clip::open(input, settings, control)?;
    let prefix = clip.prefix(false, &Timesheet::default())?;
    let model = prefix.trainer.finish().model();
    output.parent().map_or(Ok(()), std::fs::create_dir_all).at(output, "make a folder for")?;
    model_file::save(output, &model)?;
    Ok(TrainReport {
        status: if prefix.damage.is_some() { Status::Partial } else { Status::Complete },
        training_frames: prefix.frames,
        rank: model.energies.len(),
        warnings: prefix.damage.iter().map(|damage| format!("{}: {damage}", clip.path().display())).collect(),
    })
}
