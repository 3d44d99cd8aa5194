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

/// Whether `frame` is in quite another light than the `usual` vector, going by the cells that are not `masked`.
pub fn is_other_light(frame: &[f32], usual: &[f32], masked: &[u8]) -> bool {
    let sample: Vec<usize> =
        (0..masked.len()).step_by((masked.len() / 500) | 1).filter(|&cell| masked[cell] == 0).collect();
    let [(brightness, coloured), (usual_brightness, usually_coloured)] = [frame, usual].map(|vector| {
        let [y, u, v] = channels(vector);
        let brightness: f32 = sample.iter().map(|&cell| GLARE + y[cell].max(0.0)).sum();
        let coloured = sample.iter().filter(|&&cell| u[cell].abs() + v[cell].abs() > FAINT).count();
        (brightness, coloured as f32 / sample.len() as f32)
    });
    let faded = coloured < GREY && usually_coloured > 10.0 * GREY;
    let bloomed = usually_coloured < GREY && coloured > COLOURED;
    // What little is left in view is mostly the fringe of what hides the rest.
    sample.len() > 50 && (faded || bloomed || (brightness / usual_brightness).ln().abs() > DIMMED.ln())
}
