//! Pictures made from a frame and its mask.

use std::ops::Range;

use super::mask::Mask;
use super::picture::{Canvas, Picture, ZERO};

/// Draws the frame under the mask, and black elsewhere.
pub fn foreground(picture: Picture, mask: &Mask, canvas: &mut Canvas) {
    for (index, plane) in picture.planes.into_iter().enumerate() {
        for (y, row) in canvas.rows(index).enumerate() {
            row.fill(ZERO[index]);
            spans(mask, index, y).for_each(|span| row[span.clone()].copy_from_slice(&plane.row(y)[span]));
        }
    }
}

/// The mask's spans in row `y` of a plane. A chroma sample goes with the upper of its two rows.
fn spans(mask: &Mask, plane: usize, y: usize) -> impl Iterator<Item = Range<usize>> {
    let scale = if plane == 0 { 1 } else { 2 };
    mask.spans(y * scale).map(move |span| span.start / scale..span.end.div_ceil(scale))
}
