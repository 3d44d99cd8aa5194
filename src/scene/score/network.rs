//! A small U-Net on the residual's features. `training/network.py` is the same network, and makes its weights.
//!
//! Its levels have 16, 32, 48 and 64 channels, at strides of 2, 4, 8 and 16 cells. The decoder first says, from
//! stride 4, which cells an object or its shadow may cover. Its last, dearest layers run only there.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};
use itertools::izip;

use super::features::{BLOCK, FEATURES, Features, PAIRS};
use super::layers::{Channels, Dense, GROUP, Residual, Tensor, UNIT, WIDE, accumulate, down, up};
use crate::scene::model::{Estimate, Score};
use crate::{Error, Result};

/// Cells that are less likely than this logit to be covered get no score.
const GATE: f32 = -1.0;

/// The weights of the support estimate.
#[derive(Debug, PartialEq)]
pub struct Network {
    stem: Dense<1>,
    encode_1: Residual<1>,
    down_2: Dense<2>,
    encode_2: Residual<2>,
    down_3: Dense<3>,
    encode_3: [Residual<3>; 2],
    down_4: Dense<4>,
    encode_4: [Residual<4>; 3],
    up_3: Dense<3>,
    decode_3: Residual<3>,
    up_2: Dense<2>,
    decode_2: Residual<2>,
    /// A logit for each of the 4 × 4 cells under a pixel.
    covered: Dense<1>,
    up_1: Dense<1>,
    decode_1: Residual<1>,
    /// The channels of the two cells under a pixel, in the upper row and in the lower.
    unfold: [Dense<2>; 2],
    skip: Dense<1>,
    head: Dense<1>,
}

/// Two tensors for each level, which its layers write by turns.
#[derive(Clone)]
pub struct Activations([Tensor<1>; 2], [Tensor<2>; 2], [Tensor<3>; 2], [Tensor<4>; 2]);

impl Activations {
    pub fn new(width: usize, height: usize) -> Self {
        fn level<const C: usize>(width: usize, height: usize) -> [Tensor<C>; 2] {
            [(); 2].map(|()| Tensor::new(width.div_ceil(1 << C), height.div_ceil(1 << C)))
        }
        Self(level(width, height), level(width, height), level(width, height), level(width, height))
    }
}

