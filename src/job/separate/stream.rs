//! Every frame down the pipeline: decode, analyse, then each output in turn.

use super::outputs::{FRAME_LOG, Outlet, Separated};
use super::preview::Preview;
use crate::job::footage::clip::Clip;
use crate::job::footage::region_filter::RegionFilter;
use crate::job::footage::tally::Tally;
use crate::job::output::folder::Folder;
use crate::job::output::table::Table;
use crate::job::{Output, Progress};
use crate::media::Reader;
use crate::scene::{Motion, Separator};
use crate::{Error, Result};

/// Room that is kept on the disk, to end the videos and write the report with if it fills.
const RESERVE: (&str, usize) = (".reserve", 2 << 20);

/// Returns the tally of the frames that are in every output, and what went wrong after them, if anything.
pub fn stream(
    clip: &Clip,
    reader: &mut Reader,
    mut separator: Separator,
    folder: &Folder,
) -> Result<(Tally, Vec<Error>)> {
    let (settings, control) = (clip.settings, clip.control);
    separator.wants_matte = settings.outputs.contains(&Output::Alpha);
    let total = clip.expected_frames(reader);
    let mut format = reader.format().clone();
    format.expected_frames = total;

    let outlet = Outlet { folder, format: &format, settings, threads: control.threads };
    let mut sinks = Vec::new();
    for &output in &settings.outputs {
        sinks.push((output.file_name(), outlet.sink(output)?));
    }
    let mut preview = settings.has_video().then(|| Preview::new(folder, &format, total));
    let (mut table, mut log) = (
        Table::create(
            folder.file(FRAME_LOG),
            "frame,time,foreground,rank,event,camera_x,camera_y,camera_roll,camera_zoom",
        )?,
        Tally::default(),
    );
    let filter = RegionFilter::new(settings, format.size)?;

    // With less room than this, the run goes as far as it can.
    let _ = folder.write(RESERVE.0, vec![0; RESERVE.1]);

    let streamed = std::thread::scope(|scope| {
        let pipeline = clip.pipeline(scope, format.size);
        let frames = pipeline.source("decode", clip.frames(reader));
        let mut items = pipeline.stage("analyse", frames, |frame| {
            Ok(Separated { separation: filter.apply(separator.push(frame.picture(), frame.time)?), frame })
        });
        for (name, sink) in &mut sinks {
            items = pipeline.stage(name, items, |item| sink.write(&item).map(|()| item));
        }
        items.try_for_each(|item| {
            let item = item?;
            preview.iter_mut().try_for_each(|preview| preview.offer(&item))?;
            let Separated { frame, separation } = item;
            let [time, share] = [frame.time, log.add(&frame, &separation)].map(|value| format!("{value:.6}"));
            let Motion { x, y, roll, zoom, .. } = separation.motion;
            // Adding 0 turns -0 into 0.
            let camera =
                [(x, 1e2), (y, 1e2), (roll, 1e3), (zoom, 1e5)].map(|(it, steps)| (it * steps).round() / steps + 0.0);
            table.row((frame.number, time, share, separation.rank, separation.event, camera))?;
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
    endings.extend(
        preview.map(|preview| preview.finish(separator.panorama().unwrap_or_else(|| separator.plate()).picture())),
    );
    Ok((log, endings.into_iter().filter_map(Result::err).collect()))
}
