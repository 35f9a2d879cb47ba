//! The parts of the IR that differ between instruction sets.
//!
//! A back end states them, the planner and lowering stay within them, and the verifier checks that
//! they did. No other knowledge of a target reaches the code that builds IR.

use crate::ElementType;

/// What a back end's vector unit offers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    /// The width of the widest vector.
    pub vector_bytes: u32,
    /// The vector registers for the allocator, without those that the back end reserves.
    pub registers: u32,
    /// A multiply-add can broadcast an input from memory by itself.
    pub folds_broadcasts: bool,
    /// A multiply-add can broadcast one lane of a register by itself.
    pub multiplies_by_lane: bool,
    /// Loads and stores can be limited to a number of lanes that is known only at run time.
    pub has_masks: bool,
}

/// The shape of a multiply-accumulate (MAC): each lane of type `sum` gains `depth` products of an
/// `a` and a `b`. It has depth 1 for an FMA, and depth 4 for `vpdpbusd` or `sdot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MacShape {
    pub a: ElementType,
    pub b: ElementType,
    pub sum: ElementType,
    pub depth: u32,
    /// One instruction multiplies and adds. Otherwise the products take a register.
    pub fused: bool,
}

impl MacShape {
    pub const fn float(element: ElementType) -> Self {
        Self { a: element, b: element, sum: element, depth: 1, fused: true }
    }

    /// The first half of a multiply-add of bytes that has no instruction of its own: sums of two
    /// products, in 16 bits. Those must fit. [`Op::WideningPairSum`](super::Op::WideningPairSum) is
    /// the second half.
    pub fn pairs(self) -> Option<Self> {
        (self.depth == 4 && !self.fused).then_some(Self { sum: ElementType::I16, depth: 2, ..self })
    }
}
