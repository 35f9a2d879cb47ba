//! `WORKLOAD...`: matrix products from any of their sources, and the problems of tuning files.
//!
//! Wherever a command lists both kinds, the products come first.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use clap::{Args, ValueHint};
use indexmap::IndexMap;
use tilewright_spaces::workload::{
    Workload,
    internal::is_file,
    onnx::{Layer, Model, is_model},
};

use super::{Failure, models::DimOptions, options::DatabaseOptions, output};
use crate::tuning_file::{FileProblem, is_tuning_file};

#[derive(Args)]
pub struct WorkloadOptions {
    /// MxNxK or BxMxNxK; 'conv CxHxW filters=F kernel=K'; bert-base, llama-prefill, llama-decode,
    /// smollm2-135m-q4, mistral-7b-q4, resnet-50, resnet-50-conv, mobilenet-v2 or hpc-small; a CSV,
    /// benchdnn or MLIR file; a oneDNN or MKL log; - for any such file on standard input; an ONNX
    /// model; or a tuning file
    #[arg(id = "workload", value_name = "WORKLOAD", required = true, value_hint = ValueHint::FilePath)]
    sources: Vec<OsString>,

    #[command(flatten)]
    dims: DimOptions,

    /// Take alpha and beta at run time where an MKL log does not show their values. --library and
    /// --format blas imply this
    #[arg(long)]
    pub blas: bool,

    /// Fuse the bias and the activation that follow each product of an MLIR model into its epilogue
    #[arg(long)]
    fuse: bool,

    /// Rule out Winograd's algorithm for every convolution, since it rounds differently
    #[arg(long)]
    no_winograd: bool,
}

/// What the arguments name.
pub struct Inputs {
    pub products: Workload,
    /// Their names are distinct.
    pub problems: Vec<FileProblem>,
    /// The ONNX models. Their layers are the last of the products.
    pub models: Vec<Model>,
}

impl WorkloadOptions {
    /// Reads every source, and prints the warnings.
    pub fn read(&self) -> Result<Inputs, Failure> {
        let (files, others) = self.split();
        let (models, others): (Vec<_>, _) =
            others.into_iter().partition(|it| is_file(it.as_os_str()) && is_model(it));
        let models = self.dims.read(&models)?;
        let listed = Workload::read(others, output::warn)?;
        let layers = models.iter().flat_map(|model| &model.layers).map(Layer::item);
        let products = if models.is_empty() {
            listed
        } else {
            Workload::new(listed.items().iter().cloned().chain(layers).collect())
        };
        let mut inputs =
            Inputs { products: self.adjusted(products), problems: problems(&files)?, models };
        let layers = inputs.models.iter_mut().flat_map(|model| &mut model.layers);
        layers.filter(|_| self.no_winograd).for_each(|layer| layer.problem.rule_out_winograd());
        Ok(inputs)
    }

    /// The same, for a command that knows only the generator's problems.
    pub fn read_products(&self) -> Result<Inputs, Failure> {
        let (files, _) = self.split();
        let Some(file) = files.first() else { return self.read() };
        let cause = "this command is for products and convolutions, and takes no tuning file";
        Err(Failure::bad_file(file, cause))
    }

    /// Whether standard input is the only source.
    pub fn is_standard_input(&self) -> bool {
        self.sources == ["-"]
    }

    /// The arguments, any of which may name a file.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(AsRef::as_ref)
    }

    fn adjusted(&self, workload: Workload) -> Workload {
        let workload = if self.fuse { workload.fused() } else { workload };
        let workload = if self.no_winograd { workload.without_winograd() } else { workload };
        if self.blas { workload.for_blas_calls() } else { workload }
    }

    /// The tuning files, and the other sources.
    fn split(&self) -> (Vec<&Path>, Vec<&Path>) {
        self.paths().partition(|path| is_file(path.as_os_str()) && is_tuning_file(path))
    }
}

impl Inputs {
    /// An MKL log gives other problems with `--blas` than without. This takes the form for which
    /// the database has more winners, so that the user need not repeat the option.
    pub fn in_tuned_form(mut self, database: &DatabaseOptions) -> Result<Self, Failure> {
        let for_blas = self.products.clone().for_blas_calls();
        if for_blas != self.products {
            let winners = database.winners()?.unwrap_or_default();
            let count =
                |it: &Workload| it.items().iter().filter(|it| winners.has(&it.problem)).count();
            if count(&for_blas) > count(&self.products) {
                self.products = for_blas;
            }
        }
        Ok(self)
    }

    /// One for each set of parameters, with the first of its names and the sum of its weights.
    pub fn distinct_problems(&self) -> Vec<FileProblem> {
        let mut distinct = IndexMap::<String, FileProblem>::new();
        for problem in &self.problems {
            let entry = distinct.entry(problem.text());
            entry.and_modify(|first| first.weight += problem.weight).or_insert(problem.clone());
        }
        distinct.into_values().collect()
    }
}

/// A file that is named twice counts once. Two files cannot share a `name`, since each would make
/// the other's results stale.
fn problems(files: &[&Path]) -> Result<Vec<FileProblem>, Failure> {
    let (mut problems, mut paths) = (Vec::new(), HashMap::<String, PathBuf>::new());
    for &path in files {
        let own = FileProblem::read_all(path, output::warn).map_err(Failure::bad_input)?;
        let name = own.first().map_or("", FileProblem::file_name).to_owned();
        match paths.insert(name.clone(), path.to_owned()) {
            None => problems.extend(own),
            Some(other) if same_file::is_same_file(&other, path).unwrap_or(false) => {}
            Some(other) => {
                let [other, path] = [&other, path].map(Path::display);
                return Err(Failure::BadInput(format!("{other} and {path} are both named {name}")));
            }
        }
    }
    qualify_shared_names(&mut problems);
    Ok(problems)
}

/// Problems of several files that have one name get their file's name before it.
fn qualify_shared_names(problems: &mut [FileProblem]) {
    let mut counts = HashMap::<String, usize>::new();
    problems.iter().for_each(|problem| *counts.entry(problem.name.clone()).or_default() += 1);
    for problem in problems.iter_mut().filter(|problem| counts[&problem.name] > 1) {
        problem.name = format!("{}_{}", problem.file_name(), problem.name);
    }
}
