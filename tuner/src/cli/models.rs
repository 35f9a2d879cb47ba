//! ONNX models on the command line: `--dim`, reading them, and choosing the layers of an export.

use std::{collections::BTreeSet, path::Path};

use clap::Args;
use indexmap::IndexMap;
use tilewright_kernels::{Isa, Size, UnknownName};
use tilewright_results::internal::onnx_obstacle;
use tilewright_spaces::workload::onnx::{Dims, Layer, Model, ModelError, ModelFile};

use super::{Failure, output};
use crate::units;

/// `--dim`
#[derive(Args)]
pub struct DimOptions {
    /// The size of a symbolic dimension of an ONNX model, such as batch_size=1, or its range, such
    /// as sequence_length=1..256
    #[arg(long, value_name = "NAME=SIZE", value_parser = parse_dim)]
    dim: Vec<(String, Size)>,
}

/// Unlike a problem's size, this may be 0, as the length of an empty KV cache is.
fn parse_dim(text: &str) -> Result<(String, Size), String> {
    let (name, size) = text.rsplit_once('=').ok_or("expected NAME=SIZE, such as batch_size=1")?;
    let size = match size.trim() {
        "0" => Size::Static(0),
        size => size
            .parse()
            .map_err(|_| format!("{size:?} is no size such as 1, and no range such as 1..256"))?,
    };
    Ok((name.trim().into(), size))
}

impl DimOptions {
    pub fn dims(&self) -> Result<Dims, Failure> {
        let dims: Dims = self.dim.iter().cloned().collect();
        match self.dim.iter().find(|(name, size)| dims[name] != *size) {
            Some((name, _)) => Err(Failure::BadInput(format!("--dim gives {name} two sizes"))),
            None => Ok(dims),
        }
    }

    /// Reads the models, and prints the warnings. Each has a layer.
    pub fn read(&self, paths: &[&Path]) -> Result<Vec<Model>, Failure> {
        let dims = self.dims()?;
        let models =
            paths.iter().map(|path| read_for_tuning(path, &dims)).collect::<Result<Vec<_>, _>>()?;
        known_dims(dims, &models);
        Ok(models)
    }
}

/// The sizes whose names some model has as a symbolic dimension. It warns of the others.
pub fn known_dims(mut dims: Dims, models: &[Model]) -> Dims {
    let symbols = BTreeSet::from_iter(models.iter().flat_map(|it| &it.symbols).map(String::as_str));
    for (name, _) in dims.extract_if(.., |name, _| !symbols.contains(name.as_str())) {
        let cause = match symbols.is_empty() {
            true => "no model has a symbolic dimension".into(),
            false => UnknownName::new("dimension", &name, symbols.iter().copied()).to_string(),
        };
        output::warn(format_args!("--dim {name} has no effect: {cause}"));
    }
    dims
}

/// Reads a model, and applies one of its checks.
pub fn read(
    path: &Path,
    dims: &Dims,
    check: impl Fn(&Model) -> Result<(), ModelError>,
) -> Result<Model, Failure> {
    let model = ModelFile::read(path).and_then(|file| Model::new(file, dims));
    let model = model.and_then(|model| check(&model).map(|()| model));
    model.map_err(|cause| Failure::bad_file(path, cause))
}

fn read_for_tuning(path: &Path, dims: &Dims) -> Result<Model, Failure> {
    let model = read(path, dims, Model::check_problems)?;
    model.warnings().into_iter().for_each(output::warn);
    if model.layers.is_empty() {
        let cause = "it has no product and no convolution that a kernel computes";
        return Err(Failure::bad_file(path, cause));
    }
    Ok(model)
}

/// The layers that an export for these instruction sets replaces. It says which it leaves, and why.
pub fn replaceable<'a>(model: &'a Model, isas: &[Isa]) -> Vec<&'a Layer> {
    let (mut replaced, mut left) = (Vec::new(), IndexMap::<&str, Vec<&Layer>>::new());
    for layer in &model.layers {
        match onnx_obstacle(layer, isas) {
            Some(why) => left.entry(why).or_default().push(layer),
            None => replaced.push(layer),
        }
    }
    for (why, layers) in left {
        let (count, first) = (layers.len(), model.file.graph.node[layers[0].first].label());
        let which = if count == 1 {
            format!("{first} is")
        } else {
            format!("{first} and {} more are", count - 1)
        };
        output::warn(format_args!("{which} left to ONNX Runtime: {why}"));
    }
    replaced
}

/// How much of the model these layers are, at the largest sizes.
pub fn coverage(model: &Model, replaced: &[&Layer]) -> String {
    let flops = |layer: &Layer| layer.calls * layer.problem.largest_sizes().flops();
    let share = replaced.iter().copied().map(flops).sum::<f64>()
        / model.layers.iter().map(flops).sum::<f64>();
    let (count, all, share) = (replaced.len(), model.layers.len(), units::percent(share));
    format!(
        "replaced {count} of the {all} layers that were read, with {share} of their multiply-adds"
    )
}
