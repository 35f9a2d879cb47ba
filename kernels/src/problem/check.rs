//! What makes a problem valid.

use super::{Problem, Scale, Size, Step};
use crate::{ElementType, UnknownName};

/// The most steps in an epilogue.
const STEP_LIMIT: usize = 16;

/// The supported types of A and B.
const TYPE_PAIRS: [(ElementType, ElementType); 7] = [
    (ElementType::F32, ElementType::F32),
    (ElementType::F64, ElementType::F64),
    (ElementType::F32, ElementType::I8),
    (ElementType::F32, ElementType::Bf16),
    (ElementType::F32, ElementType::F16),
    (ElementType::I8, ElementType::I8),
    (ElementType::U8, ElementType::I8),
];

/// Why a problem makes no sense.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ProblemError {
    #[error(
        "{0:?} is not a size: expected a number from 1 to {limit}, a rising range such as 1..512, or ?",
        limit = Size::LIMIT
    )]
    Size(String),
    #[error("a shape is MxNxK or BxMxNxK, but this one has {0} sizes")]
    Rank(usize),
    #[error("expected {expected}, not {found:?}")]
    Word { expected: &'static str, found: String },
    #[error("{0:?} is not a clamp: expected clamp(LO:HI), with LO at most HI")]
    Clamp(String),
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error("ld{operand} is {ld}, but a stored row has {row} elements")]
    ShortRows { operand: char, ld: u64, row: u64 },
    #[error("stride_c is {0}, so the members of C would overlap")]
    OverlappingResults(u64),
    #[error("operand {} would span more than 16 TiB", .0.to_ascii_uppercase())]
    TooLarge(char),
    #[error("dtype {0} with b_dtype {1} is not supported; the pairs are {pairs}", pairs = type_pairs())]
    Types(ElementType, ElementType),
    #[error("b_scale needs dtype f32")]
    ScaleType,
    #[error("b_scale const needs const_b; use b_scale runtime for a B that changes")]
    ScaleWithoutConstB,
    #[error("an epilogue has at most {STEP_LIMIT} steps")]
    LongEpilogue,
    #[error("the epilogue step {0} does not apply to {1} values")]
    StepType(Step, ElementType),
    #[error("accumulate adds the old C to a product of {0}, but the epilogue makes C {1}")]
    AccumulateType(ElementType, ElementType),
}

fn type_pairs() -> String {
    TYPE_PAIRS.map(|(a, b)| format!("{a} x {b}")).join(", ")
}

impl Problem {
    pub(crate) fn check(&self) -> Result<(), ProblemError> {
        if let Some(size) = self.dimensions().into_iter().find(|size| !size.is_valid()) {
            return Err(ProblemError::Size(size.to_string()));
        }
        self.storage().iter().try_for_each(|operand| operand.check(self.batch))?;
        self.check_results_are_disjoint()?;
        self.check_types()?;
        if let Some(step) = self.epilogue.0.iter().find(|step| !step.is_valid()) {
            return Err(ProblemError::Clamp(step.to_string()));
        }
        if self.epilogue.0.len() > STEP_LIMIT {
            return Err(ProblemError::LongEpilogue);
        }
        Ok(())
    }

    /// Members of C either follow one another, or lie side by side within its rows, as the
    /// heads of an attention layer do.
    fn check_results_are_disjoint(&self) -> Result<(), ProblemError> {
        let [_, _, c] = self.storage();
        let Some(stride) = c.stride.filter(|_| self.batch != Size::Static(1)) else {
            return Ok(());
        };
        let (n, others) = (self.n.largest(), self.batch.largest() - 1);
        let row_span = u128::from(others) * u128::from(stride) + u128::from(n);
        let side_by_side = stride >= n && row_span <= u128::from(c.ld.unwrap_or(n));
        if side_by_side || u128::from(stride) >= c.member_span() {
            return Ok(());
        }
        Err(ProblemError::OverlappingResults(stride))
    }

    fn check_types(&self) -> Result<(), ProblemError> {
        if !TYPE_PAIRS.contains(&(self.dtype, self.b_dtype)) {
            Err(ProblemError::Types(self.dtype, self.b_dtype))
        } else if self.b_scale != Scale::None && self.dtype != ElementType::F32 {
            Err(ProblemError::ScaleType)
        } else if self.b_scale == Scale::Const && !self.const_b {
            Err(ProblemError::ScaleWithoutConstB)
        } else if let Some(&step) = self.epilogue.0.get(self.typed_steps().count()) {
            Err(ProblemError::StepType(step, self.c_dtype()))
        } else if self.accumulate && self.c_dtype() != self.sum_dtype() {
            Err(ProblemError::AccumulateType(self.sum_dtype(), self.c_dtype()))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelt_out_defaults_give_the_same_problem() {
        let plain = Problem { batch: 2.into(), trans_b: true, ..Problem::new(3, 4, 5) };
        let spelt = Problem { lda: Some(5), ldb: Some(5), stride_c: Some(12), ..plain.clone() };
        assert_eq!(spelt.normalized(), Ok(plain));
    }

    #[test]
    fn members_of_c_may_interleave_but_not_overlap() {
        let heads = |stride| Problem {
            batch: 3.into(),
            ldc: Some(12),
            stride_c: Some(stride),
            ..Problem::new(5, 4, 2)
        };
        assert!(heads(4).normalized().is_ok());
        assert!(heads(52).normalized().is_ok());
        for stride in [0, 3, 5, 51] {
            assert_eq!(heads(stride).normalized(), Err(ProblemError::OverlappingResults(stride)));
        }
    }

    #[test]
    fn absurd_extents_are_refused() {
        let wide = Problem { lda: Some(u64::MAX), ..Problem::new(Size::LIMIT, 1, 1) };
        assert_eq!(wide.normalized(), Err(ProblemError::TooLarge('a')));
        let narrow = Problem { ldb: Some(3), ..Problem::new(1, 4, 1) };
        assert_eq!(
            narrow.normalized().unwrap_err().to_string(),
            "ldb is 3, but a stored row has 4 elements"
        );
    }
}
