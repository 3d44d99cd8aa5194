//! Small filters on planes of cells, and values that lie between neighbouring cells.

use itertools::izip;
use multiversion::multiversion;

/// `f32::min` without its rules for NaN, which would cost every kernel two more instructions.
#[inline(always)]
pub fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The counterpart of [`least`].
#[inline(always)]
pub fn most(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `value`, held between `low` and `high`.
#[inline(always)]
pub fn within(value: f32, low: f32, high: f32) -> f32 {
    least(most(value, low), high)
}

/// Rises from 0 to 1 with `size`, passing ½ at `threshold`.
#[inline(always)]
pub fn beyond(size: f32, threshold: f32) -> f32 {
    size * size / (size * size + threshold * threshold)
}

/// The nearest integer to a `value` within ±32767. A cast would saturate, which does not vectorise.
#[inline(always)]
pub fn rounded(value: f32) -> i16 {
    // Adding 1.5 × 2²³ leaves the integer in the low bits of the mantissa.
    (value + 12_582_912.0).to_bits() as i16
}

/// Combines each cell's 3 × 3 neighbourhood with an associative `join`. Edges repeat.
#[multiversion(targets = "simd")]
pub fn around<T: Copy, F: Fn(T, T) -> T>(plane: &[T], width: usize, join: F, out: &mut [T]) {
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

/// A value for each pair of neighbouring cells along one axis; zero where a cell has no neighbour.
#[derive(Clone)]
pub struct Links<T> {
    /// The distance between the two cells in the plane: 1 across, the width down.
    pub step: usize,
    width: usize,
    values: Vec<T>,
}

impl<T: Copy + Default> Links<T> {
    /// The links across and the links down.
    pub fn both_axes(cells: usize, width: usize) -> [Self; 2] {
        [1, width].map(|step| Self { step, width, values: vec![T::default(); cells + step] })
    }

    /// Each cell's link to the cell before it, and to the cell after it.
    pub fn sides(&self) -> (&[T], &[T]) {
        (&self.values[..self.values.len() - self.step], &self.values[self.step..])
    }

    /// The links in order: number `i` joins cells `i` and `i + step`.
    pub fn inner(&mut self) -> &mut [T] {
        let end = self.values.len() - self.step;
        &mut self.values[self.step..end]
    }

    /// Clears the links that would join the end of a row to the start of the next.
    pub fn cut_at_edges(&mut self) {
        if self.step == 1 {
            self.values.iter_mut().step_by(self.width).for_each(|value| *value = T::default());
        }
    }
}

/// A row that lies between two others, left for the kernel that uses it to work out.
pub struct Between<'a> {
    upper: &'a [f32],
    lower: &'a [f32],
    share: f32,
}

impl Between<'_> {
    #[inline(always)]
    pub fn values(self) -> impl Iterator<Item = f32> {
        izip!(self.upper, self.lower).map(move |(upper, lower)| upper + self.share * (lower - upper))
    }
}

/// Bilinear enlargement of a plane by a whole factor, a row at a time.
pub struct Enlarger<'a> {
    plane: &'a [f32],
    width: usize,
    factor: usize,
    /// Two neighbouring rows of the plane, already widened, and the number of the upper one.
    rows: [Vec<f32>; 2],
    upper: Option<isize>,
}

impl<'a> Enlarger<'a> {
    pub fn new(plane: &'a [f32], width: usize, factor: usize) -> Self {
        Self { plane, width, factor, rows: [0; 2].map(|_| vec![0.0; width * factor]), upper: None }
    }

    /// Row `y` of the enlargement.
    pub fn row(&mut self, y: usize) -> Between<'_> {
        let position = (y as f32 + 0.5) / self.factor as f32 - 0.5;
        let upper = position.floor() as isize;
        if self.upper != Some(upper) {
            if self.upper == Some(upper - 1) {
                self.rows.swap(0, 1);
            } else {
                self.widen(upper, 0);
            }
            self.widen(upper + 1, 1);
            self.upper = Some(upper);
        }
        Between { upper: &self.rows[0], lower: &self.rows[1], share: position - upper as f32 }
    }

    fn widen(&mut self, y: isize, slot: usize) {
        let y = y.clamp(0, (self.plane.len() / self.width) as isize - 1) as usize;
        widen(&self.plane[y * self.width..][..self.width], self.factor, &mut self.rows[slot]);
    }
}

#[multiversion(targets = "simd")]
fn widen(row: &[f32], factor: usize, out: &mut [f32]) {
    #[inline(always)]
    fn between(row: &[f32], factor: usize, out: &mut [f32]) {
        let first = if factor.is_multiple_of(2) { 0.5 } else { 0.0 };
        let scale = 1.0 / factor as f32;
        for (out, &left, &right) in izip!(out.chunks_exact_mut(factor), row, &row[1..]) {
            for (step, out) in out.iter_mut().enumerate() {
                *out = left + (step as i32 as f32 + first) * scale * (right - left);
            }
        }
    }

    let (start, rest) = out.split_at_mut(factor / 2);
    let (middle, end) = rest.split_at_mut((row.len() - 1) * factor);
    start.fill(row[0]);
    end.fill(row[row.len() - 1]);
    // A constant factor lets the compiler unroll the inner loop.
    match factor {
        1 => between(row, 1, middle),
        2 => between(row, 2, middle),
        3 => between(row, 3, middle),
        4 => between(row, 4, middle),
        6 => between(row, 6, middle),
        _ => between(row, factor, middle),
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
