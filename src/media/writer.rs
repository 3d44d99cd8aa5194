//! Videos out, with the source's size, timestamps, pixel shape and colours.

use std::fs::File;
use std::path::{Path, PathBuf};

use ffmpeg_next::codec::{self, threading};
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::format::{self, Pixel};
use ffmpeg_next::{Dictionary, Error, Packet, Rational, color, encoder, frame};

use super::{Format, ffi};
use crate::Result;
use crate::error::At;
use crate::scene::Canvas;

/// A plain MP4 keeps an index of every frame in memory until it ends. Past this many it is written in fragments.
const MOST_INDEXED_FRAMES: u64 = 20_000;

/// How a video is encoded.
#[derive(Clone, Copy)]
pub enum Codec {
    /// H.264 in MP4, at a fixed quantiser; 0 is lossless.
    H264 { quantiser: u8 },
}

pub struct VideoWriter {
    path: PathBuf,
    output: Output,
    encoder: encoder::video::Encoder,
    frame: frame::Video,
    format: Format,
    /// The ticks of the first frame, where the video starts.
    origin: Option<i64>,
}

impl VideoWriter {
    pub fn create(path: &Path, format: &Format, codec: Codec, threads: usize) -> Result<Self> {
        let Codec::H264 { quantiser } = codec;
        // A fixed quantiser spares x264 its look-ahead, a third of its time at this preset.
        let options = [("preset", "ultrafast"), ("qp", &quantiser.to_string())];
        let (name, container, pixels) = ("libx264", "mp4", Pixel::YUV420P);
        let (width, height) = (format.size.0.next_multiple_of(2) as u32, format.size.1.next_multiple_of(2) as u32);

        let missing = || crate::Error::file(path, format!("this FFmpeg has no {name} encoder; install one that has"));
        let codec = encoder::find_by_name(name).ok_or_else(missing)?;
        let file = File::create(path).at(path, "create")?;
        let open = || {
            let mut context = codec::Context::new_with_codec(codec);
            context
                .set_threading(threading::Config { count: threads, ..threading::Config::kind(threading::Type::Frame) });
            context.set_flags(codec::Flags::GLOBAL_HEADER);
            let mut encoder = context.encoder().video()?;
            encoder.set_width(width);
            encoder.set_height(height);
            encoder.set_format(pixels);
            describe(&mut encoder, format);
            let encoder = encoder.open_with(Dictionary::from_iter(options))?;

            let mut output = format::output_to_stream(StreamIo::from_write_seek(file)?, None, Some(container))?;
            let mut stream = output.add_stream_with(&encoder)?;
            stream.set_time_base(format.timing.time_base());
            let mut options = Dictionary::from_iter([("movflags", "write_colr")]);
            if format.expected_frames.is_none_or(|count| count > MOST_INDEXED_FRAMES) {
                options.set("movflags", "frag_keyframe+empty_moov+default_base_moof");
            }
            output.write_header_with(options)?;
            Ok::<_, Error>((output, encoder))
        };
        let (output, encoder) = open().at(path, "write")?;
        let frame = frame::Video::new(pixels, width, height);
        Ok(Self { path: path.to_owned(), output, encoder, frame, format: format.clone(), origin: None })
    }

    /// Encodes what `draw` draws, to be shown at `ticks`.
    pub fn write(&mut self, ticks: i64, draw: impl FnOnce(&mut Canvas)) -> Result<()> {
        let (width, height) = self.format.size;
        let encode = || {
            let planes = ffi::planes_mut(&mut self.frame)?.try_into().map_err(|_| Error::Bug)?;
            let mut canvas = Canvas { width, height, planes };
            draw(&mut canvas);
            repeat_odd_edges(&mut canvas);
            self.frame.set_pts(Some(ticks - *self.origin.get_or_insert(ticks)));
            self.encoder.send_frame(&self.frame)?;
            self.drain()
        };
        encode().at(&self.path, "write")
    }

    /// Writes the frames held back and the index.
    pub fn finish(&mut self) -> Result<()> {
        let done = self.encoder.send_eof().and_then(|()| self.drain()).and_then(|()| self.output.write_trailer());
        done.at(&self.path, "write")
    }

    fn drain(&mut self) -> Result<(), Error> {
        let stream_base = self.output.stream(0).ok_or(Error::StreamNotFound)?.time_base();
        loop {
            let mut packet = Packet::empty();
            match self.encoder.receive_packet(&mut packet) {
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
                received => received?,
            }
            packet.set_duration(self.format.timing.step);
            packet.rescale_ts(self.format.timing.time_base(), stream_base);
            packet.write(&mut self.output)?;
        }
    }
}

fn describe(encoder: &mut encoder::video::Video, format: &Format) {
    encoder.set_time_base(format.timing.time_base());
    encoder.set_frame_rate(Some(Rational(format.timing.ticks_per_second, format.timing.step as i32).reduce()));
    encoder.set_aspect_ratio(format.pixel_aspect);
    encoder.set_color_range(color::Range::MPEG);
    encoder.set_colorspace(format.colour.matrix);
    encoder.set_color_primaries(format.colour.primaries);
    encoder.set_color_transfer_characteristic(format.colour.transfer);
}

/// H.264 needs even sides, so an odd one gains a copy of its last pixels.
fn repeat_odd_edges(canvas: &mut Canvas) {
    let (width, height, (luma, stride)) = (canvas.width, canvas.height, &mut canvas.planes[0]);
    if width % 2 == 1 && *stride > width {
        luma.chunks_mut(*stride).for_each(|row| row[width] = row[width - 1]);
    }
    if luma.len() > height * *stride {
        luma.copy_within((height - 1) * *stride..height * *stride, height * *stride);
    }
}
