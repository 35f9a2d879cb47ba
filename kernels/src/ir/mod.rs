//! The intermediate representation: structured loops and branches over 64-bit integers and typed
//! vectors, like a small subset of MLIR's `scf`, `arith` and `vector` dialects.
//!
//! Each vector operation is one or a few instructions on every target, so a back end only selects
//! and encodes. The [`Builder`] optimises as it builds, and no pass follows but the removal of dead
//! code.
//!
//! These invariants hold, and [`verify()`] checks them:
//!
//! - Registers are virtual, and visible from their definition to the end of its block.
//! - A scalar register is written once. Only a loop itself advances its counter and its induction
//!   variables.
//! - A vector register may be updated in place, as accumulators are. So there are no phi nodes.
//! - At most one mask is live at a time.
//! - A function uses only its back end's [`Capabilities`].

mod arithmetic;
mod builder;
mod capabilities;
mod dead_code;
mod int;
mod outline;
mod uses;
mod vectors;
mod verify;

pub(crate) use self::{
    builder::Builder,
    capabilities::{Capabilities, MacShape},
    int::Int,
    uses::{AnyReg, Uses},
    verify::{VerifyError, verify},
};
use crate::ElementType;

/// The bytes of the narrowest vector. Wider ones consist of such segments, which Intel calls
/// 128-bit lanes, and [`Op::Zip`] works within each.
pub(crate) const SEGMENT: u32 = 16;

/// The bytes that one [`Stmt::Prefetch`] fetches.
pub(crate) const CACHE_LINE: u32 = 64;

/// A virtual register for a 64-bit integer or a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub usize);

/// A virtual vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Vreg(pub usize);

/// An input of an integer operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Reg(Reg),
    Const(i64),
}

/// `Div` and `Rem` take a value that is not negative and a positive constant. `LowBits` keeps a
/// constant number of bits, from 1 to 63.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IntOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    LowBits,
    Min,
    Max,
}

/// `base + index * scale + offset`, with a scale of 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub base: Reg,
    pub index: Option<(Reg, u32)>,
    pub offset: i32,
}

/// The type of a vector: a power of two of bytes, at least a [`SEGMENT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub element: ElementType,
    pub bytes: u32,
}

impl Type {
    /// The narrowest type with that many lanes.
    pub fn holding(lanes: u32, element: ElementType) -> Self {
        Self { element, bytes: (lanes * element.bytes()).next_power_of_two().max(SEGMENT) }
    }

    pub fn lanes(self) -> u32 {
        self.bytes / self.element.bytes()
    }

    /// As many bytes, whatever they hold.
    pub fn untyped(self) -> Self {
        Self { element: ElementType::U8, ..self }
    }
}

/// The last input of a vector operation, which may be a memory operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Reg(Vreg),
    /// As many elements as the result has lanes.
    Memory(Address),
    /// One lane's bytes from memory, in every lane. It needs [`Capabilities::folds_broadcasts`].
    Broadcast(Address),
    /// One lane of a register, in every lane. A lane is [`MacShape::depth`] elements. Only products
    /// take it, and it needs [`Capabilities::multiplies_by_lane`].
    Lane(Vreg, u32),
}

/// `Min` and `Max` pass on a NaN in their right input. Integers wrap. `And` and `Or` are for untyped
/// bytes, which can also be added. `i16` can be added and subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    And,
    Or,
}

/// Which way bits move, and what follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Left,
    Right,
    /// Copies of the sign bit follow.
    RightSigned,
}

