//! A frame's overall brightness and colour, which tell when the lights go out or infrared comes on.

use crate::scene::picture::arithmetic::GLARE;
use crate::scene::picture::channels;

/// Past this factor in brightness, the light's shape and the sensor's noise are no longer the same scene's.
const DIMMED: f32 = 2.8;
/// A picture is grey if fewer of its cells than this have any colour. A coloured object in a grey scene covers
/// less than `COLOURED`.
const GREY: f32 = 0.02;
const COLOURED: f32 = 0.7;
/// Chroma below this many levels is no colour.
const FAINT: f32 = 2.5;

#[derive(Clone, Copy)]
pub struct ColourStatistics {
    brightness: f32,
    coloured: f32,
}

impl ColourStatistics {
    pub fn of(vector: &[f32]) -> Self {
        let [y, u, v] = channels(vector);
        let sample = (0..y.len()).step_by((y.len() / 500) | 1);
        let mean = |value: &dyn Fn(usize) -> f32| sample.clone().map(value).sum::<f32>() / sample.len() as f32;
        Self {
            brightness: GLARE + mean(&|cell| y[cell].max(0.0)),
            coloured: mean(&|cell| f32::from(u[cell].abs() + v[cell].abs() > FAINT)),
        }
    }

    pub fn is_unlike(self, usual: Self) -> bool {
        let faded = self.coloured < GREY && usual.coloured > 10.0 * GREY;
        let bloomed = usual.coloured < GREY && self.coloured > COLOURED;
        faded || bloomed || (self.brightness / usual.brightness).ln().abs() > DIMMED.ln()
    }
}
