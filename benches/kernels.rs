//! The cost of each step of a frame, with no codec: `cargo bench`.

use divan::Bencher;
use ndarray::{Array1, Array2};
use reprocs::scene::{Options, Picture, Separator, Trainer};
use reprocs::subspace::{Bound, Keep, Projector, Subspace, Thresholds, projection_pca};

const HEIGHTS: [usize; 3] = [240, 720, 1080];
const TRAINING: usize = 8;

fn main() {
    divan::main();
}

fn grain(index: usize) -> usize {
    (index.wrapping_mul(0x9E37_79B9) ^ index >> 7).wrapping_mul(0x85EB_CA6B) >> 16 & 255
}

/// Noisy frames of a patterned wall; after training, a dark disc crosses it.
struct Footage {
    size: (usize, usize),
    frames: Vec<Vec<u8>>,
    grey: Vec<u8>,
}

impl Footage {
    fn new(height: usize) -> Self {
        let width = (height * 16 / 9).next_multiple_of(2);
        let pixel = |time: usize, at: usize| {
            let (x, y) = (at % width, at / width);
            let disc = time >= TRAINING
                && x.abs_diff(time * width / 30).pow(2) + y.abs_diff(height / 2).pow(2) < (height / 4).pow(2);
            (if disc { 30 } else { 100 + grain(x / 12 + y / 12 * 999) / 3 } + grain(at + 7919 * time) / 64) as u8
        };
        let frames = (0..3 * TRAINING).map(|time| (0..width * height).map(|at| pixel(time, at)).collect()).collect();
        Self { size: (width, height), frames, grey: vec![128; width * height / 4] }
    }

    fn picture(&self, frame: usize) -> Picture<'_> {
        let (width, height) = self.size;
        Picture::new(width, height, [(&self.frames[frame], width), (&self.grey, width / 2), (&self.grey, width / 2)])
            .unwrap()
    }

    fn train(&self) -> Separator {
        let mut trainer = Trainer::new(self.picture(0), &Options::default());
        (1..TRAINING).for_each(|frame| trainer.push(self.picture(frame)).unwrap());
        trainer.finish()
    }

    fn stream(&self) -> impl Iterator<Item = (Picture<'_>, f64)> {
        (0..).map(|count: usize| (self.picture(TRAINING + count % (2 * TRAINING)), count as f64 / 25.0))
    }
}

/// Reducing to cells, predicting, the support estimate, and learning.
#[divan::bench(args = HEIGHTS, sample_count = 480)]
fn analyse(bencher: Bencher, height: usize) {
    let footage = Footage::new(height);
    let (mut analyser, mut stream) = (footage.train().split().0, footage.stream());
    bencher.bench_local(|| stream.next().map(|(picture, time)| analyser.push(picture, time)));
}

/// Tracing outlines at full size, and refreshing the plate.
#[divan::bench(args = HEIGHTS, sample_count = 480, sample_size = 1)]
fn finish(bencher: Bencher, height: usize) {
    let footage = Footage::new(height);
    let (mut analyser, mut finisher) = footage.train().split();
    let mut analysed = footage.stream().map(|(picture, time)| (picture, analyser.push(picture, time).unwrap()));
    bencher
        .with_inputs(|| analysed.next().unwrap())
        .bench_local_values(|(picture, analysis)| finisher.push(picture, analysis));
}

#[divan::bench(args = HEIGHTS)]
fn draw_background(bencher: Bencher, height: usize) {
    let mut separator = Footage::new(height).train();
    bencher.bench_local(|| separator.background());
}

fn batch(count: usize) -> Array2<f64> {
    Array2::from_shape_fn((count, 2048), |(row, column)| grain(row * 2048 + column) as f64 - 127.5)
}

fn basis() -> Array2<f64> {
    projection_pca(batch(36).view(), Subspace::empty(2048).basis.view(), Keep::leading(36)).basis
}

/// Steps 1b to 1d at the paper's size: n = 2048, r = 36, s = 100.
#[divan::bench]
fn projected_recovery(bencher: Bencher) {
    let basis = basis();
    let measurement = 400.0 * &basis.row(0) + Array1::from_shape_fn(2048, |row| if row % 20 == 0 { 2.5 } else { 0.0 });
    let (projector, weights) = (Projector::new(basis), vec![1.0; 2048]);
    let thresholds = Thresholds { bound: Bound::Norm(1.0), support: Some(1.0), tolerance: 0.3, refinements: 0 };
    bencher.bench_local(|| projector.recover(measurement.view(), &weights, thresholds, None));
}

/// Algorithm 1 at the paper's size: α = 100.
#[divan::bench]
fn projection_pca_step(bencher: Bencher) {
    let (batch, basis) = (batch(100), basis());
    bencher.bench_local(|| projection_pca(batch.view(), basis.view(), Keep::leading(1)));
}
