//! The stretch of a source that a run is about, and training on its prefix.

use std::path::Path;
use std::thread::Scope;

use super::ahead::{HORIZON, Plan};
use super::model_file;
use crate::error::refuse;
use crate::job::pipeline::{Pipeline, Timesheet};
use crate::job::settings::video::DEFAULT_TRAINING;
use crate::job::{Checked, Control, Progress, Settings, Span};
use crate::media::{Frame, Reader, Source};
use crate::scene::{Separator, Trainer};
use crate::{Error, Result};

/// Times within this many seconds are the same time.
const ROUNDING: f64 = 1e-6;
/// A queue holds about this many pixels: enough small frames that threads seldom wake each other.
const QUEUED_PIXELS: usize = 2_500_000;

/// A training prefix that has been read.
#[derive(Clone)]
pub struct Prefix {
    pub trainer: Trainer,
    pub frames: u64,
    pub damage: Option<String>,
    pub late_start: Option<String>,
}

pub struct Clip<'a> {
    source: Source,
    pub settings: &'a Settings,
    pub control: &'a Control<'a>,
    pub timesheet: Timesheet,
}

impl<'a> Clip<'a> {
    pub fn open(input: &Path, settings: &'a Settings, control: &'a Control<'a>) -> Result<Self> {
        Ok(Self::new(Self::source(input, settings, control)?, settings, control))
    }

    /// The first half of [`Clip::open`], which borrows nothing.
    pub fn source(input: &Path, settings: &Settings, control: &Control) -> Result<Source> {
        settings.check().map_err(Error::Usage)?;
        Source::open(input, settings.fps, &control.stop)
    }

