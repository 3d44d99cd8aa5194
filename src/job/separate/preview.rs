//! preview.png and plate.png: a run at a glance.

use image::RgbImage;

use super::outputs::Separated;
use crate::Result;
use crate::error::At;
use crate::job::footage::thumbnails::{Spaced, mask_thumbnail};
use crate::job::output::folder::Folder;
use crate::media::{Format, thumbnail_size, to_rgb, write_rgb, write_sheet};
use crate::scene::Picture;

pub const FILES: [&str; 2] = ["preview.png", "plate.png"];
const ROWS: usize = 4;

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

    pub fn offer(&mut self, Separated { frame, separation }: &Separated) -> Result<()> {
        self.moments.offer(|| {
            let size = thumbnail_size(self.format);
            let thumbnail = |picture| to_rgb(picture, self.format, size).at(&self.folder.file(FILES[0]), "draw");
            Ok(Moment {
                number: frame.number,
                area: separation.mask.area(),
                source: thumbnail(frame.picture())?,
                background: thumbnail(separation.background.image().picture())?,
                mask: mask_thumbnail(&separation.mask, size),
            })
        })
    }

    pub fn finish(self, plate: Picture) -> Result<()> {
        let moments = &self.moments.kept;
        let stretches = moments.chunks(moments.len().div_ceil(ROWS).max(1));
        let busiest = stretches.filter_map(|stretch| stretch.iter().max_by_key(|moment| moment.area));
        write_sheet(&self.folder.file(FILES[0]), &Vec::from_iter(busiest.map(Moment::row)))?;

        let path = self.folder.file(FILES[1]);
        write_rgb(&path, &to_rgb(plate, self.format, plate.size()).at(&path, "draw")?)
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
