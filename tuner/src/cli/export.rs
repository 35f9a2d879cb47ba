//! `tilewright export`

use std::{env::consts::ARCH, io::ErrorKind, path::PathBuf};

use clap::{Args, ValueEnum};
use tilewright_results::{ExportError, Platform, Winners, export_c, export_rust};

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    output,
};

/// Writes the best known kernel for each problem, for a C, C++ or Rust program
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright export bert-base --out kernels
  cc main.c -I kernels kernels/kernels.o
  tilewright export bert-base --out kernels --target avx2 --target avx512")]
pub struct Arguments {
    /// The folder to write to, which is created if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// What to write
    #[arg(long, value_enum, default_value_t = Format::C)]
    format: Format,

    /// host, an instruction set such as avx2, or a machine. With several, the program chooses
    /// where it runs [default: host; for rust, every machine that has results]
    #[arg(long)]
    target: Vec<String>,

    /// Put this before every symbol
    #[arg(long, value_name = "P")]
    prefix: Option<String>,

    #[command(flatten)]
    given: ConfigOptions,

    #[command(flatten)]
    options: AnswerOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// kernels.o, kernels.h and kernels.json
    C,
    /// kernels.rs and kernels.json
    Rust,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let workload = self.options.workload.read()?;
        let mut answerer = self.options.open(self.given.config.as_ref())?;
        let platforms = self.platforms(&answerer.winners)?;
        let members = answerer.answer(workload.items(), &platforms)?;
        let prefix = self.prefix.as_deref().unwrap_or_default();
        let files = match self.format {
            Format::C => export_c(&members, prefix)?,
            Format::Rust => export_rust(&members, prefix)?,
        };
        files.write(&self.out)?;
        if self.options.json {
            return members.iter().flat_map(|member| &member.answers).try_for_each(output::json);
        }
        files.names().try_for_each(|name| output::line(self.out.join(name).display()))
    }

    fn platforms(&self, winners: &Winners) -> Result<Vec<Platform>, Failure> {
        let platforms = match (&self.target[..], self.format) {
            ([], Format::Rust) => Ok(winners.fleet(ARCH.parse().map_err(Failure::failed)?)),
            ([], _) => winners.platform("host").map(|host| vec![host]),
            (names, _) => winners.platforms(names),
        };
        platforms.map_err(Failure::bad_input)
    }
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        let is_full = |kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        match &error {
            ExportError::Write { cause, .. } if is_full(cause.kind()) => Self::failed(error),
            ExportError::Object(_) | ExportError::Json(_) => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}
