//! What the background showed at each cell before it was last replaced, so that it can go back.

use crate::scene::picture::arithmetic::{GLARE, max};
use crate::scene::picture::grid::colour;
use crate::scene::picture::regions::{cells, regions, runs};
use crate::scene::picture::{Grid, Image};

/// Nothing has been replaced there.
pub const NOTHING: u8 = 0;
/// An object that was absorbed stands in front of it.
pub const HIDDEN: u8 = 1;
/// It was taken for an object that has left.
pub const GONE: u8 = 2;

#[derive(Clone)]
pub struct Replaced {
    /// One of the constants above for each cell.
    pub kinds: Vec<u8>,
    /// A vector, relative to the background so that it follows the light: luma as a ratio, and chroma as a difference.
    pub relative: Vec<f32>,
    /// The plate's pixels.
    pub image: Image,
}

impl Replaced {
    pub fn new(grid: &Grid) -> Self {
        Self { kinds: vec![NOTHING; grid.len()], relative: vec![0.0; 3 * grid.len()], image: grid.image() }
    }

    /// The cells of each connected place of one kind, in order.
    pub fn places(&self, kind: u8, width: usize) -> Vec<Vec<usize>> {
        let flags: Vec<u8> = self.kinds.iter().map(|&own| u8::from(own == kind)).collect();
        regions(runs(&flags, width, 1)).iter().map(|region| cells(region, width).collect()).collect()
    }

    /// Notes that a cell's colour was `old`, and is `new` from now on.
    pub fn keep(&mut self, cell: usize, kind: u8, old: [f32; 3], new: [f32; 3]) {
        let ratio = (max(old[0], 0.0) + GLARE) / (max(new[0], 0.0) + GLARE);
        for (channel, value) in [ratio, old[1] - new[1], old[2] - new[2]].into_iter().enumerate() {
            self.relative[channel * self.kinds.len() + cell] = value;
        }
        self.kinds[cell] = kind;
    }

    /// A cell's old colour, in the light in which its background is now `[y, u, v]`.
    pub fn colour(&self, cell: usize, [y, u, v]: [f32; 3]) -> [f32; 3] {
        let [ratio, blue, red] = colour(&self.relative, cell);
        [(max(y, 0.0) + GLARE) * ratio - GLARE, u + blue, v + red]
    }
}
