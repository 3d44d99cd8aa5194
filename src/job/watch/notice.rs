//! What a watch says as it goes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::job::EventRow;

/// A warning of one kind is not repeated for this long.
const HUSH: Duration = Duration::from_secs(60);

/// Something that has just happened.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// What it is.
    #[serde(flatten)]
    pub kind: NoticeKind,
    /// The local time, as in RFC 3339.
    pub clock: String,
    /// The source, without its password or path.
    pub camera: String,
}

/// What a [`Notice`] tells of.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// The camera has answered for the first time.
    Connected,
    /// There is a model, and events are found from now on.
    Ready,
    /// An event has begun.
    Start(EventRow),
    /// It is over.
    End(EventRow),
    /// The camera is gone, and is being looked for.
    Lost {
        /// How it went.
        message: String,
    },
    /// It is back.
    Regained {
        /// How long it was gone.
        seconds: f64,
    },
    /// Something has failed, and the watching goes on.
    Warning {
        /// What it is.
        message: String,
    },
}

pub struct Teller<'a> {
    listener: &'a dyn Fn(&Notice),
    camera: String,
    warned: RefCell<HashMap<&'static str, Instant>>,
}

impl<'a> Teller<'a> {
    pub fn new(listener: &'a dyn Fn(&Notice), camera: &Path) -> Self {
        Self { listener, camera: camera.display().to_string(), warned: RefCell::default() }
    }

    pub fn tell(&self, kind: NoticeKind) -> Notice {
        let clock = jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
        let notice = Notice { kind, clock, camera: self.camera.clone() };
        (self.listener)(&notice);
        notice
    }

    pub fn check(&self, kind: &'static str, outcome: Result<(), impl Display>) {
        outcome.unwrap_or_else(|error| self.warn(kind, error));
    }

    pub fn warn(&self, kind: &'static str, message: impl Display) {
        if self.warned.borrow().get(kind).is_none_or(|when| when.elapsed() > HUSH) {
            self.warned.borrow_mut().insert(kind, Instant::now());
            self.tell(NoticeKind::Warning { message: message.to_string() });
        }
    }
}
