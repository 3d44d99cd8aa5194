//! CSV files.

use std::path::PathBuf;

use serde::Serialize;

use crate::Result;
use crate::error::At;
use crate::media::GrowingFile;

/// A CSV file that is written a row at a time.
pub struct Table {
    path: PathBuf,
    writer: csv::Writer<GrowingFile>,
}

impl Table {
    /// `header` is the names of the columns, parted by commas.
    pub fn create(path: PathBuf, header: &str) -> Result<Self> {
        Self::with_columns(path, header.split(','))
    }

    pub fn with_columns(path: PathBuf, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(GrowingFile::create(&path)?);
        writer.write_record(names).at(&path, "write")?;
        Ok(Self { path, writer })
    }

    pub fn row(&mut self, row: impl Serialize) -> Result<()> {
        self.writer.serialize(row).at(&self.path, "write").and(self.writer.get_ref().check())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.writer.flush().at(&self.path, "write").and(self.writer.get_ref().finish())
    }
}

/// A user's text, marked so that a spreadsheet does not run it as a formula.
pub fn as_text(text: &str) -> String {
    let formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if formula { "'" } else { "" })
}
