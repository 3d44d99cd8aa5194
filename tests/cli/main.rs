//! Tests through the real binary and real FFmpeg.

mod faults;
mod inputs;
mod kit;
#[path = "../../examples/render_samples/paint.rs"]
mod paint;
mod scenes;
mod separate;
mod settings;
