//! Reaching a late frame without decoding those before it.
//!
//! Seeking would lose count of the frames. Their packets are read and counted instead, which costs next to nothing.

use ffmpeg_next::codec::Id;
use ffmpeg_next::frame;

use super::clock::Clock;
use super::demux::{Demuxer, MOST_HELD};
use super::ffi;

/// Codecs whose packets each hold one progressive frame.
const COUNTABLE: [Id; 7] = [Id::H264, Id::HEVC, Id::VP9, Id::AV1, Id::MJPEG, Id::PRORES, Id::FFV1];

/// Whether a frame, given by its number and time, is before those that are wanted.
pub type Early<'a> = &'a dyn Fn(u64, f64) -> bool;

/// Where an exact seek ended.
pub struct Landing {
    pub frame: frame::Video,
    /// How many frames came before it, and the clock after them.
    pub passed: u64,
    pub clock: Clock,
}

/// Takes a `demuxer` that is still at its start to a late frame that is `early`. `first` is its first frame.
///
/// It stops where timestamps are missing or out of order, and gives `None` if the count is in any doubt.
pub fn seek_exactly(demuxer: &mut Demuxer, first: &frame::Video, mut clock: Clock, early: Early) -> Option<Landing> {
    let first = first.pts().filter(|_| COUNTABLE.contains(&demuxer.codec()) && !first.is_interlaced())?;
    clock.tick(Some(first));
    if demuxer.unfed.len() != 1 || demuxer.dropped > 0 {
        return None;
    }

    // Decoding resumes at the last keyframe but one, as some take until the next to give whole pictures.
    let (mut later, mut resume, mut latest, mut since_latest) = (Vec::new(), i64::MIN, first, 0);
    while let Some(packet) = demuxer.read() {
        let (stamp, is_key) = (packet.pts().filter(|&stamp| stamp > resume), packet.is_key());
        let is_shown = !ffi::is_discarded(&packet);
        demuxer.unfed.push_back(packet);
        since_latest += 1;
        // An edit list has the decoder run through frames that it then drops.
        if !is_shown && since_latest < MOST_HELD {
            continue;
        }
        let is_early = |&stamp: &i64| early(later.len() as u64 + 2, clock.foresee(later.len() + 1, stamp));
        let Some(stamp) = stamp.filter(is_early).filter(|_| since_latest < MOST_HELD) else { break };
        later.extend((stamp > first).then_some(stamp));
        if is_key && stamp > latest {
            demuxer.unfed.drain(..demuxer.unfed.len().saturating_sub(since_latest + 1));
            (resume, latest, since_latest) = (latest, stamp, 0);
        }
    }
    if resume <= first || demuxer.damaged {
        return None;
    }

    let frame = std::iter::from_fn(|| demuxer.next()).find(|frame| frame.pts().is_none_or(|stamp| stamp >= resume))?;
    later.sort_unstable();
    let between = later.binary_search(&frame.pts().filter(|&stamp| stamp <= latest)?).ok()?;
    later[..between].iter().for_each(|&stamp| _ = clock.tick(Some(stamp)));
    let passed = between as u64 + 1;
    let sure = later.is_sorted_by(|a, b| a < b) && early(passed + 1, clock.foresee(1, later[between]));
    sure.then_some(Landing { frame, passed, clock })
}
