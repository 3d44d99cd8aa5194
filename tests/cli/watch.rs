//! A live camera: real servers on loopback, and pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::kit::*;

const PASSWORD: &str = "s3c/r@t";

/// A process that ends with the test, and the lines that it prints.
struct Process(Child, Receiver<String>, Vec<String>);

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let streams: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        for (stream, sender) in streams.into_iter().zip([sender.clone(), sender]) {
            std::thread::spawn(move || {
                BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
        }
        Self(child, lines, Vec::new())
    }

    #[track_caller]
    fn line(&mut self) -> String {
        let line =
            self.1.recv_timeout(Duration::from_secs(90)).unwrap_or_else(|_| panic!("nothing after {:#?}", self.2));
        self.2.push(line.clone());
        line
    }

    /// The next notice of this type.
    #[track_caller]
    fn says(&mut self, kind: &str) -> Value {
        loop {
            match serde_json::from_str::<Value>(&self.line()) {
                Ok(notice) if notice["type"] == kind => return notice,
                _ => {}
            }
        }
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    /// All that it has printed.
    fn end(mut self, signal: Signal) -> String {
        self.signal(signal);
        self.0.wait().unwrap();
        self.2.extend(self.1.iter());
        self.2.join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn yard(name: &str, seconds: u32, passes: &[f32]) -> Lab {
    let lab = Lab::new();
    lab.film(name, 25 * seconds, 1.5, &format!("{H264} -g 25"), |time| passers_by(time / 25.0, passes));
    lab
}

fn rtsp_server(lab: &Lab, video: &str, port: &str) -> (Process, String) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/rtsp_server.py");
    // The system's own Python has GStreamer's bindings.
    let mut server = Process::start(
        Command::new("/usr/bin/python3").args([script, video, port, PASSWORD]).current_dir(lab.path("")),
    );
    let port = std::iter::repeat_with(|| server.line()).find(|line| line.parse::<u16>().is_ok()).unwrap();
    (server, port)
}

/// Answers each request over HTTP by calling `answer` with its number, and returns the address.
fn http_server(
    kind: &'static str,
    answer: impl Fn(usize, &mut dyn Write) -> std::io::Result<()> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/camera", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let _ = write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n")
                .and_then(|()| answer(number, &mut stream));
        }
    });
    address
}

