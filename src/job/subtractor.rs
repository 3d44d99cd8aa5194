//! Frames in memory, each of which gets its mask at once, as from OpenCV's subtractors.

use ndarray::{Array3, ArrayView3};

use super::Settings;
use super::footage::model_file;
use super::footage::region_filter::RegionFilter;
use crate::media::{ArrayConverter, DEFAULT_RATE, Frame};
use crate::scene::{Mask, Separator, Trainer};
use crate::{Error, Result};

/// While it trains, a provisional model is made again whenever the frames have grown by this factor.
const GROWTH: u64 = 16;

/// Trains on its first frames, unless the settings name a model. Their masks come from the frames so far.
pub struct Subtractor {
    settings: Settings,
    stream: Option<Stream>,
}

struct Stream {
    converter: ArrayConverter,
    filter: RegionFilter,
    trainer: Option<Trainer>,
    separator: Separator,
    frames: u64,
    /// The times of the first frame and the last.
    start: f64,
    time: f64,
}

impl Subtractor {
    /// Of the `settings`, those for tracks, events and files have no effect.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check_for_stream().map(|()| Self { settings, stream: None })
    }

    /// The mask of a frame of height × width × channels, which are grey or BGR.
    ///
    /// Without a `time` in seconds, it follows the last frame at the settings' `fps`.
    pub fn apply(&mut self, pixels: ArrayView3<u8>, time: Option<f64>) -> Result<Mask> {
        let Self { settings, stream } = self;
        let next = stream.as_ref().map_or(0.0, |stream| stream.time + 1.0 / settings.fps.unwrap_or(DEFAULT_RATE));
        let time = Some(time.unwrap_or(next)).filter(|time| time.is_finite());
        let time = time.ok_or_else(|| Error::Usage("a frame's time must be finite".into()))?;
        let (stream, frame) = match stream {
            Some(stream) => stream.take(pixels, time, settings).map(|frame| (stream, frame))?,
            None => Stream::open(pixels, time, settings).map(|(opened, frame)| (stream.insert(opened), frame))?,
        };
        Ok(stream.filter.apply(stream.separator.push(frame.picture(), time)?).mask)
    }

    /// The last frame's background, in that frame's shape.
    pub fn background(&self) -> Result<Option<Array3<u8>>> {
        self.stream.as_ref().map(|stream| stream.converter.array(stream.separator.background().picture())).transpose()
    }
}

impl Stream {
    fn open(pixels: ArrayView3<u8>, time: f64, settings: &Settings) -> Result<(Self, Frame)> {
        let mut converter = ArrayConverter::new(pixels.dim())?;
        let frame = converter.frame(pixels, 1, time)?;
        let (size, options) = (frame.picture().size(), settings.scene());
        let (trainer, separator) = match &settings.model {
            Some(path) => (None, model_file::load(path, size, &options)?),
            None => {
                let trainer = Trainer::new(frame.picture(), &options);
                ((!settings.is_trained(1, 0.0)).then(|| trainer.clone()), trainer.finish())
            }
        };
        let filter = RegionFilter::new(settings, size)?;
        Ok((Self { converter, filter, trainer, separator, frames: 1, start: time, time }, frame))
    }

    fn take(&mut self, pixels: ArrayView3<u8>, time: f64, settings: &Settings) -> Result<Frame> {
        let frame = self.converter.frame(pixels, self.frames + 1, time)?;
        (self.frames, self.time) = (frame.number, time);
        self.trainer.iter_mut().try_for_each(|trainer| trainer.push(frame.picture()))?;
        let trainer = match settings.is_trained(self.frames, time - self.start) {
            true => self.trainer.take(),
            false => self.trainer.as_ref().filter(|_| GROWTH.pow(self.frames.ilog(GROWTH)) == self.frames).cloned(),
        };
        if let Some(trainer) = trainer {
            self.separator = trainer.finish();
        }
        Ok(frame)
    }
}
