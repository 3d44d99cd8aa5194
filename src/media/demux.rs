//! The frames of a container's main video stream, as its decoder gives them.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use ffmpeg_next::codec::{self, packet};
use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::{Disposition, Stream};
use ffmpeg_next::{Dictionary, Error, Packet, Rational, decoder, format, frame, media};

use super::camera::Watchdog;
use super::clock::{Clock, DEFAULT_RATE};
use super::holes::Holes;
use super::sound::Sound;
use super::{check_size, ffi, past_the_limit};

/// A smaller frame decodes faster than threads can pass it on.
const PIXELS_PER_THREAD: usize = 120_000;
/// More decoding threads than this cost memory and gain nothing.
pub const MOST_THREADS: usize = 8;
/// The formats that have no timestamps, and so on a camera are timed by their arrival.
const UNTIMED: [&str; 3] = ["mpjpeg", "mjpeg", "jpeg_pipe"];
/// Reading gives up after this many errors in a row.
const MOST_FAILURES: usize = 1000;
/// Keyframes further apart than this are not waited for, since the packets between them are held.
pub const MOST_HELD: usize = 2000;
/// No frame is stored further than this from its place in time.
pub const MOST_REORDERED: usize = 32;
const SURVEYED: u64 = 200;
/// What FFmpeg draws as video, though it is text or an icon.
const NO_FOOTAGE: [&str; 7] = ["image2", "ico", "tty", "bin", "xbin", "adf", "idf"];

pub struct Demuxer {
    input: Input,
    decoder: decoder::Video,
    /// Whether the decoder has logged an error. It points here, so this must be dropped after it.
    complained: Arc<AtomicBool>,
    holes: Holes,
    pub watchdog: Option<Watchdog>,
    /// When it was opened, if its packets are timed by their arrival.
    opened: Option<Instant>,
    stream: usize,
    sound: Option<usize>,
    /// The latest packets of pictures that the decoder has had, and of sound, for the reader to take.
    pub fed: VecDeque<Packet>,
    pub heard: VecDeque<Packet>,
    /// The byte at which the last packet ended, and when that is decoded.
    consumed: u64,
    last_dts: i64,
    /// The timestamps of the first packets, until the first frame shows which of them were dropped.
    opening: Vec<i64>,
    /// The frames that could not be decoded because the stream starts after their keyframe.
    pub dropped: usize,
    /// Packets that were read ahead, for the decoder to take first.
    pub unfed: VecDeque<Packet>,
    /// The packets read so far, and the keyframes among the first [`SURVEYED`].
    pub packets: u64,
    keyframes: u64,
    started: bool,
    ended: bool,
    /// Whether anything has been lost or patched up since this was last cleared.
    pub damaged: bool,
}

impl Demuxer {
    /// Opens the bytes of `io`, which `holes` watches. The `path` only hints at their format.
    pub fn open(io: StreamIo, holes: Holes, path: &Path, threads: usize) -> Result<Self, String> {
        // A playlist may name other files, but never the network; and a percent sign in a name is no pattern.
        let options = Dictionary::from_iter([("protocol_whitelist", "file"), ("pattern_type", "none")]);
        ffi::size_refused();
        let input = format::input_from_stream(io, Some(&format!("file:{}", path.display())), Some(options));
        let input = input.map_err(|cause| {
            too_large().unwrap_or(format!(
                "it is not a video that FFmpeg can read, or is an MP4 cut off before its index ({cause})"
            ))
        })?;
        Self::of(input, holes, threads, None)
    }

