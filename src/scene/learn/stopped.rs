//! Foreground that stays in one place, and what it is: an object, or a place where the background is wrong.
//!
//! An object has an outline in the frame. A ghost, the place of something that was learnt and has left, has none.

use itertools::izip;
use multiversion::multiversion;

use crate::scene::model::{Estimate, History};
use crate::scene::picture::Grid;
use crate::scene::picture::arithmetic::between;
use crate::scene::picture::grid::colour;
use crate::scene::picture::regions::{Run, cells, outline, regions, runs};

/// A region has stopped when this share of it has been foreground for this many seconds.
const MOSTLY: f32 = 0.85;
const STOPPED_AFTER: f32 = 0.5;
/// An edge is new where the frame steps by this share of the residual, and by this many times what the background does.
const OF_RESIDUAL: f32 = 0.5;
const OF_BACKGROUND: f32 = 2.0;
/// An object has new edges along this share of its outline. The rest may follow the scene's own, or be camouflaged.
const NEW_EDGES: f32 = 0.12;
/// Something has left a region that has shrunk to this share of its greatest area.
const SHRUNK: f32 = 0.65;

/// A connected part of the update mask that has stopped.
pub struct Stopped {
    /// All its cells, and those of them that are foreground.
    pub region: Vec<Run>,
    pub support: Vec<usize>,
    /// Whether it has been without an outline for longer than it had one.
    pub is_ghost: bool,
}

/// Brings the history of the foreground up to date, `elapsed` seconds on.
pub fn stopped(grid: &Grid, history: &mut History, estimate: &Estimate, elapsed: f32) -> Vec<Stopped> {
    age(&estimate.support, elapsed, &mut history.ages, &mut history.evidence, &mut history.areas);
    let mut found = Vec::new();
    for region in regions(runs(&estimate.occluded(), grid.width, 1)) {
        let support: Vec<usize> = cells(&region, grid.width).filter(|&cell| estimate.support[cell] == 1).collect();
        let area = support.len() as f32;
        let greatest = support.iter().map(|&cell| history.areas[cell]).fold(area, f32::max);
        let has_outline = has_outline(&outline(grid, &estimate.support, &region), estimate);
        let (mut evidence, mut old) = (0.0, 0.0);
        for &cell in &support {
            // The outline that it had may have been that of what has left.
            if area < SHRUNK * greatest {
                history.evidence[cell] = history.evidence[cell].min(0.0);
            }
            history.areas[cell] = if area < SHRUNK * greatest { area } else { greatest };
            history.evidence[cell] += if has_outline { elapsed } else { -elapsed };
            evidence += history.evidence[cell];
            old += f32::from(history.ages[cell] >= STOPPED_AFTER.max(1.5 * elapsed));
        }
        if old > MOSTLY * area {
            found.push(Stopped { region, support, is_ghost: !has_outline && evidence < -STOPPED_AFTER * area });
        }
    }
    found
}

/// What fills the frame has no outline to judge, and counts as an object.
fn has_outline(outline: &[(usize, usize)], Estimate { frame, background, .. }: &Estimate) -> bool {
    let is_new = |&&(inside, outside): &&(usize, usize)| {
        let (seen, known) = (colour(frame, inside), colour(background, inside));
        let least =
            (OF_RESIDUAL * between(seen, known)).max(OF_BACKGROUND * between(known, colour(background, outside)));
        between(seen, colour(frame, outside)) > least
    };
    outline.iter().filter(is_new).count() as f32 >= NEW_EDGES * outline.len() as f32
}

#[multiversion(targets = "simd")]
fn age(support: &[u8], elapsed: f32, ages: &mut [f32], evidence: &mut [f32], areas: &mut [f32]) {
    for (&support, age, evidence, area) in izip!(support, ages, evidence, areas) {
        let kept = f32::from(support);
        (*age, *evidence, *area) = (kept * (*age + elapsed), kept * *evidence, kept * *area);
    }
}
