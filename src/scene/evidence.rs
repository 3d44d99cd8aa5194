//! How strongly each cell's residual speaks for foreground.
//!
//! Four cues are judged, each against its own noise at that cell: luma, luma pooled over 3 × 3 cells, colour,
//! and texture. The last two are measured after the local change of brightness, so a shadow leaves them quiet.

use itertools::izip;
use multiversion::multiversion;

use super::filters::{Links, around, least, most, rounded, within};
use super::grid::{Grid, channels};
use super::light::{GLARE, WHITE};

pub const CUES: usize = 4;
/// Evidence is kept in 16 bits, with this many steps to 1.
pub const UNIT: f32 = 256.0;

// A cue counts for half its weight at `NOISE × its mean there + FLOOR + its share of the model's level`.
const LUMA_NOISE: f32 = 1.4;
const LUMA_FLOOR: f32 = 6.1;
const LUMA_SHARE: f32 = 0.015;
const LUMA_WEIGHT: f32 = 1.2;
const POOLED_NOISE: f32 = 0.75;
const POOLED_FLOOR: f32 = 10.0;
const POOLED_WEIGHT: f32 = 0.15;
const COLOUR_NOISE: f32 = 4.4;
const COLOUR_FLOOR: f32 = 7.0;
const COLOUR_SHARE: f32 = 0.3;
const COLOUR_WEIGHT: f32 = 1.7;
const TEXTURE_NOISE: f32 = 8.4;
const TEXTURE_FLOOR: f32 = 13.0;
const TEXTURE_SHARE: f32 = 0.16;
const TEXTURE_WEIGHT: f32 = 5.0;
/// How much a changed edge on one side of a cell counts, beside changes on both.
const ONE_SIDED: f32 = 0.44;
/// What a cell must overcome.
const DOUBT: f32 = 0.94;
/// Evidence against, where the model's own texture still shows.
const INTACT_WEIGHT: f32 = 2.3;
const INTACT_FLOOR: f32 = 8.3;
const LIKENESS_WEIGHT: f32 = 0.023;
const FAINT_EDGE: f32 = 2.2;
const FAINT_SEEN: f32 = 2.1;
const EDGE_SHARE: f32 = 0.026;
const POOLED_SHARE: f32 = 0.23;
const SHADE_SHARE: f32 = 0.029;
const SHADE_DISCOUNT: f32 = 0.42;
const SHADE_WEIGHT: f32 = 0.38;
const SHADE_TEXTURE: f32 = 0.15;
const STARK: f32 = 8.0;
const STARK_WEIGHT: f32 = 0.093;
const COLOUR_LUMA: f32 = 0.041;
const TEXTURE_LUMA: f32 = 0.051;
const NOISE_DOUBT: f32 = 0.056;
/// Evidence for, where the previous mask was.
const PERSISTENCE: f32 = 0.15;
/// A shadow leaves at least about this share of the light, give or take `SHADOW_RAMP`.
const DARKEST_SHADOW: f32 = 0.93;
const SHADOW_RAMP: f32 = 0.18;
/// The share of the luma cues that a possible shadow loses.
const SHADOW_DISCOUNT: f32 = 0.71;
/// A level of chroma counts as this many of luma in the contrast between cells.
pub const CHROMA_WORTH: f32 = 1.5;
/// Neighbours hold to each other by `BOND`, and by up to `SMOOTH_BOND` more where no outline parts them.
const BOND: f32 = 0.049;
const SMOOTH_BOND: f32 = 2.8;
const OUTLINE_CONTRAST: f32 = 16.0;
/// Noise learns from no more than this many times itself, plus one level.
const NOISE_CAP: f32 = 4.0;

/// The residual of one frame, as cues.
#[derive(Clone)]
pub struct Cues {
    /// The magnitudes of luma, pooled luma, colour and texture, a plane each.
    pub sizes: Vec<f32>,
    /// The frame's brightness over the background's.
    pub ratio: Vec<f32>,
    /// How firmly neighbouring cells hold to the same label, in [`UNIT`]s.
    pub bonds: [Links<i16>; 2],
    residual: Vec<f32>,
    /// The background's own texture, in the frame's light.
    relief: Vec<f32>,
    /// How alike the directions of the frame's and the background's edges are, summed over 3 × 3 cells.
    likeness: Vec<f32>,
    changes: [Links<f32>; 2],
}

impl Cues {
    pub fn new(grid: &Grid) -> Self {
        let plane = || vec![0.0; grid.len()];
        Self {
            sizes: vec![0.0; CUES * grid.len()],
            ratio: plane(),
            residual: plane(),
            relief: plane(),
 likeness: plane(),
            bonds: Links::both_axes(grid.len(), grid.width),
            changes: Links::both_axes(grid.len(), grid.width),
        }
    }

