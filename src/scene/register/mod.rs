//! Camera shake: where the scene lies in this frame, and whether it is there at all.
//!
//! The reference picture is reduced to landmarks, its strongest edges. A search over whole cells maximises the
//! correlation of their directions, which light does not affect; a robust linear fit then finds the pixels.

#[cfg(test)]
mod tests;

use itertools::{iproduct, izip};
use multiversion::multiversion;
use ndarray::{Array1, Array2};

use super::model::{BackgroundModel, Estimate};
use super::picture::{Grid, Image, Picture, Shift};
use crate::subspace::{Projector, Thresholds};

/// One landmark is taken from each tile of a grid this many tiles wide and high.
const TILES: usize = 18;
/// The reference needs this many, and a frame must leave this many in view.
const FEWEST_LANDMARKS: usize = 40;
const FEWEST_VISIBLE: usize = 12;
/// A difference across two cells, in levels, below which its direction means little.
const FAINT_EDGE: f32 = 4.0;
const LEAST_EDGE: f32 = 10.0;
/// The largest shake that is followed, as a share of the frame's longer side.
const REACH: f32 = 0.06;
/// Correlation above which no search is made, and that a search must reach and gain to be believed.
const SETTLED: f32 = 0.85;
const CREDIBLE: f32 = 0.6;
const GAIN: f32 = 0.05;
/// Correlation below which the camera is taken to be at rest.
const LOST: f32 = 0.4;

#[derive(Clone)]
struct Landmark {
    x: usize,
    y: usize,
    direction: [f32; 2],
    is_visible: bool,
}

#[derive(Clone)]
pub struct Registration {
    landmarks: Vec<Landmark>,
    /// Explains the landmarks' luma by a small movement in x and y, a gain and an offset.
    motion: Projector<f32>,
    pub shift: Shift,
    /// How well the last frame matched the reference: near 1 for the same view, near 0 for another.
    pub correlation: f32,
    /// The model's steps when the landmarks were taken.
    steps: u64,
}

impl Registration {
    /// Takes landmarks from `luma`, preferring edges that stand out from the `noise`.
    pub fn new(grid: &Grid, luma: &[f32], noise: &[f32]) -> Self {
        let edge = |cell: usize| grid.edge(luma, cell);
        let tile = |index: usize, count: usize| 1 + index * (count - 2) / TILES..1 + (index + 1) * (count - 2) / TILES;
        let strongest = |(row, column): (usize, usize)| {
            // Tiles take turns by axis, so that both movements are pinned down.
            let strength = |cell: usize| edge(cell)[(row + column) % 2].abs() / (FAINT_EDGE + 2.0 * noise[cell]);
            let cells = iproduct!(tile(row, grid.height), tile(column, grid.width)).map(|(y, x)| y * grid.width + x);
            let best = cells.map(|cell| (strength(cell), cell)).max_by(|a, b| a.0.total_cmp(&b.0))?;
            (edge(best.1)[(row + column) % 2].abs() > LEAST_EDGE).then_some(best.1)
        };
        let cells: Vec<usize> = iproduct!(0..TILES, 0..TILES).filter_map(strongest).collect();

        let motion = Array2::from_shape_fn((4, cells.len()), |(term, index)| {
            let [across, down] = edge(cells[index]);
            [-0.5 * across, -0.5 * down, luma[cells[index]], 1.0][term]
        });
        let landmark = |&cell: &usize| Landmark {
            x: cell % grid.width,
            y: cell / grid.width,
            direction: unit(edge(cell)),
            is_visible: true,
        };
        let landmarks = cells.iter().map(landmark).collect();
        Self { landmarks, motion: Projector::new(motion), shift: Shift::default(), correlation: 1.0, steps: 0 }
    }

    pub fn of(model: &BackgroundModel) -> Self {
        Self { steps: model.steps, ..Self::new(&model.grid, &model.average(), &model.noise) }
    }

    /// Writes the estimate's shift, correlation and frame. With a shift, the picture is left in `registered` without it.
    pub fn register(
        &mut self,
        model: &BackgroundModel,
        picture: Picture,
        registered: &mut Image,
        estimate: &mut Estimate,
    ) {
        if self.steps != model.steps {
            *self = Self { shift: self.shift, ..Self::of(model) };
        }
        self.hide(&model.grid, &estimate.update_mask);
        self.align(&model.grid, picture, registered, &mut estimate.frame);
        (estimate.shift, estimate.correlation) = (self.shift, self.can_see().then_some(self.correlation));
    }

    /// Leaves out the landmarks that are `masked`, which cannot be expected to agree.
    pub fn hide(&mut self, grid: &Grid, masked: &[u8]) {
        self.landmarks.iter_mut().for_each(|at| at.is_visible = masked[at.y * grid.width + at.x] == 0);
    }

    fn can_see(&self) -> bool {
        self.can_tell() && self.landmarks.iter().filter(|at| at.is_visible).count() >= FEWEST_VISIBLE
    }

    /// Whether the reference has enough edges to say anything.
    pub fn can_tell(&self) -> bool {
        self.landmarks.len() >= FEWEST_LANDMARKS
    }

    /// Whether the last frame could not be brought into place, or only at the end of the reach.
    pub fn is_adrift(&self, grid: &Grid) -> bool {
        let furthest = self.shift.x.unsigned_abs().max(self.shift.y.unsigned_abs());
        self.can_see() && (self.correlation < CREDIBLE || furthest >= reach(grid) * grid.cell)
    }

