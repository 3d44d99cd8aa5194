use glam::{DAffine2, DVec2, dvec2};
use itertools::{Itertools, iproduct};

use super::*;
use crate::scene::{Image, Mask, Motion};

const SIZE: (usize, usize) = (240, 160);
const RATE: f64 = 25.0;

/// A box's centre and size.
type Thing = (DVec2, DVec2);

/// Tracks the boxes that `stage` gives for each second, all of one colour.
fn run(seconds: f64, count: Option<usize>, stage: impl Fn(f64) -> Vec<Thing>) -> (Vec<Sighting>, Vec<Episode>) {
    let (mut tracker, mut episodes, image) =
        (ObjectTracker::new(count), Episodes::new(0.5, 2.0), Image::black(SIZE.0, SIZE.1));
    let (mut sightings, mut news) = (Vec::new(), Vec::new());
    for frame in 0..(seconds * RATE) as u64 {
        let (time, mut mask) = (frame as f64 / RATE, Mask::empty(SIZE.0, SIZE.1));
        for (min, max) in stage(time).into_iter().map(|(centre, size)| (centre - size / 2.0, centre + size / 2.0)) {
            (min.y as usize..max.y as usize).for_each(|y| mask.fill(y, min.x as usize..max.x as usize));
        }
        let tracked =
            tracker.push(Observation { frame, time, picture: image.picture(), mask: &mask, motion: Motion::STILL });
        sightings.extend(tracked.settled);
        news.extend(episodes.push(time, &tracked.movements));
    }
    sightings.extend(tracker.finish().settled);
    let ended = news
        .into_iter()
        .chain(episodes.finish())
        .filter_map(|news| if let News::Ended(it) = news { Some(it) } else { None });
    (sightings, ended.collect())
}

fn numbers(sightings: &[Sighting]) -> Vec<u64> {
    sightings.iter().map(|sighting| sighting.track).unique().collect()
}

#[test]
fn look_alikes_keep_their_identities_and_boxes_through_a_crossing() {
    for slope in [0.0, 0.1, 0.5] {
        let paths =
            |time: f64| [1.0, -1.0].map(|way| dvec2(120.0, 80.0) + (time - 2.0) * dvec2(45.0 * way, 45.0 * slope));
        let (sightings, _) = run(4.0, None, |time| paths(time).map(|centre| (centre, dvec2(30.0, 14.0))).to_vec());
        assert!(sightings.len() == 200 && sightings.is_sorted_by_key(|sighting| sighting.frame));
        let first = usize::from(sightings[0].centre.x > 120.0);
        for Sighting { track, time, bounds, .. } in sightings {
            let error = bounds.centre().distance(paths(time)[(track as usize - 1) ^ first]);
            assert!(error < 5.0, "track {track} is {error:.1} pixels off at {time} s, with a slope of {slope}");
        }
    }
}

#[test]
fn an_object_is_one_through_fragments_and_brief_hiding_and_specks_are_none() {
    let (sightings, _) = run(5.0, None, |time| {
        let (centre, speck) = (dvec2(20.0 + 40.0 * time, 80.0), (dvec2(200.0, 20.0), dvec2(2.0, 2.0)));
        match time {
            1.0..1.6 => vec![
                speck,
                (centre - dvec2(0.0, 13.0), dvec2(16.0, 14.0)),
                (centre + dvec2(0.0, 12.0), dvec2(16.0, 16.0)),
            ],
            2.5..3.5 => vec![speck],
            _ => vec![speck, (centre, dvec2(16.0, 40.0))],
        }
    });
    assert_eq!((numbers(&sightings), sightings.len()), (vec![1], 125));
    assert!(
        sightings.iter().all(
            |it| it.is_hidden == (2.5..3.5).contains(&it.time) && (it.centre.x - 20.0 - 40.0 * it.time).abs() < 3.0
        )
    );
    assert!(sightings[100].heading.is_some_and(|heading| heading.min(360.0 - heading) < 5.0));
}

#[test]
fn a_tail_gets_no_number_and_a_small_animal_further_off_does() {
    for (gap, count) in [(45.0, 1), (130.0, 2)] {
        let (sightings, _) = run(3.0, None, |time| {
            let centre = dvec2(160.0, 30.0 + 30.0 * time);
            vec![(centre, dvec2(30.0, 24.0)), (centre - dvec2(gap, 0.0), dvec2(12.0, 6.0))]
        });
        assert_eq!(numbers(&sightings).len(), count, "{gap} pixels apart");
    }
}

#[test]
fn an_object_that_parts_from_a_larger_reflection_keeps_its_number() {
    let (mut tracker, mut last) = (ObjectTracker::new(None), Vec::new());
    for frame in 0..75 {
        let (mut image, mut mask) = (Image::black(SIZE.0, SIZE.1), Mask::empty(SIZE.0, SIZE.1));
        let left = 100 - frame.max(30) + 30;
        for (columns, level) in [(left..left + 20, 200), (120..160, 20)] {
            for y in 60..80 {
                mask.fill(y, columns.clone());
                image.row_mut(0, y)[columns.clone()].fill(level);
            }
        }
        let (frame, time) = (frame as u64, frame as f64 / RATE);
        last = tracker
            .push(Observation { frame, time, picture: image.picture(), mask: &mask, motion: Motion::STILL })
            .present;
    }
    assert!(matches!(last[..], [Sighting { track: 1, centre, .. }] if centre.x < 80.0), "{last:?}");
}

