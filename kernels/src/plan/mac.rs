//! Chooses the multiply-add, and with it the types in which A and B enter the microkernel.
//!
//! An instruction for bytes does two to four times the work of one for wider types. But on x86 one
//! factor must be unsigned, on Arm both must be signed, and without a dot product instruction the
//! sums of two products must fit 16 bits. `byte_products` pays for meeting those terms:
//!
//! | Problem | What it takes |
//! |---|---|
//! | Integers | A moves by 128 into the other range, and the sums of B's columns correct that |
//! | Grouped weights with `a_quant` | A is rounded. Weights that must be unsigned are offset. |

use super::{Illegal, Side, illegal::require};
use crate::{
    Config,
    ElementType::{I8, U4},
    Isa, Knob, Problem, Remainder,
    ir::MacShape,
};

/// The largest magnitude of a rounded A.
pub(crate) const ROUNDED_LIMIT: u32 = 127;

/// The deepest block of K for split sums. A step takes four values of K and adds a lower byte of at
/// most 255, and the total of those bytes must stay below 2^15.
pub(crate) const SPLIT_DEPTH: u32 = 4 * (i16::MAX as u32 / 255);

/// A way to add products to a sum, as a sequence of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arithmetic {
    /// For sums that stay in 16 bits, the shape of the pairs.
    pub mac: MacShape,
    /// Pairs go into the two halves of a split sum.
    pub is_split: bool,
}

impl Arithmetic {
    pub fn new(problem: &Problem, mac: MacShape, is_split: bool) -> Self {
        Self { mac: mac.pairs().filter(|_| problem.b_dtype == U4).unwrap_or(mac), is_split }
    }

    /// Each one that a kernel for the problem may use.
    pub fn all(problem: &Problem, isa: Isa) -> Vec<Self> {
        let [plain, bytes] = [false, true].map(|it| choose(problem, it, isa).0);
        let ways = [(plain, false), (bytes, false), (bytes, can_split(problem, isa))];
        let mut all = Vec::from(ways.map(|(mac, is_split)| Self::new(problem, mac, is_split)));
        all.dedup();
        all
    }

    /// For one vector of products: the multiplications, and all operations.
    pub fn operations(self) -> [u32; 2] {
        match self.mac.pairs() {
            _ if self.mac.fused => [1, 1],
            // The pairs, two additions and a shift.
            Some(_) if self.is_split => [1, 4],
            // The pairs, a multiplication that widens them, and an addition.
            Some(_) => [2, 3],
            None => [1, 2],
        }
    }
}

/// The shape, and the side that is its first factor.
pub(super) fn choose(problem: &Problem, byte_products: bool, isa: Isa) -> (MacShape, Side) {
    let (bytes, plain) = (isa.byte_mac(), isa.mac(problem.dtype));
    let is_mixed = bytes.a != bytes.b;
    if !byte_products {
        (plain, Side::A)
    } else if problem.a_quant.is_some() {
        // Two products of a byte from 0 to 255 and a rounded value may exceed 16 bits.
        let fits = bytes.fused || !is_mixed || problem.b_dtype == U4 || problem.has_7_bit_weights();
        (if fits { bytes } else { isa.mac(I8) }, Side::B)
    } else {
        // Arm without dot products is no faster in pairs than with widened factors.
        let gains = bytes.fused || (is_mixed && problem.has_7_bit_weights());
        (if gains && !problem.dtype.is_float() { bytes } else { plain }, Side::A)
    }
}

/// Whether the problem's byte products can have split sums: they are of integers, and come in pairs.
pub(crate) fn can_split(problem: &Problem, isa: Isa) -> bool {
    problem.b_group.is_none() && choose(problem, true, isa).0.pairs().is_some()
}

/// Resets `byte_products` and `split_sums` where they have no effect.
pub(super) fn settle(problem: &Problem, config: &mut Config, isa: Isa) {
    config.byte_products &= has_choice(problem, isa);
    config.split_sums &= config.byte_products && can_split(problem, isa);
}

/// `block_k` is KC, if K has blocks.
pub(super) fn check_split(
    problem: &Problem,
    config: &Config,
    block_k: Option<u32>,
) -> Result<(), Illegal> {
    if !config.split_sums {
        return Ok(());
    }
    let depth = block_k.map(u64::from).or(problem.k.fixed());
    require!(
        depth.is_some_and(|depth| depth <= SPLIT_DEPTH.into()),
        [Knob::BlockK, Knob::SplitSums],
        "split_sums needs a block_k of at most {SPLIT_DEPTH}"
    );
    require!(
        config.accumulators == 1 && config.remainder_k != Remainder::Scalarize,
        [Knob::Accumulators, Knob::RemainderK, Knob::SplitSums],
        "split_sums needs one set of accumulators, and a remainder_k other than scalarize"
    );
    Ok(())
}

/// Whether `byte_products` changes the multiply-add.
pub(crate) fn has_choice(problem: &Problem, isa: Isa) -> bool {
    choose(problem, true, isa) != choose(problem, false, isa)
}
