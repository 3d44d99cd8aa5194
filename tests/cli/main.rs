//! Tests through the real binary and real FFmpeg.

mod batch;
mod docs;
mod evaluate;
mod faults;
mod inputs;
mod kit;
mod matrices;
mod models;
mod outputs;
#[path = "../../examples/render_samples/paint.rs"]
mod paint;
mod research;
mod scenes;
mod separate;
mod settings;
mod tune;
