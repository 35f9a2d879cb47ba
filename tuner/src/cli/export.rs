//! `tilewright export`

use std::{
    collections::HashSet,
    env::consts::ARCH,
    fmt::Display,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use tilewright_kernels::{ImageLayout, ObjectError, Problem, Step};
use tilewright_results::{
    ExportError, Files, IreeObstacle, Member, Platform, Winners, export_c, export_iree,
    export_rust,
    internal::{
        BlasObstacle, export_blas, export_fortran, export_onnxruntime, export_python,
        is_python_name, replace_file,
    },
};
use tilewright_spaces::workload::{
    Item, Workload,
    onnx::{Layer, Model},
};

use super::{
    Failure,
    answers::{AnswerOptions, ConfigOptions},
    models,
    options::would_overwrite,
    output, verdicts,
};
use crate::template::{Template, TemplateError};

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

    /// Put this before every symbol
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
        let mut items = self.items(&inputs.products)?;
        warn_of_mixed_layouts(&items);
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
                let mut all = one.clone();
                all.answers
                    .extend(answerer.answer_unasked(&with_epilogues(&items), &one.platform)?);
                self.write(export_iree(&all, prefix, &self.out)?, &[all])
            }
            (Format::Iree, _) => Err(Failure::bad_input("--format iree takes one --target")),
            (Format::Blas, _) => {
                verdicts::announce(&members);
                self.write(export_blas(&members)?, &members)
            }
            (Format::Python, _) => {
                let files = export_python(&members, &self.out)?;
                if self.out.file_name().is_some_and(|name| !is_python_name(&name.to_string_lossy()))
                {
                    output::warn(
                        "the folder's name is no identifier, so `import` cannot name the package",
                    );
                }
                self.write(files, &members)
            }
        }
    }

    /// The layers that an export for ONNX Runtime replaces. The items keep only their problems.
    fn layers<'a>(
        &self,
        models: &'a [Model],
        platforms: &[Platform],
        items: &mut Vec<Item>,
    ) -> Result<Vec<&'a Layer>, Failure> {
        let model = match (self.format, models, self.options.workload.paths().count()) {
            (Format::Onnxruntime, [model], 1) => model,
            (Format::Onnxruntime, ..) => {
                return Err(Failure::bad_input(
                    "--format onnxruntime takes one ONNX model, and no other workload",
                ));
            }
            _ => return Ok(Vec::new()),
        };
        let layers =
            models::replaceable(model, &Vec::from_iter(platforms.iter().map(|it| it.target.isa)));
        if layers.is_empty() {
            return Err(Failure::bad_input(
                "ONNX Runtime keeps every layer, so there is nothing to export",
            ));
        }
        let problems: HashSet<&Problem> = layers.iter().map(|layer| &layer.problem).collect();
        items.retain(|item| problems.contains(&item.problem));
        Ok(layers)
    }

    fn write_model(
        &self,
        model: &Model,
        layers: &[&Layer],
        members: &[Member],
    ) -> Result<(), Failure> {
        let export = export_onnxruntime(model, layers, members, &self.out)?;
        export.write()?;
        output::note(models::coverage(model, layers));
        self.print(export.names(), members)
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

    fn render(&mut self, path: &Path) -> Result<(), Failure> {
        let in_template = |error: TemplateError| {
            let line = error.line().map(|line| format!(", line {line}")).unwrap_or_default();
            Failure::BadInput(format!("{}{line}: {error}", path.display()))
        };
        let (inputs, template) = (self.options.read()?, Template::read(path).map_err(in_template)?);
        let target = match &self.target[..] {
            [] => "host",
            [target] => target,
            _ => return Err(Failure::bad_input("--template takes one --target")),
        };
        let out = self.out.join(rendered_name(path));
        if self.options.workload.paths().chain([path]).any(|input| would_overwrite(&out, input)) {
            return Err(Failure::bad_file(&out, "the export would overwrite a file that it reads"));
        }
        let mut answerer = self.options.open(self.given.config.as_deref())?;
        let products = answerer.answer_on(inputs.products.items(), target)?;
        let files = answerer.answer_files(&inputs.problems, target)?;
        let written = replace_file(&out, &template.render(&products, &files).map_err(in_template)?);
        written.map_err(|cause| ExportError::Write { path: out.clone(), cause })?;
        if !self.options.json {
            return output::line(out.display());
        }
        products.iter().try_for_each(output::json)?;
        files.iter().try_for_each(output::json)
    }

    /// Those of the workload that the format can take.
    fn items(&self, workload: &Workload) -> Result<Vec<Item>, Failure> {
        match self.format {
            Format::Iree => callable_by("IREE", workload.items(), IreeObstacle::of),
            Format::Blas => callable_by_blas(workload),
            _ => Ok(workload.items().to_vec()),
        }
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

/// A template's own name, without `.j2`.
fn rendered_name(template: &Path) -> &Path {
    let has_suffix = template.extension().is_some_and(|it| it.eq_ignore_ascii_case("j2"));
    let name = if has_suffix { template.file_stem() } else { template.file_name() };
    name.unwrap_or_default().as_ref()
}

/// A model's products with the epilogues that follow them, as far as IREE can call those and the
/// items lack them. Their configs come from the nearest winners, which are the products' own.
fn with_epilogues(items: &[Item]) -> Vec<Item> {
    let known: HashSet<&Problem> = items.iter().map(|item| &item.problem).collect();
    let is_new =
        |item: &&Item| !known.contains(&item.problem) && IreeObstacle::of(&item.problem).is_none();
    let fused = Workload::new(items.to_vec()).fused();
    let all =
        Workload::new(items.iter().chain(fused.items().iter().filter(is_new)).cloned().collect());
    all.items().iter().filter(is_new).cloned().collect()
}

/// C cannot tell the layout of an array, so a residual in the output's layout would go unnoticed.
fn warn_of_mixed_layouts(items: &[Item]) {
    let is_mixed = |Item { problem, .. }: &&Item| {
        problem.conv.is_some_and(|conv| conv.layout == ImageLayout::Nchw)
            && problem.epilogue.0.iter().any(|step| matches!(step, Step::Add | Step::Mul))
    };
    let names = Vec::from_iter(items.iter().filter(is_mixed).map(|item| item.name.as_str()));
    output::warn_of("add and mul take NHWC, and add_t NCHW, but the output is NCHW in", &names);
}

/// Those of [`callable_by`] BLAS. A convolution cannot be left to it as other problems are.
fn callable_by_blas(workload: &Workload) -> Result<Vec<Item>, Failure> {
    let (convolutions, products): (Vec<_>, Vec<_>) =
        workload.items().iter().cloned().partition(|item| item.problem.conv.is_some());
    let names = Vec::from_iter(convolutions.iter().map(|item| item.name.as_str()));
    output::warn_of("BLAS has no convolution, so the library leaves out", &names);
    callable_by("BLAS", &products, BlasObstacle::of)
}

/// The items without an obstacle, of which there must be one. Each other gets a warning.
fn callable_by<O: Display>(
    caller: &str,
    items: &[Item],
    obstacle: fn(&Problem) -> Option<O>,
) -> Result<Vec<Item>, Failure> {
    let mut items = items.to_vec();
    items.retain(|Item { name, problem, .. }| {
        let warn = |why: &O| output::warn(format_args!("{name} is left to {caller}: {why}"));
        obstacle(problem).inspect(warn).is_none()
    });
    if items.is_empty() {
        return Err(Failure::BadInput(format!(
            "{caller} can call a kernel for none of the problems"
        )));
    }
    Ok(items)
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
            | ExportError::PythonHeaders(_) => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}
