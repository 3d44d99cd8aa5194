//! From a coarse plane to a fine one.

use itertools::izip;
use multiversion::multiversion;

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
