//! tracks.csv, what is measured along the tracks, and tracks.png.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::{DAffine2, DVec2, dvec2};
use itertools::izip;

use super::heat_map::draw_layout;
use super::{Ending, Findings, Outlet, Sink};
use crate::Result;
use crate::activity::{Crossing, Measures, Sighting, Summary, Tracked};
use crate::job::Settings;
use crate::job::footage::analysis::Analysed;
use crate::job::output::table::{Table, as_text};
use crate::media::draw::{Pen, Surface, colour_of};
use crate::media::write_rgb;

const SUMMARIES: &str = "track-summary.csv";
const PICTURE: &str = "tracks.png";
const CROSSINGS: &str = "crossings.csv";
const ZONES: &str = "zones.csv";
/// Past this many places the paths are thinned, so that memory stays flat. Past this many paths they get no numbers.
const MOST_PLACES: usize = 100_000;
const MOST_LABELS: usize = 60;

pub fn other_files(settings: &Settings) -> impl Iterator<Item = &'static str> + use<> {
    let (has_lines, has_zones) = (!settings.lines.is_empty(), !settings.zones.is_empty());
    [SUMMARIES, PICTURE].into_iter().chain(has_lines.then_some(CROSSINGS)).chain(has_zones.then_some(ZONES))
}

pub struct Tracks<'a> {
    outlet: Outlet<'a>,
    measures: Measures,
    sightings: Table,
    summaries: Table,
    crossings: Option<Table>,
    zones: Option<Table>,
    findings: Findings,
    /// Each track's places in the scene, their number, and the map from the last frame to the scene.
    paths: BTreeMap<u64, Vec<DVec2>>,
    places: usize,
    to_scene: DAffine2,
}

impl<'a> Tracks<'a> {
    pub fn create(outlet: Outlet<'a>, path: PathBuf) -> Result<Self> {
        let Outlet { folder, format, settings, .. } = outlet;
        let table = |name: &str, header: &str| {
            other_files(settings)
                .any(|other| other == name)
                .then(|| Table::create(folder.file(name), header))
                .transpose()
        };
        let crossings = settings.lines.keys().map(|name| (name.clone(), BTreeMap::new())).collect();
        Ok(Self {
            outlet,
            measures: Measures::new(settings.layout(format)),
            sightings: Table::create(path, "frame,time,track,left,top,width,height,x,y,area,heading,hidden")?,
            summaries: Table::create(
                folder.file(SUMMARIES),
                "track,start,end,duration,distance,mean_speed,top_speed,unit",
            )?,
            crossings: table(CROSSINGS, "frame,time,track,line,direction")?,
            zones: table(ZONES, "track,zone,seconds,visits")?,
            findings: Findings { crossings, ..Findings::default() },
            paths: BTreeMap::new(),
            places: 0,
            to_scene: DAffine2::IDENTITY,
        })
    }

    fn take(&mut self, Tracked { settled, ended, .. }: &Tracked) -> Result<()> {
        settled.iter().try_for_each(|sighting| self.sight(sighting))?;
        ended.iter().try_for_each(|&track| self.summarise(track))
    }

    fn sight(&mut self, sighting: &Sighting) -> Result<()> {
        let &Sighting { track, frame, time, bounds, centre, area, heading, is_hidden, .. } = sighting;
        let (corner, size) = (bounds.min.round(), (bounds.max.round() - bounds.min.round()).max(DVec2::ONE));
        let (whole, centre) = (
            [corner.x, corner.y, size.x, size.y].map(|it| it as i64),
            (centre - 0.5).to_array().map(|at| format!("{at:.2}")),
        );
        let heading = heading.map(|heading| format!("{heading:.1}"));
        self.sightings.row((
            frame,
            format!("{time:.6}"),
            track,
            whole,
            centre,
            area as u64,
            heading,
            u8::from(is_hidden),
        ))?;

        let (crossings, place) = self.measures.push(sighting);
        for Crossing { line, direction, frame, time } in crossings {
            if let Some((table, (name, counts))) =
                self.crossings.as_mut().zip(self.findings.crossings.iter_mut().nth(line))
            {
                *counts.entry(direction.into()).or_default() += 1;
                table.row((frame, format!("{time:.6}"), track, as_text(name), direction))?;
            }
        }
        if let Some(place) = place {
            self.paths.entry(track).or_default().push(place);
            self.places += 1;
        }
        if self.places > MOST_PLACES {
            self.paths.values_mut().for_each(|path| *path = path.iter().copied().step_by(2).collect());
            self.paths.retain(|_, path| path.len() > 1);
            self.places = self.paths.values().map(Vec::len).sum();
        }
        Ok(())
    }

    fn summarise(&mut self, track: u64) -> Result<()> {
        let Some(Summary { start, end, distance, top_speed, zones }) = self.measures.end(track) else { return Ok(()) };
        let Settings { scale, zones: names, .. } = self.outlet.settings;
        let speed = if end > start { distance / (end - start) } else { 0.0 };
        // Six digits serve any unit.
        let figures =
            [distance, speed, top_speed.max(speed)].map(|figure| format!("{figure:.5e}").parse().unwrap_or(figure));
        let (times, unit) = (
            [start, end, end - start].map(|time| format!("{time:.3}")),
            scale.as_ref().map_or("px", |scale| &scale.unit),
        );
        self.summaries.row((track, times, figures, as_text(unit)))?;
        *self.findings.tracks.get_or_insert(0) += 1;
        let Some(table) = &mut self.zones else { return Ok(()) };
        izip!(names.keys(), zones).try_for_each(|(name, (seconds, visits))| {
            table.row((track, as_text(name), format!("{seconds:.3}"), visits))
        })
    }

    fn draw(&self, ending: &Ending) -> Result<()> {
        let (mut picture, (width, height)) = (self.outlet.backdrop(ending, PICTURE)?, self.outlet.format.size);
        let to_picture =
            DAffine2::from_scale(picture.size() / dvec2(width as f64, height as f64)) * self.to_scene.inverse();
        let mut pen = Pen::new(&mut picture);
        for (&track, path) in &self.paths {
            pen.path(path.iter().map(|&place| to_picture.transform_point2(place)), colour_of(track));
        }
        for (&track, path) in self.paths.iter().filter(|_| self.paths.len() <= MOST_LABELS) {
            pen.label(&track.to_string(), to_picture.transform_point2(path[0]), colour_of(track));
        }
        draw_layout(self.outlet.settings, &mut picture);
        write_rgb(&self.outlet.folder.file(PICTURE), &picture)
    }
}

impl Sink for Tracks<'_> {
    fn write(&mut self, item: &Analysed) -> Result<()> {
        self.to_scene = item.activity.tracked.to_scene;
        self.take(&item.activity.tracked)
    }

    fn finish(&mut self, ending: &Ending, findings: &mut Findings) -> Result<()> {
        let mut done = self.take(&ending.activity.tracked);
        for table in
            [&mut self.sightings, &mut self.summaries].into_iter().chain(&mut self.crossings).chain(&mut self.zones)
        {
            done = done.and(table.finish());
        }
        (findings.tracks, findings.crossings) =
            (self.findings.tracks.or(Some(0)), std::mem::take(&mut self.findings.crossings));
        done.and(self.draw(ending))
    }
}
