//! Works out which of a model's matmuls and convolutions were replaced, from three of IREE's IR dumps.
//!
//! The `input` phase has all the matmuls, `preprocessing` has those that the spec left, and `flow`
//! has the calls of our kernels.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Serialize;
use tilewright_kernels::{Epilogue, Problem};
use tilewright_results::IreeObstacle;
use tilewright_spaces::workload::{Warning, Workload, internal::Cause};

use super::{calls::Calls, export::Exported, iree_calls};
use crate::cli::Failure;

/// The result for all operations of one problem, whatever their epilogues, or for those that were
/// skipped for one reason.
#[derive(Default, Serialize)]
pub struct Verdict {
    problem: Option<Problem>,
    pub matmuls: u64,
    pub replaced: u64,
    /// Those of the first of `kernels`.
    symbol: Option<String>,
    source: Option<String>,
    /// Why some were left to IREE.
    reason: Option<String>,
    /// The calls of those kernels that pack their constant weights at run time, because IREE did not
    /// hoist the packing.
    packs_at_run_time: u64,
    /// The kernels that were exported for this very problem, and are called.
    kernels: Vec<CalledKernel>,
}

#[derive(Serialize)]
struct CalledKernel {
    symbol: String,
    /// Where its config comes from.
    source: String,
    epilogue: Epilogue,
    calls: u64,
}

/// The state of the model after the spec.
struct Outcome<'a> {
    kernels: &'a [Exported],
    left: IndexMap<Problem, u64>,
    calls: HashMap<String, Calls>,
}

/// `dumps` is the folder of `--dump-compilation-phases-to`.
pub fn all(dumps: &Path, kernels: &[Exported]) -> Result<Vec<Verdict>, Failure> {
    let mut warnings = Vec::new();
    let before = matmuls(&dump(dumps, "input")?, |warning| warnings.push(warning))?;
    let left = matmuls(&dump(dumps, "preprocessing")?, drop)?;
    let flow = fs::read_to_string(dump(dumps, "flow")?).map_err(Failure::failed)?;
    let outcome = Outcome { kernels, left, calls: iree_calls(&flow) };
    let skipped = warnings.into_iter().filter(|it| it.skipped > 0).map(|it| Verdict {
        matmuls: it.skipped,
        reason: Some(it.message),
        ..Verdict::default()
    });
    Ok(before
        .into_iter()
        .map(|(problem, count)| outcome.verdict(problem, count))
        .chain(skipped)
        .collect())
}

impl Outcome<'_> {
    fn verdict(&self, problem: Problem, matmuls: u64) -> Verdict {
        let replaced = matmuls.saturating_sub(self.left.get(&problem).copied().unwrap_or(0));
        let own = Vec::from_iter(self.kernels.iter().filter(|it| bare(&it.problem) == problem));
        let reason = (replaced < matmuls).then(|| match (IreeObstacle::of(&problem), &own[..]) {
            (Some(obstacle), _) => obstacle.to_string(),
            (None, []) => "the export has no kernel for it".to_owned(),
            (None, _) if problem.conv.is_some() => UNMATCHED_CONVOLUTION.to_owned(),
            (None, _) => UNMATCHED.to_owned(),
        });
        let called =
            Vec::from_iter(own.iter().filter_map(|it| Some((it, self.calls.get(&it.symbol)?))));
        let packs =
            called.iter().filter(|_| problem.const_b).map(|(_, it)| it.with_computed_b).sum();
        let kernels = Vec::from_iter(called.iter().map(|(kernel, calls)| CalledKernel {
            symbol: kernel.symbol.clone(),
            source: kernel.source.clone(),
            epilogue: kernel.problem.epilogue.clone(),
            calls: calls.all,
        }));
        let (symbol, source) =
            kernels.first().map(|it| (it.symbol.clone(), it.source.clone())).unzip();
        let problem = Some(problem);
        Verdict {
            problem,
            matmuls,
            replaced,
            symbol,
            source,
            reason,
            packs_at_run_time: packs,
            kernels,
        }
    }
}

const UNMATCHED: &str = "it is no named operation, no kernel has its epilogue, or it has unusual attributes or broadcasts";
const UNMATCHED_CONVOLUTION: &str = "no kernel has its epilogue, or it has unusual attributes";

impl Verdict {
    /// What the rows count.
    pub fn noun(verdicts: &[Self]) -> &'static str {
        let is_convolution = |it: &Self| it.problem.as_ref().is_some_and(|it| it.conv.is_some());
        if verdicts.iter().any(is_convolution) { "operations" } else { "matmuls" }
    }

    pub fn row(&self) -> Vec<String> {
        let kernel = |CalledKernel { symbol, source, epilogue, calls }: &CalledKernel| {
            let fused =
                if epilogue.0.is_empty() { String::new() } else { format!(" with {epilogue}") };
            let count = if self.kernels.len() > 1 { format!("{calls} by ") } else { String::new() };
            format!("{count}{symbol} ({source}){fused}")
        };
        let is_borrowed = self.kernels.is_empty() && self.replaced > 0;
        let remarks = [
            is_borrowed.then(|| "that of another problem with the same sizes".into()),
            (self.packs_at_run_time > 0)
                .then(|| format!("{} of its calls pack B at run time", self.packs_at_run_time)),
            self.reason.as_ref().map(|reason| format!("left to IREE: {reason}")),
        ];
        let problem = self.problem.as_ref().map_or("-".to_owned(), Problem::to_string);
        let remarks =
            Vec::from_iter(self.kernels.iter().map(kernel).chain(remarks.into_iter().flatten()));
        vec![problem, self.matmuls.to_string(), self.replaced.to_string(), remarks.join("; ")]
    }
}

/// Without its epilogue, and without the ban on Winograd's algorithm that no model can state.
fn bare(problem: &Problem) -> Problem {
    let mut bare = problem.clone();
    bare.epilogue = Epilogue::default();
    bare.conv.iter_mut().for_each(|conv| conv.winograd = true);
    bare
}

/// The files have names such as `model.3.preprocessing.mlir`.
fn dump(folder: &Path, phase: &str) -> Result<PathBuf, Failure> {
    let mut paths =
        fs::read_dir(folder).map_err(Failure::failed)?.flatten().map(|entry| entry.path());
    let found = paths.find(|path| path.to_string_lossy().ends_with(&format!(".{phase}.mlir")));
    found.ok_or_else(|| Failure::failed(format_args!("IREE did not print its {phase} phase")))
}

/// Each problem without its epilogue, and the number of its operations.
fn matmuls(text: &Path, warn: impl FnMut(Warning)) -> Result<IndexMap<Problem, u64>, Failure> {
    match Workload::read([text], warn) {
        Ok(workload) => Ok(workload.items().iter().fold(IndexMap::new(), |mut counts, item| {
            *counts.entry(bare(&item.problem)).or_default() += item.weight as u64;
            counts
        })),
        Err(error) if matches!(*error.cause, Cause::Empty) => Ok(IndexMap::new()),
        Err(error) => {
            Err(Failure::failed(format_args!("cannot read what IREE printed: {}", error.cause)))
        }
    }
}