    /// A camera's comes with a `watchdog`.
    pub fn of(input: Input, holes: Holes, threads: usize, watchdog: Option<Watchdog>) -> Result<Self, String> {
        if !["mpegts", "h264", "hevc"].contains(&input.format().name()) {
            holes.ignore();
        }

        let is_video = |stream: &Stream| {
            stream.parameters().medium() == media::Type::Video
                && !stream.disposition().contains(Disposition::ATTACHED_PIC)
        };
        let best = input.streams().best(media::Type::Video).filter(is_video);
        let stream = best.or_else(|| input.streams().find(is_video)).ok_or("it has no video stream")?;
        let (width, height) = ffi::declared_size(&stream);
        match width * height {
            0 => too_large().map_or(Ok(()), Err)?,
            _ => check_size((width, height))?,
        }

        let complained = Arc::default();
        let open = || {
            let mut context = codec::Context::from_parameters(stream.parameters())?;
            context.set_threading(ffi::frame_threads(
                threads.clamp(1, MOST_THREADS).min(1 + width * height / PIXELS_PER_THREAD),
            ));
            // H.264 flags the frames that it patches up, and logs errors for much that is harmless.
            if context.id() != codec::Id::H264 {
                ffi::report_errors(&mut context, &complained);
            }
            let mut decoder = context.decoder();
            decoder.set_packet_time_base(stream.time_base());
            decoder.video()
        };
        let codec = stream.parameters().id().name();
        let decoder =
            open().map_err(|cause: Error| format!("this FFmpeg cannot decode its {codec} video ({cause})"))?;
        let mut demuxer = Self {
            stream: stream.index(),
            sound: input.streams().best(media::Type::Audio).map(|sound| sound.index()),
            fed: VecDeque::new(),
            heard: VecDeque::new(),
            opened: (watchdog.is_some() && UNTIMED.contains(&input.format().name())).then(Instant::now),
            watchdog,
            input,
            decoder,
            complained,
            holes,
            consumed: 0,
            last_dts: 0,
            opening: Vec::new(),
            dropped: 0,
            unfed: VecDeque::new(),
            packets: 0,
            keyframes: 0,
            started: false,
            ended: false,
            damaged: false,
        };
        demuxer.find_keyframe();
        Ok(demuxer)
    }

    /// Drops the packets before the first keyframe, of which some decoders would make grey frames.
    fn find_keyframe(&mut self) {
        while let Some(packet) = (self.unfed.len() < MOST_HELD).then(|| self.read()).flatten() {
            let is_key = packet.is_key();
            if is_key {
                self.dropped = self.unfed.drain(..).filter(|packet| !ffi::is_discarded(packet)).count();
            }
            self.unfed.push_back(packet);
            if is_key {
                return;
            }
        }
    }

    /// Whether it is footage, as a single picture or a text file is not.
    pub fn is_moving(&self) -> bool {
        let format = self.input.format();
        !format.name().ends_with("_pipe") && !NO_FOOTAGE.contains(&format.name())
    }

    /// The next frame that can be decoded, past any damage.
    pub fn next(&mut self) -> Option<frame::Video> {
        let mut frame = frame::Video::empty();
        let mut failures = 0;
        while failures < MOST_FAILURES {
            match self.decoder.receive_frame(&mut frame) {
                Ok(()) => {
                    ffi::clear_unknown_colours(&mut frame);
                    let complained = self.complained.swap(false, Ordering::Relaxed);
                    let is_first = !std::mem::replace(&mut self.started, true);
                    if is_first {
                        self.count_dropped(frame.pts());
                    }
                    // Frames that were dropped have had their warning.
                    self.note((frame.has_decode_errors() || complained) && !(is_first && self.dropped > 0));
                    return Some(frame);
                }
                Err(Error::Eof) => break,
                Err(Error::Other { errno: ffmpeg_next::error::EAGAIN }) if !self.ended => self.feed(),
                Err(_) => {
                    self.note(true);
                    failures += usize::from(self.ended);
                    self.feed();
                }
            }
        }
        let complained = self.complained.swap(false, Ordering::Relaxed);
        self.note(complained);
        None
    }

