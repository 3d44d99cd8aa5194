//! A camera's model: trained on its first frames or taken from its folder, and saved there now and then.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::names::namer;
use super::notice::{NoticeKind, Teller};
use crate::Result;
use crate::error::refuse;
use crate::job::Settings;
use crate::job::footage::analysis::{Analysed, Analyser};
use crate::job::footage::model_file;
use crate::job::footage::region_filter::RegionFilter;
use crate::media::{Backlog, Frame};
use crate::scene::{Separator, Trainer};

const MODEL: &str = "model.npz";
const SAVING: Duration = Duration::from_secs(600);

pub struct Learner<'a> {
    folder: &'a Path,
    path: PathBuf,
    settings: &'a Settings,
    teller: &'a Teller<'a>,
    filter: RegionFilter,
    training: Option<Training>,
    analyser: Option<Analyser<'a>>,
    saved: Instant,
}

struct Training {
    trainer: Trainer,
    start: f64,
    frames: u64,
    /// For a clip that begins just after it.
    backlog: Backlog,
}

impl<'a> Learner<'a> {
    pub fn new(folder: &'a Path, settings: &'a Settings, size: (usize, usize), teller: &'a Teller<'a>) -> Result<Self> {
        let (path, filter) = (folder.join(MODEL), RegionFilter::new(settings, size)?);
        if path.exists() && !model_file::is_model(&path) {
            refuse!(path, "it is not a model, and will not be replaced; move it, or choose another output folder");
        }
        let load = |path: &Path| model_file::load(path, size, &settings.scene());
        let separator = match &settings.model {
            Some(given) => Some(load(given)?),
            None if path.exists() => load(&path)
                .inspect_err(|error| teller.warn("model", format!("a new model is learnt, since {error}")))
                .ok(),
            None => None,
        };
        let mut learner =
            Self { folder, path, settings, teller, filter, training: None, analyser: None, saved: Instant::now() };
        if let Some(separator) = separator {
            learner.start(separator);
        }
        Ok(learner)
    }

    pub fn analyser(&mut self) -> Option<&mut Analyser<'a>> {
        self.analyser.as_mut()
    }

    /// What was found in the frame, if it was analysed. One that `is_late` is not.
    pub fn push(&mut self, frame: Frame, is_late: bool) -> Result<Option<Analysed>> {
        match &mut self.analyser {
            Some(analyser) if is_late => {
                self.teller
                    .warn("speed", "the machine is too slow, so some frames are not analysed; clips keep them all");
                analyser.skip(frame);
                Ok(None)
            }
            Some(analyser) => analyser.push(frame),
            None => self.train(frame).map(|()| None),
        }
    }

    fn train(&mut self, mut frame: Frame) -> Result<()> {
        self.training.iter_mut().try_for_each(|training| training.trainer.push(frame.picture()))?;
        let Training { start, frames, backlog, .. } = self.training.get_or_insert_with(|| Training {
            trainer: Trainer::new(frame.picture(), &self.settings.scene()),
            start: frame.time,
            frames: 0,
            backlog: Backlog::default(),
        });
        *frames += 1;
        frame.packets.drain(..).for_each(|coded| backlog.push(coded));
        backlog.trim(frame.time - self.settings.clip_padding);
        let is_done = self.settings.is_trained(*frames, frame.time - *start);
        if let Some(Training { trainer, mut backlog, .. }) = self.training.take_if(|_| is_done) {
            frame.packets = backlog.take();
            self.start(trainer.finish()).skip(frame);
            self.save();
        }
        Ok(())
    }

    fn start(&mut self, separator: Separator) -> &mut Analyser<'a> {
        self.teller.tell(NoticeKind::Ready);
        self.analyser.insert(Analyser::new(separator, self.settings, self.filter.clone(), namer(self.folder)))
    }

    pub fn save_if_due(&mut self) {
        if self.saved.elapsed() > SAVING {
            self.save();
        }
    }

    pub fn save(&mut self) {
        self.saved = Instant::now();
        if let Some(analyser) = &self.analyser {
            self.teller.check("model", model_file::save(&self.path, &analyser.separator.model()));
        }
    }
}
