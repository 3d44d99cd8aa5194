//! The user's command, which runs beside the watching and never through a shell.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::notice::Notice;

/// The variables that may hold the camera's password.
pub const SECRETS: [&str; 2] = ["REPROCS_SOURCE", "REPROCS_PASSWORD"];
/// A command is killed after this long, or when this many more have started.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MOST_RUNNING: usize = 32;
/// How long those that are running are waited for at the end.
const GRACE: Duration = Duration::from_secs(2);

pub struct Hook<'a> {
    command: &'a [OsString],
    folder: PathBuf,
    running: Vec<(Child, Instant)>,
}

impl<'a> Hook<'a> {
    pub fn new(command: &'a [OsString], folder: &Path) -> Self {
        Self { command, folder: std::path::absolute(folder).unwrap_or(folder.to_owned()), running: Vec::new() }
    }

    /// Starts the command, with each of the notice's facts in a variable.
    pub fn run(&mut self, notice: &Notice) -> Result<(), String> {
        let Some((program, arguments)) = self.command.split_first() else { return Ok(()) };
        let mut command = Command::new(program);
        // Its output must not get among the lines of JSON, nor Ctrl-C end it before it has heard of the last event.
        command.args(arguments).stdin(Stdio::null()).stdout(std::io::stderr()).process_group(0);
        SECRETS.iter().for_each(|secret| _ = command.env_remove(secret));
        for (key, value) in serde_json::to_value(notice).iter().filter_map(|facts| facts.as_object()).flatten() {
            let text = value.as_str().map_or(value.to_string(), String::from);
            let is_path = ["thumbnail", "clip"].contains(&key.as_str()) && !text.is_empty();
            command.env(
                format!("REPROCS_{}", key.to_uppercase()),
                if is_path { self.folder.join(text) } else { text.into() },
            );
        }
        let child = command.spawn().map_err(|cause| format!("cannot run {}: {cause}", program.display()))?;
        self.running.push((child, Instant::now()));
        self.reap()
    }

    /// Notes those that have ended, and kills those that hang. Fails if any has failed.
    pub fn reap(&mut self) -> Result<(), String> {
        let (mut outcome, mut count) = (Ok(()), self.running.len());
        self.running.retain_mut(|(child, started)| {
            count -= 1;
            match child.try_wait() {
                Ok(None) if started.elapsed() > TIME_LIMIT || count >= MOST_RUNNING => {
                    let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
                    outcome = Err("the command did not end in time, and was killed".into());
                }
                Ok(None) => {}
                Ok(Some(status)) if !status.success() => {
                    outcome = Err(format!("the command failed ({status})"));
                    return false;
                }
                _ => return false,
            }
            true
        });
        outcome
    }

    /// Those that are still running after a short wait are left to go on.
    pub fn wait(&mut self) -> Result<(), String> {
        let (since, mut outcome) = (Instant::now(), Ok(()));
        while !self.running.is_empty() && since.elapsed() < GRACE {
            std::thread::sleep(GRACE / 100);
            outcome = outcome.and(self.reap());
        }
        outcome
    }
}
