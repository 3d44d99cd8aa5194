//! Contact sheets: a table of small pictures, each with a caption.

use std::path::Path;

use glam::dvec2;
use image::{Rgb, RgbImage, imageops};
use itertools::Itertools;

use super::draw::{Colour, LETTER, Pen};
use super::{Format, write_rgb};
use crate::Result;

const THUMBNAIL_SIDE: f64 = 400.0;
const GAP: u32 = 6;
const LINE: u32 = 12;
const PAPER: Rgb<u8> = Rgb([32, 32, 36]);
const INK: Colour = [230; 3];

/// The size at which a sheet shows frames of `format`, with square pixels.
pub fn thumbnail_size(format: &Format) -> (usize, usize) {
    format.fitted(THUMBNAIL_SIDE)
}

/// Writes `rows` of captioned pictures as one PNG.
pub fn write_sheet(path: &Path, rows: &[Vec<(String, RgbImage)>]) -> Result<()> {
    let cells = || rows.iter().flatten();
    let width = cells().map(|(_, picture)| picture.width()).max().unwrap_or(0).max(160);
    let lines = |caption: &str| (caption.chars().count() as u32).div_ceil(width / LETTER);
    let caption_height = LINE * cells().map(|(caption, _)| lines(caption)).max().unwrap_or(0);
    let height = caption_height + cells().map(|(_, picture)| picture.height()).max().unwrap_or(0);
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0) as u32;

    let size = (GAP + columns * (width + GAP), GAP + rows.len() as u32 * (height + GAP));
    let mut sheet = RgbImage::from_pixel(size.0, size.1, PAPER);
    for (row, cells) in (0..).zip(rows) {
        for (column, (caption, picture)) in (0..).zip(cells) {
            let (left, top) = (GAP + column * (width + GAP), GAP + row * (height + GAP));
            imageops::replace(&mut sheet, picture, left.into(), (top + caption_height).into());
            let mut pen = Pen::new(&mut sheet);
            pen.width = 1.0;
            for (line, letters) in (0..).zip(&caption.chars().chunks((width / LETTER) as usize)) {
                pen.letters(&String::from_iter(letters), dvec2(left.into(), (top + line * LINE).into()), INK);
            }
        }
    }
    write_rgb(path, &sheet)
}
