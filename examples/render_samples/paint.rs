//! Seeded textures, frames with their true labels, and a pipe to the `ffmpeg` program. The tests use these too.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub type Rgb = [f32; 3];

/// CDnet's labels.
pub const SHADOW: u8 = 50;
pub const OBJECT: u8 = 255;

/// A number from 0 to 1 that depends only on the arguments.
pub fn hash(seed: u32, x: i32, y: i32) -> f32 {
    let mut bits = seed.wrapping_mul(0x9E37_79B9) ^ (x as u32).wrapping_mul(0x85EB_CA6B);
    for word in [y as u32, seed, 0] {
        bits = (bits ^ bits >> 15 ^ word).wrapping_mul(0xC2B2_AE35);
    }
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Smooth noise from 0 to 1, with features about one unit across.
pub fn noise(seed: u32, x: f32, y: f32) -> f32 {
    let (left, top) = (x.floor(), y.floor());
    let (across, down) = (step(0.0, 1.0, x - left), step(0.0, 1.0, y - top));
    let row = |y: i32| hash(seed, left as i32, y) * (1.0 - across) + hash(seed, left as i32 + 1, y) * across;
    row(top as i32) * (1.0 - down) + row(top as i32 + 1) * down
}

/// Rises smoothly from 0 at `low` to 1 at `high`.
pub fn step(low: f32, high: f32, value: f32) -> f32 {
    let share = ((value - low) / (high - low)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub fn mix(from: Rgb, to: Rgb, share: f32) -> Rgb {
    [0, 1, 2].map(|channel| from[channel] + share * (to[channel] - from[channel]))
}

pub fn lit(colour: Rgb, gain: f32) -> Rgb {
    colour.map(|level| level * gain)
}

/// One frame, and what each of its pixels truly is.
#[derive(Clone)]
pub struct Shot {
    pub width: usize,
    pub pixels: Vec<Rgb>,
    pub labels: Vec<u8>,
}

impl Shot {
    pub fn new((width, height): (usize, usize), background: impl Fn(f32, f32) -> Rgb) -> Self {
        let pixels = (0..width * height).map(|index| background((index % width) as f32, (index / width) as f32));
        Self { width, pixels: pixels.collect(), labels: vec![0; width * height] }
    }

    /// Changes every pixel, as light does.
    pub fn map(mut self, change: impl Fn(f32, f32, Rgb) -> Rgb) -> Self {
        for (index, pixel) in self.pixels.iter_mut().enumerate() {
            *pixel = change((index % self.width) as f32, (index / self.width) as f32, *pixel);
        }
        self
    }

    /// Within `[left, top, right, bottom]`, lays down the colour and opacity that `brush` gives for each pixel.
    pub fn paint(&mut self, bounds: [f32; 4], label: u8, brush: impl Fn(f32, f32, Rgb) -> (Rgb, f32)) {
        for y in bounds[1] as usize..(bounds[3] as usize).min(self.pixels.len() / self.width) {
            for x in bounds[0] as usize..(bounds[2] as usize).min(self.width) {
                let index = y * self.width + x;
                let (colour, opacity) = brush(x as f32, y as f32, self.pixels[index]);
                self.pixels[index] = mix(self.pixels[index], colour, opacity);
                if opacity >= 0.5 {
                    self.labels[index] = self.labels[index].max(label);
                }
            }
        }
    }

    /// The pixels as a sensor gives them, with noise of this standard deviation.
    pub fn exposed(&self, seed: u32, grain: f32) -> Vec<u8> {
        let noisy = |(index, pixel): (i32, &Rgb)| {
            let noise = grain * 6f32.sqrt() * (hash(seed, index, 0) - hash(seed, index, 1));
            pixel.map(|level| (level + noise + 0.5) as u8)
        };
        (0..).zip(&self.pixels).flat_map(noisy).collect()
    }
}

/// A video of 25 frames a second, written by the `ffmpeg` program.
pub struct Film(Child);

impl Film {
    pub fn new(path: &Path, (width, height): (usize, usize), pixel_format: &str, encoding: &str) -> io::Result<Self> {
        let input =
            format!("-v error -y -f rawvideo -pix_fmt {pixel_format} -s {width}x{height} -r 25 -i - {encoding}");
        Command::new("ffmpeg").args(input.split_whitespace()).arg(path).stdin(Stdio::piped()).spawn().map(Self)
    }

    pub fn add(&mut self, frame: &[u8]) -> io::Result<()> {
        self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(frame)
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.0.wait()?.success() { Ok(()) } else { Err(io::Error::other("ffmpeg failed")) }
    }
}
