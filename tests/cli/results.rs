//! Finished work outlives signals, full disks and other runs. `strace` makes the file system misbehave.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::kit::*;

/// A lab with `clip.mp4`, and `long.mp4`, which takes long enough to be interrupted.
fn with_long_clip() -> Lab {
    let (lab, _) = Lab::with_clip();
    lab.ffmpeg(&format!("-i clip.mkv {H264} -crf 30 clip.mp4"));
    lab.ffmpeg("-stream_loop 999 -i clip.mp4 -c copy long.mp4");
    lab
}

/// Starts a run into `out`, and waits until it has written some masks.
fn under_way(lab: &Lab, arguments: &str) -> Child {
    let child = lab.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while lab.shell("ls out/.reprocs-working-*/masks/000030.png").code != Some(0) {
        assert!(Instant::now() < deadline, "the run never got going");
        std::thread::sleep(Duration::from_millis(2));
    }
    child
}

/// Sends a signal, and asserts that the program dies of it.
fn signal(lab: &Lab, child: Child, number: i32) -> Run {
    lab.shell(&format!("kill -{number} {}", child.id())).exits(0, &[]);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(number));
    output.into()
}

/// Runs the program with a `fault` in some system calls.
fn with_fault(lab: &Lab, fault: &str, arguments: &str) -> Run {
    lab.shell(&format!("strace -f -o /dev/null -e inject={fault} reprocs {arguments}"))
}

#[track_caller]
fn is_playable(lab: &Lab, folder: &str, status: &str) {
    let report = lab.json(&format!("{folder}/report.json"));
    let frames = report["frames"].as_u64().unwrap() as usize;
    assert!(report["status"] == status && frames >= 20 && lab.list(&format!("{folder}/masks")).len() >= frames);
    assert_eq!(lab.text(&format!("{folder}/frames.csv")).lines().count(), frames + 1);
    assert!(["background", "foreground"].iter().all(|name| lab.times(&format!("{folder}/{name}.mp4")).len() >= frames));
}

fn digest(lab: &Lab) -> String {
    lab.shell("find out/* -type f -not -path '*/incomplete/*' | sort | xargs cksum").exits(0, &[]).out
}

#[test]
fn a_signal_keeps_what_was_done_playable_and_then_ends_the_program() {
    let lab = with_long_clip();
    for number in [1, 2, 15] {
        lab.shell("rm -rf out").exits(0, &[]);
        let run = signal(&lab, under_way(&lab, "separate long.mp4 --train 20 -o out --overwrite"), number);
        assert!(run.err.contains("Interrupted"));
        is_playable(&lab, "out", "interrupted");
        assert_eq!(lab.list("out/masks").len(), lab.times("out/background.mp4").len());
    }
}

#[test]
fn under_nohup_a_closed_terminal_changes_nothing() {
    let lab = with_long_clip();
    let run = "nohup reprocs separate long.mp4 --train 20 --end 3000 -o out";
    lab.shell(&format!(
        "{run} & until ls out/.reprocs-working-*/masks/000030.png; do sleep 0.01; done; kill -1 $!; wait $!"
    ))
    .exits(0, &[]);
}

#[test]
fn complete_results_are_replaced_only_by_complete_ones() {
    let lab = with_long_clip();
    lab.ok("separate clip.mp4 -o out");
    let before = digest(&lab);
    let run = signal(&lab, under_way(&lab, "separate long.mp4 --train 20 -o out --overwrite"), 15);
    assert!(run.err.contains("out/incomplete"));
    is_playable(&lab, "out/incomplete", "interrupted");

    lab.write("cut.mkv", &lab.bytes("clip.mkv")[..lab.bytes("clip.mkv").len() * 4 / 5]);
    lab.run("separate cut.mkv -o out --overwrite").exits(3, &["out/incomplete"]);
    assert_eq!(digest(&lab), before);
    lab.ok("separate clip.mp4 -o out --overwrite");
    assert!(!lab.path("out/incomplete").exists());

    lab.ok("inspect clip.mkv -o seen");
    lab.run("inspect cut.mkv -o seen --overwrite").exits(3, &["seen/incomplete"]);
    lab.ok("train clip.mkv");
    let model = lab.bytes("clip.npz");
    lab.run("train cut.mkv -o clip.npz --overwrite").exits(3, &["clip.incomplete.npz"]);
    assert!(lab.bytes("clip.npz") == model);
}

#[test]
fn a_disk_that_fills_keeps_what_was_finished() {
    let lab = with_long_clip();
    lab.shell("mkdir in; mv long.mp4 in").exits(0, &[]);
    let batch = "batch in --train 20 --end 600 --threads 1 -o out";
    with_fault(&lab, "pwrite64:error=ENOSPC:when=200", batch).exits(3, &["No space", "were kept"]);
    is_playable(&lab, "out/long.mp4", "partial");
    with_fault(&lab, "pwrite64:error=ENOSPC:when=100", batch).exits(3, &["long.mp4/incomplete"]);
    lab.ok(batch);
    assert_eq!(lab.masks("out/long.mp4").len(), 600);
}

