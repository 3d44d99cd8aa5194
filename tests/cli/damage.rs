//! Damaged input is read as far as it goes, and never called complete.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kit::*;

#[test]
fn a_cut_off_recording_is_read_as_far_as_it_goes_with_one_message() {
    let (lab, _) = Lab::with_clip();
    for name in ["cut.mp4", "cut.mkv", "cut.avi", "cut.ts"] {
        lab.ffmpeg(&format!("-i clip.mkv {H264} -movflags +faststart {name}"));
        let bytes = lab.bytes(name);
        lab.write(name, &bytes[..bytes.len() * 4 / 5]);
        let run =
            lab.run(&format!("separate {name} --train 20 -o out --overwrite --quiet")).exits(3, &[name, "cut off"]);
        assert_eq!(run.err.lines().count(), 1);
        assert_eq!(lab.json("out/report.json")["status"], "partial");
        let kept = lab.masks("out").len();
        assert!(kept + 1 >= lab.times(name).len() && kept == lab.times("out/background.mp4").len(), "{name}");
    }
}

#[test]
fn reading_goes_on_past_damage() {
    let (lab, _) = Lab::with_clip();
    for name in ["holed.mp4", "holed.ts"] {
        lab.ffmpeg(&format!("-i clip.mkv {H264} -g 10 {name}"));
        let mut bytes = lab.bytes(name);
        let middle = bytes.len() / 2;
        bytes[middle..middle + 9000].fill(0);
        lab.write(name, bytes);
        lab.run(&format!("separate {name} --train 20 -o out --overwrite")).exits(3, &["damaged"]);
        assert!((lab.times("out/background.mp4").last().unwrap() - 2.36).abs() < 1e-6, "{name}");
    }
}

#[test]
fn damaged_bytes_never_crash_or_hang() {
    let ((lab, _), mut rng) = (Lab::with_clip(), StdRng::seed_from_u64(7));
    for (name, encoding) in
        [("a.mp4", H264), ("a.mkv", "-c:v ffv1"), ("a.avi", "-c:v mjpeg"), ("a.ts", "-c:v mpeg2video")]
    {
        lab.ffmpeg(&format!("-i clip.mkv -s 48x36 -frames:v 15 {encoding} {name}"));
        let clean = lab.bytes(name);
        for round in 0..12 {
            let mut bytes = clean.clone();
            (0..1 << (round / 2)).for_each(|_| bytes[rng.random_range(0..clean.len())] = rng.random());
            lab.write(name, bytes);
            let run = lab.shell(&format!("timeout 120 reprocs separate {name} -o out --overwrite"));
            assert!(matches!(run.code, Some(0 | 1 | 3)), "{name}, round {round}: {:?} {}", run.code, run.err);
        }
    }
}

#[test]
fn damage_counts_for_every_command_but_only_within_the_stretch_read() {
    let (lab, _) = Lab::with_clip();
    lab.write("cut.mkv", &lab.bytes("clip.mkv")[..lab.bytes("clip.mkv").len() * 4 / 5]);
    lab.write("sweep.toml", "[[clips]]\ninput = 'cut.mkv'\n[sweep]\nrank = [2]");
    lab.ok("separate cut.mkv --end 30 -o out");
    lab.run("inspect cut.mkv").exits(3, &["cut off"]);
    lab.run("tune sweep.toml").exits(3, &["cut off"]);
    lab.ffmpeg("-i out/masks/%06d.png -c:v ffv1 masks.mkv");
    lab.write("cut.mkv", &lab.bytes("masks.mkv")[..lab.bytes("masks.mkv").len() * 4 / 5]);
    lab.run("evaluate out cut.mkv").exits(1, &["cut off"]);
}

#[test]
fn a_zeroed_stretch_is_reported_wherever_it_lies() {
    let (lab, _) = Lab::with_clip();
    let hevc = "-c:v libx265 -pix_fmt yuv420p -preset ultrafast -crf 12 -x265-params log-level=none:keyint=20";
    for (name, encoding) in [("a.hevc", hevc), ("a.ts", hevc), ("b.ts", H264), ("a.h264", H264)] {
        lab.ffmpeg(&format!("-i clip.mkv {encoding} {name}"));
        lab.ok(&format!("separate {name} --outputs objects -o {name}.clean"));
        let clean = lab.bytes(name);
        for tenth in 3..10 {
            let mut bytes = clean.clone();
            bytes[clean.len() * tenth / 10..][..700].fill(0);
            lab.write(name, bytes);
            lab.run(&format!("separate {name} --outputs objects -o {name}.{tenth}")).exits(3, &["damaged"]);
        }
        lab.write(name, [&clean[..clean.len() / 2], &vec![0; clean.len() / 2]].concat());
        lab.run(&format!("separate {name} --outputs objects -o {name}.tail")).exits(3, &["damaged"]);
    }
}

#[test]
fn a_picture_that_is_cut_short_is_reported() {
    let (lab, _) = Lab::with_clip();
    lab.shell("mkdir stills").exits(0, &[]);
    lab.ffmpeg("-i clip.mkv -q:v 2 stills/%d.jpg -q:v 2 a.mjpeg -pix_fmt yuv420p a.y4m");
    for (input, file) in [("stills", "stills/40.jpg"), ("a.mjpeg", "a.mjpeg"), ("a.y4m", "a.y4m")] {
        lab.ok(&format!("separate {input} -o {input}.clean"));
        let bytes = lab.bytes(file);
        lab.write(file, &bytes[..bytes.len() - 3000]);
        lab.run(&format!("separate {input} -o {input}.cut")).exits(3, &[file]);
    }
    lab.write("first.mjpeg", [&lab.bytes("stills/1.jpg")[..3000], &lab.bytes("stills/2.jpg").repeat(9)].concat());
    lab.run("separate first.mjpeg").exits(3, &["frame 1"]);
    lab.shell("rm stills/40.jpg; truncate -s -2 stills/*; reprocs separate stills -o unmarked").exits(0, &[]);
    lab.shell("reprocs separate - < a.y4m").exits(3, &["cut off"]);
}

#[test]
fn a_stream_that_starts_between_keyframes_says_once_what_was_dropped() {
    let (lab, _) = Lab::with_clip();
    for (name, encoding) in [
        ("h264.mkv", format!("{H264} -g 10")),
        (
            "hevc.mkv",
            "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:keyint=10:min-keyint=10:bframes=0".into(),
        ),
        ("mpeg4.mkv", "-c:v mpeg4 -g 10".into()),
    ] {
        lab.ffmpeg(&format!("-i clip.mkv {encoding} whole.mkv"));
        lab.ffmpeg(&format!("-i whole.mkv -ss 0.1 -c copy -copyinkf {name}"));
        let run = lab.run(&format!("separate {name} -o out --overwrite --quiet")).exits(0, &["first 7 frames (0.28s)"]);
        assert_eq!((run.err.lines().count(), lab.masks("out").len()), (1, 50), "{name}");
    }
}
