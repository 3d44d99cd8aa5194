//! Any decoded frame to the one form that the rest works in, as a player would show it.

use std::collections::VecDeque;

use ffmpeg_next::codec::Id;
use ffmpeg_next::color::{Primaries, Range, Space, TransferCharacteristic as Transfer};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Error, Rational, filter, frame};

use super::demux::Demuxer;
use super::graph::{Graph, scale_flags};
use super::levels::Window;
use super::orientation::Orientation;
use super::{Colour, ffi};

const BT709: Colour = Colour { matrix: Space::BT709, primaries: Primaries::BT709, transfer: Transfer::BT709 };

/// Brings frames to the size and colours of the first, upright, in 8-bit YUV 4:2:0 of video range.
pub struct Normaliser {
    pub size: (usize, usize),
    pub colour: Colour,
    pub pixel_aspect: Rational,
    /// The orientation of frames that declare none of their own.
    orientation: Orientation,
    /// Whether "interlaced" means two fields. In a PNG it is only the order of the pixels in the file.
    has_fields: bool,
    window: Option<Window>,
    /// The filters in use, if frames need any, and the kind of frame that they were built for.
    filters: Option<(Kind, Option<Graph>)>,
    filtered: i64,
    /// Whether to give 8-bit grey of full range in place of YUV, as labels need.
    pub grey: bool,
    pub ready: VecDeque<frame::Video>,
}

/// Everything about a frame that decides its filters.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    size: (usize, usize),
    format: Pixel,
    range: Range,
    colour: Colour,
    interlaced: bool,
    bottom_up: bool,
    orientation: Orientation,
}

impl Normaliser {
    /// `container` is where the frames come from, unless they are stills.
    pub fn new(first: &frame::Video, container: Option<&Demuxer>) -> Self {
        // A stream may say which way up it is on its first frame alone.
        let declared =
            container.and_then(|it| Orientation::of(first).or_else(|| Orientation::from_matrix(&it.display_matrix()?)));
        let orientation = declared.unwrap_or(Orientation::UPRIGHT);
        let turned = Orientation::of(first).unwrap_or(orientation).swaps_sides();
        let (width, height) = (first.width() as usize, first.height() as usize);
        let aspect = container.and_then(Demuxer::pixel_aspect).unwrap_or(first.aspect_ratio());
        let colour = colour_of(first);
        Self {
            size: if turned { (height, width) } else { (width, height) },
            pixel_aspect: if turned && aspect.numerator() > 0 { aspect.invert() } else { aspect },
            colour: match colour {
                _ if needs_tone_mapping(colour) => BT709,
                Colour { matrix: Space::RGB, .. } => Colour { matrix: Space::BT709, ..colour },
                _ => colour,
            },
            orientation,
            has_fields: container.is_some_and(|it| !matches!(it.codec(), Id::PNG | Id::APNG)),
            window: None,
            filters: None,
            filtered: 0,
            grey: false,
            ready: VecDeque::new(),
        }
    }

