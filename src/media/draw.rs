//! Lines and letters, on a picture or a frame.

use font8x8::UnicodeFonts;
use glam::{DVec2, dvec2};
use image::{Rgb, RgbImage};
use itertools::{Itertools, iproduct};

use crate::scene::Canvas;

pub type Colour = [u8; 3];
pub const WHITE: Colour = [255; 3];
/// A letter's side at a width of 1.
pub const LETTER: u32 = 8;

const PALETTE: [Colour; 8] = [
    [255, 225, 25],
    [60, 220, 255],
    [120, 255, 90],
    [255, 110, 235],
    [255, 150, 40],
    [170, 160, 255],
    [0, 230, 170],
    [255, 190, 190],
];

/// A bright colour that differs from those of the numbers near it.
pub fn colour_of(number: u64) -> Colour {
    PALETTE[(number % PALETTE.len() as u64) as usize]
}

pub trait Surface {
    fn size(&self) -> DVec2;
    fn put(&mut self, x: usize, y: usize, colour: Colour);
}

impl Surface for RgbImage {
    fn size(&self) -> DVec2 {
        dvec2(self.width().into(), self.height().into())
    }

    fn put(&mut self, x: usize, y: usize, colour: Colour) {
        self.put_pixel(x as u32, y as u32, Rgb(colour));
    }
}

impl Surface for Canvas<'_> {
    fn size(&self) -> DVec2 {
        dvec2(self.width as f64, self.height as f64)
    }

    /// By BT.601, which is near enough for a label in any video.
    fn put(&mut self, x: usize, y: usize, colour: Colour) {
        let [r, g, b] = colour.map(i32::from);
        let levels = [
            16 + ((66 * r + 129 * g + 25 * b) >> 8),
            128 + ((112 * b - 38 * r - 74 * g) >> 8),
            128 + ((112 * r - 94 * g - 18 * b) >> 8),
        ];
        for ((plane, stride), level, side) in itertools::izip!(&mut self.planes, levels, [1, 2, 2]) {
            plane[y / side * *stride + x / side] = level as u8;
        }
    }
}

pub struct Pen<'a, S> {
    surface: &'a mut S,
    /// Of a line, and of a letter's dots.
    pub width: f64,
}

impl<'a, S: Surface> Pen<'a, S> {
    /// One that suits the surface's size.
    pub fn new(surface: &'a mut S) -> Self {
        Self { width: (surface.size().min_element() / 360.0).round().max(1.0), surface }
    }

    pub fn fill(&mut self, corner: DVec2, size: DVec2, colour: Colour) {
        let [least, most] = [corner, corner + size].map(|at| at.round().max(DVec2::ZERO).min(self.surface.size()));
        iproduct!(least.y as usize..most.y as usize, least.x as usize..most.x as usize)
            .for_each(|(y, x)| self.surface.put(x, y, colour));
    }

    pub fn path(&mut self, places: impl IntoIterator<Item = DVec2>, colour: Colour) {
        for (from, to) in places.into_iter().tuple_windows() {
            let steps = from.distance(to).ceil().clamp(1.0, 4.0 * self.surface.size().max_element());
            for step in 0..=steps as usize {
                self.fill(from.lerp(to, step as f64 / steps) - self.width / 2.0, DVec2::splat(self.width), colour);
            }
        }
    }

    pub fn polygon(&mut self, corners: &[DVec2], colour: Colour) {
        self.path(corners.iter().chain(corners.first()).copied(), colour);
    }

    pub fn letters(&mut self, text: &str, corner: DVec2, colour: Colour) {
        for (index, letter) in text.chars().enumerate() {
            let fonts =
                [font8x8::BASIC_FONTS.get(letter), font8x8::LATIN_FONTS.get(letter), font8x8::GREEK_FONTS.get(letter)];
            let glyph = fonts.into_iter().flatten().next().unwrap_or([0x55; 8]);
            for (y, x) in iproduct!(0..8, 0..8).filter(|&(y, x)| glyph[y] >> x & 1 == 1) {
                self.fill(
                    corner + self.width * dvec2((8 * index + x) as f64, y as f64),
                    DVec2::splat(self.width),
                    colour,
                );
            }
        }
    }

    /// Letters on black, just above and to the right of `place`, or as near to that as the surface has room for.
    pub fn label(&mut self, text: &str, place: DVec2, colour: Colour) {
        let size = self.width * (f64::from(LETTER) * dvec2(text.chars().count() as f64, 1.0) + 2.0);
        let corner = (place - size.with_x(0.0)).min(self.surface.size() - size).max(DVec2::ZERO).round();
        self.fill(corner, size, [0; 3]);
        self.letters(text, corner + self.width, colour);
    }
}
