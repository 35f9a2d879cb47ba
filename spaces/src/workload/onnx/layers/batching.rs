//! Turns the shapes of a product's operands into a problem's sizes and strides.
//!
//! A problem has one batch axis, and a tensor may have several. The kernel gets all of them if they
//! are dense, else the innermost, else none. Each index along the others is a call.

use tilewright_kernels::{Problem, Size};

use super::{layer::Layer, reader::Reader};
use crate::workload::{findings::Skip, onnx::shapes::Axis};

/// The axes of an operand in the product's order, with the strides at both ends of `--dim`.
struct View {
    axes: Vec<Axis>,
    strides: Vec<[u64; 2]>,
}

impl View {
    /// `None` unless all sizes are known. An empty order is the stored one.
    fn new(stored: &[Axis], order: &[usize]) -> Option<Self> {
        let ends: Vec<_> = stored.iter().map(|axis| axis.ends).collect::<Option<_>>()?;
        let stride = |axis: usize| {
            [0, 1].map(|end| {
                ends[axis + 1..].iter().fold(1, |all: u64, it| all.saturating_mul(it[end]))
            })
        };
        let order = if order.is_empty() { &Vec::from_iter(0..stored.len()) } else { order };
        let axes = order.iter().map(|&axis| stored.get(axis).cloned()).collect::<Option<_>>()?;
        Some(Self { axes, strides: order.iter().map(|&axis| stride(axis)).collect() })
    }

    /// The size and the stride of an axis, counted from the last: 0 for the columns, 1 for the
    /// rows, and 2 for the innermost batch axis.
    fn at(&self, from_last: usize) -> Option<([u64; 2], [u64; 2])> {
        let axis = self.axes.len().checked_sub(from_last + 1)?;
        Some((self.axes[axis].ends?, self.strides[axis]))
    }

    fn size(&self, from_last: usize) -> Option<Size> {
        let axis = self.axes.len().checked_sub(from_last + 1)?;
        Axis::merged(&self.axes[axis..=axis])
    }

    fn batch(&self) -> &[Axis] {
        &self.axes[..self.axes.len().saturating_sub(2)]
    }

    /// The number of its stored rows and columns, and the elements from one such row to the next.
    fn matrix(&self, is_transposed: bool) -> Option<[[u64; 2]; 3]> {
        let (rows, ld) = self.at(usize::from(!is_transposed))?;
        Some([rows, self.at(usize::from(is_transposed))?.0, ld])
    }

    /// The leading dimension as a problem has it: `None` if the rows are dense.
    fn ld(&self, is_transposed: bool) -> Option<u64> {
        match self.matrix(is_transposed)? {
            [_, columns, ld] if ld == columns => None,
            [_, _, [low, high]] if low == high => Some(high),
            _ => Some(Problem::DYNAMIC_LD),
        }
    }

    /// The stride along the innermost batch axis: `Some(None)` for the default, and `None` if it
    /// varies with `--dim` in a way that a problem cannot state.
    fn batch_stride(&self, is_transposed: bool) -> Option<Option<u64>> {
        let [rows, _, ld] = self.matrix(is_transposed)?;
        match self.at(2) {
            None | Some(([1, 1], _)) => Some(Some(0)),
            Some((_, stride)) if stride == [0, 1].map(|end| rows[end].saturating_mul(ld[end])) => {
                Some(None)
            }
            Some((_, [low, high])) => (low == high).then_some(Some(high)),
        }
    }
}

fn view(reader: &Reader, value: &str, order: &[usize]) -> Option<View> {
    View::new(&reader.shapes.axes(value)?, order)
}

/// Whether the stored columns run along the operand's rows.
fn is_transposed(order: &[usize]) -> bool {
    order.last().is_some_and(|&last| last + 1 != order.len())
}

