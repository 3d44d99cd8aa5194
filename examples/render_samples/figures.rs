//! Moving things, built from rounded strokes, and the shadows that they cast.

use crate::paint::{OBJECT, Rgb, SHADOW, Shot, lit, noise, step};

/// A line with round ends: from, to, radius and colour. Points are right and up from the figure's foot.
pub struct Stroke(pub [f32; 2], pub [f32; 2], pub f32, pub Rgb);

pub struct Figure {
    pub foot: [f32; 2],
    pub scale: f32,
    /// 1 if it faces right, −1 if left.
    pub facing: f32,
    pub strokes: Vec<Stroke>,
}

impl Figure {
    pub fn draw(&self, shot: &mut Shot) {
        for Stroke(from, to, radius, colour) in &self.strokes {
            let (from, to, radius) =
                (self.place(*from, [0.0, -1.0]), self.place(*to, [0.0, -1.0]), radius * self.scale);
            shot.paint(bounds(&[from, to], radius + 2.0), OBJECT, |x, y, _| {
                let away = distance([x, y], from, to);
                let weave = noise(7, (x - self.foot[0]) / 2.5, (y - self.foot[1]) / 2.5);
                (lit(*colour, 0.92 + 0.2 * weave - 0.2 * (away / radius).powi(2)), step(0.6, -0.6, away - radius))
            });
        }
    }

    /// `fall` is where a point one unit up throws its shadow.
    pub fn cast_shadow(&self, shot: &mut Shot, fall: [f32; 2], depth: f32) {
        let lines: Vec<_> = self.strokes.iter().map(|it| ([it.0, it.1].map(|at| self.place(at, fall)), it.2)).collect();
        let ends: Vec<[f32; 2]> = lines.iter().flat_map(|line| line.0).collect();
        shot.paint(bounds(&ends, 12.0 * self.scale), SHADOW, |x, y, ground| {
            let gaps =
                lines.iter().map(|([from, to], radius)| distance([x, y], *from, *to) - 0.7 * radius * self.scale);
            (lit(ground, 1.0 - depth), step(2.5, -2.0, gaps.fold(f32::MAX, f32::min)))
        });
    }

    fn place(&self, [right, up]: [f32; 2], rise: [f32; 2]) -> [f32; 2] {
        [self.foot[0] + self.scale * (self.facing * right + up * rise[0]), self.foot[1] + self.scale * up * rise[1]]
    }
}

fn bounds(points: &[[f32; 2]], margin: f32) -> [f32; 4] {
    let extreme =
        |axis: usize, sign: f32| sign * points.iter().map(|at| sign * at[axis] + margin).fold(f32::MIN, f32::max);
    [extreme(0, -1.0), extreme(1, -1.0), extreme(0, 1.0), extreme(1, 1.0)]
}

fn distance(point: [f32; 2], from: [f32; 2], to: [f32; 2]) -> f32 {
    let (line, offset) = ([to[0] - from[0], to[1] - from[1]], [point[0] - from[0], point[1] - from[1]]);
    let along =
        ((offset[0] * line[0] + offset[1] * line[1]) / (line[0].powi(2) + line[1].powi(2) + 1e-6)).clamp(0.0, 1.0);
    (offset[0] - along * line[0]).hypot(offset[1] - along * line[1])
}
