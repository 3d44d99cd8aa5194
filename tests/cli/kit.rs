//! A scratch folder in which to stage clips and run the program.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::paint::{Film, OBJECT, Rgb, Shot, hash, lit, noise};

pub const SIZE: (usize, usize) = (160, 120);
pub const H264: &str = "-c:v libx264 -preset ultrafast -crf 14 -pix_fmt yuv420p";

/// Each frame's true labels.
pub type Truth = Vec<Vec<u8>>;

pub struct Lab(tempfile::TempDir);

/// What a finished run printed.
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Run {
    /// Asserts the exit code, and that standard error has each of the `words`.
    #[track_caller]
    pub fn exits(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.err);
        words.iter().for_each(|word| assert!(self.err.contains(word), "no `{word}` in: {}", self.err));
        self
    }
}

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A lab with `clip.mkv`: 60 lossless frames, in which a block crosses a wall from frame 21.
    pub fn with_clip() -> (Self, Truth) {
        let lab = Self::new();
        let truth = lab.film("clip.mkv", 60, 1.5, "-c:v ffv1", |time| {
            let shot = Shot::new(SIZE, wall);
            if time < 20.0 {
                shot
            } else {
                with_block(shot, [3.0 * time - 58.0, 20.0], [32.0, 40.0], |x, y| lit(cloth(x, y), 0.4))
            }
        });
        (lab, truth)
    }

    pub fn path(&self, name: impl AsRef<OsStr>) -> PathBuf {
        self.0.path().join(name.as_ref())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// The cells of a CSV file's column.
    #[track_caller]
    pub fn column<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, file: &str, name: &str) -> Vec<T> {
        let mut table = csv::Reader::from_path(self.path(file)).unwrap();
        let index = table.headers().unwrap().iter().position(|header| header == name).unwrap();
        table.records().map(|row| row.unwrap()[index].parse().unwrap()).collect()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// The sorted names in a folder, hidden ones included.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// The program with these arguments, parted by spaces, ready to run in the lab.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reprocs"));
        command.current_dir(self.path("")).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.run(arguments).exits(0, &[])
    }

    /// Runs a shell script in the lab, with `reprocs` on its path.
    pub fn shell(&self, script: &str) -> Run {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_reprocs")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Command::new("bash").args(["-ec", script]).env("PATH", path).current_dir(self.path("")).output().unwrap().into()
    }

    /// Runs FFmpeg, and returns its standard output.
    #[track_caller]
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        self.tool("ffmpeg", &format!("-nostdin -y {arguments}"))
    }

    /// The values of ffprobe's `entries` for the video stream, in the order that it prints them.
    pub fn probe(&self, video: &str, entries: &str) -> Vec<String> {
        let text =
            self.tool("ffprobe", &format!("-select_streams V:0 -of default=nw=1:nk=1 -show_entries {entries} {video}"));
        String::from_utf8(text).unwrap().lines().map(String::from).collect()
    }

    #[track_caller]
    fn tool(&self, program: &str, arguments: &str) -> Vec<u8> {
        let mut command = Command::new(program);
        let done = command
            .current_dir(self.path(""))
            .args(["-v", "error"])
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        assert!(done.status.success(), "{program} {arguments}: {}", String::from_utf8_lossy(&done.stderr));
        done.stdout
    }

    /// Each frame's time from the first.
    pub fn times(&self, video: &str) -> Vec<f64> {
        let times: Vec<f64> =
            self.probe(video, "frame=best_effort_timestamp_time").iter().map(|time| time.parse().unwrap()).collect();
        times.iter().map(|time| time - times[0]).collect()
    }

    /// Every frame of a video or picture of this size, in RGB.
    pub fn frames(&self, video: &str, (width, height): (usize, usize)) -> Vec<Vec<u8>> {
        let bytes = self.ffmpeg(&format!("-i {video} -map 0:V:0 -fps_mode passthrough -f rawvideo -pix_fmt rgb24 -"));
        assert_eq!(bytes.len() % (3 * width * height), 0, "{video} is not {width} x {height}");
        bytes.chunks(3 * width * height).map(Vec::from).collect()
    }

    /// The loudness of each millisecond of a video, from 0 to 1.
    pub fn sound(&self, video: &str) -> Vec<f32> {
        let samples = self
            .ffmpeg(&format!("-i {video} -af aresample=8000:async=1:min_hard_comp=0.001:first_pts=0 -ac 1 -f s8 -"));
        let loudness = |samples: &[u8]| {
            samples.iter().map(|&sample| (sample as i8).unsigned_abs()).max().map_or(0.0, f32::from) / 128.0
        };
        samples.chunks(8).map(loudness).collect()
    }

    pub fn masks(&self, folder: &str) -> Vec<Vec<u8>> {
        let read =
            |name: &String| image::open(self.path(folder).join("masks").join(name)).unwrap().into_luma8().into_raw();
        self.list(&format!("{folder}/masks")).iter().filter(|name| name.ends_with(".png")).map(read).collect()
    }

    /// Stages a clip, with sensor noise of `grain` levels.
    pub fn film(&self, name: &str, frames: u32, grain: f32, encoding: &str, stage: impl Fn(f32) -> Shot) -> Truth {
        let first = stage(0.0);
        let mut film =
            Film::new(&self.path(name), (first.width, first.pixels.len() / first.width), "rgb24", encoding).unwrap();
        let shoot = |frame: u32| {
            let shot = stage(frame as f32);
            film.add(&shot.exposed(frame, grain)).unwrap();
            shot.labels
        };
        let truth = (0..frames).map(shoot).collect();
        film.finish().unwrap();
        truth
    }

    /// The F-measure of the masks in `folder` over these frames, from 0. There must be a mask for every frame.
    #[track_caller]
    pub fn f_measure(&self, folder: &str, truth: &[Vec<u8>], frames: Range<usize>) -> f64 {
        let masks = self.masks(folder);
        assert_eq!((masks.len(), masks[0].len()), (truth.len(), truth[0].len()), "frames and pixels of {folder}");
        let pixels = masks[frames.clone()].iter().flatten().zip(truth[frames].iter().flatten());
        let (hits, errors) = pixels.fold((0.0, 0.0), |(hits, errors), (&mask, &label)| {
            (hits + f64::from(mask > 0 && label == OBJECT), errors + f64::from((mask > 0) != (label == OBJECT)))
        });
        2.0 * hits / (2.0 * hits + errors)
    }
}

