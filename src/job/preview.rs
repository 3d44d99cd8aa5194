//! preview.png and plate.png: a run at a glance.

use image::{Rgb, RgbImage};

use super::folder::Folder;
use super::outputs::Separated;
use crate::Result;
use crate::error::At;
use crate::media::{Format, Sheet, thumbnail_size, to_rgb, write_rgb};
use crate::scene::{Finisher, Mask};

pub const FILES: [&str; 2] = ["preview.png", "plate.png"];
const ROWS: usize = 4;

/// Keeps a few evenly spaced things from a stream whose length is only guessed.
pub struct Spaced<T> {
    pub kept: Vec<T>,
    most: usize,
    stride: u64,
    seen: u64,
}

impl<T> Spaced<T> {
    pub fn new(most: usize, expected: Option<u64>) -> Self {
        Self { kept: Vec::new(), most, stride: expected.unwrap_or(0).div_ceil(most as u64).max(1), seen: 0 }
    }

    /// Counts one more, and calls `make` if it is to be kept. The first is kept until a later one comes.
    pub fn offer(&mut self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        self.seen += 1;
        if self.seen > 1 && !self.seen.is_multiple_of(self.stride) {
            return Ok(());
        }
        if self.seen == self.stride {
            self.kept.clear();
        }
        if self.kept.len() == self.most {
            self.kept = self.kept.drain(..).skip(1).step_by(2).collect();
            self.stride *= 2;
            return Ok(());
        }
        self.kept.push(make()?);
        Ok(())
    }
}

struct Moment {
    number: u64,
    area: usize,
    source: RgbImage,
    background: RgbImage,
    mask: RgbImage,
}

pub struct Preview<'a> {
    folder: &'a Folder,
    format: &'a Format,
    moments: Spaced<Moment>,
}

impl<'a> Preview<'a> {
    pub fn new(folder: &'a Folder, format: &'a Format, expected: Option<u64>) -> Self {
        Self { folder, format, moments: Spaced::new(2 * ROWS, expected) }
    }

    pub fn offer(&mut self, Separated { frame, separation }: &Separated, finisher: &mut Finisher) -> Result<()> {
        self.moments.offer(|| {
            let size = thumbnail_size(self.format);
            let thumbnail = |picture| to_rgb(picture, self.format, size).at(&self.folder.file(FILES[0]), "draw");
            Ok(Moment {
                number: frame.number,
                area: separation.mask.area(),
                source: thumbnail(frame.picture())?,
                background: thumbnail(finisher.background().picture())?,
                mask: mask_thumbnail(&separation.mask, size),
            })
        })
    }

    pub fn finish(self, finisher: &mut Finisher) -> Result<()> {
        let moments = &self.moments.kept;
        let stretches = moments.chunks(moments.len().div_ceil(ROWS).max(1));
        let busiest = stretches.filter_map(|stretch| stretch.iter().max_by_key(|moment| moment.area));
        let sheet = Sheet { rows: busiest.map(Moment::row).collect() };
        write_rgb(&self.folder.file(FILES[0]), &sheet.draw())?;

        let path = self.folder.file(FILES[1]);
        write_rgb(&path, &to_rgb(finisher.background().picture(), self.format, self.format.size).at(&path, "draw")?)
    }
}

impl Moment {
    fn row(&self) -> Vec<(String, RgbImage)> {
        let mut foreground = self.source.clone();
        foreground.iter_mut().zip(self.mask.iter()).for_each(|(level, mask)| *level &= mask);
        vec![
            (format!("frame {}", self.number), self.source.clone()),
            ("background".into(), self.background.clone()),
            ("foreground".into(), foreground),
            ("mask".into(), self.mask.clone()),
        ]
    }
}

pub fn mask_thumbnail(mask: &Mask, (width, height): (usize, usize)) -> RgbImage {
    let centre = |at: u32, small: usize, large: usize| (2 * at as usize + 1) * large / (2 * small);
    RgbImage::from_fn(width as u32, height as u32, |x, y| {
        Rgb([255 * u8::from(mask.get(centre(x, width, mask.size().0), centre(y, height, mask.size().1))); 3])
    })
}
