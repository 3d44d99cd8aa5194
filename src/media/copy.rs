//! Packets into a file as they are.

use std::path::{Path, PathBuf};

use ffmpeg_next::codec::{Id, Parameters};
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::format::stream::StreamMut;
use ffmpeg_next::{Dictionary, Error, format};

use super::packets::{Coded, Streams};
use super::{GrowingFile, ffi};
use crate::Result;
use crate::error::At;

/// The containers of clips, with their extensions.
pub const CLIP_KINDS: [(&str, &str); 3] = [("mp4", "mp4"), ("matroska", "mkv"), ("nut", "nut")];
const IN_MP4: [Id; 4] = [Id::H264, Id::HEVC, Id::AV1, Id::MPEG4];
/// Seconds of a durable clip that are forced to disk at a time.
const FRAGMENT: f64 = 1.0;

/// A stream of an output that takes packets as they are.
pub struct CopiedStream {
    index: usize,
    last: i64,
}

impl CopiedStream {
    pub fn add<'a>(output: &'a mut Output, parameters: &Parameters) -> Result<(Self, StreamMut<'a>), Error> {
        let mut stream = output.add_stream(Id::None)?;
        stream.set_parameters(parameters.clone());
        stream.set_time_base((1, 90_000));
        ffi::clear_codec_tag(&mut stream);
        Ok((Self { index: stream.index(), last: i64::MIN }, stream))
    }

    /// Writes a packet to an output that begins at `origin` seconds. What is shown before that is left out.
    pub fn write(&mut self, output: &mut Output, coded: &Coded, origin: f64) -> Result<(), Error> {
        let unit = f64::from(output.stream(self.index).ok_or(Error::StreamNotFound)?.time_base());
        let [decoded, shown, duration] =
            [coded.decoded - origin, coded.shown - origin, coded.duration].map(|it| (it / unit).round() as i64);
        if shown < 0 || (coded.is_sound && decoded <= self.last) {
            return Ok(());
        }
        // A picture out of order is still needed by those that follow.
        self.last = decoded.min(shown).max(self.last + 1);
        let mut packet = coded.packet.clone();
        packet.set_stream(self.index);
        packet.set_dts(Some(self.last));
        packet.set_pts(Some(shown.max(self.last)));
        packet.set_duration(duration);
        packet.write_interleaved(output)
    }
}

/// A stretch of a source, from a keyframe on, with its sound.
pub struct ClipWriter {
    path: PathBuf,
    file: GrowingFile,
    output: Output,
    video: CopiedStream,
    sound: Option<CopiedStream>,
    origin: f64,
    /// When it was last forced to disk, if it is to be as it grows.
    synced: Option<f64>,
}

impl Streams {
    fn clip_kind(&self) -> (&'static str, &'static str) {
        match self.video.id() {
            id if IN_MP4.contains(&id) => CLIP_KINDS[0],
            id if id != Id::RAWVIDEO && ffi::can_hold(c"matroska", id) => CLIP_KINDS[1],
            _ => CLIP_KINDS[2],
        }
    }

    pub fn clip_extension(&self) -> &'static str {
        self.clip_kind().1
    }
}

impl ClipWriter {
    /// For packets that begin with these, or `None` if they have no keyframe. A `durable` clip plays however it is cut off.
    pub fn create<'a>(
        path: &Path,
        streams: &Streams,
        mut first: impl Iterator<Item = &'a Coded>,
        durable: bool,
    ) -> Result<Option<Self>> {
        let Some(origin) = first.find(|coded| coded.is_keyframe()).map(|keyframe| keyframe.shown) else {
            return Ok(None);
        };
        let file = GrowingFile::create(path)?;
        let open = || {
            let mut output =
                format::output_to_stream(StreamIo::from_write_seek(file.clone())?, None, Some(streams.clip_kind().0))?;
            let (video, mut stream) = CopiedStream::add(&mut output, &streams.video)?;
            ffi::declare_aspect(&mut stream, streams.pixel_aspect);
            streams.display_matrix.iter().for_each(|matrix| ffi::declare_display_matrix(&mut stream, matrix));
            let sound =
                streams.sound.as_ref().map(|sound| CopiedStream::add(&mut output, sound).map(|it| it.0)).transpose()?;
            let fragments = [("frag_duration", "1000000"), ("cluster_time_limit", "1000"), ("flush_packets", "1")];
            let options = fragments.into_iter().filter(|_| durable).chain([("max_interleave_delta", "1000000")]);
            output.write_header_with(Dictionary::from_iter(options))?;
            Ok::<_, Error>(Self {
                path: path.to_owned(),
                file,
                output,
                video,
                sound,
                origin,
                synced: durable.then_some(origin),
            })
        };
        open().at(path, "write").map(Some)
    }

    pub fn write(&mut self, coded: &Coded) -> Result<()> {
        let stream = if coded.is_sound { self.sound.as_mut() } else { Some(&mut self.video) };
        stream.map_or(Ok(()), |stream| stream.write(&mut self.output, coded, self.origin)).at(&self.path, "write")?;
        if let Some(synced) = self.synced.as_mut().filter(|synced| coded.decoded > **synced + FRAGMENT) {
            *synced = coded.decoded;
            self.file.sync()?;
        }
        self.file.check()
    }

    pub fn finish(mut self) -> Result<()> {
        let ended = self.output.write_trailer().at(&self.path, "write");
        // Where `finish` would remove a file that it cannot complete, a durable one still plays.
        ended.and(if self.synced.is_some() { self.file.sync() } else { self.file.finish() })
    }
}
