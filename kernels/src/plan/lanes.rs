//! Decides what the lanes of an accumulator hold.
//!
//! Vectors run along one side of the product, the *lane side*. A K step multiplies a vector of that
//! side by the values of one *row* of the other side, broadcast. One number, `per_sum`, says how
//! many adjacent lanes belong to the same element of C. They hold different values of K, and are
//! added up after the loop. With 8 lanes:
//!
//! ```text
//! per_sum   the lanes hold partial sums of      this is
//!    1      c0 c1 c2 c3 c4 c5 c6 c7             the usual outer product
//!    2      c0 c0 c1 c1 c2 c2 c3 c3             for a C narrower than a vector
//!    8      c0 c0 c0 c0 c0 c0 c0 c0             a dot product
//! ```
//!
//! An integer multiply-add may also sum several values of K within each lane: its
//! [`MacShape::depth`].

use super::{Illegal, Side, illegal::require, mac};
use crate::{
    Config, Dim, ElementType, Isa, Knob, Problem, Swizzle,
    ir::{MacShape, SEGMENT},
};

/// How the product is vectorised.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneLayout {
    pub mac: MacShape,
    /// The side that is the multiply-add's first factor.
    pub first: Side,
    /// The type of a tile's sums. Those of a multiply-add may be only partial ones.
    pub sum: ElementType,
    /// The lane side.
    pub side: Side,
    /// The lanes of an accumulator.
    pub count: u32,
    /// How many adjacent lanes belong to one element of C.
    pub per_sum: u32,
    /// Vectors of both operands run along K.
    pub is_dot: bool,
}

impl LaneLayout {
    /// The lanes that a config asks for, whether or not its tiles suit them.
    pub fn of(problem: &Problem, config: &Config, isa: Isa) -> Self {
        let (mac, first) = mac::choose(problem, config.byte_products, isa);
        let widest = isa.capabilities().vector_bytes;
        let asked = Some(config.vector_bits / 8).filter(|&bytes| bytes >= SEGMENT);
        let count = asked.map_or(widest, |bytes| bytes.min(widest)) / mac.sum.bytes();
        let (side, is_dot) = (Side::along_lanes(config.vectorize), config.vectorize == Dim::K);
        let per_sum = match side.settings(config).swizzle {
            _ if is_dot => count,
            Swizzle::KInterleave => (config.tile_k / mac.depth).clamp(1, count / 2),
            Swizzle::None => 1,
        };
        Self { mac, first, sum: problem.sum_dtype(), side, count, per_sum, is_dot }
    }

    pub(super) fn check(&self, problem: &Problem, config: &Config) -> Result<(), Illegal> {
        let (knobs, settings) = (self.side.knobs(), self.side.settings(config));
        let (step_depth, per_vector) = (self.k_per_step(), self.per_vector(self.side));
        require!(
            config.tile_k >= step_depth,
            [Knob::TileK, Knob::Vectorize],
            "tile_k must be at least {step_depth}, the values of K that one multiply-add takes"
        );
        let is_interleaved = settings.swizzle == Swizzle::KInterleave || problem.b_group.is_some();
        require!(
            self.is_dot || step_depth == 1 || is_interleaved,
            [knobs.swizzle, Knob::Vectorize],
            "a multiply-add takes {step_depth} adjacent values of K, so {} must be k_interleave",
            knobs.swizzle
        );
        require!(
            settings.tile.is_multiple_of(per_vector),
            [knobs.tile, Knob::Vectorize],
            "{} is {}, but with vectorize {} it must be a multiple of {per_vector}",
            knobs.tile,
            settings.tile,
            config.vectorize
        );
        require!(
            !self.offsets_a(problem) || (self.side == Side::B && self.per_sum == 1),
            [Knob::TileK, Knob::Vectorize, Knob::ByteProducts],
            "byte_products offsets A, which needs vectorize n and a tile_k of {}",
            self.mac.depth
        );
        let steps = config.tile_k * config.unroll_k / step_depth;
        require!(
            steps.is_multiple_of(config.accumulators),
            [Knob::Accumulators, Knob::UnrollK],
            "accumulators must divide {steps}, the steps that tile_k and unroll_k give each trip"
        );
        Ok(())
    }

    /// The bytes of a whole vector.
    pub fn bytes(&self) -> u32 {
        self.count * self.mac.sum.bytes()
    }

    /// The values of K that one step takes.
    pub fn k_per_step(&self) -> u32 {
        self.per_sum * self.mac.depth
    }

    /// How many rows or columns of a side share a vector.
    pub fn per_vector(&self, side: Side) -> u32 {
        if side == self.side { self.count / self.per_sum } else { 1 }
    }

    /// Whether a side's vectors run along its own dimension, not along K.
    pub fn fills_lanes(&self, side: Side) -> bool {
        side == self.side && !self.is_dot
    }

    /// Whether a side's loads find their elements adjacent in the caller's operand. A broadcast of
    /// one element always does.
    pub fn can_read_in_place(&self, problem: &Problem, side: Side) -> bool {
        let along_k = !self.fills_lanes(side);
        (along_k && self.k_per_step() == 1) || side.is_contiguous(problem, along_k)
    }

    /// The type in which a side enters the multiply-add.
    pub fn input(&self, side: Side) -> ElementType {
        if side == self.first { self.mac.a } else { self.mac.b }
    }

    /// Whether A's bytes move by 128, between `i8` and `u8`.
    pub fn offsets_a(&self, problem: &Problem) -> bool {
        let input = self.input(Side::A);
        problem.dtype.bytes() == input.bytes() && problem.dtype != input
    }
}
