//! The vector kernels against plain loops, and the network against PyTorch.

use fearless_simd::{Level, dispatch};
use itertools::iproduct;

use super::features::{FEATURES, Features};
use super::layers::{Channels, Dense, Residual, Tensor, UNIT, WIDE, down, up};
use super::network::Activations;
use super::{Network, Scorer};
use crate::scene::model::Estimate;
use crate::scene::picture::arithmetic::{GLARE, WHITE};
use crate::scene::picture::{Grid, channels};
use crate::scene::tests::{image, random, scene, wall};
use crate::scene::{Options, Support};

/// This processor's best instructions, and those that every processor has.
fn levels() -> [Level; 2] {
    [Level::new(), Level::baseline()]
}

fn values(count: usize) -> impl Iterator<Item = f32> {
    random(count, 2.0).into_iter().map(|value| value - 1.0)
}

fn tensor<const C: usize>(width: usize, height: usize) -> Tensor<C> {
    let (mut tensor, mut values) = (Tensor::new(width, height), values(width * height * C * WIDE).map(|it| UNIT * it));
    (0..height).for_each(|y| tensor.row_mut(y)[..width].copy_from_slice(&Channels::read(width, &mut values)));
    tensor
}

/// Zero outside the tensor.
fn at<const C: usize>(tensor: &Tensor<C>, x: usize, y: usize, channel: usize) -> f32 {
    if x < tensor.width && y < tensor.height { tensor.row(y)[x].get(channel) } else { 0.0 }
}

/// One of `outputs`, from a matrix that ends with its bias.
fn product(matrix: &[f32], outputs: usize, output: usize, input: impl Fn(usize) -> f32) -> f32 {
    let (weights, bias) = matrix.split_at(matrix.len() - outputs);
    UNIT * bias[output] + weights.chunks(outputs).enumerate().map(|(k, row)| row[output] * input(k)).sum::<f32>()
}

/// To within the rounding of the inputs to integers.
#[track_caller]
fn equals<const C: usize>(found: &Tensor<C>, plain: impl Fn(usize, usize, usize) -> f32) {
    for (y, x, channel) in iproduct!(0..found.height, 0..=found.width, 0..C * WIDE) {
        let expected = if x < found.width { plain(x, y, channel) } else { 0.0 };
        assert!((found.row(y)[x].get(channel) - expected).abs() < 0.05 * UNIT, "at {x}, {y}, {channel}");
    }
}

#[test]
fn each_layer_is_its_formula() {
    let (fine, coarse) = (tensor::<2>(13, 7), tensor::<3>(7, 4));
    let [downs, ups, taps, points] = [129 * 48, 49 * 32, 9 * 32, 33 * 32].map(|count| Vec::from_iter(values(count)));
    let downward = Dense::<3>::read(128, &mut downs.iter().copied());
    let upward = Dense::<2>::read(48, &mut ups.iter().copied());
    let block = Residual::<2>::read(&mut taps.iter().chain(&points).copied());
    for level in levels() {
        let (mut halved, mut added, mut filtered) = (Tensor::new(7, 4), tensor::<2>(13, 7), Tensor::new(13, 7));
        dispatch!(level, simd => {
            down::<_, 2, 3, 4>(simd, &downward, &fine, &mut halved);
            up::<_, 3, 2, 4>(simd, &upward, &coarse, &mut added);
            block.apply::<_, 4>(simd, &fine, &mut filtered);
        });
        equals(&halved, |x, y, out| {
            product(&downs, 48, out, |k| at(&fine, 2 * x + k / 32 % 2, 2 * y + k / 64, k % 32)).max(0.0)
        });
        equals(&added, |x, y, out| at(&fine, x, y, out) + product(&ups, 32, out, |k| at(&coarse, x / 2, y / 2, k)));
        equals(&filtered, |x, y, out| {
            let tap = |tap: usize, k| {
                taps[32 * tap + k] * at(&fine, (x + tap % 3).wrapping_sub(1), (y + tap / 3).wrapping_sub(1), k)
            };
            (at(&fine, x, y, out) + product(&points, 32, out, |k| (0..9).map(|index| tap(index, k)).sum())).max(0.0)
        });
    }
}

/// `training/network.py` writes reference.bin whenever it writes weights.bin.
#[test]
fn the_network_gives_what_pytorch_gives() {
    let (width, height) = (21, 19);
    let reference: Vec<f32> =
        include_bytes!("reference.bin").as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect();
    let (network, mut features) =
        (Network::from_bytes(include_bytes!("weights.bin")).unwrap(), Features::new(width, height));
    for (index, (feature, y, x)) in iproduct!(0..FEATURES, 0..height, 0..width).enumerate() {
        features.set(feature, y, x, (index * index % 1009) as f32 / 1009.0 - 0.3);
    }
    // A large bias has every cell scored.
    let bias = 100.0;
    for level in levels() {
        let mut estimate = Estimate::new(&Grid::with_cell((2 * width, 2 * height), 2));
        network.run_with(level, &features, bias, &mut Activations::new(width, height), &mut estimate);
        for (cell, (covered, score)) in estimate.covered.iter().zip(&estimate.scores).enumerate() {
            let logits = [*covered, score.logit, score.classifier[0]].map(|logit| logit - bias);
            for (plane, found) in logits.iter().chain(&score.classifier[1..]).enumerate() {
                let expected = reference[plane * width * height + cell];
                assert!((found - expected).abs() < 0.1, "output {plane} at {cell} is {found}, not {expected}");
            }
        }
    }
}

