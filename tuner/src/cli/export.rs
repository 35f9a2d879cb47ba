//! `tilewright export`

use std::{io::ErrorKind, path::PathBuf};

use clap::{Args, ValueEnum};
use tilewright_results::{ExportError, export_c};

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    output,
};

/// Writes the best known kernel for each problem, as an object file and a header
#[derive(Args)]
#[command(after_help = "Example:
  tilewright export bert-base --out kernels
  cc main.c -I kernels kernels/kernels.o")]
pub struct Arguments {
    /// The folder to write to, which is created if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// What to write: c is kernels.o, kernels.h and kernels.json
    #[arg(long, value_enum, default_value_t = Format::C)]
    format: Format,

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
    C,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let answers = self.options.answers(self.given.config.as_ref())?;
        let files = match self.format {
            Format::C => export_c(&answers, self.prefix.as_deref().unwrap_or_default())?,
        };
        files.write(&self.out)?;
        if self.options.json {
            return answers.iter().try_for_each(output::json);
        }
        files.names().try_for_each(|name| output::line(self.out.join(name).display()))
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
