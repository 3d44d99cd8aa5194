//! Pictures as microscopes, thermal cameras and NumPy save them.

use std::fs::File;

use ndarray::{Array3, Array4};
use ndarray_npy::write_npy;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::kit::*;

#[track_caller]
fn is_separated(lab: &Lab, truth: &Truth, input: &str) {
    lab.ok(&format!("separate {input} --train 20 --outputs masks -o out --overwrite"));
    let f = lab.f_measure("out", truth, 0..60);
    assert!(f > 0.93, "{input}: F is {f:.3}");
}

fn grey(lab: &Lab) -> Vec<u8> {
    lab.ffmpeg("-i clip.mkv -f rawvideo -pix_fmt gray -")
}

#[test]
fn a_tiff_may_have_any_layout_and_its_pages_are_a_video() {
    let (lab, truth) = Lab::with_clip();
    for (pixels, layout) in [
        ("rgb24", "-t -w 64 -l 64 -c lzw"),
        ("rgb24", "-c jpeg:95 -r 16"),
        ("rgb24", "-p separate -c zip"),
        ("rgb24", "-p separate -t -w 64 -l 64"),
        ("gray", "-t -w 64 -l 64 -c jpeg:95"),
        ("gray16le", "-8 -B"),
        ("pal8", "-c packbits"),
        ("pal8", "-8 -B"),
    ] {
        lab.shell("rm -rf pages; mkdir pages").exits(0, &[]);
        let palette = if pixels == "pal8" { "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse" } else { "" };
        lab.ffmpeg(&format!("-i clip.mkv {palette} -pix_fmt {pixels} pages/%02d.tif"));
        lab.shell(&format!("tiffcp {layout} pages/* stack.tif; rm pages/*; tiffsplit stack.tif pages/")).exits(0, &[]);
        is_separated(&lab, &truth, "stack.tif");
        is_separated(&lab, &truth, "pages");
    }
    let bytes = lab.bytes("stack.tif");
    lab.write("cut.tif", &bytes[..bytes.len() * 4 / 5]);
    lab.run("separate cut.tif").exits(3, &["cut.tif", "cannot be read"]);
    lab.shell("mkdir stacks; mv stack.tif stacks; reprocs separate stacks").exits(1, &["several pages"]);
}

#[test]
fn signed_and_floating_readings_are_stretched_and_turned_upright() {
    let (lab, truth) = Lab::with_clip();
    let create = |name: &str| TiffEncoder::new(File::create(lab.path(name)).unwrap()).unwrap();
    let (mut signed, mut float) = (create("signed.tif"), create("float.tif"));
    for frame in grey(&lab).chunks(160 * 120) {
        let counts: Vec<i16> = frame.iter().map(|&level| 4 * i16::from(level) - 900).collect();
        signed.write_image::<colortype::GrayI16>(160, 120, &counts).unwrap();
        let mut page = float.new_image::<colortype::Gray32Float>(120, 160).unwrap();
        page.encoder().write_tag(Tag::Orientation, 6u16).unwrap();
        let kelvin = |at: usize| 290.0 + f32::from(frame[at % 120 * 160 + 159 - at / 120]) / 50.0;
        page.write_data(&Vec::from_iter((0..frame.len()).map(kelvin))).unwrap();
    }
    is_separated(&lab, &truth, "signed.tif");
    is_separated(&lab, &truth, "float.tif");
}

#[test]
fn an_imagej_stack_may_describe_only_its_first_page() {
    let (lab, truth) = Lab::with_clip();
    let (pixels, save) = (grey(&lab), |notes: &str, pixels: &[u8]| {
        let mut file = TiffEncoder::new(File::create(lab.path("stack.tif")).unwrap()).unwrap();
        let mut page = file.image_directory().unwrap();
        let start = page.write_data(pixels).unwrap() as u32;
        let sizes = [(Tag::ImageWidth, 160), (Tag::ImageLength, 120), (Tag::StripByteCounts, 160 * 120)];
        let kinds = [(Tag::StripOffsets, start), (Tag::BitsPerSample, 8), (Tag::PhotometricInterpretation, 1)];
        sizes.into_iter().chain(kinds).for_each(|(tag, value)| page.write_tag(tag, value).unwrap());
        page.write_tag(Tag::ImageDescription, format!("ImageJ=1.54f\nimages=60\n{notes}\n").as_str()).unwrap();
        page.finish().unwrap();
    });
    save("frames=60\nfinterval=0.1", &pixels);
    is_separated(&lab, &truth, "stack.tif");
    assert!(lab.text("out/frames.csv").contains("\n60,5.900000,"));
    save("channels=2\nframes=30", &pixels);
    lab.run("separate stack.tif").exits(1, &["hyperstack"]);
}

#[test]
fn an_array_of_frames_is_a_video() {
    let (lab, truth) = Lab::with_clip();
    let frames = Array3::from_shape_vec((60, 120, 160), grey(&lab)).unwrap();
    let colour = Array4::from_shape_vec((60, 120, 160, 3), lab.frames("clip.mkv", SIZE).concat()).unwrap();
    write_npy(lab.path("bytes.npy"), &frames).unwrap();
    write_npy(lab.path("shares.npy"), &frames.mapv(|level| f64::from(level) / 255.0)).unwrap();
    write_npy(lab.path("fortran.npy"), &frames.t().as_standard_layout().t()).unwrap();
    write_npy(lab.path("colour.npy"), &colour).unwrap();
    ["bytes.npy", "shares.npy", "fortran.npy", "colour.npy"].iter().for_each(|name| is_separated(&lab, &truth, name));
    lab.ok("inspect bytes.npy");
    lab.run("decompose bytes.npy").exits(1, &["reprocs separate"]);
}

#[test]
fn exif_orientation_turns_frames_and_the_region_of_interest() {
    let (lab, truth) = Lab::with_clip();
    lab.shell("mkdir stills").exits(0, &[]);
    lab.ffmpeg("-i clip.mkv -vf transpose=cclock -q:v 1 stills/%d.jpg");
    lab.ffmpeg(
        "-f lavfi -i color=white:s=160x120 -vf drawbox=y=100:c=black:t=fill,transpose=cclock -frames:v 1 roi.jpg",
    );
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    for name in (1..=60).map(|number| format!("stills/{number}.jpg")).chain(["roi.jpg".into()]) {
        let bytes = lab.bytes(&name);
        lab.write(&name, [&bytes[..2], exif, &bytes[2..]].concat());
    }
    is_separated(&lab, &truth, "stills --roi roi.jpg");
}
