//! The forms in which a model may state one problem as a linalg operation.
//!
//! The reader of models normalises: it turns a broadcast into a batch stride of 0, and a batch that
//! shares B into more rows. A matcher needs the original types, so this lists every form that would
//! have been read as the problem.

use std::collections::BTreeSet;

use tilewright_kernels::{
    ElementType, Sizes,
    internal::{Dimension, Operand},
};

use super::{
    Dispatch,
    tensor::{Tensor, list},
};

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

/// An operand of the linalg operation.
pub(super) struct FormOperand {
    pub batching: Batching,
    /// The dimensions of its stored rows and columns, with their sizes.
    axes: Vec<(Dimension, u64)>,
    element: ElementType,
}

/// A `linalg.batch_matmul`, or without a batch a `linalg.matmul`.
pub(super) struct MatmulForm {
    pub batch: Option<u64>,
    /// A, B and C.
    pub operands: [FormOperand; 3],
}

impl MatmulForm {
    pub fn all(dispatch: &Dispatch) -> Vec<Self> {
        let (Sizes { batch, m, .. }, problem) = (dispatch.sizes, dispatch.problem);
        // linalg lets one input lack the batch dimension, unless it is transposed.
        let is_valid = |batchings: &[Batching; 2]| {
            let [a, b] = batchings.map(|batching| batching == Batching::Mapped);
            !((a && (b || problem.trans_a)) || (b && problem.trans_b))
        };
        let mut forms = Vec::new();
        let mut add = |batch, m, shares: [bool; 2]| {
            let [a, b] = shares.map(|is_shared| batchings(batch, is_shared));
            let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| [a, b]));
            forms.extend(
                pairs.filter(is_valid).map(|batchings| Self::new(dispatch, batch, m, batchings)),
            );
        };
        let [a, b, _] = problem.matrices();
        add(Some(batch), m, [a.is_shared(), b.is_shared()]);
        if batch == 1 {
            add(None, m, [false; 2]);
            let folded = divisors(m).into_iter().filter(|&batch| batch > 1 && !problem.trans_a);
            folded.for_each(|batch| add(Some(batch), m / batch, [false, true]));
        }
        forms
    }

    fn new(dispatch: &Dispatch, batch: Option<u64>, m: u64, [a, b]: [Batching; 2]) -> Self {
        let sizes = Sizes { m, ..dispatch.sizes }.to_array();
        let operand = |operand: Operand, batching| FormOperand {
            batching,
            axes: operand.axes.into_iter().flatten().map(|axis| (axis, sizes[axis])).collect(),
            element: operand.element,
        };
        let [of_a, of_b, c] = dispatch.problem.matrices();
        Self {
            batch,
            operands: [operand(of_a, a), operand(of_b, b), operand(c, Batching::PerMember)],
        }
    }

    pub fn shares_an_input(&self) -> bool {
        self.operands.iter().any(|operand| operand.batching != Batching::PerMember)
    }

    pub fn operation(&self) -> &'static str {
        if self.batch.is_some() { "linalg.batch_matmul" } else { "linalg.matmul" }
    }

    /// The operand's type in the linalg operation.
    pub fn operation_type(&self, operand: &FormOperand) -> Tensor {
        operand.tensor(self.batch.filter(|_| operand.batching != Batching::Mapped))
    }

    /// Its type before any broadcast, which is what the kernel takes.
    pub fn kernel_type(&self, operand: &FormOperand) -> Tensor {
        operand.tensor(self.batch.filter(|_| operand.batching == Batching::PerMember))
    }

    pub fn indexing_maps(&self) -> String {
        let batch = self.batch.map(|_| "b".to_owned());
        let loops = list(batch.iter().map(String::as_str).chain(["m", "n", "k"]));
        list(self.operands.iter().map(|FormOperand { batching, axes, .. }| {
            let batch = batch.clone().filter(|_| *batching != Batching::Mapped);
            let dims = list(batch.into_iter().chain(axes.iter().map(|(axis, _)| axis.to_string())));
            format!("affine_map<({loops}) -> ({dims})>")
        }))
    }
}

impl FormOperand {
    fn tensor(&self, batch: Option<u64>) -> Tensor {
        let shape = batch.into_iter().chain(self.axes.iter().map(|&(_, size)| size)).collect();
        Tensor { shape, element: self.element }
    }
}

fn divisors(number: u64) -> BTreeSet<u64> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    small.flat_map(|divisor| [divisor, number / divisor]).collect()
}

/// The ways to give an input to a batch of this size.
fn batchings(batch: Option<u64>, is_shared: bool) -> &'static [Batching] {
    match batch {
        // A broadcast to a batch of 1 only changes the type, so it can stay in the model.
        Some(1) => &[Batching::PerMember, Batching::Mapped],
        Some(_) if is_shared => &[
            Batching::Mapped,
            Batching::Broadcast,
            Batching::Generic(1),
            Batching::Generic(2),
            Batching::Generic(3),
        ],
        _ => &[Batching::PerMember],
    }
}
