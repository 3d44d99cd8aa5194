//! A batch's events.csv: those of all its videos.

use std::path::Path;

use super::summary::VideoRow;
use crate::Result;
use crate::error::At;
use crate::job::output::file::replace_file;
use crate::job::output::table::as_text;
use crate::job::sinks::events::{COLUMNS, EVENT_LOG, EventRow};

pub fn header() -> String {
    format!("video,{COLUMNS}\n")
}

/// Gathers the events of the videos in these `rows` of the summary, if any was searched for them.
pub fn write(output: &Path, rows: &[VideoRow]) -> Result<()> {
    let path = output.join(EVENT_LOG);
    let is_ours = std::fs::read(&path).map(|bytes| bytes.starts_with(header().as_bytes()));
    if !is_ours.unwrap_or(rows.iter().any(|row| row.events.is_some())) {
        return Ok(());
    }
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(header().into_bytes());
    for (row, name) in
        rows.iter().filter(|row| row.events > Some(0)).filter_map(|row| Some((row, row.results_in(output)?)))
    {
        let events = csv::Reader::from_path(output.join(name).join(EVENT_LOG))
            .into_iter()
            .flat_map(csv::Reader::into_deserialize);
        for event in events.flatten() {
            let EventRow { thumbnail, clip, .. } = &event;
            let [thumbnail, clip] = [thumbnail, clip]
                .map(|file| if file.is_empty() { String::new() } else { as_text(&format!("{name}/{file}")) });
            table.serialize((&row.video, EventRow { thumbnail, clip, ..event })).at(&path, "write")?;
        }
    }
    replace_file(&path, &table.into_inner().at(&path, "write")?)
}