#[test]
fn features_are_their_formulas() {
    let (mut model, mut estimate) = scene(2, &image(|plane, x, y| wall(plane, x + y % 3, y)));
    let (grid, count) = (model.grid, model.grid.len());
    (model.noise, model.short_term, estimate.residual) =
        (random(3 * count, 5.0), random(count, 9.0), random(count, 30.0));
    model.activity = random(count, 20.0);
    let (previous, mut features) = (estimate.residual.clone(), Features::new(grid.width, grid.height));
    features.measure(&model, &mut estimate);

    let (found, frame, back, noise) = (
        Vec::from_iter(features.planes()),
        channels(&estimate.frame),
        channels(&estimate.background),
        channels(&model.noise),
    );
    for (cell, (y, x)) in iproduct!(0..grid.height, 0..grid.width).enumerate() {
        let (residual, gain) = (frame[0][cell] - back[0][cell], (frame[0][cell] + GLARE) / (back[0][cell] + GLARE));
        let chroma = |gain: f32| [1, 2].map(|channel| frame[channel][cell] - gain * back[channel][cell]);
        let colour =
            [1.0, gain].map(|gain| chroma(gain).map(f32::abs).iter().sum()).into_iter().fold(f32::MAX, f32::min);
        let near =
            [(x.max(1) - 1, y), ((x + 1).min(grid.width - 1), y), (x, y.max(1) - 1), (x, (y + 1).min(grid.height - 1))];
        let steps = |luma: &[f32]| near.map(|(x, y)| luma[y * grid.width + x] - luma[cell]);
        let (seen, known) = (steps(frame[0]), steps(back[0]));
        let texture: f32 =
            (0..4).map(|side| (seen[side] - known[side]).abs().min((seen[side] - gain * known[side]).abs())).sum();
        let squash = |value: f32, scale: f32| value / (value.abs() + scale);
        let dot = |a: [f32; 4], b: [f32; 4]| (0..4).map(|side| a[side] * b[side]).sum::<f32>();
        let plain = [
            squash(residual, 16.0),
            squash(gain - 1.0, 0.3),
            squash(chroma(1.0)[0], 6.0),
            squash(chroma(1.0)[1], 6.0),
            squash(residual.abs(), 5.0 * noise[0][cell] + 2.0),
            squash(colour, 5.0 * noise[1][cell] + 2.0),
            squash(texture, 5.0 * noise[2][cell] + 6.0),
            squash(previous[cell], 16.0),
            squash((residual - model.short_term[cell]).abs(), 3.0 * noise[0][cell] + 4.0),
            squash(noise[0][cell], 3.0),
            back[0][cell] / WHITE - 0.5,
            squash((known[1] - known[0]).abs() + (known[3] - known[2]).abs(), 24.0),
            squash((seen[1] - seen[0]).abs() + (seen[3] - seen[2]).abs(), 24.0),
            dot(seen, known) / (dot(seen, seen) * dot(known, known) + 400.0).sqrt(),
            squash(model.activity[cell], 6.0),
            squash(back[1][cell].abs() + back[2][cell].abs(), 16.0),
        ];
        assert!(
            (0..FEATURES).all(|index| (found[index * count + cell] - plain[index]).abs() < 1.1 / UNIT),
            "at {x}, {y}"
        );
        assert!(
            (0..3).all(|cue| (estimate.cues[cue * count + cell] - [residual.abs(), colour, texture][cue]).abs() < 1e-3)
        );
    }
}

#[test]
fn either_estimate_finds_an_object_and_sensitivity_only_adds_to_it() {
    let inside = |x: usize, y: usize| (50..90).contains(&x) && (30..80).contains(&y);
    let frame = image(|plane, x, y| if inside(x, y) { [40, 100, 170][plane] } else { wall(plane, x, y) });
    for support in [Support::Network, Support::Threshold] {
        let found = [0.0, 0.25, 0.5, 0.75, 1.0].map(|sensitivity| {
            let (model, mut estimate) = scene(2, &frame);
            let options = Options { sensitivity, support: support.clone(), ..Options::default() };
            Scorer::new(&model.grid).score(&model, &mut estimate, &options);
            Vec::from_iter(estimate.scores.iter().map(|score| score.logit > 0.0))
        });
        assert!(found.windows(2).all(|pair| pair[0].iter().zip(&pair[1]).all(|(lower, higher)| lower <= higher)));
        let wrong = iproduct!(0..53, 0..75).zip(&found[2]).filter(|&((y, x), &found)| found != inside(2 * x, 2 * y));
        assert!(wrong.count() < 10, "{support:?}");
    }
}
