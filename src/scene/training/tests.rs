use super::consensus::Consensus;
use super::patches::patch;
use crate::scene::picture::Image;
use crate::scene::tests::{image, scene, wall};

fn vector(frame: &Image) -> Vec<f32> {
    scene(2, frame).1.frame
}

fn furthest(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn the_consensus_is_what_comes_back_exactly_though_it_is_seldom_seen() {
    let (grid, clear) = (scene(2, &image(wall)).0.grid, vector(&image(wall)));
    let passing = |index: usize| vector(&image(|plane, x, y| wall(plane, y + 11 * index, x + 17 * index) / 2));
    let samples = Vec::from_iter((0..20).map(|index| if index % 7 == 3 { clear.clone() } else { passing(index) }));
    let consensus = Consensus::of(&grid, &Vec::from_iter(samples.iter().map(Vec::as_slice)));
    assert!(furthest(&consensus.vector, &clear) < 1.0);
    assert!((consensus.weights.iter().map(|weights| weights[500]).sum::<f32>() - 1.0).abs() < 1e-4);
}

#[test]
fn a_patch_takes_an_object_out_of_a_background_and_never_puts_one_in() {
    let inside = |x: usize, y: usize| (50..90).contains(&x) && (30..80).contains(&y);
    let object = vector(&image(|plane, x, y| if inside(x, y) { [25, 100, 170][plane] } else { wall(plane, x, y) }));
    let (grid, clear) = (scene(2, &image(wall)).0.grid, vector(&image(wall)));
    for (mut background, sample) in [(object.clone(), &clear), (clear.clone(), &object)] {
        patch(&grid, sample, sample, &mut background);
        assert_eq!(background, clear);
    }
}
