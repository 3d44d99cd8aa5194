//! The folders of CDnet, and of data sets that copy its layout.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const INPUT: &str = "input";
pub const GROUND_TRUTH: &str = "groundtruth";
pub const TEMPORAL_ROI: &str = "temporalROI.txt";
pub const ROI: &str = "ROI.bmp";

/// A sequence that was found under some folder.
pub struct Sequence {
    pub path: PathBuf,
    /// Its path below that folder.
    pub name: String,
    /// The name of the folder that it is in.
    pub category: String,
}

pub fn is_sequence(folder: &Path) -> bool {
    folder.join(INPUT).is_dir() && (folder.join(GROUND_TRUTH).is_dir() || folder.join(TEMPORAL_ROI).is_file())
}

/// Where a folder's frames are. A sequence's own pictures only show its region of interest.
pub fn frames_in(folder: &Path) -> PathBuf {
    if is_sequence(folder) { folder.join(INPUT) } else { folder.to_owned() }
}

/// The sequences with truth that are below `tree`, in order of name. There are none below a sequence.
pub fn sequences(tree: &Path) -> Vec<Sequence> {
    let mut walk = WalkDir::new(tree).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let (path, is_below) = (entry.path(), entry.depth() > 0);
        if is_below && entry.file_name().as_encoded_bytes().starts_with(b".") {
            walk.skip_current_dir();
        } else if path.join(GROUND_TRUTH).is_dir() {
            walk.skip_current_dir();
            let parent = path.parent().and_then(|parent| parent.canonicalize().ok()).unwrap_or_default();
            found.extend(is_below.then(|| Sequence {
                path: path.to_owned(),
                name: path.strip_prefix(tree).unwrap_or(path).display().to_string(),
                category: parent.file_name().unwrap_or_default().display().to_string(),
            }));
        }
    }
    found
}
