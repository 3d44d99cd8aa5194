//! Masks and ground truth as people save them, brought to CDnet's grey levels.

use std::collections::HashSet;
use std::path::Path;

use image::{DynamicImage, GrayImage, Luma, Rgba, RgbaImage};
use itertools::izip;

use super::stills::{Still, read_still};
use crate::Result;
use crate::error::refuse;
use crate::scene::Mask;

/// CDnet's label for what is not scored.
const UNKNOWN: u8 = 170;
/// VOC's and DAVIS's colour for it.
const VOID: [u8; 3] = [224, 224, 192];
/// How far compression moves a label.
const RESIDUE: u8 = 6;
/// After this many pictures with white and no numbers, there are taken to be none.
const PATIENCE: usize = 5;

/// A pixel's level is its brightest colour, and 0 where it is transparent. In a palette, any colour is white.
pub fn levels_of(still: Still) -> GrayImage {
    // Numbers past a byte can only be those of objects, unless they end at a deeper type's white.
    let narrowed = |(width, height), values: Vec<f32>| {
        let top = values.iter().copied().fold(0.0, f32::max);
        let scale = if top == 65535.0 || top <= 1.0 { 255.0 / top.max(1.0) } else { 1.0 };
        let level =
            |value: f32| if top * scale > 255.5 { 255 * u8::from(value > 0.0) } else { (value * scale + 0.5) as u8 };
        GrayImage::from_fn(width, height, |x, y| Luma([level(values[(y * width + x) as usize])]))
    };
    let colour = match still {
        Still::Picture(DynamicImage::ImageLuma8(grey)) => return grey,
        Still::Picture(DynamicImage::ImageLuma16(deep)) if deep.iter().all(|level| level % 257 == 0) => {
            return DynamicImage::ImageLuma16(deep).into_luma8();
        }
        Still::Picture(DynamicImage::ImageLuma16(deep)) => {
            return narrowed(deep.dimensions(), deep.iter().map(|&level| level.into()).collect());
        }
        Still::Readings(readings) => return narrowed(readings.dimensions(), readings.into_raw()),
        Still::Picture(other) => other.into_rgba8(),
    };
    let palette = is_palette(&colour);
    GrayImage::from_fn(colour.width(), colour.height(), |x, y| {
        let Rgba([red, green, blue, alpha]) = colour[(x, y)];
        let level = match red.max(green).max(blue) {
            _ if palette && [red, green, blue] == VOID => UNKNOWN,
            1.. if palette => 255,
            level => level,
        };
        Luma([level.min(alpha)])
    })
}

/// Whether a picture is a few colours on black.
fn is_palette(picture: &RgbaImage) -> bool {
    let (mut colours, mut last) = (HashSet::new(), None);
    for &Rgba([red, green, blue, _]) in picture.pixels().filter(|&pixel| last.replace(pixel) != Some(pixel)) {
        if colours.insert([red, green, blue]) && colours.len() > 256 {
            return false;
        }
    }
    let is_coloured = |[red, green, blue]: &[u8; 3]| red.abs_diff(*green).max(red.abs_diff(*blue)) > 4 * RESIDUE;
    colours.contains(&[0; 3]) && colours.iter().any(is_coloured)
}

/// Whether the grey levels of a sequence are labels or the numbers of objects. The first plain cases decide.
pub struct Numbering {
    labels: &'static [u8],
    numbered: Option<bool>,
    /// The pictures so far that had white and no numbers, as one with only a void has too.
    white: usize,
}

impl Numbering {
    /// `labels` are the levels that have a meaning of their own.
    pub fn new(labels: &'static [u8]) -> Self {
        Self { labels, numbered: None, white: 0 }
    }

    /// Makes numbered objects white. The `picture` must be stored exactly, or its residue would pass for numbers.
    pub fn whiten(&mut self, picture: &mut GrayImage) {
        if self.numbered.unwrap_or_else(|| self.judge(picture)) {
            // Among numbers, VOC and DAVIS mark what is not scored with 255.
            picture
                .iter_mut()
                .for_each(|level| *level = if *level == 255 { UNKNOWN } else { 255 * u8::from(*level > 0) });
        }
    }

    fn judge(&mut self, picture: &GrayImage) -> bool {
        let (mut counts, mut flat) = ([0usize; 256], [0usize; 256]);
        let width = picture.width() as usize;
        picture.iter().for_each(|&level| counts[usize::from(level)] += 1);
        for (&level, &right, &below) in izip!(picture.iter(), picture.iter().skip(1), picture.iter().skip(width)) {
            flat[usize::from(level)] += usize::from(level == right && level == below);
        }
        let is_label = |level: &usize| self.labels[1..].iter().any(|label| label.abs_diff(*level as u8) <= RESIDUE);
        let (labels, others): (Vec<usize>, Vec<usize>) =
            (1..256).filter(|&level| counts[level] > 0).partition(is_label);
        let pixels = |levels: &[usize]| levels.iter().map(|&level| counts[level]).sum::<usize>();
        // An object is an area of one number, where a soft edge or a codec's ringing is a scatter of many.
        let flat: usize = others.iter().map(|&level| flat[level]).sum();
        let crisp = counts[0] > 0 && 3 * flat > pixels(&others);
        let has_white = labels.last().is_some_and(|&level| level >= usize::from(255 - RESIDUE));
        self.white += usize::from(has_white);
        if crisp && if has_white { others.iter().all(|&level| level < 50) } else { pixels(&others) > pixels(&labels) } {
            self.numbered = Some(true);
        } else if self.white > PATIENCE {
            self.numbered = Some(false);
        }
        self.numbered == Some(true)
    }
}

/// Reads a black and white picture, which must be of this size. White is whatever is over half the brightest level.
pub fn read_mask(path: &Path, (width, height): (usize, usize)) -> Result<Mask> {
    let levels = levels_of(read_still(path)?);
    if levels.dimensions() != (width as u32, height as u32) {
        let (found_width, found_height) = levels.dimensions();
        refuse!(path, "it is {found_width} x {found_height}, but the frames are {width} x {height}");
    }
    let white = levels.iter().copied().max().unwrap_or(0);
    if !are_labels(&levels, &[0, white]) {
        refuse!(path, "it is not black and white; paint what counts white, and all the rest black");
    }
    Ok(Mask::of_levels(width, &levels, white / 2 + 1..=255))
}

/// Whether a picture is mostly made of these levels, give or take compression, as no photograph is.
pub fn are_labels(picture: &GrayImage, labels: &[u8]) -> bool {
    let sample = picture.iter().step_by(97);
    3 * sample.clone().filter(|level| labels.iter().all(|label| level.abs_diff(*label) > RESIDUE)).count()
        <= sample.len().max(30)
}
