//! Reads an ONNX model: its products and convolutions, each with the epilogue that follows it.
//!
//! ```text
//! file --> graph --> shapes --> layers --> items to tune, and operators for an export
//! ```
//!
//! The sizes of `--dim` decide only what is tuned. A [`Layer`] stands for its nodes at any size.

mod data;
mod error;
mod file;
mod graph;
mod layers;
mod node;
mod operators;
mod outline;
pub mod proto;
mod shapes;
#[cfg(test)]
mod tests;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use tilewright_kernels::Size;

pub use self::{
    error::ModelError,
    file::{ModelFile, is_model},
    graph::Graph,
    layers::{Layer, Respellings},
};
use self::{layers::Remarks, shapes::Shapes};
use super::{Place, Warning};

/// The operator set that an export adds to a model.
pub const DOMAIN: &str = "ai.tilewright";

/// The size or the range of each symbolic dimension, by its name.
pub type Dims = BTreeMap<String, Size>;

/// A model, and what kernels can compute of it.
pub struct Model {
    /// What was read.
    pub file: ModelFile,
    /// The symbolic dimensions of its inputs.
    pub symbols: BTreeSet<String>,
    /// In the order in which they run. It may be empty.
    pub layers: Vec<Layer>,
    /// What an export changes beside its layers.
    pub respellings: Respellings,
    /// The symbols without a size.
    open: Vec<String>,
    remarks: Remarks,
}

impl Model {
    /// The model, whatever sizes are missing from `dims`.
    pub fn new(file: ModelFile, dims: &Dims) -> Result<Self, ModelError> {
        if file.is_export() {
            return Err(ModelError::Exported);
        }
        file.external_names()?;
        let graph = Graph::new(&file)?;
        let shapes = Shapes::infer(&graph, dims);
        let ((layers, respellings, remarks), symbols) =
            (layers::find(&graph, &shapes), shapes.symbols);
        let open = symbols.iter().filter(|it| !dims.contains_key(*it)).cloned().collect();
        Ok(Self { file, symbols, open, layers, respellings, remarks })
    }

    /// Fails if a symbol has no size.
    pub fn check_inputs(&self) -> Result<(), ModelError> {
        if self.open.is_empty() { Ok(()) } else { Err(ModelError::Symbols(self.open.clone())) }
    }

    /// The same, but only if a problem lacks a size too.
    pub fn check_problems(&self) -> Result<(), ModelError> {
        if self.remarks.lack_sizes { self.check_inputs() } else { Ok(()) }
    }

    /// For each operator that multiplies matrices and is no layer, and each size that is a guess.
    pub fn warnings(&self) -> Vec<Warning> {
        self.remarks.warnings(&Place::whole(&self.file.path.to_string_lossy())).collect()
    }

    /// The bytes of other weights that pass through the caches between two runs of the largest
    /// layer. Its own do not count, since a kernel that is timed hot passes those through too.
    pub fn evicting_bytes(&self) -> u64 {
        let constant = self.layers.iter().filter(|layer| layer.problem.const_b);
        let bytes = constant.map(|layer| layer.problem.operand_bytes()[1]);
        bytes.clone().fold(0, u64::saturating_add) - bytes.max().unwrap_or(0)
    }
}
