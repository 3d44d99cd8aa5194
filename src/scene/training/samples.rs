//! Evenly spaced frames of a prefix, registered to its first.

use glam::DVec2;
use itertools::{Itertools, izip};

use crate::scene::learn::canvas;
use crate::scene::picture::homography::extent;
use crate::scene::picture::warp::{Nearest, cells_in_view, warp};
use crate::scene::picture::{Grid, Homography, Image, Picture};
use crate::scene::register::{Query, Reference, expected};

/// However long the prefix, between half and all of this many frames are kept as vectors,
pub const MOST_SAMPLES: usize = 48;
/// and one in this many of those at full size, for the plate.
pub const SAMPLES_PER_PICTURE: usize = 4;
/// A frame is sampled while no more than this share of its width and height lies beyond the canvas.
const OVERHANG: f64 = 0.15;
/// The share of the usual correlation that each frame renews.
const RENEWAL: f32 = 0.1;

#[derive(Clone)]
pub struct Sample {
    pub vector: Vec<f32>,
    /// 1 for each cell that it does not show.
    pub missing: Vec<u8>,
}

#[derive(Clone)]
pub struct Samples {
    /// The frames' grid, and the canvas's, which has a margin once the camera has moved.
    pub frame: Grid,
    pub grid: Grid,
    pub samples: Vec<Sample>,
    /// Every [`SAMPLES_PER_PICTURE`]th of them.
    pub pictures: Vec<Image>,
    reference: Reference,
    /// The last frame's on the first, the motion that led there, and how well frames have matched lately.
    pose: Homography,
    motion: Homography,
    usual: f32,
    seen: usize,
    stride: usize,
}

impl Samples {
    pub fn new(first: Picture, resolution: usize) -> Self {
        let frame = Grid::new(first.size(), resolution);
        let mut samples = Self {
            frame,
            grid: frame,
            samples: Vec::new(),
            pictures: Vec::new(),
            reference: reference(&frame, first),
            pose: Homography::IDENTITY,
            motion: Homography::IDENTITY,
            usual: 1.0,
            seen: 0,
            stride: 1,
        };
        samples.keep(first);
        samples
    }

    /// The last frame's on the canvas.
    pub fn pose(&self) -> Homography {
        self.grid.centring(&self.frame) * self.pose
    }

    /// Takes the next frame, unless the camera has left the canvas.
    pub fn push(&mut self, picture: Picture) -> bool {
        if !self.reference.can_tell() {
            self.reference = reference(&self.frame, picture);
        }
        let (pose, correlation) = self.locate(picture);
        if !self.holds(pose) {
            return false;
        }
        self.usual += correlation.map_or(0.0, |correlation| RENEWAL * (correlation - self.usual));
        (self.motion, self.pose) = (self.pose.inverse() * pose, pose);
        if pose != Homography::IDENTITY && self.grid == self.frame {
            self.widen();
        }
        self.keep(picture);
        true
    }

    /// A frame's pose on the first, and their correlation if that can be told.
    pub fn locate(&self, picture: Picture) -> (Homography, Option<f32>) {
        let (frame, luma, clear) = (&self.frame, luma(&self.frame, picture), vec![0; self.frame.len()]);
        let query = Query::new(frame, &luma, &self.reference, &clear);
        let fit = self.reference.track(&query, self.pose, expected(self.pose, self.motion, frame.frame), self.usual);
        (fit.pose, self.reference.correlation(&fit))
    }

    pub fn holds(&self, pose: Homography) -> bool {
        let (frame, wide) = (&self.frame, self.frame.widened());
        canvas::holds(&wide, frame, wide.centring(frame) * pose, OVERHANG * extent(frame.frame))
    }

    /// A frame on the canvas, given its `pose` on the first.
    pub fn register(&self, picture: Picture, pose: Homography) -> (Sample, Image) {
        let (grid, pose, mut image) = (&self.grid, self.grid.centring(&self.frame) * pose, self.grid.image());
        let (mut vector, mut missing) = (vec![0.0; 3 * grid.len()], vec![0; grid.len()]);
        if pose == Homography::IDENTITY {
            image.canvas().copy(picture);
        } else {
            warp(picture, pose.inverse().map(), &mut image.canvas());
            missing = cells_in_view(grid, &self.frame, pose).iter().map(|seen| 1 - seen).collect();
        }
        grid.sample(image.picture(), &mut vector);
        (Sample { vector, missing }, image)
    }

    fn keep(&mut self, picture: Picture) {
        self.seen += 1;
        if !(self.seen - 1).is_multiple_of(self.stride) {
            return;
        }
        if self.samples.len() == MOST_SAMPLES {
            self.stride *= 2;
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.pictures = std::mem::take(&mut self.pictures).into_iter().step_by(2).collect();
        }
        let (sample, image) = self.register(picture, self.pose);
        self.pictures.extend(self.samples.len().is_multiple_of(SAMPLES_PER_PICTURE).then_some(image));
        self.samples.push(sample);
    }

    fn widen(&mut self) {
        self.grid = self.frame.widened();
        let map = Homography::translation(DVec2::ZERO - self.grid.margin(&self.frame)).map();
        let nearest = Nearest::new(&self.grid, map, &self.frame);
        for Sample { vector, missing } in &mut self.samples {
            (*vector, *missing) = (nearest.take(vector, 0.0), nearest.take(missing, 1));
        }
        for picture in &mut self.pictures {
            warp(std::mem::replace(picture, self.grid.image()).picture(), map, &mut picture.canvas());
        }
    }

    /// Fills each sample's missing cells from the others in turn, which favours none of them in a vote. Returns 1 for
    /// each cell that none shows.
    pub fn complete(&mut self) -> Vec<u8> {
        let count = self.grid.len();
        let mut unknown = vec![0; count];
        for cell in (0..count).filter(|_| self.grid != self.frame) {
            let (shown, missing): (Vec<_>, Vec<_>) =
                self.samples.iter_mut().partition(|sample| sample.missing[cell] == 0);
            unknown[cell] = u8::from(shown.is_empty());
            for (to, from) in izip!(missing, shown.iter().cycle()) {
                (cell..3 * count).step_by(count).for_each(|entry| to.vector[entry] = from.vector[entry]);
            }
        }
        for cell in unknown.iter().positions(|&unknown| unknown == 1) {
            self.samples
                .iter_mut()
                .for_each(|sample| sample.vector[cell..].iter_mut().step_by(count).for_each(|it| *it = 0.0));
        }
        unknown
    }
}

fn luma(frame: &Grid, picture: Picture) -> Vec<f32> {
    let mut luma = vec![0.0; frame.len()];
    frame.sample(picture, &mut luma);
    luma
}

fn reference(frame: &Grid, picture: Picture) -> Reference {
    Reference::new(frame, &luma(frame, picture), &vec![0.0; frame.len()], &vec![0; frame.len()])
}