    /// Decodes the next keyframe among the packets with these `numbers` by itself, and nothing before it.
    pub fn next_keyframe(&mut self, numbers: Range<u64>) -> Option<frame::Video> {
        let mut frame = frame::Video::empty();
        while let Some(packet) = (self.packets + 1 < numbers.end).then(|| self.read()).flatten() {
            if packet.is_key() && self.packets >= numbers.start {
                self.decoder.flush();
                let sent = self.decoder.send_packet(&packet).and_then(|()| self.decoder.send_eof());
                if sent.and_then(|()| self.decoder.receive_frame(&mut frame)).is_ok() && !frame.has_decode_errors() {
                    ffi::clear_unknown_colours(&mut frame);
                    return Some(frame);
                }
            }
        }
        None
    }

    /// Frames that are stored after the first keyframe but shown before it need the keyframe before.
    fn count_dropped(&mut self, first: Option<i64>) {
        self.dropped += self.opening.iter().filter(|&&stamp| Some(stamp) < first).count();
    }

    pub fn keyframe_interval(&self) -> u64 {
        SURVEYED / self.keyframes.max(1)
    }

    pub fn codec(&self) -> codec::Id {
        self.decoder.id()
    }

    pub fn clock(&self) -> Clock {
        if self.is_raw() {
            return Clock::steady(self.rate());
        }
        // Players count from the first sound or picture. Sound before zero is only the encoder warming up.
        let start_of = |stream: &Stream| {
            Some(stream.start_time())
                .filter(|&start| start != i64::MIN)
                .map(|start| start as f64 * f64::from(stream.time_base()))
        };
        let sounds = self.input.streams().filter(|stream| stream.parameters().medium() == media::Type::Audio);
        let start = self
            .with_stream(start_of)
            .map(|own| sounds.filter_map(|sound| start_of(&sound)).fold(own, |first, sound| first.min(sound.max(0.0))));
        let time_base = self.with_stream(|stream| Some(stream.time_base())).unwrap_or(Rational(0, 1));
        Clock::following(time_base, start, self.rate())
    }

    /// The number of frames, going by the header.
    pub fn expected_frames(&self) -> Option<u64> {
        let counted = self.with_stream(|stream| Some(stream.frames() as f64).filter(|&count| count > 0.0));
        let count = counted.unwrap_or(self.input.duration() as f64 / 1e6 * self.rate());
        (count >= 1.0).then_some(count.round() as u64)
    }

    pub fn pixel_aspect(&self) -> Option<Rational> {
        self.with_stream(|stream| Some(ffi::declared_aspect(stream)).filter(|aspect| aspect.numerator() > 0))
    }

    /// The stream's display matrix. From FFmpeg 6.1 the decoder puts it on each frame instead.
    pub fn display_matrix(&self) -> Option<Vec<u8>> {
        self.with_stream(|stream| {
            let mut matrices = stream.side_data().filter(|side| side.kind() == packet::side_data::Type::DisplayMatrix);
            matrices.next().map(|side| side.data().to_vec())
        })
    }

    /// The seconds in a unit of the pictures' timestamps, if they have any.
    pub fn unit(&self) -> Option<f64> {
        self.with_stream(|stream| Some(stream.time_base().into())).filter(|_| !self.is_raw())
    }

    pub fn parameters(&self) -> Option<codec::Parameters> {
        self.with_stream(|stream| Some(stream.parameters().clone()))
    }

    /// The main sound, if there is any that can be decoded.
    pub fn sound(&self) -> Option<Sound> {
        Sound::new(&self.input.stream(self.sound?)?).ok()
    }

    fn rate(&self) -> f64 {
        let sane = |rate: &f64| (1e-5..=1e6).contains(rate);
        // A raw stream has no rate but the one in its codec's headers; its demuxer may report 25 regardless.
        let coded = self.decoder.frame_rate().filter(|_| self.is_raw());
        self.with_stream(|stream| {
            coded.into_iter().chain([stream.avg_frame_rate(), stream.rate()]).map(f64::from).find(sane)
        })
        .unwrap_or(DEFAULT_RATE)
    }

