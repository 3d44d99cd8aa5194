//! Many settings on one clip, fed by one decoding.

use std::collections::HashMap;

use image::RgbImage;
use itertools::Itertools;
use rayon::prelude::*;

use super::sweep::SweptClip;
use crate::Result;
use crate::error::At;
use crate::job::evaluate::labels::GroundTruth;
use crate::job::evaluate::score::{Confusion, Truth};
use crate::job::footage::clip::{Clip, Prefix, separator};
use crate::job::footage::region_filter::RegionFilter;
use crate::job::footage::tally::Tally;
use crate::job::footage::thumbnails::{Spaced, mask_thumbnail};
use crate::job::{Control, Progress, Settings};
use crate::media::{Frame, Reader, thumbnail_size, to_rgb};
use crate::scene::Separator;

/// Each trial takes this many frames at a turn, so that its model stays in the processor's cache.
const TURN: usize = 16;
/// Frames kept for the contact sheet to choose from.
const MOMENTS: usize = 8;

/// A frame's number, its foreground's area, and its picture with the mask tinted.
pub type Moment = (u64, usize, RgbImage);

/// What one trial gave on one clip.
pub struct Tried {
    pub tally: Tally,
    pub confusion: Confusion,
    /// Some frames, the same for every trial.
    pub moments: Vec<Moment>,
    pub damaged: bool,
}

struct Runner {
    separator: Separator,
    filter: RegionFilter,
    tally: Tally,
    confusion: Confusion,
    masks: Spaced<(usize, RgbImage)>,
}

/// Whether two trials read the same frames, and so can share a decoding.
pub fn read_alike(a: &Settings, b: &Settings) -> bool {
    (a.start, a.end, a.fps) == (b.start, b.end, b.fps)
}

/// Runs `trials`, which all read alike, in parallel. Returns their outcomes and any warnings.
pub fn run(swept: &SweptClip, trials: &[&Settings], control: &Control) -> Result<(Vec<Tried>, Vec<String>)> {
    let clip = Clip::open(&swept.input, trials[0], control)?;
    let mut ground =
        swept.truth.as_ref().map(|truth| GroundTruth::open(truth, swept.truth_offset, control)).transpose()?;
    let mut reader = clip.reader(false)?;
    let (format, total) = (Reader::format(&reader).clone(), clip.expected_frames(&reader));
    let small = thumbnail_size(&format);

    let prefix_key = |settings: &Settings| {
        // With no `train`, `absorb_after` says how far to look ahead.
        let reach = settings.train.map_or(format!("ahead {}", settings.absorb_after), |train| train.to_string());
        (reach, settings.resolution)
    };
    let mut prefixes: HashMap<_, Prefix> = HashMap::new();
    for settings in trials.iter().filter(|settings| settings.model.is_none()).unique_by(|settings| prefix_key(settings))
    {
        prefixes.insert(prefix_key(settings), Clip::open(&swept.input, settings, control)?.prefix(false)?);
    }
    let start = |settings: &&Settings| {
        let separator = separator(prefixes.get(&prefix_key(settings)).cloned(), settings, format.size)?;
        let (filter, masks) = (RegionFilter::new(settings, format.size)?, Spaced::new(MOMENTS, total));
        Ok(Runner { separator, filter, tally: Tally::default(), confusion: Confusion::default(), masks })
    };
    let mut runners: Vec<Runner> = trials.par_iter().map(start).collect::<Result<_>>()?;

    let (mut sources, mut done, mut scored) = (Spaced::new(MOMENTS, total), 0, 0);
    std::thread::scope(|scope| {
        let labelled = clip.frames(&mut reader).map(|frame| {
            let frame = frame?;
            sources.offer(|| Ok((frame.number, to_rgb(frame.picture(), &format, small).at(&swept.input, "draw")?)))?;
            let truth = ground.as_mut().map(|ground| ground.at(frame.number, format.size)).transpose()?.flatten();
            scored += u64::from(truth.is_some());
            Ok((frame, truth))
        });
        for turn in &clip.pipeline(scope, format.size).source("decode", labelled).chunks(TURN) {
            let turn: Vec<_> = turn.collect::<Result<_>>()?;
            runners
                .par_iter_mut()
                .try_for_each(|runner| turn.iter().try_for_each(|(frame, truth)| runner.push(frame, truth, small)))?;
            done += turn.len() as u64;
            (control.progress)(Progress { task: "tuning", done, total });
        }
        control.carry_on()
    })?;
    if done == 0 {
        return Err(clip.no_frames(&reader));
    }

    let mut warnings = Vec::from_iter(clip.damage(&reader, None));
    let damaged = !warnings.is_empty();
    warnings.extend(clip.late_start(&reader));
    warnings.extend(ground.map(|ground| ground.finish(scored, format.size)).transpose()?.into_iter().flatten());
    Ok((runners.into_iter().map(|runner| runner.finish(&sources.kept, damaged)).collect(), warnings))
}

impl Runner {
    fn push(&mut self, frame: &Frame, truth: &Option<Truth>, small: (usize, usize)) -> Result<()> {
        let separation = self.filter.apply(self.separator.push(frame.picture(), frame.time)?);
        self.tally.add(frame, &separation);
        truth.iter().for_each(|truth| self.confusion.add(&separation.mask, truth));
        self.masks.offer(|| Ok((separation.mask.area(), mask_thumbnail(&separation.mask, small))))
    }

    fn finish(self, sources: &[(u64, RgbImage)], damaged: bool) -> Tried {
        let tinted = |((area, mut picture), (number, source)): ((usize, RgbImage), &(u64, RgbImage))| {
            for ((level, &seen), tint) in picture.iter_mut().zip(source.iter()).zip([255, 0, 60].into_iter().cycle()) {
                *level = if *level > 0 { seen.midpoint(tint) } else { seen };
            }
            (*number, area, picture)
        };
        Tried {
            damaged,
            tally: self.tally,
            confusion: self.confusion,
            moments: self.masks.kept.into_iter().zip(sources).map(tinted).collect(),
        }
    }
}
