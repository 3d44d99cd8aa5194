//! What a plain run writes.

use crate::kit::*;
use crate::paint::{OBJECT, Shot};

#[test]
fn a_run_writes_every_output_for_every_frame() {
    let (lab, truth) = Lab::with_clip();
    let run = lab.ok("separate clip.mkv --train 20").exits(0, &["60 frames", "clip_separated"]);
    assert!(run.out.is_empty() && !run.err.contains('\x1b'));
    let files = [
        "activity.png",
        "background.mp4",
        "foreground.mp4",
        "frames.csv",
        "masks",
        "plate.png",
        "preview.png",
        "report.json",
        "run.toml",
    ];
    assert_eq!(lab.list("clip_separated"), files);
    assert_eq!(lab.list("clip_separated/masks")[59], "000060.png");
    assert!(lab.f_measure("clip_separated", &truth, 0..60) > 0.97);

    let report = lab.json("clip_separated/report.json");
    assert_eq!(
        (&report["status"], &report["frames"], &report["training_frames"]),
        (&"complete".into(), &60.into(), &20.into())
    );
    let table = lab.text("clip_separated/frames.csv");
    assert!(table.starts_with(
        "frame,time,foreground,rank,event,camera_x,camera_y,camera_roll,camera_zoom\n1,0.000000,0.000000,"
    ));
    assert!(table.lines().last().unwrap().starts_with("60,2.360000,0.06"), "{table}");
}

#[test]
fn the_layers_hold_the_empty_scene_and_the_object_on_black() {
    let (lab, truth) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 -o out");
    let empty = Shot::new(SIZE, wall).exposed(0, 0.0);
    for background in lab.frames("out/background.mp4", SIZE).iter().chain(&lab.frames("out/plate.png", SIZE)) {
        assert!(psnr(background, &empty) > 34.0, "{}", psnr(background, &empty));
    }
    let source = &lab.frames("clip.mkv", SIZE)[40];
    let cut_out: Vec<u8> =
        source.iter().enumerate().map(|(at, &level)| if truth[40][at / 3] == OBJECT { level } else { 0 }).collect();
    assert!(psnr(&lab.frames("out/foreground.mp4", SIZE)[40], &cut_out) > 33.0);
}

#[test]
fn masks_alone_encode_no_video_and_json_goes_to_standard_output() {
    let (lab, _) = Lab::with_clip();
    let run = lab.ok("separate clip.mkv --train 0.8s --outputs masks -o out --json");
    assert_eq!(lab.list("out"), ["frames.csv", "masks", "report.json", "run.toml"]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&run.out).unwrap()["training_frames"], 20);
    assert_eq!(lab.ok("separate clip.mkv -o quiet --quiet").err, "");
}

#[test]
fn masks_are_the_same_on_any_number_of_threads_and_from_run_toml() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 15 --set sensitivity=0.8 --threads 1 -o one");
    lab.ok("separate clip.mkv --config one/run.toml --threads 7 -o seven");
    assert!(lab.masks("one") == lab.masks("seven"));
    assert_eq!(lab.text("one/run.toml"), lab.text("seven/run.toml"));
}

#[test]
fn the_library_call_gives_what_the_command_gives() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o command");
    let report = reprocs::job::separate_file(
        &lab.path("clip.mkv"),
        &lab.path("library"),
        &Default::default(),
        &Default::default(),
    );
    assert_eq!(report.unwrap().frames, 60);
    assert!(lab.masks("command") == lab.masks("library"));
}
