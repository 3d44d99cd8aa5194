//! Pictures and planes of cells, resampled through a map.

use itertools::izip;
use multiversion::multiversion;

use super::arithmetic::{clamp, max, min, rounded};
use super::homography::Map;
use super::regions::Run;
use super::{Canvas, Grid, Homography, Image, Picture, Plane};

/// Draws all of `canvas`. The source's edges repeat.
pub fn warp(source: Picture, map: impl Map, canvas: &mut Canvas) {
    for (index, plane) in source.planes.into_iter().enumerate() {
        warp_plane(plane, in_plane(map, index), canvas.rows(index));
    }
}

pub fn warp_plane<'a>(source: Plane, map: impl Map, rows: impl Iterator<Item = &'a mut [u8]>) {
    let source = Padded::new(source);
    rows.enumerate().for_each(|(y, row)| bicubic(&source, map, 0, y, row));
}

/// Draws only these runs of the cells of `image`.
pub fn warp_cells(source: Picture, map: impl Map, grid: &Grid, runs: &[Run], image: &mut Image) {
    for (index, plane) in source.planes.into_iter().enumerate() {
        let source = Padded::new(plane);
        for (y, columns) in runs.iter().flat_map(|run| grid.rows(run, index)) {
            bicubic(&source, in_plane(map, index), columns.start, y, &mut image.row_mut(index, y)[columns]);
        }
    }
}

fn in_plane(map: impl Map, index: usize) -> impl Map {
    let (side, per_side) = if index == 0 { (1.0, 1.0) } else { (2.0, 0.5) };
    move |x, y| {
        let [x, y] = map(side * x, side * y);
        [x * per_side, y * per_side]
    }
}

/// 1 for each cell that lies wholly within the rim of a `frame` at this `pose`.
pub fn cells_in_view(grid: &Grid, frame: &Grid, pose: Homography) -> Vec<u8> {
    cells_inside(grid, pose.inverse().map(), frame.frame, (frame.rim() + grid.cell / 2) as f32)
}

/// 1 for each cell whose centre falls at least `inset` pixels inside a source of this `size`.
#[multiversion(targets = "simd")]
pub fn cells_inside<M: Map>(grid: &Grid, map: M, size: (usize, usize), inset: f32) -> Vec<u8> {
    let (mut inside, cell) = (vec![0; grid.len()], grid.cell as f32);
    for (y, row) in inside.chunks_exact_mut(grid.width).enumerate() {
        for (x, inside) in row.iter_mut().enumerate() {
            let [x, y] = map((x as i32 as f32 + 0.5) * cell, (y as f32 + 0.5) * cell);
            *inside = u8::from(min(min(x, size.0 as f32 - x), min(y, size.1 as f32 - y)) >= inset);
        }
    }
    inside
}

/// For each cell of a grid, the cell of a source's grid that its centre falls in.
pub struct Nearest {
    pub cells: Vec<Option<usize>>,
    source_cells: usize,
}

impl Nearest {
    pub fn new(grid: &Grid, map: impl Map, source: &Grid) -> Self {
        let centre = |at: usize| (at as f32 + 0.5) * grid.cell as f32;
        let cells = itertools::iproduct!(0..grid.height, 0..grid.width);
        Self {
            cells: cells.map(|(y, x)| source.cell_at(map(centre(x), centre(y)))).collect(),
            source_cells: source.len(),
        }
    }

    /// Resamples any number of planes.
    pub fn take<T: Copy>(&self, planes: &[T], outside: T) -> Vec<T> {
        let mut taken = Vec::with_capacity(planes.len() / self.source_cells * self.cells.len());
        for plane in planes.chunks(self.source_cells) {
            taken.extend(self.cells.iter().map(|cell| cell.map_or(outside, |cell| plane[cell])));
        }
        taken
    }
}

/// A plane with two more pixels on every side, so that no tap needs a test.
struct Padded {
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl Padded {
    fn new(plane: Plane) -> Self {
        let (width, height) = (plane.width + 4, plane.height + 4);
        let mut pixels = Vec::with_capacity(width * height);
        for row in (0..height).map(|y| plane.row(y.saturating_sub(2))) {
            [&[row[0]; 2], row, &[row[plane.width - 1]; 2]].iter().for_each(|part| pixels.extend_from_slice(part));
        }
        Self { pixels, width, height }
    }
}

/// Catmull-Rom interpolation of row `y` from column `left` on.
#[multiversion(targets = "simd")]
fn bicubic<M: Map>(source: &Padded, map: M, left: usize, y: usize, out: &mut [u8]) {
    const LANES: usize = 32;
    #[inline(always)]
    fn mix([a, b, c, d]: [f32; 4], weights: &[f32; 4]) -> f32 {
        (a * weights[0] + b * weights[1]) + (c * weights[2] + d * weights[3])
    }
    #[inline(always)]
    fn weights(t: f32) -> [f32; 4] {
        let (rest, dip) = (1.0 - t, 0.5 * t * (1.0 - t));
        let third = t + dip * (3.0 * t - 1.0);
        [-dip * rest, 1.0 + dip - third, third, -dip * t]
    }

    let (stride, last) = (source.width, [source.width as f32 - 4.0, source.height as f32 - 4.0]);
    for (left, out) in izip!((left..).step_by(LANES), out.chunks_mut(LANES)) {
        let (mut starts, mut across, mut down) = ([0; LANES], [0.0; LANES], [0.0; LANES]);
        for (lane, (start, across, down)) in izip!(&mut starts, &mut across, &mut down).enumerate() {
            let [x, y] = map(left as f32 + 0.5 + lane as i32 as f32, y as f32 + 0.5);
            let (x, y) = (min(max(x, 0.5), last[0] - 0.5), min(max(y, 0.5), last[1] - 0.5));
            let (column, row) = (i32::from(rounded(x)), i32::from(rounded(y)));
            (*start, *across, *down) = (row * stride as i32 + column, x + 0.5 - column as f32, y + 0.5 - row as f32);
        }
        // Four taps of a row are one load.
        let mut taps = [[0; LANES]; 4];
        for (lane, start) in starts.into_iter().enumerate() {
            let window = &source.pixels[start as usize..][..3 * stride + 4];
            for (row, taps) in taps.iter_mut().enumerate() {
                taps[lane] = window[row * stride..].first_chunk().map_or(0, |bytes| i32::from_le_bytes(*bytes));
            }
        }
        let mut levels = [0; LANES];
        for (lane, level) in levels.iter_mut().enumerate() {
            let across = weights(across[lane]);
            let row = |row: usize| {
                let byte = |shift: u32| (taps[row][lane] >> shift & 255) as f32;
                mix([byte(0), byte(8), byte(16), byte(24)], &across)
            };
            *level = rounded(clamp(mix([row(0), row(1), row(2), row(3)], &weights(down[lane])), 0.0, 255.0)) as u8;
        }
        out.copy_from_slice(&levels[..out.len()]);
    }
}
