//! What real footage does, staged one thing at a time. Every clip trains on 50 frames with default settings.

use std::ops::Range;

use crate::kit::*;
use crate::paint::{Rgb, SHADOW, Shot, hash, lit, mix, noise, step};

const FRAMES: u32 = 200;
const EVENT: f32 = 90.0;
const BODY: [f32; 2] = [22.0, 40.0];

fn path(time: f32) -> [f32; 2] {
    [68.0 + 62.0 * (time / 22.0).sin(), 40.0 + 30.0 * (time / 31.0).cos()]
}

/// Adds someone who wanders about after training.
fn with_walker(shot: Shot, time: f32, texture: impl Fn(f32, f32) -> Rgb) -> Shot {
    if time < 50.0 { shot } else { with_block(shot, path(time), BODY, texture) }
}

fn room(time: f32) -> Shot {
    with_walker(Shot::new(SIZE, wall), time, cloth)
}

fn grey(colour: Rgb) -> Rgb {
    [0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2]; 3]
}

/// Stages and separates a clip, and asserts the F-measure over the `scored` frames.
#[track_caller]
fn holds(least: f64, scored: Range<usize>, grain: f32, stage: impl Fn(f32) -> Shot) -> Lab {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", FRAMES, grain, H264, stage);
    lab.ok("separate clip.mp4 --train 50 -o out");
    let f = lab.f_measure("out", &truth, scored);
    assert!(f >= least, "F is {f:.3}");
    lab
}

#[track_caller]
fn shows_background(lab: &Lab, frames: Range<usize>, scene: impl Fn(f32, f32) -> Rgb) {
    let empty = Shot::new(SIZE, scene).exposed(0, 0.0);
    let worst =
        lab.frames("out/background.mp4", SIZE)[frames].iter().map(|frame| psnr(frame, &empty)).fold(99.0, f64::min);
    assert!(worst > 32.0, "the background is {worst:.1} dB from the empty scene");
}

fn events(lab: &Lab) -> Vec<String> {
    lab.column("out/frames.csv", "event").into_iter().filter(|event: &String| !event.is_empty()).collect()
}

#[test]
fn people_in_view_throughout_training_are_found_and_leave_no_trace() {
    let lab = holds(0.98, 0..200, 2.0, |time| {
        let one = with_block(Shot::new(SIZE, wall), path(time), BODY, cloth);
        with_block(one, path(2.0 * time + 70.0), BODY, |x, y| lit(cloth(y, x), 0.4))
    });
    shows_background(&lab, 0..200, wall);
}

#[test]
fn the_ghost_of_someone_who_stood_through_training_heals() {
    let stage = |time: f32| {
        with_block(Shot::new(SIZE, wall), [15.0 + (3.0 * (time - 60.0)).clamp(0.0, 100.0), 40.0], BODY, cloth)
    };
    shows_background(&holds(0.97, 120..200, 2.0, stage), 130..200, wall);
}

#[test]
fn a_stopped_object_stays_for_over_a_minute_and_then_as_long_as_the_setting_says() {
    let lab = Lab::new();
    let truth = lab.film("clip.mp4", 750, 2.0, H264, |time| room(time.min(70.0)));
    let foreground_at = |setting: &str| {
        lab.ok(&format!("separate clip.mp4 --fps 5 --train 50 --outputs masks -o out --overwrite {setting}"));
        // The object stops at 14 s.
        [20, 80, 149].map(|second| lab.f_measure("out", &truth, 5 * second..5 * second + 1) > 0.9)
    };
    assert_eq!(foreground_at(""), [true, true, false]);
    assert_eq!(foreground_at("--set absorb_after=30s"), [true, false, false]);
    assert_eq!(foreground_at("--set absorb_after=never"), [true, true, true]);
}

#[test]
fn a_shadow_is_in_neither_the_mask_nor_the_background() {
    let lab = holds(0.97, 50..200, 2.0, |time| {
        let (mut shot, [left, top]) = (Shot::new(SIZE, wall), path(time.min(130.0)));
        let depth = |x: f32, y: f32| step(1.15, 0.85, ((x - left - 36.0) / 26.0).hypot((y - top - 32.0) / 12.0));
        shot.paint([0.0, 0.0, 160.0, 120.0], SHADOW, |x, y, ground| {
            (lit(ground, 0.68), depth(x, y) * f32::from(time >= 50.0))
        });
        with_walker(shot, time.min(130.0), cloth)
    });
    shows_background(&lab, 50..200, wall);
}