    /// Takes the next frame, or `None` at the end. Each comes out in `ready` once, in order, perhaps later.
    pub fn push(&mut self, frame: Option<frame::Video>) -> Result<(), Error> {
        let Some(mut frame) = frame else { return self.flush() };
        self.window = Window::follow(self.window, &frame);
        if let Some(window) = self.window {
            frame = window.apply(frame);
        }
        let deinterlacing = self.filters.as_ref().is_some_and(|(kind, _)| kind.interlaced);
        let kind = Kind {
            size: (frame.width() as usize, frame.height() as usize),
            format: frame.format(),
            range: frame.color_range(),
            colour: colour_of(&frame),
            // The deinterlacer passes progressive frames through, and needs a few rows to work with.
            interlaced: self.has_fields
                && (deinterlacing || frame.is_interlaced())
                && frame.width().min(frame.height()) >= 8,
            bottom_up: ffi::is_bottom_up(&frame),
            orientation: Orientation::of(&frame).unwrap_or(self.orientation),
        };
        if self.filters.as_ref().is_none_or(|(built_for, _)| *built_for != kind) {
            self.flush()?;
            let chain = self.chain(kind).join(",");
            self.filters = Some((kind, (!chain.is_empty()).then(|| Graph::new(&frame, &chain)).transpose()?));
        }
        self.filtered += 1;
        frame.set_pts(Some(self.filtered));
        match &mut self.filters {
            Some((_, Some(graph))) => graph.run(Some(frame), |frame| self.ready.push_back(frame))?,
            _ => self.ready.push_back(frame),
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        match self.filters.take() {
            Some((_, Some(mut graph))) => graph.run(None, |frame| self.ready.push_back(frame)),
            _ => Ok(()),
        }
    }

    fn chain(&self, kind: Kind) -> Vec<String> {
        let mut chain = Vec::new();
        if kind.interlaced {
            chain.push("bwdif=mode=send_frame:deint=interlaced".into());
        }
        let tone_mapped = needs_tone_mapping(kind.colour);
        if tone_mapped {
            if kind.colour.primaries == Primaries::Unspecified {
                chain.push("setparams=color_primaries=bt2020".into());
            }
            if kind.colour.matrix == Space::Unspecified {
                chain.push("setparams=colorspace=bt2020nc".into());
            }
            if kind.size.0 % 2 + kind.size.1 % 2 > 0 {
                // zscale takes no odd side where chroma is subsampled.
                chain.push("format=yuv444p16le".into());
            }
            // Diffuse white is 203 nits in both kinds of HDR (ITU-R BT.2408); only the highlights are compressed.
            chain.push(
                "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.5:desat=0".into(),
            );
            chain.push("zscale=t=bt709:m=bt709:r=tv,format=yuv444p".into());
        }

        let (width, height) = if kind.orientation.swaps_sides() { (self.size.1, self.size.0) } else { self.size };
        let matrix =
            matrix_name(self.colour.matrix).filter(|_| kind.colour.matrix != self.colour.matrix && !tone_mapped);
        let (format, other_range, target) = match self.grey {
            true => (Pixel::GRAY8, Range::MPEG, "out_range=pc,format=gray"),
            false => (Pixel::YUV420P, Range::JPEG, "out_range=tv,format=yuv420p"),
        };
        let plain = kind.format == format && kind.range != other_range && kind.size == (width, height);
        if !plain || matrix.is_some() || !chain.is_empty() {
            let matrix = matrix.map_or(String::new(), |name| format!(":out_color_matrix={name}"));
            chain.push(format!("scale={width}:{height}:{}{matrix}:{target}", scale_flags(kind.size.0)));
        }
        chain.extend(kind.orientation.filter());
        if kind.bottom_up {
            chain.push("copy".into());
        }
        chain
    }
}

fn colour_of(frame: &frame::Video) -> Colour {
    let name = frame.format().descriptor().map_or("", |descriptor| descriptor.name());
    let is_rgb = ["rgb", "bgr", "gbr", "pal", "bayer"].iter().any(|family| name.contains(family));
    let matrix = match frame.color_space() {
        _ if is_rgb => Space::RGB,
        Space::RGB => Space::Unspecified,
        matrix => matrix,
    };
    Colour { matrix, primaries: frame.color_primaries(), transfer: frame.color_transfer_characteristic() }
}

/// An FFmpeg without `zscale` cannot do it; the videos then keep their HDR tags, for the player to map.
fn needs_tone_mapping(colour: Colour) -> bool {
    matches!(colour.transfer, Transfer::SMPTE2084 | Transfer::ARIB_STD_B67) && filter::find("zscale").is_some()
}

/// The `scale` filter's name for a matrix.
fn matrix_name(matrix: Space) -> Option<&'static str> {
    match matrix {
        Space::BT709 => Some("bt709"),
        Space::BT470BG | Space::SMPTE170M => Some("bt601"),
        Space::BT2020NCL => Some("bt2020"),
        _ => None,
    }
}
