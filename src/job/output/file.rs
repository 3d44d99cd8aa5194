//! A result that is a single file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::error::At;
use crate::media::sync;

/// Replaces a file in one step, once the new one is on disk, so that it is never seen half-written.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made with the usual permissions, where a temporary file's would be private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).at(path, "write")?;
    file.write_all(content).and_then(|()| sync(file.as_file())).at(path, "write")?;
    file.persist(path).map(drop).at(path, "write")
}
