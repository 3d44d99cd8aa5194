//! The source's sound in the videos.

use crate::kit::*;

#[test]
fn sound_is_kept_in_step_also_from_a_later_start() {
    let lab = Lab::new();
    lab.film("mute.mp4", 200, 1.5, &format!("{H264} -g 25"), |time| passers_by(time / 25.0, &[5.0]));
    for (source, codec) in
        [("a.mp4", "aac"), ("a.mkv", "libvorbis -ac 2"), ("a.mov", "pcm_s16le -ac 6"), ("a.ts", "aac")]
    {
        lab.ffmpeg(&format!(
            "-i mute.mp4 -f lavfi -i aevalsrc=sin(2000*t)*gt(t\\,5):d=8 -c:v copy -c:a {codec} {source}"
        ));
        for (stretch, start, length) in [("", 0, 8000), ("--start 91 --end 175", 3600, 3400)] {
            lab.ok(&format!("separate {source} --train 20 {stretch} --outputs background,foreground,overlay,alpha -o out --overwrite"));
            for video in ["foreground.mp4", "overlay.mp4", "alpha.mov"] {
                let sound = lab.sound(&format!("out/{video}"));
                let onset = sound.iter().position(|&level| level > 0.1).unwrap();
                let text = format!("{video} of {source} {stretch}: {onset} ms of {}", sound.len());
                assert!(onset.abs_diff(5000 - start) < 15 && sound.len().abs_diff(length) < 60, "{text}");
            }
            assert_eq!(
                lab.ffmpeg("-i out/background.mp4 -map 0 -c copy -f streamhash -").split(|&byte| byte == b'\n').count(),
                2
            );
        }
    }
}
