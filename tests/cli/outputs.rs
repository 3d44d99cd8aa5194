//! The controls on what counts as foreground, and the outputs beyond the default ones.

use crate::kit::*;
use crate::paint::{OBJECT, Shot, lit, mix, step};

fn area(lab: &Lab, folder: &str) -> usize {
    lab.masks(folder).iter().flatten().filter(|&&pixel| pixel > 0).count()
}

#[test]
fn a_region_of_interest_and_ignored_rectangles_trim_the_masks() {
    let (lab, mut truth) = Lab::with_clip();
    image::GrayImage::from_fn(160, 120, |x, _| [255 * u8::from(x < 80)].into()).save(lab.path("roi.png")).unwrap();
    lab.ok("separate clip.mkv --train 20 --roi roi.png --set ignore=[0,0,1,0.25] -o out");
    truth
        .iter_mut()
        .flat_map(|labels| labels.iter_mut().enumerate())
        .for_each(|(at, label)| *label *= u8::from(at % 160 < 80 && at / 160 >= 30));
    assert!(lab.f_measure("out", &truth, 0..60) > 0.97);

    image::GrayImage::new(10, 10).save(lab.path("small.png")).unwrap();
    lab.run("separate clip.mkv --roi small.png").exits(1, &["small.png", "10 x 10", "160 x 120"]);
    lab.run("separate clip.mkv --roi out/plate.png").exits(1, &["plate.png", "black and white"]);
    lab.run("separate clip.mkv --set ignore=[[10,10,50,20]]").exits(2, &["ignore", "shares"]);
}

#[test]
fn objects_below_the_smallest_size_are_dropped() {
    // The block is a fifteenth of the frame.
    let (lab, truth) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 --set min_object_area=0.05 -o kept");
    lab.ok("separate clip.mkv --train 20 --set min_object_area=0.08 -o dropped");
    assert!(lab.f_measure("kept", &truth, 0..60) > 0.97 && area(&lab, "dropped") == 0);
}

#[test]
fn more_sensitivity_finds_fainter_objects() {
    let lab = Lab::new();
    lab.film("clip.mp4", 50, 1.5, H264, |time| {
        let ghostly = |shot: Shot, (row, gain): (u8, &f32)| {
            with_block(shot, [5.0 * (time - 25.0), 3.0 + 20.0 * f32::from(row)], [24.0, 14.0], |_, _| {
                lit([120.0; 3], *gain)
            })
        };
        (0..).zip(&[1.05, 1.09, 1.14, 1.22, 1.35, 1.6]).fold(Shot::new(SIZE, |_, _| [120.0; 3]), ghostly)
    });
    let areas = ["0", "0.5", "1"].map(|value| {
        lab.ok(&format!("separate clip.mp4 --train 20 --outputs masks --set sensitivity={value} -o {value}"));
        area(&lab, value)
    });
    assert!(0 < areas[0] && areas[0] < areas[1] && areas[1] < areas[2], "{areas:?}");
}

#[test]
fn overlay_alpha_mask_video_and_objects_agree_with_the_masks() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 --outputs masks,overlay,alpha,mask-video,objects -o out");
    let masks = lab.masks("out");
    assert!(lab.ffmpeg("-i out/masks.mkv -f rawvideo -pix_fmt gray -") == masks.concat());
    // Each keyframe costs memory until the file ends.
    assert_eq!(lab.probe("out/masks.mkv", "packet=flags").iter().filter(|flags| flags.contains('K')).count(), 1);
    let alpha = lab.ffmpeg("-i out/alpha.mov -f rawvideo -pix_fmt rgba -");
    assert!(
        alpha.len() == 4 * masks.concat().len()
            && alpha.chunks(4).zip(masks.concat()).all(|(pixel, mask)| pixel[3].abs_diff(mask) <= 129)
    );

    let (source, overlay) = (&lab.frames("clip.mkv", SIZE)[40], &lab.frames("out/overlay.mp4", SIZE)[40]);
    let redder = |x: usize, y: usize| i32::from(overlay[3 * (y * 160 + x)]) - i32::from(source[3 * (y * 160 + x)]);
    assert!(redder(78, 40) > 60 && redder(20, 100).abs() < 12);

    let table = lab.text("out/objects.csv");
    assert!(table.starts_with("frame,time,object,left,top,width,height,area,centroid_x,centroid_y\n21,"));
    let row: Vec<f64> = table.lines().nth(21).unwrap().split(',').map(|field| field.parse().unwrap()).collect();
    let expected = [
        (41.0, 0.0),
        (1.6, 0.0),
        (1.0, 0.0),
        (62.0, 1.0),
        (20.0, 1.0),
        (32.0, 2.0),
        (40.0, 2.0),
        (1280.0, 50.0),
        (77.5, 0.5),
        (39.5, 0.5),
    ];
    assert!(row.iter().zip(expected).all(|(found, (value, slack))| (found - value).abs() <= slack), "{row:?}");
}

