//! Connected regions, held as horizontal runs.

use std::ops::Range;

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
