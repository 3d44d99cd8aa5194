//! One clip, saved as cameras, phones and recorders save theirs: each form gives the same result.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;

use crate::kit::*;
use crate::paint::Shot;

/// Separates `input` into `out`, and asserts that masks and background are those of the clean clip.
#[track_caller]
fn separates_alike(lab: &Lab, truth: &Truth, input: &str) {
    lab.ok(&format!("separate {input} --train 20 -o out --overwrite"));
    let f = lab.f_measure("out", truth, 0..60);
    let (background, empty) = (lab.frames("out/background.mp4", SIZE), Shot::new(SIZE, wall).exposed(0, 0.0));
    let decibels = psnr(&background[50], &empty);
    assert!(f > 0.93 && decibels > 32.0, "{input}: F is {f:.3}, the background {decibels:.1} dB");
    assert_eq!((background.len(), lab.times("out/foreground.mp4").len()), (60, 60), "{input}");
}

#[test]
fn any_pixel_format_depth_range_and_matrix() {
    let (lab, truth) = Lab::with_clip();
    for (name, encoding) in [
        ("rgb.mkv", "-c:v png"),
        ("bottom-up.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("deep.mkv", "-c:v ffv1 -pix_fmt yuv444p12le"),
        ("alpha.mkv", "-c:v ffv1 -pix_fmt yuva420p"),
        ("jpeg.avi", "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p"),
        ("full.mkv", "-vf scale=out_range=pc -color_range pc -c:v ffv1 -pix_fmt yuv420p"),
        ("709.mp4", &format!("-vf scale=out_color_matrix=bt709 -colorspace bt709 {H264}")),
        ("interlaced.mpg", "-c:v mpeg2video -q:v 2 -flags +ilme+ildct -vf setfield=tff"),
        ("raw.h264", H264),
    ] {
        lab.ffmpeg(&format!("-i clip.mkv {encoding} {name}"));
        separates_alike(&lab, &truth, name);
    }
}

#[test]
fn interlaced_motion_leaves_no_comb_in_the_mask() {
    let lab = Lab::new();
    let stage = |time: f32| with_block(Shot::new(SIZE, wall), [5.0 * (time - 50.0), 30.0], [40.0; 2], cloth);
    let truth =
        lab.film("fields.mkv", 76, 1.0, "-vf interlace=lowpass=0 -flags +ilme+ildct -c:v mpeg2video -q:v 1", stage);
    lab.ok("separate fields.mkv --train 20 -o out");
    assert!(lab.f_measure("out", &truth.into_iter().step_by(2).collect::<Truth>(), 0..38) > 0.96);
}

#[test]
fn any_rotation_or_flip() {
    let (lab, truth) = Lab::with_clip();
    for (stored, [a, b, c, d]) in [
        ("transpose=cclock", [0, 1, -1, 0]),
        ("transpose=clock", [0, -1, 1, 0]),
        ("transpose=cclock_flip", [0, 1, 1, 0]),
        ("transpose=clock_flip", [0, -1, -1, 0]),
        ("hflip,vflip", [-1, 0, 0, -1]),
        ("hflip", [-1, 0, 0, 1]),
        ("vflip", [1, 0, 0, -1]),
    ] {
        lab.ffmpeg(&format!("-i clip.mkv -vf {stored} {H264} phone.mp4"));
        // Older FFmpeg cannot write a flip, so the track header's matrix is set by hand.
        let mut bytes = lab.bytes("phone.mp4");
        let matrix = bytes.windows(4).rposition(|tag| tag == b"tkhd").unwrap() + 44;
        bytes.splice(
            matrix..matrix + 20,
            [a, b, 0, c, d].into_iter().flat_map(|entry: i32| (entry << 16).to_be_bytes()),
        );
        lab.write("phone.mp4", bytes);
        separates_alike(&lab, &truth, "phone.mp4");
    }
}

#[test]
fn pixel_shape_is_kept_and_an_odd_side_gains_one_pixel() {
    let (lab, _) = Lab::with_clip();
    lab.ffmpeg("-i clip.mkv -vf crop=159:117:0:0,setsar=4/3 -c:v ffv1 odd.mkv");
    lab.ok("separate odd.mkv --train 20 --outputs background,masks,mask-video,alpha -o out");
    assert_eq!(lab.probe("out/masks.mkv", "stream=width,height,sample_aspect_ratio"), ["159", "117", "4:3"]);
    assert_eq!(lab.probe("out/alpha.mov", "stream=width,height"), ["160", "117"]);
    assert_eq!(lab.probe("out/background.mp4", "stream=width,height,sample_aspect_ratio"), ["160", "118", "4:3"]);
    assert_eq!(image::image_dimensions(lab.path("out/masks/000001.png")).unwrap(), (159, 117));
}

#[test]
fn every_frame_keeps_its_timestamp_at_any_rate() {
    let (lab, truth) = Lab::with_clip();
    for (name, timing) in [
        ("variable.mp4", "-vf settb=1/25,setpts=N+2*max(0\\,N-30) -fps_mode passthrough"),
        ("fast.mp4", "-vf settb=1/5000,setpts=N -fps_mode passthrough -enc_time_base 1/5000"),
        ("slow.mkv", "-vf settb=60,setpts=N -r 1/60"),
        ("ntsc.mp4", "-vf settb=1001/30000,setpts=N -r 30000/1001"),
        ("strange.mp4", "-video_track_timescale 999999937"),
        ("late.ts", "-output_ts_offset 7000"),
    ] {
        lab.ffmpeg(&format!("-i clip.mkv {timing} -frames:v 60 {H264} {name}"));
        lab.ok(&format!("separate {name} --train 20 -o out --overwrite"));
        assert!(lab.f_measure("out", &truth, 0..60) > 0.9, "{name}");
        for layer in ["out/background.mp4", "out/foreground.mp4"] {
            let (ours, theirs) = (lab.times(layer), lab.times(name));
            assert!(
                ours.len() == 60 && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 2e-5),
                "{name}: {ours:?}"
            );
        }
    }
}

