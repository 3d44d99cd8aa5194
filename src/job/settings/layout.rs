//! Lines, zones and the scale, as people type them: in shares of the frame.

use glam::{DVec2, dvec2};
use serde::{Deserialize, Serialize};

use super::video::Settings;
use crate::activity::{Layout, Rect};
use crate::error::in_range;
use crate::media::Format;

/// A part of the frame in which time is counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected [left, top, width, height], or corners as [[x, y], [x, y], [x, y], ...]")]
pub enum Zone {
    /// Left, top, width and height.
    Rectangle([f64; 4]),
    /// Three corners or more, each as x and y.
    Polygon(Vec<[f64; 2]>),
}

/// Something in the frame whose real length is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ line = [x1, y1, x2, y2], length = 40, unit = \"cm\" }")]
pub struct Scale {
    /// Its ends: x1, y1, x2 and y2.
    pub line: [f64; 4],
    /// Its length, in the unit.
    pub length: f64,
    /// Any name, such as `cm`.
    pub unit: String,
}

impl Zone {
    pub(crate) fn corners(&self) -> Vec<DVec2> {
        match *self {
            Self::Rectangle([x, y, width, height]) => {
                Rect { min: dvec2(x, y), max: dvec2(x + width, y + height) }.corners().to_vec()
            }
            Self::Polygon(ref corners) => corners.iter().map(|&corner| corner.into()).collect(),
        }
    }
}

pub fn ends([x1, y1, x2, y2]: [f64; 4]) -> [DVec2; 2] {
    [dvec2(x1, y1), dvec2(x2, y2)]
}

impl Settings {
    pub(super) fn check_layout(&self) -> Result<(), String> {
        let shares = |key: &str, shares: &[f64]| {
            shares.iter().try_for_each(|&share| in_range(&format!("{key} (in shares of the frame)"), share, 0.0..=1.0))
        };
        let scale = self.scale.iter().map(|scale| ("scale.line".to_owned(), &scale.line));
        for (key, line) in self.lines.iter().map(|(name, line)| (format!("lines.{name}"), line)).chain(scale) {
            shares(&key, line)?;
            if line[..2] == line[2..] {
                return Err(format!("{key} has both its ends in one place; give [x1, y1, x2, y2]"));
            }
        }
        for (key, zone) in self.zones.iter().map(|(name, zone)| (format!("zones.{name}"), zone)) {
            match zone {
                Zone::Rectangle(numbers) => shares(&key, numbers),
                Zone::Polygon(corners) => shares(&key, corners.as_flattened()),
            }?;
            let corners = zone.corners();
            if corners.windows(2).all(|side| (side[0] - corners[0]).perp_dot(side[1] - corners[0]).abs() < 1e-12) {
                return Err(format!("{key} has no area; give [left, top, width, height], or three corners or more"));
            }
        }
        self.scale.as_ref().map_or(Ok(()), |scale| in_range("scale.length", scale.length, 1e-12..=1e12))
    }

    /// In the pixels of frames of this `format`.
    pub(crate) fn layout(&self, format: &Format) -> Layout {
        let (frame, shape) = (dvec2(format.size.0 as f64, format.size.1 as f64), dvec2(format.pixel_aspect(), 1.0));
        let unit =
            |Scale { line, length, .. }: &Scale| length / ((ends(*line)[1] - ends(*line)[0]) * frame * shape).length();
        Layout {
            lines: self.lines.values().map(|&line| ends(line).map(|end| end * frame)).collect(),
            zones: self
                .zones
                .values()
                .map(|zone| zone.corners().into_iter().map(|corner| corner * frame).collect())
                .collect(),
            pixel: self.scale.as_ref().map_or(DVec2::ONE, |scale| shape * unit(scale)),
        }
    }
}
