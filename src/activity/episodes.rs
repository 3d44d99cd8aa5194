//! Stretches of time in which something moves. Users know them as events.

use super::movement::HINDSIGHT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Episode {
    pub start: f64,
    pub end: f64,
    /// The most objects that moved in one frame.
    pub objects: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    /// It has just lasted long enough to count.
    Began(Episode),
    Ended(Episode),
}

pub struct Episodes {
    /// The seconds of movement that make one, and the longest pause within one.
    least: f64,
    gap: f64,
    open: Option<Episode>,
    moving: f64,
    has_begun: bool,
    last_end: f64,
}

impl Episodes {
    pub fn new(least: f64, gap: f64) -> Self {
        Self { least, gap, open: None, moving: 0.0, has_begun: false, last_end: f64::NEG_INFINITY }
    }

    /// Takes a frame's time, and for each object that moves in it, since when it has.
    pub fn push(&mut self, time: f64, movements: &[f64]) -> Vec<News> {
        let since = movements.iter().copied().reduce(f64::min);
        let is_over = self.open.is_some_and(|open| since.unwrap_or(time) - open.end > self.gap);
        let mut news = Vec::from_iter(is_over.then(|| self.finish()).flatten());
        if let Some(since) = since.map(|since| since.max(self.last_end)) {
            let open = self.open.get_or_insert(Episode { start: since, end: since, objects: 0 });
            self.moving += time - since.max(open.end);
            (open.end, open.objects) = (time, open.objects.max(movements.len()));
            if self.moving >= self.least && !std::mem::replace(&mut self.has_begun, true) {
                news.push(News::Began(*open));
            }
        }
        news
    }

    /// The one that has begun and not ended.
    pub fn current(&self) -> Option<Episode> {
        self.open.filter(|_| self.has_begun)
    }

    /// No episode that has yet to begin at `time` will start before this.
    pub fn earliest_start(&self, time: f64) -> f64 {
        self.open.filter(|_| !self.has_begun).map_or(time, |open| open.start).min(time - HINDSIGHT)
    }

    /// Ends the one that is under way, if any.
    pub fn finish(&mut self) -> Option<News> {
        let ended = self.current();
        (self.open, self.moving, self.has_begun) = (None, 0.0, false);
        self.last_end = ended.map_or(self.last_end, |ended| ended.end);
        ended.map(News::Ended)
    }
}
