use itertools::iproduct;

use super::{filled_in, learn};
use crate::scene::Options;
use crate::scene::tests::{image, random, scene, wall};

#[test]
fn what_is_learnt_is_the_frame_held_near_the_background_and_nothing_under_the_mask() {
    let frame = image(|plane, x, y| wall(plane, y, x));
    let (mut model, mut estimate) = scene(2, &frame);
    let count = model.grid.len();
    estimate.update_mask = random(count, 2.0).iter().map(|&value| value as u8).collect();
    (estimate.cues, estimate.residual) = (random(3 * count, 12.0), random(count, 12.0));
    let filled = filled_in(&estimate, &model.noise);
    learn(&mut model, &estimate, frame.picture(), 0.2, &Options::default());
    for (entry, filled) in filled.iter().enumerate() {
        let (clear, background) = (f32::from(1 - estimate.update_mask[entry % count]), estimate.background[entry]);
        assert!((filled - background - clear * (estimate.frame[entry] - background).clamp(-13.0, 13.0)).abs() < 1e-4);
        assert!((model.noise[entry] - 1.0 - clear * 0.05 * (estimate.cues[entry].min(6.0) - 1.0)).abs() < 1e-4);
        let residual = estimate.residual[entry % count];
        let gradual = residual / (1.0 + (residual / 10.0).powi(4));
        assert!((model.short_term[entry % count] - gradual - clear * 0.4 * (residual - gradual)).abs() < 1e-4);
        assert!((model.activity[entry % count] - 0.05 * residual).abs() < 1e-4);
    }
}

#[test]
fn a_ghost_is_healed_within_a_second_and_an_object_is_not() {
    let inside = |x: usize, y: usize| (50..90).contains(&x) && (30..80).contains(&y);
    let object = image(|plane, x, y| if inside(x, y) { [25, 100, 170][plane] } else { wall(plane, x, y) });
    for is_ghost in [false, true] {
        let (mut model, mut estimate) = scene(2, &object);
        if is_ghost {
            std::mem::swap(&mut estimate.frame, &mut estimate.background);
        }
        estimate.support = iproduct!(0..53, 0..75).map(|(y, x)| u8::from(inside(2 * x, 2 * y))).collect();
        estimate.update_mask.clone_from(&estimate.support);
        (0..5).for_each(|_| learn(&mut model, &estimate, object.picture(), 0.2, &Options::default()));
        assert_eq!(model.revision > 0, is_ghost);
    }
}
