//! A small square of the reference, and how a frame differs from it.

use std::array::from_fn;

use glam::{DMat2, DVec2, dvec2};
use multiversion::multiversion;

use crate::scene::picture::Map;
use crate::scene::picture::arithmetic::{clamp, rounded};

pub const SIDE: usize = 8;
type Square = [[f32; SIDE]; SIDE];

/// The variance, in levels², below which a square is plain and correlates with nothing.
const PLAIN: f64 = 0.5;
/// However well a patch matches, this share of its variance counts as noise, so that none decides alone.
const MODEL_ERROR: f64 = 0.03;
/// A displacement of this many cells is none.
const NEGLIGIBLE: f64 = 0.05;

/// A plane of luma at some scale.
#[derive(Clone)]
pub struct Luma<'a> {
    pub levels: std::borrow::Cow<'a, [f32]>,
    pub width: usize,
}

#[derive(Clone)]
pub struct Patch {
    pub left: usize,
    pub top: usize,
    /// The levels, and their gradients across and down.
    terms: [Square; 3],
}

/// One step of Lucas and Kanade's method for a patch, whatever the frame's gain and offset there.
pub struct Match {
    pub centre: DVec2,
    pub correlation: f64,
    /// The precision of the patch's displacement in the frame, and that times the displacement.
    pub precision: DMat2,
    pub pull: DVec2,
    /// The displacement's size, in the directions that the patch pins down.
    pub distance: f64,
    /// Whether the displacement is most of the difference between the two.
    pub is_displaced: bool,
}

impl Luma<'_> {
    pub fn height(&self) -> usize {
        self.levels.len() / self.width
    }

    pub fn square(&self, left: usize, top: usize) -> Square {
        from_fn(|y| self.levels[(top + y) * self.width + left..].first_chunk().copied().unwrap_or_default())
    }
}

impl Patch {
    /// There must be a cell to spare on each side.
    pub fn new(luma: &Luma, left: usize, top: usize) -> Self {
        let slope = |from: Square, to: Square| from_fn(|y| from_fn(|x| (to[y][x] - from[y][x]) / 2.0));
        let across = slope(luma.square(left - 1, top), luma.square(left + 1, top));
        let down = slope(luma.square(left, top - 1), luma.square(left, top + 1));
        Self { left, top, terms: [luma.square(left, top), across, down] }
    }

    /// The root mean square of its gradient about the mean, in levels a cell. A ramp has none: it looks like light.
    pub fn texture(&self) -> f32 {
        let (moments, _) = covariances(&self.terms, &self.terms[0], &[[1.0; SIDE]; SIDE]);
        (moments[1][1] + moments[2][2]).sqrt() as f32
    }

    /// Compares it with the `frame`, in which `map` finds its cells, leaving out those that are `masked` in a plane
    /// of this `width`. `None` if half of them are.
    pub fn compare(&self, frame: &Luma, map: Option<impl Map>, masked: &[u8], width: usize) -> Option<Match> {
        let row = |y: usize| masked[(self.top + y) * width + self.left..].first_chunk().copied().unwrap_or([1; SIDE]);
        let mut weights: Square = from_fn(|y| row(y).map(|masked| f32::from(1 - masked)));
        let seen = match map {
            Some(map) => bilinear(frame, map, self.left, self.top, &mut weights),
            None => frame.square(self.left, self.top),
        };
        let (moments, count) = covariances(&self.terms, &seen, &weights);
        if 2.0 * count <= (SIDE * SIDE) as f64 {
            return None;
        }

        let gradient = |term: usize| dvec2(moments[1][term], moments[2][term]);
        let (variance, seen_variance) = (moments[0][0] + PLAIN, moments[3][3] + PLAIN);
        let (correlation, gain) =
            (moments[0][3] / (variance * seen_variance).sqrt(), (seen_variance / variance).sqrt());
        // What the gradients have in common with the levels, the gain explains.
        let shared = gradient(0) / variance;
        let structure = DMat2::from_cols(gradient(1) - gradient(0) * shared.x, gradient(2) - gradient(0) * shared.y);
        let pull = (shared * moments[0][3] - gradient(3)) / gain;
        let trace = structure.x_axis.x + structure.y_axis.y + PLAIN;
        let explained = pull.dot((structure + DMat2::IDENTITY * (0.01 * trace)).inverse() * pull);
        let left_over = (2.0 * variance * (1.0 - correlation) - explained).max(0.0);
        let weight = count / (left_over + MODEL_ERROR * variance);
        Some(Match {
            centre: dvec2(self.left as f64, self.top as f64) + SIDE as f64 / 2.0,
            correlation,
            precision: structure * weight,
            pull: pull * weight,
            distance: (explained / trace).sqrt(),
            is_displaced: explained > left_over.max(NEGLIGIBLE * NEGLIGIBLE * trace),
        })
    }
}