#[test]
fn an_object_close_to_the_walls_colour_is_found() {
    let plaster = |x: f32, y: f32| lit([170.0, 165.0, 150.0], 0.95 + 0.1 * noise(1, x / 9.0, y / 9.0));
    let coat = |x: f32, y: f32| lit([176.0, 165.0, 140.0], 0.8 + 0.4 * noise(2, x / 3.0, y / 3.0));
    holds(0.93, 50..200, 1.5, |time| with_walker(Shot::new(SIZE, plaster), time, coat));
}

#[test]
fn water_and_leaves_are_background() {
    holds(0.96, 50..200, 2.0, |time| {
        let water = |x: f32, y: f32| lit([90.0, 130.0, 160.0], 0.6 + 0.8 * noise(time as u32 / 2, x / 9.0, y / 2.0));
        let sway = |x: f32, y: f32| x + 3.0 * (time / 3.0 + 9.0 * noise(1, x / 12.0, y / 12.0)).sin();
        let leaves =
            |x: f32, y: f32| mix([30.0, 70.0, 30.0], [150.0, 190.0, 110.0], noise(2, sway(x, y) / 3.0, y / 3.0));
        with_walker(Shot::new(SIZE, |x, y| if y > 60.0 { water(x, y) } else { leaves(x, y) }), time, cloth)
    });
}

#[test]
fn flickering_lamps_are_background() {
    holds(0.98, 50..200, 2.0, |time| {
        let lamp = |index: u32, x: f32, y: f32| (hash(index, time as i32, 0) - 0.5) * noise(index, x / 25.0, y / 25.0);
        room(time).map(|x, y, colour| lit(colour, 1.0 + 0.35 * (10..14).map(|index| lamp(index, x, y)).sum::<f32>()))
    });
}

#[test]
fn auto_exposure_is_followed_into_clipping() {
    holds(0.97, 50..200, 2.0, |time| {
        room(time).map(|_, _, colour| lit(colour, 1.0 + 0.45 * ((time - 60.0).max(0.0) / 12.0).sin()))
    });
}

#[test]
fn the_background_follows_a_light_switch() {
    let dimmed = |x: f32, colour: Rgb| lit([0.9 * colour[0], colour[1], 1.1 * colour[2]], 0.4 + x / 600.0);
    let lab = holds(0.98, 100..200, 2.0, |time| {
        room(time).map(|x, _, colour| if time < EVENT { colour } else { dimmed(x, colour) })
    });
    shows_background(&lab, 130..200, |x, y| dimmed(x, wall(x, y)));
}

#[test]
fn a_switch_to_infrared_is_learnt() {
    let infrared = |x: f32, y: f32, colour: Rgb| {
        [(3.0 * (colour[0] - colour[2]) + colour[1]).clamp(20.0, 240.0) * (1.1 - (x - 80.0).hypot(y - 60.0) / 170.0); 3]
    };
    holds(0.97, 160..200, 2.0, |time| {
        room(time).map(|x, y, colour| if time < EVENT { colour } else { infrared(x, y, colour) })
    });
}

#[test]
fn a_shaking_camera_is_steadied() {
    let lab = holds(0.97, 50..200, 2.0, |time| {
        let [dx, dy] = [1, 2].map(|axis| 7.0 * (hash(axis, time as i32, 0) - 0.5));
        with_walker(Shot::new(SIZE, |x, y| wall(x + dx, y + dy)), time, cloth)
    });
    assert!(events(&lab).is_empty());
}

#[test]
fn a_camera_that_is_knocked_far_retrains_and_says_so() {
    let turned = |x: f32, y: f32| wall(x + 103.0, y + 76.0);
    let lab = holds(0.96, 160..200, 2.0, |time| {
        if time < EVENT { room(time) } else { with_walker(Shot::new(SIZE, turned), time, cloth) }
    });
    assert_eq!(events(&lab), ["reset", "retrained"]);
    assert_eq!(lab.json("out/report.json")["resets"], 1);
    shows_background(&lab, 170..200, turned);
}

#[test]
fn after_a_cut_away_and_back_the_first_model_is_restored() {
    let lab = holds(0.97, 162..200, 2.0, |time| {
        if (EVENT..160.0).contains(&time) { Shot::new(SIZE, |x, y| wall(300.0 - y, x)) } else { room(time) }
    });
    assert_eq!(events(&lab), ["reset", "retrained", "restored"]);
}

