//! The picture that frames are registered to, as patches at several scales, and the search for a frame's pose on it.

use std::borrow::Cow;
use std::cell::OnceCell;

use glam::{DVec2, dvec2};
use itertools::{iproduct, izip};

use super::fit::{Fit, MATCHED};
use super::patch::{Luma, Patch, SIDE};
use crate::scene::picture::homography::{bounds, extent};
use crate::scene::picture::{Grid, Homography};

/// Each scale is cut into about this many tiles, and gives at most a patch from each.
const TILES: f32 = 128.0;
/// A patch's texture must be this many levels over the noise.
const LEAST_TEXTURE: f32 = 1.5;
/// Scales are halved until the longer side is this many cells or fewer.
const COARSEST: usize = 48;
/// It takes this many patches to say anything.
const FEWEST_PATCHES: usize = 8;
/// Steps end after this many at a scale, or with one that moves no corner by this share of a cell.
const MOST_STEPS: usize = 6;
const CONVERGED: f64 = 0.05;
/// How far a search looks, as a share of each side.
const REACH: f64 = 0.25;
/// A fit that has this share of the usual correlation needs no second opinion.
const SETTLED: f32 = 0.85;
/// A jump is believed if this share of the patches in view match, and this many times as many as without it.
const CREDIBLE: f64 = 0.3;
const GAIN: f64 = 1.15;
/// A camera at rest has moved if that brings this share of the patches into place, spread over this share of the
/// frame's longer side, and this many times as many as it puts out of place.
const QUORUM: f64 = 0.15;
const SPREAD: f64 = 0.5;
const MAJORITY: usize = 10;
/// Within this share of the top and the bottom, what stays in place may be a clock or a caption, and has one vote.
const CAPTIONS: f64 = 0.15;

#[derive(Clone)]
pub struct Reference {
    pub grid: Grid,
    /// The cells first, and each scale half the size of the one before.
    scales: Vec<Vec<Patch>>,
}

/// A frame's luma among its cells, and the reference's cells that cannot be expected to agree with it.
pub struct Query<'a> {
    grid: Grid,
    finest: Scale<'a>,
    coarser: OnceCell<Vec<Scale<'a>>>,
}

#[derive(Clone)]
struct Scale<'a> {
    luma: Luma<'a>,
    masked: Cow<'a, [u8]>,
    masked_width: usize,
}

impl<'a> Scale<'a> {
    fn new(grid: &Grid, luma: &'a [f32], masked: &'a [u8], masked_width: usize) -> Self {
        Self {
            luma: Luma { levels: luma[..grid.len()].into(), width: grid.width },
            masked: masked.into(),
            masked_width,
        }
    }

    fn halved(&self) -> Self {
        fn halved<T: Copy>(plane: &[T], width: usize, join: impl Fn([T; 4]) -> T) -> Vec<T> {
            let pairs = plane.chunks_exact(2 * width).map(|rows| rows.split_at(width));
            let blocks = pairs.flat_map(|(upper, lower)| izip!(upper.as_chunks::<2>().0, lower.as_chunks::<2>().0));
            blocks.map(|(upper, lower)| join([upper[0], upper[1], lower[0], lower[1]])).collect()
        }
        let levels = halved(&self.luma.levels, self.luma.width, |[a, b, c, d]| (a + b + c + d) / 4.0).into();
        let masked = halved(&self.masked, self.masked_width, |[a, b, c, d]| a | b | c | d).into();
        Self { luma: Luma { levels, width: self.luma.width / 2 }, masked, masked_width: self.masked_width / 2 }
    }

    fn coarser(&self) -> Option<Self> {
        let (width, height) = (self.luma.width, self.luma.height());
        (width.max(height) > COARSEST && width.min(height) > 2 * (SIDE + 2)).then(|| self.halved())
    }
}

impl<'a> Query<'a> {
    pub fn new(grid: &Grid, luma: &'a [f32], reference: &Reference, masked: &'a [u8]) -> Self {
        Self { grid: *grid, finest: Scale::new(grid, luma, masked, reference.grid.width), coarser: OnceCell::new() }
    }

