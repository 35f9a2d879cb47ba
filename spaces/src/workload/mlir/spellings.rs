//! The ways in which front ends spell an epilogue's steps as `linalg.generic`s.
//!
//! The reader recognises exactly these, and the IREE export matches exactly these. So whatever is
//! read as fused can also be replaced.

use tilewright_kernels::Step;

use self::{
    Constant::{High, Is, Low},
    Input::{Addend, Bias, Previous, Running, Scalar, Splat},
    Term::{In, Number, Op},
};

/// The most steps that are taken into a kernel.
pub const FUSED_STEP_LIMIT: usize = 4;

/// A constant in a spelling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// This one.
    Is(f32),
    /// The lower bound of a clamp.
    Low,
    /// Its upper bound.
    High,
}

/// An input of a `linalg.generic`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// What the step is applied to.
    Running,
    /// The result of the spelling's operation before.
    Previous,
    /// A vector along the columns, or the filters.
    Bias,
    /// Any tensor of the result's shape.
    Addend,
    /// A constant tensor of rank 0.
    Scalar(Constant),
    /// A constant tensor of the result's shape, with one value throughout.
    Splat(Constant),
}

/// An operand in the body of a `linalg.generic`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// The element of this input.
    In(usize),
    /// The result of this operation of the body.
    Op(usize),
    /// An `f32`, or the `i64` exponent of `math.fpowi`.
    Number(Constant),
}

/// The inputs of a `linalg.generic`, and the operations of its body. It yields the last result, or
/// else its first input.
pub type Elementwise = (&'static [Input], &'static [(&'static str, &'static [Term])]);

/// One way to spell a step.
pub struct Spelling {
    /// A clamp stands for those with any bounds.
    pub step: Step,
    /// In order.
    pub operations: &'static [Elementwise],
}

impl Spelling {
    /// The spellings of one step. The first is a single operation, whose first input is
    /// [`Input::Running`].
    pub fn of(step: Step) -> impl Iterator<Item = &'static Self> {
        SPELLINGS
            .iter()
            .filter(move |it| std::mem::discriminant(&it.step) == std::mem::discriminant(&step))
    }
}

const ADD: &str = "arith.addf";
const MULTIPLY: &str = "arith.mulf";
const DIVIDE: &str = "arith.divf";
const MAXIMUM: &str = "arith.maximumf";
const ABOVE: &str = "arith.cmpf ugt,";
const SELECT: &str = "arith.select";

const ZERO: Term = Number(Is(0.0));
const HALF: Term = Number(Is(0.5));
const ONE: Term = Number(Is(1.0));
const ROOT_OF_TWO: Constant = Is(std::f32::consts::SQRT_2);

const BOTH: &[Term] = &[In(0), In(1)];
const SUM: &[(&str, &[Term])] = &[(ADD, BOTH)];
const PRODUCT: &[(&str, &[Term])] = &[(MULTIPLY, BOTH)];
const CLAMP: Step = Step::Clamp { low: 0.0, high: 0.0 };

const fn spelling(step: Step, operations: &'static [Elementwise]) -> Spelling {
    Spelling { step, operations }
}

/// Most are torch-mlir's, which also imports ONNX. A bias comes before an addend, which may look
/// the same.
pub(super) const SPELLINGS: &[Spelling] = &[
    spelling(Step::Bias, &[(&[Running, Bias], SUM)]),
    spelling(Step::Bias, &[(&[Bias, Running], SUM)]),
    spelling(Step::Bias, &[(&[Bias], &[]), (&[Running, Previous], SUM)]),
    spelling(Step::Bias, &[(&[Bias], &[]), (&[Previous, Running], SUM)]),
    spelling(Step::Add, &[(&[Running, Addend], SUM)]),
    spelling(Step::Add, &[(&[Addend, Running], SUM)]),
    spelling(
        Step::Relu,
        &[(&[Running], &[(ABOVE, &[In(0), ZERO]), (SELECT, &[Op(0), In(0), ZERO])])],
    ),
    spelling(Step::Relu, &[(&[Running], &[(MAXIMUM, &[In(0), ZERO])])]),
    spelling(Step::Relu, &[(&[Running, Splat(Is(0.0))], &[(MAXIMUM, BOTH)])]),
    spelling(CLAMP, &[(&[Running, Scalar(Low), Scalar(High)], CLAMP_BY_SELECTING)]),
    spelling(CLAMP, &[(&[Running], CLAMP_FROM_ABOVE)]),
    spelling(CLAMP, &[(&[Running], CLAMP_FROM_BELOW)]),
    spelling(Step::Gelu, &[(&[Running], GELU)]),
    spelling(Step::Gelu, GELU_BEFORE_OPSET_20),
    spelling(Step::GeluTanh, &[(&[Running], GELU_TANH)]),
    spelling(Step::Silu, &[(&[Running], SILU)]),
    spelling(Step::Silu, &[(&[Running], SILU.split_at(4).0), (&[Running, Previous], PRODUCT)]),
];

const CLAMP_BY_SELECTING: &[(&str, &[Term])] = &[
    ("arith.cmpf ult,", BOTH),
    (SELECT, &[Op(0), In(1), In(0)]),
    (ABOVE, &[Op(1), In(2)]),
    (SELECT, &[Op(2), In(2), Op(1)]),
];

const CLAMP_FROM_BELOW: &[(&str, &[Term])] =
    &[(MAXIMUM, &[In(0), Number(Low)]), ("arith.minimumf", &[Op(0), Number(High)])];

const CLAMP_FROM_ABOVE: &[(&str, &[Term])] =
    &[("arith.minimumf", &[In(0), Number(High)]), (MAXIMUM, &[Op(0), Number(Low)])];

const GELU: &[(&str, &[Term])] = &[
    (DIVIDE, &[In(0), Number(ROOT_OF_TWO)]),
    ("math.erf", &[Op(0)]),
    (ADD, &[Op(1), ONE]),
    (MULTIPLY, &[Op(2), HALF]),
    (MULTIPLY, &[In(0), Op(3)]),
];

/// ONNX had no operator for it then.
const GELU_BEFORE_OPSET_20: &[Elementwise] = &[
    (&[Running, Scalar(ROOT_OF_TWO)], &[(DIVIDE, BOTH)]),
    (&[Previous], &[("math.erf", &[In(0)])]),
    (&[Previous, Scalar(Is(1.0))], SUM),
    (&[Running, Previous], PRODUCT),
    (&[Previous, Scalar(Is(0.5))], PRODUCT),
];

const GELU_TANH: &[(&str, &[Term])] = &[
    ("math.fpowi", &[In(0), Number(Is(3.0))]),
    (MULTIPLY, &[Op(0), Number(Is(0.044715))]),
    (ADD, &[In(0), Op(1)]),
    (MULTIPLY, &[Op(2), Number(Is(0.7978846))]),
    ("math.tanh", &[Op(3)]),
    (ADD, &[Op(4), ONE]),
    (MULTIPLY, &[Op(5), HALF]),
    (MULTIPLY, &[In(0), Op(6)]),
];

/// A sigmoid, and then the product.
const SILU: &[(&str, &[Term])] = &[
    ("arith.negf", &[In(0)]),
    ("math.exp", &[Op(0)]),
    (ADD, &[Op(1), ONE]),
    (DIVIDE, &[ONE, Op(2)]),
    (MULTIPLY, &[In(0), Op(3)]),
];
