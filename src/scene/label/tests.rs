use itertools::iproduct;

use super::{label_cells, label_pixels, pixel_features};
use crate::scene::model::Score;
use crate::scene::picture::{Matte, ZERO, channels};
use crate::scene::render::layers::unmix;
use crate::scene::tests::{SIZE, image, random, scene, wall};

#[test]
fn the_update_mask_is_the_support_with_a_margin_and_whatever_is_covered() {
    let (model, mut estimate) = scene(2, &image(wall));
    let (width, cell) = (model.grid.width, 5 * model.grid.width + 5);
    estimate.covered.fill(-9.0);
    (estimate.candidates, estimate.scores[cell], estimate.covered[900]) =
        (vec![cell, cell + 1], Score::certain(1.0), 3.0);
    // The second has no residual.
    estimate.candidates.push(cell + 9);
    (estimate.cues[cell], estimate.scores[cell + 9]) = (20.0, Score::certain(1.0));
    label_cells(&model.grid, &mut estimate);
    let ones = |plane: &[u8]| Vec::from_iter((0..plane.len()).filter(|&cell| plane[cell] == 1));
    assert_eq!(ones(&estimate.support), [cell]);
    assert_eq!(
        ones(&estimate.update_mask),
        Vec::from_iter(iproduct!(4..7, 4..7).map(|(y, x)| y * width + x).chain([900]))
    );
}

#[test]
fn pixel_features_are_their_formulas() {
    let frame = image(|plane, x, y| wall(plane, y, x));
    let (model, estimate) = scene(6, &frame);
    let (found, grid, cells) =
        (pixel_features(&model, &estimate, frame.picture()), model.grid, channels(&estimate.frame));
    // With no cues, the object's colour is the plain mean of the 25 cells, and its contrast is 1.
    for (y, x) in iproduct!(12..SIZE.1 - 12, 12..SIZE.0 - 12) {
        let mean = |plane: usize| {
            iproduct!(y / 6 - 2..y / 6 + 3, x / 6 - 2..x / 6 + 3)
                .map(|(y, x)| cells[plane][y * grid.width + x])
                .sum::<f32>()
                / 25.0
        };
        let place = |plane: usize| if plane == 0 { (x, y) } else { (x & !1, y & !1) };
        let seen = |plane: usize| f32::from(wall(plane, place(plane).1, place(plane).0));
        let residual = [0, 1, 2].map(|plane| seen(plane) - f32::from(wall(plane, place(plane).0, place(plane).1)));
        let lack = [0, 1, 2].map(|plane| mean(plane) + f32::from(ZERO[plane]) - seen(plane));
        let along = |vector: &dyn Fn(usize) -> f32| {
            (0..3).map(|at| [1.0, 2.0, 2.0][at] * vector(at) * (residual[at] + lack[at])).sum::<f32>()
        };
        let size = |[y, u, v]: [f32; 3]| y.abs() + 1.5 * (u.abs() + v.abs());
        let span = along(&|at| residual[at] + lack[at]);
        let plain = [
            ((along(&|at| residual[at]) - span / 2.0) / (span + 25.0)).clamp(-1.0, 1.0),
            size(residual).min(1.5) - 0.5,
            size(lack).min(1.5) - 0.5,
            2.0 * size(residual) / (size(residual) + 10.0) - 1.0,
        ];
        assert!((0..4).all(|index| (found[(index, y, x)] - plain[index]).abs() < 1e-3), "at {x}, {y}");
    }
}

#[test]
fn a_pixel_is_classified_by_the_bilinear_mix_of_the_nearest_cells() {
    for cell in [2, 4, 6, 10] {
        let frame = image(|plane, x, y| wall(plane, y, x));
        let (model, mut estimate) = scene(cell, &frame);
        let (grid, values) = (model.grid, random(6 * model.grid.len(), 8.0));
        estimate.candidates = (0..grid.len()).collect();
        for (score, values) in estimate.scores.iter_mut().zip(values.chunks(6)) {
            *score = Score { logit: values[5] - 4.0, classifier: std::array::from_fn(|index| values[index] - 4.0) };
        }
        let (mask, features) = (
            label_pixels(&model, &estimate, frame.picture(), None),
            pixel_features(&model, &estimate, frame.picture()),
        );
        for (y, x) in iproduct!(0..SIZE.1, 0..SIZE.0) {
            let nearest = |at: usize, count: usize| {
                let place = ((at as f32 + 0.5) / cell as f32 - 0.5).max(0.0);
                [(place as usize, 1.0 - place.fract()), ((place as usize + 1).min(count - 1), place.fract())]
            };
            let logit = |[bias, weights @ ..]: [f32; 5]| {
                bias + (0..4).map(|index| weights[index] * features[(index, y, x)]).sum::<f32>()
            };
            let mixed = iproduct!(nearest(y, grid.height), nearest(x, grid.width))
                .map(|((y, down), (x, across))| down * across * logit(estimate.scores[y * grid.width + x].classifier));
            let own = estimate.scores[y / cell * grid.width + x / cell].logit;
            let near = |at: usize, count: usize| (at / cell).max(1) - 1..count.min(at / cell + 2);
            let one_sided = iproduct!(near(y, grid.height), near(x, grid.width)).all(|(y, x)| {
                estimate.scores[y * grid.width + x].logit * own.signum() > if own > 0.0 { 0.25 } else { 1.25 }
            });
            let plain = if own.abs() >= 3.0 || one_sided { own } else { mixed.sum() };
            assert!(plain.abs() < 1e-3 || mask.get(x, y) == (plain > 0.0), "at {x}, {y} with cells of {cell}");
        }
    }
}

#[test]
fn a_soft_edge_is_given_its_opacity_and_the_objects_own_colour() {
    // A dark object to the left of x = 40, with an edge of four pixels that are half of it.
    let frame = image(|plane, x, y| match (plane, x) {
        (0, ..40) => 30,
        (0, ..44) => wall(0, x, y).midpoint(30),
        _ => wall(plane, x, y),
    });
    let (model, mut estimate) = scene(4, &frame);
    estimate.candidates = (0..model.grid.len()).filter(|cell| cell % model.grid.width <= 10).collect();
    estimate.scores.fill(Score::default());
    estimate
        .candidates
        .iter()
        .filter(|&cell| cell % model.grid.width < 10)
        .for_each(|&cell| estimate.scores[cell].logit = 9.0);
    let (mut matte, mut opacity, mut colours) = (Matte::new(4), vec![0; SIZE.0 * SIZE.1], image(wall));
    let mask = label_pixels(&model, &estimate, frame.picture(), Some(&mut matte));
    matte.draw(&mask, &mut opacity, SIZE.0);
    unmix(frame.picture(), (&opacity, SIZE.0), &mut colours.canvas());
    assert_eq!(opacity[20 * SIZE.0..][38..46], [255, 255, 128, 128, 128, 128, 0, 0]);
    assert!(colours.picture().planes[0].row(20)[..44].iter().all(|level| level.abs_diff(30) <= 2));
}
