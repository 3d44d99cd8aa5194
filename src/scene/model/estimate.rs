//! One frame among the cells, filled in stage by stage. Until a stage has run, its fields are the previous frame's.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::Array1;

use crate::scene::picture::regions::runs;
use crate::scene::picture::{Grid, Homography};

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

#[derive(Clone)]
pub struct Estimate {
    // register
    /// From the frame to the canvas, and to the frame before it.
    pub pose: Homography,
    pub motion: Homography,
    /// How well the frame matches the model's edges: near 1 for the same view, near 0 for another. `None` if too few
    /// of them are in view.
    pub correlation: Option<f32>,
    /// How far the parts of the frame are from where its pose puts them, in cells.
    pub misfit: f32,
    /// The stretches of cells that are out of view, or that the model does not know yet.
    pub missing: Vec<Range<usize>>,
    /// The frame's vector on the canvas.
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
            pose: Homography::IDENTITY,
            motion: Homography::IDENTITY,
            correlation: None,
            misfit: 0.0,
            missing: Vec::new(),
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

    /// The share of the cells in view that are foreground.
    pub fn cover(&self) -> f32 {
        self.share(self.support.iter().copied())
    }

    /// The sum of these `flags`, as a share of the cells in view.
    pub fn share(&self, flags: impl Iterator<Item = u8>) -> f32 {
        let in_view = self.support.len() - self.missing.iter().map(Range::len).sum::<usize>();
        flags.map(u32::from).sum::<u32>() as f32 / in_view.max(1) as f32
    }

    pub fn set_missing(&mut self, missing: &[u8], width: usize) {
        self.missing = runs(missing, width, 1).iter().map(|run| run.span(width)).collect();
    }

    pub fn mask_missing(&mut self) {
        self.missing.iter().for_each(|cells| self.update_mask[cells.clone()].fill(1));
    }

    /// The update mask without the missing cells: objects, their margins and their shadows.
    pub fn occluded(&self) -> Cow<'_, [u8]> {
        let mut occluded = Cow::from(&self.update_mask);
        self.missing.iter().for_each(|cells| occluded.to_mut()[cells.clone()].fill(0));
        occluded
    }
}
