//! Gives each virtual register one home for its whole life.
//!
//! Scalars choose in order of how often they are used, so those of outer loops are the ones
//! that end up on the stack. Vectors never spill: the validator has counted them.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::ir::{AnyReg, Function, Loop, Reg, Stmt, Uses, Vreg};

/// What a use inside a loop counts for, against one outside it.
const LOOP_WEIGHT: u64 = 8;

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

/// A parameter that arrives in a register stays there or goes to a slot, so a prologue needs
/// no shuffling.
pub(crate) struct Allocation {
    scalars: Vec<Option<Location>>,
    vectors: Vec<usize>,
    pub slots: usize,
}

/// More vectors are live at once than there are registers.
#[derive(Debug, thiserror::Error)]
#[error("the kernel ran out of vector registers")]
pub(crate) struct OutOfVectors;

impl Allocation {
    pub fn new(function: &Function, file: &RegisterFile) -> Result<Self, OutOfVectors> {
        let ranges = Liveness::of(function);
        let scalars = assign_scalars(function, &ranges.scalars, file);
        let slot_end =
            |location: &Location| if let Location::Slot(slot) = location { slot + 1 } else { 0 };
        let slots = scalars.iter().flatten().map(slot_end).max().unwrap_or(0);
        Ok(Self { scalars, vectors: assign_vectors(&ranges.vectors, file.vectors)?, slots })
    }

    /// `None` for a parameter that is never read.
    pub fn location(&self, reg: Reg) -> Option<Location> {
        self.scalars[reg.0]
    }

    pub fn vector(&self, value: Vreg) -> usize {
        self.vectors[value.0]
    }

    /// The vector registers in use are the first so many.
    pub fn vectors_used(&self) -> usize {
        self.vectors.iter().max().map_or(0, |last| last + 1)
    }

    pub fn uses_scalar(&self, register: usize) -> bool {
        self.scalars.contains(&Some(Location::Register(register)))
    }
}

/// The first and last moment at which a register matters.
#[derive(Clone, Copy)]
struct LiveRange {
    start: usize,
    end: usize,
    weight: u64,
}

struct OpenLoop {
    start: usize,
    /// Registers from before the loop that it reads, and that so must survive all of it.
    live_in: Vec<AnyReg>,
}

/// A statement reads at one moment and writes at the next, so that its result may take the
/// register of an input that dies there.
struct Liveness {
    scalars: Vec<Option<LiveRange>>,
    vectors: Vec<Option<LiveRange>>,
    loops: Vec<OpenLoop>,
    now: usize,
}

impl Liveness {
    fn of(function: &Function) -> Self {
        let (scalars, vectors) =
            (vec![None; function.scalar_count], vec![None; function.vector_count]);
        let mut ranges = Self { scalars, vectors, loops: Vec::new(), now: 0 };
        function.parameters.iter().for_each(|&reg| ranges.extend_range(AnyReg::Scalar(reg)));
        ranges.walk(&function.body);
        function.result.inspect(|result| ranges.read(result));
        for reg in &function.parameters {
            ranges.scalars[reg.0].take_if(|range| range.end == 0);
        }
        ranges
    }

    fn walk(&mut self, block: &[Stmt]) {
        for stmt in block {
            if let Stmt::Loop(looped) = stmt {
                self.walk_loop(looped);
                continue;
            }
            self.read(stmt);
            match stmt {
                Stmt::Compute { dst, .. } => self.extend_range(AnyReg::Scalar(*dst)),
                Stmt::Vector { dst, .. } => self.extend_range(AnyReg::Vector(*dst)),
                Stmt::If(branch) => {
                    [&branch.then, &branch.otherwise].iter().for_each(|arm| self.walk(arm))
                }
                _ => {}
            }
        }
    }

    fn walk_loop(&mut self, looped: &Loop) {
        let inductions = looped.inductions.iter().map(|induction| (induction.reg, induction.start));
        let variables = inductions.chain([(looped.counter, looped.trips)]);
        for (reg, start) in variables.clone() {
            self.read(&start);
            self.extend_range(AnyReg::Scalar(reg));
        }
        self.now += 1;
        self.loops.push(OpenLoop { start: self.now, live_in: Vec::new() });
        self.walk(&looped.body);
        looped.inductions.iter().for_each(|induction| self.read(&induction.step));
        variables.for_each(|(reg, _)| self.extend_range(AnyReg::Scalar(reg)));
        let end = self.now;
        for reg in self.loops.pop().into_iter().flat_map(|closed| closed.live_in) {
            self.range(reg).iter_mut().for_each(|range| range.end = end);
        }
    }

    fn read(&mut self, reader: &impl Uses) {
        self.now += 1;
        reader.for_each_use(&mut |reg| self.extend_range(reg));
        self.now += 1;
    }

    fn extend_range(&mut self, reg: AnyReg) {
        let (now, weight) = (self.now, LOOP_WEIGHT.pow(self.loops.len() as u32));
        let range = self.range(reg).get_or_insert(LiveRange { start: now, end: now, weight: 0 });
        (range.end, range.weight) = (now, range.weight.saturating_add(weight));
        let start = range.start;
        if let Some(outermost) = self.loops.iter_mut().find(|open| open.start > start) {
            outermost.live_in.push(reg);
        }
    }

    fn range(&mut self, reg: AnyReg) -> &mut Option<LiveRange> {
        match reg {
            AnyReg::Scalar(reg) => &mut self.scalars[reg.0],
            AnyReg::Vector(value) => &mut self.vectors[value.0],
        }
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

/// The lives in one home: the end of each, by its start.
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