/// Panels of muted colours, with a fine grain.
pub fn wall(x: f32, y: f32) -> Rgb {
    let (column, row) = ((x / 23.0).floor() as i32, (y / 17.0).floor() as i32);
    let level = 105.0 + 70.0 * hash(1, column, row) + 24.0 * noise(2, x / 3.0, y / 3.0);
    [3, 4, 5].map(|seed| level + 36.0 * (noise(seed, x / 30.0, y / 30.0) - 0.5))
}

pub fn cloth(x: f32, y: f32) -> Rgb {
    lit([190.0, 70.0, 50.0], 0.6 + 0.6 * noise(6, x / 5.0, y / 5.0))
}

/// Adds a rectangular object, whose `texture` moves with it.
pub fn with_block(mut shot: Shot, corner: [f32; 2], size: [f32; 2], texture: impl Fn(f32, f32) -> Rgb) -> Shot {
    let [left, top] = corner.map(f32::floor);
    shot.paint([left, top, left + size[0], top + size[1]], OBJECT, |x, y, _| (texture(x - left, y - top), 1.0));
    shot
}

/// The wall at a time in seconds, which someone crosses in two seconds from each of these `starts`.
pub fn passers_by(time: f32, starts: &[f32]) -> Shot {
    let pass = |shot, start: &f32| {
        with_block(shot, [90.0 * (time - start) - 20.0, 40.0], [20.0, 44.0], |x, y| lit(cloth(x, y), 0.6))
    };
    starts.iter().fold(Shot::new(SIZE, wall), pass)
}

/// The peak signal-to-noise ratio between two pictures, in decibels.
pub fn psnr(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    let squares: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * a.len() as f64 / squares.max(1e-9)).log10()
}
