//! How strongly each cell's cues speak for foreground, each judged against its own noise at that cell.

use itertools::izip;
use multiversion::multiversion;

use super::cues::{Cues, UNIT};
use super::filters::{beyond, least, most, rounded, within};
use super::grid::channels;

// A cue counts for half its WEIGHT at `NOISE × its mean at that cell + FLOOR + SHARE × the model's level there`.
const LUMA_NOISE: f32 = 1.4;
const LUMA_FLOOR: f32 = 6.1;
const LUMA_WEIGHT: f32 = 1.2;
const COLOUR_NOISE: f32 = 4.4;
const COLOUR_FLOOR: f32 = 7.0;
const COLOUR_SHARE: f32 = 0.3;
const COLOUR_WEIGHT: f32 = 1.2;
const TEXTURE_NOISE: f32 = 8.4;
const TEXTURE_FLOOR: f32 = 18.0;
const TEXTURE_SHARE: f32 = 0.069;
const TEXTURE_WEIGHT: f32 = 5.0;
/// What a cell must overcome.
const DOUBT: f32 = 0.94;
/// Evidence against, where edges of the model's own, of about this many levels or more, still show.
const INTACT_WEIGHT: f32 = 1.6;
const INTACT_FLOOR: f32 = 12.0;
/// Evidence for, where the previous mask was.
const PERSISTENCE: f32 = 0.15;
/// The share of the luma cue that is lost by a cell that keeps `SOFT_SHADOW` of its light, give or take the ramp.
const SOFT_DISCOUNT: f32 = 0.71;
const SOFT_SHADOW: f32 = 0.75;
const SOFT_RAMP: f32 = 0.18;
/// The same for a cell in the tone of this scene's shadows, which also counts against it.
const SHADE_DISCOUNT: f32 = 0.31;
const SHADE_WEIGHT: f32 = 0.38;
/// Thresholds rise by this share for each time that the whole frame's residual exceeds its noise and this floor.
const AGITATION: f32 = 0.2;
const CALM_FLOOR: f32 = 0.3;
/// Noise learns from no more than this many times itself, plus one level.
const NOISE_CAP: f32 = 4.0;

/// What is known of a frame's cells, beside their cues.
pub struct Context<'a> {
    pub background: &'a [f32],
    pub noise: &'a [f32],
    /// The previous frame's mask.
    pub previous: &'a [u8],
    /// How surely each cell is in the tone of a shadow.
    pub shade: &'a [f32],
    /// A factor on every threshold.
    pub strictness: f32,
}

/// How many times stricter to be, because even the cells that are not `hidden` are unusually far from the model.
pub fn agitation(cues: &Cues, noise: &[f32], hidden: &[u8]) -> f32 {
    let sample = (0..hidden.len()).step_by((hidden.len() / 600) | 1).filter(|&cell| hidden[cell] == 0);
    // The cap keeps an object that has just come in from counting as unrest.
    let add = |(now, usually), cell: usize| (now + least(cues.sizes[cell], 20.0), usually + noise[cell] + CALM_FLOOR);
    let (now, usually) = sample.fold((0.0, 1e-6), add);
    1.0 + AGITATION * most(now / usually - 1.0, 0.0)
}

/// Writes each cell's evidence in [`UNIT`]s: positive for foreground.
#[multiversion(targets = "simd")]
pub fn weigh(cues: &Cues, context: &Context, evidence: &mut [i16]) {
    let (count, strictness, [y, u, v]) = (evidence.len(), context.strictness, channels(context.background));
    let cue = |index: usize| izip!(&cues.sizes[index * count..][..count], &context.noise[index * count..][..count]);
    let model = izip!(y, u, v, &cues.ratio, &cues.relief);
    for (luma, colour, texture, (y, u, v, &ratio, &relief), &previous, &shade, evidence) in
        izip!(cue(0), cue(1), cue(2), model, context.previous, context.shade, evidence)
    {
        let judge = |(&size, noise): (&f32, &f32), multiple: f32, floor: f32| {
            beyond(size, strictness * (multiple * noise + floor))
        };
        let brightness = LUMA_WEIGHT * judge(luma, LUMA_NOISE, LUMA_FLOOR);
        let colour = judge(colour, COLOUR_NOISE, COLOUR_FLOOR + COLOUR_SHARE * (u.abs() + v.abs()));
        let changed = judge(texture, TEXTURE_NOISE, TEXTURE_FLOOR + TEXTURE_SHARE * y);
        let intact = beyond(relief, INTACT_FLOOR + TEXTURE_NOISE * texture.1) * (1.0 - changed);
        let soft = if ratio < 1.0 { within((ratio - SOFT_SHADOW) * (1.0 / SOFT_RAMP) + 0.5, 0.0, 1.0) } else { 0.0 };

        let favour = brightness * (1.0 - SOFT_DISCOUNT * soft) * (1.0 - SHADE_DISCOUNT * shade)
            + COLOUR_WEIGHT * colour
            + TEXTURE_WEIGHT * changed
            + PERSISTENCE * f32::from(previous);
        let against = DOUBT + INTACT_WEIGHT * intact + SHADE_WEIGHT * shade * least(2.0 * (1.0 - ratio), 1.0);
        *evidence = rounded(UNIT * (favour - against));
    }
}

/// Moves `noise` towards the cues by `rate`, except at the `hidden` cells.
pub fn learn_noise(cues: &Cues, hidden: &[u8], rate: f32, noise: &mut [f32]) {
    for (sizes, noise) in izip!(cues.sizes.chunks_exact(hidden.len()), noise.chunks_exact_mut(hidden.len())) {
        follow(sizes, hidden, rate, noise);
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
