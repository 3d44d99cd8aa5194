//! Each vector kernel against a few plain lines.

use glam::{DMat3, dvec2};
use itertools::iproduct;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::enlarger::Enlarger;
use super::filters::{filter_3x3, quantile};
use super::grid::Grid;
use super::warp::{Nearest, warp_plane};
use super::{Homography, Image, Mask, Picture, Plane, ZERO};

fn random(count: usize) -> Vec<f32> {
    let mut rng = StdRng::seed_from_u64(count as u64);
    (0..count).map(|_| rng.random_range(0..=255u8).into()).collect()
}

fn random_mask(width: usize, height: usize) -> Mask {
    let levels: Vec<u8> = random(width * height).iter().map(|&level| level as u8).collect();
    let mask = Mask::of_levels(width, &levels, 141..=250);
    assert!(
        iproduct!(0..height, 0..width).all(|(y, x)| mask.get(x, y) == (141..=250).contains(&levels[y * width + x]))
    );
    mask
}

fn clamped(at: usize, step: isize, count: usize) -> usize {
    at.saturating_add_signed(step).min(count - 1)
}

#[test]
fn cells_are_the_means_of_their_pixels_at_any_size() {
    for ((width, height), cell) in iproduct!([(1, 1), (37, 23), (64, 48)], [2, 4, 6, 10]) {
        let (grid, mut image) = (Grid::with_cell((width, height), cell), Image::black(width, height));
        image
            .planes
            .iter_mut()
            .for_each(|plane| *plane = random(plane.len()).iter().map(|&level| level as u8).collect());
        let mut vector = vec![0.0; 3 * grid.len()];
        grid.sample(image.picture(), &mut vector);
        for (found, (index, y, x)) in vector.iter().zip(iproduct!(0..3, 0..grid.height, 0..grid.width)) {
            let (plane, side) = (image.picture().planes[index], grid.cell_in(index));
            let pixel =
                |(down, across)| f32::from(plane.row(y * side + down)[clamped(x * side, across as isize, plane.width)]);
            let mean = iproduct!(0..side, 0..side).map(pixel).sum::<f32>() / (side * side) as f32;
            assert!((found + f32::from(ZERO[index]) - mean).abs() < 1e-3);
        }
    }
}

#[test]
fn around_joins_nine_cells() {
    let (plane, mut sums) = (random(19 * 5), vec![0.0; 19 * 5]);
    filter_3x3(&plane, 19, |a, b| a + b, &mut sums);
    for (y, x) in iproduct!(0..5, 0..19) {
        let plain: f32 =
            iproduct!(-1..=1, -1..=1).map(|(dy, dx)| plane[clamped(y, dy, 5) * 19 + clamped(x, dx, 19)]).sum();
        assert_eq!(sums[y * 19 + x], plain);
    }
}

#[test]
fn enlargement_is_bilinear_between_the_centres_of_cells() {
    let plane: Vec<f32> = iproduct!(0..4, 0..9).map(|(y, x)| (10 * y + x) as f32).collect();
    for factor in 1..=7 {
        let mut enlarger = Enlarger::new(&plane, 9, factor);
        let place = |at: usize, last: f32| ((at as f32 + 0.5) / factor as f32 - 0.5).clamp(0.0, last);
        for y in 0..4 * factor {
            assert!(
                enlarger
                    .row(y)
                    .values()
                    .enumerate()
                    .all(|(x, value)| (value - 10.0 * place(y, 3.0) - place(x, 8.0)).abs() < 1e-4)
            );
        }
    }
}

#[test]
fn the_quantile_of_even_weights_is_the_sorted_value() {
    let (values, weights) = (random(9 * 150), vec![1.0; 150]);
    let found = quantile(&values.chunks(150).map(|plane| (plane, &weights[..])).collect::<Vec<_>>(), 0.5);
    for (entry, found) in found.iter().enumerate() {
        let mut column: Vec<f32> = values.iter().skip(entry).step_by(150).copied().collect();
        column.sort_by(f32::total_cmp);
        assert!((found - column[4]).abs() <= 0.0625);
    }
}

