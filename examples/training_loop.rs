//! Runs the loop for `training/`, so that the network learns from the very inputs that it will be given.
//!
//! Usage: `training_loop WIDTH HEIGHT RATE TRAIN RESOLUTION [WEIGHTS]`. Without weights, the support is a threshold.
//!
//! Standard input has YUV 4:2:0 frames, each after a byte that says what to do. The first `TRAIN` are trained on. For
//! a later one, `m` asks for its mask, a byte a pixel; and `f` for the canvas's height and width in cells and in
//! pixels, the frame's pose on it, 1 for each cell that is missing, and the cells' features and the pixels', all as floats.

use std::error::Error;
use std::io::{self, Read, Write};
use std::sync::Arc;

use reprocs::scene::{Network, Options, Picture, Support, Trainer};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [width, height, rate, train, resolution, weights @ ..] = &arguments[..] else {
        return Err("usage: training_loop WIDTH HEIGHT RATE TRAIN RESOLUTION [WEIGHTS]".into());
    };
    let (width, height, rate, train): (usize, usize, f64, usize) =
        (width.parse()?, height.parse()?, rate.parse()?, train.parse()?);
    let support = match weights.first() {
        Some(path) => Support::Trial(Arc::new(Network::from_bytes(&std::fs::read(path)?)?)),
        None => Support::Threshold,
    };
    let options = Options { resolution: resolution.parse()?, support, ..Options::default() };

    let (mut input, mut output) = (io::stdin().lock(), io::BufWriter::new(io::stdout().lock()));
    let chroma = width.div_ceil(2) * height.div_ceil(2);
    let (mut bytes, mut trainer, mut separator) = (vec![0; 1 + width * height + 2 * chroma], None::<Trainer>, None);
    for index in 0.. {
        if input.read_exact(&mut bytes).is_err() {
            break;
        }
        let (luma, rest) = bytes[1..].split_at(width * height);
        let picture = Picture::new(
            width,
            height,
            [(luma, width), (rest, width.div_ceil(2)), (&rest[chroma..], width.div_ceil(2))],
        )?;
        if index < train {
            match &mut trainer {
                Some(trainer) => trainer.push(picture)?,
                None => trainer = Some(Trainer::new(picture, &options)),
            }
            continue;
        }
        separator = separator.or_else(|| trainer.take().map(Trainer::finish));
        let separator = separator.as_mut().ok_or("TRAIN must be 1 or more")?;
        let mask = separator.push(picture, index as f64 / rate)?.mask;
        match bytes[0] {
            b'm' => output.write_all(&mask.to_array().into_raw_vec_and_offset().0)?,
            b'f' => {
                let (cells, pixels, missing, pose) = separator.features(picture);
                let sizes = [cells.dim().1, cells.dim().2, pixels.dim().1, pixels.dim().2].map(|count| count as f32);
                let header =
                    sizes.into_iter().chain(pose.map(|entry| entry as f32)).chain(missing.into_iter().map(f32::from));
                Vec::from_iter(header)
                    .iter()
                    .chain(&cells)
                    .chain(&pixels)
                    .try_for_each(|value| output.write_all(&value.to_le_bytes()))?;
            }
            _ => continue,
        }
        output.flush()?;
    }
    Ok(())
}
