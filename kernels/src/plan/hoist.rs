//! Decides how much of the work on a constant B is hoisted out of the call, into `pack_b`.
//!
//! B reaches the multiply-add through a chain of *producers*, as it would in a model's graph: read,
//! slice, transpose, broadcast, widen, scale. A producer can be hoisted if all before it can, and
//! `pack_b` is given all that it depends on. The `hoist` knob may stop earlier, since widened
//! weights take more bandwidth.
//!
//! Packing is hoisted wherever the chain is cut, since it commutes with the elementwise producers
//! that stay.

use std::fmt;

use crate::{
    ElementType, Entry, Hoist, Problem,
    entry::ArgumentKind,
    operand::{Dimension, Role},
};

/// One operation on the way from the caller's B to the multiply-add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Producer {
    Read,
    Slice,
    Transpose,
    Broadcast,
    Widen(ElementType, ElementType),
    Scale,
    /// From the levels of a group to `f32`, with its zero point and its scale.
    Dequantize,
}

#[derive(Clone, Debug)]
pub(crate) struct HoistPlan {
    pub producers: Vec<Producer>,
    /// The index of the first producer that cannot be hoisted, and the argument of the call that it
    /// needs.
    pub blocked: Option<(usize, ArgumentKind)>,
    /// How many producers are hoisted, from the first on.
    pub hoisted: usize,
}

impl Producer {
    /// Whether its data depends on this argument, other than through the producer before it.
    fn depends_on(self, argument: ArgumentKind) -> bool {
        match (self, argument) {
            (Self::Read, ArgumentKind::Operand(operand)) => operand.role == Role::B,
            (Self::Scale, ArgumentKind::Operand(operand)) => operand.role == Role::BScale,
            (Self::Slice, ArgumentKind::Size(Dimension::N | Dimension::K))
            | (Self::Broadcast, ArgumentKind::Size(Dimension::Batch)) => true,
            _ => false,
        }
    }

    /// The lowest value of the `hoist` knob that hoists it.
    fn level(self) -> Hoist {
        match self {
            Self::Widen(..) => Hoist::Widen,
            Self::Scale | Self::Dequantize => Hoist::All,
            _ => Hoist::Layout,
        }
    }
}

impl HoistPlan {
    /// `input` is the type in which B enters the multiply-add.
    pub fn new(problem: &Problem, input: ElementType, hoist: Hoist) -> Self {
        // Grouped weights are widened only from nibbles to bytes.
        let widened = match problem.b_dtype {
            ElementType::U4 => ElementType::U8,
            stored => problem.b_group.map_or(input, |_| stored),
        };
        let producers = [
            (true, Producer::Read),
            (problem.ldb.is_some(), Producer::Slice),
            (problem.trans_b, Producer::Transpose),
            (problem.b().is_shared(), Producer::Broadcast),
            (problem.b_dtype != widened, Producer::Widen(problem.b_dtype, widened)),
            (problem.b_group.is_some(), Producer::Dequantize),
            (problem.b_scales().is_some(), Producer::Scale),
        ];
        let producers: Vec<_> =
            producers.into_iter().filter_map(|(has, producer)| has.then_some(producer)).collect();
        let late = run_time_values(problem);
        let blocked = producers.iter().enumerate().find_map(|(index, producer)| {
            late.iter().find(|&&value| producer.depends_on(value)).map(|&value| (index, value))
        });
        let movable = &producers[..blocked.map_or(producers.len(), |(index, _)| index)];
        let hoisted =
            movable.iter().take_while(|producer| producer.level() as u8 <= hoist as u8).count();
        Self { producers, blocked, hoisted }
    }

    /// The lowest value of the `hoist` knob that hoists the same producers.
    pub fn level(&self) -> Hoist {
        self.producers[..self.hoisted].last().map_or(Hoist::Layout, |producer| producer.level())
    }

    pub fn hoists_widening(&self) -> bool {
        self.level() != Hoist::Layout
    }

    pub fn widens_in_call(&self) -> bool {
        self.producers[self.hoisted..].iter().any(|it| matches!(it, Producer::Widen(..)))
    }

    pub fn hoists_scale(&self) -> bool {
        self.level() == Hoist::All
    }

    /// Whether the call applies B's scales, which it does to the accumulators.
    pub fn scales_in_call(&self) -> bool {
        self.producers[self.hoisted..].contains(&Producer::Scale)
    }
}

/// What a call is given and `pack_b` is not.
fn run_time_values(problem: &Problem) -> Vec<ArgumentKind> {
    let early = if problem.const_b { Entry::PackB.arguments(problem) } else { Vec::new() };
    let mut values = Entry::Run.arguments(problem);
    values.retain(|argument| !early.contains(argument));
    values
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read => f.write_str("read"),
            Self::Slice => f.write_str("slice"),
            Self::Transpose => f.write_str("transpose"),
            Self::Broadcast => f.write_str("broadcast over the batch"),
            Self::Widen(from, to) => write!(f, "widen {from} to {to}"),
            Self::Scale => f.write_str("scale"),
            Self::Dequantize => f.write_str("dequantise"),
        }
    }
}
