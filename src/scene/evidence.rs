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
const LUMA_NOISE: f32 = 4.0;
const LUMA_FLOOR: f32 = 5.0;
const LUMA_SHARE: f32 = 0.05;
const LUMA_WEIGHT: f32 = 1.0;
const POOLED_NOISE: f32 = 4.0;
const POOLED_FLOOR: f32 = 4.0;
const POOLED_WEIGHT: f32 = 0.5;
const COLOUR_NOISE: f32 = 3.0;
const COLOUR_FLOOR: f32 = 4.0;
const COLOUR_SHARE: f32 = 0.1;
const COLOUR_WEIGHT: f32 = 1.2;
const TEXTURE_NOISE: f32 = 3.0;
const TEXTURE_FLOOR: f32 = 3.0;
const TEXTURE_SHARE: f32 = 0.1;
const TEXTURE_WEIGHT: f32 = 1.2;
/// How much a changed edge on one side of a cell counts, beside changes on both.
const ONE_SIDED: f32 = 0.2;
/// What a cell must overcome.
const DOUBT: f32 = 0.75;
/// Evidence against, where the model's own texture still shows.
const INTACT_WEIGHT: f32 = 0.5;
const INTACT_FLOOR: f32 = 8.0;
/// Evidence for, where the previous mask was.
const PERSISTENCE: f32 = 0.15;
/// A shadow leaves at least about this share of the light, give or take `SHADOW_RAMP`.
const DARKEST_SHADOW: f32 = 0.4;
const SHADOW_RAMP: f32 = 0.2;
/// The share of the luma cues that a possible shadow loses.
const SHADOW_DISCOUNT: f32 = 0.55;
/// A level of chroma counts as this many of luma in the contrast between cells.
pub const CHROMA_WORTH: f32 = 1.5;
/// Neighbours hold to each other by `BOND`, and by up to `SMOOTH_BOND` more where no outline parts them.
const BOND: f32 = 0.1;
const SMOOTH_BOND: f32 = 0.6;
const OUTLINE_CONTRAST: f32 = 8.0;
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
        measure_relief(background[0], &self.ratio, grid.width, &mut self.relief);
    }

    /// Writes each cell's evidence in [`UNIT`]s: positive for foreground. `strictness` scales every threshold.
    pub fn weigh(&self, background: &[f32], noise: &[f32], strictness: f32, previous: &[u8], evidence: &mut [i16]) {
        weigh(self, channels(background), noise, strictness, previous, evidence);
    }

    /// Moves `noise` towards these cues by `rate`, except at the `hidden` cells.
    pub fn teach(&self, hidden: &[u8], rate: f32, noise: &mut [f32]) {
        for (sizes, noise) in izip!(self.sizes.chunks_exact(hidden.len()), noise.chunks_exact_mut(hidden.len())) {
            follow(sizes, hidden, rate, noise);
        }
    }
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
fn measure_relief(luma: &[f32], ratio: &[f32], width: usize, relief: &mut [f32]) {
    let neighbours = izip!(luma, &luma[width - 1..], &luma[width + 1..], &luma[2 * width..]);
    for ((above, left, right, below), &ratio, relief) in izip!(neighbours, &ratio[width..], &mut relief[width..]) {
        *relief = 0.5 * least(ratio, 1.0) * ((right - left).abs() + (below - above).abs());
    }
}

/// Rises from 0 to 1 with `size`, passing ½ at `threshold`.
#[inline(always)]
fn beyond(size: f32, threshold: f32) -> f32 {
    size * size / (size * size + threshold * threshold)
}

#[multiversion(targets = "simd")]
fn weigh(cues: &Cues, background: [&[f32]; 3], noise: &[f32], strictness: f32, previous: &[u8], evidence: &mut [i16]) {
    let count = evidence.len();
    let cue = |index: usize| izip!(&cues.sizes[index * count..][..count], &noise[index * count..][..count]);
    let model = izip!(background[0], background[1], background[2], &cues.ratio, &cues.relief);
    for (luma, pooled, colour, texture, (y, u, v, &ratio, &relief), &previous, evidence) in
        izip!(cue(0), cue(1), cue(2), cue(3), model, previous, evidence)
    {
        let judge = |(&size, noise): (&f32, &f32), multiple: f32, floor: f32| {
            beyond(size, strictness * (multiple * noise + floor))
        };
        let brightness = LUMA_WEIGHT * judge(luma, LUMA_NOISE, LUMA_FLOOR + LUMA_SHARE * y)
            + POOLED_WEIGHT * judge(pooled, POOLED_NOISE, POOLED_FLOOR + LUMA_SHARE * y);
        let colour = judge(colour, COLOUR_NOISE, COLOUR_FLOOR + COLOUR_SHARE * (u.abs() + v.abs()));
        let changed = judge(texture, TEXTURE_NOISE, TEXTURE_FLOOR + TEXTURE_SHARE * relief);
        let intact = beyond(relief, INTACT_FLOOR + TEXTURE_NOISE * texture.1) * (1.0 - changed);
        let shadow = if ratio < 1.0 { within((ratio - DARKEST_SHADOW) / SHADOW_RAMP + 0.5, 0.0, 1.0) } else { 0.0 };

        let sum = brightness * (1.0 - SHADOW_DISCOUNT * shadow) + COLOUR_WEIGHT * colour + TEXTURE_WEIGHT * changed
            - INTACT_WEIGHT * intact
            + PERSISTENCE * f32::from(previous);
        *evidence = rounded(UNIT * (sum - DOUBT));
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
