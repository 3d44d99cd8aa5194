//! Convolutions on small tensors. Every one is a product of a few pixels with a matrix, whose sums stay in registers.
//!
//! Those products are taken in 16-bit integers, of which a processor multiplies twice as many at a time.
//! Counted loops of a constant length unroll into registers, which iterators over arrays of vectors do not always.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16};

/// An activation of 1 is held as this, so that its integer part is precise enough to multiply.
pub const UNIT: f32 = 512.0;
/// The largest weight of each output is made this, which leaves room for the sums.
const LARGEST_WEIGHT: f32 = 2047.0;
/// Channels come in vectors of this many.
pub const WIDE: usize = 16;
/// Rows hold a whole number of groups of this many pixels.
pub const GROUP: usize = 8;

/// `C` vectors of channels, aligned so that a load never straddles two cache lines.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub struct Channels<const C: usize>(pub [[f32; WIDE]; C]);

impl<const C: usize> Channels<C> {
    pub const ZERO: Self = Self([[0.0; WIDE]; C]);

    /// Takes the next `count` of them from `values`, with zeros once those run out.
    pub fn read(count: usize, values: &mut impl Iterator<Item = f32>) -> Vec<Self> {
        (0..count).map(|_| Self([(); C].map(|()| [(); WIDE].map(|()| values.next().unwrap_or(0.0))))).collect()
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [f32x16<S>; C] {
        let mut vectors = [f32x16::splat(simd, 0.0); C];
        for index in 0..C {
            vectors[index] = f32x16::from_slice(simd, &self.0[index]);
        }
        vectors
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vectors: [f32x16<S>; C]) {
        for index in 0..C {
            vectors[index].store_slice(&mut self.0[index]);
        }
    }

    /// Stores with the negative values made 0.
    #[inline(always)]
    pub fn rectify<S: Simd>(&mut self, vectors: [f32x16<S>; C]) {
        for index in 0..C {
            vectors[index].max(0.0).store_slice(&mut self.0[index]);
        }
    }

    #[inline(always)]
    pub fn get(&self, channel: usize) -> f32 {
        self.0.as_flattened()[channel]
    }
}

/// Rows of pixels, inside a border of zeros.
#[derive(Clone)]
pub struct Tensor<const C: usize> {
    pub width: usize,
    pub height: usize,
    stride: usize,
    pixels: Vec<Channels<C>>,
}

impl<const C: usize> Tensor<C> {
    pub fn new(width: usize, height: usize) -> Self {
        // The next level's last group reads two of this one's.
        let stride = width.next_multiple_of(2 * GROUP) + 2;
        Self { width, height, stride, pixels: vec![Channels::ZERO; stride * (height + 2)] }
    }

    /// Row `y`, from its first pixel on.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[Channels<C>] {
        &self.bordered(y + 1)[1..]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [Channels<C>] {
        &mut self.pixels[(y + 1) * self.stride + 1..][..self.stride - 1]
    }

    /// Makes the border zero again, where a last group has run over it.
    #[inline(always)]
    pub fn mend_border(&mut self, y: usize) {
        let width = self.width;
        self.row_mut(y)[width] = Channels::ZERO;
    }

    #[inline(always)]
    fn bordered(&self, y: usize) -> &[Channels<C>] {
        &self.pixels[y * self.stride..][..self.stride]
    }
}

/// Two 16-bit integers in each word.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub struct Pairs(pub [i32; WIDE]);

impl Pairs {
    pub const ZERO: Self = Self([0; WIDE]);

