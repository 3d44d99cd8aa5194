use itertools::iproduct;

use super::Predictor;
use crate::scene::tests::{image, scene, wall};

#[test]
fn the_background_follows_the_light_and_not_an_object() {
    let lit = |plane, x: usize, y| match plane {
        0 => (16.0 + f32::from(wall(0, x, y) - 16) * (0.7 + x as f32 / 600.0)) as u8,
        _ => wall(plane, x, y),
    };
    let inside = |x: usize, y: usize| (60..80).contains(&x) && (30..70).contains(&y);
    let (model, mut estimate) = scene(2, &image(|plane, x, y| if inside(x, y) { 220 } else { lit(plane, x, y) }));
    let truth = scene(2, &image(lit)).1.frame;
    estimate.update_mask = iproduct!(0..53, 0..75).map(|(y, x)| u8::from(inside(2 * x, 2 * y))).collect();
    Predictor::new(&model).predict(&model, &mut estimate);
    let errors = (0..model.grid.len()).map(|cell| (estimate.background[cell] - truth[cell]).abs());
    assert!(errors.clone().sum::<f32>() < 1.5 * model.grid.len() as f32 && errors.fold(0.0, f32::max) < 8.0);
}