#[test]
fn alpha_is_soft_where_an_edge_is_blurred_and_has_the_objects_colour_there() {
    let (lab, coat) = (Lab::new(), [200.0, 40.0, 40.0]);
    let opacity = |x: f32, y: f32| step(27.0, 21.0, (x - 80.0).hypot(y - 60.0));
    lab.film("clip.mkv", 26, 1.0, "-c:v ffv1", |time| {
        Shot::new(SIZE, |x, y| mix(wall(x, y), coat, opacity(x, y) * f32::from(time >= 20.0)))
    });
    lab.ok("separate clip.mkv --train 20 --outputs alpha --set ignore=[0,0,0.5,0.5] -o out");
    let frames = lab.ffmpeg("-i out/alpha.mov -f rawvideo -pix_fmt rgba -");
    let (mut soft, mut one_bit, mut fringe) = (0.0, 0.0, Vec::new());
    for (at, pixel) in frames[25 * 4 * 160 * 120..].chunks(4).enumerate() {
        let (x, y, found) = ((at % 160) as f32, (at / 160) as f32, f32::from(pixel[3]) / 255.0);
        if x < 80.0 && y < 60.0 {
            assert_eq!(pixel[3], 0, "at {x}, {y}, which is ignored");
            continue;
        }
        soft += (found - opacity(x, y)).abs();
        one_bit += (opacity(x, y).round() - opacity(x, y)).abs();
        fringe.extend((0.3..0.7).contains(&found).then_some(f32::from(pixel[1]) - coat[1]));
    }
    assert!(soft < one_bit, "the matte is off by {soft}, and a perfect mask by {one_bit}");
    // Left in, the wall would add about 50 levels of green.
    assert!(fringe.len() > 50 && (fringe.iter().sum::<f32>() / fringe.len() as f32).abs() < 20.0);
}

#[test]
fn at_lossless_quality_the_exact_split_is_the_source_pixel_for_pixel() {
    let (lab, truth) = Lab::with_clip();
    lab.ffmpeg(&format!("-i clip.mkv {H264} clip.mp4"));
    lab.ok("separate clip.mp4 --train 20 --set quality=100 --set background=exact -o out");
    let luma = |video: &str| lab.ffmpeg(&format!("-i {video} -vf extractplanes=y -f rawvideo -"));
    let (source, background, foreground, masks) =
        (luma("clip.mp4"), luma("out/background.mp4"), luma("out/foreground.mp4"), lab.masks("out").concat());
    assert!((0..source.len()).all(|at| source[at] == if masks[at] > 0 { foreground[at] } else { background[at] }));
    assert!(
        (0..source.len())
            .filter(|&at| truth[at / 19200][at % 19200] == OBJECT)
            .all(|at| background[at] > 60 || masks[at] == 0)
    );

    lab.ok("separate clip.mp4 --train 20 --set quality=20 --set background=exact -o rough");
    assert!(10 * lab.bytes("rough/background.mp4").len() < lab.bytes("out/background.mp4").len());
}

#[test]
fn unsuitable_footage_gets_a_warning_and_suitable_footage_none() {
    let (lab, _) = Lab::with_clip();
    assert!(!lab.ok("separate clip.mkv").err.contains("warning"));
    lab.film("crowd.mp4", 300, 1.5, H264, |time| {
        with_block(Shot::new(SIZE, wall), [(9.0 * (time - 35.0)).min(20.0), 0.0], [84.0, 120.0], cloth)
    });
    lab.run("separate crowd.mp4 --train 20").exits(0, &["warning", "is foreground"]);
}

#[test]
fn alpha_and_the_plate_show_the_colours_that_a_player_shows() {
    let lab = Lab::new();
    let (green, size) = ([32.0, 192.0, 48.0], (1280, 16));
    let stage = |time: f32| {
        with_block(Shot::new(size, |_, _| green), [0.0; 2], [64.0 * f32::from(time > 8.0), 16.0], |_, _| {
            [200.0, 40.0, 40.0]
        })
    };
    let is_near =
        |pixel: &[u8], colour: [f32; 3]| pixel.iter().zip(colour).all(|(&a, b)| (f32::from(a) - b).abs() < 5.0);
    for tag in ["unknown", "bt709"] {
        let encoding = format!("-vf scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace={tag} {H264}");
        lab.film("hd.mp4", 10, 0.0, &encoding, stage);
        lab.ok("separate hd.mp4 --train 8 --outputs alpha -o out --overwrite");
        assert!(is_near(&lab.frames("out/plate.png", size)[0][900..], green), "{tag}");
    }
    assert!(is_near(&lab.frames("out/alpha.mov", size)[9][3 * (8 * 1280 + 30)..], [200.0, 40.0, 40.0]));
}
