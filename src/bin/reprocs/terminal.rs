//! Messages and progress bars. Nothing here fails because a pipe was closed.

use std::fmt::Display;
use std::io::ErrorKind;
use std::os::fd::AsFd;

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use reprocs::job::{Control, Progress};
use reprocs::{Error, Result};
use serde::Serialize;

use crate::options::Running;

/// Writes a line to standard error.
pub fn say(message: impl Display) {
    let _ = write_patiently(std::io::stderr(), format!("{message}\n").as_bytes());
}

/// The settings that have an option of their own.
const OPTIONS: [&str; 9] =
    ["train", "start", "end", "model", "outputs", "overwrite", "time_in_rows", "sensing", "mixing"];

/// One of the library's messages, with the settings that it names as they are typed here.
pub fn with_options(message: impl Display) -> String {
    let typed =
        |message: String, key: &&str| message.replace(&format!(" `{key}`"), &format!(" --{}", key.replace('_', "-")));
    match message.to_string() {
        // These are about the keys of a file.
        message if message.contains("expected one of") || message.contains(" in `") => message,
        message => OPTIONS.iter().fold(message, typed),
    }
}

/// Writes an error or a warning.
pub fn complain(kind: &str, message: impl Display) {
    say(format!("{kind}: {}", with_options(message)));
}

/// Writes to standard output.
pub fn print(content: impl AsRef<[u8]>) -> Result<()> {
    match write_patiently(std::io::stdout(), content.as_ref()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::file("standard output", cause)),
        _ => Ok(()),
    }
}

/// Waits where a pipe that does not block is full.
fn write_patiently(stream: impl AsFd, mut bytes: &[u8]) -> std::io::Result<()> {
    while !bytes.is_empty() {
        match nix::unistd::write(&stream, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                _ = poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE)
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(())
}

impl Running {
    /// Runs `job` under a progress bar that counts `unit`.
    pub fn watch<T>(&self, unit: &'static str, job: impl FnOnce(&Control) -> Result<T>) -> Result<T> {
        let bar = Bar::new(self, unit);
        job(&self.control(&|progress| bar.show(progress)))
    }

    /// Prints a run's figures, unless the JSON is to give them.
    pub fn tabulate(&self, table: String) -> Result<()> {
        if self.json { Ok(()) } else { print(table) }
    }

    /// Closes a run: its warnings, then its summary in the form that was asked for.
    pub fn conclude(&self, report: &impl Serialize, warnings: &[String], summary: String) -> Result<()> {
        warnings.iter().for_each(|warning| complain("warning", warning));
        if self.json {
            print(serde_json::to_string_pretty(report).map_err(|cause| Error::file("standard output", cause))? + "\n")?;
        } else if !self.quiet {
            say(summary);
        }
        Ok(())
    }
}

/// A progress bar, shown only on a terminal, that goes when it is dropped.
pub struct Bar(pub ProgressBar);

impl Bar {
    /// `unit` is what the bar counts, such as "frames".
    pub fn new(running: &Running, unit: &'static str) -> Self {
        let bar = if running.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let count = move |state: &ProgressState, line: &mut dyn std::fmt::Write| {
            let (done, rate) = (state.pos(), state.per_sec());
            let _ = match state.len() {
                Some(total) => {
                    let left = indicatif::HumanDuration(state.eta());
                    write!(line, "{done}/{total} {unit}, {rate:.0} a second, {left:#} left")
                }
                None => write!(line, "{done} {unit}, {rate:.0} a second"),
            };
        };
        if let Ok(style) = ProgressStyle::with_template("{msg:10} {bar:24.cyan/blue} {count}  {prefix:.dim}") {
            bar.set_style(style.with_key("count", count).progress_chars("━╸─"));
        }
        Self(bar)
    }

    /// Makes this one of several bars, known by its `name`.
    pub fn among(self, all: &MultiProgress, name: String) -> Self {
        if !self.0.is_hidden() {
            all.add(self.0.clone()).set_prefix(name);
        }
        self
    }

    pub fn show(&self, Progress { task, done, total }: Progress) {
        let bar = &self.0;
        if done <= 1 || done < bar.position() || bar.message() != task {
            bar.reset();
            bar.set_message(task);
        }
        match total {
            Some(total) if bar.length() != Some(total.max(done)) => bar.set_length(total.max(done)),
            None if bar.length().is_some() => bar.unset_length(),
            _ => {}
        }
        bar.set_position(done);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