#[test]
fn a_loss_that_only_a_sync_reports_harms_no_earlier_results() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o out");
    lab.ok("train clip.mkv -o out/model.npz");
    let before = digest(&lab);
    let again = "separate clip.mkv --end 30 -o out --overwrite";
    with_fault(&lab, "fsync:error=EDQUOT:when=2", again).exits(3, &["quota", "but for background.mp4"]);
    with_fault(&lab, "syncfs:error=EDQUOT", again).exits(1, &["quota"]);
    with_fault(&lab, "fsync:error=EDQUOT", "train clip.mkv --end 30 -o out/model.npz --overwrite").exits(1, &["quota"]);
    assert_eq!(digest(&lab), before);
}

#[test]
fn a_file_system_needs_no_locks() {
    let (lab, _) = Lab::with_clip();
    lab.shell("mkdir in; mv clip.mkv in").exits(0, &[]);
    for errno in [37, 524] {
        with_fault(&lab, &format!("flock:error={errno}"), &format!("batch in -o {errno}")).exits(0, &[]);
        assert!(lab.text(&format!("{errno}/summary.csv")).contains("clip.mkv,complete"));
    }
}

#[test]
fn a_killed_run_harms_nothing_and_a_second_run_cannot_join_it() {
    let lab = with_long_clip();
    lab.ok("separate clip.mp4 -o out");
    let before = digest(&lab);
    let child = under_way(&lab, "separate long.mp4 --train 20 -o out --overwrite");
    lab.run("separate clip.mp4 -o out --overwrite").exits(1, &["another run"]);
    signal(&lab, child, 9);
    assert_eq!(digest(&lab), before);
    lab.ok("separate clip.mp4 -o out --overwrite");
    assert!(lab.list("out").iter().all(|name| !name.starts_with('.')));
}

#[test]
fn a_run_killed_at_any_point_of_the_swap_is_completed_by_the_next() {
    let (lab, _) = Lab::with_clip();
    lab.shell("mkdir in; mv clip.mkv in").exits(0, &[]);
    let batch = |end: u32| format!("batch in --end {end} --outputs masks --threads 1 -o out --overwrite");
    for point in 1.. {
        lab.ok(&batch(9));
        lab.write("out/clip.mkv/masks/notes.txt", "mine");
        let killed = with_fault(&lab, &format!("/^rename:signal=KILL:when={point}"), &batch(5));
        lab.ok(&batch(5));
        assert_eq!((lab.masks("out/clip.mkv").len(), lab.text("out/clip.mkv/masks/notes.txt")), (5, "mine".into()));
        assert_eq!(lab.list("out/clip.mkv"), ["frames.csv", "masks", "report.json", "run.toml"]);
        if killed.code == Some(0) {
            return assert!((8..16).contains(&point), "the swap takes {point} renames");
        }
    }
}

#[test]
fn a_failed_write_leaves_earlier_results_as_they_were() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o out");
    let before = digest(&lab);
    for (limit, code) in [(0, 1), (30, 3)] {
        lab.shell(&format!("ulimit -f {limit}; reprocs separate clip.mkv -o out --overwrite"))
            .exits(code, &["cannot write"]);
        assert_eq!(digest(&lab), before);
    }
}

#[test]
fn overwrite_replaces_only_what_the_program_wrote() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o out");
    lab.run("separate clip.mkv -o out").exits(1, &["--overwrite"]);
    lab.write("out/notes.txt", "mine");
    lab.write("out/masks/labels.txt", "mine");
    lab.ok("separate clip.mkv -o out --overwrite --end 30 --outputs masks");
    assert_eq!(lab.list("out"), ["frames.csv", "masks", "notes.txt", "report.json", "run.toml"]);
    assert_eq!((lab.masks("out").len(), lab.text("out/masks/labels.txt")), (30, "mine".into()));

    lab.write("out/plate.png", "mine");
    lab.run("separate clip.mkv -o out --overwrite").exits(1, &["plate.png"]);
    assert_eq!(lab.text("out/plate.png"), "mine");
}

#[test]
fn the_input_is_never_overwritten() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o out");
    let before = digest(&lab);
    for input in ["out/background.mp4 --outputs masks", "out/masks"] {
        lab.run(&format!("separate {input} -o out --overwrite")).exits(1, &["this input"]);
    }
    assert_eq!(digest(&lab), before);
}

#[test]
fn results_are_kept_from_another_commands_a_folder_in_their_way_and_their_own_stills() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv -o out");
    let before = digest(&lab);
    lab.run("inspect clip.mkv -o out --overwrite").exits(1, &["reprocs separate"]);
    lab.shell("mkdir out/objects.csv; reprocs separate clip.mkv --outputs objects -o out --overwrite")
        .exits(1, &["objects.csv"]);
    assert_eq!(digest(&lab), before);
    lab.run("separate out/masks -o out/masks").exits(1, &["mixed"]);
}
