//! All that the camera has seen, on a cylinder about it. A camera that never turned has a flat one.

use glam::{DMat3, DVec2, DVec3, dvec2, dvec3};
use itertools::{Itertools, iproduct};

use crate::scene::model::BackgroundModel;
use crate::scene::model::keyframe::Keyframe;
use crate::scene::picture::homography::{bounds, extent};
use crate::scene::picture::{Grid, Homography, Image};

/// A scene that is at most this much wider and taller than a frame is no panorama: the camera only swayed.
const SWAY: f64 = 1.2;
/// A panorama is reduced to at most these many frames' area, these pixels, and this side.
const MOST_FRAMES: f64 = 12.0;
const MOST_PIXELS: f64 = 24e6;
const LONGEST_SIDE: f64 = 16_000.0;
/// The longest focal length, in frame widths. It is as good as flat.
const FLAT: f64 = 100.0;
/// The squared sine of a pan that is too slight to show the vertical.
const SLIGHT_PAN: f64 = 0.05;

pub fn panorama(model: &BackgroundModel) -> Option<Image> {
    let (first, frame) = (model.keyframes.last()?, extent(model.frame.frame));
    let present = Keyframe::of(model);
    // From the first view, with the origin at its centre.
    let from_first = first.pose.inverse() * Homography::translation(extent(first.plate.grid.frame) / 2.0);
    let mut views =
        [&present].into_iter().chain(&model.keyframes).map(|view| (view, view.pose * from_first)).collect_vec();
    let focal = focal_length(&views).clamp(0.3 * frame.x, FLAT * frame.x);
    let level = levelling(&views, focal);
    views.iter_mut().for_each(|(_, pose)| *pose = *pose * level);

    let on_cylinder =
        |ray: DVec3| dvec2(focal * ray.x.atan2(focal * ray.z), focal * ray.y / ray.x.hypot(focal * ray.z));
    let places = views.iter().flat_map(|&(view, pose)| {
        let (grid, to_first) = (view.plate.grid, pose.inverse());
        let known =
            iproduct!(0..grid.height, 0..grid.width).filter(move |(y, x)| view.unknown[y * grid.width + x] == 0);
        known.map(move |(y, x)| {
            on_cylinder(to_first.0 * ((dvec2(x as f64, y as f64) + 0.5) * grid.cell as f64).extend(1.0))
        })
    });
    let (least, most) = bounds(places.filter(|place| place.y.abs() < 2.0 * focal));
    let span = most - least;
    if span.cmplt(SWAY * frame).all() || span.min_element() < 1.0 {
        return None;
    }

    let area = (MOST_FRAMES * frame.element_product()).min(MOST_PIXELS);
    let unit = (span.element_product() / area).sqrt().max(span.max_element() / LONGEST_SIDE).max(1.0);
    let size = (span / unit / 2.0).ceil() * 2.0;
    let (least, unit, focal) = (least.as_vec2(), unit as f32, focal as f32);
    let sources = views.iter().map(|&(view, pose)| {
        let project = pose.projection();
        (view, move |x: f32, y: f32| {
            let (sine, cosine) = ((least.x + unit * x) / focal).sin_cos();
            project([focal * sine, least.y + unit * y, cosine])
        })
    });
    let mosaic = Keyframe::mosaic(&Grid::with_cell((size.x as usize, size.y as usize), model.grid.cell), sources);
    Some(std::sync::Arc::unwrap_or_clone(mosaic.plate).image)
}

/// Takes the first view's pitch out, which would bend the horizon. A camera pans about the vertical, so that is
/// perpendicular to the rows of every view.
fn levelling(views: &[(&Keyframe, Homography)], focal: f64) -> Homography {
    let to_rays = DMat3::from_diagonal(dvec3(1.0, 1.0, focal));
    let rows = views.iter().map(|(_, pose)| (to_rays * pose.inverse().0.x_axis).normalize());
    let sums: DVec3 = rows.map(|row| row * row.z).sum();
    Homography(to_rays.inverse() * DMat3::from_rotation_x(-sums.y.atan2(sums.z + SLIGHT_PAN)) * to_rays)
}

/// The first view's, in pixels. With K = diag(f, f, 1), each pose times K is a rotation with its rows scaled, so its
/// third row is perpendicular to the other two.
fn focal_length(views: &[(&Keyframe, Homography)]) -> f64 {
    let equations = views.iter().flat_map(|&(view, pose)| {
        let centred = (Homography::translation(-extent(view.plate.grid.frame) / 2.0) * pose).0;
        [0, 1]
            .map(|axis| centred.row(axis) * centred.row(2))
            .map(|terms| dvec2(terms.dot(dvec3(1.0, 1.0, 0.0)), terms.z))
    });
    let sums: DVec2 = equations.map(|equation| equation * equation.y).sum();
    if sums.x < 0.0 { (-sums.y / sums.x).sqrt() } else { f64::INFINITY }
}
