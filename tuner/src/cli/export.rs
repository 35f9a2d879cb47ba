//! `tilewright export`

use std::{env::consts::ARCH, io::ErrorKind, path::PathBuf};

use clap::{Args, ValueEnum};
use tilewright_kernels::ObjectError;
use tilewright_results::{
    ExportError, IreeObstacle, Platform, Winners, export_c, export_iree, export_rust,
};
use tilewright_spaces::workload::Item;

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    output,
};

/// Writes the best known kernel for each problem, for a C, C++ or Rust program, or for IREE
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright export bert-base --out kernels
  cc main.c -I kernels kernels/kernels.o
  tilewright export bert-base --out kernels --target avx2 --target avx512
  tilewright export input.mlir --out kernels --format iree
  iree-compile model.mlir @kernels/iree-flags.txt ...")]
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
    /// iree-flags.txt, iree-spec.mlir, kernels.o and kernels.json
    Iree,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let items = self.items()?;
        let mut answerer = self.options.open(self.given.config.as_ref())?;
        let platforms = self.platforms(&answerer.winners)?;
        let members = answerer.answer(&items, &platforms)?;
        let prefix = self.prefix.as_deref().unwrap_or_default();
        let files = match (self.format, &members[..]) {
            (Format::C, _) => export_c(&members, prefix)?,
            (Format::Rust, _) => export_rust(&members, prefix)?,
            (Format::Iree, [member]) => export_iree(member, prefix, &self.out)?,
            (Format::Iree, _) => {
                return Err(Failure::bad_input("--format iree takes one --target"));
            }
        };
        files.write(&self.out)?;
        if self.options.json {
            return members.iter().flat_map(|member| &member.answers).try_for_each(output::json);
        }
        files.names().try_for_each(|name| output::line(self.out.join(name).display()))
    }

    /// Those of the workload that the format can take.
    fn items(&self) -> Result<Vec<Item>, Failure> {
        let mut items = self.options.workload.read()?.items().to_vec();
        if let Format::Iree = self.format {
            items.retain(|Item { name, problem, .. }| {
                let warn = |why: &_| output::warn(format_args!("{name} is left to IREE: {why}"));
                IreeObstacle::of(problem).inspect(warn).is_none()
            });
            if items.is_empty() {
                return Err(Failure::bad_input("IREE can call a kernel for none of the problems"));
            }
        }
        Ok(items)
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
            ExportError::Object(ObjectError::Write(_)) | ExportError::Json(_) => {
                Self::failed(error)
            }
            _ => Self::bad_input(error),
        }
    }
}
