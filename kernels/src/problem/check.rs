//! Checks a problem. The limits here keep every size, stride and offset of a kernel far from
//! overflowing 64 bits, so later stages compute with them freely.

use super::{Problem, ProblemError, Scale, Size, epilogue::STEP_LIMIT};
use crate::{ElementType, element::TYPE_PAIRS, operand::Operand};

/// The most bytes that one operand may span: 16 TiB.
const OPERAND_LIMIT: u128 = 1 << 44;

impl Problem {
    pub(crate) fn check(&self) -> Result<(), ProblemError> {
        self.check_convolution()?;
        if let Some(size) = self.dimensions().into_iter().find(|size| !size.is_valid()) {
            return Err(ProblemError::Size(size.to_string()));
        }
        self.check_quantization()?;
        for (operand, name) in self.matrices().iter().zip('a'..) {
            check_extent(operand, name, self.largest_sizes().to_array())?;
        }
        self.check_results_are_disjoint()?;
        self.check_types()?;
        self.check_coefficients()?;
        if let Some(step) = self.epilogue.0.iter().find(|step| !step.is_valid()) {
            return Err(ProblemError::Clamp(step.to_string()));
        }
        if self.epilogue.0.len() > STEP_LIMIT {
            return Err(ProblemError::LongEpilogue);
        }
        Ok(())
    }

    /// Members of C must not overlap. They either follow one another, or lie side by side within
    /// each row, as the heads of an attention layer do.
    fn check_results_are_disjoint(&self) -> Result<(), ProblemError> {
        let Some(stride) = self.stride_c.filter(|_| self.batch != Size::Static(1)) else {
            return Ok(());
        };
        if self.ldc == Some(Self::DYNAMIC_LD) {
            return Err(ProblemError::StrideWithDynamicLd);
        }
        let [batch, m, n, _] = self.largest_sizes().to_array().map(u128::from);
        let (ld, step) = (self.ldc.map_or(n, u128::from), u128::from(stride));
        let are_side_by_side = step >= n && (batch - 1) * step + n <= ld;
        let are_consecutive = step >= (m - 1) * ld + n;
        if are_side_by_side || are_consecutive {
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

    fn check_coefficients(&self) -> Result<(), ProblemError> {
        let (sum, c) = (self.sum_dtype(), self.c_dtype());
        let named = [("alpha", self.alpha), ("beta", self.beta)];
        if let Some((name, value)) = named.into_iter().find(|(_, value)| !value.fits(sum)) {
            Err(ProblemError::Coefficient(name, value, sum))
        } else if self.accumulate && !self.beta.is_zero() && !self.beta.is_one() {
            Err(ProblemError::TwoBetas(self.beta))
        } else if c != sum && !(self.alpha.is_one() && self.beta.is_zero()) {
            Err(ProblemError::CoefficientType(sum, c))
        } else {
            Ok(())
        }
    }
}

/// Checks an operand's leading dimension and its extent in memory, at the largest sizes.
fn check_extent(operand: &Operand, name: char, sizes: [u64; 4]) -> Result<(), ProblemError> {
    let [members, rows, row] = operand.stored_shape(sizes);
    let ld = operand.tuned_ld(sizes);
    if ld < row {
        return Err(ProblemError::ShortRows { operand: name, ld, row });
    }
    let member = u128::from(rows) * u128::from(ld);
    // The cap keeps the product below from overflowing.
    let step = operand.stride.map_or(member, u128::from).max(member).min(OPERAND_LIMIT + 1);
    if step * u128::from(members) * u128::from(operand.element.bytes()) > OPERAND_LIMIT {
        return Err(ProblemError::TooLarge(name));
    }
    Ok(())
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
    fn coefficients_must_fit_their_type_and_each_other() {
        let read = |words: &str| format!("2x2x2x2 {words}").parse::<Problem>();
        assert_eq!(read("beta=1"), read("accumulate alpha=1.0 beta=1"));
        assert_eq!(read("beta=-0").unwrap().to_string(), "2x2x2x2 f32");
        for (words, message) in [
            ("accumulate beta=?", "accumulate is a beta of 1, but beta is ?"),
            ("alpha=1e39", "alpha is 1e39, which f32 cannot hold"),
            ("beta=1e-50", "beta is 1e-50, which f32 cannot hold"),
            ("f64 alpha=nan", "alpha is NaN, which f64 cannot hold"),
            ("i8 alpha=0.5", "alpha is 0.5, which i32 cannot hold"),
            ("i8 beta=1 dequant", "alpha and beta scale a product of i32"),
            ("ldc=? stride_c=99", "with ldc ?, the members of C follow one another"),
        ] {
            assert!(read(words).unwrap_err().to_string().starts_with(message), "{words}");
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
