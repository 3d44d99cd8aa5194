//! With no --train, or with --train all, a file's later frames say what its background is.

use crate::kit::*;
use crate::paint::{Shot, lit};

/// Something that rests from the first frame until frame `wakes`, then goes elsewhere and rests there.
fn sleeper(time: f32, wakes: f32) -> Shot {
    with_block(Shot::new(SIZE, wall), [15.0 + (4.0 * (time - wakes)).clamp(0.0, 100.0), 40.0], [26.0, 36.0], cloth)
}

#[track_caller]
fn finds_it(lab: &Lab, truth: &Truth, arguments: &str) -> bool {
    lab.shell(&format!("{arguments} --outputs masks,background -o out --overwrite")).exits(0, &[]);
    let f = lab.f_measure("out", truth, 0..100);
    assert!(!(0.05..0.97).contains(&f), "F is {f:.3}");
    f > 0.5
}

#[test]
fn what_rests_from_the_start_is_found_from_the_first_frame_and_is_not_in_the_plate() {
    let lab = Lab::new();
    let truth = lab.film("clip.mkv", 360, 2.0, H264, |time| sleeper(time, 280.0));
    assert!(!finds_it(&lab, &truth, "reprocs separate clip.mkv --train 200"));
    assert!(!finds_it(&lab, &truth, "cat clip.mkv | reprocs separate -"));
    assert!(lab.text("out/run.toml").contains("train = 200"));
    assert!(finds_it(&lab, &truth, "cat clip.mkv | reprocs separate - --train all"));
    assert!(finds_it(&lab, &truth, "reprocs train clip.mkv -o model.npz; reprocs separate clip.mkv --model model.npz"));
    assert!(finds_it(&lab, &truth, "mkdir stills; ffmpeg -i clip.mkv stills/%d.png; reprocs separate stills"));
    assert!(finds_it(&lab, &truth, "reprocs separate clip.mkv"));

    let empty = Shot::new(SIZE, wall).exposed(0, 0.0);
    for picture in [&lab.frames("out/plate.png", SIZE)[0], &lab.frames("out/background.mp4", SIZE)[0]] {
        assert!(psnr(picture, &empty) > 33.0, "{:.1} dB", psnr(picture, &empty));
    }
    lab.ok("separate clip.mkv --config out/run.toml -o again");
    assert!(lab.masks("again") == lab.masks("out"));
}

#[test]
fn a_long_file_is_sampled_at_keyframes_as_far_as_absorb_after_or_to_its_end() {
    let lab = Lab::new();
    // At five frames a second, it leaves after 100 seconds.
    let truth = lab.film("clip.mp4", 700, 2.0, &format!("{H264} -g 20 -bf 2"), |time| sleeper(time, 500.0));
    let separate = "reprocs separate clip.mp4 --fps 5";
    assert!(finds_it(&lab, &truth, separate));
    assert!(!finds_it(&lab, &truth, &format!("{separate} --set absorb_after=60s")));
    assert!(!finds_it(&lab, &truth[..450].to_vec(), &format!("{separate} --end 450")));
    assert!(finds_it(&lab, &truth[100..].to_vec(), &format!("{separate} --start 101")));
    assert!(finds_it(&lab, &truth, &format!("{separate} --set absorb_after=60s --train all")));
    assert!(lab.text("out/run.toml").contains("train = \"all\""));
}

#[test]
fn neither_a_cut_nor_nightfall_nor_an_arrival_further_on_does_harm() {
    let later: [fn(f32, f32) -> [f32; 3]; 4] = [
        |x, y| wall(300.0 - y, x),
        |x, y| [wall(x, y)[2] * 0.15; 3],
        |x, y| lit(wall(x, y), 0.5 + x / 400.0),
        |x, y| if x < 60.0 && y > 50.0 { cloth(x, y) } else { wall(x, y) },
    ];
    for later in later {
        let lab = Lab::new();
        let truth = lab.film("clip.mp4", 600, 2.0, H264, |time| match time {
            ..210.0 => with_block(Shot::new(SIZE, wall), [(2.0 * time) % 140.0, 40.0], [22.0, 40.0], cloth),
            _ => Shot::new(SIZE, later),
        });
        assert!(finds_it(&lab, &truth, "reprocs separate clip.mp4"));
        assert!(psnr(&lab.frames("out/background.mp4", SIZE)[0], &Shot::new(SIZE, wall).exposed(0, 0.0)) > 33.0);
    }
}
