//! The problems that the spec cannot match in a model, or cannot call as a dispatch.

use tilewright_kernels::{
    ElementType, Problem, Scale, Step,
    internal::{Ld, Operand},
};
use tilewright_spaces::workload::internal::{FUSED_STEP_LIMIT, Spelling};

/// Why a problem is left to IREE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum IreeObstacle {
    #[error("it has a dynamic size")]
    Dynamic,
    #[error("its operands are neither both f32 nor both i8")]
    Types,
    #[error("a tensor has no leading dimension or stride")]
    Strided,
    #[error(
        "the spec matches no scales, and only short f32 epilogues of a bias, a sum and activations"
    )]
    Fused,
    #[error("a matmul of linalg has no alpha or beta")]
    Scaled,
    #[error("a matmul of linalg does not promise that its weights have 7 bits")]
    SevenBitWeights,
}

impl IreeObstacle {
    /// `None` if [`export_iree`](crate::export_iree) takes the problem.
    pub fn of(problem: &Problem) -> Option<Self> {
        let &Problem { dtype, b_dtype, .. } = problem;
        let has_strides =
            |it: &Operand| it.ld != Ld::Dense || (it.stride.is_some() && !it.is_shared());
        let is_strided = problem.matrices().iter().any(has_strides);
        let obstacles = [
            (problem.dimensions().iter().any(|size| size.is_dynamic()), Self::Dynamic),
            (
                dtype != b_dtype || ![ElementType::F32, ElementType::I8].contains(&dtype),
                Self::Types,
            ),
            (is_strided, Self::Strided),
            (!has_spelt_epilogue(problem) || problem.b_scale != Scale::None, Self::Fused),
            (problem.is_scaled(), Self::Scaled),
            (problem.has_quantization_fields(), Self::SevenBitWeights),
        ];
        obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
    }
}

/// Whether linalg has a known spelling for each step. An addend has the layout of C.
fn has_spelt_epilogue(problem: &Problem) -> bool {
    let residual = problem.conv.map_or(Step::Add, |conv| conv.layout.residual());
    let is_spelt = |&step: &Step| match step {
        Step::Add | Step::AddTransposed => step == residual,
        _ => Spelling::of(step).next().is_some(),
    };
    let steps = &problem.epilogue.0;
    steps.len() <= FUSED_STEP_LIMIT
        && steps.iter().all(|it| is_spelt(it) && problem.dtype == ElementType::F32)
}
