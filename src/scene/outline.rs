//! The mask at full size: cells decide the inside of an object, and pixels decide its outline.

use itertools::iproduct;

use super::evidence::CHROMA_WORTH;
use super::filters::{around, within};
use super::grid::{Grid, channels};
use super::mask::Mask;
use super::picture::Picture;
use super::plate::Plate;
use super::regions::runs;
use super::views::Analysis;

/// Where the outline lies between the cells outside (0) and inside (1), before the pixels have their say.
const EDGE: f32 = 0.5;
/// A pixel speaks for the object once its residual is this far from that outside to that inside,
const HALFWAY: f32 = 0.5;
/// and this many times the noise beyond.
const PIXEL_NOISE: f32 = 0.5;
/// The most that a pixel's residual counts for, beside the cells' 1.
const PIXEL_SAY: f32 = 0.7;
/// Pixels have half their say where the object's contrast is this many times the noise, plus this many levels.
const FAINT_NOISE: f32 = 3.0;
const FAINT_FLOOR: f32 = 4.0;
/// How quickly a pixel's say grows with its residual.
const STEEPNESS: f32 = 3.0;

/// The full-size mask of `picture`, which has been steadied.
pub fn trace(grid: &Grid, picture: Picture, analysis: &Analysis, plate: &Plate) -> Mask {
    let mut mask = Mask::empty(grid.frame.0, grid.frame.1);
    let (mut inside, mut border) = (vec![0; grid.len()], vec![0; grid.len()]);
    around(&analysis.mask, grid.width, u8::min, &mut inside);
    around(&analysis.mask, grid.width, u8::max, &mut border);
    border.iter_mut().zip(&inside).for_each(|(border, inside)| *border -= inside);

    for run in runs(&inside, grid.width, 1) {
        for y in run.y * grid.cell..(run.y + 1) * grid.cell {
            mask.fill(y, run.x.start * grid.cell..run.x.end * grid.cell);
        }
    }
    for run in runs(&border, grid.width, 1) {
        run.x.for_each(|x| trace_cell(grid, picture, analysis, plate, (x, run.y), &mut mask));
    }
    mask.despeckled()
}

fn trace_cell(grid: &Grid, picture: Picture, analysis: &Analysis, plate: &Plate, at: (usize, usize), mask: &mut Mask) {
    let (frame, background) = (channels(&analysis.frame), channels(&analysis.background));
    let size = |[y, u, v]: [f32; 3]| y.abs() + CHROMA_WORTH * (u.abs() + v.abs());

    let (mut labels, mut sums, mut counts) = ([[0.0; 3]; 3], [0.0; 2], [0.0; 2]);
    for (row, column) in iproduct!(0..3, 0..3) {
        let near = |at: usize, step: usize, count: usize| (at + step).saturating_sub(1).min(count - 1);
        let cell = near(at.1, row, grid.height) * grid.width + near(at.0, column, grid.width);
        let label = analysis.mask[cell];
        labels[row][column] = f32::from(label);
        sums[usize::from(label)] += size([0, 1, 2].map(|channel| frame[channel][cell] - background[channel][cell]));
        counts[usize::from(label)] += 1.0;
    }
    let cell = at.1 * grid.width + at.0;
    let (outside, noise) = (sums[0] / counts[0], analysis.noise[cell]);
    let contrast = (sums[1] / counts[1] - outside).max(0.1);
    let threshold = outside + HALFWAY * contrast + PIXEL_NOISE * noise;
    let say = PIXEL_SAY * contrast / (contrast + FAINT_NOISE * noise + FAINT_FLOOR);
    let (slope, scale) = (STEEPNESS / contrast, 1.0 / grid.cell as f32);

    let light = [0, 1, 2].map(|channel| background[channel][cell] - plate.cells[channel * grid.len() + cell]);
    let between = |[before, here, after]: [f32; 3], step: usize| {
        let offset = (step as f32 + 0.5) * scale - 0.5;
        here + offset.abs() * (if offset < 0.0 { before } else { after } - here)
    };
    let pixels = |at: usize, count: usize| (at * grid.cell..((at + 1) * grid.cell).min(count)).enumerate();
    let empty = plate.image.picture();
    for (down, y) in pixels(at.1, grid.frame.1) {
        let labels = [0, 1, 2].map(|column| between(labels.map(|row| row[column]), down));
        let rows = [0, 1, 2].map(|channel| {
            let y = if channel == 0 { y } else { y / 2 };
            (picture.planes[channel].row(y), empty.planes[channel].row(y))
        });
        for (across, x) in pixels(at.0, grid.frame.0) {
            let residual = size([0, 1, 2].map(|channel| {
                let x = if channel == 0 { x } else { x / 2 };
                f32::from(rows[channel].0[x]) - f32::from(rows[channel].1[x]) - light[channel]
            }));
            mask.mark(x, y, between(labels, across) + say * within(slope * (residual - threshold), -1.0, 1.0) > EDGE);
        }
    }
}
