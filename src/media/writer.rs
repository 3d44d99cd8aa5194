//! Videos out, with the source's size, timestamps, pixel shape, colours and sound.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ffmpeg_next::codec;
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::format::{self, Pixel};
use ffmpeg_next::{Dictionary, Error, Packet, Rational, color, encoder, frame};
use itertools::izip;

use super::clock::LONGEST_STEP;
use super::copy::CopiedStream;
use super::graph::Graph;
use super::{Coded, Format, Frame, GrowingFile, Streams, ffi};
use crate::Result;
use crate::error::At;
use crate::scene::{Canvas, Mask};

/// A plain MP4 keeps an index of every frame in memory until it ends. Past this many it is written in fragments.
const MOST_INDEXED_FRAMES: u64 = 20_000;
/// Matroska keeps an index of its keyframes in memory too, so only one mask in this many is called one.
const MASKS_PER_KEYFRAME: u64 = 250;

/// How a video is encoded.
#[derive(Clone, Copy)]
pub enum Codec {
    /// H.264 in MP4, at a fixed quantiser; 0 is lossless.
    H264 { quantiser: u8 },
    /// ProRes 4444 in QuickTime, with transparency.
    Transparent,
    /// The mask alone, as one-bit PNG in Matroska.
    Mask,
}

pub struct VideoWriter {
    path: PathBuf,
    file: GrowingFile,
    output: Output,
    encoder: encoder::video::Encoder,
    /// What is drawn on, and the filter to the encoder's pixel format if that is another.
    frame: frame::Video,
    conversion: Option<Graph>,
    format: Format,
    /// The last frame's ticks in the source and in this video, which starts at 0.
    last: Option<(i64, i64)>,
    /// How long the last frame is shown for.
    step: i64,
    written: u64,
    /// With the packets that are ahead of the pictures.
    sound: Option<(CopiedStream, VecDeque<Arc<Coded>>)>,
}

impl VideoWriter {
    pub fn create(path: &Path, format: &Format, codec: Codec, sound: Option<&Streams>, threads: usize) -> Result<Self> {
        let (width, height) = (format.size.0 as u32, format.size.1 as u32);
        let [even_width, even_height] = [width, height].map(|side| side.next_multiple_of(2));
        let (name, container, (width, height), drawn, encoded, options) = match codec {
            Codec::H264 { quantiser } => {
                // A fixed quantiser spares x264 its look-ahead.
                let options = Dictionary::from_iter([("preset", "ultrafast"), ("qp", &quantiser.to_string())]);
                ("libx264", "mp4", (even_width, even_height), Pixel::YUV420P, Pixel::YUV420P, options)
            }
            Codec::Transparent => {
                // Profile 4 is 4444.
                let options = Dictionary::from_iter([("profile", "4")]);
                ("prores_aw", "mov", (even_width, height), Pixel::YUVA420P, Pixel::YUVA444P10LE, options)
            }
            Codec::Mask => {
                let options = Dictionary::from_iter([("compression_level", "4"), ("pred", "up")]);
                ("png", "matroska", (width, height), Pixel::MonoBlack, Pixel::MonoBlack, options)
            }
        };

        let missing = || crate::Error::file(path, format!("this FFmpeg has no {name} encoder; install one that has"));
        let codec = encoder::find_by_name(name).ok_or_else(missing)?;
        let file = GrowingFile::create(path)?;
        let open = || {
            let mut context = codec::Context::new_with_codec(codec);
            context.set_threading(ffi::frame_threads(threads));
            context.set_flags(codec::Flags::GLOBAL_HEADER);
            let mut encoder = context.encoder().video()?;
            encoder.set_width(width);
            encoder.set_height(height);
            encoder.set_format(encoded);
            describe(&mut encoder, format);
            let encoder = encoder.open_with(options)?;

            let mut output = format::output_to_stream(StreamIo::from_write_seek(file.clone())?, None, Some(container))?;
            let mut stream = output.add_stream_with(&encoder)?;
            stream.set_time_base(format.timing.time_base());
            ffi::declare_aspect(&mut stream, format.pixel_aspect);
            let sound = sound.and_then(|streams| streams.sound.as_ref());
            let sound = sound
                .map(|sound| CopiedStream::add(&mut output, sound).map(|it| (it.0, VecDeque::new())))
                .transpose()?;
            let long = format.expected_frames.is_none_or(|count| count > MOST_INDEXED_FRAMES);
            let flags =
                if long && container == "mp4" { "frag_keyframe+empty_moov+default_base_moof" } else { "write_colr" };
            output
                .write_header_with(Dictionary::from_iter([("movflags", flags), ("max_interleave_delta", "1000000")]))?;

            // ProRes takes its colour tags from the frame.
            let frame = format.frame(drawn, width, height);
            let conversion = (drawn != encoded).then(|| Graph::new(&frame, "format=yuva444p10le")).transpose()?;
            let (path, format, step) = (path.to_owned(), format.clone(), format.timing.step);
            Ok::<_, Error>(Self {
                path,
                file,
                output,
                encoder,
                frame,
                conversion,
                format,
                last: None,
                step,
                written: 0,
                sound,
            })
        };
        open().at(path, "write")
    }

