//! A chain of FFmpeg filters with one input and one output.

use std::ops::DerefMut;

use ffmpeg_next::{Error, Frame, ffi, filter, frame};

pub struct Graph(filter::Graph);

impl Graph {
    /// Builds `chain`, in FFmpeg's own notation, for frames like `sample`.
    pub fn new(sample: &frame::Video, chain: &str) -> Result<Self, Error> {
        let format = ffi::AVPixelFormat::from(sample.format()) as i32;
        let mut source = format!(
            "video_size={}x{}:pix_fmt={format}:time_base=1/25:pixel_aspect=1/1",
            sample.width(),
            sample.height()
        );
        // From FFmpeg 7, filters agree on the matrix and range beforehand and do not read them off each frame.
        if filter::version() >> 16 >= 10 {
            let matrix = ffi::AVColorSpace::from(sample.color_space()) as i32;
            source += &format!(":colorspace={matrix}:range={}", ffi::AVColorRange::from(sample.color_range()) as i32);
        }
        Self::build(["buffer", "buffersink"], &source, chain)
    }

    /// The same for sound, whose timestamps count its samples.
    pub fn for_sound(sample: &frame::Audio, chain: &str) -> Result<Self, Error> {
        let layout = match sample.channel_layout().bits() {
            0 => format!("{}c", sample.channels()),
            channels => format!("{channels:#x}"),
        };
        let (rate, format) = (sample.rate(), sample.format().name());
        let source = format!("sample_rate={rate}:time_base=1/{rate}:sample_fmt={format}:channel_layout={layout}");
        Self::build(["abuffer", "abuffersink"], &source, chain)
    }

    fn build([first, last]: [&str; 2], source: &str, chain: &str) -> Result<Self, Error> {
        let mut graph = filter::Graph::new();
        graph.add(&filter::find(first).ok_or(Error::FilterNotFound)?, "in", source)?;
        graph.add(&filter::find(last).ok_or(Error::FilterNotFound)?, "out", "")?;
        graph.output("in", 0)?.input("out", 0)?.parse(chain)?;
        graph.validate()?;
        Ok(Self(graph))
    }

    /// Filters `frame`, or with `None` the frames held back, and gives those that are ready to `take`.
    pub fn run<F>(&mut self, frame: Option<F>, mut take: impl FnMut(F)) -> Result<(), Error>
    where
        F: DerefMut<Target = Frame> + From<Frame>,
    {
        let (mut source, mut sink) = self.0.get("in").zip(self.0.get("out")).ok_or(Error::FilterNotFound)?;
        match frame {
            Some(frame) => source.source().add(&frame)?,
            None => source.source().flush()?,
        }
        loop {
            let mut filtered = F::from(super::ffi::empty_frame());
            match sink.sink().frame(&mut filtered) {
                Ok(()) => take(filtered),
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
                Err(cause) => return Err(cause),
            }
        }
    }
}

/// The `scale` filter's flags for frames of this `width`. It takes RGB's chroma from pairs of pixels, and FFmpeg 5 would
/// pair an odd last one with whatever lies after it.
pub fn scale_flags(width: usize) -> &'static str {
    if width.is_multiple_of(2) { "flags=bilinear" } else { "flags=bilinear+full_chroma_inp" }
}