/// Computes a vector. Bytes of the register beyond the result's type become zero.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Zero,
    /// Every lane holds these bits. Untyped bytes repeat 32 of them.
    Splat(u64),
    /// Every lane holds the low bits of a scalar.
    SplatScalar(Reg),
    /// A mask that selects so many lanes from the first on, at least one.
    Mask(Scalar),
    /// A mask that selects the lanes whose bits are set.
    StaticMask(u16),
    /// Loads a power of two of bytes, and clears the others.
    Load {
        from: Address,
        bytes: u32,
    },
    /// The selected lanes, and zeros in the others.
    LoadMasked {
        from: Address,
        mask: Vreg,
    },
    /// Replaces the `index`-th piece of `bytes` by one from memory. A piece is a whole segment, or
    /// lies within the first one.
    Insert {
        into: Vreg,
        from: Address,
        bytes: u32,
        index: u32,
    },
    /// Repeats a power of two of bytes across the vector. From a register, that is less than a
    /// segment.
    Broadcast {
        from: Source,
        bytes: u32,
    },
    /// Joins two halves.
    Concat(Vreg, Vreg),
    /// The upper half of a vector twice as wide as the result.
    UpperHalf(Vreg),
    /// Within each segment, interleaves the low or the high halves, `unit` bytes at a time.
    Zip {
        left: Vreg,
        right: Vreg,
        unit: u32,
        high: bool,
    },
    /// Within each segment, the even 32-bit lanes of the left input and then the odd ones of the
    /// right.
    Unzip(Vreg, Vreg),
    /// The low halves of all segments, and then their high halves.
    GatherHalves(Vreg),
    Binary(BinaryOp, Vreg, Source),
    /// The sums of adjacent lanes of the left input, then of the right one.
    PairSum(Vreg, Vreg),
    /// The sums of adjacent `i16` lanes, as `i32`.
    WideningPairSum(Vreg),
    /// Shifts each lane of 2 or 4 bytes by a positive number of bits. The result is untyped.
    Shift {
        value: Vreg,
        direction: Shift,
        lane_bytes: u32,
        count: u32,
    },
    /// The products that [`Op::MulAdd`] would add, alone.
    Product(MacShape, Vreg, Source),
    /// Adds products to the destination itself.
    MulAdd(MacShape, Vreg, Source),
    /// Converts the first lanes. Floats round to the nearest even integer. Between `i8` and `u8`,
    /// values move by 128 into the other range.
    Convert {
        from: ElementType,
        source: Source,
    },
    /// Saturates `i32` lanes to `i8` or `i16`, in the first bytes. The statement's type is that of
    /// the input.
    Narrow(Vreg, ElementType),
}

/// Which bytes of a vector a store writes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Portion {
    /// The `index`-th piece of a power of two of `bytes`. Any but the first is a whole segment, or
    /// lies within the first one.
    Piece { bytes: u32, index: u32 },
    /// The lanes that the mask selects.
    Masked { ty: Type, mask: Vreg },
}

/// A statement. Loops and branches hold blocks of further ones.
#[derive(Debug)]
pub(crate) enum Stmt {
    /// Defines a scalar.
    Compute {
        dst: Reg,
        op: IntOp,
        left: Scalar,
        right: Scalar,
    },
    /// Defines or updates a vector.
    Vector {
        dst: Vreg,
        ty: Type,
        op: Op,
    },
    Store {
        value: Vreg,
        to: Address,
        portion: Portion,
    },
    Prefetch(Address),
    Loop(Loop),
    If(If),
    /// Tells a reader of `explain` what the following statements are for.
    Comment(String),
}

/// Runs its body `trips` times. That is at least once, so the test can come at the end; the builder
/// guards a loop that may be empty with a branch.
#[derive(Debug)]
pub(crate) struct Loop {
    pub label: &'static str,
    pub trips: Scalar,
    /// Counts the trips that are left. It belongs to the back end.
    pub counter: Reg,
    pub inductions: Vec<Induction>,
    pub body: Vec<Stmt>,
}

/// An induction variable, which grows by `step` after each trip.
#[derive(Debug)]
pub(crate) struct Induction {
    pub reg: Reg,
    pub start: Scalar,
    pub step: Scalar,
}

/// Branches on `value > bound`.
#[derive(Debug)]
pub(crate) struct If {
    pub label: &'static str,
    pub value: Reg,
    pub bound: i64,
    pub then: Vec<Stmt>,
    pub otherwise: Vec<Stmt>,
}

impl If {
    /// Whether `then` comes first in the code, and the arms in that order. An empty arm comes last,
    /// where it needs no jump.
    pub fn layout(&self) -> (bool, [&[Stmt]; 2]) {
        if self.then.is_empty() {
            (false, [&self.otherwise, &self.then])
        } else {
            (true, [&self.then, &self.otherwise])
        }
    }
}

/// A function of the platform's C convention, whose parameters and result are 64-bit scalars.
#[derive(Debug)]
pub(crate) struct Function {
    pub parameters: Vec<Reg>,
    /// The bits of those that arrive in floating-point registers, which are counted apart.
    pub float_parameters: Vec<Reg>,
    pub body: Vec<Stmt>,
    pub result: Option<Scalar>,
    pub scalar_count: usize,
    pub vector_count: usize,
}

impl Function {
    pub fn all_parameters(&self) -> impl Iterator<Item = Reg> {
        self.parameters.iter().chain(&self.float_parameters).copied()
    }

    /// What it returns, unless that depends on its parameters.
    pub fn constant_result(&self) -> Option<u64> {
        let Scalar::Const(result) = self.result? else { return None };
        Some(result.cast_unsigned())
    }
}
