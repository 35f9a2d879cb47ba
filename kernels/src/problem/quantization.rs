//! The fields that describe quantised operands: their defaults, and which go together.
//!
//! Grouped weights are stored as ONNX Runtime's `MatMulNBits` stores them. A field that describes
//! nothing in the problem is refused, so that one product has one spelling.

use super::{Problem, ProblemError, Scale};
use crate::ElementType::{self, F16, F32, I8, U4};

const GROUP_SIZES: [u32; 5] = [16, 32, 64, 128, 256];

/// The fields of a problem that decide which multiply-adds its kernels may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberFormats {
    dtype: ElementType,
    b_dtype: ElementType,
    is_grouped: bool,
    a_quant: Option<ElementType>,
    b_bits: u32,
}

pub(super) fn default_scale_dtype() -> ElementType {
    F32
}

pub(super) fn is_default_scale_dtype(element: &ElementType) -> bool {
    *element == default_scale_dtype()
}

pub(super) fn default_bits() -> u32 {
    8
}

pub(super) fn is_default_bits(bits: &u32) -> bool {
    *bits == default_bits()
}

impl Problem {
    /// Whether it has groups, or a promise about the range of its weights.
    #[doc(hidden)]
    pub fn has_quantization_fields(&self) -> bool {
        self.b_group.is_some() || self.has_7_bit_weights()
    }

    /// Equal for problems that are multiplied alike. Those share a peak, and can share configs.
    #[doc(hidden)]
    pub fn number_formats(&self) -> NumberFormats {
        let Self { dtype, b_dtype, b_group, a_quant, b_bits, .. } = *self;
        NumberFormats { dtype, b_dtype, is_grouped: b_group.is_some(), a_quant, b_bits }
    }

    pub(crate) fn has_7_bit_weights(&self) -> bool {
        self.b_bits == 7
    }

    /// The zero point of every group, unless each has its own.
    pub(crate) fn common_zero_point(&self) -> Option<u32> {
        (!self.b_zero).then_some(if self.b_dtype == U4 { 8 } else { 0 })
    }

    pub(super) fn check_quantization(&self) -> Result<(), ProblemError> {
        self.check_quantization_values()?;
        let (is_grouped, is_narrow) = (self.b_group.is_some(), matches!(self.b_dtype, U4 | I8));
        let is_dense = self.ldb.is_none() && matches!(self.stride_b, None | Some(0));
        let needs = [
            (self.b_dtype == U4, "b_dtype u4", is_grouped, "b_group"),
            (self.b_zero, "b_zero", is_grouped, "b_group"),
            (!is_default_scale_dtype(&self.scale_dtype), "scale_dtype", is_grouped, "b_group"),
            (self.a_quant.is_some(), "a_quant", is_grouped, "b_group"),
            (self.has_7_bit_weights(), "b_bits 7", self.b_dtype == I8, "b_dtype i8"),
            (is_grouped, "b_group", self.dtype == F32, "dtype f32"),
            (is_grouped, "b_group", is_narrow, "b_dtype u4 or i8"),
            (is_grouped, "b_group", self.const_b && self.trans_b, "const_b and trans_b"),
            (is_grouped, "b_group", self.b_scale == Scale::None, "b_scale none"),
            (is_grouped, "b_group", is_dense, "a dense B: no ldb, and no stride_b but 0"),
        ];
        let unmet = needs.into_iter().find(|&(is_set, _, is_met, _)| is_set && !is_met);
        unmet.map_or(Ok(()), |(_, field, _, needed)| Err(ProblemError::Needs { field, needed }))
    }

    fn check_quantization_values(&self) -> Result<(), ProblemError> {
        let wrong = |field, found: &dyn ToString, allowed| {
            Err(ProblemError::Setting { field, found: found.to_string(), allowed })
        };
        if let Some(size) = self.b_group.filter(|size| !GROUP_SIZES.contains(size)) {
            wrong("b_group", &size, "16, 32, 64, 128 or 256")
        } else if !matches!(self.scale_dtype, F32 | F16) {
            wrong("scale_dtype", &self.scale_dtype, "f32 or f16")
        } else if let Some(element) = self.a_quant.filter(|&element| element != I8) {
            wrong("a_quant", &element, "none or i8")
        } else if !matches!(self.b_bits, 7 | 8) {
            wrong("b_bits", &self.b_bits, "7 or 8; 4-bit weights are b_dtype u4")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUPED: &str = "trans_b const_b b_dtype=u4 b_group=32";

    #[test]
    fn each_mistake_is_named() {
        for (words, message) in [
            ("b_dtype=u4".into(), "b_dtype u4 needs b_group"),
            ("b_dtype=i8 a_quant=i8".into(), "a_quant needs b_group"),
            ("b_dtype=i8 b_zero".into(), "b_zero needs b_group"),
            ("b_dtype=i8 scale_dtype=f16".into(), "scale_dtype needs b_group"),
            ("b_dtype=u4 b_group=32 const_b".into(), "b_group needs const_b and trans_b"),
            ("i8 b_group=32".into(), "b_group needs dtype f32"),
            ("b_group=32".into(), "b_group needs b_dtype u4 or i8"),
            (format!("{GROUPED} b_bits=7"), "b_bits 7 needs b_dtype i8"),
            (format!("{GROUPED} b_bits=4"), "b_bits is 4, but must be 7 or 8"),
            (format!("{GROUPED} b_group=0"), "b_group is 0, but must be 16, 32, 64, 128 or 256"),
            (format!("{GROUPED} scale_dtype=bf16"), "scale_dtype is bf16, but must be f32 or f16"),
            (format!("{GROUPED} a_quant=u8"), "a_quant is u8, but must be none or i8"),
            (format!("{GROUPED} b_scale=const"), "b_group needs b_scale none"),
            (format!("{GROUPED} ldb=128"), "b_group needs a dense B"),
        ] {
            let error = format!("2x3x70 {words}").parse::<Problem>().unwrap_err().to_string();
            assert!(error.starts_with(message), "{words}: {error}");
        }
    }

    #[test]
    fn the_bytes_of_b_are_those_of_whole_groups_with_their_scales_and_zero_points() {
        let problem: Problem = format!("2x3x70 {GROUPED} b_zero scale_dtype=f16").parse().unwrap();
        assert_eq!(problem.operand_bytes(), [2 * 70 * 4, 3 * 3 * (16 + 2 + 1), 2 * 3 * 4]);
    }
}