    /// The integer parts of `low` and `high`, lane by lane, which must fit.
    #[inline(always)]
    pub fn of<S: Simd>(low: f32x16<S>, high: f32x16<S>) -> Self {
        Self((i32x16::truncate_from(low) & 0xFFFF | i32x16::truncate_from(high) << 16).into())
    }
}

/// A matrix with a row for each input, and a bias, that gives `C` vectors of outputs.
#[derive(Debug, PartialEq)]
pub struct Dense<const C: usize> {
    /// Rows 0 and 1, then 2 and 3, and so on; each output's in steps of its own.
    pub weights: Vec<[Pairs; C]>,
    steps: Channels<C>,
    bias: Channels<C>,
}

pub type Sums<S, const C: usize, const P: usize> = [[i32x16<S>; C]; P];

impl<const C: usize> Dense<C> {
    pub fn read(inputs: usize, values: &mut impl Iterator<Item = f32>) -> Self {
        let rows = Channels::<C>::read(inputs, values);
        let bias = Channels::read(1, &mut values.map(|bias| UNIT * bias))[0];
        let step = |out| rows.iter().map(|row| row.get(out).abs()).fold(1e-9, f32::max) / LARGEST_WEIGHT;
        let steps = Channels::read(1, &mut (0..C * WIDE).map(step))[0];
        let pair = |rows: &[Channels<C>], out: usize| {
            let [low, high] = [0, 1].map(|row| (rows[row].get(out) / steps.get(out)).round() as i32);
            low & 0xFFFF | high << 16
        };
        let pairs = |rows| from_fn(|index| Pairs(from_fn(|lane| pair(rows, index * WIDE + lane))));
        Self { weights: rows.as_chunks::<2>().0.iter().map(|rows| pairs(rows)).collect(), steps, bias }
    }

    /// The outputs of `P` pixels with `I` vectors of channels each. `P` is even.
    #[inline(always)]
    pub fn apply<S: Simd, const I: usize, const P: usize>(
        &self,
        simd: S,
        pixels: &[Channels<I>],
    ) -> [[f32x16<S>; C]; P] {
        let (mut inputs, pixels) = ([[f32x16::splat(simd, 0.0); I]; P], &pixels[..P]);
        for pixel in 0..P {
            inputs[pixel] = pixels[pixel].load(simd);
        }
        self.apply_to(simd, inputs)
    }

    #[inline(always)]
    pub fn apply_to<S: Simd, const I: usize, const P: usize>(
        &self,
        simd: S,
        inputs: [[f32x16<S>; I]; P],
    ) -> [[f32x16<S>; C]; P] {
        let mut sums = [[i32x16::splat(simd, 0); C]; P];
        multiply(simd, &mut sums, &self.weights, inputs);
        self.outputs(simd, sums)
    }

