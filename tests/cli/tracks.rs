//! Tracks, and what is measured along them.

use crate::kit::*;
use crate::paint::{Shot, lit};

/// From the second second, one walks to the right and one to the left, 50 pixels a second. They meet in the middle.
fn crossing() -> Lab {
    let lab = Lab::new();
    lab.film("clip.mp4", 150, 1.5, H264, |time| {
        let gone = 2.0 * (time - 30.0);
        let one = with_block(Shot::new(SIZE, wall), [gone - 16.0, 40.0], [16.0, 36.0], cloth);
        with_block(one, [160.0 - gone, 50.0], [16.0, 36.0], |x, y| lit(cloth(y, x), 0.25))
    });
    lab
}

#[test]
fn two_who_meet_keep_their_numbers_and_are_counted_and_measured() {
    let lab = crossing();
    lab.write("job.toml", "lines = { '=gate' = [0.3, 0, 0.3, 1] }\nzones = { 'left, low' = [0, 0.4, 0.5, 0.6], sky = [[0, 0], [1, 0], [0, 0.2]] }\nscale = { line = [0, 0, 1, 0], length = 8, unit = 'm' }");
    lab.run(
        "separate clip.mp4 --train 25 --outputs tracks,overlay --config job.toml --set lines.far=[0,0.9,1,0.9] -o out",
    )
    .exits(0, &["Tracks: 2.", "Crossings of =gate: 1 left, 1 right.", "Crossings of far: none."]);
    let [frames, tracks, tops, headings] =
        ["frame", "track", "top", "heading"].map(|name| lab.column::<String>("out/tracks.csv", name));
    for index in (0..frames.len()).filter(|&index| (45..105).contains(&frames[index].parse::<u32>().unwrap())) {
        let is_upper = (tracks[index] == tracks[0]) == (tops[0].parse::<f32>().unwrap() < 45.0);
        let [top, heading] = [&tops, &headings].map(|column| column[index].parse::<f32>().unwrap());
        assert!(
            (top - if is_upper { 40.0 } else { 50.0 }).abs() < 4.0 && (heading.to_radians().cos() > 0.0) == is_upper,
            "in frame {}",
            frames[index]
        );
    }
    assert_eq!(lab.column::<String>("out/crossings.csv", "line"), ["'=gate", "'=gate"]);
    assert!(lab.column::<f32>("out/track-summary.csv", "distance").iter().all(|metres| (metres - 7.6).abs() < 0.5));
    assert!(lab.column::<f32>("out/track-summary.csv", "top_speed").iter().all(|speed| (speed - 2.5).abs() < 0.3));
    let seconds: Vec<f32> = lab.column("out/zones.csv", "seconds");
    assert!(seconds.chunks(2).all(|zones| (zones[0] - 1.7).abs() < 0.25 && zones[1] == 0.0), "{seconds:?}");
    assert!(
        ["tracks.png", "activity.png"]
            .iter()
            .all(|name| image::image_dimensions(lab.path("out").join(name)).unwrap() == (960, 720))
    );
    // Only a number's label is black.
    assert!(
        lab.frames("out/overlay.mp4", SIZE)[55].chunks(3).filter(|pixel| pixel.iter().all(|&level| level < 25)).count()
            > 40
    );

    lab.ok("separate clip.mp4 --config out/run.toml -o again");
    assert_eq!(lab.text("again/zones.csv"), lab.text("out/zones.csv"));
}

#[test]
fn a_malformed_line_zone_or_scale_is_refused_by_its_key() {
    let lab = Lab::new();
    for (setting, key) in [
        ("lines={a=[0,0,1]}", "lines.a"),
        ("lines.a=[0,0,640,480]", "lines.a"),
        ("lines.a=[0.5,0.5,0.5,0.5]", "lines.a"),
        ("lines.a=[0,0,1,1,0]", "lines.a"),
        ("lines=[0,0,1,1]", "lines"),
        ("zones.b=[[0,0],[1,1]]", "zones.b"),
        ("zones.b=[]", "zones.b"),
        ("zones.b=[0,0,0,1]", "zones.b"),
        ("zones.b=wide", "zones.b"),
        ("scale=40", "scale"),
        ("scale={line=[0,0,1,0],length=0,unit='m'}", "scale.length"),
        ("scale={line=[0,0,0,0],length=1,unit='m'}", "scale.line"),
        ("animals=0", "animals"),
        ("event_gap=soon", "event_gap"),
    ] {
        lab.run(&format!("separate clip.mp4 --set {setting}")).exits(2, &[key]);
    }
}

#[test]
fn the_arena_preset_follows_an_animal_that_sleeps_past_the_usual_limit() {
    let lab = Lab::new();
    lab.film("clip.mp4", 400, 1.5, H264, |time| {
        with_block(Shot::new(SIZE, wall), [20.0 + 2.0 * (time - 340.0).max(0.0), 50.0], [20.0, 14.0], |_, _| [30.0; 3])
    });
    let rows = |options: &str| {
        lab.ok(&format!("separate clip.mp4 --fps 2 {options} -o out --overwrite"));
        lab.column::<u64>("out/tracks.csv", "track").iter().filter(|&&track| track == 1).count()
    };
    assert!(rows("--outputs tracks") < 100);
    assert_eq!(rows("--preset arena --set animals=1"), 400);
    assert!(lab.ok("separate --help").out.contains("small-animals"));
}

#[test]
fn the_preview_shows_a_brief_visit() {
    let lab = Lab::new();
    lab.film("clip.mp4", 400, 1.5, H264, |time| {
        with_block(Shot::new(SIZE, wall), [20.0 * (time - 222.0), 40.0], [30.0, 40.0], cloth)
    });
    lab.ok("separate clip.mp4 -o out");
    let sheet = image::open(lab.path("out/preview.png")).unwrap().into_luma8();
    for row in 0..sheet.height() / 318 {
        let mask = image::imageops::crop_imm(&sheet, 1224, 18 + 318 * row, 400, 300).to_image();
        assert!(mask.iter().filter(|&&level| level == 255).count() > 3000, "row {row}");
    }
}
