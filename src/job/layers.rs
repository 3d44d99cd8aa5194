//! The one place where settings from files and the command line are merged and checked.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::{Error, Result};

/// Settings in which every key has a default, and which can say whether their values are in range.
pub trait Checked: DeserializeOwned {
    /// Names the first key at fault and what it may be.
    fn check(&self) -> Result<(), String>;
}

/// Values for settings, each with where it came from. Later ones win.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    entries: Vec<(String, String, Value)>,
}

impl Layers {
    /// Adds the keys of a TOML file.
    pub fn file(&mut self, path: &Path) -> Result<()> {
        self.table(path, read_table(path)?);
        Ok(())
    }

    /// Adds one key as typed on a command line: a TOML value, or else bare text.
    pub fn text(&mut self, origin: &str, key: &str, text: &str) {
        let value = text.trim().parse().unwrap_or_else(|_| Value::from(text.trim()));
        self.value(origin, key.trim(), value);
    }

    /// Adds one key.
    pub fn value(&mut self, origin: &str, key: &str, value: impl Into<Value>) {
        self.entries.push((origin.to_owned(), key.to_owned(), tidied(value.into())));
    }

    /// The settings that result. An error names the key and where it came from.
    pub fn resolve<S: Checked>(&self) -> Result<S> {
        let mut merged = Table::new();
        for (origin, key, value) in &self.entries {
            let alone = Table::from_iter([(key.clone(), value.clone())]);
            checked::<S>(alone).map_err(|cause| Error::Usage(format!("{origin}: {cause}")))?;
            merged.insert(key.clone(), value.clone());
        }
        checked(merged).map_err(Error::Usage)
    }

    pub(super) fn table(&mut self, path: &Path, table: Table) {
        table.into_iter().for_each(|(key, value)| self.value(&path.display().to_string(), &key, value));
    }
}

/// Reads a TOML file, in UTF-8 or whatever its byte order mark says.
pub(super) fn read_table(path: &Path) -> Result<Table> {
    let fault = |cause: &dyn Display| Error::Usage(format!("{}: {}", path.display(), cause.to_string().trim_end()));
    let bytes = std::fs::read(path).map_err(|cause| fault(&format!("cannot read it: {cause}")))?;
    encoding_rs::UTF_8.decode(&bytes).0.parse().map_err(|cause| fault(&cause))
}

pub(super) fn in_range<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end()))
}

fn checked<S: Checked>(table: Table) -> Result<S, String> {
    let one_line = |error: toml::de::Error| error.to_string().trim().replace('\n', " ");
    let settings: S = table.try_into().map_err(one_line)?;
    settings.check()?;
    Ok(settings)
}

/// Makes `12.0` a whole number, which serves wherever either kind is expected.
fn tidied(value: Value) -> Value {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => Value::Integer(number as i64),
        Value::Array(values) => Value::Array(values.into_iter().map(tidied).collect()),
        other => other,
    }
}
