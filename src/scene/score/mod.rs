//! The probability of foreground at each cell, from the residual: Algorithm 2's step 1c.

mod features;
mod layers;
mod network;
#[cfg(test)]
mod tests;

use itertools::izip;
pub use network::Network;

pub use self::features::Features;
use self::network::Activations;
use super::model::{BackgroundModel, Estimate, Score};
use super::picture::Grid;
use super::picture::filters::distances;
use super::{Options, Support};

/// Over its whole range, the sensitivity setting moves the network's logits by this much.
const SENSITIVITY_SPAN: f32 = 5.0;
/// The paper's ω, in levels, at the default sensitivity.
const OMEGA: f32 = 30.0;

#[derive(Clone)]
pub struct Scorer {
    pub features: Features,
    activations: Activations,
}

impl Scorer {
    pub fn new(grid: &Grid) -> Self {
        Self {
            features: Features::new(grid.width, grid.height),
            activations: Activations::new(grid.width, grid.height),
        }
    }

    /// Measures the residual's cues, and nothing more.
    pub fn measure(&mut self, model: &BackgroundModel, estimate: &mut Estimate) {
        self.features.measure(model, estimate);
    }

    pub fn score(&mut self, model: &BackgroundModel, estimate: &mut Estimate, options: &Options) {
        self.measure(model, estimate);
        estimate.candidates.drain(..).for_each(|cell| estimate.scores[cell] = Score::certain(-1.0));
        let bias = SENSITIVITY_SPAN * (options.sensitivity - 0.5);
        match &options.support {
            Support::Network => Network::built_in().run(&self.features, bias, &mut self.activations, estimate),
            Support::Trial(network) => network.run(&self.features, bias, &mut self.activations, estimate),
            Support::Threshold => threshold(OMEGA * (-2.0 * bias / SENSITIVITY_SPAN).exp(), estimate),
        }
    }
}

/// The step as the paper has it: T̂ = {i : |Ŝᵢ| > ω}.
fn threshold(omega: f32, Estimate { frame, background, covered, candidates, scores, .. }: &mut Estimate) {
    distances(frame, background, covered);
    for (cell, covered, score) in izip!(0.., covered, scores) {
        *covered -= omega;
        if *covered > 0.0 {
            *score = Score::certain(1.0);
            candidates.push(cell);
        }
    }
}
