//! The videos under some folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::error::At;
use crate::job::output::stamp::{REPORT, holds_results, is_result};
use crate::media::{cdnet, check_exists, is_still, is_video};
use crate::{Error, Result};

/// A file with one of these names is meant to be a video, so if it is none, that is a failure.
const EXTENSIONS: &str = "264 265 3g2 3gp asf avi dav divx dv f4v flv h264 h265 hevc ivf m1v m2t m2ts m2v m4v \
                          mjpeg mjpg mkv mod mov mp4 mpeg mpg mts mxf nut ogv qt tod ts vob webm wmv y4m";

/// Fewer pictures than this in a folder are no video.
const FEWEST_STILLS: usize = 10;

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
        let (videos, rest) = search(root, wanted);
        others.extend(rest);
        found.extend(videos.into_iter().map(|(path, fault)| {
            let below = [real.strip_prefix(base), path.strip_prefix(root)].into_iter().flatten();
            let name: PathBuf = below.flat_map(Path::components).collect();
            // A lone folder of stills has nothing below it to be named by.
            let name = if name.as_os_str().is_empty() { real.file_name().unwrap_or_default().into() } else { name };
            Found { name, path, fault }
        }));
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    found.dedup_by(|a, b| a.name == b.name);
    others.sort();
    others.dedup();
    Ok((found, others))
}

/// A video's path, and what is wrong with it.
type Video = (PathBuf, Option<String>);

/// The videos among what is `wanted` under `root`, and the other files.
fn search(root: &Path, wanted: impl Fn(&DirEntry) -> bool) -> (Vec<Video>, Vec<PathBuf>) {
    let (mut videos, mut others) = (Vec::new(), Vec::new());
    let mut walk = WalkDir::new(root).follow_links(true).into_iter().filter_entry(wanted);
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                match entry.depth() == 0 || has_video_name(entry.path()) || is_video(entry.path()) {
                    true => videos.push((entry.into_path(), None)),
                    false => others.push(entry.into_path()),
                }
            }
            Ok(entry) if cdnet::is_sequence(entry.path()) => {
                walk.skip_current_dir();
                videos.push((entry.into_path(), None));
            }
            // A link that leads round in a circle, or a broken one to something else, hides no video.
            Err(error) if error.loop_ancestor().is_none() => {
                let fault = error.io_error().map_or(error.to_string(), |cause| format!("cannot open it: {cause}"));
                let path = error.path().filter(|path| path.is_dir() || has_video_name(path));
                videos.extend(path.map(|path| (path.to_owned(), Some(fault))));
            }
            _ => {}
        }
    }

    // Pictures beside or above videos are their thumbnails, and those below a folder of stills are its labels.
    let counts = others.iter().filter(|path| is_still(path)).filter_map(|path| path.parent()).counts();
    for (folder, _) in counts.into_iter().filter(|&(_, count)| count >= FEWEST_STILLS).sorted() {
        if !videos.iter().any(|(video, _)| video.starts_with(folder) || folder.starts_with(video)) {
            videos.push((folder.to_owned(), None));
        }
    }
    let taken: HashSet<&Path> = videos.iter().map(|(path, _)| path.as_path()).collect();
    others.retain(|path| !(is_still(path) && path.parent().is_some_and(|folder| taken.contains(folder))));
    (videos, others)
}

fn has_video_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known)))
}
