//! The operations with which a model broadcasts one matrix over a batch. They are matched with the
//! matmul, so that the kernel reads the matrix and no copies are made.

use indoc::formatdoc;

use super::tensor::{Value, list};

/// How an operand relates to the batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Batching {
    /// A matrix for each member.
    PerMember,
    /// One matrix, whose indexing map has no batch dimension.
    Mapped,
    /// One matrix, repeated by a `linalg.generic` along so many dimensions, which are then
    /// collapsed into one. The ONNX importer writes this.
    Generic(usize),
    /// One matrix, repeated by a `linalg.broadcast`.
    Broadcast,
}

/// The text of the operations that broadcast one operand, for a pattern.
pub(super) struct BroadcastOps {
    /// The block argument for their `outs` tensor.
    pub init: String,
    pub operations: String,
    /// The type of their result.
    pub result: String,
}

impl BroadcastOps {
    /// `None` if the batching takes no operation.
    pub fn new(batching: Batching, matrix: &Value, copies: &Value) -> Option<Self> {
        match batching {
            Batching::PerMember | Batching::Mapped => None,
            Batching::Broadcast => Some(Self::broadcast(matrix, copies)),
            Batching::Generic(batch_dims) => Some(Self::generic(batch_dims, matrix, copies)),
        }
    }

    fn broadcast(matrix: &Value, Value { name, tensor }: &Value) -> Self {
        let init = format!("{name}_space: {tensor}");
        let operations =
            format!("{name} = linalg.broadcast ins({matrix}) outs({init}) dimensions = [0]\n");
        Self { init, operations, result: tensor.to_string() }
    }

    /// With several batch dimensions, their sizes are left dynamic, to match any that have the
    /// right product.
    fn generic(batch_dims: usize, matrix: &Value, Value { name, tensor }: &Value) -> Self {
        let element = tensor.element;
        let (filled, wide) = match batch_dims {
            1 => (name.clone(), tensor.to_string()),
            _ => (format!("{name}_wide"), matrix.tensor.in_unknown_batch(batch_dims)),
        };
        let init = format!("{name}_space: {wide}");
        let loops = list((0..batch_dims).map(|dim| format!("b{dim}"))) + ", r, c";
        let mut operations = formatdoc! {"
            {filled} = linalg.generic {{
                indexing_maps = [affine_map<({loops}) -> (r, c)>, affine_map<({loops}) -> ({loops})>],
                iterator_types = {:?}}} ins({matrix}) outs({init}) {{
            ^bb0(%element: {element}, %unused: {element}):
              linalg.yield %element : {element}
            }} -> {wide}
        ", vec!["parallel"; batch_dims + 2]};
        if batch_dims == 1 {
            return Self { init, operations, result: wide };
        }
        let groups = [(0..batch_dims).collect(), vec![batch_dims], vec![batch_dims + 1]];
        let result = matrix.tensor.in_unknown_batch(1);
        operations +=
            &format!("{name} = tensor.collapse_shape {filled} {groups:?} : {wide} into {result}\n");
        Self { init, operations, result }
    }
}
