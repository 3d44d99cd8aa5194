//! Abrupt changes to places in the background, which the paper's slow-change assumption excludes. Each can be taken back.

use std::sync::Arc;

use itertools::Itertools;

use super::stopped::{Stopped, stopped};
use crate::scene::model::replaced::{GONE, HIDDEN, NOTHING, Replaced};
use crate::scene::model::{BackgroundModel, Estimate, UPDATE_INTERVAL};
use crate::scene::picture::Picture;
use crate::scene::picture::arithmetic::between;
use crate::scene::picture::grid::colour;
use crate::scene::picture::regions::{cells, regions, runs};

/// A cell shows what was replaced if it is nearer to that than this share of its distance from the background.
const NEARER: f32 = 0.3;
/// An absorbed object has moved once this share of what it hid shows. Anything else is back if this share of it does.
const UNCOVERED: f32 = 0.08;
const RECOGNISED: f32 = 0.9;

/// Where a new background comes from.
#[derive(Clone, Copy)]
enum Source {
    Frame,
    Memory,
}

/// Replaces the places in the background that are ghosts, that have come back, or where an object has stayed for
/// `absorb_after`. They are replaced in `filled` too.
pub fn revise(
    model: &mut BackgroundModel,
    estimate: &Estimate,
    registered: Picture,
    elapsed: f32,
    absorb_after: f32,
    filled: &mut [f32],
) {
    // However slow the footage, it takes several sightings to call an object stopped.
    let (grid, elapsed) = (model.grid, elapsed.min(UPDATE_INTERVAL.max(absorb_after / 10.0)));
    let mut changes = Vec::new();
    for Stopped { region, support, is_ghost } in stopped(&grid, &mut model.history, estimate, elapsed) {
        if is_ghost || is_back(model, estimate, &support) {
            changes.push((cells(&region, grid.width).collect_vec(), Source::Frame, GONE));
        }
    }
    changes.extend(settled(model, estimate, absorb_after).into_iter().map(|cells| (cells, Source::Frame, HIDDEN)));
    changes.extend(uncovered(model, estimate).into_iter().map(|cells| (cells, Source::Memory, GONE)));

    // The model is amended by differences, so no cell may be changed twice.
    let mut changed = vec![false; if changes.is_empty() { 0 } else { grid.len() }];
    for (mut cells, source, kind) in changes.into_iter().rev() {
        cells.retain(|&cell| !std::mem::replace(&mut changed[cell], true));
        replace(model, estimate, registered, &cells, (source, kind), filled);
    }
}

fn share(cells: &[usize], holds: impl Fn(usize) -> bool) -> f32 {
    cells.iter().filter(|&&cell| holds(cell)).count() as f32 / cells.len().max(1) as f32
}

/// Whether a cell is foreground because it shows what was replaced there.
fn shows(replaced: &Replaced, Estimate { frame, background, support, .. }: &Estimate, cell: usize) -> bool {
    support[cell] == 1 && replaced.kinds[cell] != NOTHING && {
        let (seen, known) = (colour(frame, cell), colour(background, cell));
        between(seen, replaced.colour(cell, known)) < NEARER * between(seen, known)
    }
}

/// The objects that have, for the most part, stayed for `seconds`: each without whatever has joined it lately.
fn settled(model: &BackgroundModel, estimate: &Estimate, seconds: f32) -> Vec<Vec<usize>> {
    let (width, ages) = (model.grid.width, &model.history.ages);
    if !ages.iter().fold(false, |any, &age| any | (age >= seconds)) {
        return Vec::new();
    }
    let (support, occluded) = (&estimate.support, estimate.occluded());
    let stayed = occluded.iter().zip(support).zip(ages);
    let stayed = stayed.map(|((masked, &support), &age)| masked & u8::from(support == 0 || age >= seconds / 2.0));
    let objects = regions(runs(&stayed.collect_vec(), width, 1));
    let is_old =
        |cells: &Vec<usize>| 2.0 * share(cells, |cell| ages[cell] >= seconds) > share(cells, |cell| support[cell] == 1);
    objects.iter().map(|region| cells(region, width).collect_vec()).filter(is_old).collect()
}

/// The places of the absorbed objects that have begun to move.
fn uncovered(model: &BackgroundModel, estimate: &Estimate) -> Vec<Vec<usize>> {
    let Some(replaced) = &model.replaced else { return Vec::new() };
    let has_moved = |cells: &Vec<usize>| share(cells, |cell| shows(replaced, estimate, cell)) > UNCOVERED;
    replaced.places(HIDDEN, model.grid.width).into_iter().filter(has_moved).collect()
}

/// Whether a region's `support` is what was taken away there: all of it, and nothing else.
fn is_back(model: &BackgroundModel, estimate: &Estimate, support: &[usize]) -> bool {
    model.replaced.as_ref().is_some_and(|replaced| {
        // A place has a margin, and so is larger than what stood in it.
        let is_filled = |place: &Vec<usize>| {
            2 * support.iter().filter(|cell| place.binary_search(cell).is_ok()).count() > place.len()
        };
        share(support, |cell| shows(replaced, estimate, cell)) > RECOGNISED
            && replaced.places(GONE, model.grid.width).iter().any(is_filled)
    })
}

/// Puts a new background in these cells, and keeps the old one as this `kind`.
fn replace(
    model: &mut BackgroundModel,
    estimate: &Estimate,
    registered: Picture,
    cells: &[usize],
    (source, kind): (Source, u8),
    filled: &mut [f32],
) {
    let (grid, mut changes) = (model.grid, Vec::new());
    let replaced = model.replaced.get_or_insert_with(|| Replaced::new(&grid));
    let plate = Arc::make_mut(&mut model.plate);
    for &cell in cells {
        let old = colour(&estimate.background, cell);
        let new = match source {
            Source::Frame => colour(&estimate.frame, cell),
            Source::Memory => replaced.colour(cell, old),
        };
        replaced.keep(cell, kind, old, new);
        if let Source::Frame = source {
            grid.copy_cell(registered, cell, &mut replaced.image);
        }
        plate.exchange(cell, &mut replaced.image);
        for (entry, new) in (cell..).step_by(grid.len()).zip(new) {
            changes.push((entry, new - estimate.low_rank[entry]));
            model.steady[entry] += new - estimate.background[entry];
            filled[entry] = new;
        }
        (model.short_term[cell], model.last_residual[cell], model.history.ages[cell]) = (0.0, 0.0, 0.0);
    }
    model.tracker.amend(estimate.coefficients.view(), &changes);
    model.revision += 1;
}
