//! Lengths and positions in a video, as people type them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A number of frames, or a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// Written as a whole number: `200`.
    Frames(u64),
    /// Written with a unit or as a clock: `8s`, `1.5m`, `2h`, `1:30`.
    Seconds(f64),
}

impl Span {
    /// The whole of a file, as `train = "all"` asks for.
    pub const ALL: Self = Self::Seconds(f64::INFINITY);
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        if let Ok(frames) = text.parse() {
            return Ok(Self::Frames(frames));
        }
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = match unit {
            "ms" => Some(0.001),
            "s" | "sec" | "second" | "seconds" => Some(1.0),
            "m" | "min" | "minute" | "minutes" => Some(60.0),
            "h" | "hour" | "hours" => Some(3600.0),
            "d" | "day" | "days" => Some(86_400.0),
            "" if number.contains(':') => Some(1.0),
            _ => None,
        };
        let part = |part: &str| part.trim().parse().ok().filter(|value: &f64| value.is_sign_positive());
        let count = number.split(':').try_fold(0.0, |sum, text| Some(60.0 * sum + part(text)?));
        let seconds = count.zip(unit).map(|(count, unit)| count * unit).filter(|seconds| seconds.is_finite());
        seconds
            .map(Self::Seconds)
            .ok_or(format!("expected a whole number of frames or a time (8s, 2m, 1:30), not `{text}`"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            &Self::ALL => write!(formatter, "all"),
            Self::Frames(frames) => write!(formatter, "{frames}"),
            Self::Seconds(seconds) => write!(formatter, "{seconds}s"),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Frames(frames) => serializer.serialize_u64(frames),
            Self::Seconds(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_text(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A string, or a number as it would be typed: `200.0` becomes `200`.
fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Float(number) => number.to_string(),
        other => other.to_string(),
    })
}

/// A length to train on, which may be "all".
pub(crate) fn training<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Span>, D::Error> {
    let text = as_text(deserializer)?;
    let span = if text.trim().eq_ignore_ascii_case("all") { Ok(Span::ALL) } else { text.parse() };
    span.map(Some).map_err(|cause| de::Error::custom(format!("{cause}; or give \"all\"")))
}

/// Serde for a delay in seconds, which may be "never".
pub(crate) mod delay {
    use super::{Deserializer, Serializer, Span, as_text, de};

    pub fn serialize<S: Serializer>(seconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        if seconds.is_finite() {
            serializer.collect_str(&Span::Seconds(*seconds))
        } else {
            serializer.serialize_str("never")
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        let text = as_text(deserializer)?;
        match text.parse() {
            Ok(Span::Seconds(seconds)) => Ok(seconds),
            _ if text.trim().eq_ignore_ascii_case("never") => Ok(f64::INFINITY),
            _ => Err(de::Error::custom(format!("expected a time with its unit (90s, 5m) or \"never\", not `{text}`"))),
        }
    }
}

/// Serde for a length of time that is never a number of frames, so its unit may be left out.
pub(crate) mod seconds {
    pub use super::delay::serialize;
    use super::{Deserializer, Span, as_text, de};

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        let text = as_text(deserializer)?;
        match text.parse() {
            Ok(Span::Seconds(seconds)) => Ok(seconds),
            _ => text
                .trim()
                .parse()
                .map_err(|_| de::Error::custom(format!("expected seconds (2, 0.5s, 1m), not `{text}`"))),
        }
    }
}
