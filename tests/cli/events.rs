//! Events and their clips.

use crate::kit::*;

/// Twenty seconds, with a keyframe every two and a tone. Someone passes from 5 s to 7 s, and from 14 s to 16 s.
fn yard(name: &str, encoding: &str) -> Lab {
    let lab = Lab::new();
    lab.film("mute.mkv", 500, 1.5, H264, |time| passers_by(time / 25.0, &[5.0, 14.0]));
    lab.ffmpeg(&format!("-i mute.mkv -f lavfi -i sine=440:d=20 -g 50 -sc_threshold 0 {encoding} {name}"));
    lab
}

fn checksums(lab: &Lab, video: &str) -> Vec<String> {
    let text =
        String::from_utf8(lab.ffmpeg(&format!("-xerror -i {video} -an -fps_mode passthrough -f framemd5 -"))).unwrap();
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit(' ').next().unwrap().into()).collect()
}

/// The clips of `out` are the frames of `source` about each event, exactly.
#[track_caller]
fn has_clips(lab: &Lab, source: &str, events: &[f64], has_sound: bool) {
    let (starts, all) = (lab.column::<f64>("out/events.csv", "start"), checksums(lab, source));
    let (ends, clips) = (lab.column::<f64>("out/events.csv", "end"), lab.column::<String>("out/events.csv", "clip"));
    assert_eq!(
        (starts.len(), lab.list("out/clips").len(), lab.list("out/events").len()),
        (events.len(), events.len(), events.len())
    );
    for (index, start) in events.iter().enumerate() {
        assert!(
            (starts[index] - start).abs() < 0.4 && (ends[index] - start - 2.0).abs() < 0.4,
            "{starts:?} to {ends:?}"
        );
        let (clip, mut frames) = (format!("out/{}", clips[index]), checksums(lab, &format!("out/{}", clips[index])));
        let (first, count) = (all.iter().position(|frame| *frame == frames[0]).unwrap(), frames.len() as f64);
        // The last few may lack the frames that are shown between them.
        frames.truncate(frames.len() - 4);
        assert!(all[first..].starts_with(&frames), "{source}");
        let (from, to) = (first as f64 / 25.0, (first as f64 + count) / 25.0);
        assert!(
            (start - 4.1..start - 1.6).contains(&from) && (to - start - 4.0).abs() < 0.6,
            "{source}: {from} s to {to} s"
        );
        if has_sound {
            let heard = lab.sound(&clip).len() as f64 / 1000.0;
            assert!((heard - count / 25.0).abs() < 0.3, "{source}: {heard} s of sound");
        }
    }
}

#[test]
fn clips_are_the_sources_own_frames_with_sound_whatever_it_is_stored_as() {
    let lab = yard("yard.mp4", "");
    for (source, encoding) in [
        ("yard.mp4", ""),
        ("yard.mkv", "-c:v copy -c:a flac"),
        ("yard.ts", "-c copy"),
        ("yard.avi", "-c:v mjpeg -q:v 3 -c:a pcm_mulaw -ar 8000"),
        ("turned.mp4", "-c copy -metadata:s:v rotate=90"),
        ("open.mp4", "-c:a copy -x264-params open-gop=1:keyint=50:scenecut=0"),
        ("raw.y4m", ""),
    ] {
        if !lab.path(source).exists() {
            lab.ffmpeg(&format!("-i yard.mp4 {encoding} {source}"));
        }
        lab.run(&format!("separate {source} --train 50 --outputs events,clips -o out --overwrite"))
            .exits(0, &["500 frames", "Events: 2."]);
        has_clips(&lab, source, &[5.0, 14.0], source != "raw.y4m");
    }
}

#[test]
fn clips_come_from_a_pipe_and_from_a_late_start_but_not_from_pictures() {
    let lab = yard("yard.mkv", "-c:a aac");
    lab.shell("reprocs separate - --train 50 --outputs events,clips,masks -o out < yard.mkv").exits(0, &[]);
    has_clips(&lab, "yard.mkv", &[5.0, 14.0], true);
    lab.write("out/clips/mine.mp4", "");
    lab.run("separate out/masks --outputs clips -o stills").exits(1, &["clips are cut from a video"]);
    lab.ok("separate yard.mkv --start 11s --train 25 --outputs events,clips -o out --overwrite");
    std::fs::remove_file(lab.path("out/clips/mine.mp4")).unwrap();
    has_clips(&lab, "yard.mkv", &[14.0], true);
}

#[test]
fn the_settings_join_and_drop_events() {
    let lab = yard("yard.mp4", "");
    for (setting, count) in [("event_gap=10", 1), ("min_event=3s", 0), ("clip_padding=8s", 2)] {
        lab.ok(&format!("separate yard.mp4 --outputs events,clips --set {setting} -o out --overwrite"));
        assert!(lab.json("out/report.json")["events"] == count && lab.list("out/clips").len() == count, "{setting}");
    }
    assert!(lab.times("out/clips/000001.mp4").len() > 360 && lab.times("out/clips/000002.mp4").len() >= 350);
}

#[test]
fn a_batch_lists_the_events_of_all_its_videos() {
    let lab = yard("yard.mp4", "");
    lab.shell("mkdir in; mv yard.mp4 in/=yard.mp4; ffmpeg -v error -i mute.mkv -t 4 in/quiet.mp4").exits(0, &[]);
    lab.write("mine/events.csv", "my own");
    lab.run("batch in --outputs events -o mine").exits(1, &["events.csv", "did not write it"]);
    lab.run("batch in --outputs events,clips -o out").exits(0, &["events: 2, in 1 of them"]);
    assert_eq!(lab.column::<u64>("out/summary.csv", "events"), [2, 0]);
    assert_eq!(lab.column::<String>("out/events.csv", "video"), ["'=yard.mp4", "'=yard.mp4"]);
    assert_eq!(lab.column::<String>("out/events.csv", "clip")[1], "'=yard.mp4/clips/000002.mp4");
}
