//! `export --format onnxruntime`: chooses the layers to replace, and writes the new model.

use std::collections::HashSet;

use tilewright_kernels::Problem;
use tilewright_results::{Member, Platform, internal::export_onnxruntime};
use tilewright_spaces::workload::{
    Item,
    onnx::{Layer, Model},
};

use super::{Arguments, Format};
use crate::cli::{Failure, models, output};

impl Arguments {
    /// The layers to replace, which are none for another format. It drops the items that they do
    /// not need.
    pub(super) fn layers<'a>(
        &self,
        models: &'a [Model],
        platforms: &[Platform],
        items: &mut Vec<Item>,
    ) -> Result<Vec<&'a Layer>, Failure> {
        let model = match (self.format, models, self.options.workload.paths().count()) {
            (Format::Onnxruntime, [model], 1) => model,
            (Format::Onnxruntime, ..) => {
                return Err(Failure::bad_input(
                    "--format onnxruntime takes one ONNX model, and no other workload",
                ));
            }
            _ => return Ok(Vec::new()),
        };
        let layers =
            models::replaceable(model, &Vec::from_iter(platforms.iter().map(|it| it.target.isa)));
        if layers.is_empty() {
            return Err(Failure::bad_input(
                "ONNX Runtime keeps every layer, so there is nothing to export",
            ));
        }
        let problems: HashSet<&Problem> = layers.iter().map(|layer| &layer.problem).collect();
        items.retain(|item| problems.contains(&item.problem));
        Ok(layers)
    }

    pub(super) fn write_model(
        &self,
        model: &Model,
        layers: &[&Layer],
        members: &[Member],
    ) -> Result<(), Failure> {
        let export = export_onnxruntime(model, layers, members, &self.out)?;
        export.write()?;
        output::note(models::coverage(model, layers));
        self.print(export.names(), members)
    }
}
