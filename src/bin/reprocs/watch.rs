//! `reprocs watch`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use reprocs::Result;
use reprocs::job::{Connection, EventRow, Notice, NoticeKind, Retention, SECRETS, Span, Status, Watch, watch};

use crate::options::Running;
use crate::separate::Separation;
use crate::terminal::{print, say};

/// Watch a live camera, and keep a clip of each event
///
/// It adds to events.csv, events/ and clips/ in DIR as things happen, and reconnects for ever. The password of the user
/// in the address may be given in the variable REPROCS_PASSWORD.
#[derive(clap::Args)]
#[command(
    after_help = "\
Examples:
  reprocs watch rtsp://admin@192.168.1.20/stream -o yard --keep-size 50GB
  reprocs watch /dev/video0 -o desk --json
  reprocs watch http://camera.local/video.mjpg -o gate -- ./notify",
    mut_arg("start", |arg| arg.hide(true)),
    mut_arg("end", |arg| arg.hide(true)),
    mut_arg("overwrite", |arg| arg.hide(true)),
    mut_arg("train", |arg| arg.help("The frames or time (8s) to learn from, if DIR has no model yet [default: 200]")),
    mut_arg("outputs", |arg| arg.help("`events` alone gives no clips [default: events,clips]")),
    mut_arg("json", |arg| arg.help("Print a line of JSON for each thing that happens")),
    mut_arg("quiet", |arg| arg.help("Print only events and warnings"))
)]
pub struct Args {
    /// An RTSP or HTTP address, a V4L2 device, or - for standard input
    #[arg(env = SECRETS[0], hide_env_values = true)]
    source: PathBuf,
    /// The folder to add to
    #[arg(short, long = "out", value_name = "DIR")]
    output: PathBuf,
    /// Remove the oldest clips once all of them take more than this (500MB, 2TB)
    #[arg(long, value_name = "SIZE", value_parser = size)]
    keep_size: Option<u64>,
    /// Remove clips that are older than this (12h, 30d)
    #[arg(long, value_name = "TIME", value_parser = duration)]
    keep_for: Option<Duration>,
    /// Reconnect when no frame has come for this long [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Have RTSP's pictures sent over UDP, and not TCP
    #[arg(long)]
    udp: bool,
    /// Accept any HTTPS certificate, such as a camera's own
    #[arg(long)]
    insecure: bool,
    /// A program and its arguments, run as each event starts and ends with the facts in REPROCS_* variables
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    separation: Separation,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut connection = Connection::default();
        connection.password = std::env::var(SECRETS[1]).ok().filter(|password| !password.is_empty());
        (connection.timeout, connection.udp, connection.insecure) =
            (self.timeout.unwrap_or(connection.timeout), self.udp, self.insecure);
        let retention = Retention { bytes: self.keep_size, age: self.keep_for };
        let (source, output, command, notices) =
            (&self.source, &self.output, &self.command, &|notice: &Notice| show(notice, &self.running));
        let job = Watch { source, connection, output, retention, command, notices };
        watch(&job, &self.separation.settings()?, &self.running.control(&|_| {}))
    }
}

/// Events go to standard output and the rest to standard error, unless all are JSON. A reader that has gone stops nothing.
fn show(notice: &Notice, running: &Running) {
    let Notice { kind, clock, camera, .. } = notice;
    let (is_event, text) = match kind {
        _ if running.json => (true, serde_json::to_string(notice).unwrap_or_default()),
        NoticeKind::Start(EventRow { event, .. }) => (true, format!("{clock} event {event} began")),
        NoticeKind::End(EventRow { event, duration, .. }) => {
            (true, format!("{clock} event {event} ended after {duration:.1} s"))
        }
        NoticeKind::Warning { message } => (false, format!("{clock} warning: {message}")),
        NoticeKind::Lost { message } => (false, format!("{clock} warning: lost {camera}: {message}")),
        NoticeKind::Regained { seconds } => (false, format!("{clock} regained {camera} after {seconds:.1} s")),
        NoticeKind::Connected if !running.quiet => (false, format!("{clock} connected to {camera}")),
        NoticeKind::Ready if !running.quiet => {
            (false, format!("{clock} the background is learnt; watching for events"))
        }
        _ => return,
    };
    if is_event { drop(print(text + "\n")) } else { say(text) }
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = if let Ok(Span::Seconds(seconds)) = text.parse() { Some(seconds) } else { None };
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a time with its unit, such as 10s, 12h or 30d".into())
}

/// A bare number would be bytes, and so remove every clip.
fn size(text: &str) -> Result<u64, String> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0 && text.contains(char::is_alphabetic));
    bytes.ok_or("expected a size with its unit, such as 500MB or 2TB".into())
}
