//! `tilewright export`: answers each problem for each target, and writes the kernels in one format.
//! It measures nothing, and only reads the database.

mod items;
mod library_races;
mod onnxruntime;
mod template;

use std::{
    env::consts::ARCH,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use tilewright_kernels::ObjectError;
use tilewright_results::{
    ExportError, Files, Member, Platform, Winners, export_c, export_iree, export_rust,
    internal::{export_blas, export_fortran, export_python, is_python_name},
};

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    output,
};

/// Writes the best known kernel for each problem, for a C, C++, Fortran, Rust or Python program, for
/// one that calls BLAS, for ONNX Runtime or for IREE; or renders a template with the best configs
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright export bert-base --out kernels
  cc main.c -I kernels kernels/kernels.o
  tilewright export bert-base --out kernels --target avx2 --target avx512
  tilewright export shapes.csv --out fast --format blas
  LD_PRELOAD=fast/libtilewright_blas.so ./solver
  tilewright export model.onnx --dim batch_size=1 --out fast --format onnxruntime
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
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "prefix", "module"])]
    template: Option<PathBuf>,

    /// host, an instruction set such as avx2, a machine, or MACHINE:ISA. With several, the program
    /// chooses where it runs [default: host; for rust, every machine that has results]
    #[arg(long)]
    target: Vec<String>,

    /// Put this prefix before every symbol
    #[arg(long, value_name = "P")]
    prefix: Option<String>,

    /// The name of the Fortran module [default: kernels, after the prefix]
    #[arg(long, value_name = "NAME")]
    module: Option<String>,

    #[command(flatten)]
    given: ConfigOptions,

    #[command(flatten)]
    options: AnswerOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// kernels.o, kernels.h and kernels.json
    C,
    /// Those, and kernels.f90, a module that binds to them
    Fortran,
    /// kernels.rs and kernels.json
    Rust,
    /// iree-flags.txt, iree-spec.mlir, kernels.o and kernels.json
    Iree,
    /// libtilewright_blas.so, to preload or to link ahead of a BLAS library, and kernels.json
    Blas,
    /// A package that Python imports under the folder's name
    Python,
    /// model.onnx, which calls the kernels, and kernels.so, to register with ONNX Runtime
    Onnxruntime,
}

impl Arguments {
    pub fn run(mut self) -> Result<(), Failure> {
        if let Some(template) = self.template.take() {
            return self.render(&template);
        }
        self.check_options()?;
        self.options.workload.blas |= matches!(self.format, Format::Blas);
        let inputs = self.options.read()?;
        if let Some(problem) = inputs.problems.first() {
            return Err(Failure::bad_file(problem.path(), "a tuning file needs --template FILE"));
        }
        let mut items = items::for_format(self.format, &inputs.products)?;
        let mut answerer = self.options.open(self.given.config.as_deref())?;
        let platforms = self.platforms(&answerer.winners)?;
        let layers = self.layers(&inputs.models, &platforms, &mut items)?;
        let members = answerer.answer(&items, &platforms)?;
        let prefix = self.prefix.as_deref().unwrap_or_default();
        match (self.format, &members[..]) {
            (Format::Onnxruntime, _) => self.write_model(&inputs.models[0], &layers, &members),
            (Format::C, _) => self.write(export_c(&members, prefix)?, &members),
            (Format::Fortran, _) => {
                self.write(export_fortran(&members, prefix, self.module.as_deref())?, &members)
            }
            (Format::Rust, _) => self.write(export_rust(&members, prefix)?, &members),
            (Format::Iree, [one]) => {
                let (mut all, fused) = (one.clone(), items::with_epilogues(&items));
                all.answers.extend(answerer.answer_unasked(&fused, &one.platform)?);
                self.write(export_iree(&all, prefix, &self.out)?, &[all])
            }
            (Format::Iree, _) => Err(Failure::bad_input("--format iree takes one --target")),
            (Format::Blas, _) => {
                library_races::announce(&members);
                self.write(export_blas(&members)?, &members)
            }
            (Format::Python, _) => {
                let files = export_python(&members, &self.out)?;
                warn_unless_importable(&self.out);
                self.write(files, &members)
            }
        }
    }

    /// A shared library has no symbols of its kernels, and starts no threads of its own.
    fn check_options(&self) -> Result<(), Failure> {
        let cause = match self.format {
            Format::Fortran => return Ok(()),
            _ if self.module.is_some() => "is not fortran, so it takes no --module",
            Format::C | Format::Rust | Format::Iree => return Ok(()),
            _ if self.prefix.is_some() => "exports no kernel's symbol, so it takes no --prefix",
            Format::Blas | Format::Python if self.options.call.threads > 1 => {
                "runs a kernel on its caller's thread, so --threads must be 1"
            }
            _ => return Ok(()),
        };
        Err(Failure::BadInput(format!("this format {cause}")))
    }

    fn write(
        &self,
        files: Files<impl AsRef<Path> + Clone>,
        members: &[Member],
    ) -> Result<(), Failure> {
        files.write(&self.out)?;
        self.print(files.names(), members)
    }

    fn print(
        &self,
        mut names: impl Iterator<Item: AsRef<Path>>,
        members: &[Member],
    ) -> Result<(), Failure> {
        if self.options.json {
            return members.iter().flat_map(|member| &member.answers).try_for_each(output::json);
        }
        names.try_for_each(|name| output::line(self.out.join(name).display()))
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

fn warn_unless_importable(package: &Path) {
    if package.file_name().is_some_and(|name| !is_python_name(&name.to_string_lossy())) {
        output::warn("the folder's name is no identifier, so `import` cannot name the package");
    }
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let is_full = |kind| matches!(kind, StorageFull | QuotaExceeded | FileTooLarge);
        match &error {
            ExportError::Write { cause, .. } if is_full(cause.kind()) => Self::failed(error),
            ExportError::Object(ObjectError::Write(_))
            | ExportError::Json(_)
            | ExportError::Compile(_)
            | ExportError::CrossCompiler(_)
            | ExportError::Python(..)
            | ExportError::PythonHeaders(_) => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}
