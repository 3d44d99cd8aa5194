//! Every frame down the pipeline: decode, analyse, finish at full size, then each output in turn.

use super::outputs::{FRAME_LOG, Outlet, Separated};
use super::preview::Preview;
use crate::job::footage::clip::Clip;
use crate::job::footage::sieve::Sieve;
use crate::job::footage::tally::Tally;
use crate::job::output::folder::Folder;
use crate::job::output::table::Table;
use crate::job::{Background, Output, Progress};
use crate::media::Reader;
use crate::scene::{Separator, layers};
use crate::{Error, Result};

/// Room that is kept on the disk, to end the videos and write the report with if it fills.
const RESERVE: (&str, usize) = (".reserve", 2 << 20);

/// Returns the tally of the frames that are in every output, and what went wrong after them, if anything.
pub fn stream(clip: &Clip, reader: &mut Reader, separator: Separator, folder: &Folder) -> Result<(Tally, Vec<Error>)> {
    let (settings, control) = (clip.settings, clip.control);
    let Separator { mut analyser, mut finisher } = separator;
    let total = clip.expected_frames(reader);
    let mut format = reader.format().clone();
    format.expected_frames = total;

    let outlet = Outlet { folder, format: &format, settings, threads: control.threads };
    let mut sinks = Vec::new();
    for &output in &settings.outputs {
        sinks.extend(outlet.sink(output)?.map(|sink| (output.file_name(), sink)));
    }
    let mut background =
        settings.outputs.contains(&Output::Background).then(|| outlet.video(Output::Background)).transpose()?;
    let mut preview = settings.has_video().then(|| Preview::new(folder, &format, total));
    let (mut table, mut log) =
        (Table::create(folder.file(FRAME_LOG), "frame,time,foreground,rank,event")?, Tally::default());
    let sieve = Sieve::new(settings, format.size)?;

    // With less room than this, the run goes as far as it can.
    let _ = folder.write(RESERVE.0, vec![0; RESERVE.1]);

    let streamed = std::thread::scope(|scope| {
        let pipeline = clip.pipeline(scope, format.size);
        let frames = pipeline.source("decode", clip.frames(reader));
        let analysed =
            pipeline.stage("analyse", frames, |frame| Ok((analyser.push(frame.picture(), frame.time)?, frame)));
        let mut items = pipeline.stage("finish", analysed, |(analysis, frame)| {
            let item = Separated { separation: sieve.sift(finisher.push(frame.picture(), analysis)), frame };
            if let Some(video) = &mut background {
                video.write(item.frame.ticks, &item.separation.mask, |canvas| {
                    finisher.draw_background(canvas);
                    if settings.background == Background::Exact {
                        layers::around_foreground(item.frame.picture(), &item.separation.mask, canvas);
                    }
                })?;
            }
            if let Some(preview) = &mut preview {
                preview.offer(&item, &mut finisher)?;
            }
            Ok(item)
        });
        for (name, sink) in &mut sinks {
            items = pipeline.stage(name, items, |item| sink.write(&item).map(|()| item));
        }
        items.try_for_each(|item| {
            let Separated { frame, separation } = item?;
            let [time, share] = [frame.time, log.add(&separation)].map(|value| format!("{value:.6}"));
            table.row((frame.number, time, share, separation.rank, separation.event))?;
            (control.progress)(Progress { task: "separating", done: log.frames, total });
            Ok::<_, Error>(())
        })
    });

    let _ = std::fs::remove_file(folder.file(RESERVE.0));
    if log.frames == 0 {
        return Err(streamed.err().unwrap_or_else(|| clip.no_frames(reader)));
    }
    let mut endings = vec![streamed, table.finish()];
    endings.extend(sinks.iter_mut().map(|(_, sink)| sink.finish()));
    endings.extend(background.map(|mut video| video.finish()));
    endings.extend(preview.map(|preview| preview.finish(&mut finisher)));
    Ok((log, endings.into_iter().filter_map(Result::err).collect()))
}
