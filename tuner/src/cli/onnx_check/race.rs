//! Runs `race.py` with the user's Python, which has their ONNX Runtime.

use std::{collections::BTreeMap, path::PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tilewright_results::internal::run_python;

use crate::cli::Failure;

const SCRIPT: &str = include_str!("race.py");

/// The size of each symbolic dimension.
pub type Sizes = BTreeMap<String, u64>;

#[derive(Serialize)]
pub struct Request {
    pub original: PathBuf,
    pub exported: PathBuf,
    pub library: PathBuf,
    pub reference: Option<PathBuf>,
    pub inputs: Option<PathBuf>,
    pub sizes: Vec<Sizes>,
    pub threads: u32,
    /// For the race at each set of sizes.
    pub seconds: f64,
}

/// What one set of sizes gave. Each pair is the original's and then the export's.
#[derive(Deserialize, Serialize)]
pub struct Outcome {
    pub sizes: Sizes,
    /// The largest in any output, over that output's largest magnitude.
    pub difference: f64,
    /// The relative distances from the reference, in the Euclidean norm.
    pub errors: Option<[f64; 2]>,
    pub seconds: [f64; 2],
    /// The median over the rounds.
    pub speedup: f64,
    pub quartiles: [f64; 2],
    pub rounds: u32,
    /// The share of the original's time that went into what the kernels now do.
    pub replaced: f64,
}

impl Request {
    pub fn run(&self) -> Result<Vec<Outcome>, Failure> {
        let request = serde_json::to_string(self).map_err(Failure::bad_input)?;
        let output = run_python(&["-c", SCRIPT, &request])?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr).split_whitespace().join(" ");
            let silent = || format!("Python ended with {}", output.status);
            return Err(Failure::Failed(if message.is_empty() { silent() } else { message }));
        }
        let outcomes = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        outcomes.collect::<Result<_, _>>().map_err(Failure::failed)
    }
}
