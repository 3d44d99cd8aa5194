//! Saved models.

use crate::kit::*;
use crate::paint::Shot;

#[test]
fn a_saved_model_needs_no_prefix() {
    let (lab, truth) = Lab::with_clip();
    lab.ok("train clip.mkv --train 20 -o models/camera.npz");
    lab.run("train clip.mkv -o models/camera.npz").exits(1, &["--overwrite"]);
    lab.run("train clip.mkv -o clip.mkv --overwrite").exits(1, &["not a model"]);
    lab.ok("separate clip.mkv --start 58 --model models/camera.npz -o out");
    assert!(lab.f_measure("out", &truth[57..], 0..3) > 0.97);
    assert!(psnr(&lab.frames("out/background.mp4", SIZE)[0], &Shot::new(SIZE, wall).exposed(0, 0.0)) > 34.0);

    lab.shell("cd models; reprocs separate ../clip.mkv --config ../out/run.toml -o again").exits(0, &[]);
    assert!(lab.masks("out") == lab.masks("models/again"));
}

#[test]
fn a_frozen_model_takes_nothing_in() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 90, 1.5, H264, |time| {
        with_block(Shot::new(SIZE, wall), [(8.0 * (time - 25.0)).min(50.0), 30.0], [30.0; 2], cloth)
    });
    lab.ok("train clip.mp4 --train 15");
    for (adapt, still_there) in [(true, false), (false, true)] {
        lab.ok(&format!("separate clip.mp4 --model clip.npz --set absorb_after=1s --set adapt={adapt} -o {adapt}"));
        assert_eq!(lab.f_measure(&adapt.to_string(), &truth, 85..90) > 0.9, still_there);
    }
}

#[test]
fn a_model_of_another_size_or_a_damaged_one_is_refused() {
    let (lab, _) = Lab::with_clip();
    lab.ok("train clip.mkv");
    lab.ffmpeg("-i clip.mkv -s 80x60 small.mp4");
    lab.run("separate small.mp4 --model clip.npz -o out").exits(1, &["clip.npz", "160 x 120", "80 x 60"]);
    let (whole, mut flipped) = (lab.bytes("clip.npz"), lab.bytes("clip.npz"));
    flipped[whole.len() / 2] ^= 1;
    for bytes in [&whole[..whole.len() / 2], &flipped, b""] {
        lab.write("bad.npz", bytes);
        lab.run("separate clip.mkv --model bad.npz -o out").exits(1, &["bad.npz", "damaged"]);
    }
    assert!(!lab.path("out").exists());
}

#[test]
fn a_model_of_another_camera_is_not_dropped_in_silence() {
    let (lab, _) = Lab::with_clip();
    lab.ffmpeg("-i clip.mkv -vf hflip,vflip,negate -c:v ffv1 other.mkv");
    lab.ok("train other.mkv --train 20");
    lab.run("separate clip.mkv --model other.npz --quiet").exits(0, &["the model does not fit"]);
}

/// Release 0.1.0 wrote these, from the first 20 frames of the clip.
#[test]
fn a_model_of_format_1_and_its_settings_still_open() {
    let (lab, truth) = Lab::with_clip();
    lab.write("old.npz", include_bytes!("../released/model-1.npz"));
    lab.write("run.toml", include_bytes!("../released/run-1.toml"));
    for option in ["--model old.npz", "--config run.toml"] {
        lab.ok(&format!("separate clip.mkv {option} -o out --overwrite"));
        assert!(lab.f_measure("out", &truth, 0..60) > 0.97, "{option}");
    }

    // Once migrated, its statistics are those that this release learns from the same frames.
    lab.ok("train clip.mkv --train 20 -o new.npz");
    let mean = |file: &str, name: &str, plane: usize| {
        let mut arrays = ndarray_npy::NpzReader::new(std::fs::File::open(lab.path(file)).unwrap()).unwrap();
        let array: ndarray::ArrayD<f32> = arrays.by_name(name).unwrap();
        array.iter().skip(plane * 80 * 60).take(80 * 60).sum::<f32>()
    };
    let texture = mean("new.npz", "noise", 2) / mean("old.npz", "noise", 2);
    let activity = mean("new.npz", "activity", 0) / mean("old.npz", "noise", 0);
    assert!((texture / 1.6 - 1.0).abs() < 0.1 && (activity / 1.41 - 1.0).abs() < 0.15, "{texture}, {activity}");
}
