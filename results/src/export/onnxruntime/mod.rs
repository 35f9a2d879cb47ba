//! The format for ONNX Runtime: a model whose layers are custom operators, and their library.
//!
//! `operator.c` and its headers run any layer, by the [`table`] of its [`kernels`]. [`nodes`] puts
//! those operators into the graph, [`model`] writes that, and [`folder`] guards the user's files.
//!
//! The new model takes whatever the original takes. The sizes that were tuned decide only its
//! speed.

mod folder;
mod kernels;
mod model;
mod nodes;
mod table;

use std::path::Path;

use tilewright_kernels::{Architecture, Isa, Problem};
use tilewright_spaces::workload::onnx::{Graph, Layer, Model};

use self::{folder::OnnxExport, kernels::Kernels, table::Table};
use super::{ExportError, Files, Member, manifest::manifest, native};

/// The name of the new model.
pub const ONNX_MODEL_FILE: &str = "model.onnx";

/// The name of its library.
pub const ONNX_LIBRARY_FILE: &str = "kernels.so";

const SOURCES: [(&str, &str); 13] = [
    ("runtime.h", include_str!("runtime.h")),
    ("table.h", include_str!("table.h")),
    ("tensor.h", include_str!("tensor.h")),
    ("pages.h", include_str!("pages.h")),
    ("weights.h", include_str!("weights.h")),
    ("nest.h", include_str!("nest.h")),
    ("run.h", include_str!("run.h")),
    ("product.h", include_str!("product.h")),
    ("integer.h", include_str!("integer.h")),
    ("quantize.h", include_str!("quantize.h")),
    ("image.h", include_str!("image.h")),
    ("convolution.h", include_str!("convolution.h")),
    ("operator.c", include_str!("operator.c")),
];

/// Why the runtime keeps a layer in an export for these instruction sets, if it does.
pub fn onnx_obstacle<'a>(layer: &'a Layer, isas: &[Isa]) -> Option<&'a str> {
    // Without VNNI the runtime lets 16-bit sums saturate, which halves its instructions. Ours are
    // exact.
    let is_slower = has_full_bytes(&layer.problem)
        && isas.iter().any(|it| matches!(it, Isa::Avx2 | Isa::Avx512));
    let remedy =
        "its own kernels are faster for weights of 8 bits without VNNI; quantise with reduce_range";
    layer.obstacle.as_deref().or(is_slower.then_some(remedy))
}

fn has_full_bytes(problem: &Problem) -> bool {
    !problem.dtype.is_float() && problem.b_bits == 8
}

/// The model in which these of its layers are replaced. Each member answers all of their problems.
pub fn export_onnxruntime(
    model: &Model,
    layers: &[&Layer],
    members: &[Member],
    folder: &Path,
) -> Result<OnnxExport, ExportError> {
    let (copies, earlier) = folder::check(&model.file, folder)?;
    let manifest = manifest(&native::fleet(members)?)?;
    let kernels = Kernels::new(members)?;
    let table = Table::new(layers, &kernels)?;
    let flag = "-Wl,-z,defs".into();
    let fleet = kernels.fleet()?;
    let library = native::build(&fleet, &SOURCES, &table.source, flag, native::Calls::InParts)?;

    let graph = Graph::new(&model.file)?;
    let mut rewritten = nodes::rewrite(model, &graph, layers, &table);
    if fleet.architecture == Architecture::X86_64 {
        rewritten.take_over_rounding(&graph, layers);
    }
    let mut files = model::write(&model.file, &graph, rewritten, &copies)?;
    files.extend([(ONNX_LIBRARY_FILE.into(), library), ("kernels.json".into(), manifest)]);
    OnnxExport::new(Files(files), copies, &earlier, folder)
}
