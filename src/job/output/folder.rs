//! An output folder that is never left half-written.
//!
//! A run writes into a hidden folder inside it. Only when that is whole and on disk does it replace earlier results,
//! and only those that are no more complete.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use tempfile::TempDir;

use super::lock::Lock;
use super::stamp::{Extent, REPORT, Stamped, numbered_files, stamp_of, written_by};
use super::swap::{INCOMING, resume, swap_in};
use crate::Result;
use crate::error::{At, refuse};
use crate::lab::plot::{Panel, svg};
use crate::media::write_file;

/// The settings that were used.
pub const RUN: &str = "run.toml";
pub const PLOT: &str = "plot.svg";
/// Where results go that may not replace the earlier ones.
const ASIDE: &str = "incomplete";
const STAGING: &str = ".reprocs-working-";
/// Where nothing tells whether another run is alive, its files are left for this long after it last wrote.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Folder {
    path: PathBuf,
    command: &'static str,
    names: Vec<String>,
    destination: PathBuf,
    // Dropped in this order.
    staging: TempDir,
    _lock: Lock,
    _made: Made,
}

/// The folders that a run made, innermost first. They go again if it leaves them empty.
struct Made(Vec<PathBuf>);

impl Drop for Made {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Folder {
    /// Takes `path` for a run of `command` that will write `names` and a report, and that reads `inputs`.
    pub fn claim(
        command: &'static str,
        path: &Path,
        names: &[&str],
        overwrite: bool,
        inputs: &[&Path],
    ) -> Result<Self> {
        let made = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let made = Made(made.map(Path::to_owned).collect());
        fs::create_dir_all(path).at(path, "create")?;
        let lock = Lock::take(path)?;
        tidy(path, &lock)?;
        let staging = tempfile::Builder::new()
            .prefix(STAGING)
            .permissions(PermissionsExt::from_mode(0o777))
            .tempdir_in(path)
            .at(path, "write in")?;
        let (path, names) = (path.to_owned(), names.iter().map(|&name| name.to_owned()).collect());
        let folder = Self { destination: path.clone(), path, command, names, staging, _lock: lock, _made: made };
        folder.check_replaceable(overwrite, inputs)?;
        Ok(folder)
    }

    /// Completes the swap of a run that was killed in it, unless another run has the folder.
    pub fn recover(path: &Path) {
        if path.join(INCOMING).exists() {
            // The run that next claims the folder reports any failure.
            let _ = Lock::take(path).and_then(|lock| tidy(path, &lock));
        }
    }

    /// Where to write `name` for now.
    pub fn file(&self, name: &str) -> PathBuf {
        self.staging.path().join(name)
    }

    /// Writes one small file.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        write_file(&self.file(name), content.as_ref())
    }

    /// Draws [`PLOT`].
    pub fn plot(&self, title: &str, panels: &[Panel]) -> Result<()> {
        self.write(PLOT, svg(title, panels).at(&self.file(PLOT), "draw")?)
    }

