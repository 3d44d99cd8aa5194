//! Arithmetic on one cell, in forms that the compiler can vectorise.

use fearless_simd::prelude::*;

/// A level of chroma counts as this many of luma in the distance between two colours.
pub const CHROMA_WORTH: f32 = 1.5;
/// Added to luma before a ratio is taken, so that near-black cells do not give wild ones.
pub const GLARE: f32 = 12.0;
/// Video range spans this many luma levels.
pub const WHITE: f32 = 219.0;

/// `f32::min` without its rules for NaN, which would cost every kernel two more instructions.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The counterpart of [`min`].
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `value`, held between `low` and `high`.
#[inline(always)]
pub fn clamp(value: f32, low: f32, high: f32) -> f32 {
    min(max(value, low), high)
}

/// Sixteen cells or pixels, for the kernels that the compiler does not vectorise by itself.
pub type Vector<S> = fearless_simd::f32x16<S>;

/// The `N` values from `at` on, which may have wrapped below 0. Those outside the plane are 0.
#[inline(always)]
pub fn window<T: Copy + Default, const N: usize>(plane: &[T], at: usize) -> [T; N] {
    #[cold]
    fn partly<T: Copy + Default, const N: usize>(plane: &[T], at: usize) -> [T; N] {
        std::array::from_fn(|lane| plane.get(at.wrapping_add(lane)).copied().unwrap_or_default())
    }
    // Both arms give a reference, so that the values are loaded straight from the plane.
    let spare;
    *match plane.get(at..at.wrapping_add(N)).and_then(<[T]>::first_chunk) {
        Some(values) => values,
        None => {
            spare = partly(plane, at);
            &spare
        }
    }
}

/// The softsign: from −1 to 1, passing ½ at `scale`.
#[inline(always)]
pub fn squash<S: Simd>(value: Vector<S>, scale: impl SimdInto<Vector<S>, S>) -> Vector<S> {
    value / (value.abs() + scale.simd_into(value.simd))
}

/// The nearest integer to a `value` within ±32767. A cast would saturate, which does not vectorise.
#[inline(always)]
pub fn rounded(value: f32) -> i16 {
    // Adding 1.5 × 2²³ leaves the integer in the low bits of the mantissa.
    (value + 12_582_912.0).to_bits() as i16
}

/// The distance between two colours.
#[inline(always)]
pub fn between(a: [f32; 3], b: [f32; 3]) -> f32 {
    (a[0] - b[0]).abs() + CHROMA_WORTH * ((a[1] - b[1]).abs() + (a[2] - b[2]).abs())
}
