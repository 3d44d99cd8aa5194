//! A camera that moves.

use crate::kit::*;
use crate::paint::{Rgb, Shot, lit, mix, noise};

const WIDE: (usize, usize) = (240, 160);

/// The view's centre on the wall, its roll in radians, and its zoom.
type Pose = [f32; 4];

/// The wall with soft edges, so that a view between pixels is not aliased.
fn soft_wall(x: f32, y: f32) -> Rgb {
    let row = |y: f32| mix(wall(x.floor(), y), wall(x.floor() + 1.0, y), x - x.floor());
    mix(row(y.floor()), row(y.floor() + 1.0), y - y.floor())
}

fn view([left, top, roll, zoom]: Pose, scene: impl Fn(f32, f32) -> Rgb) -> Shot {
    let (sine, cosine) = roll.sin_cos();
    Shot::new(WIDE, |x, y| {
        let (x, y) = ((x - 120.0) / zoom, (y - 80.0) / zoom);
        scene(left + cosine * x - sine * y, top + sine * x + cosine * y)
    })
}

/// Someone wanders in the middle of the frame from frame 60 on.
fn with_walker(shot: Shot, time: f32) -> Shot {
    let corner =
        [if time < 60.0 { -99.0 } else { 105.0 + 45.0 * (time / 12.0).sin() }, 55.0 + 20.0 * (time / 19.0).cos()];
    with_block(shot, corner, [26.0, 44.0], |x, y| lit(cloth(x, y), 0.7))
}

#[track_caller]
fn follows(path: impl Fn(f32) -> Pose) -> Lab {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 240, 1.5, H264, |time| with_walker(view(path(time), soft_wall), time));
    let run = lab.ok("separate clip.mp4 --train 50 -o out");
    let f = lab.f_measure("out", &truth, 0..240);
    assert!(
        f > 0.95 && !run.err.contains("warning") && lab.json("out/report.json")["resets"] == 0,
        "F is {f:.3}: {}",
        run.err
    );
    for (time, frame) in lab.frames("out/background.mp4", WIDE).iter().enumerate().step_by(20) {
        let decibels = psnr(frame, &view(path(time as f32), soft_wall).exposed(0, 0.0));
        assert!(decibels > 30.0, "background {time} is {decibels:.1} dB from the empty shot");
    }
    lab
}

fn hand_held(time: f32) -> Pose {
    let wave = |rate: f32| (rate * time).sin() + 0.08 * (11.0 * rate * time).sin();
    [300.0 + 16.0 * wave(0.05), 200.0 + 9.0 * wave(0.037), 0.05 * wave(0.043), 1.0 + 0.04 * wave(0.029)]
}

fn plate_size(lab: &Lab) -> (u32, u32) {
    image::image_dimensions(lab.path("out/plate.png")).unwrap()
}

#[test]
fn a_hand_held_camera_is_followed_and_its_motion_is_logged() {
    let lab = follows(hand_held);
    let [x, roll, zoom] =
        ["camera_x", "camera_roll", "camera_zoom"].map(|name| lab.column::<f32>("out/frames.csv", name));
    for time in 1..240 {
        let (before, now) = (hand_held(time as f32 - 1.0), hand_held(time as f32));
        assert!((x[time] - (now[0] - before[0])).abs() < 0.35, "frame {time} went {} to the right", x[time]);
        assert!(
            (roll[time] - (now[2] - before[2]).to_degrees()).abs() < 0.15
                && (zoom[time] - now[3] / before[3]).abs() < 3e-3
        );
    }
}

#[test]
fn the_matte_of_a_moving_camera_lies_on_its_mask_and_what_is_ignored_stays_in_the_frame() {
    let lab = Lab::new();
    lab.film("clip.mp4", 90, 1.5, H264, |time| with_walker(view(hand_held(time), soft_wall), time));
    lab.ok("separate clip.mp4 --train 50 --outputs masks,alpha --set ignore=[0,0,1,0.5] -o out");
    let (masks, opacity) =
        (lab.masks("out").concat(), lab.ffmpeg("-i out/alpha.mov -vf alphaextract -pix_fmt gray -f rawvideo -"));
    let area = masks.iter().filter(|&&mask| mask > 0).count();
    let wrong = masks.iter().zip(&opacity).filter(|(mask, opacity)| mask.abs_diff(**opacity) > 200).count();
    assert!(area > 4000 && 100 * wrong < area, "{wrong} of {area}");
    assert!(opacity.chunks(240 * 160).all(|frame| frame[..240 * 80].iter().all(|&level| level < 3)));
}

