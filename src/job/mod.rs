//! Whole runs, from an input to an output folder: a function for each command.

mod batch;
mod control;
mod decompose;
mod evaluate;
mod footage;
mod inspect;
mod output;
mod pipeline;
mod separate;
mod settings;
mod simulate;
mod sinks;
mod train;
mod tune;
mod watch;

pub use batch::summary::{Outcome, VideoRow};
pub use batch::{Batch, BatchEvent, BatchReport, Shard, separate_folders};
pub use control::{Control, Progress, Status};
pub use decompose::{MatrixReport, decompose};
pub use evaluate::data_set::ScoreRow;
pub use evaluate::score::Measures;
pub use evaluate::{Evaluation, evaluate};
pub use inspect::inspect;
pub use inspect::verdict::Inspection;
pub use separate::report::Report;
pub use separate::separate_file;
pub use settings::layering::{Checked, Layers};
pub use settings::layout::{Scale, Zone};
pub use settings::matrix::{MatrixInput, MatrixSettings};
pub use settings::span::Span;
pub use settings::video::{Background, Output, Settings};
pub use simulate::{MethodRow, SimulationReport, simulate};
pub use sinks::Findings;
pub use sinks::events::EventRow;
pub use train::{TrainReport, train_model};
pub use tune::ranking::TrialRow;
pub use tune::{TuneReport, tune};
pub use watch::hook::SECRETS;
pub use watch::notice::{Notice, NoticeKind};
pub use watch::retention::Retention;
pub use watch::{Watch, watch};

pub use crate::lab::survey::Survey;
pub use crate::media::{Connection, ffmpeg_version};
