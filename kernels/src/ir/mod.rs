//! A small structured IR: loops, branches, integer arithmetic and typed vectors.
//!
//! Registers are virtual. A scalar register is written once, except a loop's counter and
//! cursors, which the loop itself advances. A vector register may be updated in place, as
//! accumulators are. At most one mask is live at a time.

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

/// The size of the narrowest vector, and of the segments within which [`Op::Zip`] works.
pub(crate) const SEGMENT: u32 = 16;

/// The bytes that one [`Stmt::Prefetch`] fetches.
pub(crate) const CACHE_LINE: u32 = 64;

/// A virtual register for a 64-bit integer or a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub usize);

/// A virtual vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Vreg(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Reg(Reg),
    Const(i64),
}

/// `Div` and `Rem` take a value that is not negative and a positive constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IntOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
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
}

/// The last input of an operation, which may come straight from memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Reg(Vreg),
    /// As many elements as the result has lanes.
    Memory(Address),
    /// One lane's worth of bytes, in every lane. Only where the instruction set folds broadcasts.
    Broadcast(Address),
    /// The elements that one lane of a product takes, from that place of a register, in every
    /// lane. Only where the instruction set multiplies by lane.
    Lane(Vreg, u32),
}

/// `Min` and `Max` pass on a NaN in their right input. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// Computes a vector. Bytes of the register beyond the result's type become zero.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Zero,
    /// Every lane holds these bits.
    Splat(u64),
    /// Selects the first lanes, one at least.
    Mask(Scalar),
    /// A power of two of bytes, and zeros after them.
    Load {
        from: Address,
        bytes: u32,
    },
    /// The selected lanes, and zeros in the others.
    LoadMasked {
        from: Address,
        mask: Vreg,
    },
    /// Replaces the `index`-th piece of `bytes`, which is at most a segment. A smaller piece
    /// lies in the first segment.
    Insert {
        into: Vreg,
        from: Address,
        bytes: u32,
        index: u32,
    },
    /// Repeats a power of two of bytes. From a register, less than a segment.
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
    Binary(BinaryOp, Vreg, Source),
    /// The sums of adjacent lanes of the left input, then of the right one.
    PairSum(Vreg, Vreg),
    /// The products that [`Op::MulAdd`] would add.
    Product(MacShape, Vreg, Source),
    /// Adds products to the destination itself.
    MulAdd(MacShape, Vreg, Source),
    /// Converts the first lanes. Floats round to the nearest even integer.
    Convert {
        from: ElementType,
        source: Source,
    },
    /// Saturates the `i32` lanes of a vector of this type to bytes.
    Narrow(Vreg),
}

/// Which bytes of a vector a store writes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Portion {
    /// The `index`-th piece of a power of two of `bytes`: the first, or one in the first segment.
    Piece {
        bytes: u32,
        index: u32,
    },
    Masked {
        ty: Type,
        mask: Vreg,
    },
}

#[derive(Debug)]
pub(crate) enum Stmt {
    Compute {
        dst: Reg,
        op: IntOp,
        left: Scalar,
        right: Scalar,
    },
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
    /// Says what the following statements are for.
    Comment(String),
}

/// Runs its body `trips` times, which is at least once.
#[derive(Debug)]
pub(crate) struct Loop {
    pub label: &'static str,
    pub trips: Scalar,
    pub counter: Reg,
    pub inductions: Vec<Induction>,
    pub body: Vec<Stmt>,
}

/// A register that advances with each trip of a loop.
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
    /// The arms in the order of the code, which puts an empty one last, and whether the first is
    /// `then`.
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
    pub body: Vec<Stmt>,
    pub result: Option<Scalar>,
    pub scalar_count: usize,
    pub vector_count: usize,
}

impl Function {
    /// What it returns, unless that depends on its parameters.
    pub fn constant_result(&self) -> Option<u64> {
        let Scalar::Const(result) = self.result? else { return None };
        Some(result.cast_unsigned())
    }
}
