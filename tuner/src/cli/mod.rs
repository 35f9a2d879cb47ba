//! The command line. Each command is one module, with its `Arguments` and a `run`.

mod answers;
mod completions;
mod explain;
mod export;
mod failure;
mod inputs;
mod iree_check;
mod list;
mod lock;
mod lock_waits;
mod merge;
mod models;
mod onnx_check;
mod options;
mod output;
mod overwrite;
mod pack;
mod query;
mod replay;
#[cfg(feature = "report")]
mod report;
mod search_options;
mod signals;
mod space;
mod trace;
mod tune;
mod workload;

use std::{env, process::ExitCode};

use clap::{Parser, Subcommand};

use self::failure::Failure;
pub use self::iree_check::iree_calls;
use crate::{
    generator,
    helper::{AS_JANITOR, AS_WORKER},
    tuning_file,
};

/// Tunes matrix kernels for your shapes, or your own code and compiler, and exports the fastest
#[derive(Parser)]
#[command(name = "tilewright", version, max_term_width = 100, after_help = EXAMPLES)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  tilewright tune bert-base --budget 1m
  tilewright export bert-base --out kernels
  tilewright tune sgemm.toml --budget 1m

Exit status: 0 done, 1 failed, 2 bad usage or input, 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    Trace(trace::Arguments),
    Tune(tune::Arguments),
    Query(query::Arguments),
    Export(export::Arguments),
    Explain(explain::Arguments),
    Lock(lock::Arguments),
    IreeCheck(iree_check::Arguments),
    OnnxCheck(onnx_check::Arguments),
    #[cfg(feature = "report")]
    Report(report::Arguments),
    List(list::Arguments),
    Merge(merge::Arguments),
    Space(space::Arguments),
    Workload(workload::Arguments),
    Replay(replay::Arguments),
    Pack(pack::Pack),
    Unpack(pack::Unpack),
    Completions(completions::Arguments),
}

impl Command {
    fn run(self) -> Result<(), Failure> {
        match self {
            Self::Trace(arguments) => arguments.run(),
            Self::Tune(arguments) => arguments.run(),
            Self::Query(arguments) => arguments.run(),
            Self::Export(arguments) => arguments.run(),
            Self::Explain(arguments) => arguments.run(),
            Self::Lock(arguments) => arguments.run(),
            Self::IreeCheck(arguments) => arguments.run(),
            Self::OnnxCheck(arguments) => arguments.run(),
            #[cfg(feature = "report")]
            Self::Report(arguments) => arguments.run(),
            Self::List(arguments) => arguments.run(),
            Self::Merge(arguments) => arguments.run(),
            Self::Space(arguments) => arguments.run(),
            Self::Workload(arguments) => arguments.run(),
            Self::Replay(arguments) => arguments.run(),
            Self::Pack(arguments) => arguments.run(),
            Self::Unpack(arguments) => arguments.run(),
            Self::Completions(arguments) => arguments.run(),
        }
    }
}

/// Runs the command that this process's arguments name.
pub fn main() -> ExitCode {
    signals::survive_file_size_limit();
    lock_waits::wait_until(None);
    let has_role = |role| env::args_os().skip(1).eq([role]);
    let outcome = if has_role(AS_WORKER) {
        generator::serve(|_, kernel| kernel).map_err(Failure::failed)
    } else if has_role(AS_JANITOR) {
        tuning_file::serve_as_janitor().map_err(Failure::failed)
    } else {
        Program::parse().command.run()
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure @ Failure::Forwarded(_)) => failure.status(),
        Err(failure) => {
            output::note(format_args!("error: {failure}"));
            failure.status()
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_an_example() {
        let program = Program::command();
        program.clone().debug_assert();
        for command in program.get_subcommands() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(examples.contains(&format!("tilewright {name}")), "{name} has none");
        }
    }
}
