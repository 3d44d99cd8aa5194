//! An identity for each object.
//!
//! Every track's shape is looked for near its prediction, and takes the blobs that it lands on. A track that has its
//! blobs to itself is measured from them. Those that share one keep their shapes, and lie where those fit best.

use glam::{DAffine2, DVec2, dvec2};
use itertools::{Itertools, iproduct, izip};

use super::blob::Blob;
use super::shape::{Placement, Shape, View, contrast};
use super::track::{Appearance, PART, Track};
use super::{Rect, Sighting};
use crate::scene::{Mask, Motion, Picture};

/// A track takes a blob if this share of its shape lands on one.
const LANDED: f64 = 0.25;
/// Another blob is a fragment of the same object if the gap is under this share of its size, or both fit this many
/// times its usual box.
const FRAGMENT_GAP: f64 = 0.2;
const FRAGMENT_ROOM: f64 = 1.15;
/// An object is partly hidden while it shows less than this share of its usual area.
const WHOLE: f64 = 0.7;
/// In a shared blob, it is hidden unless it explains this much that no other does.
const DISTINCT: f64 = 0.12;
/// A lost track takes a new blob within this many standard deviations, and whose colours are within these levels.
const REACH: f64 = 3.0;
const SAME_COLOURS: f64 = 70.0;
/// A track gets its number after these seconds and sightings, if it has travelled or is too large to be a part.
const PROBATION: f64 = 0.4;
const FEWEST_SIGHTINGS: u64 = 3;
/// Seconds for which a track is looked for; and if it is on probation, or at the frame's edge.
const PATIENCE: f64 = 2.0;
const BRIEF_PATIENCE: f64 = 0.25;
/// One that vanishes after resting for these seconds may have joined the background. This many of those are waited for.
const RESTED: f64 = 0.8;
const MOST_DORMANT: usize = 100;
/// Sightings are final after these seconds.
const DELAY: f64 = PATIENCE + 0.5;

/// A frame, and what was found in it.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub frame: u64,
    pub time: f64,
    pub picture: Picture<'a>,
    pub mask: &'a Mask,
    pub motion: Motion,
}

/// What a frame has brought.
#[derive(Default)]
pub struct Tracked {
    /// The objects in it, as far as they are known now.
    pub present: Vec<Sighting>,
    /// For each object that moves in it, since when it has; and the box of them all.
    pub movements: Vec<f64>,
    pub moving: Option<Rect>,
    /// The sightings that have become final, in order of frame; and the tracks that will have no more.
    pub settled: Vec<Sighting>,
    pub ended: Vec<u64>,
    /// From this frame to the first.
    pub to_scene: DAffine2,
}

#[derive(Default)]
pub struct ObjectTracker {
    /// How many objects there are, if that is known. Their tracks then never end.
    count: Option<usize>,
    tracks: Vec<Track>,
    dormant: Vec<Track>,
    /// Those that have ended, until their sightings are final.
    gone: Vec<Track>,
    numbered: u64,
    time: Option<f64>,
    to_scene: DAffine2,
}

impl ObjectTracker {
    pub fn new(count: Option<usize>) -> Self {
        Self { count, ..Self::default() }
    }

