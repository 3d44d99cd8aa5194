//! Separates frames that are already in memory, with no FFmpeg: a bright square slides over a patterned wall.

use reprocs::scene::{Options, Picture, Trainer};

const WIDTH: usize = 160;
const HEIGHT: usize = 120;
const TRAINING: usize = 30;
const SIDE: usize = 20;

fn luma(frame: usize) -> Vec<u8> {
    let mut pixels: Vec<u8> =
        (0..WIDTH * HEIGHT).map(|index| 60 + (index % WIDTH / 8 * 37 + index / WIDTH / 8 * 23) as u8 % 50).collect();
    if let Some(step) = frame.checked_sub(TRAINING) {
        (50..50 + SIDE).for_each(|y| pixels[y * WIDTH + 10 + 4 * step..][..SIDE].fill(220));
    }
    pixels
}

fn picture(luma: &[u8]) -> reprocs::Result<Picture<'_>> {
    const GREY: &[u8] = &[128; WIDTH * HEIGHT / 4];
    Picture::new(WIDTH, HEIGHT, [(luma, WIDTH), (GREY, WIDTH / 2), (GREY, WIDTH / 2)])
}

/// The foreground's area in each frame after training.
fn areas() -> reprocs::Result<Vec<usize>> {
    let mut trainer = Trainer::new(picture(&luma(0))?, &Options::default());
    for frame in 1..TRAINING {
        trainer.push(picture(&luma(frame))?)?;
    }
    let mut separator = trainer.finish();
    let area = |frame: usize| Ok(separator.push(picture(&luma(frame))?, frame as f64 / 25.0)?.mask.area());
    (TRAINING..TRAINING + 30).map(area).collect()
}

fn main() -> reprocs::Result<()> {
    println!("foreground pixels in each frame: {:?}", areas()?);
    Ok(())
}

#[test]
fn the_square_is_found_in_every_frame() {
    let areas = areas().unwrap();
    assert!(areas.iter().all(|area| area.abs_diff(SIDE * SIDE) <= 20), "{areas:?}");
}
