//! A video's separation handed over a frame at a time, with no files.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use ndarray::Array3;

use super::doubts;
use crate::error::At;
use crate::job::footage::clip::{Clip, separator};
use crate::job::footage::region_filter::RegionFilter;
use crate::job::footage::tally::Tally;
use crate::job::{Background, Control, Settings};
use crate::media::{Format, Frame, to_bgr};
use crate::scene::render::layers::around_foreground;
use crate::scene::{Mask, Separation};
use crate::{Error, Result};

/// The frames that are made before they are asked for.
const AHEAD: usize = 2;

/// The frames of a video, with the masks that [`separate_file`](super::separate_file) would write.
pub struct Frames {
    arrivals: Receiver<Result<SeparatedFrame>>,
    worker: Option<JoinHandle<Vec<String>>>,
    stop: Arc<AtomicBool>,
}

/// One of [`Frames`].
pub struct SeparatedFrame {
    frame: Frame,
    separation: Separation,
    format: Format,
    background: Background,
}

impl Frames {
    /// Starts on `input`, on threads of its own. Of the `settings`, those for tracks, events and files have no effect.
    pub fn open(input: &Path, settings: Settings, control: &Control) -> Result<Self> {
        let (sender, arrivals) = crossbeam_channel::bounded(AHEAD);
        let source = Clip::source(input, &settings, control)?;
        let control = Control { threads: control.threads, stop: control.stop.clone(), ..Control::default() };
        let stop = control.stop.clone();
        let work = move || {
            send(&Clip::new(source, &settings, &control), &sender).unwrap_or_else(|error| {
                let _ = sender.send(Err(error));
                Vec::new()
            })
        };
        Ok(Self { arrivals, worker: Some(std::thread::Builder::new().spawn(work).at(input, "read")?), stop })
    }

    /// Ends the reading, and returns what the user should know of the frames, such as damage. A second call gives nothing.
    pub fn finish(&mut self) -> Vec<String> {
        self.stop.store(true, Ordering::Relaxed);
        self.arrivals.iter().for_each(drop);
        self.worker.take().and_then(|worker| worker.join().ok()).unwrap_or_default()
    }
}

impl Iterator for Frames {
    type Item = Result<SeparatedFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        self.arrivals.recv().ok()
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Returns the warnings.
fn send(clip: &Clip, sender: &Sender<Result<SeparatedFrame>>) -> Result<Vec<String>> {
    let settings = clip.settings;
    let prefix = settings.model.is_none().then(|| clip.prefix(true)).transpose()?;
    let mut reader = clip.reader(false)?;
    let (format, mut tally) = (reader.format().clone(), Tally::default());
    let (mut separator, filter) =
        (separator(prefix, settings, format.size)?, RegionFilter::new(settings, format.size)?);
    std::thread::scope(|scope| {
        clip.pipeline(scope, format.size).source("decode", clip.frames(&mut reader)).try_for_each(|frame| {
            let frame = frame?;
            let separation = filter.apply(separator.push(frame.picture(), frame.time)?);
            tally.add(&frame, &separation);
            let separated =
                SeparatedFrame { frame, separation, format: format.clone(), background: settings.background };
            sender.send(Ok(separated)).map_err(|_| Error::Interrupted)
        })
    })?;
    clip.control.carry_on()?;
    if tally.frames == 0 {
        return Err(clip.no_frames(&reader));
    }
    Ok(clip.late_start(&reader).into_iter().chain(doubts(clip, clip.damage(&reader, None), &tally)).collect())
}

impl SeparatedFrame {
    /// Its place in the source, from 1.
    pub fn number(&self) -> u64 {
        self.frame.number
    }

    /// When it is shown, in seconds.
    pub fn time(&self) -> f64 {
        self.frame.time
    }

    /// Its foreground.
    pub fn mask(&self) -> &Mask {
        &self.separation.mask
    }

    /// Its pixels, as height × width × BGR.
    pub fn picture(&self) -> Result<Array3<u8>> {
        to_bgr(self.frame.picture(), &self.format)
    }

    /// Its background, in the same form.
    pub fn background(&self) -> Result<Array3<u8>> {
        let mut image = self.separation.background.image();
        if self.background == Background::Exact {
            around_foreground(self.frame.picture(), self.mask(), &mut image.canvas());
        }
        to_bgr(image.picture(), &self.format)
    }
}
