//! A camera on the network, or a device. Nothing else in the crate opens a connection.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ffmpeg_next::{Dictionary, Error as Fault, format};
use nix::libc::EIO;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::demux::Demuxer;
use super::holes::Holes;
use super::reader::{Decoder, Reader};
use super::{Input, ffi};
use crate::{Error, Result};

const SCHEMES: [&str; 4] = ["rtsp", "rtsps", "http", "https"];
/// The formats that a device is asked for before its own, since clips of raw frames are huge.
const DEVICE_FORMATS: [&str; 2] = ["h264", "mjpeg"];

/// How to reach a camera.
#[derive(Clone)]
#[non_exhaustive]
pub struct Connection {
    /// For the user that the address names, in place of any password there.
    pub password: Option<String>,
    /// How long it may send no frame before it counts as lost.
    pub timeout: Duration,
    /// Whether RTSP's pictures come over UDP, and not TCP.
    pub udp: bool,
    /// Whether any certificate is accepted.
    pub insecure: bool,
}

impl Default for Connection {
    fn default() -> Self {
        Self { password: None, timeout: Duration::from_secs(10), udp: false, insecure: false }
    }
}

pub struct Camera {
    /// Only for FFmpeg, since it may hold a password.
    address: String,
    name: PathBuf,
    is_device: bool,
    connection: Connection,
    rate: Option<f64>,
    stop: Arc<AtomicBool>,
}

impl Camera {
    /// `None` if `source` is neither a URL nor a device. A `rate` replaces its timestamps, and `stop` ends any wait.
    pub fn new(
        source: &Path,
        connection: &Connection,
        rate: Option<f64>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Option<Self>> {
        ffi::init();
        let is_device = source.metadata().is_ok_and(|metadata| metadata.file_type().is_char_device());
        let (address, name) = match source.to_string_lossy().trim().split_once("://") {
            _ if is_device => (String::new(), source.to_owned()),
            Some((scheme, rest)) if !source.exists() => address(scheme, rest, connection.password.as_deref())?,
            _ => return Ok(None),
        };
        Ok(Some(Self { address, name, is_device, connection: connection.clone(), rate, stop: stop.clone() }))
    }

    fn open(&self, options: &[(&str, &str)], threads: usize) -> Result<Demuxer, String> {
        // A device's number may change when it is plugged in again, and FFmpeg knows one only by that.
        let device =
            self.is_device.then(|| self.name.canonicalize().map_err(|cause| format!("cannot open it: {cause}")));
        let address = device.transpose()?.unwrap_or(self.address.clone().into());
        let watchdog = Watchdog { timeout: self.connection.timeout, fed: Arc::new(Mutex::new(Instant::now())) };
        let (alarm, stop) = (watchdog.clone(), self.stop.clone());
        let is_over = move || stop.load(Ordering::Relaxed) || alarm.has_expired();
        let input = format::input_with_interrupt_and_dictionary(
            &address,
            is_over,
            Dictionary::from_iter(options.iter().copied()),
        );
        let input = input.map_err(|fault| match fault {
            Fault::HttpUnauthorized | Fault::HttpForbidden => "it refused the user name or the password".into(),
            Fault::HttpNotFound => "it has no stream at that path".into(),
            Fault::Exit => format!("it sent no video within {:?}", self.connection.timeout),
            Fault::InvalidData if self.is_device => "it is not a V4L2 camera".into(),
            Fault::InvalidData | Fault::Eof => "what it sends is not a video stream".into(),
            // FFmpeg says the same of a web page of no stated length, and of a name that cannot be looked up.
            Fault::Other { errno: EIO } => "its name is unknown, or what it sends is not a video stream".into(),
            fault => format!("cannot connect to it: {fault}"),
        })?;
        watchdog.feed();
        Demuxer::of(input, Holes::default(), threads, Some(watchdog))
    }
}

impl Input for Camera {
    fn name(&self) -> &Path {
        &self.name
    }

    fn connect(&self, threads: usize) -> Result<Reader> {
        let Connection { udp, insecure, .. } = self.connection;
        let demuxer = if self.is_device {
            let attempt =
                |format: Option<&str>| self.open(format.map(|format| ("input_format", format)).as_slice(), threads);
            DEVICE_FORMATS.into_iter().find_map(|format| attempt(Some(format)).ok()).map_or_else(|| attempt(None), Ok)
        } else {
            // Whatever the camera's playlist says, no local file is read.
            let protocols = if udp { "http,https,tcp,tls,crypto,udp,rtp" } else { "http,https,tcp,tls,crypto" };
            let (transport, verify) = (if udp { "udp" } else { "tcp" }, if insecure { "0" } else { "1" });
            self.open(
                &[("protocol_whitelist", protocols), ("rtsp_transport", transport), ("tls_verify", verify)],
                threads,
            )
        };
        let demuxer = demuxer.map_err(|cause| Error::file(&self.name, cause))?;
        Reader::new(&self.name, Decoder::Container(demuxer), self.rate)
            .map_err(|cause| cause.unwrap_or(Error::file(&self.name, "it sent no frame that can be decoded")))
    }

    fn can_reconnect(&self) -> bool {
        true
    }
}

/// The URL for FFmpeg, and a name for messages. That ends at the host, since some cameras take a password in the path.
fn address(scheme: &str, rest: &str, password: Option<&str>) -> Result<(String, PathBuf)> {
    let scheme = scheme.to_lowercase();
    if !SCHEMES.contains(&scheme.as_str()) || rest.contains('\0') {
        return Err(Error::Usage("a camera's address begins with rtsp://, rtsps://, http:// or https://".into()));
    }
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, host) = authority.rsplit_once('@').unzip();
    let host = host.unwrap_or(authority);
    // Then what looks like the host may be the start of a password, and must be neither shown nor looked up.
    let has_bad_port =
        host.rsplit(']').next().and_then(|it| it.split_once(':')).is_some_and(|(_, port)| port.parse::<u16>().is_err());
    if path.contains('@') || has_bad_port || host.is_empty() {
        let advice = "write @, /, ? and # in a password as %40, %2F, %3F and %23, or give it in REPROCS_PASSWORD";
        return Err(Error::Usage(format!(
            "the camera's address is not SCHEME://USER:PASSWORD@HOST:PORT/PATH; {advice}"
        )));
    }
    let address = match (password, login.and_then(|login| login.split(':').next())) {
        (Some(password), Some(user)) => {
            format!("{scheme}://{user}:{}@{host}{path}", utf8_percent_encode(password, NON_ALPHANUMERIC))
        }
        (Some(_), None) => {
            return Err(Error::Usage(format!("a password needs a user, as in {scheme}://admin@{host}/...")));
        }
        (None, _) => format!("{scheme}://{rest}"),
    };
    Ok((address, format!("{scheme}://{host}").into()))
}

/// Ends FFmpeg's wait for a camera that has stalled.
#[derive(Clone)]
pub struct Watchdog {
    timeout: Duration,
    fed: Arc<Mutex<Instant>>,
}

impl Watchdog {
    pub fn feed(&self) {
        *self.fed.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub fn has_expired(&self) -> bool {
        self.fed.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > self.timeout
    }
}