    fn coarser(&self) -> &[Scale<'a>] {
        self.coarser.get_or_init(|| std::iter::successors(self.finest.coarser(), Scale::coarser).collect())
    }
}

impl Reference {
    /// Takes the patches of `luma` that stand out most from its `noise`, and have no cell that is `unknown`.
    pub fn new(grid: &Grid, luma: &[f32], noise: &[f32], unknown: &[u8]) -> Self {
        let pyramid = |plane| std::iter::successors(Some(Scale::new(grid, plane, unknown, grid.width)), Scale::coarser);
        let patches = |(Scale { luma, masked, .. }, noise): (Scale, Scale)| {
            let step = ((luma.levels.len() as f32 / TILES).sqrt() / 2.0).round().max(3.0) as usize;
            let starts = |count: usize| Vec::from_iter((1..count.saturating_sub(SIDE)).step_by(step));
            let candidate = |(&top, &left): (&usize, &usize)| {
                let is_known = |y: usize| !masked[y * luma.width + left - 1..][..SIDE + 2].contains(&1);
                let patch = (top - 1..=top + SIDE).all(is_known).then(|| Patch::new(&luma, left, top))?;
                let noise = noise.luma.square(left, top).as_flattened().iter().sum::<f32>() / (SIDE * SIDE) as f32;
                Some((patch.texture() / (LEAST_TEXTURE + noise), patch)).filter(|(strength, _)| *strength > 1.0)
            };
            let best =
                |(rows, columns)| iproduct!(rows, columns).filter_map(candidate).max_by(|a, b| a.0.total_cmp(&b.0));
            let (rows, columns) = (starts(luma.height()), starts(luma.width));
            iproduct!(rows.chunks(2), columns.chunks(2)).filter_map(best).map(|(_, patch)| patch).collect()
        };
        Self { grid: *grid, scales: izip!(pyramid(luma), pyramid(noise)).map(patches).collect() }
    }

    /// Whether it has enough texture to say anything.
    pub fn can_tell(&self) -> bool {
        self.scales[0].len() >= 2 * FEWEST_PATCHES
    }

    /// Near 1 for the same view, and near 0 for another. `None` if too little of it shows.
    pub fn correlation(&self, fit: &Fit) -> Option<f32> {
        let count = fit.visible().count();
        let sum: f64 = fit.visible().map(|patch| patch.correlation).sum();
        (self.can_tell() && count >= FEWEST_PATCHES).then_some((sum / count as f64) as f32)
    }

    /// The pose of a frame, given the `last` one, an `expected` one, and the correlation that is `usual`.
    pub fn track(&self, query: &Query, last: Homography, expected: Homography, usual: f32) -> Fit {
        if !self.can_tell() {
            return self.compare(query, last);
        }
        let is_settled = |fit: &Fit| self.correlation(fit).is_none_or(|correlation| correlation > SETTLED * usual);
        let at_rest = match (last == Homography::IDENTITY).then(|| self.compare(query, last)) {
            Some(fit) if (is_settled(&fit) || fit.is_credible()) && !fit.is_displaced() => return fit,
            at_rest => at_rest,
        };

        let mut best = self.refine(query, expected, 0);
        if !is_settled(&best) {
            // From far off, the first steps are misled by patches that are out of their reach.
            let rough = self.refine(query, last, query.coarser().len());
            best = better(best, if is_settled(&rough) { rough } else { self.refine(query, rough.pose, 1) });
        }
        if !is_settled(&best) && usual > CREDIBLE as f32 && !best.is_credible() {
            best = better(best, self.search(query, last));
        }
        match at_rest {
            Some(at_rest) if !self.has_moved(&at_rest, &best) => at_rest,
            None if best.support() < FEWEST_PATCHES as f64 / 2.0 => self.compare(query, last),
            _ => best,
        }
    }