    #[inline(always)]
    pub fn outputs<S: Simd, const P: usize>(&self, simd: S, sums: Sums<S, C, P>) -> [[f32x16<S>; C]; P] {
        let (steps, mut outputs) = (self.steps.load(simd), [self.bias.load(simd); P]);
        for pixel in 0..P {
            for index in 0..C {
                outputs[pixel][index] =
                    f32x16::float_from(sums[pixel][index]).mul_add(steps[index], outputs[pixel][index]);
            }
        }
        outputs
    }
}

/// Adds the product of each pixel's inputs and the leading rows of `weights` to its sums.
#[inline(always)]
fn multiply<S: Simd, const I: usize, const C: usize, const P: usize>(
    simd: S,
    sums: &mut Sums<S, C, P>,
    weights: &[[Pairs; C]],
    inputs: [[f32x16<S>; I]; P],
) {
    // Each holds a vector of channels for two pixels.
    let mut packed = [[Pairs::ZERO; I]; P];
    for pixel in 0..P / 2 {
        for index in 0..I {
            let first = i32x16::truncate_from(inputs[2 * pixel][index]);
            let both = first.saturating_narrow(i32x16::truncate_from(inputs[2 * pixel + 1][index]));
            packed[pixel][index] = Pairs(both.bitcast::<i32x16<S>>().into());
        }
    }
    // Left in registers, each pair would be fetched by a shuffle, which is slower than a load.
    let packed = std::hint::black_box(&packed);
    accumulate(
        simd,
        sums,
        &weights[..I * WIDE / 2],
        #[inline(always)]
        |pixel, k| packed[pixel / 2][k / (WIDE / 2)].0[pixel % 2 * WIDE / 2 + k % (WIDE / 2)],
    );
}

/// Adds the product of the pair `input(pixel, k)` and `weights[k]` to each pixel's sums, for every k.
#[inline(always)]
pub fn accumulate<S: Simd, const C: usize, const P: usize>(
    simd: S,
    sums: &mut Sums<S, C, P>,
    weights: &[[Pairs; C]],
    input: impl Fn(usize, usize) -> i32,
) {
    // In one unrolled block, the compiler would split each instruction that multiplies and adds into two.
    for k in std::hint::black_box(0)..weights.len() {
        let weights = &weights[k];
        for (pixel, sums) in sums.iter_mut().enumerate() {
            let pair: i16x32<S> = i32x16::splat(simd, input(pixel, k)).bitcast();
            for index in 0..C {
                sums[index] +=
                    pair.pairwise_dot_product(i32x16::from_slice(simd, &weights[index].0).bitcast::<i16x32<S>>());
            }
        }
    }
}

/// A 2 × 2 convolution of stride 2, rectified. It works on `P` pixels at a time.
#[inline(always)]
pub fn down<S: Simd, const I: usize, const C: usize, const P: usize>(
    simd: S,
    layer: &Dense<C>,
    fine: &Tensor<I>,
    coarse: &mut Tensor<C>,
) {
    for y in 0..coarse.height {
        for x in (0..coarse.width).step_by(P) {
            let mut sums = [[i32x16::splat(simd, 0); C]; P];
            for tap in 0..4 {
                let pixels = &fine.row(2 * y + tap / 2)[2 * x + tap % 2..][..2 * P - 1];
                let mut inputs = [[f32x16::splat(simd, 0.0); I]; P];
                for pixel in 0..P {
                    inputs[pixel] = pixels[2 * pixel].load(simd);
                }
                multiply(simd, &mut sums, &layer.weights[tap * I * WIDE / 2..], inputs);
            }
            for (out, sums) in coarse.row_mut(y)[x..x + P].iter_mut().zip(layer.outputs(simd, sums)) {
                out.rectify(sums);
            }
        }
        coarse.mend_border(y);
    }
}

/// Adds a 1 × 1 convolution of each coarse pixel to the four fine ones under it.
#[inline(always)]
pub fn up<S: Simd, const I: usize, const C: usize, const P: usize>(
    simd: S,
    layer: &Dense<C>,
    coarse: &Tensor<I>,
    fine: &mut Tensor<C>,
) {
    for y in 0..coarse.height {
        let rows = 2 * y..fine.height.min(2 * y + 2);
        for x in (0..coarse.width).step_by(P) {
            let sums = layer.apply::<S, I, P>(simd, &coarse.row(y)[x..]);
            for y in rows.clone() {
                for (pixel, out) in fine.row_mut(y)[2 * x..][..2 * P].iter_mut().enumerate() {
                    let mut own = out.load(simd);
                    for index in 0..C {
                        own[index] += sums[pixel / 2][index];
                    }
                    out.store(own);
                }
            }
        }
        rows.for_each(|y| fine.mend_border(y));
    }
}

/// A residual block with a depthwise-separable convolution: `relu(x + pointwise(depthwise 3 × 3 (x)))`.
#[derive(Debug, PartialEq)]
pub struct Residual<const C: usize> {
    depthwise: Vec<Channels<C>>,
    pointwise: Dense<C>,
}

impl<const C: usize> Residual<C> {
    pub fn read(values: &mut impl Iterator<Item = f32>) -> Self {
        Self { depthwise: Channels::read(9, values), pointwise: Dense::read(C * WIDE, values) }
    }

    #[inline(always)]
    pub fn apply<S: Simd, const P: usize>(&self, simd: S, input: &Tensor<C>, output: &mut Tensor<C>) {
        for y in 0..input.height {
            for x in (0..input.width).step_by(P) {
                self.apply_at::<S, P>(simd, input, (x, y), &mut output.row_mut(y)[x..]);
            }
            output.mend_border(y);
        }
    }

    /// The `P` pixels from `(x, y)` on.
    #[inline(always)]
    pub fn apply_at<S: Simd, const P: usize>(
        &self,
        simd: S,
        input: &Tensor<C>,
        (x, y): (usize, usize),
        out: &mut [Channels<C>],
    ) {
        let (taps, out) = (&self.depthwise[..9], &mut out[..P]);
        let mut sums = [Channels::<C>::ZERO.load(simd); P];
        for row in 0..3 {
            let pixels = &input.bordered(y + row)[x..][..P + 2];
            for column in 0..3 {
                let weights = taps[3 * row + column].load(simd);
                for pixel in 0..P {
                    let values = pixels[pixel + column].load(simd);
                    for index in 0..C {
                        sums[pixel][index] = values[index].mul_add(weights[index], sums[pixel][index]);
                    }
                }
            }
        }
        let sums = self.pointwise.apply_to(simd, sums);
        for ((out, mut sums), own) in out.iter_mut().zip(sums).zip(&input.row(y)[x..][..P]) {
            let own = own.load(simd);
            for index in 0..C {
                sums[index] += own[index];
            }
            out.rectify(sums);
        }
    }
}
