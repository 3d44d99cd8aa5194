//! Putting new results in the place of old ones, by a few renames that can be started again at any point.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use super::stamp::{REPORT, is_numbered, written_by};
use crate::media::sync;

/// Whole results on their way in. Once their report has left it, it is only to be deleted.
pub const INCOMING: &str = ".reprocs-unfinished";
/// Within that, the earlier report while its files are being moved out, and where they go.
const REPLACED: &str = ".replaced.json";
const OUTGOING: &str = ".outgoing";

/// Moves the results in `staged`, with their report, into `folder`.
pub fn swap_in(staged: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    resume(folder)?;
    if folder.join(REPORT).exists() {
        sync_all_in(staged)?;
    }
    fs::rename(staged, folder.join(INCOMING))?;
    resume(folder)
}

/// Completes any swap that is under way in `folder`.
pub fn resume(folder: &Path) -> io::Result<()> {
    let incoming = folder.join(INCOMING);
    if incoming.join(REPORT).exists() {
        let (outgoing, replaced) = (incoming.join(OUTGOING), incoming.join(REPLACED));
        fs::create_dir_all(&outgoing)?;
        absent_is_fine(fs::rename(folder.join(REPORT), &replaced))?;
        for name in written_by(&replaced) {
            absent_is_fine(fs::rename(folder.join(&name), outgoing.join(&name)))?;
        }
        absent_is_fine(fs::remove_file(replaced))?;

        for name in written_by(&incoming.join(REPORT)).iter().filter(|name| incoming.join(name).exists()) {
            // A folder of the user's with this name; its files come back below.
            absent_is_fine(fs::rename(folder.join(name), outgoing.join(name)))?;
            fs::rename(incoming.join(name), folder.join(name))?;
        }
        for pictures in fs::read_dir(&outgoing)? {
            let name = pictures?.file_name();
            for entry in fs::read_dir(outgoing.join(&name)).into_iter().flatten() {
                let entry = entry?;
                if !is_numbered(&entry.path()) {
                    fs::create_dir_all(folder.join(&name))?;
                    fs::rename(entry.path(), folder.join(&name).join(entry.file_name()))?;
                }
            }
        }
        fs::rename(incoming.join(REPORT), folder.join(REPORT))?;
        sync(&File::open(folder)?)?;
    }
    absent_is_fine(fs::remove_dir_all(incoming))
}

/// Forces a folder's files to disk with one call, since there may be a million.
fn sync_all_in(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    nix::unistd::syncfs(&folder)?;
    #[cfg(not(target_os = "linux"))]
    nix::unistd::sync();
    sync(&folder)
}

fn absent_is_fine(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
