//! The cost of each step of a frame, with no codec: `cargo bench`.

use divan::Bencher;
use ndarray::{Array1, Array2};
use reprocs::scene::{Options, Picture, Separator, Trainer};
use reprocs::subspace::{Recipe, Splitter};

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

/// One frame's mask, with its share of the learning.
#[divan::bench(args = HEIGHTS, sample_count = 480)]
fn separate(bencher: Bencher, height: usize) {
    let footage = Footage::new(height);
    let (mut separator, mut stream) = (footage.train(), footage.stream());
    bencher.bench_local(|| stream.next().map(|(picture, time)| separator.push(picture, time)));
}

#[divan::bench(args = HEIGHTS, sample_count = 10)]
fn train(bencher: Bencher, height: usize) {
    let footage = Footage::new(height);
    bencher.bench_local(|| footage.train());
}

#[divan::bench(args = HEIGHTS)]
fn draw_background(bencher: Bencher, height: usize) {
    let separator = Footage::new(height).train();
    bencher.bench_local(|| separator.background());
}

/// One step of ReProCS at the paper's size: n = 2048, r = 36, s = 100.
#[divan::bench(sample_count = 1000)]
fn split_vector(bencher: Bencher) {
    let random = |shape: (usize, usize)| {
        Array2::from_shape_fn(shape, |(row, column)| grain(row * shape.1 + column) as f64 - 127.5)
    };
    let training = random((200, 36)).dot(&random((36, 2048)));
    let mut splitter = Splitter::new(&Recipe::default(), training.view(), None).unwrap().0;
    let mut stream = (0..).map(|time: usize| {
        &training.row(time % 200) + Array1::from_shape_fn(2048, |row| f64::from((row + time).is_multiple_of(20)) * 1e3)
    });
    bencher.with_inputs(|| stream.next().unwrap()).bench_local_values(|measurement| splitter.push(measurement.view()));
}
