//! Small filters on planes of cells.

use itertools::izip;
use multiversion::multiversion;

use super::arithmetic::between;
use super::channels;

/// The distance between two vectors' colours at each cell.
#[multiversion(targets = "simd")]
pub fn distances(a: &[f32], b: &[f32], out: &mut [f32]) {
    let (a, b) = (channels(a), channels(b));
    for (out, y, u, v, other_y, other_u, other_v) in izip!(out, a[0], a[1], a[2], b[0], b[1], b[2]) {
        *out = between([*y, *u, *v], [*other_y, *other_u, *other_v]);
    }
}

/// Combines each cell's 3 × 3 neighbourhood with an associative `join`. Edges repeat.
#[multiversion(targets = "simd")]
pub fn filter_3x3<T: Copy, F: Fn(T, T) -> T>(plane: &[T], width: usize, join: F, out: &mut [T]) {
    let last = plane.len() / width - 1;
    let row = |y: usize| &plane[y * width..][..width];
    let mut columns = vec![plane[0]; width + 2];
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        let (above, below) = (row(y.saturating_sub(1)), row((y + 1).min(last)));
        for (column, &above, &here, &below) in izip!(&mut columns[1..], above, row(y), below) {
            *column = join(join(above, here), below);
        }
        (columns[0], columns[width + 1]) = (columns[1], columns[width]);
        for (out, &left, &here, &right) in izip!(out, &columns, &columns[1..], &columns[2..]) {
            *out = join(join(left, here), right);
        }
    }
}

/// Each entry's weighted quantile over several `(values, weights)` planes, by bisection, which vectorises.
/// Values lie within ±256, and the result is within 1/16.
#[multiversion(targets = "simd")]
pub fn quantile(planes: &[(&[f32], &[f32])], share: f32) -> Vec<f32> {
    const BLOCK: usize = 128;
    let mut guesses = vec![0.0; planes[0].0.len()];
    for (block, guesses) in guesses.chunks_mut(BLOCK).enumerate() {
        for step in (0..12).map(|halvings| 128.0 / f32::from(1u16 << halvings)) {
            let mut surplus = [0.0; BLOCK];
            for (values, weights) in planes {
                let entries = izip!(&values[block * BLOCK..], &weights[block * BLOCK..], &*guesses, &mut surplus);
                for (value, weight, guess, surplus) in entries {
                    *surplus += weight * (if value < guess { 1.0 } else { 0.0 } - share);
                }
            }
            izip!(&mut *guesses, surplus)
                .for_each(|(guess, surplus)| *guess += if surplus > 0.0 { -step } else { step });
        }
    }
    guesses
}
