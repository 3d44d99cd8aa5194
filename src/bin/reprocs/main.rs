//! The `reprocs` command.

mod batch;
mod decompose;
mod evaluate;
mod inspect;
mod options;
mod separate;
mod signals;
mod simulate;
mod terminal;
mod train;
mod tune;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser, Subcommand};
use reprocs::job::{MatrixSettings, Settings, Status, ffmpeg_version};
use reprocs::{Error, Result};

static VERSION: LazyLock<String> =
    LazyLock::new(|| format!("{} (FFmpeg {})", env!("CARGO_PKG_VERSION"), ffmpeg_version()));

/// Splits video into background, foreground and masks.
#[derive(Parser)]
#[command(name = "reprocs", version = VERSION.as_str(), max_term_width = 100, after_help = "\
Start with:
  reprocs separate input.mp4 --train 200

Exit codes: 0 done, 1 failed, 2 wrong usage or settings, 3 done in part.
An interrupted run dies of its signal, which a shell shows as 130 for Ctrl-C.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Separate(separate::Args),
    Batch(batch::Args),
    Watch(watch::Args),
    Train(train::Args),
    Evaluate(evaluate::Args),
    Tune(tune::Args),
    Decompose(decompose::Args),
    Inspect(inspect::Args),
    Simulate(simulate::Args),
    /// Print the default settings, each explained, as a file for --config
    Config {
        /// The command whose settings to print
        #[arg(default_value = "separate", value_parser = ["separate", "decompose"])]
        command: String,
    },
    /// Print completions for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Man {
        folder: PathBuf,
    },
}

fn main() -> ExitCode {
    let code = match run(Cli::parse().command) {
        Ok(Status::Complete) => 0,
        Ok(Status::Partial) => 3,
        Ok(Status::Interrupted) => 130,
        Err(error) => {
            terminal::complain("error", &error);
            match error {
                Error::Usage(_) => 2,
                Error::Interrupted => 130,
                _ => 1,
            }
        }
    };
    signals::die_if_caught();
    ExitCode::from(code)
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Separate(args) => return args.run(),
        Command::Batch(args) => return args.run(),
        Command::Watch(args) => return args.run(),
        Command::Train(args) => return args.run(),
        Command::Evaluate(args) => return args.run(),
        Command::Tune(args) => return args.run(),
        Command::Decompose(args) => return args.run(),
        Command::Inspect(args) => return args.run(),
        Command::Simulate(args) => return args.run(),
        Command::Config { command } if command == "decompose" => terminal::print(MatrixSettings::COMMENTED)?,
        Command::Config { .. } => terminal::print(Settings::COMMENTED)?,
        Command::Man { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder).map_err(|cause| Error::file(folder, cause))?
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reprocs", &mut script);
            terminal::print(script)?;
        }
    }
    Ok(Status::Complete)
}
