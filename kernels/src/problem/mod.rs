//! What a kernel computes: `C[m,n] = A[m,k] B[k,n]`, row-major, for each member of a batch.

mod epilogue;
mod size;
mod storage;

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub use self::{
    epilogue::{Epilogue, Step},
    size::{Size, Sizes},
};
pub(crate) use self::{
    epilogue::{Spread, StepOperand},
    storage::Storage,
};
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

/// A matrix product. It has no name: equal problems share their results.
///
/// Start from [`Problem::new`], set fields, and finish with [`Problem::normalized`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
pub enum Scale {
    /// B has no scales.
    None,
    /// Together with B.
    Const,
    /// At each call.
    Runtime,
}

/// Why a problem makes no sense.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ProblemError {
    #[error(
        "{0:?} is not a size: expected a number from 1 to {limit}, a rising range such as 1..512, or ?",
        limit = Size::LIMIT
    )]
    Size(String),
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
            members * rows.largest() * columns.largest() * u64::from(element.bytes())
        })
    }

    /// Whether a call may have these sizes: static ones as they are, and dynamic ones within the
    /// leading dimensions and strides.
    pub fn admits(&self, sizes: Sizes) -> bool {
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

/// The shape, the type, and whatever differs from a plain product: `128x768x768 f32 const_b`.
/// Distinct problems print differently.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.batch != Size::Static(1) {
            write!(f, "{}x", self.batch)?;
        }
        write!(f, "{}x{}x{} {}", self.m, self.n, self.k, self.dtype)?;
        let flag = |name: &str, set: bool| set.then(|| name.to_owned());
        let number = |name: &str, value: Option<u64>| value.map(|value| format!("{name}={value}"));
        let details = [
            (self.b_dtype != self.dtype).then(|| format!("b_dtype={}", self.b_dtype)),
            flag("trans_a", self.trans_a),
            flag("trans_b", self.trans_b),
            number("lda", self.lda),
            number("ldb", self.ldb),
            number("ldc", self.ldc),
            number("stride_a", self.stride_a),
            number("stride_b", self.stride_b),
            number("stride_c", self.stride_c),
            flag("const_b", self.const_b),
            (self.b_scale != Scale::None).then(|| format!("b_scale={}", self.b_scale)),
            flag("accumulate", self.accumulate),
            (!self.epilogue.0.is_empty()).then(|| self.epilogue.to_string()),
        ];
        details.iter().flatten().try_for_each(|detail| write!(f, " {detail}"))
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
