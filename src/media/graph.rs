//! A chain of FFmpeg filters with one input and one output.

use ffmpeg_next::{Error, ffi, filter, frame};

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
        let mut graph = filter::Graph::new();
        graph.add(&filter::find("buffer").ok_or(Error::FilterNotFound)?, "in", &source)?;
        graph.add(&filter::find("buffersink").ok_or(Error::FilterNotFound)?, "out", "")?;
        graph.output("in", 0)?.input("out", 0)?.parse(chain)?;
        graph.validate()?;
        Ok(Self(graph))
    }

    /// Filters `frame`, or with `None` the frames held back, and gives those that are ready to `take`.
    pub fn run(&mut self, frame: Option<frame::Video>, mut take: impl FnMut(frame::Video)) -> Result<(), Error> {
        let (mut source, mut sink) = self.0.get("in").zip(self.0.get("out")).ok_or(Error::FilterNotFound)?;
        match frame {
            Some(frame) => source.source().add(&frame)?,
            None => source.source().flush()?,
        }
        loop {
            let mut filtered = frame::Video::empty();
            match sink.sink().frame(&mut filtered) {
                Ok(()) => take(filtered),
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
                Err(cause) => return Err(cause),
            }
        }
    }
}
