//! One frame among the cells, filled in stage by stage. Until a stage has run, its fields are the previous frame's.

use ndarray::Array1;

use crate::scene::picture::{Grid, Shift};

/// The ways in which a cell can differ from its background: in luma, colour and texture.
pub const CUES: usize = 3;
/// How many things are measured of a pixel on an outline.
pub const PIXEL_FEATURES: usize = 4;

/// What the network says of a cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    /// The logit of the share of it that is foreground.
    pub logit: f32,
    /// A linear classifier for its pixels: a bias, then a weight for each feature.
    pub classifier: [f32; 1 + PIXEL_FEATURES],
}

pub struct Estimate {
    // register
    pub shift: Shift,
    /// How well the frame matches the model's edges: near 1 for the same view, near 0 for another. `None` if too few
    /// of them are in view.
    pub correlation: Option<f32>,
    /// The frame's vector, with the shift undone.
    pub frame: Vec<f32>,

    // predict
    pub coefficients: Array1<f64>,
    /// The subspace's part of the background.
    pub low_rank: Vec<f32>,
    /// That in the frame's local light.
    pub background: Vec<f32>,

    // score
    /// The size of each cue, a plane each.
    pub cues: Vec<f32>,
    /// The luma residual.
    pub residual: Vec<f32>,
    /// The logit that each cell is in or beside an object or its shadow.
    pub covered: Vec<f32>,
    /// The cells that have a score, which all others are too plainly background to need.
    pub candidates: Vec<usize>,
    pub scores: Vec<Score>,

    // label
    /// 1 where an object is.
    pub support: Vec<u8>,
    /// 1 where the background is not plainly seen, and so must be neither fitted nor learnt.
    pub update_mask: Vec<u8>,
}

impl Score {
    /// Plainly background, or with a `sign` of 1 plainly foreground.
    pub const fn certain(sign: f32) -> Self {
        Self { logit: 8.0 * sign, classifier: [8.0 * sign, 0.0, 0.0, 0.0, 0.0] }
    }
}

impl Estimate {
    pub fn new(grid: &Grid) -> Self {
        let planes = |count: usize| vec![0.0; count * grid.len()];
        Self {
            shift: Shift::default(),
            correlation: None,
            frame: planes(3),
            coefficients: Array1::zeros(0),
            low_rank: planes(3),
            background: planes(3),
            cues: planes(CUES),
            residual: planes(1),
            covered: planes(1),
            candidates: Vec::new(),
            scores: vec![Score::certain(-1.0); grid.len()],
            support: vec![0; grid.len()],
            update_mask: vec![0; grid.len()],
        }
    }

    /// The share of the cells that are foreground.
    pub fn cover(&self) -> f32 {
        self.support.iter().map(|&label| u32::from(label)).sum::<u32>() as f32 / self.support.len() as f32
    }
}
