//! What a shadow looks like in this scene, learnt without labels.
//!
//! Darkened cells are sorted by their tone: how dark they are, and how tinted. Under a shadow the ground's own
//! edges still show, and under an object they do not, so the tones whose cells keep their edges on average are
//! shadows. That verdict then serves for plain ground too, where a single cell could never tell.

use itertools::izip;
use multiversion::multiversion;

use super::cues::{Cues, edge_survival};
use super::filters::{rounded, within};
use super::grid::{Grid, channels};

/// Tones are this many steps of brightness, by this many of U and of V.
const DEPTHS: usize = 16;
const TINTS: usize = 5;
const TINT_STEP: f32 = 3.0;
/// A cell is darkened if it keeps between these shares of its light.
const DARKENED: f32 = 0.9;
const DEEPEST: f32 = 0.22;
/// A tone goes from object to shadow as the share of its edges that survive rises by `CONFIRMING` from `SUSPECT`.
const SUSPECT: f32 = 0.18;
const CONFIRMING: f32 = 0.026;
/// Every tone starts as if this many edges had been lost under it.
const PRESUMED_LOST: f32 = 30.0;
/// The share of a tone's record that outlives a lesson.
const MEMORY: f32 = 0.99;

#[derive(Clone)]
pub struct Shadows {
    /// For each tone, the edges that survived under it and the edges that there were.
    records: Vec<(f32, f32)>,
    /// Each cell's tone, from 1; 0 if it is not darkened.
    tones: Vec<u16>,
    shade: Vec<f32>,
}

impl Shadows {
    pub fn new(cells: usize) -> Self {
        Self { records: vec![(0.0, 0.0); 1 + DEPTHS * TINTS * TINTS], tones: vec![0; cells], shade: vec![0.0; cells] }
    }

    /// How surely each cell's tone is a shadow's, from 0 to 1.
    pub fn recognise(&mut self, frame: &[f32], background: &[f32], cues: &Cues) -> &[f32] {
        classify(channels(frame), channels(background), &cues.ratio, &mut self.tones);
        let verdict =
            |(kept, had): &(f32, f32)| within((kept / (had + PRESUMED_LOST) - SUSPECT) / CONFIRMING, 0.0, 1.0);
        let verdicts: Vec<f32> = self.records.iter().map(verdict).collect();
        for (shade, &tone) in izip!(&mut self.shade, &self.tones) {
            *shade = verdicts[usize::from(tone)];
        }
        &self.shade
    }

    /// Learns from the frame last recognised.
    pub fn learn(&mut self, grid: &Grid, frame: &[f32], background: &[f32], cues: &Cues) {
        self.records.iter_mut().for_each(|(kept, had)| (*kept, *had) = (MEMORY * *kept + 1e-6, MEMORY * *had + 1e-6));
        for (cell, &tone) in self.tones.iter().enumerate().filter(|(_, tone)| **tone > 0) {
            let (kept, had) = edge_survival(grid, frame, background, cell, cues.ratio[cell]);
            let record = &mut self.records[usize::from(tone)];
            *record = (record.0 + kept, record.1 + had);
        }
    }
}

#[multiversion(targets = "simd")]
fn classify(frame: [&[f32]; 3], background: [&[f32]; 3], ratio: &[f32], tones: &mut [u16]) {
    let step = |position: f32, count: usize| rounded(within(position, 0.0, (count - 1) as f32)) as u16;
    for (u, v, model_u, model_v, &ratio, tone) in izip!(frame[1], frame[2], background[1], background[2], ratio, tones)
    {
        let tint = |seen: f32, model: f32| step((seen - ratio * model) * (1.0 / TINT_STEP) + (TINTS / 2) as f32, TINTS);
        let depth = step(ratio * (DEPTHS as f32 / DARKENED) - 0.5, DEPTHS);
        let number = 1 + (depth * TINTS as u16 + tint(*u, *model_u)) * TINTS as u16 + tint(*v, *model_v);
        *tone = number & u16::from((ratio < DARKENED) & (ratio > DEEPEST)).wrapping_neg();
    }
}