    /// Decides where results of this `extent` go. If that is beside the earlier ones, it says so.
    pub fn settle(&mut self, extent: Extent) -> Option<String> {
        if Extent::of(&self.path.join(REPORT)) <= Some(extent) {
            return None;
        }
        // A folder of the user's may have the name.
        let names = (1..).map(|count| if count == 1 { ASIDE.into() } else { format!("{ASIDE}-{count}") });
        self.destination = names.map(|name| self.path.join(name)).find(|it| !it.exists() || self.is_ours(it))?;
        let (path, aside) = (self.path.display(), self.destination.display());
        Some(format!("{path}: the earlier results are more complete, so they stay; this run's are in {aside}"))
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Writes the report, and puts everything in place.
    pub fn commit(self, report: &impl Serialize) -> Result<()> {
        let stamped = Stamped::new(self.command, report, self.staging.path(), &self.names);
        self.write(REPORT, serde_json::to_string_pretty(&stamped).at(&self.path, "report on")? + "\n")?;
        swap_in(self.staging.path(), &self.destination).at(&self.destination, "write in")?;
        let aside = self.path.join(ASIDE);
        if self.destination != aside && self.is_ours(&aside) {
            remove_results(&aside);
        }
        Ok(())
    }

    /// Whether a folder holds what an earlier run put beside this one's results.
    fn is_ours(&self, aside: &Path) -> bool {
        let report = aside.join(REPORT);
        stamp_of(&report).is_some_and(|it| it.command == self.command) && Extent::of(&report) < Some(Extent::Whole)
    }

    fn check_replaceable(&self, overwrite: bool, inputs: &[&Path]) -> Result<()> {
        let elsewhere = "choose another output folder";
        let earlier = stamp_of(&self.path.join(REPORT));
        if let Some(other) = earlier.as_ref().map(|stamp| &stamp.command).filter(|&command| command != self.command) {
            refuse!(&self.path, "it holds the results of `reprocs {other}`; {elsewhere}");
        }
        let within = |input: &Path, folder: &Path| {
            input.canonicalize().is_ok_and(|input| folder.canonicalize().is_ok_and(|folder| input.starts_with(folder)))
        };
        if inputs.iter().any(|input| within(input, &self.path) && within(&self.path, input)) {
            refuse!(&self.path, "the results would be mixed with this input's pictures; {elsewhere}");
        }

        let aside = self.path.join(ASIDE);
        if self.is_ours(&aside) && inputs.iter().any(|input| within(input, &aside)) {
            refuse!(aside, "the results would replace this input; {elsewhere}");
        }
        let ours = earlier.map_or(Vec::new(), |stamp| [stamp.files, vec![REPORT.into()]].concat());
        for name in self.names.iter().chain(&ours).map(String::as_str).chain([REPORT]) {
            let target = self.path.join(name);
            if inputs.iter().any(|input| within(input, &target)) {
                refuse!(target, "the results would replace this input; {elsewhere}");
            }
            // We write no links, and folders only of numbered files, under names with no extension.
            let wrong_kind =
                target.is_symlink() || (target.exists() && target.is_dir() != target.extension().is_none());
            let taken = target.is_file() || numbered_files(&target).next().is_some();
            if wrong_kind || (taken && !ours.iter().any(|own| own == name)) {
                let cause = "it is not known to be an earlier result, so not even `overwrite` replaces it";
                refuse!(target, "{cause}; move it, or {elsewhere}");
            }
        }
        if !ours.is_empty() && !overwrite {
            let advice = "use `overwrite` to replace them, or choose another output folder";
            refuse!(&self.path, "it holds earlier results; {advice}");
        }
        Ok(())
    }
}

/// Completes or removes what killed runs have left.
fn tidy(folder: &Path, lock: &Lock) -> Result<()> {
    [folder, &folder.join(ASIDE)]
        .into_iter()
        .filter(|it| it.is_dir())
        .try_for_each(resume)
        .at(folder, "finish an earlier run in")?;
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_recent = |entry: fs::DirEntry| {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| time.elapsed().unwrap_or_default() < ABANDONED_AFTER)
    };
    for staging in entries(folder).filter(|entry| entry.file_name().to_string_lossy().starts_with(STAGING)) {
        let path = staging.path();
        if lock.is_exclusive || !entries(&path).chain([staging]).any(is_recent) {
            fs::remove_dir_all(&path).at(&path, "remove")?;
        }
    }
    Ok(())
}

/// Removes what a run wrote, as far as it can, and nothing else.
fn remove_results(folder: &Path) {
    for path in written_by(&folder.join(REPORT)).iter().map(String::as_str).chain([REPORT]).map(|it| folder.join(it)) {
        numbered_files(&path).for_each(|picture| _ = fs::remove_file(picture));
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
    }
    let _ = fs::remove_dir(folder);
}
