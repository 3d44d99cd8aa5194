//! Masks and ground truth on disk, as frames in order of number.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use image::GrayImage;
use itertools::Itertools;

use super::score::Truth;
use crate::error::{At, refuse};
use crate::job::Control;
use crate::job::settings::layering::read_text;
use crate::media::{
    Numbering, Source, Stills, are_labels, cdnet, check_exists, is_still, levels_of, list_stills, read_mask, read_still,
};
use crate::scene::Mask;
use crate::{Error, Result};

pub const ORDER: &str = "give the masks first, then the truth, of one video";
const LABELS: [u8; 5] = [0, 50, 85, 170, 255];
/// Levels up to here are nearest to CDnet's 0 (background) or 50 (shadow), and from here to its 255 (foreground).
/// Those between are nearest to 85 or 170, and are not scored.
const STILL: u8 = 67;
const MOVING: u8 = 213;

/// Grey pictures with their frame numbers, rising.
pub type Numbered<'a> = Box<dyn Iterator<Item = Result<(u64, GrayImage)>> + Send + 'a>;

/// The pictures of a video, a stack, a folder, or one picture, in the grey levels that `labels` lists.
///
/// A picture's number is its place in a video or a stack, or else the last number in its name; plus `offset`.
pub fn numbered(path: &Path, labels: &'static [u8], offset: i64, control: &Control) -> Result<Numbered<'static>> {
    check_exists(path)?;
    let stack = path.is_file().then(|| Stills::open(path, 1)).transpose()?.flatten().filter(|it| it.total() > 1);
    let (pictures, exact): (Numbered, bool) = match stack {
        Some(stack) => {
            let levels =
                move |(number, still): (u64, Result<_>)| Ok((number.saturating_add_signed(offset), levels_of(still?)));
            (Box::new((1..).zip(stack).map(levels)), true)
        }
        None if path.is_dir() || is_still(path) => files(path, offset)?,
        None => {
            let reader = Source::open(path, None, &control.stop)?.read(control.threads, false, None)?;
            let renumber = move |(number, levels): (u64, _)| (number.saturating_add_signed(offset), levels);
            let exact = reader.is_lossless();
            (Box::new(reader.into_levels().map_ok(renumber)), exact)
        }
    };
    let mut numbering = exact.then(|| Numbering::new(labels));
    Ok(Box::new(pictures.map_ok(move |(number, mut levels)| {
        numbering.iter_mut().for_each(|numbering| numbering.whiten(&mut levels));
        (number, levels)
    })))
}

/// Pictures that are numbered by their names, and whether they are stored exactly.
fn files(path: &Path, offset: i64) -> Result<(Numbered<'static>, bool)> {
    let files = if path.is_dir() { list_stills(path).at(path, "list")? } else { vec![path.to_owned()] };
    let files = files.into_iter().filter_map(|file| Some((number_in(&file)?.saturating_add(offset), file)));
    // An offset below zero is for masks that begin later than the truth.
    let files = files.filter(|&(number, _)| number > 0 || offset >= 0).sorted().collect_vec();
    if let Some(((number, first), (_, second))) = files.iter().tuple_windows().find(|(a, b)| a.0 == b.0) {
        refuse!(first, "it and {} are both frame {number}", second.display());
    }
    match files.first() {
        None => refuse!(path, "it holds no picture with a frame number in its name, such as 000123.png; {ORDER}"),
        Some((..1, file)) => refuse!(file, "it is counted from 0: give truth an offset of 1, or renumber masks from 1"),
        Some((_, first)) => {
            let exact = !matches!(image::ImageFormat::from_path(first), Ok(image::ImageFormat::Jpeg));
            let read = |(number, file): (i64, PathBuf)| Ok((number as u64, levels_of(read_still(&file)?)));
            Ok((Box::new(files.into_iter().map(read)), exact))
        }
    }
}

fn number_in(file: &Path) -> Option<i64> {
    file.file_stem()?
        .to_string_lossy()
        .rsplit(|letter: char| !letter.is_ascii_digit())
        .find(|part| !part.is_empty())?
        .parse()
        .ok()
}

/// Ground truth, asked for frame by frame.
pub struct GroundTruth {
    path: PathBuf,
    pictures: Peekable<Numbered<'static>>,
    scored_frames: RangeInclusive<u64>,
    roi_file: Option<PathBuf>,
    roi: Option<Mask>,
    warnings: Vec<String>,
    /// The scored frames that were never asked for.
    passed_over: u64,
    has_foreground: bool,
}

impl GroundTruth {
    /// `path` is a video, a picture, a folder of pictures, or a CDnet folder that holds `groundtruth`.
    pub fn open(path: &Path, offset: i64, control: &Control) -> Result<Self> {
        let pictures = Some(path.join(cdnet::GROUND_TRUTH)).filter(|folder| folder.is_dir()).unwrap_or(path.to_owned());
        // CDnet keeps these beside its `groundtruth` folder.
        let above = if pictures == path { path.join("..") } else { path.to_owned() };
        let beside = |name: &str| [pictures.join(name), above.join(name)].into_iter().find(|file| file.is_file());
        let scored_frames = match beside(cdnet::TEMPORAL_ROI) {
            None => 1..=u64::MAX,
            Some(file) => {
                let ends = read_text(&file)?.split_whitespace().map(|end| end.parse().ok()).collect_tuple();
                let (first, last) =
                    ends.and_then(|(first, last): (Option<u64>, _)| first.zip(last)).ok_or_else(|| {
                        Error::file(&file, "expected the first and last scored frame, such as `470 1700`")
                    })?;
                first.saturating_add_signed(offset)..=last.saturating_add_signed(offset)
            }
        };
        let (roi_file, pictures) = (beside(cdnet::ROI), numbered(&pictures, &LABELS, offset, control)?.peekable());
        Ok(Self {
            path: path.to_owned(),
            pictures,
            scored_frames,
            roi_file,
            roi: None,
            warnings: Vec::new(),
            passed_over: 0,
            has_foreground: false,
        })
    }

    /// The truth of frame `number`, whose size is `size`, if any of it is scored. Numbers must rise.
    pub fn at(&mut self, number: u64, size: (usize, usize)) -> Result<Option<Truth>> {
        while let Some(next) = self.pictures.next_if(|next| !next.as_ref().is_ok_and(|(found, _)| *found > number)) {
            let (found, picture) = next?;
            let truth = if self.scored_frames.contains(&found) { self.read(found, &picture, size)? } else { continue };
            if found == number {
                self.has_foreground = self.has_foreground || truth.moving.area() > 0;
                return Ok(Some(truth).filter(Truth::is_scored));
            }
            self.passed_over += u64::from(truth.is_scored());
        }
        Ok(None)
    }

    /// Ends the scoring of `scored` frames: an error if that is none, and warnings of truth that is left over or empty.
    pub fn finish(mut self, scored: u64, size: (usize, usize)) -> Result<Vec<String>> {
        self.at(u64::MAX, size)?;
        if scored == 0 {
            refuse!(&self.path, "none of its scored frames has a mask of the same number");
        }
        let (path, count) = (self.path.display(), self.passed_over);
        let left =
            (count > 0).then(|| format!("{path}: {count} of its labelled frames have no mask, and were not scored"));
        let empty =
            "none of its scored frames has any foreground, so it cannot tell good masks from bad, and ranks nothing";
        self.warnings.extend(left.into_iter().chain((!self.has_foreground).then(|| format!("{path}: {empty}"))));
        Ok(self.warnings)
    }

    fn read(&mut self, number: u64, picture: &GrayImage, size: (usize, usize)) -> Result<Truth> {
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        if (width, height) != size {
            refuse!(&self.path, "its frame {number} is {width} x {height}, but the masks are {} x {}", size.0, size.1);
        }
        if !are_labels(picture, &LABELS) {
            refuse!(&self.path, "its frame {number} is not labels: those are 0, 50, 85, 170 and 255");
        }
        if let Some(file) = self.roi_file.take() {
            // CDnet's own scorer does not look at the size, and so reads the rows of such a file askew.
            match levels_of(read_still(&file)?).dimensions() {
                found if found == picture.dimensions() => self.roi = Some(read_mask(&file, size)?),
                (across, down) => self.warnings.push(format!(
                    "{}: it is {across} x {down} and the frames are {width} x {height}, so only the truth's own label \
                     of 85 marks what is outside it",
                    file.display()
                )),
            }
        }
        let [moving, still] = [MOVING..=255, 0..=STILL].map(|levels| {
            let mut mask = Mask::of_levels(width, picture, levels);
            self.roi.iter().for_each(|roi| mask.keep_within(roi));
            mask
        });
        Ok(Truth { moving, still })
    }
}
