//! A source's sound as AAC, which every output can hold and every player plays. It is copied if it is that already.

use ffmpeg_next::codec::{self, Id, Parameters};
use ffmpeg_next::format::sample::{Sample, Type};
use ffmpeg_next::format::stream::Stream;
use ffmpeg_next::{ChannelLayout, Dictionary, Error, Packet, decoder, encoder, frame};

use super::ffi;
use super::graph::Graph;
use super::packets::Coded;

const RATE: i32 = 48_000;
const BITS_PER_CHANNEL: usize = 96_000;
const SAMPLES: usize = 1024;

pub struct Sound {
    pub parameters: Parameters,
    /// The seconds in a unit of the source's timestamps, and when its last packet ends.
    unit: f64,
    end: f64,
    transcoder: Option<Transcoder>,
}

struct Transcoder {
    decoder: decoder::Audio,
    graph: Option<Graph>,
    encoder: encoder::audio::Encoder,
}

impl Sound {
    pub fn new(stream: &Stream) -> Result<Self, Error> {
        let own = stream.parameters().clone();
        // A transport stream's AAC has its settings in each packet, where MP4 wants them once.
        let transcoder =
            (own.id() != Id::AAC || ffi::setup(&own).2.is_empty()).then(|| Transcoder::new(stream)).transpose()?;
        let parameters = transcoder.as_ref().map_or(own, |transcoder| Parameters::from(&transcoder.encoder));
        Ok(Self { parameters, unit: stream.time_base().into(), end: 0.0, transcoder })
    }

    /// What is ready after this packet, or after the last. Its timestamps are `offset` seconds behind the frames' clock.
    pub fn push(&mut self, packet: Option<Packet>, offset: f64) -> Vec<Coded> {
        let time = packet.as_ref().and_then(Packet::pts).map_or(self.end, |stamp| stamp as f64 * self.unit + offset);
        let duration = packet.as_ref().map_or(0.0, |packet| packet.duration() as f64 * self.unit);
        self.end = time + duration;
        match &mut self.transcoder {
            Some(transcoder) => transcoder.push(packet, time),
            None => Vec::from_iter(packet.map(|packet| Coded::sound(packet, time, duration))),
        }
    }
}

impl Transcoder {
    fn new(stream: &Stream) -> Result<Self, Error> {
        let decoder = codec::Context::from_parameters(stream.parameters())?.decoder().audio()?;
        let mut context = codec::Context::new_with_codec(encoder::find(Id::AAC).ok_or(Error::EncoderNotFound)?);
        context.set_flags(codec::Flags::GLOBAL_HEADER);
        let (mut encoder, channels) = (context.encoder().audio()?, decoder.channels().clamp(1, 2));
        encoder.set_rate(RATE);
        encoder.set_time_base((1, RATE));
        encoder.set_format(Sample::F32(Type::Planar));
        encoder.set_channel_layout(ChannelLayout::default(channels.into()));
        encoder.set_bit_rate(BITS_PER_CHANNEL * usize::from(channels));
        Ok(Self { decoder, graph: None, encoder: encoder.open_with(Dictionary::from_iter([("aac_coder", "fast")]))? })
    }

    /// Sound that cannot be decoded leaves a gap.
    fn push(&mut self, packet: Option<Packet>, mut time: f64) -> Vec<Coded> {
        let (mut coded, mut frame) = (Vec::new(), frame::Audio::empty());
        let _ = packet.as_ref().map(|packet| self.decoder.send_packet(packet));
        while self.decoder.receive_frame(&mut frame).is_ok() {
            let rate = f64::from(frame.rate());
            frame.set_pts(Some((time * rate).round() as i64));
            time += frame.samples() as f64 / rate;
            let chain = format!("aformat=fltp:{RATE}:{}c,asetnsamples={SAMPLES}", self.encoder.channels());
            self.graph = self.graph.take().or_else(|| Graph::for_sound(&frame, &chain).ok());
            self.encode(Some(std::mem::replace(&mut frame, frame::Audio::empty())), &mut coded);
        }
        if packet.is_none() {
            self.encode(None, &mut coded);
            let _ = self.encoder.send_eof();
            receive(&mut self.encoder, &mut coded);
        }
        coded
    }

    fn encode(&mut self, frame: Option<frame::Audio>, coded: &mut Vec<Coded>) {
        let take = |frame: frame::Audio| {
            let _ = self.encoder.send_frame(&frame);
            receive(&mut self.encoder, coded);
        };
        // If the sound changes its format, the next frame gets a new graph.
        if self.graph.as_mut().is_some_and(|graph| graph.run(frame, take).is_err()) {
            self.graph = None;
        }
    }
}

fn receive(encoder: &mut encoder::audio::Encoder, coded: &mut Vec<Coded>) {
    let mut packet = Packet::empty();
    while encoder.receive_packet(&mut packet).is_ok() {
        let [time, duration] =
            [packet.pts().unwrap_or(0), SAMPLES as i64].map(|samples| samples as f64 / f64::from(RATE));
        coded.push(Coded::sound(std::mem::replace(&mut packet, Packet::empty()), time, duration));
    }
}