#[test]
fn a_masks_spans_bits_and_moves_agree_with_its_pixels() {
    for width in [1, 63, 64, 65, 130] {
        let mask = random_mask(width, 9);
        let (bits, moved) = (mask.to_bits(), mask.warped(Homography::translation(dvec2(0.0, -2.0)), (width, 9), 0));
        for (y, x) in iproduct!(0..9, 0..width) {
            assert_eq!(mask.spans(y).any(|span| span.contains(&x)), mask.get(x, y));
            assert_eq!(bits[y * width.div_ceil(8) + x / 8] >> (7 - x % 8) & 1 == 1, mask.get(x, y));
            assert!(y < 2 || moved.get(x, y) == mask.get(x, y - 2));
        }
    }
}

#[test]
fn a_warp_is_catmull_rom_interpolation_with_repeated_edges() {
    let data: Vec<u8> = random(37 * 23).iter().map(|&level| level as u8).collect();
    let (plane, mut warped) = (Plane { data: &data, stride: 37, width: 37, height: 23 }, vec![0; 45 * 30]);
    let pose = Homography(DMat3::from_cols_array(&[0.9, 0.1, 1e-3, -0.12, 1.05, -2e-3, -1.31, -4.23, 1.0]));
    warp_plane(plane, pose.map(), warped.chunks_mut(45));
    let kernel = |d: f64| if d < 1.0 { (1.5 * d - 2.5) * d * d + 1.0 } else { ((2.5 - 0.5 * d) * d - 4.0) * d + 2.0 };
    let nearest = Nearest::new(&Grid::with_cell((45, 30), 2), pose.map(), &Grid::with_cell((37, 23), 2));
    for (y, x) in iproduct!(0..30, 0..45) {
        let place = pose.apply(dvec2(x as f64, y as f64) + 0.5) - 0.5;
        let taps = |at: f64, count: usize| {
            let at = at.clamp(0.0, count as f64 - 1.0);
            (-1..3).map(move |step| (clamped(at as usize, step, count), kernel((at.fract() - step as f64).abs())))
        };
        let tap = |((y, down), (x, across)): ((usize, f64), (usize, f64))| down * across * f64::from(data[y * 37 + x]);
        let plain: f64 = iproduct!(taps(place.y, 23), taps(place.x, 37)).map(tap).sum();
        assert!((f64::from(warped[y * 45 + x]) - plain.clamp(0.0, 255.0)).abs() < 0.51, "at {x}, {y}");

        let centre = pose.apply(dvec2((x | 1) as f64, (y | 1) as f64));
        let inside = centre.min_element() >= 0.0 && centre.x < 37.0 && centre.y < 23.0;
        assert_eq!(
            nearest.cells[y / 2 * 23 + x / 2],
            inside.then_some(centre.y as usize / 2 * 19 + centre.x as usize / 2)
        );
    }
}

#[test]
fn objects_are_what_flood_filling_finds() {
    let (mask, mut seen, mut areas) = (random_mask(70, 12), std::collections::HashSet::new(), Vec::new());
    for (y, x) in iproduct!(0..12, 0..70) {
        let (mut stack, before) = (vec![(x, y)], seen.len());
        while let Some((x, y)) = stack.pop() {
            if mask.get(x, y) && seen.insert((x, y)) {
                stack.extend(iproduct!(-1..=1, -1..=1).map(|(dx, dy)| (clamped(x, dx, 70), clamped(y, dy, 12))));
            }
        }
        areas.extend(Some(seen.len() - before).filter(|&area| area > 0));
    }
    assert_eq!(mask.objects().iter().map(|object| object.area).collect::<Vec<_>>(), areas);
}

#[test]
fn planes_that_are_too_short_are_refused() {
    assert!(Picture::new(4, 4, [(&[0; 16], 4), (&[0; 4], 2), (&[0; 4], 2)]).is_ok());
    assert!(Picture::new(4, 4, [(&[0; 15], 4), (&[0; 4], 2), (&[0; 4], 2)]).is_err());
    assert!(Picture::new(0, 0, [(&[], 0); 3]).is_err());
}