#[test]
fn an_rtsp_camera_is_watched_through_a_stall_a_drop_and_a_change_of_size() {
    let lab = yard("yard.mp4", 30, &[3.0]);
    lab.ffmpeg(&format!("-i yard.mp4 -s 320x240 {H264} -g 25 larger.mp4"));
    let (server, port) = rtsp_server(&lab, "yard.mp4", "0");
    let wrong = lab
        .run(&format!("watch rtsp://viewer:hunter2@127.0.0.1:{port}/camera -o out"))
        .exits(1, &["refused the user name or the password"]);
    assert!(!wrong.err.contains("hunter2") && !lab.path("out").exists());

    let options = "-o out --json --train 40 --timeout 3s --set event_gap=1 -- sh -c env";
    let mut watch = Process::start(
        lab.command(&format!("watch rtsp://viewer@127.0.0.1:{port}/camera {options}"))
            .env("REPROCS_PASSWORD", PASSWORD),
    );
    assert!((watch.says("end")["duration"].as_f64().unwrap() - 2.0).abs() < 0.5);
    server.signal(Signal::SIGSTOP);
    assert_eq!(watch.says("lost")["message"], "it stopped sending");
    server.signal(Signal::SIGCONT);
    watch.says("regained");
    watch.says("end");
    drop(server);
    watch.says("lost");
    let _server = rtsp_server(&lab, "larger.mp4", &port);
    let clip = watch.says("end")["clip"].as_str().unwrap().to_owned();

    let printed = watch.end(Signal::SIGTERM);
    assert!(
        printed.contains("REPROCS_TYPE=start")
            && printed.matches(r#""type":"ready""#).count() == 1
            && !printed.contains("s3c"),
        "{printed}"
    );
    assert_eq!((lab.column::<String>("out/events.csv", "clip").len(), lab.list("out/clips").len()), (3, 3));
    assert_eq!(lab.probe(&format!("out/{clip}"), "stream=width"), ["320"]);
    lab.shell("! grep -r s3c out").exits(0, &[]);
}

#[test]
fn a_wrong_address_is_an_error_that_shows_no_password() {
    let (lab, port) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let page = http_server("text/html", |_, out| out.write_all(b"<html>Log in</html>"));
    for (source, code, words) in [
        (format!("rtsp://me:s3c@ret@127.0.0.1:{port}/live"), 1, "cannot connect"),
        (format!("http://127.0.0.1:{port}/video?password=s3cret"), 1, "cannot connect"),
        (format!("rtsp://me:s3c/ret@127.0.0.1:{port}/live"), 2, "%2F"),
        (format!("ftp://me:s3cret@127.0.0.1:{port}/live"), 2, "rtsp://"),
        (page, 1, "not a video"),
        ("/dev/null".into(), 1, "not a V4L2 camera"),
        ("/dev/video99".into(), 1, "/dev/video99"),
    ] {
        let run = lab.run(&format!("watch {source} -o out")).exits(code, &[words]);
        assert!(!run.err.contains("s3c") && !lab.path("out").exists(), "{}", run.err);
    }
}

#[test]
fn mjpeg_is_timed_by_its_arrival() {
    let lab = yard("yard.mp4", 8, &[3.0]);
    lab.ffmpeg("-i yard.mp4 -r 10 -q:v 3 %02d.jpg");
    let frames: Vec<Vec<u8>> = (1..=80).map(|number| lab.bytes(&format!("{number:02}.jpg"))).collect();
    let address = http_server("multipart/x-mixed-replace; boundary=frame", move |_, out| {
        frames.iter().try_for_each(|frame| {
            std::thread::sleep(Duration::from_millis(100));
            write!(out, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n", frame.len())?;
            out.write_all(frame).and(out.write_all(b"\r\n"))
        })
    });
    let mut watch =
        Process::start(&mut lab.command(&format!("watch {address} -o out --json --train 20 --set event_gap=1.5")));
    // By the 25 frames a second that FFmpeg assumes, it would be 0.8.
    assert!(watch.says("end")["duration"].as_f64().unwrap() > 1.3);
}

#[test]
fn every_event_is_told_once_through_many_drop_outs_and_no_file_stays_open() {
    let lab = yard("yard.ts", 10, &[4.0]);
    let stream = lab.bytes("yard.ts");
    let address = http_server("video/mp2t", move |number, out| {
        out.write_all(if number % 3 == 2 || number >= 30 { b"" } else { &stream })
    });
    let mut watch = Process::start(&mut lab.command(&format!("watch {address} -o out --json --train 50")));
    let mut open_after = |events: usize| {
        (0..events).for_each(|_| drop(watch.says("end")));
        std::fs::read_dir(format!("/proc/{}/fd", watch.0.id())).unwrap().count()
    };
    let (early, late) = (open_after(3), open_after(17));
    assert!(late <= early + 3, "{early} files were open, and then {late}");
    assert_eq!(watch.end(Signal::SIGINT).matches(r#""type":"start""#).count(), 20);
    assert_eq!((lab.column::<f64>("out/events.csv", "end").len(), lab.list("out/clips").len()), (20, 20));
}

#[test]
fn a_kill_leaves_a_clip_that_plays_and_a_restart_adds_to_the_folder() {
    let lab = yard("yard.ts", 14, &[3.0, 5.5, 8.0, 10.5]);
    let mut watch = Process::start(lab.command("watch - -o out --json --train 50").stdin(Stdio::piped()));
    let mut pipe = watch.0.stdin.take().unwrap();
    pipe.write_all(&lab.bytes("yard.ts")).unwrap();
    let clip = format!("out/{}", watch.says("start")["clip"].as_str().unwrap());
    while lab.column::<f64>("out/events.csv", "end")[0] < 11.0 {
        std::thread::sleep(Duration::from_millis(50));
    }
    watch.end(Signal::SIGKILL);
    let (frames, bytes) = (lab.frames(&clip, SIZE).len(), lab.bytes(&clip));
    assert!(frames > 200, "{frames} frames");

    // With the saved model, an event within the first 200 frames is found.
    let run = lab.shell("reprocs watch - -o out < yard.ts").exits(0, &["connected to standard input"]);
    assert!(
        run.out.contains(" began\n")
            && lab.column::<f64>("out/events.csv", "start").iter().all(|start| (start - 3.0).abs() < 0.4)
    );
    assert!(lab.list("out/clips").len() == 2 && lab.bytes(&clip) == bytes);
}

#[test]
fn a_limit_removes_only_its_own_clips_and_a_command_that_hangs_or_fails_stops_nothing() {
    let lab = yard("yard.ts", 30, &[3.0, 13.0, 23.0]);
    lab.write("out/clips/2001-01-01_00-00-00.mp4", vec![0; 5_000_000]);
    lab.shell("reprocs watch yard.ts -o out --train 50 -- sh -c 'exec sleep 20 >/dev/null 2>&1'").exits(0, &[]);
    let clips: Vec<String> = lab.column("out/events.csv", "clip");
    let limit = 5 * lab.bytes(&format!("out/{}", clips[0])).len() / 2;
    lab.run(&format!("watch yard.ts -o out --keep-size {limit}B -- false")).exits(0, &["the command failed"]);
    let clips: Vec<String> = lab.column("out/events.csv", "clip");
    assert_eq!(
        Vec::from_iter(clips.iter().map(|clip| lab.path("out").join(clip).exists())),
        [false, false, false, false, true, true]
    );
    lab.ok("watch yard.ts -o out --keep-for 1ms --outputs events");
    assert_eq!(lab.list("out/clips"), ["2001-01-01_00-00-00.mp4"]);
}

#[test]
fn a_full_disk_is_reported_and_the_watching_goes_on() {
    let lab = yard("yard.ts", 30, &[3.0, 13.0, 23.0]);
    let run = lab
        .shell("ulimit -f 20; reprocs watch yard.ts -o out --train 50")
        .exits(0, &["warning", "clips/", "File too large"]);
    assert_eq!((run.out.matches("ended after").count(), lab.column::<f64>("out/events.csv", "end").len()), (3, 3));
}

#[test]
fn a_slow_machine_skips_analysis_and_loses_no_frame_of_a_clip() {
    let lab = yard("yard.mp4", 9, &[3.0]);
    // Each force to disk takes 0.6 s, which holds up the analysis and not the reading.
    let slowly = "strace -f -o /dev/null --seccomp-bpf -e trace=fsync -e inject=fsync:delay_enter=600000";
    lab.shell(&format!("ffmpeg -v error -re -i yard.mp4 -c copy -f nut - | {slowly} reprocs watch - -o out --train 25 --set min_event=0.2"))
        .exits(0, &["too slow"]);
    let times = lab.times(&format!("out/clips/{}", lab.list("out/clips")[0]));
    assert!(times.len() > 100 && times.windows(2).all(|pair| pair[1] - pair[0] < 0.05), "{times:?}");
}
