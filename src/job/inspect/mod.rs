//! Whether a video or a matrix fits the method's assumptions.

pub mod verdict;

use std::path::Path;

use ndarray::{Array2, ArrayView1, s};

use self::verdict::{Inspection, judge};
use crate::error::{At, refuse};
use crate::job::footage::clip::Clip;
use crate::job::footage::tally::Tally;
use crate::job::output::folder::{Folder, PLOT};
use crate::job::output::stamp::Extent;
use crate::job::{Checked, Control, Progress, Settings, Span};
use crate::lab::survey::{MOST_RANK, Survey};
use crate::media::{MatrixReader, is_matrix};
use crate::subspace::clean;
use crate::{Error, Result};

/// The size of the paper's own sequences: 1500 frames of about 72 × 90.
const MOST_STEPS: usize = 1500;
const FEWEST_STEPS: usize = 8;
const RESOLUTION: i64 = 72;
/// Of a longer vector, evenly spaced entries are examined.
const MOST_ENTRIES: usize = 16_000;

/// Examines the first 1500 steps of a video, or of a `.npy` matrix whose time runs along its columns or its rows.
pub fn inspect(
    input: &Path,
    output: &Path,
    settings: &Settings,
    time_in_rows: bool,
    control: &Control,
) -> Result<Inspection> {
    settings.check().map_err(Error::Usage)?;
    let mut folder = Folder::claim("inspect", output, &[PLOT], control.overwrite, &[input])?;
    let (vectors, tally, damage) = if is_matrix(input) {
        (steps(input, settings, time_in_rows)?, None, None)
    } else {
        backgrounds(input, settings, control).map(|(vectors, tally, damage)| (vectors, Some(tally), damage))?
    };
    if vectors.nrows() < FEWEST_STEPS {
        refuse!(input, "only {} steps of it can be examined, and it takes {FEWEST_STEPS}", vectors.nrows());
    }
    (control.progress)(Progress { task: "examining", done: 0, total: None });
    let mut inspection = judge(Survey::of(vectors), tally, damage);
    inspection.warnings.extend(folder.settle(Extent::after(inspection.status)));
    control.carry_on()?;
    let title = input.file_name().unwrap_or(input.as_os_str()).to_string_lossy();
    folder.plot(&title, &inspection.survey.panels())?;
    folder.commit(&inspection)?;
    Ok(inspection)
}

fn steps(input: &Path, settings: &Settings, time_in_rows: bool) -> Result<Array2<f64>> {
    let mut reader = MatrixReader::open(input, time_in_rows)?;
    let step = |position: Option<Span>, default: usize| match position {
        Some(Span::Seconds(_)) => Err(Error::Usage("a matrix has no times; give `start` and `end` as steps".into())),
        Some(Span::Frames(number)) => Ok((number as usize).min(reader.steps)),
        None => Ok(default),
    };
    let (first, last) = (step(settings.start, 1)? - 1, step(settings.end, reader.steps)?);
    let (last, stride) = (last.min(first + MOST_STEPS), reader.length.div_ceil(MOST_ENTRIES));
    let mut vectors = Array2::zeros((last.saturating_sub(first), reader.length.div_ceil(stride)));
    for (step, mut vector) in (first..).zip(vectors.outer_iter_mut()) {
        vector.assign(&reader.read(step..step + 1)?.slice(s![0, ..;stride]));
    }
    Ok(clean(vectors.view(), None, MOST_RANK).0)
}

/// Each frame's luma at a small size with its objects taken out, since the assumptions are about the background.
fn backgrounds(input: &Path, settings: &Settings, control: &Control) -> Result<(Array2<f64>, Tally, Option<String>)> {
    let settings = Settings { resolution: RESOLUTION, ..settings.clone() };
    let clip = Clip::open(input, &settings, control)?;
    let mut separator = clip.prefix(true)?.trainer.finish();
    let mut reader = clip.reader(false)?;
    let total = clip.expected_frames(&reader).map(|count| count.min(MOST_STEPS as u64));

    let (mut vectors, mut tally) = (None::<Array2<f64>>, Tally::default());
    for frame in clip.frames(&mut reader).take(MOST_STEPS) {
        let frame = frame?;
        tally.add(&frame, &separator.push(frame.picture(), frame.time)?);
        let luma: Vec<f64> = separator.uncovered_luma().into_iter().map(f64::from).collect();
        vectors
            .get_or_insert_with(|| Array2::zeros((0, luma.len())))
            .push_row(ArrayView1::from(&luma))
            .at(input, "hold")?;
        (control.progress)(Progress { task: "reading", done: tally.frames, total });
    }
    control.carry_on()?;
    Ok((vectors.ok_or_else(|| clip.no_frames(&reader))?, tally, clip.damage(&reader, None)))
}