/// Sets M, N and K, and the transposition and the leading dimension of A and of B.
pub(super) fn set_matrices(reader: &mut Reader, layer: &mut Layer) -> Result<(), Skip> {
    let node = reader.graph.node(layer.first);
    let [a, b] = [0, 1].map(|at| view(reader, &layer.inputs[at], &layer.orders[at]));
    let problem = &mut layer.problem;
    [problem.trans_a, problem.trans_b] = [0, 1].map(|at| is_transposed(&layer.orders[at]));
    let sizes = b.as_ref().and_then(|b| Some((b.size(0)?, b.size(1)?, b.ld(problem.trans_b))));
    (problem.n, problem.k, problem.ldb) =
        sizes.ok_or_else(|| reader.skip_unknown(node, node.input(1)))?;
    (problem.m, problem.lda) = if layer.merges_rows {
        (reader.rows(node)?, None)
    } else {
        let rows = a.and_then(|a| Some((a.size(1)?, a.ld(problem.trans_a))));
        rows.ok_or_else(|| reader.skip_unknown(node, node.input(0)))?
    };
    Ok(())
}

/// Sets the batch, the strides and the calls, once the layer has all its nodes.
pub(super) fn set_batch(reader: &Reader, layer: &mut Layer) {
    let Some(c) = view(reader, &layer.output, &layer.orders[2]).filter(|_| !layer.merges_rows)
    else {
        return;
    };
    layer.problem.ldc = c.ld(false);
    let candidates = [all_axes(reader, layer, &c), innermost_axis(reader, layer, &c)];
    let batched =
        candidates.into_iter().flatten().find(|(problem, _)| problem.clone().normalized().is_ok());
    let (problem, inner) = batched.unwrap_or((layer.problem.clone(), 0));
    let calls = Axis::merged(&c.batch()[..c.batch().len() - inner]);
    // An empty batch makes no call, but a weight must be above 0.
    (layer.problem, layer.calls) = (problem, calls.map_or(1, Size::middle).max(1) as f64);
}

/// Each operand of the epilogue, and whether a kernel takes one for each member of its batch.
fn epilogue_operands(reader: &Reader, layer: &Layer) -> Option<Vec<(View, bool)>> {
    let operand =
        |(place, is_whole): (usize, _)| Some((view(reader, &layer.inputs[place], &[])?, is_whole));
    layer.further_operands().map(operand).collect()
}

/// The problem whose batch is all batch axes together, and the number of those axes.
fn all_axes(reader: &Reader, layer: &Layer, c: &View) -> Option<(Problem, usize)> {
    let (mut problem, batch) = (layer.problem.clone(), Axis::merged(c.batch())?);
    problem.batch = batch;
    let count = |view: &View| Axis::merged(view.batch());
    let is_dense =
        |order: &Vec<usize>| (0..order.len().saturating_sub(2)).all(|axis| order[axis] == axis);
    let suits = |(view, is_batched): &(View, bool)| {
        count(view) == Some(if *is_batched { batch } else { 1.into() })
    };
    let are_full = [0, 1].iter().all(|&at| {
        view(reader, &layer.inputs[at], &layer.orders[at]).is_some_and(|it| suits(&(it, true)))
    });
    (are_full
        && layer.orders.iter().all(is_dense)
        && epilogue_operands(reader, layer)?.iter().all(suits))
    .then_some((problem, c.batch().len()))
}

/// The same for a batch of only the innermost axis.
fn innermost_axis(reader: &Reader, layer: &Layer, c: &View) -> Option<(Problem, usize)> {
    let mut problem = layer.problem.clone();
    let stride = |at: usize| {
        let order = &layer.orders[at];
        view(reader, &layer.inputs[at], order)?.batch_stride(is_transposed(order))
    };
    (problem.stride_a, problem.stride_b) = (stride(0)?, stride(1)?);
    (problem.batch, problem.stride_c) = (c.size(2)?, c.batch_stride(false)?);
    let suits = |(view, is_batched): &(View, bool)| {
        view.size(2).unwrap_or(1.into()) == if *is_batched { problem.batch } else { 1.into() }
    };
    epilogue_operands(reader, layer)?.iter().all(suits).then_some((problem, 1))
}