    pub fn push(&mut self, Observation { frame, time, picture, mask, motion }: Observation) -> Tracked {
        let bounds = Rect { min: DVec2::ZERO, max: dvec2(mask.size().0 as f64, mask.size().1 as f64) };
        let (view, before) = (View { picture, mask, bounds }, self.time.replace(time).unwrap_or(time));
        let (elapsed, change) = (time - before, change_of_view(motion, bounds.centre()));
        self.to_scene *= change.inverse();
        self.tracks.iter_mut().chain(&mut self.dormant).for_each(|track| track.predict(elapsed, change));

        let blobs = Blob::all_in(mask);
        let found = self.search(view, time);
        let claims = claims(&self.tracks, &found, &blobs, view, before);
        let unclaimed = izip!(0.., &blobs).filter(|(index, _)| !claims.iter().any(|own| own.contains(index)));
        let unclaimed = unclaimed.map(|(_, blob)| blob).collect_vec();
        let mut limits = vec![bounds; self.tracks.len()];
        for (index, own) in claims.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let rivals =
                izip!(0.., &self.tracks, &found, &claims).filter(|it| it.0 != index && it.3.first() == own.first());
            let rivals = rivals.map(|(_, track, &at, _)| (&track.shape, at)).collect_vec();
            let own = own.iter().map(|&blob| &blobs[blob]).collect_vec();
            if rivals.is_empty() {
                measure(&mut self.tracks[index], &own, &unclaimed, found[index], view, time, elapsed);
            } else if self.tracks[index].shape.gain(found[index], &rivals, view).0 > DISTINCT {
                limits[index] = Rect::around(own.iter().flat_map(|blob| blob.bounds.corners()));
                self.tracks[index].found_at(found[index], time);
            } else {
                self.tracks[index].placement = found[index];
            }
        }
        self.adopt(unclaimed.into_iter().map(|blob| Shape::of(&[blob], view)).collect(), time);

