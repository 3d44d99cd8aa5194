//! No decision about the background is final.

use crate::kit::*;
use crate::paint::{Rgb, SHADOW, Shot, lit, mix, noise, step};

/// The wall at a place given in 160ths of the frame's width, some seconds after an upset began.
type Upset = fn(f32, f32, f32) -> Rgb;

fn blurred(x: f32, y: f32, reach: f32) -> Rgb {
    let around = [(-1.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0), (0.4, 0.4), (-0.4, -0.4)];
    let sum = around.map(|(across, down)| wall(x + reach * across, y + reach * down));
    [0, 1, 2].map(|channel| sum.iter().map(|colour| colour[channel]).sum::<f32>() / 6.0)
}

/// Stages the upset from the third second, at three sizes and rates. Ten seconds after it is `over` the scene must be
/// clear, and someone who then walks in must be found.
#[track_caller]
fn recovers(over: f32, upset: Upset) {
    for (width, rate) in [(160, 25.0), (320, 8.0), (480, 2.0)] {
        let (lab, scale, frame) = (Lab::new(), width as f32 / 160.0, |seconds: f32| (seconds * rate) as usize);
        let (clear, entry, end) = (13.0 + over, 14.0 + over, 16.0 + over);
        let truth = lab.film("clip.mp4", frame(end) as u32, 2.0, H264, |number| {
            let time = number / rate;
            let scene = |x: f32, y: f32| if time < 3.0 { wall(x, y) } else { upset(x, y, time - 3.0) };
            let shot = Shot::new((width, width * 3 / 4), |x, y| scene(x / scale, y / scale));
            let corner = [if time < entry { -99.0 } else { 50.0 * (time - entry) }, 40.0];
            with_block(shot, corner.map(|at| at * scale), [22.0 * scale, 40.0 * scale], |x, y| lit(cloth(x, y), 0.6))
        });
        lab.ok(&format!("separate clip.mp4 --fps {rate} --train 3s --outputs masks -o out"));
        let masks = &lab.masks("out")[frame(clear)..frame(entry)];
        let marked =
            masks.iter().flatten().filter(|&&pixel| pixel > 0).count() as f32 / (masks.len() * masks[0].len()) as f32;
        let f = lab.f_measure("out", &truth, frame(entry)..frame(end));
        assert!(marked < 1e-3 && f > 0.9, "{marked:.4} is marked and F is {f:.3}, {width} wide at {rate} a second");
    }
}

#[test]
fn it_recovers_from_a_hand_over_the_lens() {
    recovers(4.0, |x, y, time| {
        let reach = 400.0 * time.min(4.0 - time);
        mix(
            lit([70.0, 35.0, 30.0], 0.7 + 0.6 * noise(1, (x - reach.min(200.0)) / 50.0, y / 50.0)),
            wall(x, y),
            step(reach - 20.0, reach, x),
        )
    });
}

#[test]
fn it_recovers_from_a_flash_and_a_loss_of_signal() {
    recovers(4.0, |x, y, time| match time {
        ..0.2 => lit(wall(x, y), 3.0),
        1.0..4.0 => [0.0, 0.0, 200.0],
        _ => wall(x, y),
    });
}

#[test]
fn it_recovers_from_a_new_white_balance() {
    recovers(0.0, |x, y, _| {
        let [red, green, blue] = wall(x, y);
        [1.35 * red, green, 0.6 * blue]
    });
}

#[test]
fn it_recovers_from_a_lens_that_mists_and_stays_so() {
    recovers(1.0, |x, y, time| {
        let mist = time.min(1.0) * (0.3 + 0.4 * noise(1, x / 40.0, y / 40.0));
        mix(blurred(x, y, 5.0 * mist), [200.0; 3], mist)
    });
}

#[test]
fn it_recovers_from_a_lamp_that_lights_one_corner() {
    recovers(0.0, |x, y, _| lit(wall(x, y), 1.0 + 0.6 * step(55.0, 35.0, (x - 130.0).hypot(y - 20.0))));
}

#[test]
fn it_recovers_from_a_camera_that_is_slowly_turned() {
    recovers(3.0, |x, y, time| wall(x + 15.0 * time.min(3.0), y + 4.0 * time.min(3.0)));
}

#[test]
fn an_absorbed_object_is_found_as_soon_as_it_moves_and_leaves_no_ghost() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 260, 2.0, H264, |time| {
        let left = (4.0 * (time - 40.0)).min(30.0) + (time - 180.0).max(0.0);
        with_block(Shot::new(SIZE, wall), [left, 40.0], [40.0, 30.0], cloth)
    });
    lab.ok("separate clip.mp4 --train 25 --set absorb_after=3s -o out");
    assert!(lab.masks("out")[140..180].iter().flatten().all(|&pixel| pixel == 0));
    let f = lab.f_measure("out", &truth, 192..240);
    assert!(f > 0.97, "F is {f:.3}");
    let decibels = psnr(&lab.frames("out/background.mp4", SIZE)[192], &Shot::new(SIZE, wall).exposed(0, 0.0));
    assert!(decibels > 32.0, "the background is {decibels:.1} dB from the empty scene");
}

