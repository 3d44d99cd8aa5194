//! What comes into view for the first time. It is background at once, and is judged only when it has held still.

use std::sync::Arc;

use crate::scene::model::{BackgroundModel, Estimate};
use crate::scene::picture::Picture;
use crate::scene::picture::arithmetic::between;
use crate::scene::picture::filters::filter_3x3;
use crate::scene::picture::grid::colour;
use crate::scene::picture::regions::{cells, runs};

/// A cell is known once it has been calm for these seconds, and at the latest after these.
const CALM_FOR: f32 = 0.3;
const AT_LATEST: f32 = 2.0;
/// It is calm while its 3 × 3 neighbourhood changes by less than these levels a frame, on average.
const CALM: f32 = 7.0;
/// However slow the footage, it takes two sightings.
const MOST_ELAPSED: f32 = 0.6 * CALM_FOR;

/// Copies the unknown cells of a `registered` picture into the model, and into the estimate's background.
pub fn explore(model: &mut BackgroundModel, estimate: &mut Estimate, registered: Picture, elapsed: f32) {
    model.novelty.take_if(|novelty| novelty.iter().all(|&novelty| novelty <= 0.0));
    if model.novelty.is_none() {
        return;
    }
    let (grid, mut new) = (model.grid, model.unknown());
    new.iter_mut().zip(model.in_reach(estimate.pose)).for_each(|(new, reached)| *new &= reached);
    let new = runs(&new, grid.width, 1);
    // At rest the rim stays where it is, and is part of the scene.
    let seen = if model.is_at_rest(estimate.pose) { vec![1; grid.len()] } else { model.in_view(estimate.pose) };
    let Some(novelty) = model.novelty.as_mut().filter(|_| !new.is_empty()) else { return };

    let (plate, mut changes) = (Arc::make_mut(&mut model.plate), Vec::new());
    let (mut change, mut nearby) = (vec![0.0; grid.len()], vec![0.0; grid.len()]);
    for cell in cells(&new, grid.width) {
        plate.set(cell, registered);
        change[cell] = between(colour(&plate.cells, cell), colour(&estimate.background, cell));
        for entry in (cell..3 * grid.len()).step_by(grid.len()) {
            let seen = plate.cells[entry];
            let difference = seen - std::mem::replace(&mut estimate.background[entry], seen);
            (estimate.frame[entry], model.steady[entry]) = (seen, seen);
            estimate.low_rank[entry] += difference;
            changes.push((entry, difference));
        }
    }
    model.tracker.amend(estimate.coefficients.view(), &changes);
    model.revision += 1;

    filter_3x3(&change, grid.width, |a, b| a + b, &mut nearby);
    for cell in cells(&new, grid.width).filter(|&cell| seen[cell] == 1) {
        novelty[cell] -= elapsed.min(MOST_ELAPSED) / if nearby[cell] < 9.0 * CALM { CALM_FOR } else { AT_LATEST };
    }
}
