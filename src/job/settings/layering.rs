//! The one place where settings from files and the command line are merged and checked.

use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::error::At;
use crate::{Error, Result};

/// The keys whose values name files.
const PATH_KEYS: [&str; 4] = ["roi", "model", "sensing", "mixing"];

/// Settings that are read from TOML, and can say whether their values are in range.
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
    /// Adds the keys of a TOML file. Paths in it are relative to the file.
    pub fn file(&mut self, path: &Path) -> Result<()> {
        self.table(path, read_table(path)?);
        Ok(())
    }

    /// Adds the keys of one of [`Settings::PRESETS`](super::video::Settings::PRESETS).
    pub fn preset(&mut self, name: &str) -> Result<()> {
        let presets = super::video::Settings::PRESETS;
        let table = presets.iter().find(|preset| preset.0 == name).and_then(|preset| preset.1.parse().ok());
        self.table(Path::new(name), table.ok_or(Error::Usage(format!("there is no preset `{name}`")))?);
        Ok(())
    }

    /// Adds one key as typed on a command line: a TOML value, or else bare text.
    pub fn text(&mut self, origin: &str, key: &str, text: &str) {
        let (key, text) = (key.trim(), text.trim());
        let parsed = text.parse().ok().or_else(|| text.parse::<f64>().ok().map(Value::from));
        let value = parsed
            .filter(|value| !matches!(value, Value::Datetime(_)) && (value.is_str() || !PATH_KEYS.contains(&key)));
        self.value(origin, key, value.unwrap_or(text.into()));
    }

    /// Adds one key with its value.
    pub fn value(&mut self, origin: &str, key: &str, value: Value) {
        self.add(origin, Path::new(""), key, value);
    }

    /// The settings that result. An error names the key and where it came from.
    pub fn resolve<S: Checked>(&self) -> Result<S> {
        let mut merged = Table::new();
        for (origin, key, value) in &self.entries {
            // `lines.gate` is one more entry of `lines`.
            let (key, value) = match key.split_once('.') {
                Some((key, name)) => {
                    let mut entries = merged.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
                    entries.insert(name.trim_matches(['"', '\'']).into(), value.clone());
                    (key, entries.into())
                }
                None => (key.as_str(), value.clone()),
            };
            let alone = Table::from_iter([(key.into(), value.clone())]);
            checked::<S>(alone).map_err(|cause| Error::Usage(format!("{origin}: {cause}")))?;
            merged.insert(key.into(), value);
        }
        checked(merged).map_err(Error::Usage)
    }

    pub(crate) fn table(&mut self, path: &Path, table: Table) {
        let (origin, folder) = (path.display().to_string(), path.parent().unwrap_or(path));
        table.into_iter().for_each(|(key, value)| self.add(&origin, folder, &key, value));
    }

    fn add(&mut self, origin: &str, folder: &Path, key: &str, mut value: Value) {
        // An absolute path keeps its meaning when it is written to run.toml.
        if let Value::String(path) = &mut value
            && PATH_KEYS.contains(&key)
            && let Ok(absolute) = std::path::absolute(folder.join(&path))
        {
            *path = absolute.to_string_lossy().into_owned();
        }
        self.entries.push((origin.to_owned(), key.to_owned(), tidied(value)));
    }
}

/// Reads text in UTF-8, or in whatever its byte order mark says.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path).at(path, "read")?).0.into_owned())
}

pub(crate) fn read_table(path: &Path) -> Result<Table> {
    let text = read_text(path).map_err(|error| Error::Usage(error.to_string()))?;
    if text.contains('\0') {
        return Err(Error::Usage(format!("{}: it is not a TOML file", path.display())));
    }
    text.parse().map_err(|cause| Error::Usage(format!("{}: {cause}", path.display()).trim_end().into()))
}

pub(crate) fn checked<S: Checked>(table: Table) -> Result<S, String> {
    let one_line = |error: toml::de::Error| error.to_string().trim().replace('\n', " ");
    let settings: S = tidied(table.into()).try_into().map_err(one_line)?;
    settings.check()?;
    Ok(settings)
}

/// Makes `12.0` a whole number, which serves wherever either kind is expected.
fn tidied(value: Value) -> Value {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => Value::Integer(number as i64),
        Value::Array(values) => Value::Array(values.into_iter().map(tidied).collect()),
        Value::Table(table) => Value::Table(table.into_iter().map(|(key, value)| (key, tidied(value))).collect()),
        other => other,
    }
}