#[test]
fn a_saved_model_keeps_what_an_absorbed_object_hides_and_the_earlier_views() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 400, 2.0, H264, |time| {
        let left = (4.0 * (time - 40.0)).min(30.0) + (time - 340.0).max(0.0);
        match time {
            170.0..300.0 => Shot::new(SIZE, |x, y| wall(y + 500.0, x)),
            _ => with_block(Shot::new(SIZE, wall), [left, 40.0], [40.0, 30.0], cloth),
        }
    });
    lab.ffmpeg("-i clip.mp4 -frames 290 -c copy before.nut");
    lab.ok("watch before.nut -o camera --train 25 --set absorb_after=3s --outputs events");
    lab.ok("separate clip.mp4 --start 291 --model camera/model.npz --outputs masks -o out");
    let f = lab.f_measure("out", &truth[290..], 62..110);
    assert!(lab.text("out/frames.csv").contains("restored") && f > 0.97, "F is {f:.3}");
}

#[test]
fn a_box_that_fills_a_panel_stays_while_a_shadow_crosses_it() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 250, 2.0, H264, |time| {
        let mut shot =
            with_block(Shot::new(SIZE, wall), [69.0, if time < 40.0 { 999.0 } else { 43.0 }], [23.0, 25.0], |_, _| {
                [150.0, 100.0, 60.0]
            });
        let labels = shot.labels.clone();
        let depth = |x: f32, y: f32| step(1.2, 0.6, ((x - 1.5 * (time - 80.0)) / 18.0).hypot((y - 55.0) / 35.0));
        shot.paint([0.0, 0.0, 160.0, 120.0], SHADOW, |x, y, ground| (lit(ground, 0.7), depth(x, y)));
        Shot { labels, ..shot }
    });
    lab.ok("separate clip.mp4 --train 30 --outputs masks -o out");
    let f = lab.f_measure("out", &truth, 200..250);
    assert!(f > 0.95, "F is {f:.3}");
}

#[test]
fn someone_who_stands_through_a_switch_to_infrared_stays_foreground() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 220, 2.0, H264, |time| {
        let shot = with_block(Shot::new(SIZE, wall), [(5.0 * (time - 40.0)).min(60.0), 30.0], [26.0, 60.0], cloth);
        let lamp = |x: f32, y: f32| 1.2 - (x - 80.0).hypot(y - 60.0) / 130.0;
        shot.map(
            |x, y, [red, green, blue]| {
                if time < 90.0 { [red, green, blue] } else { [(0.2 * red + 0.8 * blue) * lamp(x, y); 3] }
            },
        )
    });
    lab.ok("separate clip.mp4 --train 30 --outputs masks -o out");
    let f = lab.f_measure("out", &truth, 85..220);
    assert!(lab.text("out/frames.csv").contains("retrained") && f > 0.95, "F is {f:.3}");
}

#[test]
fn someone_who_comes_to_fill_most_of_the_frame_is_no_new_view() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 260, 2.0, H264, |time| {
        let width = (5.0 * (time - 40.0).min(250.0 - time)).clamp(0.0, 138.0);
        with_block(
            Shot::new(SIZE, wall),
            [80.0 - width / 2.0 + 3.0 * (time / 8.0).sin(), 0.0],
            [width, 120.0],
            |x, y| cloth(x / 3.0, y / 6.0),
        )
    });
    lab.ok("separate clip.mp4 --train 30 --outputs masks -o out");
    let f = lab.f_measure("out", &truth, 30..260);
    assert!(lab.json("out/report.json")["resets"] == 0 && f > 0.97, "F is {f:.3}");
}

#[test]
fn a_cable_that_comes_to_sway_in_view_is_learnt() {
    let lab = Lab::new();
    lab.film("clip.mp4", 250, 2.0, H264, |time| {
        let off = |x: f32, y: f32| x - 60.0 - 0.4 * y - 5.0 * (time / 4.0).sin() * (y / 38.2).sin();
        Shot::new(SIZE, |x, y| mix(wall(x, y), [25.0; 3], step(2.0, 0.8, off(x, y).abs()) * f32::from(time > 50.0)))
    });
    lab.ok("separate clip.mp4 --train 40 --outputs masks -o out");
    let marked = lab.masks("out")[175..].iter().flatten().filter(|&&pixel| pixel > 0).count();
    assert!(marked < 75 * 20, "{} pixels a frame", marked / 75);
}