    pub fn measure(&mut self, grid: &Grid, frame: &[f32], background: &[f32]) {
        let (frame, background) = (channels(frame), channels(background));
        let (luma, rest) = self.sizes.split_at_mut(grid.len());
        let (pooled, rest) = rest.split_at_mut(grid.len());
        let (colour, texture) = rest.split_at_mut(grid.len());

        compare_cells(frame, background, &mut self.residual, &mut self.ratio, luma, colour);
        around(&self.residual, grid.width, |a, b| a + b, pooled);
        for (changes, bonds) in izip!(&mut self.changes, &mut self.bonds) {
            compare_links(frame, background, &self.ratio, changes.step, changes.inner(), bonds.inner());
            changes.cut_at_edges();
            bonds.cut_at_edges();
        }
        gather_texture(&self.changes, pooled, texture);
        compare_edges(frame[0], background[0], grid.width, &mut self.relief, &mut self.residual);
        around(&self.residual, grid.width, |a, b| a + b, &mut self.likeness);
    }

    /// Writes each cell's evidence in [`UNIT`]s: positive for foreground. `strictness` scales every threshold.
    pub fn weigh(&self, background: &[f32], noise: &[f32], strictness: f32, previous: &[u8], shade: &[f32], evidence: &mut [i16]) {
        weigh(self, channels(background), noise, strictness, previous, shade, evidence);
    }

    /// How much of the background's edge shows at a cell, and how much would if the cell were only darkened.
    pub fn edges_at(&self, cell: usize) -> (f32, f32) {
        let (edge, ratio) = (2.0 * self.relief[cell], self.ratio[cell]);
        let had = beyond(edge, FAINT_EDGE) * beyond(edge * ratio, FAINT_SEEN);
        (self.residual[cell], had)
    }

    /// Moves `noise` towards these cues by `rate`, except at the `hidden` cells.
    pub fn teach(&self, hidden: &[u8], rate: f32, noise: &mut [f32]) {
        for (sizes, noise) in izip!(self.sizes.chunks_exact(hidden.len()), noise.chunks_exact_mut(hidden.len())) {
            follow(sizes, hidden, rate, noise);
        }
    }
}

/// How far each cell of `frame` is from `background`, in all three channels.
#[multiversion(targets = "simd")]
pub fn residual_sizes(frame: &[f32], background: &[f32]) -> Vec<f32> {
    let (frame, background) = (channels(frame), channels(background));
    let apart = |channel: usize| izip!(frame[channel], background[channel]).map(|(a, b)| (a - b).abs());
    let mut sizes = vec![0.0; frame[0].len()];
    for (size, y, u, v) in izip!(&mut sizes, apart(0), apart(1), apart(2)) {
        *size = y + CHROMA_WORTH * (u + v);
    }
    sizes
}

#[multiversion(targets = "simd")]
fn compare_cells(
    frame: [&[f32]; 3],
    background: [&[f32]; 3],
    residual: &mut [f32],
    ratio: &mut [f32],
    luma: &mut [f32],
    colour: &mut [f32],
) {
    let cells = izip!(frame[0], frame[1], frame[2], background[0], background[1], background[2]);
    for ((&y, u, v, model_y, model_u, model_v), residual, ratio, luma, colour) in
        izip!(cells, residual, ratio, luma, colour)
    {
        let y = within(y, 0.0, WHITE);
        *residual = y - model_y;
        *luma = residual.abs();
        *ratio = (y + GLARE) / (model_y + GLARE);
        let plain = (u - model_u).abs() + (v - model_v).abs();
        let shaded = (u - *ratio * model_u).abs() + (v - *ratio * model_v).abs();
        *colour = least(plain, shaded);
    }
}

#[multiversion(targets = "simd")]
fn compare_links(
    frame: [&[f32]; 3],
    background: [&[f32]; 3],
    ratio: &[f32],
    step: usize,
    changes: &mut [f32],
    bonds: &mut [i16],
) {
    let [y, u, v] = frame.map(|plane| izip!(plane, &plane[step..]).map(|(a, b)| b - a));
    let [model_y, model_u, model_v] = background.map(|plane| izip!(plane, &plane[step..]).map(|(a, b)| b - a));
    let gains = izip!(ratio, &ratio[step..]).map(|(a, b)| 0.5 * (a + b));
    for ((y, u, v, model_y, model_u, model_v), gain, change, bond) in
        izip!(izip!(y, u, v, model_y, model_u, model_v), gains, changes, bonds)
    {
        *change = least((y - gain * model_y).abs(), (y - model_y).abs());
        // An object's outline shows both in the frame and in the residual.
        let seen = y.abs() + CHROMA_WORTH * (u.abs() + v.abs());
        let new = (y - model_y).abs() + CHROMA_WORTH * ((u - model_u).abs() + (v - model_v).abs());
        *bond = rounded(UNIT * (BOND + SMOOTH_BOND * (1.0 - beyond(least(seen, new), OUTLINE_CONTRAST))));
    }
}

