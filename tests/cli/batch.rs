//! Folders of videos.

use std::process::Stdio;

use crate::kit::*;

/// A lab whose folder `in` holds a copy of the clip under each name.
fn with_videos(names: &[&str]) -> Lab {
    let (lab, _) = Lab::with_clip();
    let video = lab.ffmpeg(&format!("-i clip.mkv {H264} -f matroska -"));
    names.iter().for_each(|name| lab.write(&format!("in/{name}"), &video));
    lab
}

/// The name and status in each row of the summary.
fn summary(lab: &Lab, folder: &str) -> Vec<String> {
    lab.text(&format!("{folder}/summary.csv"))
        .lines()
        .skip(1)
        .map(|row| row.split(',').take(2).collect::<Vec<_>>().join(" "))
        .collect()
}

fn stamps(lab: &Lab) -> String {
    lab.shell("find out -name report.json | sort | xargs ls -i --full-time").exits(0, &[]).out
}

#[test]
fn the_tree_is_mirrored_and_a_bad_file_stops_nothing() {
    let lab = with_videos(&["a/cam.mp4", "a/cam.MKV", "b/deep/cam.mp4", "=1+1.mp4", ".hidden.mp4"]);
    lab.write("in/a/broken.mp4", [0; 999]);
    lab.write("in/readme.txt", "not a video");
    lab.run("batch in --train 20 -o out").exits(3, &["broken.mp4", "4 of 5"]);
    let rows = [
        "'=1+1.mp4 complete",
        "a/broken.mp4 failed",
        "a/cam.MKV complete",
        "a/cam.mp4 complete",
        "b/deep/cam.mp4 complete",
    ];
    assert_eq!(summary(&lab, "out"), rows);
    assert_eq!(lab.list("out/a"), ["cam.MKV", "cam.mp4"]);

    lab.ok("separate in/a/cam.mp4 --train 20 -o alone");
    assert!(lab.masks("alone") == lab.masks("out/b/deep/cam.mp4"));
}

#[test]
fn results_are_never_read_as_videos_and_folders_of_one_name_stay_apart() {
    let lab = with_videos(&["north/day/cam.mp4", "south/day/cam.mp4"]);
    lab.ok("separate in/north/day/cam.mp4 -o in/north/day");
    for _ in 0..2 {
        lab.ok("batch in/north/day in/south/day -o in/north/day/out");
        assert_eq!(summary(&lab, "in/north/day/out"), ["north/day/cam.mp4 complete", "south/day/cam.mp4 complete"]);
    }
    lab.run("batch in -o in").exits(2, &["another output folder"]);
}

#[test]
fn a_second_run_redoes_only_what_is_unfinished_and_never_passes_off_the_outdated() {
    let lab = with_videos(&["a.mp4", "b.mp4"]);
    lab.ok("batch in --outputs masks -o out");
    let first = stamps(&lab);
    lab.run("batch in --outputs masks --set rank=10 -o out").exits(0, &["2 already done"]);
    lab.run("batch in --outputs masks -o out --set sensitivity=0.9")
        .exits(3, &["sensitivity was 0.5, and is now 0.9", "--overwrite", "2 outdated"]);
    assert_eq!((summary(&lab, "out"), stamps(&lab)), (vec!["a.mp4 outdated".into(), "b.mp4 outdated".into()], first));

    lab.write("out/a.mp4/report.json", lab.text("out/a.mp4/report.json").replace("\"complete\"", "\"interrupted\""));
    lab.write("in/b.mp4", lab.ffmpeg(&format!("-i clip.mkv -frames:v 30 {H264} -f matroska -")));
    lab.run("batch in --outputs masks -o out").exits(3, &["b.mp4"]);
    assert_eq!(summary(&lab, "out"), ["a.mp4 complete", "b.mp4 outdated"]);
    lab.run("batch in --outputs masks -o out --overwrite").exits(0, &["1 already done"]);
    assert_eq!(lab.masks("out/b.mp4").len(), 30);
    lab.shell("rm out/a.mp4/masks/000007.png; reprocs batch in --outputs masks -o out")
        .exits(3, &["masks has been changed", "1 outdated"]);
}

#[test]
fn shards_that_run_at_once_share_the_work_and_one_summary() {
    let lab = with_videos(&["a.mp4", "b.mp4", "c.mp4", "d.mp4"]);
    lab.write("in/e.mp4", "broken");
    let start = |part: u32| {
        lab.command(&format!("batch in --outputs masks -o out --json --shard {part}/3"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let counts = [1, 2, 3].map(start).map(|child| {
        let report: serde_json::Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        report["videos"].as_array().unwrap().len()
    });
    assert_eq!(counts, [2, 2, 1]);
    assert_eq!(
        summary(&lab, "out"),
        ["a.mp4 complete", "b.mp4 complete", "c.mp4 complete", "d.mp4 complete", "e.mp4 failed"]
    );
    lab.run("batch in --shard 0/3").exits(2, &["from 1 to N"]);
}

#[test]
fn a_summary_that_is_the_users_own_is_left_alone() {
    let lab = with_videos(&["a.mp4"]);
    lab.write("out/summary.csv", "my,own\n");
    lab.run("batch in -o out --overwrite").exits(1, &["summary.csv"]);
    assert_eq!(lab.text("out/summary.csv"), "my,own\n");
}

#[test]
fn a_second_folder_adds_to_the_summary_and_never_replaces_another_videos_results() {
    let lab = with_videos(&["monday/cam.mp4", "monday/gate.mp4", "tuesday/cam.mp4", "tuesday/yard.mp4"]);
    lab.write("in/tuesday/cam.mp4", lab.ffmpeg(&format!("-i clip.mkv -frames:v 30 {H264} -f matroska -")));
    lab.ok("batch in/monday --outputs masks -o out");
    lab.run("batch in/tuesday --outputs masks -o out --overwrite").exits(3, &["another video", "monday/cam.mp4"]);
    assert_eq!(lab.masks("out/cam.mp4").len(), 60);
    assert_eq!(summary(&lab, "out"), ["cam.mp4 failed", "yard.mp4 complete", "cam.mp4 complete", "gate.mp4 complete"]);
    lab.shell("mv in/monday in/moved; reprocs batch in/moved --outputs masks -o out").exits(0, &["2 already done"]);
}

#[test]
fn two_batches_of_the_same_videos_share_them_and_leave_a_true_summary() {
    let lab = with_videos(&["a.mp4", "b.mp4", "c.mp4"]);
    lab.shell("reprocs batch in -o out & reprocs batch in -o out; wait $!").exits(0, &[]);
    assert_eq!(summary(&lab, "out"), ["a.mp4 complete", "b.mp4 complete", "c.mp4 complete"]);
    lab.write("other/broken.mp4", "broken");
    lab.run("batch other -o out").exits(3, &[]);
    lab.ok("batch in -o out");
    assert_eq!(summary(&lab, "out")[3], "broken.mp4 failed");
}

#[test]
fn a_video_is_known_by_its_content_and_other_files_are_counted() {
    let lab = with_videos(&["no-extension", "recording.bin"]);
    lab.ffmpeg("-i clip.mkv in/a.gif -c:v libvpx -deadline realtime in/b.ivf -frames:v 1 in/cover.jpg");
    lab.ffmpeg("-f lavfi -i sine=d=1 in/sound.wav");
    lab.write("in/notes.txt", "minutes of the meeting\n".repeat(999));
    lab.run("batch in --outputs masks -o out").exits(0, &["passed over: 3", "4 of 4"]);
}
