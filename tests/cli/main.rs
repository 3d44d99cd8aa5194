//! Tests through the real binary and real FFmpeg.

mod ahead;
mod batch;
mod camera;
mod damage;
mod data_sets;
mod docs;
mod evaluate;
mod events;
mod faults;
mod inputs;
mod kit;
mod matrices;
mod memory;
mod models;
mod outputs;
#[path = "../../examples/render_samples/paint.rs"]
mod paint;
mod research;
mod results;
mod scenes;
mod separate;
mod settings;
mod sound;
mod stills;
mod tracks;
mod tune;
mod watch;
