//! Connected regions, held as horizontal runs.

use std::ops::Range;

use super::Grid;

/// Neighbouring cells or pixels in one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub y: usize,
    pub x: Range<usize>,
}

impl Run {
    /// Where the run lies in a plane of this width.
    pub fn span(&self, width: usize) -> Range<usize> {
        self.y * width + self.x.start..self.y * width + self.x.end
    }
}

/// The runs of cells that equal `value` in a plane of zeros and ones.
pub fn runs(plane: &[u8], width: usize, value: u8) -> Vec<Run> {
    let mut found = Vec::new();
    for (y, row) in plane.chunks_exact(width).enumerate() {
        let mut x = 0;
        while let Some(start) = memchr::memchr(value, &row[x..]).map(|skipped| x + skipped) {
            x = memchr::memchr(1 - value, &row[start..]).map_or(width, |length| start + length);
            found.push(Run { y, x: start..x });
        }
    }
    found
}

/// Groups `runs`, given in reading order, into regions whose runs touch by a side or a corner.
pub fn regions(runs: Vec<Run>) -> Vec<Vec<Run>> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }

    let mut parents: Vec<usize> = (0..runs.len()).collect();
    let mut first = 0;
    for (index, run) in runs.iter().enumerate() {
        while (runs[first].y + 1, runs[first].x.end) < (run.y, run.x.start) {
            first += 1;
        }
        let touching = runs[first..].iter().take_while(|above| above.y + 1 == run.y && above.x.start <= run.x.end);
        for above in first..first + touching.count() {
            let (a, b) = (root(&mut parents, above), root(&mut parents, index));
            parents[a.max(b)] = a.min(b);
        }
    }

    let mut regions: Vec<Vec<Run>> = Vec::new();
    let mut numbers = vec![0; runs.len()];
    for (index, run) in runs.into_iter().enumerate() {
        let root = root(&mut parents, index);
        if root == index {
            numbers[index] = regions.len();
            regions.push(Vec::new());
        }
        regions[numbers[root]].push(run);
    }
    regions
}

/// Every cell of a region, as an index into a plane of this width.
pub fn cells(region: &[Run], width: usize) -> impl Iterator<Item = usize> + Clone {
    region.iter().flat_map(move |run| run.span(width))
}

/// Pairs of cells just inside and outside the ones of `plane` within a region. Those on the outline itself are
/// mixtures, so each is one further on. The grid's own edge is no outline.
pub fn outline(grid: &Grid, plane: &[u8], region: &[Run]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (x, y) in region.iter().flat_map(|run| run.x.clone().map(|x| (x, run.y))) {
        let at = |dx: isize, dy: isize| {
            y.saturating_add_signed(dy).min(grid.height - 1) * grid.width
                + x.saturating_add_signed(dx).min(grid.width - 1)
        };
        for (dx, dy) in [(-1, 0), (1, 0), (0, -1), (0, 1)].into_iter().filter(|_| plane[at(0, 0)] == 1) {
            if plane[at(dx, dy)] == 0 {
                let inside = if plane[at(-dx, -dy)] == 1 { at(-dx, -dy) } else { at(0, 0) };
                pairs.push((inside, at(2 * dx, 2 * dy)));
            }
        }
    }
    pairs
}

/// The number of cells or pixels in a region.
pub fn area(region: &[Run]) -> usize {
    region.iter().map(|run| run.x.len()).sum()
}

/// The columns and the rows that a region reaches over.
pub fn bounds(region: &[Run]) -> (Range<usize>, Range<usize>) {
    let widen = |span: Range<usize>, start: usize, end: usize| span.start.min(start)..span.end.max(end);
    let nothing = Range { start: usize::MAX, end: 0 };
    region.iter().fold((nothing.clone(), nothing), |(columns, rows), run| {
        (widen(columns, run.x.start, run.x.end), widen(rows, run.y, run.y + 1))
    })
}
