//! Scoring.

use image::GrayImage;
use serde_json::Value;

use crate::kit::*;

/// Writes a picture four rows high, each of which has these levels.
fn picture(lab: &Lab, name: &str, levels: [u8; 8]) {
    lab.write(name, "");
    GrayImage::from_fn(8, 4, |x, _| [levels[x as usize]].into()).save(lab.path(name)).unwrap();
}

fn counts(run: Run) -> [u64; 5] {
    let report: Value = serde_json::from_str(&run.out).unwrap();
    ["frames", "true_positives", "false_positives", "false_negatives", "true_negatives"]
        .map(|key| report[key].as_u64().unwrap())
}

fn cdnet() -> Lab {
    let lab = Lab::new();
    for frame in 1..=4 {
        picture(&lab, &format!("masks/bin{frame:06}.png"), [255, 255, 0, 255, 0, 255, 255, 0]);
        picture(&lab, &format!("road/groundtruth/gt{frame:06}.png"), [255, 255, 255, 50, 0, 85, 170, 0]);
    }
    lab
}

#[test]
fn the_seven_measures_follow_cdnets_labels() {
    let lab = cdnet();
    assert_eq!(counts(lab.ok("evaluate masks road --json")), [4, 32, 16, 16, 32]);
    let table = lab.ok("evaluate masks road/groundtruth -o drawn").out;
    let values: Vec<&str> = table.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(values, ["0.6667", "0.6667", "0.3333", "0.3333", "33.3333", "0.6667", "0.6667"]);

    let drawn = image::open(lab.path("drawn/errors/000002.png")).unwrap().into_rgb8();
    assert_eq!([0, 2, 3, 4, 5].map(|x| drawn[(x, 0)].0), [[255; 3], [40, 130, 255], [235, 60, 40], [0; 3], [90; 3]]);
}

#[test]
fn the_temporal_and_spatial_regions_of_interest_are_obeyed() {
    let lab = cdnet();
    lab.write("road/temporalROI.txt", "\u{feff}2 3\r\n");
    picture(&lab, "road/ROI.bmp", [0, 255, 255, 255, 255, 255, 255, 0]);
    for truth in ["road", "road/groundtruth"] {
        assert_eq!(counts(lab.ok(&format!("evaluate masks {truth} --json"))), [2, 8, 8, 8, 8]);
    }
}

#[test]
fn truth_may_be_a_video_or_a_few_frames_and_masks_may_be_a_video() {
    let (lab, truth) = Lab::with_clip();
    lab.write("truth.raw", truth.concat());
    lab.ffmpeg("-f rawvideo -pix_fmt gray -s 160x120 -i truth.raw -c:v ffv1 truth.mkv");
    lab.ok("separate clip.mkv --start 6 --train 15 --outputs masks,mask-video -o out");
    let run = lab.ok("evaluate out truth.mkv --json").exits(0, &["5 of its labelled frames have no mask"]);
    let f = serde_json::from_str::<Value>(&run.out).unwrap()["f_measure"].as_f64().unwrap();
    assert!((f - lab.f_measure("out", &truth[5..], 0..55)).abs() < 1e-12);
    assert_eq!(counts(lab.ok("evaluate out/masks.mkv truth.mkv --json")), counts(run));

    lab.run("evaluate truth.mkv out/masks").exits(1, &["masks first"]);
    lab.run("evaluate clip.mkv truth.mkv").exits(1, &["clip.mkv", "not a black and white mask"]);

    lab.write("few/notes.txt", "");
    GrayImage::from_raw(160, 120, truth[40].clone()).unwrap().save(lab.path("few/cam2_frame41.png")).unwrap();
    let [frames, hits, ..] = counts(lab.ok("evaluate out few --json"));
    assert!(frames == 1 && hits > 1240);
}

#[test]
fn truth_that_cannot_be_matched_is_refused_with_the_cause() {
    let lab = cdnet();
    picture(&lab, "zero/0.png", [255; 8]);
    lab.run("evaluate masks zero").exits(1, &["0.png", "counted from 0"]);
    assert_eq!(counts(lab.ok("evaluate masks zero --truth-offset 1 --json"))[0], 1);
    assert_eq!(counts(lab.ok("evaluate masks road --truth-offset -3 --json"))[0], 1);
    picture(&lab, "late/99.png", [255; 8]);
    lab.run("evaluate masks late").exits(1, &["late", "same number"]);
}

#[test]
fn a_codecs_residue_is_no_foreground_and_sixteen_bits_are_no_obstacle() {
    let lab = cdnet();
    let film = |name: &str, levels: [u8; 2]| {
        lab.write("levels.raw", levels.map(|level| [level; 32]).concat());
        lab.ffmpeg(&format!("-f rawvideo -pix_fmt gray -s 8x4 -i levels.raw -c:v ffv1 {name}"));
    };
    film("residue.mkv", [1, 255]);
    assert_eq!(counts(lab.ok("evaluate residue.mkv residue.mkv --json")), [2, 32, 0, 0, 32]);

    image::ImageBuffer::from_pixel(8, 4, image::Luma([255u16])).save(lab.path("deep1.png")).unwrap();
    assert_eq!(counts(lab.ok("evaluate masks deep1.png --json")), [1, 20, 0, 12, 0]);
}

#[test]
fn a_palette_and_object_numbers_mean_what_white_means() {
    let (lab, truth) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 --outputs masks -o out");
    let save = |folder: &str, object: fn(usize) -> u8, void: u8, palette: &[u8]| {
        for (index, labels) in truth.iter().enumerate() {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, 160, 120);
            if !palette.is_empty() {
                encoder.set_color(png::ColorType::Indexed);
                encoder.set_palette(palette);
            }
            let level = |(at, &label): (usize, &u8)| match label {
                255 if at / 160 == 30 => void,
                255 => object(index),
                _ => 0,
            };
            let levels: Vec<u8> = labels.iter().enumerate().map(level).collect();
            encoder.write_header().unwrap().write_image_data(&levels).unwrap();
            lab.write(&format!("{folder}/{}.png", index + 1), file);
        }
        counts(lab.ok(&format!("evaluate out {folder} --json")))
    };
    let white = save("white", |_| 255, 170, &[]);
    assert_eq!(save("numbers", |frame| 1 + 2 * (frame.max(20) as u8 - 20), 255, &[]), white);
    assert_eq!(save("voc", |frame| 1 + frame as u8 % 2, 3, &[0, 0, 0, 128, 0, 0, 128, 128, 128, 224, 224, 192]), white);
    lab.ffmpeg("-i numbers/%d.png -c:v ffv1 numbers.mkv");
    assert_eq!(counts(lab.ok("evaluate out numbers.mkv --json")), white);
    assert_eq!(counts(lab.ok("evaluate numbers white --json"))[2..4], [0, 0]);
}

#[test]
fn truth_without_foreground_gets_a_warning_and_ranks_nothing() {
    let (lab, _) = Lab::with_clip();
    lab.ffmpeg("-i clip.mkv -vf format=gray,lut=c0=0 -c:v ffv1 empty.mkv");
    lab.shell("reprocs separate clip.mkv -o out; reprocs evaluate out empty.mkv").exits(0, &["any foreground"]);
    lab.write("sweep.toml", "[[clips]]\ninput = 'clip.mkv'\ntruth = 'empty.mkv'\n[sweep]\nsensitivity = [0, 1]");
    lab.run("tune sweep.toml").exits(0, &["any foreground", "by eye"]);
    assert!(!lab.path("sweep_tuned/best.toml").exists());
}
