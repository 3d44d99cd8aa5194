//! Rippling water between reeds and lily pads, crossed by a toy boat and a family of ducks.

use crate::SIZE;
use crate::figures::{Figure, Stroke};
use crate::paint::{Rgb, Shot, hash, lit, mix, noise, step};

pub fn shot(time: f32) -> Shot {
    let mut shot =
        Shot::new(SIZE, |x, y| reeds(x, y, time).or_else(|| lily(x, y)).unwrap_or_else(|| water(x, y, time)));
    let bob = |phase: f32| 1.2 * (time / 7.0 + phase).sin();
    let mut figures = vec![boat([SIZE.0 as f32 + 45.0 - 2.2 * (time - 190.0), 135.0 + bob(0.0)])];
    for (place, scale) in [(0.0, 1.25), (1.3, 0.6), (2.1, 0.6), (2.9, 0.55)] {
        let colour = if place == 0.0 { [244.0, 242.0, 234.0] } else { [240.0, 205.0, 80.0] };
        let foot = [2.0 * (time - 185.0) - 34.0 * place - 30.0, 186.0 + 5.0 * (place + time / 50.0).sin() + bob(place)];
        figures.push(duck(foot, scale, colour));
    }
    for figure in &figures {
        figure.cast_shadow(&mut shot, [0.0, 0.35], 0.2);
        figure.draw(&mut shot);
    }
    shot
}

fn water(x: f32, y: f32, time: f32) -> Rgb {
    let (across, away) = ((x - 240.0) / (0.12 * y + 16.0), 60.0 * (y + 30.0).ln() / 2.2);
    let ripple = 0.6 * noise(1, across + time / 23.0, away - time / 11.0)
        + 0.4 * noise(2, 2.3 * across - time / 17.0, 1.9 * away + time / 9.0);
    let sky = mix([58.0, 104.0, 92.0], [96.0, 156.0, 190.0], step(40.0, 150.0, y + 50.0 * (ripple - 0.5)));
    mix(lit(sky, 0.8 + 0.35 * ripple), [205.0, 228.0, 238.0], 0.5 * step(0.68, 0.85, ripple))
}

fn reeds(x: f32, y: f32, time: f32) -> Option<Rgb> {
    let stem = noise(3, (x + (56.0 - y) * 0.05 * (time / 14.0 + x / 60.0).sin()) / 2.0, y / 40.0);
    (y < 40.0 + 10.0 * noise(4, x / 50.0, 0.0) + 8.0 * stem)
        .then(|| lit(mix([48.0, 86.0, 40.0], [168.0, 184.0, 92.0], stem), 1.1 - y / 110.0))
}

fn lily(x: f32, y: f32) -> Option<Rgb> {
    let (column, row) = ((x / 44.0) as i32, (y / 20.0) as i32);
    let across = x - 44.0 * column as f32 - 16.0 - 12.0 * hash(5, column, row);
    let down = 2.2 * (y - 20.0 * row as f32 - 10.0);
    let (radius, notch) = (across.hypot(down), (down.atan2(across) - 5.0 * hash(6, column, row) + 2.5).abs() < 0.2);
    let grows = row >= 11 && hash(7, column, row) < 0.12 * ((column - 5).abs() + 1) as f32;
    let flower = hash(8, column, row) < 0.3 && across.hypot(down / 1.8) < 4.5;
    (grows && radius < 15.5 && (flower || !notch))
        .then(|| if flower { [244.0, 176.0, 204.0] } else { lit([92.0, 160.0, 76.0], 1.1 - radius / 60.0) })
}

fn boat(foot: [f32; 2]) -> Figure {
    let sail = (0..10).map(|strip| {
        let (up, colour) =
            (17.0 + 4.0 * strip as f32, if strip % 4 == 2 { [230.0, 110.0, 60.0] } else { [246.0, 242.0, 228.0] });
        Stroke([2.0, up], [-24.0 + 2.6 * strip as f32, up], 2.8, colour)
    });
    let mut strokes = Vec::from_iter(sail);
    strokes.push(Stroke([5.0, 8.0], [5.0, 58.0], 1.5, [110.0, 76.0, 48.0]));
    strokes.push(Stroke([-20.0, 3.0], [18.0, 3.0], 5.0, [176.0, 48.0, 44.0]));
    strokes.push(Stroke([-26.0, 8.0], [28.0, 9.0], 3.0, [204.0, 66.0, 54.0]));
    Figure { foot, scale: 1.0, facing: -1.0, strokes }
}

fn duck(foot: [f32; 2], scale: f32, colour: Rgb) -> Figure {
    let strokes = vec![
        Stroke([-17.0, 11.0], [-8.0, 6.0], 3.0, colour),
        Stroke([-7.0, 6.0], [6.0, 6.0], 7.5, colour),
        Stroke([-8.0, 8.0], [1.0, 7.0], 4.0, lit(colour, 0.88)),
        Stroke([9.0, 8.0], [10.0, 18.0], 3.2, colour),
        Stroke([14.0, 19.5], [20.0, 18.5], 1.7, [240.0, 130.0, 40.0]),
        Stroke([10.5, 20.0], [11.5, 20.0], 4.6, colour),
        Stroke([12.5, 21.0], [12.5, 21.0], 0.9, [30.0; 3]),
    ];
    Figure { foot, scale, facing: 1.0, strokes }
}
