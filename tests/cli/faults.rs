//! Bad input: a quick, clear message and the right exit code.

use crate::kit::*;

#[test]
fn what_is_not_a_video_is_refused_and_leaves_no_folder() {
    let lab = Lab::new();
    lab.write("notes.mp4", "minutes of the meeting\n".repeat(99));
    lab.write("empty.mp4", "");
    lab.write("folder/notes.txt", "");
    for name in ["notes.mp4", "empty.mp4", "absent.mp4", "folder"] {
        lab.run(&format!("separate {name} -o new/out")).exits(1, &[name]);
        assert!(!lab.path("new").exists());
    }
}

#[test]
fn training_longer_than_the_clip_names_both_lengths() {
    let (lab, _) = Lab::with_clip();
    lab.run("separate clip.mkv --train 500").exits(1, &["500", "60"]);
    lab.run("separate clip.mkv --train 9s").exits(1, &["9s", "2.40s"]);
    lab.ok("separate clip.mkv --train 2.4s");
}

#[test]
fn a_frame_past_the_size_limit_is_refused() {
    let lab = Lab::new();
    lab.write("wide.y4m", [&b"YUV4MPEG2 W20000 H2 F25:1 Cmono\nFRAME\n"[..], &[0; 40_000]].concat());
    lab.run("separate wide.y4m").exits(1, &["20000 x 2", "16384"]);
}

#[test]
fn black_frozen_and_tiny_videos_give_empty_masks() {
    let lab = Lab::new();
    for (source, frames) in [
        ("color=black:s=64x48", 30),
        ("smptebars=s=64x48", 30),
        ("testsrc=s=64x48", 1),
        ("color=red:s=2x2", 30),
        ("color=white:s=2x2,format=gray,crop=1:1", 9),
    ] {
        lab.ffmpeg(&format!("-f lavfi -i {source} -frames:v {frames} -c:v ffv1 plain.mkv"));
        lab.ok("separate plain.mkv -o out --overwrite");
        let masks = lab.masks("out");
        assert!(masks.len() == frames && masks.iter().flatten().all(|&pixel| pixel == 0), "{source}");
        assert!(!lab.text("out/frames.csv").contains("NaN") && !lab.text("out/report.json").contains("null"));
    }
}

#[test]
fn what_claims_to_be_huge_is_refused_with_the_limit() {
    let (lab, _) = Lab::with_clip();
    lab.write("huge.y4m", "YUV4MPEG2 W20000 H20000 F25:1 Ip A1:1 C420jpeg\nFRAME\n");
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, 20_000, 20_000);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header().unwrap().write_image_data(&vec![0; 50_000_000]).unwrap();
    lab.write("stills/1.png", png);
    for input in ["huge.y4m", "stills", "stills/1.png", "clip.mkv --roi stills/1.png"] {
        lab.run(&format!("separate {input}")).exits(1, &["16384"]);
    }

    let nested =
        format!("{{'descr': {}{}, 'fortran_order': False, 'shape': (2, 2)}}\n", "[".repeat(40), "]".repeat(40));
    lab.write("nested.npy", [b"\x93NUMPY\x01\0", &(nested.len() as u16).to_le_bytes()[..], nested.as_bytes()].concat());
    lab.write("long.npy", b"\x93NUMPY\x02\0\xf0\xff\xff\xff{'descr'");
    for command in ["decompose", "separate", "inspect"] {
        lab.run(&format!("{command} nested.npy")).exits(1, &["limit of 8"]);
        lab.run(&format!("{command} long.npy")).exits(1, &["limit is 10000"]);
    }

    lab.ok("train clip.mkv");
    let mut small = zip::ZipArchive::new(std::fs::File::open(lab.path("clip.npz")).unwrap()).unwrap();
    let mut large = zip::ZipWriter::new(std::fs::File::create(lab.path("large.npz")).unwrap());
    for index in 0..small.len() {
        let entry = small.by_index(index).unwrap();
        if entry.name().unwrap() != "basis.npy" {
            large.raw_copy_file(entry).unwrap();
        }
    }
    large.start_file("basis.npy", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut large, &vec![0; 20_000_000]).unwrap();
    large.finish().unwrap();
    lab.run("separate clip.mkv --model large.npz").exits(1, &["large.npz", "limit"]);
}

#[test]
fn a_url_is_told_from_a_missing_file_and_its_password_is_not_repeated() {
    for command in ["separate", "train", "batch", "decompose"] {
        let run = Lab::new().run(&format!("{command} rtsp://me:secret@127.0.0.1/live")).exits(1, &["is a URL"]);
        assert!(!run.err.contains("secret"));
    }
}
