//! What ffmpeg-next has no safe call for. All of the crate's unsafe FFmpeg code is here.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use ffmpeg_next::codec::packet::Ref;
use ffmpeg_next::format::stream::{Stream, StreamMut};
use ffmpeg_next::{Error, Packet, Rational, codec, ffi, frame, threading};

thread_local! {
    static DEMUXER_COMPLAINED: Cell<bool> = const { Cell::new(false) };
    static SIZE_REFUSED: Cell<bool> = const { Cell::new(false) };
}

/// A decoder's errors that are about a frame's metadata, and not its picture.
const HARMLESS: [&str; 4] = ["APP", "SEI", "EXIF", "VUI"];

/// Silences FFmpeg's log, listening only for errors.
pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // It only fills the table of error messages, and cannot fail.
        let _ = ffmpeg_next::init();
        // SAFETY: the callback has FFmpeg's signature, is safe on any thread, and lives for ever.
        unsafe { ffi::av_log_set_callback(Some(listen)) }
    });
}

/// Whether a demuxer has logged an error on this thread since the last call. Matroska's, for one, reports a
/// cut-off file in no other way.
pub fn demuxer_complained() -> bool {
    DEMUXER_COMPLAINED.take()
}

/// Whether FFmpeg has refused a frame's size on this thread since the last call.
pub fn size_refused() -> bool {
    SIZE_REFUSED.take()
}

/// Has a decoder set `flag` whenever it logs an error, on any thread. Most report damage in no other way.
pub fn report_errors(decoder: &mut codec::Context, flag: &Arc<AtomicBool>) {
    // SAFETY: the context is exclusively borrowed, and `opaque` is ours. `Demuxer` keeps the flag past the decoder.
    unsafe { (*decoder.as_mut_ptr()).opaque = Arc::as_ptr(flag).cast_mut().cast() }
}

/// `Arguments` stands for `va_list`, whose type differs between processors.
unsafe extern "C" fn listen<Arguments>(sender: *mut c_void, level: c_int, text: *const c_char, _: Arguments) {
    if level > ffi::AV_LOG_ERROR || sender.is_null() || text.is_null() {
        return;
    }
    // SAFETY: FFmpeg requires a sender to start with a pointer to its class, and the text to end in a zero.
    let (class, text) = unsafe { (*sender.cast::<*const ffi::AVClass>(), CStr::from_ptr(text).to_string_lossy()) };
    // SAFETY: both only return the address of a static.
    let (demuxer, decoder) = unsafe { (ffi::avformat_get_class(), ffi::avcodec_get_class()) };
    if text.starts_with("Picture size") {
        SIZE_REFUSED.set(true);
    } else if class == demuxer {
        DEMUXER_COMPLAINED.set(true);
    } else if class == decoder && !HARMLESS.iter().any(|word| text.contains(word)) {
        // SAFETY: the class says that the sender is a codec's context, whose `opaque` only `report_errors` sets.
        let flag = unsafe { (*sender.cast::<ffi::AVCodecContext>()).opaque.cast::<AtomicBool>().as_ref() };
        flag.into_iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
    }
}

/// Makes a decoded frame's reserved and unknown colour tags unspecified.
///
/// They come straight from the file. FFmpeg's scaler refuses them, and to read one as a Rust enum is undefined.
pub fn clear_unknown_colours(frame: &mut frame::Video) {
    // SAFETY: the frame is valid and exclusively borrowed; its tags are C enums, and are touched only as integers.
    unsafe {
        let frame = frame.as_mut_ptr();
        let clear = |tag: *mut c_int, is_known: fn(c_int) -> bool, unspecified| {
            if !is_known(*tag) {
                *tag = unspecified;
            }
        };
        clear((&raw mut (*frame).color_primaries).cast(), |tag| matches!(tag, 1 | 4..=12 | 22), 2);
        clear((&raw mut (*frame).color_trc).cast(), |tag| matches!(tag, 1 | 4..=8 | 11..=18), 2);
        clear((&raw mut (*frame).colorspace).cast(), |tag| matches!(tag, 0 | 1 | 4..=7 | 9), 2);
        clear((&raw mut (*frame).color_range).cast(), |tag| matches!(tag, 1 | 2), 0);
    }
}

/// Whether the container has a packet decoded only for the sake of later ones.
pub fn is_discarded(packet: &Packet) -> bool {
    // SAFETY: the packet is valid for as long as it is borrowed.
    unsafe { (*packet.as_ptr()).flags & ffi::AV_PKT_FLAG_DISCARD != 0 }
}

/// Whether a codec may change the levels that it is given.
pub fn is_lossy(codec: codec::Id) -> bool {
    // SAFETY: descriptors are static.
    unsafe { ffi::avcodec_descriptor_get(codec.into()).as_ref() }
        .is_none_or(|it| it.props & ffi::AV_CODEC_PROP_LOSSY != 0)
}

/// Gives `copy` all of a frame but its pixels: tags, timestamps and side data.
pub fn copy_properties(frame: &frame::Video, copy: &mut frame::Video) {
    // SAFETY: both frames are valid, and the one written to is exclusively borrowed.
    unsafe { ffi::av_frame_copy_props(copy.as_mut_ptr(), frame.as_ptr()) };
}

/// The version of the FFmpeg libraries in use.
pub fn ffmpeg_version() -> String {
    // SAFETY: FFmpeg returns a static string that ends in a zero.
    unsafe { CStr::from_ptr(ffi::av_version_info()) }.to_string_lossy().into_owned()
}

/// Threading over whole frames. The struct's other fields differ between versions of FFmpeg.
pub fn frame_threads(count: usize) -> threading::Config {
    threading::Config { count, ..threading::Config::kind(threading::Type::Frame) }
}