#[test]
fn someone_who_fills_half_the_frame_is_no_scene_cut() {
    let lab = holds(0.98, 50..200, 2.0, |time| {
        with_block(Shot::new(SIZE, wall), [(6.0 * (time - 75.0)).min(30.0), 0.0], [96.0, 120.0], cloth)
    });
    assert!(events(&lab).is_empty());
    shows_background(&lab, 50..200, wall);
}

#[test]
fn twelve_pixel_animals_are_found_at_1080p() {
    let (lab, arena) = (Lab::new(), Shot::new((1920, 1080), |x, y| wall(x / 4.0, y / 4.0)));
    let truth = lab.film("clip.mp4", 24, 2.0, H264, |time| {
        let place = |index: u32| [100.0 + 301.0 * index as f32 + 5.0 * time, 90.0 + 173.0 * index as f32 + 3.0 * time];
        (0..if time < 12.0 { 0 } else { 6 })
            .fold(arena.clone(), |shot, index| with_block(shot, place(index), [12.0; 2], |_, _| [50.0; 3]))
    });
    lab.ok("separate clip.mp4 --train 12 --outputs masks -o out");
    let f = lab.f_measure("out", &truth, 0..24);
    assert!(f > 0.8, "F is {f:.3}");
}

#[test]
fn dark_noisy_footage_is_separated() {
    holds(0.96, 50..200, 6.0, |time| room(time).map(|_, _, colour| lit(colour, 0.25)));
}

#[test]
fn grey_footage_is_separated_even_where_an_object_is_as_plain_as_a_shadow() {
    holds(0.96, 50..200, 2.0, |time| room(time).map(|_, _, colour| grey(colour)));
    holds(0.98, 50..200, 2.0, |time| with_walker(Shot::new(SIZE, |_, _| [180.0; 3]), time, |_, _| [100.0; 3]));
}

#[test]
fn thermal_footage_is_separated() {
    let ground = |x: f32, y: f32| [60.0 + 40.0 * noise(1, x / 25.0, y / 25.0); 3];
    holds(0.98, 50..200, 3.0, |time| {
        with_walker(Shot::new(SIZE, ground), time, |x, y| [125.0 + 20.0 * noise(2, x / 9.0, y / 9.0); 3])
    });
}

#[test]
fn an_empty_scene_stays_empty_while_its_encoder_pulses() {
    let lab = Lab::new();
    lab.film("clip.mp4", FRAMES, 3.0, "-pix_fmt yuv420p -preset veryfast -crf 34 -g 30", |_| {
        Shot::new((320, 240), wall)
    });
    lab.ok("separate clip.mp4 --train 50 --outputs masks -o out");
    assert!(lab.masks("out").iter().flatten().all(|&pixel| pixel == 0));
}

#[test]
fn rain_and_a_sweeping_beam_are_background() {
    holds(0.96, 50..200, 2.0, |time| {
        let streak = |x: f32, y: f32| hash(time as u32, (x - y / 5.0) as i32, (y / 25.0) as i32) > 0.985;
        room(time).map(|x, y, colour| colour.map(|level| 0.6 * level + 70.0 * f32::from(time > EVENT && streak(x, y))))
    });
    holds(0.97, 50..200, 2.0, |time| {
        let beam = |x: f32, y: f32| (-((x - 3.0 * (time - EVENT)) / 30.0).powi(2) - ((y - 60.0) / 35.0).powi(2)).exp();
        room(time).map(|x, y, colour| lit(colour, 0.35 + 0.7 * beam(x, y)))
    });
}

#[test]
fn a_faint_animal_is_found_and_so_is_the_gap_between_legs() {
    holds(0.98, 50..200, 2.0, |time| with_walker(Shot::new(SIZE, |_, _| [30.0; 3]), time, |_, _| [16.0; 3]));
    // With the gaps filled, F would be 0.75.
    holds(0.85, 50..200, 2.0, |time| {
        let [left, top] = path(time);
        let legs = (0..if time < 50.0 { 0 } else { 3 }).map(|leg| [left + 8.0 * leg as f32, top]);
        legs.fold(Shot::new(SIZE, wall), |shot, corner| with_block(shot, corner, [4.0, 40.0], cloth))
    });
}

#[test]
fn the_papers_threshold_is_a_setting() {
    let (lab, truth) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 --set support=threshold -o out");
    assert!(lab.f_measure("out", &truth, 0..60) > 0.95 && lab.text("out/run.toml").contains("threshold"));
}
