//! What makes a problem valid.

use super::{Problem, ProblemError, Scale, Size, epilogue::STEP_LIMIT};
use crate::{ElementType, element::TYPE_PAIRS};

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