    /// Whether `moved` outvotes rest. People, leaves and waves move some of the patches, but a camera moves them all.
    fn has_moved(&self, at_rest: &Fit, moved: &Fit) -> bool {
        let (gained, lost) = (moved.better_than(at_rest), at_rest.better_than(moved));
        let is_caption = |place: DVec2| (place.y / self.grid.height as f64 - 0.5).abs() > 0.5 - CAPTIONS;
        let against: usize = lost.map(|place| if is_caption(place) { 1 } else { MAJORITY }).sum();
        let (count, (least, most)) = (gained.clone().count(), bounds(gained));
        count >= against.max(FEWEST_PATCHES).max((QUORUM * moved.visible().count() as f64) as usize)
            && (most - least).max_element() > SPREAD * self.grid.width.max(self.grid.height) as f64
            && moved.pose.distance(at_rest.pose, self.grid.frame) > self.grid.least_movement()
    }

    /// The best pose that differs from `around` by a shift, refined.
    pub fn search(&self, query: &Query, around: Homography) -> Fit {
        let coarsest = query.coarser().len().min(self.scales.len() - 1);
        let (unit, reach) = ((self.grid.cell << coarsest) as f64, REACH * extent(query.grid.frame));
        let steps = |reach: f64| -(reach / unit) as i32..=(reach / unit) as i32;
        let poses = iproduct!(steps(reach.x), steps(reach.y))
            .map(|(x, y)| Homography::translation(unit * dvec2(x.into(), y.into())) * around);
        let scored = poses.map(|pose| (self.compare_at(query, pose, coarsest).support(), pose));
        self.refine(query, scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(around, |(_, pose)| pose), coarsest)
    }

    /// Improves `pose` at each scale from the `coarsest` down.
    fn refine(&self, query: &Query, mut pose: Homography, coarsest: usize) -> Fit {
        for scale in (0..self.scales.len().min(coarsest + 1)).rev() {
            let (unit, mut taken) = ((self.grid.cell << scale) as f64, [0.0; 8]);
            for _ in 0..MOST_STEPS {
                let step = self.compare_at(query, pose, scale).step(extent(self.grid.frame) / unit, &mut taken);
                let step = step.in_units(DVec2::ZERO, 1.0 / unit);
                // A step is good for about a patch. A longer one, or one that is not a number, has nothing to go by.
                let length = step.distance(Homography::IDENTITY, self.grid.frame) / unit;
                pose = if step.0.is_finite() && length < SIDE as f64 { step * pose } else { pose };
                if !(CONVERGED..SIDE as f64).contains(&length) {
                    break;
                }
            }
        }
        self.compare(query, pose)
    }

    pub fn compare(&self, query: &Query, pose: Homography) -> Fit {
        self.compare_at(query, pose, 0)
    }

    fn compare_at(&self, query: &Query, pose: Homography, scale: usize) -> Fit {
        let Scale { luma, masked, masked_width } = if scale == 0 { &query.finest } else { &query.coarser()[scale - 1] };
        let is_aligned = pose == Homography::IDENTITY && query.grid == self.grid;
        let map = (!is_aligned).then(|| pose.inverse().in_units(DVec2::ZERO, (self.grid.cell << scale) as f64).map());
        Fit {
            pose,
            matches: self.scales[scale].iter().map(|patch| patch.compare(luma, map, masked, *masked_width)).collect(),
        }
    }
}

impl Fit {
    pub fn is_credible(&self) -> bool {
        self.support() > (CREDIBLE * self.visible().count() as f64).max(FEWEST_PATCHES as f64)
    }

    fn is_displaced(&self) -> bool {
        let is_out = |patch: &&super::patch::Match| patch.correlation < MATCHED || patch.is_displaced;
        self.visible().filter(is_out).count() as f64 > 2.0 * QUORUM * self.visible().count() as f64
    }
}

fn better(first: Fit, other: Fit) -> Fit {
    if other.is_credible() && other.support() > GAIN * first.support() { other } else { first }
}