    /// Finds the shift of `picture`, and writes its vector with that shift undone. `spare` is workspace.
    pub fn align(&mut self, grid: &Grid, picture: Picture, spare: &mut Image, vector: &mut [f32]) {
        if !self.can_tell() {
            self.shift = Shift::default();
        }
        grid.sample(picture.shifted(self.shift, spare), vector);
        self.correlation = self.correlation_with(grid, vector);
        if !self.can_see() {
            return;
        }
        let reach = reach(grid);
        let mut move_by = |this: &mut Self, cells: [f32; 2], vector: &mut [f32]| {
            let limit = (reach * grid.cell) as isize;
            // A bias towards staying put keeps a still camera's frames exactly where they are.
            let moved = |from: isize, cells: f32| {
                let pixels = cells * grid.cell as f32;
                (from + (pixels + 0.35 * pixels.signum()) as isize).clamp(-limit, limit)
            };
            let shift = Shift { x: moved(this.shift.x, cells[0]), y: moved(this.shift.y, cells[1]) };
            if shift != this.shift {
                this.shift = shift;
                grid.sample(picture.shifted(shift, spare), vector);
                this.correlation = this.correlation_with(grid, vector);
            }
        };
        // Foreground lowers the correlation too, but leaves its peak where it is.
        let at_peak = || self.correlations(grid, vector, 1).iter().all(|&nearby| nearby <= self.correlation + 1e-3);
        if self.correlation < SETTLED && !(self.correlation > CREDIBLE + GAIN && at_peak()) {
            let side = 2 * reach + 1;
            let scores = self.correlations(grid, vector, reach).into_iter().enumerate();
            if let Some((best, score)) = scores.max_by(|a, b| a.1.total_cmp(&b.1))
                && score > CREDIBLE.max(self.correlation + GAIN)
            {
                move_by(self, [best % side, best / side].map(|at| at as f32 - reach as f32), vector);
            }
        }
        if self.correlation > CREDIBLE {
            let (cells, from, before) = (self.small_movement(grid, vector), self.shift, self.correlation);
            move_by(self, cells, vector);
            if self.correlation < before {
                let back =
                    [from.x - self.shift.x, from.y - self.shift.y].map(|pixels| pixels as f32 / grid.cell as f32);
                move_by(self, back, vector);
            }
        } else if self.correlation < LOST {
            // Ripples drift together for a moment, and must not carry the view off with them.
            let home = [self.shift.x, self.shift.y].map(|pixels| -pixels as f32 / grid.cell as f32);
            move_by(self, home, vector);
        }
    }

    /// How well a vector matches the reference as it stands.
    pub fn correlation_with(&self, grid: &Grid, luma: &[f32]) -> f32 {
        self.correlations(grid, luma, 0)[0]
    }

    /// The mean correlation of edge directions for each movement of up to `reach` cells, row by row.
    fn correlations(&self, grid: &Grid, luma: &[f32], reach: usize) -> Vec<f32> {
        let side = 2 * reach + 1;
        let (mut sums, mut counts) = (vec![0.0; side * side], vec![1e-3; side * side]);
        for landmark in self.landmarks.iter().filter(|at| at.is_visible) {
            let inside = |at: usize, count: usize| at.saturating_sub(reach).max(1)..(at + reach + 1).min(count - 1);
            let columns = inside(landmark.x, grid.width);
            for y in inside(landmark.y, grid.height) {
                let scores = (y + reach - landmark.y) * side + columns.start + reach - landmark.x;
                let scores = scores..scores + columns.len();
                let above = &luma[(y - 1) * grid.width + columns.start..];
                correlate(above, grid.width, landmark.direction, &mut sums[scores.clone()], &mut counts[scores]);
            }
        }
        izip!(sums, counts).map(|(sum, count)| sum / count).collect()
    }

    fn small_movement(&self, grid: &Grid, luma: &[f32]) -> [f32; 2] {
        let seen: Array1<f32> = self.landmarks.iter().map(|at| luma[at.y * grid.width + at.x]).collect();
        let weights: Vec<f32> = self.landmarks.iter().map(|at| f32::from(at.is_visible)).collect();
        let terms = self.motion.recover(seen.view(), &weights, Thresholds::clipping(1.5, 1.0), None).0.coefficients;
        [0, 1].map(|axis| (terms[axis] / terms[2].max(0.1)).clamp(-1.0, 1.0) as f32)
    }
}

/// [`REACH`], in cells.
fn reach(grid: &Grid) -> usize {
    (REACH * grid.width.max(grid.height) as f32).ceil() as usize
}

#[inline(always)]
fn unit([across, down]: [f32; 2]) -> [f32; 2] {
    let scale = 1.0 / (across * across + down * down + FAINT_EDGE * FAINT_EDGE).sqrt();
    [across * scale, down * scale]
}

/// Scores `direction` against the edges of consecutive cells, given the luma from the row above them on.
#[multiversion(targets = "simd")]
fn correlate(luma: &[f32], width: usize, direction: [f32; 2], sums: &mut [f32], counts: &mut [f32]) {
    let neighbours = izip!(luma, &luma[width - 1..], &luma[width + 1..], &luma[2 * width..]);
    for ((above, left, right, below), sum, count) in izip!(neighbours, sums, counts) {
        let [across, down] = unit([right - left, below - above]);
        *sum += across * direction[0] + down * direction[1];
        *count += 1.0;
    }
}