    /// Encodes a picture in place of the `source` frame: its `mask`, or what `draw` draws, as the codec holds them.
    /// With transparency, `draw` is given that plane too.
    pub fn write(
        &mut self,
        source: &Frame,
        mask: &Mask,
        draw: impl FnOnce(&mut Canvas, Option<(&mut [u8], usize)>),
    ) -> Result<()> {
        let ((width, height), ticks) = (self.format.size, source.ticks);
        let encode = || {
            let mut planes = ffi::planes_mut(&mut self.frame)?;
            if let [(bits, stride)] = &mut planes[..] {
                izip!(bits.chunks_mut(*stride), mask.to_bits().chunks(width.div_ceil(8)))
                    .for_each(|(row, packed)| row[..packed.len()].copy_from_slice(packed));
            }
            let opacity = (planes.len() == 4).then(|| planes.pop()).flatten();
            if let Ok(planes) = planes.try_into() {
                let mut canvas = Canvas { width, height, planes };
                draw(&mut canvas, opacity);
                repeat_odd_edges(&mut canvas);
            }
            let own = self.last.map_or(0, |(before, own)| {
                self.step = (ticks - before).min(self.format.timing.step);
                own + (ticks - before).min(LONGEST_STEP)
            });
            self.frame.set_pts(Some(self.last.insert((ticks, own)).1));
            let mut converted = None;
            if let Some(graph) = &mut self.conversion {
                graph.run(Some(self.frame.clone()), |frame| converted = Some(frame))?;
            }
            self.encoder.send_frame(converted.as_ref().unwrap_or(&self.frame))?;
            self.drain().and_then(|()| self.copy_sound(&source.packets))
        };
        encode().at(&self.path, "write").and(self.file.check())
    }

    /// Writes the sound up to the end of the last frame, and holds the rest of these `packets`.
    fn copy_sound(&mut self, packets: &[Arc<Coded>]) -> Result<(), Error> {
        let Some(((stream, ahead), (ticks, own))) = self.sound.as_mut().zip(self.last) else { return Ok(()) };
        ahead.extend(packets.iter().filter(|coded| coded.is_sound).cloned());
        let [origin, end] = [ticks - own, ticks + self.step].map(|ticks| self.format.timing.seconds(ticks));
        let due = ahead.iter().take_while(|coded| coded.decoded < end).count();
        ahead.drain(..due).try_for_each(|coded| stream.write(&mut self.output, &coded, origin))
    }

    /// Writes the frames held back, the sound among the `last` packets, and the index.
    pub fn finish(&mut self, last: &[Arc<Coded>]) -> Result<()> {
        let done = self.encoder.send_eof().and_then(|()| self.drain()).and_then(|()| self.copy_sound(last));
        let done = done.and_then(|()| self.output.write_trailer());
        done.at(&self.path, "write").and(self.file.finish())
    }

    fn drain(&mut self) -> Result<(), Error> {
        let stream_base = self.output.stream(0).ok_or(Error::StreamNotFound)?.time_base();
        loop {
            let mut packet = Packet::empty();
            match self.encoder.receive_packet(&mut packet) {
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
                received => received?,
            }
            if self.frame.format() == Pixel::MonoBlack && !self.written.is_multiple_of(MASKS_PER_KEYFRAME) {
                packet.set_flags(codec::packet::Flags::empty());
            }
            self.written += 1;
            packet.set_duration(self.step);
            packet.rescale_ts(self.format.timing.time_base(), stream_base);
            packet.write_interleaved(&mut self.output)?;
        }
    }
}

fn describe(encoder: &mut encoder::video::Video, format: &Format) {
    encoder.set_time_base(format.timing.time_base());
    encoder.set_frame_rate(Some(Rational(format.timing.ticks_per_second, format.timing.step as i32).reduce()));
    encoder.set_aspect_ratio(format.pixel_aspect);
    if encoder.format() == Pixel::MonoBlack {
        return encoder.set_color_range(color::Range::JPEG);
    }
    encoder.set_color_range(color::Range::MPEG);
    encoder.set_colorspace(format.colour.matrix);
    encoder.set_color_primaries(format.colour.primaries);
    encoder.set_color_transfer_characteristic(format.colour.transfer);
}

/// Where a codec needs an even side, an odd one gains a copy of its last pixels.
fn repeat_odd_edges(canvas: &mut Canvas) {
    let (width, height, (luma, stride)) = (canvas.width, canvas.height, &mut canvas.planes[0]);
    if width % 2 == 1 && *stride > width {
        luma.chunks_mut(*stride).for_each(|row| row[width] = row[width - 1]);
    }
    if luma.len() > height * *stride {
        luma.copy_within((height - 1) * *stride..height * *stride, height * *stride);
    }
}
