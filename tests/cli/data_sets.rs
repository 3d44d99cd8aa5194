//! Folders of stills and CDnet's trees, through `batch`, `evaluate` and `tune`.

use image::GrayImage;
use serde_json::Value;

use crate::kit::*;

/// Two sequences in one category and one in another, whose truth is wrong in the right half of the frame.
fn data_set() -> Lab {
    let (lab, truth) = Lab::with_clip();
    for name in ["baseline/hall", "baseline/road", "shadow/=yard, east"] {
        let folder = format!("cdnet/dataset/{name}");
        lab.write(&format!("{folder}/temporalROI.txt"), "25 60");
        lab.shell(&format!(
            "cd '{folder}'; mkdir input groundtruth; ffmpeg -v error -i $OLDPWD/clip.mkv -q:v 2 input/in%06d.jpg
             cp input/in000001.jpg ROI.jpg"
        ))
        .exits(0, &[]);
        let roi = if name.ends_with("road") { (200, 150) } else { (160, 120) };
        GrayImage::from_pixel(roi.0, roi.1, [255].into()).save(lab.path(format!("{folder}/ROI.bmp"))).unwrap();
        for (number, labels) in (1..).zip(&truth) {
            let level = |x: u32, y: u32| labels[(160 * y + x) as usize] * u8::from(x < 80 || name.starts_with('b'));
            let path = lab.path(format!("{folder}/groundtruth/gt{number:06}.png"));
            GrayImage::from_fn(160, 120, |x, y| [level(x, y)].into()).save(path).unwrap();
        }
    }
    lab
}

#[test]
fn a_tree_is_separated_scored_and_tuned_as_it_was_downloaded() {
    let lab = data_set();
    lab.ok("batch cdnet -o out --train 20 --outputs masks");
    assert_eq!(lab.column::<u64>("out/summary.csv", "frames"), [60; 3]);

    let run = lab.ok("evaluate out cdnet/dataset -o scores").exits(0, &["road/ROI.bmp", "200 x 150"]);
    assert!(run.out.contains("baseline, mean") && run.out.lines().count() == 7, "{}", run.out);
    assert_eq!(lab.column::<String>("scores/scores.csv", "sequence"), ["hall", "road", "", "'=yard, east", "", ""]);
    let f: Vec<f64> = lab.column("scores/scores.csv", "f_measure");
    let alone = lab.ok("evaluate out/dataset/baseline/hall cdnet/dataset/baseline/hall --json").out;
    assert!((serde_json::from_str::<Value>(&alone).unwrap()["f_measure"].as_f64().unwrap() - f[0]).abs() < 1e-12);
    assert!(f[0] > 0.95 && f[1] == f[0] && f[2] == f[0] && f[3] < 0.8, "{f:?}");
    assert!((f[5] - (f[0] + f[3]) / 2.0).abs() < 1e-12, "each category counts once");

    lab.write("sweep.toml", "[[clips]]\ninput = 'cdnet'\ntrain = 20\n[sweep]\nsensitivity = [0.5]");
    lab.ok("tune sweep.toml");
    for (column, expected) in [("f_measure", f[5]), ("f_road", f[1]), ("f_=yard, east", f[3])] {
        assert!((lab.column::<f64>("sweep_tuned/trials.csv", column)[0] - expected).abs() < 1e-5, "{column}");
    }

    std::fs::remove_dir_all(lab.path("out/dataset/shadow")).unwrap();
    lab.run("evaluate out cdnet").exits(3, &["yard", "left out of the means"]);
    lab.run("evaluate out cdnet/dataset/baseline/hall").exits(1, &["a batch's results"]);
    lab.run("evaluate scores cdnet").exits(1, &["no folder for any sequence"]);
    lab.run("separate cdnet").exits(1, &["reprocs batch"]);
    lab.ok("separate cdnet/dataset/baseline/hall --train 20 --outputs masks");
    assert_eq!(lab.masks("hall_separated"), lab.masks("out/dataset/baseline/hall"));
}

#[test]
fn a_folder_of_stills_is_a_video_unless_it_is_thumbnails_or_labels() {
    let (lab, _) = Lab::with_clip();
    let stills = |folder: &str, count: u32| {
        std::fs::create_dir_all(lab.path(folder)).unwrap();
        lab.ffmpeg(&format!("-i clip.mkv -frames {count} {folder}/%d.png"));
    };
    [("in/lapse", 30), ("in/lapse/masks", 30), ("in/few", 3), ("in/videos", 12)]
        .into_iter()
        .for_each(|(folder, count)| stills(folder, count));
    lab.write("in/videos/clip.mkv", lab.bytes("clip.mkv"));
    lab.run("batch in -o out --outputs masks").exits(0, &["passed over: 45"]);
    assert_eq!(lab.column::<String>("out/summary.csv", "video"), ["lapse", "videos/clip.mkv"]);

    lab.write("in/lapse/7.png", lab.bytes("in/lapse/30.png"));
    lab.run("batch in -o out --outputs masks").exits(3, &["lapse", "outdated", "--overwrite"]);
    lab.ok("batch in/lapse -o alone --outputs masks");
    assert_eq!(lab.masks("alone/lapse").len(), 30);
}
