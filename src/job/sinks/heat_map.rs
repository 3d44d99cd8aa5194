//! activity.png: where the foreground was, under a grid from which to read shares of the frame.

use glam::{DVec2, dvec2};
use image::RgbImage;

use super::{Ending, Findings, Outlet, Sink};
use crate::Result;
use crate::job::Settings;
use crate::job::footage::analysis::Analysed;
use crate::job::settings::layout::{Zone, ends};
use crate::media::draw::{Colour, Pen, Surface, WHITE};
use crate::media::write_rgb;

pub const HEAT_MAP: &str = "activity.png";
/// Foreground is counted at no more than this many places along the frame's longer side.
const PLACES: usize = 320;

pub struct HeatMap<'a> {
    outlet: Outlet<'a>,
    /// The pixels between places, and the places in a row.
    step: usize,
    columns: usize,
    /// How much more often each place was foreground than the one to its left.
    changes: Vec<i64>,
}

impl<'a> HeatMap<'a> {
    pub fn new(outlet: Outlet<'a>) -> Self {
        let (width, height) = outlet.format.size;
        let step = width.max(height).div_ceil(PLACES);
        let columns = width.div_ceil(step) + 1;
        Self { outlet, step, columns, changes: vec![0; columns * height.div_ceil(step)] }
    }

    /// From red where there was little, to yellow where there was most.
    fn tint(&self, picture: &mut RgbImage) {
        let mut counts: Vec<Vec<i64>> = self.changes.chunks(self.columns).map(Vec::from).collect();
        for row in &mut counts {
            (1..row.len()).for_each(|column| row[column] += row[column - 1]);
        }
        let most = counts.iter().flatten().fold(1, |most, &count| most.max(count)) as f64;
        let (width, height) = self.outlet.format.size;
        let scale = dvec2(width as f64, height as f64) / self.step as f64 / picture.size();
        for (x, y, pixel) in picture.enumerate_pixels_mut() {
            let place = (dvec2(x.into(), y.into()) + 0.5) * scale;
            let heat = (counts[place.y as usize][place.x as usize] as f64 / most).sqrt();
            let opacity = if heat > 0.0 { 0.25 + 0.5 * heat } else { 0.0 };
            for (level, tint) in pixel.0.iter_mut().zip([255.0, 255.0 * heat, 0.0]) {
                *level = (0.75 * (1.0 - opacity) * f64::from(*level) + opacity * tint) as u8;
            }
        }
    }
}

impl Sink for HeatMap<'_> {
    fn write(&mut self, item: &Analysed) -> Result<()> {
        for (row, changes) in self.changes.chunks_mut(self.columns).enumerate() {
            for span in item.separation.mask.spans(row * self.step) {
                changes[span.start.div_ceil(self.step)] += 1;
                changes[span.end.div_ceil(self.step)] -= 1;
            }
        }
        Ok(())
    }

    fn finish(&mut self, ending: &Ending, _: &mut Findings) -> Result<()> {
        let mut picture = self.outlet.backdrop(ending, HEAT_MAP)?;
        self.tint(&mut picture);
        let (size, mut pen) = (picture.size(), Pen::new(&mut picture));
        let width = pen.width;
        for share in (1..10).map(|tenth| f64::from(tenth) / 10.0) {
            for (start, way) in [(dvec2(share, 0.0), DVec2::Y), (dvec2(0.0, share), DVec2::X)] {
                pen.width = 1.0;
                pen.path([start * size, (start + way) * size], [200; 3]);
                pen.width = width;
                pen.label(&format!("{share:.1}"), start * size, WHITE);
            }
        }
        draw_layout(self.outlet.settings, &mut picture);
        write_rgb(&self.outlet.folder.file(HEAT_MAP), &picture)
    }
}

/// Draws the lines, the zones, the scale and what is ignored, so that they can be checked.
pub fn draw_layout(settings: &Settings, picture: &mut RgbImage) {
    const COLOUR: Colour = [90, 200, 255];
    let lines = settings.lines.iter().map(|(name, &line)| (name.clone(), ends(line).to_vec()));
    let zones = settings.zones.iter().map(|(name, zone)| (name.clone(), zone.corners()));
    let scale =
        settings.scale.iter().map(|scale| (format!("{} {}", scale.length, scale.unit), ends(scale.line).to_vec()));
    let ignored = settings.ignore.iter().map(|&rectangle| ("ignored".into(), Zone::Rectangle(rectangle).corners()));
    let (size, mut pen) = (picture.size(), Pen::new(picture));
    for (name, corners) in lines.chain(zones).chain(scale).chain(ignored) {
        let corners = Vec::from_iter(corners.into_iter().map(|corner| corner * size));
        pen.polygon(&corners, COLOUR);
        pen.label(&name, corners[0].lerp(corners[1], 0.1), COLOUR);
    }
}