/// The size that a stream's header declares.
pub fn declared_size(stream: &Stream) -> (usize, usize) {
    // SAFETY: a stream owns valid parameters for as long as it is borrowed.
    let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
    (parameters.width.max(0) as usize, parameters.height.max(0) as usize)
}

/// The pixel shape that the container declares, which overrides the codec's; zero if it declares none.
pub fn declared_aspect(stream: &Stream) -> Rational {
    // SAFETY: the stream is valid for as long as it is borrowed.
    unsafe { (*stream.as_ptr()).sample_aspect_ratio }.into()
}

/// Declares the pixel shape in the container too, which is the only place that some codecs have for it.
pub fn declare_aspect(stream: &mut StreamMut, aspect: Rational) {
    // SAFETY: the stream is valid and exclusively borrowed.
    unsafe { (*stream.as_mut_ptr()).sample_aspect_ratio = aspect.into() }
}

/// Lets the container choose its own tag for a stream's codec. Apple's players need the one that is kept for HEVC.
pub fn clear_codec_tag(stream: &mut StreamMut) {
    // SAFETY: the stream is exclusively borrowed, and owns valid parameters.
    let parameters = unsafe { &mut *(*stream.as_mut_ptr()).codecpar };
    if parameters.codec_tag != u32::from_le_bytes(*b"hvc1")
        && parameters.codec_id != ffi::AVCodecID::AV_CODEC_ID_RAWVIDEO
    {
        parameters.codec_tag = 0;
    }
}

/// Gives a stream that is to be written its display matrix. From FFmpeg 6.1 it comes with the codec's parameters, and
/// the call for it was then removed, so it is looked up by name.
pub fn declare_display_matrix(stream: &mut StreamMut, matrix: &[u8]) {
    type NewSideData = unsafe extern "C" fn(*mut ffi::AVStream, ffi::AVPacketSideDataType, usize) -> *mut u8;
    // SAFETY: the name ends in a zero, and the function has had this signature since FFmpeg 5.0. It returns room for
    // that many bytes, or null.
    unsafe {
        let found = nix::libc::dlsym(nix::libc::RTLD_DEFAULT, c"av_stream_new_side_data".as_ptr());
        let Some(new_side_data) = std::mem::transmute::<*mut c_void, Option<NewSideData>>(found) else { return };
        let room =
            new_side_data(stream.as_mut_ptr(), ffi::AVPacketSideDataType::AV_PKT_DATA_DISPLAYMATRIX, matrix.len());
        if !room.is_null() {
            room.copy_from_nonoverlapping(matrix.as_ptr(), matrix.len());
        }
    }
}

/// Whether the muxer of this name takes a codec.
pub fn can_hold(muxer: &CStr, codec: codec::Id) -> bool {
    // SAFETY: the name ends in a zero; muxers are static, and one that is not found is a null that FFmpeg tests for.
    unsafe { ffi::avformat_query_codec(ffi::av_guess_format(muxer.as_ptr(), null(), null()), codec.into(), 0) == 1 }
}

/// What a decoder must be told beside the packets: the codec, the frames' size, and its settings.
pub fn setup(parameters: &codec::Parameters) -> (codec::Id, [i32; 2], &[u8]) {
    // SAFETY: the parameters are valid for as long as they are borrowed, and own that many bytes unless those are null.
    unsafe {
        let own = &*parameters.as_ptr();
        let settings = own
            .extradata
            .as_ref()
            .map_or(&[][..], |_| std::slice::from_raw_parts(own.extradata, own.extradata_size as usize));
        (parameters.id(), [own.width, own.height], settings)
    }
}

/// A frame for a filter to fill, of either pictures or sound.
pub fn empty_frame() -> frame::Frame {
    // SAFETY: it only allocates a frame without buffers.
    unsafe { frame::Frame::empty() }
}

/// Whether the frame's rows are stored from the bottom up, which ffmpeg-next's slices cannot describe.
pub fn is_bottom_up(frame: &frame::Video) -> bool {
    // SAFETY: the frame is valid for as long as it is borrowed.
    unsafe { (*frame.as_ptr()).linesize }.iter().any(|&stride| stride < 0)
}

/// The depth of a grey frame of 9 to 16 bits or of floats, and whether its words are big-endian.
pub fn deep_grey(frame: &frame::Video) -> Option<(u32, bool)> {
    // SAFETY: descriptors are static.
    let descriptor = unsafe { &*frame.format().descriptor()?.as_ptr() };
    let depth = descriptor.comp[0].depth as u32;
    let big_endian = descriptor.flags & ffi::AV_PIX_FMT_FLAG_BE as u64 != 0;
    let deep = (9..=16).contains(&depth) || frame.format() == ffmpeg_next::format::Pixel::GRAYF32LE;
    (descriptor.nb_components == 1 && deep && !is_bottom_up(frame)).then_some((depth, big_endian))
}

/// Gives the frame buffers of its own if an encoder still holds the old ones, then lends all its planes at once.
pub fn planes_mut(frame: &mut frame::Video) -> Result<Vec<(&mut [u8], usize)>, Error> {
    // SAFETY: the frame is valid and exclusively borrowed.
    let status = unsafe { ffi::av_frame_make_writable(frame.as_mut_ptr()) };
    if status < 0 {
        return Err(status.into());
    }
    let planes = (0..frame.planes()).map(|index| (std::ptr::from_mut(frame.data_mut(index)), frame.stride(index)));
    // SAFETY: the planes of a frame that FFmpeg allocated do not overlap, and live as long as the borrow.
    Ok(planes.map(|(plane, stride)| (unsafe { &mut *plane }, stride)).collect())
}
