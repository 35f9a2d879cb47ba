//! The forms in which a model may state a product as a linalg operation.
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
    broadcast::{Batching, BroadcastOps},
    elementwise::Running,
    pattern::Pattern,
    tensor::{Tensor, Value, list},
};

/// linalg's named products. The index has 4 for a batch, 2 for no M, and 1 for no N.
pub(super) const OPERATIONS: [&str; 7] =
    ["matmul", "matvec", "vecmat", "dot", "batch_matmul", "batch_matvec", "batch_vecmat"];

/// An operand of the linalg operation.
#[derive(Clone)]
struct FormOperand {
    batching: Batching,
    /// The dimensions of its stored rows and columns, with their sizes.
    axes: Vec<(Dimension, u64)>,
    element: ElementType,
}

/// One of [`OPERATIONS`].
#[derive(Clone)]
pub(super) struct MatmulForm {
    batch: Option<u64>,
    /// A, B and C.
    operands: [FormOperand; 3],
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
        let with_vectors = Vec::from_iter(forms.iter().flat_map(|it| it.with_vectors(dispatch)));
        forms.into_iter().chain(with_vectors).collect()
    }

    /// The same product without an M or an N of 1. Those operations have no indexing maps.
    fn with_vectors(&self, dispatch: &Dispatch) -> Vec<Self> {
        let (problem, [_, _, c]) = (dispatch.problem, &self.operands);
        let is_mapped = self.operands.iter().any(|it| it.batching != Batching::PerMember);
        let is_possible = |dropped: &&[Dimension]| {
            dropped.iter().all(|&dim| c.axes.contains(&(dim, 1)))
                && !(problem.trans_a || problem.trans_b || is_mapped)
                && (self.batch.is_none() || dropped.len() == 1)
        };
        let without = |dropped: &[Dimension]| {
            let mut form = self.clone();
            form.operands
                .iter_mut()
                .for_each(|it| it.axes.retain(|(dim, _)| !dropped.contains(dim)));
            form
        };
        let choices: [&[Dimension]; 3] =
            [&[Dimension::N], &[Dimension::M], &[Dimension::M, Dimension::N]];
        choices.into_iter().filter(is_possible).map(without).collect()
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

    /// The place of a dimension among those of the result.
    fn place(&self, dim: Dimension) -> Option<usize> {
        let place = self.operands[2].axes.iter().position(|&(axis, _)| axis == dim)?;
        Some(place + usize::from(self.batch.is_some()))
    }

    pub fn running(&self) -> Running {
        Running {
            tensor: self.operation_type(&self.operands[2]),
            columns: self.place(Dimension::N),
        }
    }

    /// A and B before any broadcast.
    pub fn sources(&self) -> [Value; 2] {
        [("a", &self.operands[0]), ("b", &self.operands[1])]
            .map(|(name, it)| Value::new(name, self.kernel_type(it)))
    }

    /// Appends any broadcast, and the operation, which adds to `start`.
    pub fn write(&self, pattern: &mut Pattern, start: &Value) -> Value {
        let mut taken = self.sources().map(|Value { name, tensor }| (name, tensor.to_string()));
        for ((operand, matrix), taken) in self.operands.iter().zip(self.sources()).zip(&mut taken) {
            let (name, tensor) = (format!("{}_copies", matrix.name), self.operation_type(operand));
            let copies = Value { name, tensor };
            if let Some(broadcast) = BroadcastOps::new(operand.batching, &matrix, &copies) {
                pattern.operations.push(broadcast.operations);
                pattern.parameters.push(broadcast.init);
                *taken = (copies.name, broadcast.result);
            }
        }
        let [(a, a_type), (b, b_type)] = taken;
        let operands = format!("ins({a}, {b} : {a_type}, {b_type}) outs({start})");
        let operation = format!("linalg.{}\n    {operands} -> {}", self.operation(), start.tensor);
        pattern.define("product", start.tensor.clone(), &operation)
    }

    /// Its name, and its indexing maps if it has any.
    fn operation(&self) -> String {
        let [lacks_m, lacks_n] =
            [Dimension::M, Dimension::N].map(|it| usize::from(self.place(it).is_none()));
        let name = OPERATIONS[4 * usize::from(self.batch.is_some()) + 2 * lacks_m + lacks_n];
        match lacks_m + lacks_n {
            0 => format!("{name} indexing_maps = [{}]", self.indexing_maps()),
            _ => name.into(),
        }
    }

    /// Appends what gives a B that is a vector its one column.
    pub fn b_as_matrix(&self, body: &mut Pattern, b: Value) -> Value {
        if self.place(Dimension::N).is_some() {
            return b;
        }
        let last = b.tensor.shape.len() - 1;
        let groups = Vec::from_iter((0..last).map(|dim| vec![dim]).chain([vec![last, last + 1]]));
        let matrix = Tensor { shape: [&b.tensor.shape[..], &[1]].concat(), ..b.tensor };
        body.expand("matrix", &b, &groups, matrix)
    }

    /// The operand's type in the linalg operation.
    fn operation_type(&self, operand: &FormOperand) -> Tensor {
        operand.tensor(self.batch.filter(|_| operand.batching != Batching::Mapped))
    }

    /// Its type before any broadcast, which is what the kernel takes.
    fn kernel_type(&self, operand: &FormOperand) -> Tensor {
        operand.tensor(self.batch.filter(|_| operand.batching == Batching::PerMember))
    }

    fn indexing_maps(&self) -> String {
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
