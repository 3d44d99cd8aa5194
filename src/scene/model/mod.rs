//! What the stages share: the model that has been learnt, and their estimate for the frame at hand.

mod colour;
mod estimate;
pub mod keyframe;
mod plate;
pub mod replaced;
pub mod stored;

use std::sync::Arc;

pub use colour::is_other_light;
pub use estimate::{CUES, Estimate, PIXEL_FEATURES, Score};
use ndarray::s;
pub use plate::Plate;

use self::keyframe::Keyframe;
use self::replaced::Replaced;
use super::picture::warp::{cells_in_view, cells_inside};
use super::picture::{Grid, Homography};
use crate::subspace::{Addition, Deletion, Keep, Schedule, Subspace, Tracker};

/// α: the frames that one projection-PCA step learns from.
const BATCH: usize = 8;
const NEW_PER_STEP: usize = 2;
/// The share of the covariance that outlives a step.
const MEMORY: f64 = 0.93;
/// How far above the median eigenvalue a direction must stand to be more than noise.
pub const OVER_NOISE: f64 = 1.3;
/// Footage slower than five frames a second is paced by its frames, since each may show something new.
pub const UPDATE_INTERVAL: f32 = 0.2;

/// Seconds between refreshes of the plate.
pub const REFRESH_INTERVAL: f32 = 0.6;

/// All that has been learnt of one view.
#[derive(Clone)]
pub struct BackgroundModel {
    /// The grid of the frames, and that of the canvas on which everything here is held. They are the same at rest.
    pub frame: Grid,
    pub grid: Grid,
    /// The subspace, P̂, and the batch that will next update it.
    pub tracker: Tracker<f32>,
    /// Counts the changes of the subspace, so that what is derived from it can be kept between them.
    pub revision: u64,
    /// The same for projection-PCA's steps alone.
    pub steps: u64,
    /// The mean size of each cue at each cell, where there is no foreground.
    pub noise: Vec<f32>,
    /// The part of each cell's luma residual that came gradually, or stayed while it was clear: light not yet learnt.
    pub short_term: Vec<f32>,
    /// The mean change in that residual between updates, foreground or not, and the residual at the last one.
    pub activity: Vec<f32>,
    pub last_residual: Vec<f32>,
    pub history: History,
    /// What was there before, once any place has been replaced.
    pub replaced: Option<Replaced>,
    /// While some cells are unknown: 1 for one that was never seen, falling to 0 as it comes to be known.
    pub novelty: Option<Vec<f32>>,
    /// The earlier canvases, latest first.
    pub keyframes: Vec<Keyframe>,
    /// How well frames usually match the model's edges, which is poorly on water or a blank wall.
    pub usual_correlation: f32,
    /// The background without what passes: shadows, swings of exposure, objects that were missed.
    pub steady: Vec<f32>,
    /// The empty scene at full size. Frames on their way to an encoder share it.
    pub plate: Arc<Plate>,
    /// Seconds since the subspace, and the plate, last took a frame.
    pub since_update: f32,
    pub since_refresh: f32,
}

/// What has been seen at each cell since it last became foreground.
#[derive(Clone)]
pub struct History {
    /// The seconds since then.
    pub ages: Vec<f32>,
    /// The seconds for which its region had an object's outline, less those for which it had none.
    pub evidence: Vec<f32>,
    /// The greatest area that its region has had since something last left it.
    pub areas: Vec<f32>,
}

impl BackgroundModel {
    pub fn new(subspace: Subspace<f32>, rank: usize, noise: Vec<f32>, plate: Arc<Plate>) -> Self {
        let schedule = Schedule {
            batch: BATCH,
            steps: 1,
            most_rank: usize::MAX,
            addition: Addition::Detected(Keep { most: NEW_PER_STEP, floor: 0.0, over_median: OVER_NOISE }),
            deletion: Deletion::Fading { memory: MEMORY, keep: Keep { most: rank, floor: 1.0, over_median: 0.0 } },
        };
        let (grid, plane) = (plate.grid, || vec![0.0; plate.grid.len()]);
        let model = Self {
            frame: grid,
            grid,
            steady: Vec::new(),
            tracker: Tracker::new(subspace, schedule),
            revision: 0,
            steps: 0,
            noise,
            short_term: plane(),
            activity: plane(),
            last_residual: plane(),
            history: History { ages: plane(), evidence: plane(), areas: plane() },
            replaced: None,
            novelty: None,
            keyframes: Vec::new(),
            usual_correlation: 0.0,
            plate,
            since_update: 0.0,
            since_refresh: REFRESH_INTERVAL,
        };
        Self { steady: model.average(), ..model }
    }

    pub fn subspace(&self) -> &Subspace<f32> {
        self.tracker.subspace()
    }

    /// Whether a frame at this `pose` is the canvas as it stands.
    pub fn is_at_rest(&self, pose: Homography) -> bool {
        self.grid == self.frame && pose == Homography::IDENTITY
    }

    /// 1 for each cell that a frame at this `pose` is drawn from.
    pub fn in_reach(&self, pose: Homography) -> Vec<u8> {
        cells_inside(&self.grid, pose.inverse().map(), self.frame.frame, -3.0 - self.grid.cell as f32)
    }

    /// 1 for each cell that a frame at this `pose` shows well.
    pub fn in_view(&self, pose: Homography) -> Vec<u8> {
        cells_in_view(&self.grid, &self.frame, pose)
    }

    /// 1 for each cell that is not known yet.
    pub fn unknown(&self) -> Vec<u8> {
        let flags = |novelty: &Vec<f32>| novelty.iter().map(|&novelty| u8::from(novelty > 0.0)).collect();
        self.novelty.as_ref().map_or_else(|| vec![0; self.grid.len()], flags)
    }

    /// The average frame, which lies along the leading direction because nothing is centred.
    pub fn average(&self) -> Vec<f32> {
        let Subspace { basis, energies } = self.subspace();
        let Some((leading, energy)) = basis.outer_iter().zip(energies).next() else { return vec![0.0; basis.ncols()] };
        let luma = leading.slice(s![..basis.ncols() / 3]).sum();
        (&leading * (energy.sqrt() as f32).copysign(luma)).into_raw_vec_and_offset().0
    }
}
