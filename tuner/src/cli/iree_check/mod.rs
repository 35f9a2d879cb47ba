//! `tilewright iree-check`: compiles a model with an export, and fails if nothing was replaced.
//!
//! IREE silently accepts a transform spec that matches nothing. So this counts the model's matmuls
//! and convolutions in the IR before and after the spec is applied.

mod calls;
mod compiler;
mod export;
mod verdict;

use std::{
    env::consts::ARCH,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use clap::Args;

pub use self::calls::iree_calls;
use self::{compiler::Compiler, export::Export, verdict::Verdict};
use super::{Failure, output, overwrite::check_output};

/// Compiles a model with an export for IREE, and says which matmuls and convolutions our kernels
/// replaced
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright iree-check model.mlir --export kernels -o model.vmfb
  tilewright iree-check model.mlir --export kernels -- --iree-llvmcpu-target-cpu=znver4

It fails if nothing was replaced.")]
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

    /// Your own flags for iree-compile. Unless they name a target, it is this machine's CPU
    #[arg(last = true)]
    flags: Vec<OsString>,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let Export { flags_file, kernels } = Export::read(&self.export)?;
        fs::File::open(&self.model).map_err(|error| Failure::bad_file(&self.model, error))?;
        if let Some(out) = &self.out {
            check_output(out, [&self.model], "the module would overwrite the model")?;
        }
        let compiler = Compiler::new(self.iree_compile.clone(), self.flags.clone())?;
        let foreign = kernels.iter().find(|it| ARCH.parse() != Ok(it.isa.architecture()));
        if let Some(kernel) = foreign.filter(|_| compiler.is_for_host()) {
            let advice =
                "give its --iree-llvmcpu-target-triple and --iree-llvmcpu-target-cpu after --";
            return Err(Failure::bad_file(
                &self.export,
                format_args!("the export is for {}; {advice}", kernel.isa),
            ));
        }
        let folder = tempfile::tempdir().map_err(Failure::failed)?;
        let module = self.out.clone().unwrap_or_else(|| folder.path().join("model.vmfb"));
        let flag =
            |start: &str, path: &Path| OsString::from_iter([start.as_ref(), path.as_os_str()]);
        let flags = [flag("@", &flags_file), flag("--dump-compilation-phases-to=", folder.path())];
        compiler.compile(&self.model, &flags, &module)?;
        self.print(&verdict::all(folder.path(), &kernels)?)
    }

    fn print(&self, verdicts: &[Verdict]) -> Result<(), Failure> {
        let sum = |count: fn(&Verdict) -> u64| verdicts.iter().map(count).sum::<u64>();
        let (replaced, all) = (sum(|it| it.replaced), sum(|it| it.matmuls));
        if self.json {
            verdicts.iter().try_for_each(output::json)?;
        } else if all > 0 {
            let noun = Verdict::noun(verdicts);
            output::table(
                &["problem", noun, "replaced", "kernel"],
                verdicts.iter().map(Verdict::row),
            )?;
            output::line(format_args!("replaced {replaced} of {all} {noun}"))?;
        }
        match (replaced, all) {
            (_, 0) => Err(Failure::failed(
                "the model has no matmul that a kernel could replace, and no such convolution",
            )),
            (0, _) if Verdict::noun(verdicts) != "matmuls" => {
                Err(Failure::failed("no matmul or convolution was replaced"))
            }
            (0, _) => Err(Failure::failed("no matmul was replaced")),
            _ => Ok(()),
        }
    }
}
