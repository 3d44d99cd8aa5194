//! Pictures made from a frame and its mask.

use std::ops::Range;

use super::mask::Mask;
use super::picture::{Canvas, Picture, Shift, ZERO};

/// Draws the frame under the mask, and black elsewhere.
pub fn foreground(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    for (index, plane) in picture.planes.into_iter().enumerate() {
        for (y, row) in canvas.rows(index).enumerate() {
            row.fill(ZERO[index]);
            spans(mask, index, y).for_each(|span| row[span.clone()].copy_from_slice(&plane.row(y)[span]));
        }
    }
}

/// Draws the frame with the foreground tinted red.
pub fn overlay(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    const TINT: [u8; 3] = [120, 90, 240];
    canvas.copy(picture, Shift::default());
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
