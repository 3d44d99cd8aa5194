//! What the stages share: the model that has been learnt, and their estimate for the frame at hand.

mod colour;
mod estimate;
mod plate;
pub mod stored;

use std::sync::Arc;

pub use colour::ColourStatistics;
pub use estimate::{CUES, Estimate, PIXEL_FEATURES, Score};
use ndarray::s;
pub use plate::Plate;

use super::picture::Grid;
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

/// All that has been learnt of one view.
pub struct BackgroundModel {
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
    pub ages: Ages,
    /// How well frames usually match the model's edges, which is poorly on water or a blank wall.
    pub usual_correlation: f32,
    pub usual_colours: ColourStatistics,
    /// The empty scene at full size. Frames on their way to an encoder share it.
    pub plate: Arc<Plate>,
    /// Seconds since the subspace, and the plate, last took a frame.
    pub since_update: f32,
    pub since_refresh: f32,
}

/// How long each cell has been foreground.
pub struct Ages {
    /// Its luma when it last changed.
    pub held: Vec<f32>,
    /// Seconds without a change, and at all.
    pub still: Vec<f32>,
    pub covered: Vec<f32>,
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
        Self {
            grid,
            usual_colours: ColourStatistics::of(&average(&subspace)),
            tracker: Tracker::new(subspace, schedule),
            revision: 0,
            steps: 0,
            noise,
            short_term: plane(),
            activity: plane(),
            last_residual: plane(),
            ages: Ages { held: plane(), still: plane(), covered: plane() },
            usual_correlation: 0.0,
            plate,
            since_update: 0.0,
            since_refresh: f32::INFINITY,
        }
    }

    pub fn subspace(&self) -> &Subspace<f32> {
        self.tracker.subspace()
    }

    pub fn average(&self) -> Vec<f32> {
        average(self.subspace())
    }
}

/// The average frame, which lies along the leading direction because nothing is centred.
fn average(Subspace { basis, energies }: &Subspace<f32>) -> Vec<f32> {
    let Some((leading, energy)) = basis.outer_iter().zip(energies).next() else { return vec![0.0; basis.ncols()] };
    let luma = leading.slice(s![..basis.ncols() / 3]).sum();
    (&leading * (energy.sqrt() as f32).copysign(luma)).into_raw_vec_and_offset().0
}
