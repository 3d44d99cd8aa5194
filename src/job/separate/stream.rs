//! Every frame down the pipeline: decode, analyse, then each output in turn.

use crate::error::refuse;
use crate::job::footage::analysis::{Analysed, Analyser};
use crate::job::footage::clip::Clip;
use crate::job::footage::region_filter::RegionFilter;
use crate::job::footage::tally::Tally;
use crate::job::output::folder::Folder;
use crate::job::output::table::Table;
use crate::job::pipeline::Stream;
use crate::job::sinks::{FRAME_LOG, Findings, Outlet};
use crate::job::{Output, Progress};
use crate::media::Reader;
use crate::scene::{Motion, Separator};
use crate::{Error, Result};

/// Room that is kept on the disk, to end the videos and write the report with if it fills.
const RESERVE: (&str, usize) = (".reserve", 2 << 20);
const COLUMNS: &str = "frame,time,foreground,rank,event,camera_x,camera_y,camera_roll,camera_zoom";

/// Returns the tally of the frames that are in every output, what was counted, and what went wrong after them, if anything.
pub fn stream(
    clip: &Clip,
    reader: &mut Reader,
    separator: Separator,
    folder: &Folder,
) -> Result<(Tally, Findings, Vec<Error>)> {
    let (settings, control) = (clip.settings, clip.control);
    let total = clip.expected_frames(reader);
    let mut format = reader.format().clone();
    format.expected_frames = total;

    let wants_clips = settings.wants(&[Output::Clips]);
    let streams =
        settings.outputs.iter().any(|output| output.has_sound()).then(|| reader.keep_packets(wants_clips)).flatten();
    if wants_clips && streams.is_none() {
        refuse!(clip.path(), "clips are cut from a video, and it is pictures; leave clips out of `outputs`");
    }
    let mut sinks = Outlet { folder, format: &format, settings, threads: control.threads }.sinks(streams)?;
    let (mut table, mut tally) = (Table::create(folder.file(FRAME_LOG), COLUMNS)?, Tally::default());
    let mut numbers = 1u64..;
    let namer = Box::new(|_| format!("{:06}", numbers.next().unwrap_or(0)));
    let mut analyser = Analyser::new(separator, settings, RegionFilter::new(settings, format.size)?, namer);

    // With less room than this, the run goes as far as it can.
    let _ = folder.write(RESERVE.0, vec![0; RESERVE.1]);

    let streamed = std::thread::scope(|scope| {
        let pipeline = clip.pipeline(scope, format.size);
        let frames = pipeline.source("decode", clip.frames(reader));
        let analysed = pipeline.stage("analyse", frames, |frame| analyser.push(frame));
        let mut items: Stream<Analysed> = Box::new(analysed.filter_map(Result::transpose));
        for (name, sink) in &mut sinks {
            items = pipeline.stage(name, items, |item| sink.write(&item).map(|()| item));
        }
        items.try_for_each(|item| {
            let Analysed { frame, skipped, separation, .. } = item?;
            tally.repeat(skipped);
            let [time, share] = [frame.time, tally.add(&frame, &separation)].map(|value| format!("{value:.6}"));
            let Motion { x, y, roll, zoom, .. } = separation.motion;
            // Adding 0 turns -0 into 0.
            let camera =
                [(x, 1e2), (y, 1e2), (roll, 1e3), (zoom, 1e5)].map(|(it, steps)| (it * steps).round() / steps + 0.0);
            table.row((frame.number, time, share, separation.rank, separation.event, camera))?;
            (control.progress)(Progress { task: "separating", done: tally.frames, total });
            Ok::<_, Error>(())
        })
    });

    let _ = std::fs::remove_file(folder.file(RESERVE.0));
    if tally.frames == 0 {
        return Err(streamed.err().unwrap_or_else(|| clip.no_frames(reader)));
    }
    tally.repeat(if streamed.is_ok() { analyser.skipped } else { 0 });
    let (ending, mut findings) = (analyser.finish(reader.last_packets()), Findings::default());
    let mut endings = vec![streamed, table.finish()];
    endings.extend(sinks.iter_mut().map(|(_, sink)| sink.finish(&ending, &mut findings)));
    Ok((tally, findings, endings.into_iter().filter_map(Result::err).collect()))
}
