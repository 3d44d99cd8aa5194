//! From the displacements of patches to a homography, by Gauss-Newton steps on a robust cost.

use glam::{DMat3, DVec2, dvec2, dvec3};
use itertools::izip;
use ndarray::{Array1, Array2};

use super::patch::Match;
use crate::scene::picture::Homography;
use crate::subspace::{median, solve};

/// The precision of each parameter before any patch is seen, per cell² at the frame's edge: the shift across and down,
/// zoom, roll, then stretch, shear and perspective. What the patches leave open, as on a plain wall, stays as it was.
const PRIOR: [f64; 8] = [0.1, 0.1, 1.0, 1.0, 30.0, 30.0, 30.0, 30.0];
/// A patch has a quarter of its weight when it is displaced by this many times the median, plus these cells.
const OUTLYING: f64 = 2.0;
const LEAST_SCALE: f64 = 0.15;
/// A patch whose correlation is over this matches.
pub const MATCHED: f64 = 0.7;

/// A pose of the frame on the reference, and how each patch compares there. Those that are hidden have no match.
pub struct Fit {
    pub pose: Homography,
    pub matches: Vec<Option<Match>>,
}

impl Fit {
    pub fn visible(&self) -> impl Iterator<Item = &Match> + Clone {
        self.matches.iter().flatten()
    }

    /// About how many patches match.
    pub fn support(&self) -> f64 {
        self.visible().map(|patch| patch.correlation.max(0.0).powi(4)).sum()
    }

    /// The mean distance of the patches in view from their places, up to a cell each.
    pub fn misfit(&self) -> f32 {
        let distance = |patch: &Match| if patch.correlation > MATCHED { patch.distance.min(1.0) } else { 1.0 };
        (self.visible().map(distance).sum::<f64>() / self.visible().count().max(1) as f64) as f32
    }

    /// The places of the patches that match, and differ half as much as in the `other` fit.
    pub fn better_than(&self, other: &Self) -> impl Iterator<Item = DVec2> + Clone {
        let pairs = izip!(&self.matches, &other.matches).filter_map(|(own, other)| own.as_ref().zip(other.as_ref()));
        let is_better = |(own, other): &(&Match, &Match)| {
            own.correlation > MATCHED && 1.0 - other.correlation > 2.0 * (1.0 - own.correlation)
        };
        pairs.filter(is_better).map(|(own, _)| own.centre)
    }

    /// The map that takes the patches' displacements back, on a reference that spans `size`. `taken` sums the
    /// parameters of the steps so far.
    pub fn step(&self, size: DVec2, taken: &mut [f64; 8]) -> Homography {
        let (centre, radius) = (size / 2.0, size.length() / 2.0);
        let mut distances: Vec<f64> = self.visible().map(|patch| patch.distance).collect();
        let scale = OUTLYING * median(&mut distances).unwrap_or(0.0) + LEAST_SCALE;
        let (mut normal, mut gradient) = ([[0.0; 8]; 8], [0.0; 8]);
        for patch in self.visible().filter(|patch| patch.correlation > 0.0) {
            let (at, weight) = ((patch.centre - centre) / radius, (1.0 + (patch.distance / scale).powi(2)).powi(-2));
            let flows =
                [DVec2::X, DVec2::Y, at, at.perp(), dvec2(at.x, -at.y), dvec2(at.y, at.x), -at.x * at, -at.y * at];
            for (row, gradient, flow) in izip!(&mut normal, &mut gradient, flows) {
                let weighed = patch.precision * flow * weight;
                izip!(row, flows).for_each(|(entry, other)| *entry += weighed.dot(other));
                *gradient -= weight * patch.pull.dot(flow);
            }
        }
        let normal = Array2::from(normal.to_vec()) + Array2::from_diag(&Array1::from(PRIOR.to_vec()));
        let step =
            solve(normal, &izip!(gradient, PRIOR, *taken).map(|(data, prior, taken)| data - prior * taken).collect());
        izip!(taken, &step).for_each(|(taken, step)| *taken += step);

        let [x, y, zoom, roll, stretch, shear, across, down] = std::array::from_fn(|index| step[index] / radius);
        let change = DMat3::from_cols(
            dvec3(zoom + stretch, roll + shear, across),
            dvec3(shear - roll, zoom - stretch, down),
            dvec3(x, y, 0.0),
        );
        Homography(DMat3::IDENTITY + change).in_units(-centre / radius, 1.0 / radius)
    }
}
