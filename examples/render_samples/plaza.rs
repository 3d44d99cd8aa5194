//! A paved square under passing clouds. People cross it and cast shadows, and one stops to wait.

use crate::SIZE;
use crate::figures::{Figure, Stroke};
use crate::paint::{Rgb, Shot, hash, lit, mix, noise, step};

const KERB: f32 = 104.0;

struct Walker {
    enters: f32,
    /// Pixels a frame; negative from the right.
    speed: f32,
    lane: f32,
    coat: Rgb,
    trousers: Rgb,
    /// The frames after entering between which the walker stands still.
    waits: [f32; 2],
}

const WALKERS: [Walker; 6] = [
    Walker {
        enters: 10.0,
        speed: -3.0,
        lane: 160.0,
        coat: [60.0, 130.0, 110.0],
        trousers: [50.0, 48.0, 60.0],
        waits: [0.0; 2],
    },
    Walker {
        enters: 215.0,
        speed: -2.4,
        lane: 170.0,
        coat: [235.0, 190.0, 60.0],
        trousers: [60.0, 70.0, 110.0],
        waits: [0.0; 2],
    },
    Walker {
        enters: 170.0,
        speed: 2.6,
        lane: 196.0,
        coat: [200.0, 55.0, 60.0],
        trousers: [40.0, 42.0, 58.0],
        waits: [85.0, 205.0],
    },
    Walker {
        enters: 270.0,
        speed: 3.4,
        lane: 215.0,
        coat: [240.0, 236.0, 228.0],
        trousers: [120.0, 70.0, 130.0],
        waits: [0.0; 2],
    },
    Walker {
        enters: 120.0,
        speed: 2.8,
        lane: 232.0,
        coat: [55.0, 100.0, 190.0],
        trousers: [90.0, 70.0, 50.0],
        waits: [0.0; 2],
    },
    Walker {
        enters: 250.0,
        speed: -3.3,
        lane: 252.0,
        coat: [40.0, 150.0, 165.0],
        trousers: [45.0, 45.0, 50.0],
        waits: [0.0; 2],
    },
];

pub fn shot(time: f32) -> Shot {
    let mut shot = Shot::new(SIZE, |x, y| if y < KERB { frontage(x, y, time) } else { paving(x, y) });
    let figures: Vec<Figure> = WALKERS.iter().map(|walker| walker.figure(time)).collect();
    figures.iter().for_each(|figure| figure.cast_shadow(&mut shot, [0.6, 0.2], 0.3));
    figures.iter().for_each(|figure| figure.draw(&mut shot));
    shot.map(|x, y, colour| {
        let cloud = step(0.35, 0.8, noise(3, (x + 2.5 * time) / 420.0, y / 380.0));
        mix(colour, [0.72 * colour[0], 0.75 * colour[1], 0.8 * colour[2]], cloud)
    })
}

fn frontage(x: f32, y: f32, time: f32) -> Rgb {
    const PLASTER: [Rgb; 4] =
        [[226.0, 178.0, 128.0], [196.0, 120.0, 100.0], [228.0, 214.0, 180.0], [150.0, 176.0, 186.0]];
    let leaves = noise(5, (x + 1.2 * (time / 9.0 + x / 40.0).sin()) / 3.0, y / 3.0);
    if y > 76.0 + 12.0 * noise(6, x / 22.0, 0.0) - 6.0 * leaves && (x % 120.0 - 60.0).abs() > 15.0 {
        return lit(mix([42.0, 84.0, 44.0], [120.0, 165.0, 74.0], leaves), 1.15 - (y - 76.0) / 70.0);
    }
    let (across, wall) = ((x % 120.0 - 60.0).abs(), PLASTER[(x / 120.0) as usize % 4]);
    let door = across.hypot((62.0 - y).max(0.0));
    let (pane, storey) = ((x % 40.0 - 20.0).abs(), (y % 42.0 - 20.0).abs());
    match () {
        () if door < 11.0 => lit([96.0, 62.0, 44.0], 0.8 + 0.3 * hash(1, (x / 4.0) as i32, 0)),
        () if door < 14.0 => [236.0, 230.0, 216.0],
        () if y > 80.0 || (across < 20.0 && y > 40.0) || pane > 10.0 || storey > 13.0 => {
            lit(wall, 0.92 + 0.12 * noise(2, x / 2.0, y / 2.0))
        }
        () if pane > 8.0 || storey > 11.0 || pane < 1.0 || storey < 1.0 => [240.0, 238.0, 230.0],
        () => mix([52.0, 72.0, 98.0], [140.0, 170.0, 200.0], noise(4, x / 14.0, y / 20.0)),
    }
}

fn paving(x: f32, y: f32) -> Rgb {
    let depth = 1500.0 / (y + 10.0);
    let row = 2.2 * depth;
    let column = (x - 240.0) * depth / 230.0 + 0.5 * row.floor();
    let stone = mix([196.0, 186.0, 170.0], [172.0, 160.0, 152.0], hash(8, column.floor() as i32, row as i32));
    let joint = step(0.0, 0.06, column - column.floor()) * step(0.0, 0.14, row.fract());
    lit(
        stone,
        (0.78 + 0.22 * joint) * (0.95 + 0.1 * noise(9, x / 1.5, y / 1.5)) * (0.7 + 0.3 * step(KERB, KERB + 8.0, y)),
    )
}

impl Walker {
    fn figure(&self, time: f32) -> Figure {
        let age = time - self.enters;
        let walked = self.speed * (age - (age - self.waits[0]).clamp(0.0, self.waits[1] - self.waits[0]));
        let scale = self.lane / 190.0;
        let swing = (walked / (9.0 * scale)).sin();
        let (skin, hair) = ([224.0, 172.0, 138.0], [62.0, 44.0, 36.0]);
        let strokes = vec![
            Stroke([0.0, 50.0], [8.0 * swing, 33.0], 2.6, lit(self.coat, 0.75)),
            Stroke([0.0, 30.0], [-11.0 * swing, 3.0], 3.6, lit(self.trousers, 0.8)),
            Stroke([0.0, 30.0], [11.0 * swing, 3.0], 3.6, self.trousers),
            Stroke([0.0, 34.0], [0.5, 48.0], 7.2, self.coat),
            Stroke([0.0, 50.0], [-8.0 * swing, 33.0], 2.6, lit(self.coat, 0.88)),
            Stroke([0.0, 62.0], [0.5, 62.5], 5.4, hair),
            Stroke([2.0, 59.0], [2.2, 61.0], 4.2, skin),
        ];
        let start = if self.speed > 0.0 { -70.0 } else { SIZE.0 as f32 + 30.0 };
        Figure { foot: [start + walked, self.lane], scale, facing: self.speed.signum(), strokes }
    }
}