#[test]
fn a_raw_stream_keeps_its_rate_and_reserved_colour_tags_do_no_harm() {
    let (lab, truth) = Lab::with_clip();
    for (name, encoding) in [("a.h264", H264), ("a.hevc", "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none")]
    {
        lab.ffmpeg(&format!("-r 10 -i clip.mkv {encoding} {name}"));
        lab.ok(&format!("separate {name} -o out --overwrite"));
        assert_eq!(lab.probe("out/background.mp4", "stream=avg_frame_rate"), ["10/1"]);
        assert!(lab.text("out/frames.csv").contains("\n60,5.900000,"));
    }
    lab.ffmpeg("-i clip.mkv -c:v prores_ks -profile:v 3 clean.mov");
    for tags in [[0, 0, 0], [3, 3, 3], [200, 99, 77]] {
        let mut bytes = lab.bytes("clean.mov");
        let frames: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"icpf")).collect();
        frames.into_iter().for_each(|at| bytes[at + 18..at + 21].copy_from_slice(&tags));
        lab.write("tagged.mov", bytes);
        separates_alike(&lab, &truth, "tagged.mov");
    }
}

#[test]
fn a_pipe_that_does_not_block_is_waited_for() {
    let (lab, _) = Lab::with_clip();
    let ((mut outlet, inlet), bytes) = (std::os::unix::net::UnixStream::pair().unwrap(), lab.bytes("clip.mkv"));
    inlet.set_nonblocking(true).unwrap();
    let mut child = lab.command("separate - -o out -q").stdin(std::os::fd::OwnedFd::from(inlet)).spawn().unwrap();
    for part in bytes.chunks(bytes.len() / 3) {
        std::io::Write::write_all(&mut outlet, part).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    drop(outlet);
    assert!(child.wait().unwrap().success() && lab.masks("out").len() == 60);
}

#[test]
fn size_format_and_clock_may_change_midway() {
    let (lab, truth) = Lab::with_clip();
    let first = lab.ffmpeg(&format!("-i clip.mkv -frames:v 35 {H264} -f h264 -"));
    let later = "-vf trim=start_frame=35,setpts=PTS-STARTPTS,scale=320:240:out_color_matrix=bt709";
    let second = lab.ffmpeg(&format!("-i clip.mkv {later} {H264} -pix_fmt yuv444p -colorspace bt709 -f h264 -"));
    lab.write("joined.h264", [first, second].concat());
    separates_alike(&lab, &truth, "joined.h264");

    lab.ffmpeg(&format!("-i clip.mkv {H264} -bsf:v setts=ts=0 stuck.mkv"));
    lab.ok("separate stuck.mkv --train 20 -o stuck");
    assert!((lab.times("stuck/background.mp4")[59] - 2.36).abs() < 1e-6);

    lab.write("twice.ts", lab.ffmpeg(&format!("-i clip.mkv {H264} -f mpegts -")).repeat(2));
    lab.run("separate twice.ts --train 20 -o twice");
    assert!((lab.times("twice/background.mp4")[119] - 4.76).abs() < 1e-6);
}

#[test]
fn audio_timecodes_and_cover_art_are_passed_over() {
    let (lab, truth) = Lab::with_clip();
    lab.ffmpeg("-f lavfi -i testsrc=s=640x480 -frames:v 1 cover.png");
    let streams =
        "-map 0 -map 1 -map 2 -c:v:0 png -disposition:v:0 attached_pic -c:v:1 libx264 -crf 14 -pix_fmt:v:1 yuv420p";
    lab.ffmpeg(&format!("-f lavfi -i sine=d=3 -i cover.png -i clip.mkv {streams} -timecode 01:00:00:00 all.mp4"));
    separates_alike(&lab, &truth, "all.mp4");
    lab.ffmpeg("-f lavfi -i sine=d=1 -i cover.png -map 0 -map 1 -c:v png -disposition:v attached_pic song.mp4");
    lab.run("separate song.mp4").exits(1, &["song.mp4", "no video"]);
}

#[test]
fn a_header_that_lies_about_the_frame_count_is_ignored() {
    let (lab, truth) = Lab::with_clip();
    lab.ffmpeg("-i clip.mkv -c:v mjpeg -q:v 2 honest.avi");
    for claimed in [7u32, 4_000_000] {
        let mut bytes = lab.bytes("honest.avi");
        let length = bytes.windows(4).position(|tag| tag == b"strh").unwrap() + 40;
        bytes.splice(length..length + 4, claimed.to_le_bytes());
        lab.write("liar.avi", bytes);
        separates_alike(&lab, &truth, "liar.avi");
    }
}

#[test]
fn hdr_is_not_washed_out() {
    let (lab, truth) = Lab::with_clip();
    if !String::from_utf8_lossy(&lab.ffmpeg("-filters")).contains("zscale") {
        return eprintln!("skipped: this FFmpeg has no zscale");
    }
    for transfer in ["smpte2084", "arib-std-b67"] {
        let to_hdr =
            format!("zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le");
        lab.ffmpeg(&format!(
            "-i clip.mkv -vf format=gbrp,{to_hdr} -color_trc {transfer} \
             -color_primaries bt2020 -colorspace bt2020nc -c:v ffv1 hdr.mkv"
        ));
        separates_alike(&lab, &truth, "hdr.mkv");
        assert_eq!(lab.probe("out/background.mp4", "stream=color_transfer"), ["bt709"]);
        lab.ffmpeg("-i hdr.mkv -frames:v 3 -vf scale=101:71 -color_primaries 3 -c:v ffv1 odd.mkv");
        lab.ok("separate odd.mkv -o out --overwrite");
    }
}

#[test]
fn a_narrow_band_of_sixteen_bit_grey_is_separated_as_well_as_eight_bit() {
    let (lab, truth) = Lab::with_clip();
    lab.shell("mkdir stack").exits(0, &[]);
    for (input, target) in [("thermal.mkv", "-c:v ffv1 thermal.mkv"), ("stack", "-pix_fmt gray16be stack/%d.png")] {
        lab.ffmpeg(&format!("-i clip.mkv -vf format=gray16le,lut=c0=7800+val/200 {target}"));
        lab.ok(&format!("separate {input} --train 20 -o out --overwrite"));
        assert!(lab.f_measure("out", &truth, 0..60) > 0.95, "{input}");
    }
}

#[test]
fn a_folder_of_stills_is_a_video_in_natural_order() {
    let (lab, truth) = Lab::with_clip();
    lab.write("stills/Thumbs.db", "not a picture");
    lab.write("stills/._frame1.png", "nor this");
    for (index, extension) in ["png", "JPG", "Tif", "bmp"].iter().enumerate() {
        let first = 15 * index + 1;
        lab.ffmpeg(&format!(
            "-i clip.mkv -vf trim=start_frame={},setpts=PTS-STARTPTS -frames:v 15 -q:v 1 \
             -start_number {first} stills/frame%d.{extension}",
            first - 1
        ));
    }
    separates_alike(&lab, &truth, "stills --fps 10");
    assert!((lab.times("out/background.mp4")[59] - 5.9).abs() < 1e-6);

    lab.write("stills/frame30.JPG", "spoilt");
    lab.run("separate stills --train 20 -o gap").exits(3, &["frame30.JPG"]);
    assert!(lab.text("gap/frames.csv").contains("\n31,1.200000,"));
    assert_eq!(lab.list("gap/masks")[28..30], ["000029.png", "000031.png"]);
}

#[test]
fn a_pipe_is_read_like_a_file() {
    let (lab, _) = Lab::with_clip();
    lab.ok("separate clip.mkv --train 20 -o file");
    lab.shell("cat clip.mkv | reprocs separate - --train 20; reprocs separate <(cat clip.mkv) --train 20 -o named")
        .exits(0, &[]);
    assert!(lab.masks("stdin_separated") == lab.masks("file") && lab.masks("named") == lab.masks("file"));
    assert_eq!(lab.times("stdin_separated/background.mp4"), lab.times("file/background.mp4"));
    lab.shell("reprocs separate - -o none < /dev/null").exits(1, &["standard input"]);
}

#[test]
fn start_and_end_take_frames_or_times_and_masks_keep_their_numbers() {
    let (lab, _) = Lab::with_clip();
    for stretch in ["--start 11 --end 50", "--start 0.4s --end 0:02"] {
        lab.ok(&format!("separate clip.mkv {stretch} --train 10 -o out --overwrite"));
        assert_eq!(lab.list("out/masks"), (11..=50).map(|number| format!("{number:06}.png")).collect::<Vec<_>>());
        assert!(lab.text("out/frames.csv").contains("\n11,0.400000,"));
        assert_eq!(lab.times("out/background.mp4").len(), 40);
    }
    lab.run("separate clip.mkv --start 61 -o past").exits(1, &["--start", "frame 60"]);
}

#[test]
fn any_legal_name_works_in_and_out() {
    let (lab, _) = Lab::with_clip();
    for name in
        [&b"cam 1 12:30:05.mkv"[..], b"100%d.mkv", b"http:clip.mkv", "Überwachung 監視.mkv".as_bytes(), b"caf\xe9.mkv"]
    {
        std::fs::copy(lab.path("clip.mkv"), lab.path(OsStr::from_bytes(name))).unwrap();
        Run::from(lab.command("separate --json").arg(OsStr::from_bytes(name)).output().unwrap()).exits(0, &[]);
        let folder = [&name[..name.len() - 4], b"_separated"].concat();
        assert!(lab.path(OsStr::from_bytes(&folder)).join("background.mp4").exists());
    }
}

#[test]
fn a_playlist_cannot_reach_the_network() {
    let (lab, server) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    lab.write(
        "list.m3u8",
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{address}/a.ts\n#EXT-X-ENDLIST\n"),
    );
    lab.run("separate list.m3u8").exits(1, &["list.m3u8"]);
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

/// An MP4 that shows these stretches: the length of each and its start, in milliseconds.
fn with_edits(mut bytes: Vec<u8>, edits: &[[u32; 2]]) -> Vec<u8> {
    let start = |bytes: &[u8], name: &[u8]| bytes.windows(4).rposition(|tag| tag == name).unwrap() - 4;
    let (list, added) = (start(&bytes, b"elst"), 12 * (edits.len() as u32 - 1));
    for at in [b"moov", b"trak", b"edts", b"elst"].map(|name| start(&bytes, name)) {
        let size = u32::from_be_bytes(*bytes[at..].first_chunk().unwrap()) + added;
        bytes[at..at + 4].copy_from_slice(&size.to_be_bytes());
    }
    let entries = edits.iter().flat_map(|&[length, start]| [length, start, 1 << 16]);
    bytes.splice(list + 12..list + 28, [edits.len() as u32].into_iter().chain(entries).flat_map(u32::to_be_bytes));
    bytes
}

#[test]
fn a_late_start_gives_the_frames_that_a_whole_reading_numbers_so() {
    let (lab, _) = Lab::with_clip();
    lab.shell("mkdir stills").exits(0, &[]);
    lab.ffmpeg("-i clip.mkv stills/%d.png");
    for (name, encoding) in [
        ("closed.mp4", "-c:v libx264 -g 8 -bf 3"),
        ("open.ts", "-c:v libx264 -g 8 -bf 3 -x264-params open-gop=1:b-adapt=0"),
        ("refresh.mkv", "-c:v libx264 -g 12 -bf 0 -intra-refresh 1"),
        ("open.mkv", "-c:v libx265 -x265-params keyint=9:log-level=none"),
        ("variable.webm", "-vf settb=1/25,setpts=N+2*max(0\\,N-20) -fps_mode passthrough -g 10 -deadline realtime"),
        ("stampless.avi", "-c:v libx264 -g 8"),
        ("intra.avi", "-c:v mjpeg"),
    ] {
        lab.ffmpeg(&format!("-i clip.mkv -pix_fmt yuv420p -strict -1 {encoding} {name}"));
    }
    lab.ffmpeg("-ss 0.15 -i closed.mp4 -c copy edited.mp4");
    lab.ffmpeg(&format!("-i clip.mkv {H264} -g 10 -video_track_timescale 1000 -use_editlist 1 edits.mp4"));
    lab.write("edits.mp4", with_edits(lab.bytes("edits.mp4"), &[[420, 0], [1720, 680]]));
    lab.write("joined.ts", &lab.bytes("open.ts")[188 * 6..]);
    lab.ffmpeg("-i open.mkv -ss 0.1 -c copy -copyinkf headless.mkv");
    lab.ok("train clip.mkv --train 20");

    // With `exact` and no quantiser, and every object dropped, background.mp4 is the source's own frames.
    let copy = "--model clip.npz --set background=exact --set quality=100 --set min_object_area=1 --outputs background";
    let read = |input: &str, start: &str| {
        lab.ok(&format!("separate {input} {copy} --start {start} -o out --overwrite"));
        let stamp = |row: &str| row.split(',').take(2).collect::<Vec<_>>().join(",");
        let rows: Vec<String> = lab.text("out/frames.csv").lines().skip(1).map(stamp).collect();
        rows.into_iter().zip(lab.frames("out/background.mp4", SIZE)).collect::<Vec<_>>()
    };
    let videos = "closed.mp4 open.ts refresh.mkv open.mkv variable.webm stampless.avi intra.avi edited.mp4 joined.ts";
    for input in videos.split(' ').chain(["edits.mp4", "headless.mkv", "stills", "closed.mp4 --fps 7"]) {
        let whole = read(input, "1");
        let time = whole[44].0.split(',').nth(1).unwrap();
        assert!(read(input, "41") == whole[40..] && read(input, &format!("{time}s")) == whole[44..], "{input}");
    }
}

#[test]
fn times_count_from_the_first_sound_and_through_a_pause_of_hours() {
    let (lab, _) = Lab::with_clip();
    lab.ffmpeg(&format!(
        "-f lavfi -i sine=d=5 -itsoffset 2 -i clip.mkv -c:a flac {H264} -fps_mode passthrough late.mkv"
    ));
    lab.ok("separate late.mkv --start 2.4s -o late");
    assert!(lab.text("late/frames.csv").contains("zoom\n11,2.400000,"));

    let pause = "-vf setpts=PTS+gte(N\\,30)*14400/TB -fps_mode passthrough -video_track_timescale 90000";
    lab.ffmpeg(&format!("-i clip.mkv {pause} {H264} paused.mp4"));
    lab.ok("separate paused.mp4 --train 20 -o paused");
    assert!(lab.text("paused/frames.csv").contains("\n31,14401.200000,"));
    let (last, length) =
        (lab.times("paused/background.mp4")[59], lab.probe("paused/background.mp4", "stream=duration"));
    assert!((length[0].parse::<f64>().unwrap() - last - 0.04).abs() < 1e-3, "{last}, {length:?}");
}

#[test]
fn an_interlaced_png_is_the_same_picture() {
    let (lab, _) = Lab::with_clip();
    lab.shell("mkdir plain adam7").exits(0, &[]);
    lab.ffmpeg("-i clip.mkv plain/%d.png -flags +ildct adam7/%d.png");
    lab.shell("reprocs separate plain --train 20; reprocs separate adam7 --train 20").exits(0, &[]);
    assert!(lab.masks("plain_separated") == lab.masks("adam7_separated"));
}

#[test]
fn a_rotation_that_only_the_first_frame_declares_holds_for_all() {
    let (lab, truth) = Lab::with_clip();
    lab.ffmpeg(&format!("-i clip.mkv -vf transpose=clock {H264} turned.mp4"));
    lab.ffmpeg("-i turned.mp4 -c copy -bsf:v h264_metadata=display_orientation=insert:rotate=90 declared.mp4");
    separates_alike(&lab, &truth, "declared.mp4");
}
