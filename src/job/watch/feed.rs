//! A camera's frames as one stream with one clock, however often it drops out.

use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use crate::Error;
use crate::job::{Control, Output, Settings};
use crate::media::{Frame, Input, Reader, Streams};

/// The wait before another attempt to connect starts at the first of these, and doubles up to the second.
const WAITS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(10)];
/// A connection that gave this many frames was a good one, after which the waits start again.
const GOOD: u64 = 10;
/// A frame that has waited for this long is not analysed.
const PATIENCE: Duration = Duration::from_millis(400);
/// A source that plays this many times as fast as the clock, and these seconds more, is a recording and can wait.
const FASTER: f64 = 1.05;
const BURST: f64 = 3.0;

pub enum Arrival {
    Connected(Option<Streams>),
    /// With the time by which its analysis must begin.
    Frame(Frame, Option<Instant>),
    Lost(String),
    StillLost(Error),
}

/// Sends what arrives, from a first connection on, until the run is stopped or the input cannot come back.
pub fn feed(
    input: &dyn Input,
    first: Reader,
    settings: &Settings,
    control: &Control,
    arrivals: Sender<Arrival>,
) -> Option<()> {
    let (size, mut next, mut wait) = (first.format().size, Some(first), WAITS[0]);
    // The last frame's time, and when it came.
    let mut last = None::<(f64, Instant)>;
    while !control.stopped() {
        match next.take().map_or_else(|| input.connect(control.threads), Ok) {
            Ok(mut reader) => {
                let begin = last
                    .map_or(0.0, |(time, when)| time + when.elapsed().as_secs_f64().max(1.0 / reader.format().rate()));
                reader.go_on(begin, size);
                let streams = settings.wants(&[Output::Clips]).then(|| reader.keep_packets(true)).flatten();
                arrivals.send(Arrival::Connected(streams)).ok()?;
                let (connected, mut count) = (Instant::now(), 0);
                while let Some(Ok(mut frame)) = reader.next().filter(|_| !control.stopped()) {
                    reader.hand_over(&mut frame, true);
                    let is_live = frame.time - begin < FASTER * connected.elapsed().as_secs_f64() + BURST;
                    (last, count) = (Some((frame.time, Instant::now())), count + 1);
                    arrivals.send(Arrival::Frame(frame, is_live.then(|| Instant::now() + PATIENCE))).ok()?;
                }
                if control.stopped() || !input.can_reconnect() {
                    break;
                }
                wait = if count >= GOOD { WAITS[0] } else { wait };
                arrivals
                    .send(Arrival::Lost(
                        if reader.has_stalled() { "it stopped sending" } else { "it closed the stream" }.into(),
                    ))
                    .ok()?;
            }
            Err(error) if !control.stopped() => arrivals.send(Arrival::StillLost(error)).ok()?,
            Err(_) => {}
        }
        let until = Instant::now() + wait;
        while Instant::now() < until && !control.stopped() {
            std::thread::sleep(WAITS[0]);
        }
        wait = (2 * wait).min(WAITS[1]);
    }
    Some(())
}