#[multiversion(targets = "simd")]
fn gather_texture(changes: &[Links<f32>; 2], pooled: &mut [f32], texture: &mut [f32]) {
    let ((left, right), (above, below)) = (changes[0].sides(), changes[1].sides());
    for (&left, &right, &above, &below, pooled, texture) in izip!(left, right, above, below, pooled, texture) {
        *texture = least(left, right) + least(above, below) + ONE_SIDED * (most(left, right) + most(above, below));
        *pooled = pooled.abs() * (1.0 / 9.0);
    }
}

#[multiversion(targets = "simd")]
fn compare_edges(frame: &[f32], background: &[f32], width: usize, relief: &mut [f32], likeness: &mut [f32]) {
    likeness.fill(0.0);
    let [seen, expected] = [frame, background].map(|luma| {
        let neighbours = izip!(luma, &luma[width - 1..], &luma[width + 1..], &luma[2 * width..]);
        neighbours.map(|(above, left, right, below)| (right - left, below - above))
    });
    for (seen, expected, relief, likeness) in izip!(seen, expected, &mut relief[width..], &mut likeness[width..]) {
        let square = |(across, down): (f32, f32)| across * across + down * down;
        let lengths = (square(seen) + FAINT_SEEN * FAINT_SEEN) * (square(expected) + FAINT_EDGE * FAINT_EDGE);
        let dot = seen.0 * expected.0 + seen.1 * expected.1;
        *likeness = dot * dot.abs() / lengths;
        *relief = 0.5 * (expected.0.abs() + expected.1.abs());
    }
}

/// Rises from 0 to 1 with `size`, passing ½ at `threshold`.
#[inline(always)]
pub fn beyond(size: f32, threshold: f32) -> f32 {
    size * size / (size * size + threshold * threshold)
}

#[multiversion(targets = "simd")]
fn weigh(cues: &Cues, background: [&[f32]; 3], noise: &[f32], strictness: f32, previous: &[u8], shade: &[f32], evidence: &mut [i16]) {
    let count = evidence.len();
    let cue = |index: usize| izip!(&cues.sizes[index * count..][..count], &noise[index * count..][..count]);
    let model = izip!(background[0], background[1], background[2], &cues.ratio, &cues.relief, &cues.likeness);
    for (luma, pooled, colour, texture, (y, u, v, &ratio, &relief, &likeness), &previous, &shade, evidence) in
        izip!(cue(0), cue(1), cue(2), cue(3), model, previous, shade, evidence)
    {
        let judge = |(&size, noise): (&f32, &f32), multiple: f32, floor: f32| {
            beyond(size, strictness * (multiple * noise + floor))
        };
        let brightness = LUMA_WEIGHT * judge(luma, LUMA_NOISE, LUMA_FLOOR + LUMA_SHARE * y + EDGE_SHARE * relief)
 + STARK_WEIGHT * judge(luma, STARK * LUMA_NOISE, STARK * (LUMA_FLOOR + LUMA_SHARE * y))
            + POOLED_WEIGHT * judge(pooled, POOLED_NOISE, POOLED_FLOOR + POOLED_SHARE * y);
        let colour = judge(colour, COLOUR_NOISE, COLOUR_FLOOR + COLOUR_LUMA * luma.0 + COLOUR_SHARE * (u.abs() + v.abs()));
        let changed = judge(texture, TEXTURE_NOISE, TEXTURE_FLOOR + TEXTURE_LUMA * y + SHADE_SHARE * luma.0 + TEXTURE_SHARE * relief);
        let intact = beyond(relief, INTACT_FLOOR + TEXTURE_NOISE * texture.1) * (1.0 - changed);
        let shadow = if ratio < 1.0 { within((ratio - DARKEST_SHADOW) / SHADOW_RAMP + 0.5, 0.0, 1.0) } else { 0.0 };

        let sum = brightness * (1.0 - SHADOW_DISCOUNT * shadow) * (1.0 - SHADE_DISCOUNT * shade) - SHADE_WEIGHT * shade * beyond(1.0 - ratio, 0.25) + COLOUR_WEIGHT * colour + TEXTURE_WEIGHT * changed * (1.0 - SHADE_TEXTURE * shade)
            - INTACT_WEIGHT * intact - LIKENESS_WEIGHT * likeness * (1.0 / 9.0)
            + PERSISTENCE * f32::from(previous);
        *evidence = rounded(UNIT * (sum - DOUBT - NOISE_DOUBT * beyond(*luma.1, 4.0)));
    }
}

#[multiversion(targets = "simd")]
fn follow(sizes: &[f32], hidden: &[u8], rate: f32, noise: &mut [f32]) {
    for (&size, &hidden, noise) in izip!(sizes, hidden, noise) {
        let rate = if hidden == 0 { rate } else { 0.0 };
        // The offset keeps a frozen picture's noise from decaying into slow subnormal numbers.
        *noise += rate * (least(size, NOISE_CAP * *noise + 1.0) + 1e-6 - *noise);
    }
}