#[test]
fn a_pan_raises_no_alarm_and_gives_a_panorama() {
    let lab = follows(|time| [300.0 + 2.0 * time, 200.0, 0.0, 1.0]);
    let (width, height) = plate_size(&lab);
    assert!(width.abs_diff(240 + 478) < 30 && height.abs_diff(160) < 12, "{width} x {height}");
}

#[test]
fn a_zoom_is_followed_in_and_out() {
    follows(|time| [300.0, 200.0, 0.0, (0.5 * ((time - 50.0).max(0.0) / 35.0).sin()).exp()]);
}

#[test]
fn a_camera_that_comes_to_rest_is_still_again_and_one_that_only_sways_has_no_panorama() {
    let lab = follows(|time| [300.0 + 6.3 * (time.clamp(70.0, 120.0) / 4.0).sin(), 200.0, 0.0, 1.0]);
    let x: Vec<f32> = lab.column("out/frames.csv", "camera_x");
    // Frame 71 is half a pixel from rest, which counts as still.
    assert!(x[..70].iter().chain(&x[205..]).all(|&x| x == 0.0) && x[72..120].iter().all(|&x| x != 0.0));
    assert_eq!(plate_size(&lab), (240, 160));
}

#[test]
fn what_was_left_while_the_camera_looked_away_is_found_also_from_a_saved_model() {
    let (lab, left) = (Lab::new(), |time: f32| (3.0 * (time - 30.0).min(270.0 - time)).max(0.0));
    let truth = lab.film("clip.mp4", 290, 1.5, H264, |time| {
        let shot = view([300.0 + left(time), 200.0, 0.0, 1.0], soft_wall);
        with_block(shot, [if time < 150.0 { -99.0 } else { 60.0 - left(time) }, 60.0], [40.0, 40.0], cloth)
    });
    lab.ok("separate clip.mp4 --train 20 --outputs masks -o streamed");
    assert!(lab.f_measure("streamed", &truth, 0..290) > 0.93);
    lab.ok("train clip.mp4 --train 150 -o turned.npz");
    lab.ok("separate clip.mp4 --start 151 --model turned.npz --outputs masks -o saved");
    assert!(lab.f_measure("saved", &truth[150..], 0..140) > 0.93);
}

#[test]
fn parallax_gets_a_warning_that_names_its_stretch_and_water_gets_none() {
    let lab = Lab::new();
    lab.film("walk.mp4", 250, 1.5, H264, |time| {
        let gone = time.clamp(100.0, 200.0) - 100.0;
        Shot::new(WIDE, |x, y| soft_wall(x + gone * [0.5, 2.0, 1.0, 3.0][y as usize / 20 % 4], y))
    });
    let warning =
        lab.run("separate walk.mp4 --train 50 --outputs masks").exits(0, &["cannot be followed in frames 1"]).err;
    assert!(warning.contains("(4.") || warning.contains("(5."), "{warning}");

    lab.film("lake.mp4", 200, 1.5, H264, |time| {
        let wave = |x: f32, y: f32| noise(1, (x + time) / 9.0, y / 3.0) + noise(time as u32 / 3, x / 7.0, y / 2.0);
        Shot::new(WIDE, |x, y| if y < 35.0 { wall(x, y) } else { lit([90.0, 130.0, 160.0], 0.5 + 0.5 * wave(x, y)) })
    });
    assert!(!lab.ok("separate lake.mp4 --train 50 --outputs masks -o lake").err.contains("warning"));
    assert!(lab.column::<f32>("lake/frames.csv", "camera_x").iter().all(|&x| x == 0.0));
}
