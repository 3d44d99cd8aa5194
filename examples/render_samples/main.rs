//! Renders the sample videos and their true masks into a folder: `make samples`.

mod figures;
mod paint;
mod plaza;
mod pond;

use std::io;
use std::path::{Path, PathBuf};

use paint::{Film, Shot};

const SIZE: (usize, usize) = (480, 270);
const FRAMES: u32 = 400;

fn main() -> io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    render(&folder, "plaza", plaza::shot)?;
    render(&folder, "pond", pond::shot)
}

fn render(folder: &Path, name: &str, scene: fn(f32) -> Shot) -> io::Result<()> {
    let h264 = "-pix_fmt yuv420p -colorspace smpte170m -crf 24 -preset slow -movflags +faststart";
    let mut video = Film::new(&folder.join(format!("{name}.mp4")), SIZE, "rgb24", h264)?;
    let mut truth = Film::new(&folder.join(format!("{name}.truth.mkv")), SIZE, "gray", "-c:v ffv1 -coder 1 -g 400")?;
    for frame in 0..FRAMES {
        let shot = scene(frame as f32);
        video.add(&shot.exposed(frame, 1.5))?;
        truth.add(&shot.labels)?;
    }
    video.finish().and(truth.finish())
}
