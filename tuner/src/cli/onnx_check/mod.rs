//! `tilewright onnx-check`: compares a model with its export in ONNX Runtime, and races the two.
//!
//! It fails only for outputs that differ. An export that is slower does not fail.

mod race;

use std::{
    path::{self, PathBuf},
    time::Duration,
};

use clap::{Args, value_parser};
use itertools::Itertools;
use tilewright_kernels::Size;
use tilewright_results::internal::{ONNX_LIBRARY_FILE, ONNX_MODEL_FILE};
use tilewright_spaces::workload::onnx::{Dims, Model};

use self::race::{Outcome, Request, Sizes};
use super::{
    Failure,
    models::{self, DimOptions},
    output,
};
use crate::units;

const FLOAT_TOLERANCE: f64 = 1e-4;

/// Where activations are rounded to bytes, the last bit of one can change a level of the next.
const ROUNDED_TOLERANCE: f64 = 0.25;

/// The export may be this many times as far from the reference as the original is.
const ERROR_RATIO: f64 = 1.1;

/// Runs an ONNX model and its export in ONNX Runtime, compares their outputs, and races them
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright onnx-check model.onnx --export fast --dim batch_size=1 --dim sequence_length=128
  tilewright onnx-check int8.onnx --export fast --inputs sample.npz --reference float.onnx

It needs Python with onnxruntime, and fails if the outputs differ.")]
pub struct Arguments {
    /// The original model
    model: PathBuf,

    /// The folder that `export --format onnxruntime` wrote
    #[arg(long, value_name = "DIR")]
    export: PathBuf,

    #[command(flatten)]
    dims: DimOptions,

    /// Inputs by their names, as numpy.savez writes them. The others are made up
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,

    /// The model before it was quantised. The export must be as close to it as the original is
    #[arg(long, value_name = "MODEL")]
    reference: Option<PathBuf>,

    /// The largest difference allowed, relative to an output's largest value [default: 1e-4; 0.25
    /// if the model rounds its activations]
    #[arg(long, value_name = "X", conflicts_with = "reference")]
    tolerance: Option<f64>,

    /// The threads of each ONNX Runtime session
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=4096))]
    threads: u32,

    /// How long to race at each size
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = humantime::parse_duration)]
    budget: Duration,

    /// Print a line of JSON for each size
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let (dims, tolerance) = self.inspect()?;
        let request = self.request(&dims)?;
        let outcomes = request.run()?;
        if self.json {
            outcomes.iter().try_for_each(output::json)?;
        } else {
            let titles = [
                "sizes",
                "original",
                "export",
                "speed-up",
                "quartiles",
                "time replaced",
                "difference",
                "from the reference",
            ];
            output::table(
                &titles[..titles.len() - usize::from(self.reference.is_none())],
                outcomes.iter().map(row),
            )?;
        }
        let fault = outcomes.iter().find_map(|it| fault(it, tolerance));
        fault.map_or(Ok(()), |fault| Err(Failure::Failed(fault)))
    }

    fn request(&self, dims: &Dims) -> Result<Request, Failure> {
        let [exported, library] =
            [ONNX_MODEL_FILE, ONNX_LIBRARY_FILE].map(|name| self.export.join(name));
        for path in [&self.model, &exported, &library]
            .into_iter()
            .chain(&self.inputs)
            .chain(&self.reference)
        {
            path.metadata().map_err(|cause| Failure::bad_file(path, cause))?;
        }
        Ok(Request {
            original: self.model.clone(),
            exported,
            // The loader would look for a bare name among the system's libraries.
            library: path::absolute(library).map_err(Failure::failed)?,
            reference: self.reference.clone(),
            inputs: self.inputs.clone(),
            sizes: points(dims),
            threads: self.threads,
            seconds: self.budget.as_secs_f64(),
        })
    }

    /// Reads the model, and gives the sizes for its inputs and the tolerance for its outputs.
    fn inspect(&self) -> Result<(Dims, f64), Failure> {
        let dims = self.dims.dims()?;
        let check =
            |model: &Model| if self.inputs.is_some() { Ok(()) } else { model.check_inputs() };
        let model = models::read(&self.model, &dims, check)?;
        let mut problems = model.layers.iter().map(|layer| &layer.problem);
        let rounds = problems.any(|it| it.a_quant.is_some() || !it.dtype.is_float());
        let default = if rounds { ROUNDED_TOLERANCE } else { FLOAT_TOLERANCE };
        Ok((models::known_dims(dims, &[model]), self.tolerance.unwrap_or(default)))
    }
}

/// The lower ends of the ranges, and the upper ones. Several ranges may depend on each other, so
/// only a single one gets its middle too.
fn points(dims: &Dims) -> Vec<Sizes> {
    let has_middle = dims.values().filter(|size| size.is_dynamic()).count() == 1;
    let lower = |size| if let Size::Dynamic { min, .. } = size { min } else { size.largest() };
    let points: [fn(Size) -> u64; 3] =
        [lower, if has_middle { Size::middle } else { lower }, Size::largest];
    let sizes =
        points.map(|point| dims.iter().map(|(name, &size)| (name.clone(), point(size))).collect());
    sizes.into_iter().dedup().collect()
}

fn sizes_text(sizes: &Sizes) -> String {
    let text = sizes.iter().map(|(name, size)| format!("{name}={size}")).join(" ");
    if text.is_empty() { "-".into() } else { text }
}

fn row(outcome: &Outcome) -> Vec<String> {
    let [original, export] = outcome.seconds.map(units::seconds);
    let [low, high] = outcome.quartiles;
    let errors =
        outcome.errors.map(|[original, export]| format!("{original:.2e}, then {export:.2e}"));
    let cells = [
        sizes_text(&outcome.sizes),
        original,
        export,
        units::factor(outcome.speedup),
        format!("{low:.2} to {high:.2}"),
        units::percent(outcome.replaced),
        format!("{:.1e}", outcome.difference),
    ];
    cells.into_iter().chain(errors).collect()
}

fn fault(outcome: &Outcome, tolerance: f64) -> Option<String> {
    match (outcome.errors, outcome.difference) {
        (Some([original, export]), _) if export > original * ERROR_RATIO + FLOAT_TOLERANCE => {
            Some(format!(
                "the export is {export:.2e} from the reference, and the original only {original:.2e}"
            ))
        }
        (None, difference) if difference > tolerance || tolerance.is_nan() => Some(format!(
            "the outputs differ by {difference:.1e}, and the tolerance is {tolerance:e}"
        )),
        _ => None,
    }
}