impl Network {
    pub(super) fn built_in() -> &'static Self {
        static NETWORK: LazyLock<Network> = LazyLock::new(|| Network::read(&mut floats(include_bytes!("weights.bin"))));
        &NETWORK
    }

    /// From little-endian floats, in the order of the fields. A matrix has a row for each input, and then its bias.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut count = 0;
        let network = Self::read(&mut floats(bytes).chain(std::iter::repeat(0.0)).inspect(|_| count += 4));
        (count == bytes.len()).then_some(network).ok_or(Error::Usage(format!("the weights must be {count} bytes")))
    }

    fn read(values: &mut impl Iterator<Item = f32>) -> Self {
        Self {
            stem: Dense::read(4 * FEATURES, values),
            encode_1: Residual::read(values),
            down_2: Dense::read(4 * WIDE, values),
            encode_2: Residual::read(values),
            down_3: Dense::read(8 * WIDE, values),
            encode_3: [(); 2].map(|()| Residual::read(values)),
            down_4: Dense::read(12 * WIDE, values),
            encode_4: [(); 3].map(|()| Residual::read(values)),
            up_3: Dense::read(4 * WIDE, values),
            decode_3: Residual::read(values),
            up_2: Dense::read(3 * WIDE, values),
            decode_2: Residual::read(values),
            covered: Dense::read(2 * WIDE, values),
            up_1: Dense::read(2 * WIDE, values),
            decode_1: Residual::read(values),
            unfold: [(); 2].map(|()| Dense::read(WIDE, values)),
            skip: Dense::read(FEATURES, &mut values.by_ref().take(FEATURES * WIDE)),
            head: Dense::read(WIDE, values),
        }
    }

    /// Writes the estimate's `covered`, `candidates` and `scores`, with `bias` added to each logit.
    pub(super) fn run(&self, features: &Features, bias: f32, activations: &mut Activations, estimate: &mut Estimate) {
        self.run_with(Level::new(), features, bias, activations, estimate);
    }

    pub(super) fn run_with(
        &self,
        level: Level,
        features: &Features,
        bias: f32,
        activations: &mut Activations,
        estimate: &mut Estimate,
    ) {
        dispatch!(level, simd => {
            self.run_in(simd, features, bias, activations, estimate);
        });
    }

    /// Layers work on as many pixels at a time as have their sums in registers: `P` of 16 channels, or `H` of more.
    #[inline(always)]
    fn run_in<S: Simd>(
        &self,
        simd: S,
        features: &Features,
        bias: f32,
        levels: &mut Activations,
        estimate: &mut Estimate,
    ) {
        if size_of::<S::f32s>() == size_of::<f32x16<S>>() {
            self.coarse::<S, 8, 4>(simd, features, levels);
            self.cover::<S, 8>(simd, features, bias, &levels.1[0], &mut estimate.covered);
            self.fine::<S, 8, 4>(simd, features, bias, &levels.0[1], estimate);
        } else {
            self.coarse::<S, 4, 2>(simd, features, levels);
            self.cover::<S, 4>(simd, features, bias, &levels.1[0], &mut estimate.covered);
            self.fine::<S, 4, 2>(simd, features, bias, &levels.0[1], estimate);
        }
    }

    /// Everything that runs on the whole frame.
    #[inline(always)]
    fn coarse<S: Simd, const P: usize, const H: usize>(
        &self,
        simd: S,
        features: &Features,
        activations: &mut Activations,
    ) {
        let Activations([one, one_b], [two, two_b], [three, three_b], [four, four_b]) = activations;
        for y in 0..one.height {
            let count = features.row(0).len() * GROUP / P;
            for (x, out) in (0..).step_by(P).zip(one.row_mut(y).as_chunks_mut::<P>().0).take(count) {
                let (index, first) = (x / GROUP, x % GROUP / P * P);
                let mut sums = [[i32x16::splat(simd, 0)]; P];
                for tap in 0..4 {
                    let (block, weights) =
                        (&features.row(2 * y + tap / 2)[index], &self.stem.weights[tap * PAIRS..][..PAIRS]);
                    accumulate(
                        simd,
                        &mut sums,
                        weights,
                        #[inline(always)]
                        |pixel, pair| block[pair].0[2 * (first + pixel) + tap % 2],
                    );
                }
                for (out, sums) in out.iter_mut().zip(self.stem.outputs(simd, sums)) {
                    out.rectify(sums);
                }
            }
            one.mend_border(y);
        }
        self.encode_1.apply::<S, P>(simd, one, one_b);
        down::<S, 1, 2, H>(simd, &self.down_2, one_b, two);
        self.encode_2.apply::<S, H>(simd, two, two_b);
        down::<S, 2, 3, H>(simd, &self.down_3, two_b, three);
        self.encode_3[0].apply::<S, H>(simd, three, three_b);
        self.encode_3[1].apply::<S, H>(simd, three_b, three);
        down::<S, 3, 4, 2>(simd, &self.down_4, three, four);
        self.encode_4[0].apply::<S, 2>(simd, four, four_b);
        self.encode_4[1].apply::<S, 2>(simd, four_b, four);
        self.encode_4[2].apply::<S, 2>(simd, four, four_b);
        up::<S, 4, 3, H>(simd, &self.up_3, four_b, three);
        self.decode_3.apply::<S, H>(simd, three, three_b);
        up::<S, 3, 2, H>(simd, &self.up_2, three_b, two_b);
        self.decode_2.apply::<S, H>(simd, two_b, two);
        up::<S, 2, 1, P>(simd, &self.up_1, two, one_b);
    }

    #[inline(always)]
    fn cover<S: Simd, const P: usize>(
        &self,
        simd: S,
        features: &Features,
        bias: f32,
        level: &Tensor<2>,
        covered: &mut [f32],
    ) {
        let mut logits = vec![Channels::<1>::ZERO; level.width.next_multiple_of(GROUP)];
        for (y, rows) in covered.chunks_mut(4 * features.width).enumerate() {
            for (x, logits) in (0..).step_by(P).zip(logits.as_chunks_mut::<P>().0) {
                for (out, [sums]) in logits.iter_mut().zip(self.covered.apply::<S, 2, P>(simd, &level.row(y)[x..])) {
                    out.store([sums * (1.0 / UNIT) + bias]);
                }
            }
            for (down, row) in rows.chunks_exact_mut(features.width).enumerate() {
                let (whole, rest) = row.as_chunks_mut::<4>();
                whole
                    .iter_mut()
                    .zip(&logits)
                    .for_each(|(cells, logits)| cells.copy_from_slice(&logits.0[0][4 * down..][..4]));
                rest.iter_mut().enumerate().for_each(|(x, cell)| *cell = logits[whole.len()].get(4 * down + x));
            }
        }
    }

    /// Scores the tiles of 8 × 2 cells in which any may be covered.
    #[inline(always)]
    fn fine<S: Simd, const P: usize, const H: usize>(
        &self,
        simd: S,
        features: &Features,
        bias: f32,
        level: &Tensor<1>,
        estimate: &mut Estimate,
    ) {
        let (width, Estimate { covered, candidates, scores, .. }) = (features.width, estimate);
        let biases = f32x16::from_fn(simd, |output| if output < 2 { bias } else { 0.0 });
        // A layer is run on a whole row of tiles at a time, since one tile's layers must wait for each other.
        let most = width.div_ceil(GROUP);
        let (mut tiles, mut decoded) = (Vec::with_capacity(most), vec![[Channels::ZERO; GROUP / 2]; most]);
        let mut hidden = vec![[Channels::<1>::ZERO; GROUP]; most];
        for top in (0..features.height).step_by(2) {
            let rows = top..features.height.min(top + 2);
            let cells = |y: usize, left: usize| y * width + left..y * width + width.min(left + GROUP);
            let any_over = |logits: &[f32]| logits.iter().fold(false, |any, &logit| any | (logit > GATE));
            tiles.clear();
            tiles.extend((0..width).step_by(GROUP).filter(|&x| rows.clone().any(|y| any_over(&covered[cells(y, x)]))));
            for (&left, decoded) in tiles.iter().zip(&mut decoded) {
                self.decode_1.apply_at::<S, { GROUP / 2 }>(simd, level, (left / 2, top / 2), decoded);
            }
            for y in rows {
                for (&left, decoded, hidden) in izip!(&tiles, &decoded, &mut hidden) {
                    for (part, hidden) in hidden.as_chunks_mut::<P>().0.iter_mut().enumerate() {
                        let unfolded = self.unfold[y % 2].apply::<S, 1, H>(simd, &decoded[part * H..]);
                        let (block, first) = (&features.row(y)[left / BLOCK], left / GROUP % 2 * GROUP + part * P);
                        let mut sums = [[i32x16::splat(simd, 0)]; P];
                        accumulate(
                            simd,
                            &mut sums,
                            &self.skip.weights[..PAIRS],
                            #[inline(always)]
                            |cell, pair| block[pair].0[first + cell],
                        );
                        let skipped = self.skip.outputs(simd, sums);
                        for cell in 0..P {
                            hidden[cell].rectify([skipped[cell][0] + unfolded[cell / 2][cell % 2]]);
                        }
                    }
                }
                for hidden in hidden[..tiles.len()].as_flattened_mut().as_chunks_mut::<P>().0 {
                    let outputs = self.head.apply::<S, 1, P>(simd, hidden);
                    for cell in 0..P {
                        hidden[cell].store([outputs[cell][0].mul_add(1.0 / UNIT, biases)]);
                    }
                }
                for (&left, outputs) in tiles.iter().zip(&hidden) {
                    for (score, Channels([out])) in scores[cells(y, left)].iter_mut().zip(outputs) {
                        *score = Score { logit: out[0], classifier: [out[1], out[2], out[3], out[4], out[5]] };
                    }
                    candidates.extend(cells(y, left));
                }
            }
        }
    }
}

fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word))
}
