use glam::{DMat3, DVec2, dvec2};
use itertools::iproduct;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Registration;
use crate::scene::model::Estimate;
use crate::scene::picture::warp::warp;
use crate::scene::picture::{Homography, Image};
use crate::scene::tests::{SIZE, image, scene, wall};

/// The estimate for a frame that follows one at rest.
fn located(frame: &Image) -> Estimate {
    let (mut model, mut estimate) = scene(2, &image(wall));
    model.usual_correlation = 0.95;
    Registration::new(&model).locate(&model, frame.picture(), &mut estimate);
    estimate
}

fn seen_from(pose: Homography) -> Image {
    let mut frame = image(wall);
    warp(image(wall).picture(), pose.map(), &mut frame.canvas());
    frame
}

#[test]
fn a_pose_is_found_to_a_fraction_of_a_pixel_whatever_the_light_and_the_foreground() {
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..20 {
        let mut within = |most: f64| rng.random_range(-most..most);
        let (zoom, shift) = (DVec2::splat(1.0 + within(0.03)), dvec2(within(12.0), within(8.0)));
        let mut pose = DMat3::from_scale_angle_translation(zoom, within(0.03), shift);
        (pose.x_axis.z, pose.y_axis.z) = (within(1e-4), within(1e-4));
        let mut frame = seen_from(Homography(pose));
        for (y, x) in iproduct!(0..SIZE.1, 0..SIZE.0) {
            let level = &mut frame.row_mut(0, y)[x];
            *level = if (50..80).contains(&x) && y > 40 { wall(0, y, x) } else { *level / 2 + (x / 4) as u8 };
        }
        let error = located(&frame).pose.distance(Homography(pose), SIZE);
        assert!(error < 0.6, "a corner is {error:.2} pixels off");
    }
}

#[test]
fn a_camera_is_still_while_half_of_the_frame_slides_and_another_view_is_told() {
    let sliding = located(&image(|plane, x, y| wall(plane, if y > 45 { x + 3 } else { x }, y)));
    assert_eq!(sliding.pose, Homography::IDENTITY);
    assert_eq!(located(&seen_from(Homography::translation(dvec2(0.2, 0.1)))).pose, Homography::IDENTITY);
    let other = located(&image(|plane, x, y| wall(plane, y + 300, x)));
    assert!(other.pose == Homography::IDENTITY && other.correlation.unwrap() < 0.3);
}
