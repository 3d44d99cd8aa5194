//! The canvas, which is the part of the scene that the subspace covers, keeps up with the camera.
//!
//! At rest it is the frame itself. In motion it has a margin, and is moved whenever the frame nears its edge.

use std::sync::Arc;

use glam::DVec2;
use itertools::izip;
use ndarray::{Array1, ArrayView1};

use crate::scene::model::keyframe::{Keyframe, prune};
use crate::scene::model::replaced::{NOTHING, Replaced};
use crate::scene::model::{BackgroundModel, CUES, Estimate, History};
use crate::scene::picture::homography::{bounds, corners, extent};
use crate::scene::picture::warp::{Nearest, warp};
use crate::scene::picture::{Grid, Homography};

/// A frame may be enlarged or reduced by this factor on the canvas.
const MOST_ZOOM: f64 = 1.15;
/// A shift by whole cells blurs nothing. It serves while the frame's corners are within this share of the margin of it.
const MOST_DISTORTION: f64 = 0.5;
/// A keyframe that would have to be enlarged by more than this is used only where no other serves.
const BLURRED: f64 = 1.4;

/// Whether a frame at this pose can be analysed on a `canvas`, with up to these `spare` pixels beyond its edge.
pub fn holds(canvas: &Grid, frame: &Grid, pose: Homography, spare: DVec2) -> bool {
    let (least, most) = bounds(corners(frame.frame).map(|corner| pose.apply(corner)));
    let zoom = pose.about(extent(frame.frame) / 2.0).1;
    least.cmpge(-spare).all() && most.cmple(extent(canvas.frame) + spare).all() && zoom.ln().abs() < MOST_ZOOM.ln()
}

/// The model and the estimate on a new canvas about the frame, which has no margin if the camera is `at_rest`.
pub fn moved(model: &BackgroundModel, estimate: &Estimate, at_rest: bool) -> (BackgroundModel, Estimate) {
    let (frame, cell) = (&model.frame, model.frame.cell as f64);
    let grid = if at_rest { *frame } else { frame.widened() };
    let tolerance = if at_rest { frame.least_movement() } else { MOST_DISTORTION * grid.margin(frame).min_element() };
    let shift = Homography::translation((estimate.pose.about(extent(frame.frame) / 2.0).0 / cell).round() * cell);
    let anchor = if estimate.pose.distance(shift, frame.frame) < tolerance { shift } else { estimate.pose };
    let to_old = anchor * grid.centring(frame).inverse();

    let mut keyframes = vec![Keyframe::of(model)];
    keyframes.extend(model.keyframes.iter().cloned());
    keyframes.iter_mut().for_each(|keyframe| keyframe.pose = keyframe.pose * to_old);
    let mut sources = Vec::from_iter(&keyframes);
    sources.sort_by_key(|keyframe| keyframe.pose.about(extent(grid.frame) / 2.0).1 * BLURRED < 1.0);
    let Keyframe { mut plate, mut statistics, unknown, .. } =
        Keyframe::mosaic(&grid, sources.iter().map(|it| (*it, it.pose.map())));
    prune(&mut keyframes);
    Arc::make_mut(&mut plate).distrust();

    // A vector's share of the steady background becomes the mosaic, which is sharp. What is left over is small.
    let nearest = Nearest::new(&grid, to_old.map(), &model.grid);
    let (average, carried) = (Array1::from(model.average()), nearest.take(&model.steady, 0.0));
    let length = average.dot(&ArrayView1::from(&model.steady)).max(1.0);
    let carry = |vector: &[f32]| -> Vec<f32> {
        let share = average.dot(&ArrayView1::from(vector)) / length;
        izip!(nearest.take(vector, 0.0), &plate.cells, &carried)
            .map(|(own, new, old)| own + share * (new - old))
            .collect()
    };
    let take = |planes: &[f32]| nearest.take(planes, 0.0);
    let History { ages, evidence, areas } = &model.history;
    let replaced = model.replaced.as_ref().map(|old| {
        let mut image = grid.image();
        warp(old.image.picture(), to_old.map(), &mut image.canvas());
        Replaced { kinds: nearest.take(&old.kinds, NOTHING), relative: take(&old.relative), image }
    });
    let estimate = Estimate {
        pose: if at_rest { Homography::IDENTITY } else { to_old.inverse() * estimate.pose },
        motion: estimate.motion,
        correlation: estimate.correlation,
        misfit: estimate.misfit,
        low_rank: carry(&estimate.low_rank),
        residual: take(&estimate.residual),
        update_mask: nearest.take(&estimate.occluded(), 0),
        ..Estimate::new(&grid)
    };
    let model = BackgroundModel {
        grid,
        tracker: model.tracker.mapped(carry),
        steady: carry(&model.steady),
        activity: statistics.split_off(CUES * grid.len()),
        noise: statistics,
        short_term: take(&model.short_term),
        last_residual: take(&model.last_residual),
        history: History { ages: take(ages), evidence: take(evidence), areas: take(areas) },
        replaced,
        novelty: Some(unknown.into_iter().map(f32::from).collect()),
        keyframes,
        plate,
        ..*model
    };
    (model, estimate)
}
