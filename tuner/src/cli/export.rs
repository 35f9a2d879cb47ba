//! `tilewright export`

use std::{
    env::consts::ARCH,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use tilewright_kernels::ObjectError;
use tilewright_results::{
    ExportError, IreeObstacle, Platform, Winners, export_c, export_iree, export_rust,
    internal::replace_file,
};
use tilewright_spaces::workload::{Item, Workload};

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    options::would_overwrite,
    output,
    template::Template,
};

/// Writes the best known kernel for each problem, for a C, C++ or Rust program or for IREE, or
/// renders a template with the best known configs
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright export bert-base --out kernels
  cc main.c -I kernels kernels/kernels.o
  tilewright export bert-base --out kernels --target avx2 --target avx512
  tilewright export input.mlir --out kernels --format iree
  iree-compile model.mlir @kernels/iree-flags.txt ...
  tilewright export sgemm.toml --template tiles.h.j2 --out include")]
pub struct Arguments {
    /// The folder to write to, which is created if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// What to write
    #[arg(long, value_enum, default_value_t = Format::C)]
    format: Format,

    /// Render this Jinja template instead, under its name without .j2
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "prefix"])]
    template: Option<PathBuf>,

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
        if let Some(template) = &self.template {
            return self.render(template);
        }
        let inputs = self.options.workload.read()?;
        if let Some(problem) = inputs.problems.first() {
            let path = problem.path().display();
            return Err(Failure::BadInput(format!("{path}: a tuning file needs --template FILE")));
        }
        let items = self.items(&inputs.products)?;
        let mut answerer = self.options.open(self.given.config.as_deref())?;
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

    fn render(&self, path: &Path) -> Result<(), Failure> {
        let target = match &self.target[..] {
            [] => "host",
            [target] => target,
            _ => return Err(Failure::bad_input("--template takes one --target")),
        };
        let (inputs, template) = (self.options.workload.read()?, Template::read(path)?);
        let out = self.out.join(template.output_name());
        if self.options.workload.paths().chain([path]).any(|input| would_overwrite(&out, input)) {
            let cause = "the export would overwrite a file that it reads";
            return Err(Failure::bad_input(format_args!("{}: {cause}", out.display())));
        }
        let mut answerer = self.options.open(self.given.config.as_deref())?;
        let products = answerer.answer_on(inputs.products.items(), target)?;
        let files = answerer.answer_files(&inputs.problems, target)?;
        let written = replace_file(&out, template.render(&products, &files)?.as_bytes());
        written.map_err(|cause| ExportError::Write { path: out.clone(), cause })?;
        if !self.options.json {
            return output::line(out.display());
        }
        products.iter().try_for_each(output::json)?;
        files.iter().try_for_each(output::json)
    }

    /// Those of the workload that the format can take.
    fn items(&self, workload: &Workload) -> Result<Vec<Item>, Failure> {
        let mut items = workload.items().to_vec();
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
        use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let is_full = |kind| matches!(kind, StorageFull | QuotaExceeded | FileTooLarge);
        match &error {
            ExportError::Write { cause, .. } if is_full(cause.kind()) => Self::failed(error),
            ExportError::Object(ObjectError::Write(_)) | ExportError::Json(_) => {
                Self::failed(error)
            }
            _ => Self::bad_input(error),
        }
    }
}