#[test]
fn a_hand_at_the_edge_does_not_take_the_one_animals_number() {
    let (sightings, _) = run(4.0, Some(1), |time| {
        let hand = (time < 0.8).then_some((dvec2(30.0, 130.0), dvec2(60.0, 60.0)));
        [(dvec2(120.0 + 10.0 * time, 50.0), dvec2(20.0, 12.0))].into_iter().chain(hand).collect()
    });
    assert!(sightings.len() == 100 && sightings.iter().all(|sighting| sighting.centre.x > 110.0));
}

#[test]
fn what_joins_the_background_keeps_its_identity() {
    let place = |time: f64| dvec2(30.0 + 40.0 * (time.min(2.0) + (time - 30.0).max(0.0)), 80.0);
    let (sightings, episodes) = run(32.0, None, |time| {
        Vec::from_iter((!(6.0..30.1).contains(&time)).then(|| (place(time), DVec2::splat(20.0))))
    });
    assert_eq!(numbers(&sightings), [1]);
    assert_eq!(episodes.iter().map(|it| (it.start.round(), it.end.round())).collect_vec(), [(0.0, 2.0), (30.0, 32.0)]);
}

#[test]
fn a_known_number_of_animals_is_never_exceeded_however_long_one_hides() {
    let stage = |time: f64| {
        let animal = (dvec2(if time < 5.0 { 30.0 } else { 170.0 }, 20.0 + 10.0 * time), DVec2::splat(20.0));
        Vec::from_iter((!(3.0..8.0).contains(&time)).then_some(animal))
    };
    assert_eq!(numbers(&run(10.0, None, stage).0), [1, 2]);
    let sightings = run(10.0, Some(1), stage).0;
    assert_eq!((numbers(&sightings), sightings.len()), (vec![1], 250));
}

#[test]
fn a_clock_leaves_a_moth_and_a_box_are_no_episodes_and_someone_who_walks_up_is() {
    let (_, episodes) = run(20.0, None, |time| {
        let digits = 1.0 + f64::from((time as u32).is_multiple_of(3));
        let mut things = vec![
            (dvec2(50.0 - 5.0 * digits, 12.0), dvec2(10.0 * digits, 14.0)),
            (dvec2(200.0 + 4.0 * (5.0 * time).sin(), 30.0), dvec2(18.0 + 6.0 * (7.0 * time).sin(), 15.0)),
        ];
        things.extend((time > 3.0).then_some((dvec2(30.0, 130.0), DVec2::splat(24.0))));
        things
            .extend((6.0..6.3).contains(&time).then(|| (dvec2(80.0 + 150.0 * (time - 6.0), 60.0), DVec2::splat(9.0))));
        things.extend(
            (12.0..15.0).contains(&time).then(|| (dvec2(120.0, 90.0), dvec2(10.0, 20.0) * (1.0 + 1.5 * (time - 12.0)))),
        );
        things
    });
    assert_eq!(episodes.iter().map(|it| (it.start.round(), it.end.round())).collect_vec(), [(12.0, 15.0)]);
}

#[test]
fn a_path_is_measured_without_its_jitter() {
    let line = [dvec2(100.0, 0.0), dvec2(100.0, 160.0)];
    let zone = Rect { min: dvec2(150.0, 0.0), max: dvec2(240.0, 160.0) }.corners().to_vec();
    let mut measures = Measures::new(Layout {
        lines: vec![line, [line[0], dvec2(100.0, 40.0)]],
        zones: vec![zone],
        pixel: DVec2::splat(0.5),
    });
    let mut crossings = Vec::new();
    // It walks for 2 s, rests on the line for 10, and walks on for 2.
    for (second, step) in iproduct!(0..14, 0..25) {
        let (frame, time) = (25 * second + step, second as f64 + step as f64 / RATE);
        let centre = dvec2(50.0 * (time.min(2.0) + (time - 12.0).max(0.0)) + (9.0 * frame as f64).sin(), 80.0);
        let (bounds, to_scene) = (Rect::around([centre]), DAffine2::IDENTITY);
        let sighting =
            Sighting { track: 1, frame, time, bounds, centre, area: 400.0, heading: None, is_hidden: false, to_scene };
        crossings.extend(measures.push(&sighting).0);
    }
    let Summary { distance, top_speed, zones, .. } = measures.end(1).unwrap();
    assert!((distance - 97.0).abs() < 3.0 && (top_speed - 25.0).abs() < 2.0, "{distance} at up to {top_speed}");
    assert!(zones[0].1 == 1 && (zones[0].0 - 1.0).abs() < 0.15, "{zones:?}");
    assert_eq!(crossings.iter().map(|it| (it.line, it.direction, it.time.round())).collect_vec(), [(0, "right", 12.0)]);
}
