use super::Registration;
use crate::scene::picture::Shift;
use crate::scene::tests::{image, scene, wall};

#[test]
fn a_shift_is_found_and_another_view_is_told() {
    let (model, mut estimate) = scene(2, &image(wall));
    let (mut registration, mut registered) = (Registration::of(&model), model.grid.image());
    for (x, y) in [(0, 0), (4, -2), (-6, 6), (0, 0)] {
        let frame =
            image(|plane, at_x, at_y| wall(plane, at_x.saturating_add_signed(-x), at_y.saturating_add_signed(-y)));
        registration.register(&model, frame.picture(), &mut registered, &mut estimate);
        assert!(estimate.shift == Shift { x, y } && estimate.correlation > Some(0.8), "{:?}", estimate.shift);
    }
    registration.register(
        &model,
        image(|plane, x, y| wall(plane, y + 300, x)).picture(),
        &mut registered,
        &mut estimate,
    );
    assert!(estimate.correlation.unwrap() < 0.3);
}
