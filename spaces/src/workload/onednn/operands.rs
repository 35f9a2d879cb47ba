//! Finds the epilogue step that reads exactly the elements of a bias, or of a post-op's operand.
//!
//! The operand's mask must span the dimensions that the step's operand has, and its memory must be
//! dense in that step's order. An error says why no step fits, in words that follow "the operand".

use tilewright_kernels::{Problem, Step};

use super::Memory;
use crate::workload::strided::Folding;

pub(super) struct Operands<'a> {
    folding: &'a Folding,
    /// The step that adds a matrix in the layout of C.
    residual: Step,
}

impl<'a> Operands<'a> {
    pub fn new(problem: &Problem, folding: &'a Folding) -> Self {
        Self { folding, residual: problem.conv.map_or(Step::Add, |conv| conv.layout.residual()) }
    }

    pub fn addition(&self, operand: Memory, mask: u32) -> Result<Step, &'static str> {
        let other = if self.residual == Step::Add { Step::AddTransposed } else { Step::Add };
        self.first_fit(&[Step::Bias, self.residual, other], operand, mask)
    }

    pub fn product(&self, operand: Memory, mask: u32) -> Result<Step, &'static str> {
        // Only a tag can show that an operand has another layout than C.
        let has_matrix = self.residual == Step::Add || !operand.is_free();
        let steps = [Step::ScaleN, Step::ScaleM, Step::Mul];
        self.first_fit(&steps[..2 + usize::from(has_matrix)], operand, mask)
    }

    fn first_fit(&self, steps: &[Step], operand: Memory, mask: u32) -> Result<Step, &'static str> {
        let folding = self.folding;
        let dims = |step| match step {
            Step::Bias | Step::ScaleN => folding.columns.clone(),
            Step::ScaleM => folding.rows.clone(),
            Step::AddTransposed => folding.transposed_matrix(),
            _ => folding.matrix(),
        };
        // The bias of an inner product or a convolution has a rank of its own.
        let is_dense = operand.is_free() || operand.tag.len() == 1 && operand.strides.is_empty();
        let tensor = operand.tensor(&folding.masked_sizes(mask));
        let is_stored =
            |&step: &Step| is_dense || tensor.iter().any(|it| it.is_contiguous(dims(step)));
        match steps.iter().copied().filter(|&step| folding.spans(mask, &dims(step))).find(is_stored)
        {
            Some(step) => Ok(step),
            None if folding.spans(mask, &[]) => Err("is a scalar"),
            None if folding.spans(mask, &folding.rows) => Err("has one value for each row"),
            None if folding.spans(mask, &folding.matrix()) => Err("is transposed or has gaps"),
            None => Err("is broadcast along other dimensions than any step's, or has gaps"),
        }
    }
}
