//! What a kernel computes: `C[m,n] = alpha A[m,k] B[k,n] + beta C[m,n]`, row-major, for each member
//! of a batch. A [`Convolution`] is such a product too, whose A is a view of an image.
//!
//! A problem says what a caller sees: sizes, storage, types and the epilogue. Anything that only
//! changes the speed is a knob. Its fields are public, so every entry into the generator checks it
//! first.

mod check;
mod coefficient;
mod convolution;
mod convolution_text;
mod epilogue;
mod error;
mod leading_dimension;
mod operands;
mod quantization;
mod size;
mod text;
mod work;

use std::ops::Not;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use self::quantization::{
    default_bits, default_scale_dtype, is_default_bits, is_default_scale_dtype,
};
pub use self::{
    coefficient::Coefficient,
    convolution::{Convolution, ImageLayout},
    epilogue::{Epilogue, Step},
    error::ProblemError,
    quantization::NumberFormats,
    size::{Size, Sizes},
};
pub(crate) use self::{convolution::Window, epilogue::StepCost};
use crate::{
    ElementType,
    operand::{Dimension, Ld, Operand},
};

/// A matrix product or a convolution. It has no name: equal problems share their results.
///
/// Parse one from text such as `128x768x768 f32 const_b`. Or start from [`Problem::new`] or
/// [`Problem::convolution`], set fields, and finish with [`Problem::normalized`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The number of products.
    pub batch: Size,
    /// The rows of A and C.
    pub m: Size,
    /// The columns of B and C.
    pub n: Size,
    /// The columns of A and the rows of B.
    pub k: Size,
    /// A is stored `[k,m]`.
    pub trans_a: bool,
    /// B is stored `[n,k]`.
    pub trans_b: bool,
    /// Elements from one stored row of A to the next; `None` if dense, and [`Self::DYNAMIC_LD`] for
    /// an argument.
    #[serde(default, with = "leading_dimension")]
    pub lda: Option<u64>,
    /// The same for B.
    #[serde(default, with = "leading_dimension")]
    pub ldb: Option<u64>,
    /// The same for C.
    #[serde(default, with = "leading_dimension")]
    pub ldc: Option<u64>,
    /// Elements from one batch member of A to the next; `None` for stored rows times `lda`.
    pub stride_a: Option<u64>,
    /// The same for B. With 0, the batch shares one B.
    pub stride_b: Option<u64>,
    /// The same for C.
    pub stride_c: Option<u64>,
    /// The type of A.
    pub dtype: ElementType,
    /// The type of B as it is stored.
    pub b_dtype: ElementType,
    /// B is known ahead, so that packing it is not part of a call.
    pub const_b: bool,
    /// Whether B is multiplied by one `f32` for each column.
    pub b_scale: Scale,
    /// The old C is added to the product, before the epilogue.
    pub accumulate: bool,
    /// The factor of the product.
    #[serde(default = "Coefficient::one", skip_serializing_if = "Coefficient::is_one")]
    pub alpha: Coefficient,
    /// The factor of the old C, which is not read if this is 0. A normalized problem has
    /// `accumulate` in place of a `beta` of 1.
    #[serde(default = "Coefficient::zero", skip_serializing_if = "Coefficient::is_zero")]
    pub beta: Coefficient,
    /// So many weights along K share a scale: 16, 32, 64, 128 or 256. A weight is then
    /// `(b - zero point) * scale`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub b_group: Option<u32>,
    /// Each group has a zero point of its own. Otherwise that is 8 for `u4`, and 0 for `i8`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub b_zero: bool,
    /// The type of the groups' scales: `f32` or `f16`.
    #[serde(default = "default_scale_dtype", skip_serializing_if = "is_default_scale_dtype")]
    pub scale_dtype: ElementType,
    /// `i8` lets the kernel round A to bytes, with a scale for each group or finer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub a_quant: Option<ElementType>,
    /// 7 promises that `i8` weights lie within -64 to 64. Otherwise it is 8.
    #[serde(default = "default_bits", skip_serializing_if = "is_default_bits")]
    pub b_bits: u32,
    /// What follows the product.
    pub epilogue: Epilogue,
    /// The convolution, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conv: Option<Convolution>,
}

/// When B's scales are known.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Scale {
    /// B has no scales.
    None,
    /// Together with B.
    Const,
    /// At each call.
    Runtime,
}

impl Problem {
    /// A leading dimension that is an argument of the kernel. As text and in JSON it is `?`.
    pub const DYNAMIC_LD: u64 = 1 << 63;