    fn is_raw(&self) -> bool {
        ["h264", "hevc"].contains(&self.input.format().name())
    }

    fn with_stream<T>(&self, read: impl FnOnce(&Stream) -> Option<T>) -> Option<T> {
        read(&self.input.stream(self.stream)?)
    }

    /// The stream's next packet, past any damage.
    pub fn read(&mut self) -> Option<Packet> {
        let mut failures = 0;
        // Sound alone does not keep a camera alive, and a wait for the analysis does not count against it.
        self.watchdog.iter().for_each(Watchdog::feed);
        while failures < MOST_FAILURES && !self.watchdog.as_ref().is_some_and(Watchdog::has_expired) {
            let mut packet = Packet::empty();
            ffi::demuxer_complained();
            let read = packet.read(&mut self.input);
            self.note(ffi::demuxer_complained());
            match read {
                Ok(()) if Some(packet.stream()) == self.sound && packet.size() > 0 => hold(&mut self.heard, packet),
                // An empty packet would tell the decoder that the stream has ended.
                Ok(()) if packet.stream() != self.stream || packet.size() == 0 => {}
                Ok(()) => {
                    self.consumed =
                        u64::try_from(packet.position()).map_or(self.consumed, |at| at + packet.size() as u64);
                    if let Some((opened, unit)) = self.opened.zip(self.unit()) {
                        packet.set_pts(Some((opened.elapsed().as_secs_f64() / unit) as i64));
                        packet.set_dts(packet.pts());
                    }
                    self.packets += 1;
                    self.keyframes += u64::from(packet.is_key() && self.packets <= SURVEYED);
                    self.last_dts = packet.dts().unwrap_or(0).clamp(0, i64::MAX / 4);
                    self.damaged |= self.holes.take_before(self.consumed);
                    return Some(packet);
                }
                Err(Error::Eof) => {
                    self.damaged |= self.ended_early() || self.holes.take_before(u64::MAX);
                    break;
                }
                Err(_) => (self.damaged, failures) = (true, failures + 1),
            }
        }
        None
    }

    /// For the demuxers that come to the end in silence, whatever was lost on the way.
    fn ended_early(&self) -> bool {
        match self.input.format().name() {
            "yuv4mpegpipe" => self.holes.furthest() > self.consumed,
            // A count that is wrong by far is a recorder's placeholder.
            "avi" => self
                .with_stream(|stream| Some(stream.frames()))
                .is_some_and(|count| (self.last_dts + 3..4 * self.last_dts).contains(&count)),
            _ => false,
        }
    }

    /// Gives the decoder the next packet, or tells it that there is none.
    fn feed(&mut self) {
        if self.ended {
            return;
        }
        let packet = self.unfed.pop_front().or_else(|| self.read());
        self.ended = packet.is_none();
        let shown = packet.iter().filter(|packet| !self.started && !ffi::is_discarded(packet));
        self.opening.extend(shown.filter_map(Packet::pts).take(MOST_REORDERED - self.opening.len()));
        let refused = match &packet {
            Some(packet) => self.decoder.send_packet(packet).is_err(),
            None => self.decoder.send_eof().is_err(),
        };
        // On one thread, dav1d would refuse all that follows, keyframes too.
        if refused && !self.ended && self.codec() == codec::Id::AV1 {
            self.decoder.flush();
        }
        self.note(refused || packet.as_ref().is_some_and(Packet::is_corrupt));
        packet.into_iter().for_each(|packet| hold(&mut self.fed, packet));
    }

    /// Faults before the first frame are only a stream that starts between keyframes.
    fn note(&mut self, fault: bool) {
        self.damaged |= fault && self.started;
    }
}

fn too_large() -> Option<String> {
    ffi::size_refused().then(|| past_the_limit("too large"))
}

fn hold(latest: &mut VecDeque<Packet>, packet: Packet) {
    latest.drain(..usize::from(latest.len() == MOST_HELD));
    latest.push_back(packet);
}