        let mut tracked = Tracked { to_scene: self.to_scene, ..Tracked::default() };
        limits.resize(self.tracks.len(), bounds);
        for (track, limit) in izip!(&mut self.tracks, limits) {
            let (own, size) = (track.bounds().within(limit), track.size());
            track.record(frame, time, own, self.to_scene);
            if let Some(since) =
                (track.seen == time).then(|| track.movement.update(own, size, bounds, time, elapsed)).flatten()
            {
                tracked.movements.push(since);
                tracked.moving = Some(tracked.moving.map_or(own, |all| all.union(own)));
            }
        }
        self.confirm(bounds, time);
        self.retire(bounds, time, elapsed);
        let present =
            self.tracks.iter().filter_map(|track| Some(Sighting { track: track.number?, ..*track.pending.back()? }));
        tracked.present = present.filter(|sighting| !sighting.is_hidden).collect();
        self.settle(time - DELAY, &mut tracked);
        tracked
    }

    /// Ends every track.
    pub fn finish(&mut self) -> Tracked {
        let mut tracked = Tracked::default();
        self.tracks.iter_mut().filter(|_| self.count.is_none()).for_each(Track::forget_guesses);
        self.gone.extend(self.tracks.drain(..).chain(self.dormant.drain(..)));
        self.settle(f64::INFINITY, &mut tracked);
        tracked
    }

    /// Where each track's shape fits best. They take turns, each against where the others lie so far.
    fn search(&self, view: View, time: f64) -> Vec<Placement> {
        let mut found = self.tracks.iter().map(|track| track.placement).collect_vec();
        let reaches = self.tracks.iter().map(|track| track.bounds().grown(track.spread(time))).collect_vec();
        for (round, (index, track)) in iproduct!(0..2, self.tracks.iter().enumerate()) {
            let near = izip!(0.., &self.tracks, &found, &reaches)
                .filter(|it| it.0 != index && it.3.gap(reaches[index]) == 0.0);
            let others = near.filter(|it| it.1.number.is_some() || track.number.is_none());
            let others = others.map(|(_, other, &at, _)| (&other.shape, at)).collect_vec();
            if round == 0 || !others.is_empty() {
                found[index] = track.shape.find(track.placement, track.spread(time), &others, view);
            }
        }
        found
    }

    /// Gives the blobs that no track landed on to those that are lost or dormant, or else starts new ones.
    fn adopt(&mut self, shapes: Vec<(Shape, Placement)>, time: f64) {
        for (shape, at) in shapes {
            let (bounds, now) = (shape.bounds(at), Appearance::of(&shape, at));
            let is_full = self.count.is_some_and(|count| self.numbered as usize >= count);
            let cost = |track: &Track| {
                let unlike = track.usual.distance(&now) / SAME_COLOURS + (now.area / track.usual.area).ln().abs() / 4.0;
                track.placement.centre.distance(at.centre) / (REACH * track.spread(time)) + unlike
            };
            let lost = self.tracks.iter().enumerate().filter(|(_, track)| track.seen < time);
            let lost = lost.map(|(index, track)| (cost(track), index, track));
            let lost = lost.filter(|(cost, _, track)| {
                *cost < 1.5 || (is_full && track.number.is_some() && now.area > PART * track.usual.area)
            });
            let lost = lost.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index, _)| index);
            let woken = self.dormant.iter().position(|track| track.bounds().gap(bounds) == 0.0 && cost(track) < 1.5);
            let index = lost.or_else(|| {
                self.tracks.push(self.dormant.remove(woken?));
                Some(self.tracks.len() - 1)
            });
            match index.map(|index| &mut self.tracks[index]) {
                Some(track) => {
                    track.found_at(at, time);
                    (track.shape, track.seen_alone) = (shape, time);
                }
                None => self.tracks.push(Track::new((shape, at), time)),
            }
        }
    }

    /// Numbers the tracks that have proved to be objects.
    fn confirm(&mut self, frame: Rect, time: f64) {
        let largest = self.tracks.iter().map(|track| track.usual.area).fold(0.0, f64::max);
        for index in 0..self.tracks.len() {
            if self.tracks.iter().any(|other| self.tracks[index].may_belong_to(other)) {
                self.tracks[index].distinct_since = time;
            }
        }
        for track in self.tracks.iter_mut().filter(|track| track.number.is_none() && track.seen_alone == time) {
            let has_lasted = time - track.distinct_since >= PROBATION && track.sightings >= FEWEST_SIGHTINGS;
            let is_large = track.usual.area >= PART * largest;
            let is_object = match self.count {
                // Its number is for good, so it must be no hand that reaches in for a moment.
                Some(count) => {
                    let is_inside = !track.bounds().touches_edge_of(frame) || time - track.distinct_since >= PATIENCE;
                    is_large && is_inside && (self.numbered as usize) < count
                }
                None => is_large || track.movement.has_travelled,
            };
            if has_lasted && is_object {
                self.numbered += 1;
                track.number = Some(self.numbered);
            }
        }
    }

    /// Gives up the tracks that have been lost for too long.
    fn retire(&mut self, frame: Rect, time: f64, elapsed: f64) {
        for mut track in std::mem::take(&mut self.tracks) {
            let is_leaving = track.bounds().touches_edge_of(frame);
            let patience = if track.number.is_none() || is_leaving { BRIEF_PATIENCE } else { PATIENCE };
            let unseen = time - if track.number.is_some() { track.seen } else { track.seen_alone };
            let has_rested = track.movement.has_travelled && track.seen - track.movement.last_step > RESTED;
            if self.count.is_some() && track.number.is_some() {
                if unseen > BRIEF_PATIENCE {
                    track.stop();
                }
                self.tracks.push(track);
            } else if unseen <= patience.max(1.5 * elapsed) {
                self.tracks.push(track);
            } else if track.number.is_some() {
                track.forget_guesses();
                if let Some(last) = track.pending.back().filter(|_| has_rested) {
                    track.placement.centre = (self.to_scene.inverse() * last.to_scene).transform_point2(last.centre);
                    track.stop();
                }
                if has_rested { &mut self.dormant } else { &mut self.gone }.push(track);
            }
        }
        self.gone.extend(self.dormant.drain(..self.dormant.len().saturating_sub(MOST_DORMANT)));
    }

    /// Hands over the sightings from before `time`.
    fn settle(&mut self, time: f64, tracked: &mut Tracked) {
        for track in self.tracks.iter_mut().chain(&mut self.dormant).chain(&mut self.gone) {
            let old = track.pending.drain(..track.pending.partition_point(|sighting| sighting.time < time));
            tracked.settled.extend(old.filter_map(|sighting| Some(Sighting { track: track.number?, ..sighting })));
        }
        tracked.settled.sort_by_key(|sighting| (sighting.frame, sighting.track));
        tracked.ended =
            self.gone.extract_if(.., |track| track.pending.is_empty()).filter_map(|track| track.number).collect();
    }
}