/// The covariances of the three `terms` and `seen` over the cells of weight 1, and the number of those.
#[multiversion(targets = "simd")]
fn covariances(terms: &[Square; 3], seen: &Square, weights: &Square) -> ([[f64; 4]; 4], f64) {
    #[inline(always)]
    fn dot(a: &Square, b: &Square) -> f32 {
        let sums = (0..SIDE).fold([0.0; SIDE], |sums: [f32; SIDE], y| from_fn(|x| sums[x] + a[y][x] * b[y][x]));
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    }
    let (count, mut centred, mut moments) = (dot(weights, weights).max(1.0), [[[0.0; SIDE]; SIDE]; 4], [[0.0; 4]; 4]);
    for (a, term) in terms.iter().chain([seen]).enumerate() {
        let mean = dot(term, weights) / count;
        for (centred, level, weight) in
            itertools::izip!(centred[a].as_flattened_mut(), term.as_flattened(), weights.as_flattened())
        {
            *centred = (level - mean) * weight;
        }
        for b in 0..=a {
            moments[a][b] = f64::from(dot(&centred[a], &centred[b]) / count);
            moments[b][a] = moments[a][b];
        }
    }
    (moments, count.into())
}

/// The square from `(left, top)` on, as `map` finds it in the `frame`. What falls outside loses its weight.
#[multiversion(targets = "simd")]
fn bilinear<M: Map>(frame: &Luma, map: M, left: usize, top: usize, weights: &mut Square) -> Square {
    const CELLS: usize = SIDE * SIDE;
    let (width, last) = (frame.width, [frame.width as f32 - 0.501, frame.height() as f32 - 0.501]);
    let (mut starts, mut across, mut down) = ([0; CELLS], [0.0; CELLS], [0.0; CELLS]);
    for (index, weight) in weights.as_flattened_mut().iter_mut().enumerate() {
        let step = [(index % SIDE) as i32 as f32, (index / SIDE) as i32 as f32];
        let place = map(left as f32 + 0.5 + step[0], top as f32 + 0.5 + step[1]);
        let (x, y) = (clamp(place[0], 0.501, last[0]), clamp(place[1], 0.501, last[1]));
        let (column, row) = (i32::from(rounded(x)) - 1, i32::from(rounded(y)) - 1);
        *weight *= f32::from((x == place[0]) & (y == place[1]));
        (starts[index], across[index], down[index]) =
            (row * width as i32 + column, x - 0.5 - column as f32, y - 0.5 - row as f32);
    }
    let (levels, mut square) = (&frame.levels[..], [[0.0; SIDE]; SIDE]);
    for (level, start, across, down) in itertools::izip!(square.as_flattened_mut(), starts, across, down) {
        let window = &levels[start as usize..][..width + 2];
        let row = |at: usize| window[at] + across * (window[at + 1] - window[at]);
        *level = row(0) + down * (row(width) - row(0));
    }
    square
}
