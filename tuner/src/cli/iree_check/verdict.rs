//! Works out which of a model's matmuls were replaced, from three of IREE's IR dumps.
//!
//! The `input` phase has all the matmuls, `preprocessing` has those that the spec left, and `flow`
//! has the calls of our kernels.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;
use tilewright_kernels::Problem;
use tilewright_results::IreeObstacle;
use tilewright_spaces::workload::{Item, Warning, Workload, internal::Cause};

use super::{export::Exported, iree_calls};
use crate::cli::Failure;

/// The result for all matmuls of one problem, or for those that were skipped for one reason.
#[derive(Default, Serialize)]
pub struct Verdict {
    problem: Option<Problem>,
    pub matmuls: u64,
    pub replaced: u64,
    /// The kernel that was exported for this very problem, if it is called, and where its config
    /// comes from.
    symbol: Option<String>,
    source: Option<String>,
    /// Why some were left to IREE.
    reason: Option<String>,
    /// The calls of that kernel that pack their constant weights at run time, because IREE did not
    /// hoist the packing.
    packs_at_run_time: u64,
}

/// The state of the model after the spec.
struct Outcome<'a> {
    kernels: &'a [Exported],
    left: HashMap<Problem, u64>,
    calls: HashMap<String, u64>,
}

/// `dumps` is the folder of `--dump-compilation-phases-to`.
pub fn all(dumps: &Path, kernels: &[Exported]) -> Result<Vec<Verdict>, Failure> {
    let mut warnings = Vec::new();
    let before = matmuls(&dump(dumps, "input")?, |warning| warnings.push(warning))?;
    let left = matmuls(&dump(dumps, "preprocessing")?, drop)?;
    let left = left.into_iter().map(|item| (item.problem, item.weight as u64)).collect();
    let flow = fs::read_to_string(dump(dumps, "flow")?).map_err(Failure::failed)?;
    let outcome = Outcome { kernels, left, calls: iree_calls(&flow) };
    let skipped = warnings.into_iter().filter(|it| it.skipped > 0).map(|it| Verdict {
        matmuls: it.skipped,
        reason: Some(it.message),
        ..Verdict::default()
    });
    Ok(before.into_iter().map(|item| outcome.verdict(item)).chain(skipped).collect())
}

impl Outcome<'_> {
    fn verdict(&self, Item { problem, weight, .. }: Item) -> Verdict {
        let matmuls = weight as u64;
        let replaced = matmuls.saturating_sub(self.left.get(&problem).copied().unwrap_or(0));
        let kernel = self.kernels.iter().find(|it| it.problem == problem);
        let reason = (replaced < matmuls).then(|| match (IreeObstacle::of(&problem), kernel) {
            (Some(obstacle), _) => obstacle.to_string(),
            (None, None) => "the export has no kernel for it".to_owned(),
            (None, Some(_)) => UNMATCHED.to_owned(),
        });
        let called = kernel.and_then(|kernel| Some((kernel, self.calls.get(&kernel.symbol)?)));
        let (symbol, source) = called.map(|(it, _)| (it.symbol.clone(), it.source.clone())).unzip();
        let packs_at_run_time = called.filter(|_| problem.const_b).map_or(0, |(_, &count)| count);
        Verdict {
            problem: Some(problem),
            matmuls,
            replaced,
            symbol,
            source,
            reason,
            packs_at_run_time,
        }
    }
}

const UNMATCHED: &str = "it is no plain linalg.matmul or batch_matmul, or has an unusual broadcast";

impl Verdict {
    pub const TITLES: [&str; 4] = ["problem", "matmuls", "replaced", "kernel"];

    pub fn row(&self) -> Vec<String> {
        let own = self
            .symbol
            .as_ref()
            .zip(self.source.as_ref())
            .map(|(it, source)| format!("{it} ({source})"));
        let remarks = [
            own.or_else(|| {
                (self.replaced > 0).then(|| "that of another problem with the same sizes".into())
            }),
            (self.packs_at_run_time > 0)
                .then(|| format!("{} of its calls pack B at run time", self.packs_at_run_time)),
            self.reason.as_ref().map(|reason| format!("left to IREE: {reason}")),
        ];
        let problem = self.problem.as_ref().map_or("-".to_owned(), Problem::to_string);
        let remarks = Vec::from_iter(remarks.into_iter().flatten()).join("; ");
        vec![problem, self.matmuls.to_string(), self.replaced.to_string(), remarks]
    }
}

/// The files have names such as `model.3.preprocessing.mlir`.
fn dump(folder: &Path, phase: &str) -> Result<PathBuf, Failure> {
    let mut paths =
        fs::read_dir(folder).map_err(Failure::failed)?.flatten().map(|entry| entry.path());
    let found = paths.find(|path| path.to_string_lossy().ends_with(&format!(".{phase}.mlir")));
    found.ok_or_else(|| Failure::failed(format_args!("IREE did not print its {phase} phase")))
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
