//! `tilewright iree-check`. IREE accepts a spec that matches nothing, so this reads the model's
//! matmuls before and after the spec, and compares them.

mod compiler;

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use serde::{Deserialize, Serialize};
use tilewright_kernels::Problem;
use tilewright_results::{IREE_FLAGS_FILE, IreeObstacle};
use tilewright_spaces::workload::{Cause, Item, Warning, Workload};

use self::compiler::Compiler;
use super::{Failure, output};

/// Compiles a model with an export for IREE, and says which matmuls our kernels replaced
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright iree-check model.mlir --export kernels -o model.vmfb
  tilewright iree-check model.mlir --export kernels -- --iree-hal-target-device=local \\
    --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=znver4

It fails if no matmul was replaced.")]
pub struct Arguments {
    /// The model, as you give it to iree-compile
    model: PathBuf,

    /// The folder that `export --format iree` wrote
    #[arg(long, value_name = "DIR")]
    export: PathBuf,

    /// Keep the compiled module in this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// IREE's compiler
    #[arg(long, value_name = "PATH", default_value = "iree-compile")]
    iree_compile: PathBuf,

    /// Print a line of JSON for each problem
    #[arg(long)]
    json: bool,

    /// Your own flags for iree-compile [default: those for this machine's CPU]
    #[arg(last = true)]
    flags: Vec<OsString>,
}

/// An entry of `kernels.json`.
#[derive(Deserialize)]
struct Exported {
    symbol: String,
    problem: Problem,
    source: String,
}

/// What became of a model's matmuls of one problem.
#[derive(Serialize)]
struct Verdict<'a> {
    problem: Problem,
    matmuls: u64,
    replaced: u64,
    /// The kernel that was exported for this very problem, and where its config comes from.
    symbol: Option<&'a str>,
    source: Option<&'a str>,
    /// Why some were left to IREE.
    reason: Option<String>,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let exported = self.exported()?;
        fs::File::open(&self.model).map_err(|error| unreadable(&self.model, error))?;
        let compiler = Compiler::new(self.iree_compile.clone(), self.flags.clone())?;
        let folder = tempfile::tempdir().map_err(Failure::failed)?;
        let (text, module) = (folder.path().join("model.mlir"), folder.path().join("model.vmfb"));
        let mut flags_file = OsString::from("@");
        flags_file.push(self.export.join(IREE_FLAGS_FILE));

        compiler.compile(&self.model, &[OsStr::new("--compile-to=input")], &text)?;
        let before =
            matmuls(&text, |it| output::warn(format_args!("left to IREE: {}", it.message)))?;
        let after_spec = [&flags_file, OsStr::new("--compile-to=preprocessing")];
        compiler.compile(&self.model, &after_spec, &text)?;
        let left =
            matmuls(&text, drop)?.into_iter().map(|it| (it.problem, it.weight as u64)).collect();
        compiler.compile(&self.model, &[&flags_file], self.out.as_ref().unwrap_or(&module))?;

        let verdicts = before.into_iter().map(|item| Verdict::new(item, &left, &exported));
        self.print(&Vec::from_iter(verdicts))
    }

    fn exported(&self) -> Result<Vec<Exported>, Failure> {
        if !self.export.join(IREE_FLAGS_FILE).is_file() {
            let advice = "write it with `tilewright export --format iree`";
            return Err(unreadable(
                &self.export,
                format_args!("no {IREE_FLAGS_FILE} is there; {advice}"),
            ));
        }
        let path = self.export.join("kernels.json");
        let manifest = fs::read(&path).map_err(|error| unreadable(&path, error))?;
        serde_json::from_slice(&manifest).map_err(|error| unreadable(&path, error))
    }

    fn print(&self, verdicts: &[Verdict]) -> Result<(), Failure> {
        let sum = |count: fn(&Verdict) -> u64| verdicts.iter().map(count).sum::<u64>();
        let (replaced, all) = (sum(|it| it.replaced), sum(|it| it.matmuls));
        if self.json {
            verdicts.iter().try_for_each(output::json)?;
        } else if all > 0 {
            output::table(
                &["problem", "matmuls", "replaced", "kernel"],
                verdicts.iter().map(Verdict::row),
            )?;
            output::line(format_args!("replaced {replaced} of {all} matmuls"))?;
        }
        match (replaced, all) {
            (_, 0) => Err(Failure::failed("the model has no matmul that a kernel could replace")),
            (0, _) => Err(Failure::failed("no matmul was replaced")),
            _ => Ok(()),
        }
    }
}

impl<'a> Verdict<'a> {
    fn new(item: Item, left: &HashMap<Problem, u64>, exported: &'a [Exported]) -> Self {
        let (problem, matmuls) = (item.problem, item.weight as u64);
        let replaced = matmuls.saturating_sub(left.get(&problem).copied().unwrap_or(0));
        let kernel = exported.iter().find(|it| it.problem == problem);
        let reason = (replaced < matmuls).then(|| match (IreeObstacle::of(&problem), kernel) {
            (Some(obstacle), _) => obstacle.to_string(),
            (None, None) => "the export has no kernel for it".to_owned(),
            (None, Some(_)) => "the spec does not match the way the model writes it".to_owned(),
        });
        let (symbol, source) = kernel.map(|it| (it.symbol.as_str(), it.source.as_str())).unzip();
        Self { problem, matmuls, replaced, symbol, source, reason }
    }

    fn row(&self) -> Vec<String> {
        let kernel = match (&self.reason, self.symbol.zip(self.source)) {
            (Some(reason), _) => format!("left to IREE: {reason}"),
            (None, Some((symbol, source))) => format!("{symbol} ({source})"),
            (None, None) => "that of another problem with the same sizes".to_owned(),
        };
        vec![self.problem.to_string(), self.matmuls.to_string(), self.replaced.to_string(), kernel]
    }
}

/// An item for each problem, whose weight counts its matmuls.
fn matmuls(text: &Path, warn: impl FnMut(Warning)) -> Result<Vec<Item>, Failure> {
    match Workload::read([text], warn) {
        Ok(workload) => Ok(workload.distinct()),
        Err(error) if matches!(*error.cause, Cause::Empty) => Ok(Vec::new()),
        Err(error) => {
            Err(Failure::failed(format_args!("cannot read what IREE printed: {}", error.cause)))
        }
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format_args!("{}: {cause}", path.display()))
}
