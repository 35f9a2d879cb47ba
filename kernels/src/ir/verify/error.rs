//! What the verifier can find. Each of these is a bug in the generator, never in its input.

use super::contents::Contents;
use crate::ir::{AnyReg, Reg, Scalar, Type, Vreg};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{fault}, within {labels:?}")]
pub(crate) struct VerifyError {
    pub fault: Fault,
    /// Those of the loops and branches around the fault, outermost first.
    pub labels: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0:?} is beyond the function's count of registers")]
    UnknownRegister(AnyReg),
    #[error("{0:?} is used before it is defined")]
    Undefined(AnyReg),
    #[error("{0:?} is used outside the block that defines it")]
    OutOfScope(AnyReg),
    #[error("{0:?} is defined twice")]
    Redefined(Reg),

    #[error("{value:?} holds {found:?}, but its user takes {expected:?}")]
    Type { value: Vreg, expected: Contents, found: Contents },
    #[error("the back end has no vectors of type {0}")]
    VectorWidth(Type),
    #[error("the operation cannot give a result of type {0}")]
    ResultType(Type),
    #[error("piece {index} of {bytes} bytes is out of the operation's reach")]
    Piece { bytes: u32, index: u32 },
    #[error("a mask of type {ty} cannot select {count} lanes")]
    MaskCount { ty: Type, count: i64 },
    #[error("an index cannot be scaled by {0}")]
    AddressScale(u32),
    #[error("a divisor must be a positive constant, not {0:?}")]
    Divisor(Scalar),
    #[error("a count of bits must be a constant from 1 to 63, not {0:?}")]
    BitCount(Scalar),
    #[error("{0} is not supported here")]
    Unsupported(&'static str),

    #[error("a loop runs at least once, but this one has {0} trips")]
    TripCount(i64),
    #[error("{0:?} counts a loop's trips, and is not for its body to use")]
    CounterUsed(Reg),
    #[error("{value:?} enters a loop's body as {before:?}, and leaves it as {after:?}")]
    LoopCarriedType { value: Vreg, before: Contents, after: Contents },
    #[error("a later mask may have replaced {0:?}")]
    StaleMask(Vreg),
}
