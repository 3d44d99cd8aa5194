//! preview.png and plate.png: a run at a glance.

use image::RgbImage;
use itertools::Itertools;

use super::{Ending, Findings, Outlet, Sink};
use crate::Result;
use crate::error::At;
use crate::job::footage::analysis::Analysed;
use crate::job::footage::thumbnails::mask_thumbnail;
use crate::media::{thumbnail_size, to_rgb, write_rgb, write_sheet};
use crate::scene::render::Background;
use crate::scene::{Image, Mask};

pub const FILES: [&str; 2] = ["preview.png", "plate.png"];
const ROWS: usize = 4;
/// A video is cut into this many stretches, or if its length is unknown into ones of these frames. The busiest frame
/// of each competes for a row.
const STRETCHES: u64 = 16;
const USUAL_STRETCH: u64 = 100;
/// A frame is busier than another if it has this many times the foreground, so that few are copied.
const BUSIER: f64 = 1.2;

struct Moment {
    number: u64,
    area: usize,
    source: Image,
    background: Background,
    mask: Mask,
}

pub struct Preview<'a> {
    outlet: Outlet<'a>,
    seen: u64,
    /// The busiest frame of the stretch under way, and the rows so far with their areas.
    busiest: Option<Moment>,
    rows: Vec<(usize, Vec<(String, RgbImage)>)>,
}

impl<'a> Preview<'a> {
    pub fn new(outlet: Outlet<'a>) -> Self {
        Self { outlet, seen: 0, busiest: None, rows: Vec::new() }
    }

    /// The area that a frame must pass to get a row.
    fn least(&self) -> Option<usize> {
        match self.rows.iter().map(|row| row.0).min()? {
            least if self.rows.len() == ROWS => Some(least),
            _ => Some(0),
        }
    }

    fn end_stretch(&mut self) -> Result<()> {
        let Some(Moment { number, area, source, background, mask }) = self.busiest.take() else { return Ok(()) };
        let (Outlet { folder, format, .. }, size) = (self.outlet, thumbnail_size(self.outlet.format));
        let thumbnail = |image: &Image| to_rgb(image.picture(), format, size).at(&folder.file(FILES[0]), "draw");
        let (source, background, mask) =
            (thumbnail(&source)?, thumbnail(&background.image())?, mask_thumbnail(&mask, size));
        let mut foreground = source.clone();
        foreground.iter_mut().zip(mask.iter()).for_each(|(level, mask)| *level &= mask);
        let captions = [format!("frame {number}"), "background".into(), "foreground".into(), "mask".into()];
        // An empty frame stands in only until there is a busy one.
        self.rows.retain(|row| row.0 > 0);
        self.rows.push((area, captions.into_iter().zip([source, background, foreground, mask]).collect()));
        if let Some(quietest) = self.rows.iter().position_min_by_key(|row| row.0).filter(|_| self.rows.len() > ROWS) {
            self.rows.remove(quietest);
        }
        Ok(())
    }
}

impl Sink for Preview<'_> {
    fn write(&mut self, Analysed { frame, separation, .. }: &Analysed) -> Result<()> {
        let (area, rival) =
            (separation.mask.area(), self.busiest.as_ref().map(|busiest| busiest.area).or(self.least()));
        if rival.is_none_or(|rival| area as f64 > BUSIER * rival as f64) {
            let (background, mask) = (separation.background.clone(), separation.mask.clone());
            self.busiest =
                Some(Moment { number: frame.number, area, source: frame.picture().to_image(), background, mask });
        }
        self.seen += 1;
        let stretch = self.outlet.format.expected_frames.map_or(USUAL_STRETCH, |count| count.div_ceil(STRETCHES));
        if self.seen.is_multiple_of(stretch) { self.end_stretch() } else { Ok(()) }
    }

    fn finish(&mut self, Ending { separator, .. }: &Ending, _: &mut Findings) -> Result<()> {
        self.end_stretch()?;
        let Outlet { folder, format, .. } = self.outlet;
        write_sheet(&folder.file(FILES[0]), &self.rows.drain(..).map(|(_, row)| row).collect_vec())?;
        let (path, plate) = (folder.file(FILES[1]), separator.panorama().unwrap_or_else(|| separator.plate()));
        write_rgb(&path, &to_rgb(plate.picture(), format, plate.picture().size()).at(&path, "draw")?)
    }
}
