//! Register allocation: one location for each virtual register, for all of its live range.
//!
//! Scalars are allocated greedily by spill weight, so those of outer loops are the ones that end up
//! on the stack. Vectors are allocated by linear scan (Poletto and Sarkar, 1999), and never spill:
//! the planner has refused any tile that would.

mod liveness;

use std::{cmp::Reverse, collections::BTreeMap};

use self::liveness::{LiveRange, Liveness};
use crate::ir::{Function, Reg, Vreg};

/// The registers that an instruction set lends to the allocator.
pub(crate) struct RegisterFile {
    /// How many scalar registers there are; lower numbers are preferred.
    pub scalars: usize,
    /// The registers in which the first parameters arrive.
    pub parameters: &'static [usize],
    /// How many vector registers there are; lower numbers are preferred.
    pub vectors: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Register(usize),
    /// An 8-byte slot of the stack frame.
    Slot(usize),
}

/// The location of each register. A parameter that arrives in a register stays there or goes to a
/// slot, so a prologue never has to move one register to another.
pub(crate) struct Allocation {
    scalars: Vec<Option<Location>>,
    vectors: Vec<usize>,
    /// How many stack slots the frame needs.
    pub slots: usize,
}

/// More vectors are live at once than there are registers.
#[derive(Debug, thiserror::Error)]
#[error("the kernel ran out of vector registers")]
pub(crate) struct OutOfVectors;

impl Allocation {
    pub fn new(function: &Function, file: &RegisterFile) -> Result<Self, OutOfVectors> {
        let liveness = Liveness::of(function);
        let scalars = assign_scalars(function, &liveness.scalars, file);
        let slot_end =
            |location: &Location| if let Location::Slot(slot) = location { slot + 1 } else { 0 };
        let slots = scalars.iter().flatten().map(slot_end).max().unwrap_or(0);
        Ok(Self { scalars, vectors: assign_vectors(&liveness.vectors, file.vectors)?, slots })
    }

    /// `None` for a parameter that is never read.
    pub fn location(&self, reg: Reg) -> Option<Location> {
        self.scalars[reg.0]
    }

    pub fn vector(&self, value: Vreg) -> usize {
        self.vectors[value.0]
    }

    /// The vector registers in use are those numbered below this.
    pub fn vectors_used(&self) -> usize {
        self.vectors.iter().max().map_or(0, |last| last + 1)
    }

    pub fn uses_scalar(&self, register: usize) -> bool {
        self.scalars.contains(&Some(Location::Register(register)))
    }
}

fn used_registers(ranges: &[Option<LiveRange>]) -> Vec<(usize, LiveRange)> {
    ranges.iter().enumerate().filter_map(|(index, range)| Some((index, (*range)?))).collect()
}

fn assign_scalars(
    function: &Function,
    ranges: &[Option<LiveRange>],
    file: &RegisterFile,
) -> Vec<Option<Location>> {
    let arrivals = || function.parameters.iter().zip(file.parameters.iter().copied());
    // For each register, until when the parameter that arrives in it is live.
    let mut parameter_until = vec![0; file.scalars];
    for (reg, register) in arrivals() {
        parameter_until[register] = ranges[reg.0].map_or(0, |range| range.end + 1);
    }
    let mut order = used_registers(ranges);
    order.sort_by_key(|(_, range)| Reverse(range.weight));

    let mut registers = vec![Occupancy::default(); file.scalars];
    let mut slots = Vec::<Occupancy>::new();
    let mut locations = vec![None; ranges.len()];
    for (index, range) in order {
        let is_free = |&register: &usize| registers[register].is_free(range);
        let register = match arrivals().find(|(reg, _)| reg.0 == index) {
            Some((_, own)) => Some(own).filter(is_free),
            // Taking the register of a live parameter sends that to the stack, so it comes last.
            None => {
                (0..file.scalars).filter(is_free).min_by_key(|&r| parameter_until[r] > range.start)
            }
        };
        locations[index] = Some(match register {
            Some(register) => {
                registers[register].occupy(range);
                Location::Register(register)
            }
            None => Location::Slot(occupy_slot(&mut slots, range)),
        });
    }
    locations
}

/// Slots are shared too, so that a frame stays small however many bodies a kernel has.
fn occupy_slot(slots: &mut Vec<Occupancy>, range: LiveRange) -> usize {
    let slot = slots.iter().position(|slot| slot.is_free(range)).unwrap_or(slots.len());
    slots.resize(slots.len().max(slot + 1), Occupancy::default());
    slots[slot].occupy(range);
    slot
}

/// The live ranges that share a register or a slot, which are disjoint: each one's end, by its
/// start.
#[derive(Clone, Default)]
struct Occupancy(BTreeMap<usize, usize>);

impl Occupancy {
    fn is_free(&self, range: LiveRange) -> bool {
        self.0.range(..=range.end).next_back().is_none_or(|(_, &end)| end < range.start)
    }

    fn occupy(&mut self, range: LiveRange) {
        self.0.insert(range.start, range.end);
    }
}

fn assign_vectors(
    ranges: &[Option<LiveRange>],
    registers: usize,
) -> Result<Vec<usize>, OutOfVectors> {
    let mut order = used_registers(ranges);
    order.sort_by_key(|(_, range)| range.start);
    let mut busy_until = vec![0; registers];
    let mut locations = vec![0; ranges.len()];
    for (index, range) in order {
        locations[index] =
            busy_until.iter().position(|&end| end < range.start).ok_or(OutOfVectors)?;
        busy_until[locations[index]] = range.end;
    }
    Ok(locations)
}
