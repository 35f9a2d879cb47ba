//! Chooses the layout of each convolution.
//!
//! ONNX has only NCHW, and our kernels are faster in NHWC. A change of layout is a `Transpose`,
//! which the runtime moves through elementwise nodes until it meets its inverse. So a *chain* of
//! convolutions with only such nodes between them is in NHWC, and a lone one stays as it is.

use std::collections::HashSet;

use tilewright_kernels::ImageLayout;

use crate::workload::onnx::{Graph, operators, proto::Node};

pub(super) struct Chains<'a> {
    /// The values that come from an NHWC image, through nodes that work in any layout.
    after: HashSet<&'a str>,
    /// Those that lead in the same way to a node that wants NHWC.
    before: HashSet<&'a str>,
}

impl<'a> Chains<'a> {
    pub fn find(graph: &Graph<'a>) -> Self {
        let (mut after, mut before) = (HashSet::new(), HashSet::new());
        let nodes = graph.order.iter().map(|&index| graph.node(index));
        for node in nodes.clone() {
            let passes = has_any_layout(node) && node.input.iter().any(|it| after.contains(&**it));
            if passes || ends_chain(node, [&[0, 2, 1], &[0, 3, 1, 2]]) {
                after.insert(node.result());
            }
        }
        for node in nodes.rev() {
            if has_any_layout(node) && before.contains(node.result()) {
                before.extend(node.input.iter().map(String::as_str));
            } else if ends_chain(node, [&[0, 2, 1], &[0, 2, 3, 1]]) {
                before.insert(node.input(0));
            }
        }
        Self { after, before }
    }

    /// Whether the image comes from a convolution, or from an image in NHWC.
    pub fn reaches(&self, image: &str) -> bool {
        self.after.contains(image)
    }

    pub fn layout(&self, convolution: &Node) -> ImageLayout {
        let is_linked =
            self.reaches(convolution.input(0)) || self.before.contains(convolution.result());
        if is_linked { ImageLayout::Nhwc } else { ImageLayout::Nchw }
    }
}

/// A convolution, or a `Transpose` of the model's own that the new one will cancel.
fn ends_chain(node: &Node, permutations: [&[i64]; 2]) -> bool {
    matches!(node.op(), "Conv" | "FusedConv")
        || node.op() == "Transpose"
            && node.ints("perm").is_some_and(|it| permutations.contains(&it))
}

/// Whether the runtime can move a `Transpose` through it.
fn has_any_layout(node: &Node) -> bool {
    operators::is_elementwise(node.op())
        || matches!(
            node.op(),
            "BatchNormalization" | "Concat" | "Pad" | "ReduceMean" | "Slice" | "Split"
        )
}