/// From the frame before to this one, whose middle is `centre`.
fn change_of_view(Motion { x, y, roll, zoom, .. }: Motion, centre: DVec2) -> DAffine2 {
    let back =
        DAffine2::from_scale_angle_translation(DVec2::splat(1.0 / zoom), roll.to_radians(), centre + dvec2(x, y));
    (back * DAffine2::from_translation(-centre)).inverse()
}

/// The blobs of each track: the one that it was `found` on, and then its fragments. The frame before was at `before`.
fn claims(tracks: &[Track], found: &[Placement], blobs: &[Blob], view: View, before: f64) -> Vec<Vec<usize>> {
    let landing = |(track, &at): (&Track, &Placement)| {
        let bounds = track.shape.bounds(at);
        let near = blobs.iter().enumerate().filter(|(_, blob)| blob.bounds.gap(bounds) == 0.0);
        let shares = near.map(|(index, blob)| (track.shape.share_on(at, blob), index)).collect_vec();
        // When an object parts from its shadow or reflection, that may be the larger piece, but not the plainer.
        let weight =
            |&(share, index): &(f64, usize)| share * (1.0 + contrast(&[&blobs[index]], track.shape.step, view));
        let has_landed = shares.iter().any(|&(share, _)| share > LANDED);
        shares.iter().filter(|_| has_landed).max_by(|a, b| weight(a).total_cmp(&weight(b))).map(|&(_, index)| index)
    };
    let mut landings = izip!(tracks, found).map(landing).collect_vec();
    // A track on probation gives way to one that has a number.
    let taken = izip!(tracks, &landings)
        .filter(|(track, _)| track.number.is_some() && track.seen >= before)
        .filter_map(|it| *it.1)
        .collect_vec();
    for (_, landing) in izip!(tracks, &mut landings).filter(|(track, _)| track.number.is_none()) {
        landing.take_if(|blob| taken.contains(blob));
    }

    let mut claims = landings.iter().map(|landing| Vec::from_iter(*landing)).collect_vec();
    for (index, blob) in blobs.iter().enumerate().filter(|(index, _)| !landings.contains(&Some(*index))) {
        let owners = izip!(0.., tracks, found, &landings).filter_map(|(owner, track, &at, &main)| {
            let main = blobs[main?].bounds.within(track.shape.bounds(at).grown(FRAGMENT_GAP * track.size()));
            let fits = main.union(blob.bounds).size().cmplt(FRAGMENT_ROOM * track.usual.extent).all();
            let gap = main.gap(blob.bounds) / track.size();
            (fits || (gap < FRAGMENT_GAP && blob.area < PART * track.usual.area)).then_some((gap, owner))
        });
        if let Some((_, owner)) = owners.min_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0)) {
            claims[owner].push(index);
        }
    }
    claims
}

/// Updates a track from blobs that are its alone, and on which its shape was `found`.
fn measure(
    track: &mut Track,
    blobs: &[&Blob],
    unclaimed: &[&Blob],
    found: Placement,
    view: View,
    time: f64,
    elapsed: f64,
) {
    let (shape, at) = Shape::of(blobs, view);
    // What it lacks is not hidden if it lies there by itself.
    let bounds = track.shape.bounds(found);
    let is_left = |blob: &&Blob| blob.bounds.gap(bounds) == 0.0 && track.shape.share_on(found, blob) > 1.0 - WHOLE;
    if unclaimed.iter().any(is_left) {
        track.usual = Appearance::of(&shape, at);
    }
    let is_whole = shape.area > WHOLE * track.usual.area || shape.bounds(at).touches_edge_of(view.bounds);
    // The centroid jumps when a part comes or goes, which is no velocity.
    let is_same = (shape.area / track.shape.area).ln().abs() < -WHOLE.ln() / 2.0;
    track.found_at(if is_whole && is_same { at } else { found }, time);
    track.learn(Appearance::of(&shape, at), elapsed);
    track.seen_alone = time;
    if is_whole {
        (track.shape, track.placement) = (shape, at);
    }
}
