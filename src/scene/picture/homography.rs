//! The map between two views from a camera that turns and zooms.
//!
//! Places count from a picture's top left corner, so the centre of its first pixel is (½, ½).

use std::ops::Mul;

use glam::{DMat3, DVec2, dvec2};

/// For each place in a picture that is being drawn, the place in its source.
pub trait Map: Fn(f32, f32) -> [f32; 2] + Copy {}
impl<F: Fn(f32, f32) -> [f32; 2] + Copy> Map for F {}

/// The determinant is positive, so a place behind the camera has a negative third coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Homography(pub DMat3);

/// Sends what is behind the camera far outside any picture.
const LEAST_DEPTH: f32 = 1e-6;

impl Homography {
    pub const IDENTITY: Self = Self(DMat3::IDENTITY);

    pub fn translation(by: DVec2) -> Self {
        Self(DMat3::from_translation(by))
    }

    pub fn inverse(self) -> Self {
        Self(self.0.inverse())
    }

    pub fn apply(self, place: DVec2) -> DVec2 {
        let mapped = self.0 * place.extend(1.0);
        mapped.truncate() / mapped.z.max(LEAST_DEPTH.into())
    }

    /// [`Homography::apply`] for kernels.
    pub fn map(self) -> impl Map {
        let project = self.projection();
        move |x, y| project([x, y, 1.0])
    }

    /// The same for homogeneous coordinates.
    pub fn projection(self) -> impl Fn([f32; 3]) -> [f32; 2] + Copy {
        let [a, b, c] = self.0.to_cols_array_2d().map(|column| column.map(|entry| entry as f32));
        move |[x, y, w]| {
            let scale = 1.0 / super::arithmetic::max(a[2] * x + b[2] * y + c[2] * w, LEAST_DEPTH);
            [(a[0] * x + b[0] * y + c[0] * w) * scale, (a[1] * x + b[1] * y + c[1] * w) * scale]
        }
    }

    /// The same map, with places on both sides counted from `origin` in steps of `unit`.
    pub fn in_units(self, origin: DVec2, unit: f64) -> Self {
        let to_pixels = DMat3::from_scale_angle_translation(DVec2::splat(unit), 0.0, origin);
        Self(to_pixels.inverse() * self.0 * to_pixels)
    }

    /// The furthest apart that the two put a corner of a picture of this size.
    pub fn distance(self, other: Self, size: (usize, usize)) -> f64 {
        corners(size).iter().map(|&corner| self.apply(corner).distance(other.apply(corner))).fold(0.0, f64::max)
    }

    /// How far it moves `place`, and its enlargement and clockwise turn there.
    pub fn about(self, place: DVec2) -> (DVec2, f64, f64) {
        let mapped = self.apply(place);
        let [across, down] = [DVec2::X, DVec2::Y].map(|step| self.apply(place + step) - mapped);
        let rotation = (across - down.perp()) / 2.0;
        (mapped - place, rotation.length(), rotation.to_angle())
    }
}

/// `a * b` does `b` first.
impl Mul for Homography {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        let product = self.0 * first.0;
        Self(product / product.determinant().cbrt())
    }
}

pub fn extent((width, height): (usize, usize)) -> DVec2 {
    dvec2(width as f64, height as f64)
}

pub fn corners(size: (usize, usize)) -> [DVec2; 4] {
    [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|corner| corner * extent(size))
}

/// The least and the greatest coordinates of these places.
pub fn bounds(places: impl IntoIterator<Item = DVec2>) -> (DVec2, DVec2) {
    places.into_iter().fold((DVec2::MAX, DVec2::MIN), |(least, most), place| (least.min(place), most.max(place)))
}
