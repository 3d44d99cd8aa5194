//! The videos under some folders.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::At;
use crate::job::output::stamp::{REPORT, holds_results, is_result};
use crate::media::{check_exists, is_video};
use crate::{Error, Result};

/// A file with one of these names is meant to be a video, so if it is none, that is a failure.
const EXTENSIONS: &str = "264 265 3g2 3gp asf avi dav divx dv f4v flv h264 h265 hevc ivf m1v m2t m2ts m2v m4v \
                          mjpeg mjpg mkv mod mov mp4 mpeg mpg mts mxf nut ogv qt tod ts vob webm wmv y4m";

/// A video, or a part of the tree that could not be read.
pub struct Found {
    pub path: PathBuf,
    /// Its path below the folder that holds all the roots.
    pub name: PathBuf,
    pub fault: Option<String>,
}

/// The videos under `roots` in order of name, leaving out hidden files, `output`, and the results of any run.
/// Also the files that are no videos.
pub fn discover(roots: &[PathBuf], output: &Path) -> Result<(Vec<Found>, Vec<PathBuf>)> {
    roots.iter().try_for_each(|root| check_exists(root))?;
    let roots =
        roots.iter().map(|root| Ok((root, root.canonicalize().at(root, "open")?))).collect::<Result<Vec<_>>>()?;
    let holds_all = |folder: &&Path| folder.is_dir() && roots.iter().all(|(_, real)| real.starts_with(folder));
    let base = roots.first().and_then(|(_, real)| real.ancestors().find(holds_all)).unwrap_or(Path::new(""));
    let output = output.canonicalize().ok();
    if output.as_deref() == Some(base) {
        return Err(Error::Usage(
            "the results cannot mirror the videos in the videos' own folder; choose another output folder".into(),
        ));
    }

    let wanted = |entry: &DirEntry| {
        let ours = || match entry.file_type().is_dir() {
            true => is_result(entry.path()) || entry.path().canonicalize().ok() == output,
            false => {
                is_result(entry.path())
                    || (entry.file_name() == REPORT && entry.path().parent().is_some_and(holds_results))
            }
        };
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || ours())
    };
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for (root, real) in &roots {
        for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(wanted) {
            let (path, fault) = match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    if entry.depth() > 0 && !has_video_name(entry.path()) && !is_video(entry.path()) {
                        others.push(entry.into_path());
                        continue;
                    }
                    (entry.into_path(), None)
                }
                // A link that leads round in a circle, or a broken one to something else, hides no video.
                Err(error)
                    if error.loop_ancestor().is_none()
                        && error.path().is_some_and(|path| path.is_dir() || has_video_name(path)) =>
                {
                    (
                        error.path().unwrap_or(root).to_owned(),
                        Some(error.io_error().map_or(error.to_string(), |cause| format!("cannot open it: {cause}"))),
                    )
                }
                _ => continue,
            };
            let below = [real.strip_prefix(base), path.strip_prefix(root)].into_iter().flatten();
            found.push(Found { name: below.flat_map(Path::components).collect(), path, fault });
        }
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    found.dedup_by(|a, b| a.name == b.name);
    others.sort();
    others.dedup();
    Ok((found, others))
}

fn has_video_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known)))
}
