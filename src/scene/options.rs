//! The choices that shape a separation.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Network;
use crate::error::in_range;
use crate::{Error, Result};

/// What the user can choose about separation. The defaults suit most footage.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// From 0 to 1: higher finds fainter objects, and more that are not there.
    pub sensitivity: f32,
    /// Seconds after which a stopped object joins the background, from 1; infinite for never.
    pub absorb_after: f32,
    /// Whether the model keeps learning after training.
    pub adapt: bool,
    /// The most directions in the background's subspace, from 1 to 64.
    pub rank: usize,
    /// The most cells along the frame's shorter side, from 32 to 1080.
    pub resolution: usize,
    /// How the foreground is told from the residual.
    pub support: Support,
}

/// How the support of the sparse part is estimated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Support {
    /// By the built-in convolutional network.
    #[default]
    Network,
    /// By a threshold on the residual, as in the paper.
    Threshold,
    /// By other weights, for training them.
    #[doc(hidden)]
    #[serde(skip)]
    Trial(Arc<Network>),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            sensitivity: 0.5,
            absorb_after: 120.0,
            adapt: true,
            rank: 10,
            resolution: 200,
            support: Support::Network,
        }
    }
}

impl Options {
    pub(crate) const RANKS: RangeInclusive<usize> = 1..=64;

    /// Names the first option that is out of range. A [`Separator`](super::Separator) refuses frames while one is.
    pub fn check(&self) -> Result<()> {
        let absorbs = (self.absorb_after >= 1.0).then_some(()).ok_or("absorb_after must be 1s or more, or \"never\"");
        in_range("sensitivity", self.sensitivity, 0.0..=1.0)
            .and(absorbs.map_err(String::from))
            .and(in_range("rank", self.rank, Self::RANKS))
            .and(in_range("resolution", self.resolution, 32..=1080))
            .map_err(Error::Usage)
    }
}
