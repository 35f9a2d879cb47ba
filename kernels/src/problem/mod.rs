//! What a kernel computes: `C[m,n] = A[m,k] B[k,n]`, row-major, for each member of a batch.

mod check;
mod epilogue;
mod error;
mod size;
mod storage;
mod text;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub use self::{
    epilogue::{Epilogue, Step},
    error::ProblemError,
    size::{Size, Sizes},
};
pub(crate) use self::{
    epilogue::{Spread, StepOperand},
    storage::Storage,
};
use crate::ElementType;

/// A matrix product. It has no name: equal problems share their results.
///
/// Parse one from text such as `128x768x768 f32 const_b`. Or start from [`Problem::new`], set
/// fields, and finish with [`Problem::normalized`].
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
    /// Elements from one stored row of A to the next; `None` if dense.
    pub lda: Option<u64>,
    /// The same for B.
    pub ldb: Option<u64>,
    /// The same for C.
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
    /// What follows the product.
    pub epilogue: Epilogue,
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
            epilogue: Epilogue::default(),
        }
    }

    /// Checks the problem, and drops leading dimensions and strides that equal their defaults,
    /// so that two spellings of one problem compare equal.
    pub fn normalized(mut self) -> Result<Self, ProblemError> {
        self.check()?;
        let [a, b, c] = self.storage().map(|operand| operand.normalized(self.batch));
        ((self.lda, self.stride_a), (self.ldb, self.stride_b), (self.ldc, self.stride_c)) =
            (a, b, c);
        Ok(self)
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

    /// The epilogue's operands, in order.
    pub(crate) fn step_operands(&self) -> impl Iterator<Item = StepOperand> {
        self.typed_steps().flat_map(|(step, [input, _])| {
            let operands = step.operands(input).into_iter();
            operands.map(move |(spread, element)| StepOperand { step, spread, element })
        })
    }

    /// The static sizes, and the upper ends of the dynamic ones.
    pub fn largest_sizes(&self) -> Sizes {
        self.dimensions().map(Size::largest).into()
    }

    /// The bytes of the elements of A, B and C, at the largest sizes.
    pub fn operand_bytes(&self) -> [u64; 3] {
        self.storage().map(|Storage { element, rows, columns, stride, .. }| {
            let members = if stride == Some(0) { 1 } else { self.batch.largest() };
            let factors = [rows.largest(), columns.largest(), element.bytes().into()];
            factors.into_iter().fold(members, u64::saturating_mul)
        })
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
        [1, 2, 3, 0].into_iter().find(|&index| self.dimensions()[index].is_dynamic())
    }

    pub(crate) fn storage(&self) -> [Storage; 3] {
        let operand = |name, element, (rows, columns), ld, stride| Storage {
            name,
            element,
            rows,
            columns,
            ld,
            stride,
        };
        let a = if self.trans_a { (self.k, self.m) } else { (self.m, self.k) };
        let b = if self.trans_b { (self.n, self.k) } else { (self.k, self.n) };
        [
            operand('a', self.dtype, a, self.lda, self.stride_a),
            operand('b', self.b_dtype, b, self.ldb, self.stride_b),
            operand('c', self.c_dtype(), (self.m, self.n), self.ldc, self.stride_c),
        ]
    }
}