    pub fn new(source: Source, settings: &'a Settings, control: &'a Control<'a>) -> Self {
        Self { source, settings, control, timesheet: Timesheet::default() }
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn pipeline<'scope, 'env>(
        &'env self,
        scope: &'scope Scope<'scope, 'env>,
        size: (usize, usize),
    ) -> Pipeline<'scope, 'env> {
        Pipeline::new(scope, self.control.threads, (QUEUED_PIXELS / (size.0 * size.1)).clamp(2, 12), &self.timesheet)
    }

    /// Starts a reading, for [`Clip::frames`]. Say whether another will follow.
    pub fn reader(&self, again: bool) -> Result<Reader> {
        let reader = self.source.read(
            self.control.threads,
            again,
            self.settings.start.and(Some(&|number, time| self.is_early(number, time))),
        );
        self.control.carry_on().and(reader)
    }

    /// The frames from `start` to `end`, or until the run is stopped.
    pub fn frames(&self, reader: &mut Reader) -> impl Iterator<Item = Result<Frame>> + Send {
        let end = self.settings.end;
        let late = move |frame: &Frame| match end {
            Some(Span::Frames(number)) => frame.number > number,
            Some(Span::Seconds(time)) => frame.time >= time - ROUNDING,
            None => false,
        };
        let next = move || {
            let mut frame = match reader.next().filter(|_| !self.control.stopped())? {
                Ok(frame) if late(&frame) => return None,
                Ok(frame) => frame,
                Err(error) => return Some(Some(Err(error))),
            };
            let wanted = !self.is_early(frame.number, frame.time);
            reader.hand_over(&mut frame, wanted);
            Some(wanted.then_some(Ok(frame)))
        };
        std::iter::from_fn(next).flatten()
    }

    fn is_early(&self, number: u64, time: f64) -> bool {
        match self.settings.start {
            Some(Span::Frames(start)) => number < start,
            Some(Span::Seconds(start)) => time < start - ROUNDING,
            None => false,
        }
    }

    /// How many frames [`Clip::frames`] should give, going by the header.
    pub fn expected_frames(&self, reader: &Reader) -> Option<u64> {
        let (skipped, last) = self.bounds(reader);
        Some(last.into_iter().chain(reader.format().expected_frames).min()?.saturating_sub(skipped))
    }

    /// The first damage that `reader` has met in the clip, or in its `first` frames, as a warning.
    pub fn damage(&self, reader: &Reader, first: Option<u64>) -> Option<String> {
        let (skipped, last) = self.bounds(reader);
        let last = first.map(|count| skipped.saturating_add(count)).or(last).unwrap_or(u64::MAX);
        Some(format!("{}: {}", self.path().display(), reader.damage(skipped.saturating_add(1)..=last)?))
    }

    /// A warning if the clip begins with a source that starts between keyframes.
    pub fn late_start(&self, reader: &Reader) -> Option<String> {
        Some(format!("{}: {}", self.path().display(), reader.late_start()?))
    }

    /// The frames before `start`, and the number of the frame at `end`; for a time, going by the usual rate.
    fn bounds(&self, reader: &Reader) -> (u64, Option<u64>) {
        let frames = |span: Span, offset: u64| match span {
            Span::Frames(number) => number - offset,
            Span::Seconds(seconds) => (seconds * reader.format().rate()).round() as u64,
        };
        (self.settings.start.map_or(0, |start| frames(start, 1)), self.settings.end.map(|end| frames(end, 0)))
    }

    /// Reads the training prefix. Say whether another reading will follow.
    pub fn prefix(&self, again: bool) -> Result<Prefix> {
        let mut reader = self.reader(again)?;
        let format = reader.format().clone();
        let given = self.settings.train.filter(|&train| train != Span::ALL);
        let wanted = given.unwrap_or(Span::Frames(DEFAULT_TRAINING));
        let total = Some(match wanted {
            Span::Frames(count) => count,
            Span::Seconds(seconds) => (seconds * format.rate()).ceil() as u64,
        });

        let (mut trainer, mut count, mut first, mut length) = (None::<Trainer>, 0, None, 0.0);
        let complete = std::thread::scope(|scope| {
            // A look ahead goes on from the very frame at which this ends.
            let most = if let Span::Frames(count) = wanted { count as usize } else { usize::MAX };
            for frame in self.pipeline(scope, format.size).source("decode", self.frames(&mut reader).take(most)) {
                let frame = frame?;
                let elapsed = frame.time - *first.get_or_insert(frame.time);
                if matches!(wanted, Span::Seconds(seconds) if elapsed >= seconds - ROUNDING) {
                    return Ok(true);
                }
                match &mut trainer {
                    Some(trainer) => self.timesheet.time("train", || trainer.push(frame.picture()))?,
                    None => trainer = Some(Trainer::new(frame.picture(), &self.settings.scene())),
                }
                (count, length) = (count + 1, elapsed + 1.0 / format.rate());
                (self.control.progress)(Progress { task: "training", done: count, total });
                if wanted == Span::Frames(count) {
                    return Ok(true);
                }
            }
            Ok(matches!(wanted, Span::Seconds(seconds) if length >= seconds - 0.5 / format.rate()))
        })?;

        self.control.carry_on()?;
        let mut trainer = trainer.ok_or_else(|| self.no_frames(&reader))?;
        if !complete && given.is_some() {
            let unit = if matches!(wanted, Span::Frames(_)) { " frames" } else { "" };
            let cause = format!("`train` asks for {wanted}{unit}, but it has only {count} frames ({length:.2}s)");
            refuse!(self.path(), "{cause}; ask for fewer, or leave `train` out");
        }
        let (late_start, damage) = (self.late_start(&reader), self.damage(&reader, complete.then_some(count)));
        if complete && self.looks_ahead() {
            self.look_ahead(&mut reader, &mut trainer, count)?;
        }
        Ok(Prefix { trainer, frames: count, late_start, damage })
    }

    pub fn looks_ahead(&self) -> bool {
        self.settings.train.map_or(!self.source.is_pipe(), |train| train == Span::ALL)
    }

    /// Shows the trainer frames from further on, given a reader that has passed a prefix of `done` frames.
    fn look_ahead(&self, reader: &mut Reader, trainer: &mut Trainer, done: u64) -> Result<()> {
        let (rate, size, (skipped, last)) = (reader.format().rate(), reader.format().size, self.bounds(reader));
        let length = self.expected_frames(reader).or(last.map(|last| last.saturating_sub(skipped)));
        let seconds = self.settings.train.is_none().then_some(HORIZON * self.settings.absorb_after);
        let plan = Plan::new(done, length, seconds, rate, reader.keyframe_interval());
        let frames = reader.skim(plan.numbers(skipped), plan.keyframes_only);
        std::thread::scope(|scope| {
            let frames = frames.take_while(|_| !self.control.stopped());
            for frame in self.pipeline(scope, size).source("decode", frames) {
                // Whatever is wrong further on is reported when the run gets there.
                let Ok(frame) = frame else { break };
                self.timesheet.time("train", || trainer.push_later(frame.picture()))?;
                let total = plan.end.map(|end| end.max(done));
                (self.control.progress)(Progress { task: "looking ahead", done: frame.number - skipped, total });
            }
            self.control.carry_on()
        })
    }

    /// Why a reading gave nothing.
    pub fn no_frames(&self, reader: &Reader) -> Error {
        let (frames, seconds) = reader.reached();
        let cause = match self.is_early(frames, seconds) {
            true => format!("`start` is past its end, at frame {frames} ({seconds:.2}s)"),
            false => "it has no frames between `start` and `end`".into(),
        };
        self.control.carry_on().err().unwrap_or(Error::file(self.path(), cause))
    }
}

/// A separator for frames of `size`: from the saved model if the settings name one, or else from the `prefix`.
pub fn separator(prefix: Option<Prefix>, settings: &Settings, size: (usize, usize)) -> Result<Separator> {
    match (&settings.model, prefix) {
        (Some(path), _) => model_file::load(path, size, &settings.scene()),
        (None, Some(prefix)) => Ok(prefix.trainer.with_options(settings.scene()).finish()),
        (None, None) => Err(Error::Usage("there is neither a model nor a prefix to train on".into())),
    }
}