    /// One dense `f32` product.
    pub fn new(m: impl Into<Size>, n: impl Into<Size>, k: impl Into<Size>) -> Self {
        Self {
            batch: Size::Static(1),
            m: m.into(),
            n: n.into(),
            k: k.into(),
            trans_a: false,
            trans_b: false,
            lda: None,
            ldb: None,
            ldc: None,
            stride_a: None,
            stride_b: None,
            stride_c: None,
            dtype: ElementType::F32,
            b_dtype: ElementType::F32,
            const_b: false,
            b_scale: Scale::None,
            accumulate: false,
            alpha: Coefficient::ONE,
            beta: Coefficient::ZERO,
            b_group: None,
            b_zero: false,
            scale_dtype: default_scale_dtype(),
            a_quant: None,
            b_bits: default_bits(),
            epilogue: Epilogue::default(),
            conv: None,
        }
    }

    /// Checks the problem, and drops leading dimensions and strides that equal their defaults,
    /// so that two spellings of one problem compare equal.
    pub fn normalized(mut self) -> Result<Self, ProblemError> {
        self.check()?;
        if let Some(conv) = self.conv {
            return Ok(Self { conv: Some(conv.normalized()), ..self });
        }
        let [a, b, c] = self.matrices().map(|operand| self.significant_strides(&operand));
        ((self.lda, self.stride_a), (self.ldb, self.stride_b), (self.ldc, self.stride_c)) =
            (a, b, c);
        if self.beta.is_one() {
            (self.accumulate, self.beta) = (true, Coefficient::ZERO);
        }
        Ok(self)
    }

    /// An operand's `ld` and `stride`, each `None` where it equals the default.
    fn significant_strides(&self, operand: &Operand) -> (Option<u64>, Option<u64>) {
        let [_, rows, columns] = operand.shape(self.dimensions()).map(Size::fixed);
        let member = operand.ld.fixed(columns).zip(rows).map(|(ld, rows)| ld * rows);
        (
            match operand.ld {
                Ld::Static(ld) if Some(ld) != columns => Some(ld),
                Ld::Dynamic => Some(Self::DYNAMIC_LD),
                _ => None,
            },
            operand
                .stride
                .filter(|&stride| Some(stride) != member && self.batch != Size::Static(1)),
        )
    }

    /// `alpha` and `beta`, with `accumulate` as a `beta` of 1.
    #[doc(hidden)]
    pub fn coefficients(&self) -> [Coefficient; 2] {
        [self.alpha, if self.accumulate { Coefficient::ONE } else { self.beta }]
    }

    /// Whether it has other coefficients than those of a plain or an accumulating product.
    #[doc(hidden)]
    pub fn is_scaled(&self) -> bool {
        !(self.alpha.is_one() && (self.beta.is_zero() || self.beta.is_one()))
    }

    /// The type of C.
    pub fn c_dtype(&self) -> ElementType {
        self.typed_steps().last().map_or(self.sum_dtype(), |(_, [_, result])| result)
    }

    /// The type in which products are summed.
    pub(crate) fn sum_dtype(&self) -> ElementType {
        if self.dtype.is_float() { self.dtype } else { ElementType::I32 }
    }

    /// The steps with their input and result types, up to the first that does not apply.
    pub(crate) fn typed_steps(&self) -> impl Iterator<Item = (Step, [ElementType; 2])> {
        self.epilogue.0.iter().scan(self.sum_dtype(), |running, &step| {
            let input = *running;
            *running = step.result_type(input)?;
            Some((step, [input, *running]))
        })
    }

    /// The static sizes, and the upper ends of the dynamic ones.
    pub fn largest_sizes(&self) -> Sizes {
        self.dimensions().map(Size::largest).into()
    }

    /// The bytes of the elements of A, B and C, at the largest sizes. Those of B include the scales
    /// and zero points of its groups.
    pub fn operand_bytes(&self) -> [u64; 3] {
        let bytes = |operand: Operand| {
            let shape = operand.stored_shape(self.largest_sizes().to_array());
            shape.into_iter().fold(operand.element.bytes().into(), u64::saturating_mul)
        };
        let [a, b, c] = self.matrices().map(bytes);
        [a, self.group_operands().map(bytes).fold(b, u64::saturating_add), c]
    }

    /// Whether a call may have these sizes: static ones as they are, and dynamic ones within the
    /// leading dimensions and strides.
    pub(crate) fn admits(&self, sizes: Sizes) -> bool {
        let given = sizes.to_array();
        let matches = self
            .dimensions()
            .iter()
            .zip(given)
            .all(|(size, given)| size.fixed().is_none_or(|size| size == given));
        let [batch, m, n, k] = given.map(|size| Size::Static(size.max(1)));
        matches && Self { batch, m, n, k, ..self.clone() }.check().is_ok()
    }

    /// Batch, M, N and K.
    pub fn dimensions(&self) -> [Size; 4] {
        [self.batch, self.m, self.n, self.k]
    }

    /// Which of [`Self::dimensions`] chooses among a config's variants: the first dynamic one of
    /// M, N, K and the batch.
    #[doc(hidden)]
    pub fn variant_dimension(&self) -> Option<usize> {
        use Dimension::{Batch, K, M, N};
        let first = [M, N, K, Batch].into_iter().find(|&it| self.dimensions()[it].is_dynamic());
        first.map(|dimension| dimension as usize)
    }
}
