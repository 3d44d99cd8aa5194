//! Pictures made from a frame and its mask.

use std::ops::Range;

use itertools::izip;

use crate::scene::picture::{Canvas, Mask, Picture, ZERO};

/// Draws the frame under the mask, and black elsewhere.
pub fn foreground(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    for (index, plane) in picture.planes.into_iter().enumerate() {
        for (y, row) in canvas.rows(index).enumerate() {
            row.fill(ZERO[index]);
            spans(mask, index, y).for_each(|span| row[span.clone()].copy_from_slice(&plane.row(y)[span]));
        }
    }
}

/// Turns the background on `canvas` into the objects' own colours, given rows of each pixel's `opacity`.
///
/// A pixel on an edge is I = αF + (1 − α)B. Left as it is, it would carry the old background onto a new one.
pub fn unmix(picture: Picture, (opacity, stride): (&[u8], usize), canvas: &mut Canvas) {
    /// Below this opacity the division would give mostly noise.
    const LEAST: f32 = 0.25;
    for (index, plane) in picture.planes.into_iter().enumerate() {
        let side = if index == 0 { 1 } else { 2 };
        for (y, row) in canvas.rows(index).enumerate() {
            let [upper, lower] = [side * y, side * y + side - 1]
                .map(|y| &opacity[y.min(picture.size().1 - 1) * stride..][..picture.size().0]);
            for (pixel, &seen, upper, lower) in izip!(row, plane.row(y), upper.chunks(side), lower.chunks(side)) {
                let sum: u16 =
                    [upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]].map(u16::from).iter().sum();
                *pixel = match sum {
                    0 => ZERO[index],
                    1020 => seen,
                    _ => {
                        let (alpha, seen) = (f32::from(sum) / 1020.0, f32::from(seen));
                        (seen + (1.0 - alpha) / alpha.max(LEAST) * (seen - f32::from(*pixel)))
                            .clamp(16.0, 240.0)
                            .round() as u8
                    }
                };
            }
        }
    }
}

/// Draws the frame with the foreground tinted red.
pub fn overlay(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    const TINT: [u8; 3] = [120, 90, 240];
    canvas.copy(picture);
    for (index, tint) in TINT.into_iter().enumerate() {
        for (y, row) in canvas.rows(index).enumerate() {
            spans(mask, index, y).for_each(|span| row[span].iter_mut().for_each(|pixel| *pixel = pixel.midpoint(tint)));
        }
    }
}

/// Draws the frame outside the mask, leaving what is under it: on a background, that is the paper's `M − Ŝ`.
pub fn around_foreground(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    for (index, plane) in picture.planes.into_iter().enumerate() {
        for (y, row) in canvas.rows(index).enumerate() {
            let mut start = 0;
            for span in spans(mask, index, y).chain(std::iter::once(plane.width..plane.width)) {
                let gap = start..span.start.max(start);
                row[gap.clone()].copy_from_slice(&plane.row(y)[gap]);
                start = span.end;
            }
        }
    }
}

/// The mask's spans in row `y` of a plane. A chroma sample goes with the upper of its two rows.
fn spans(mask: &Mask, plane: usize, y: usize) -> impl Iterator<Item = Range<usize>> {
    let scale = if plane == 0 { 1 } else { 2 };
    mask.spans(y * scale).map(move |span| span.start / scale..span.end.div_ceil(scale))
}
