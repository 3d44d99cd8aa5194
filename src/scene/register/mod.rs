//! Where each frame lies on the model: a homography, which is the identity for as long as the camera is still.
//!
//! Frames are registered to the model and not to each other, so error does not build up, and the foreground matches
//! nothing.

mod fit;
mod patch;
mod reference;
#[cfg(test)]
mod tests;

use itertools::izip;

pub use self::reference::{Query, Reference};
use super::model::{BackgroundModel, Estimate};
use super::picture::homography::extent;
use super::picture::regions::runs;
use super::picture::warp::warp_cells;
use super::picture::{Homography, Image, Picture};

/// The share of the last frame's motion that the next is expected to have. Under 1, so that what no patch checks dies away.
const INERTIA: f64 = 0.8;
/// A lost camera is looked for in the keyframes for this many frames.
const ATTEMPTS: usize = 8;

#[derive(Clone)]
pub struct Registration {
    pub reference: Reference,
    /// The model's steps when the reference was taken.
    steps: u64,
    /// Those of the model's keyframes, once they are needed.
    keyframes: Vec<Reference>,
    lost_frames: usize,
    /// The last frame on the canvas, if that took a warp.
    pub warped: Warped,
}

#[derive(Clone, Default)]
pub struct Warped(Option<Image>);

impl Warped {
    /// `picture`, which must be the last frame, on the canvas.
    pub fn or<'a>(&'a self, picture: Picture<'a>) -> Picture<'a> {
        self.0.as_ref().map_or(picture, Image::picture)
    }
}

impl Registration {
    pub fn new(model: &BackgroundModel) -> Self {
        Self {
            reference: reference(model),
            steps: model.steps,
            keyframes: Vec::new(),
            lost_frames: 0,
            warped: Warped(None),
        }
    }

    /// Writes the estimate's pose, motion and correlation. With a camera at rest, it writes its frame too.
    pub fn locate(&mut self, model: &BackgroundModel, picture: Picture, estimate: &mut Estimate) {
        if self.steps != model.steps {
            (self.reference, self.steps) = (reference(model), model.steps);
        }
        let (frame, last, masked) = (model.frame, estimate.pose, estimate.occluded().into_owned());
        let sampled = &mut estimate.frame[..if model.is_at_rest(last) { 3 } else { 1 } * frame.len()];
        frame.sample(picture, sampled);
        let query = Query::new(&frame, sampled, &self.reference, &masked);
        let fit =
            self.reference.track(&query, last, expected(last, estimate.motion, frame.frame), model.usual_correlation);
        (estimate.pose, estimate.motion) =
            (fit.pose, if fit.pose == last { Homography::IDENTITY } else { last.inverse() * fit.pose });
        (estimate.correlation, estimate.misfit) = (self.reference.correlation(&fit), fit.misfit());

        let is_lost = !fit.is_credible() && estimate.correlation.is_some_and(|it| it < model.usual_correlation / 2.0);
        self.lost_frames = if is_lost { self.lost_frames + 1 } else { 0 };
        if (1..=ATTEMPTS).contains(&self.lost_frames)
            && let Some(pose) = self.recognise(model, sampled)
        {
            (estimate.pose, estimate.motion, estimate.correlation) = (pose, Homography::IDENTITY, None);
        }
    }

    /// Looks for a frame about the middle of the canvas, and of each keyframe.
    fn recognise(&mut self, model: &BackgroundModel, luma: &[f32]) -> Option<Homography> {
        if self.keyframes.is_empty() {
            let keyframes = model.keyframes.iter();
            self.keyframes = keyframes
                .map(|it| Reference::new(&it.plate.grid, &it.plate.cells, &it.statistics, &it.unknown))
                .collect();
        }
        let own = (model.grid != model.frame).then_some((&self.reference, Homography::IDENTITY));
        let others = izip!(&self.keyframes, model.keyframes.iter().map(|keyframe| keyframe.pose.inverse()));
        own.into_iter().chain(others).find_map(|(reference, to_canvas)| {
            let clear = vec![0; reference.grid.len()];
            let fit = reference
                .search(&Query::new(&model.frame, luma, reference, &clear), reference.grid.centring(&model.frame));
            fit.is_credible().then(|| to_canvas * fit.pose)
        })
    }

    /// Brings the frame that was just located onto the canvas, and notes the cells that are missing from it.
    pub fn resample(&mut self, model: &BackgroundModel, picture: Picture, estimate: &mut Estimate) {
        let (grid, map) = (&model.grid, estimate.pose.inverse().map());
        estimate.update_mask = estimate.occluded().into_owned();
        let mut missing = model.unknown();
        if model.is_at_rest(estimate.pose) {
            self.warped = Warped(None);
        } else {
            let image = self.warped.0.get_or_insert_with(|| grid.image());
            warp_cells(picture, map, grid, &runs(&model.in_reach(estimate.pose), grid.width, 1), image);
            grid.sample(image.picture(), &mut estimate.frame);
            izip!(&mut missing, model.in_view(estimate.pose)).for_each(|(missing, seen)| *missing |= 1 - seen);
        }
        estimate.set_missing(&missing, grid.width);
    }
}

fn reference(model: &BackgroundModel) -> Reference {
    Reference::new(&model.grid, &model.average(), &model.noise, &model.unknown())
}

/// The pose that follows the `last` if the camera goes on much as its `motion` was.
pub fn expected(last: Homography, motion: Homography, size: (usize, usize)) -> Homography {
    let centre = extent(size) / 2.0;
    let (shift, zoom, roll) = motion.about(centre);
    let similarity = glam::DMat3::from_scale_angle_translation(
        glam::DVec2::splat(zoom.powf(INERTIA)),
        INERTIA * roll,
        INERTIA * shift,
    );
    last * Homography(similarity).in_units(-centre, 1.0)
}
