//! Gives each virtual register one home for its whole life.
//!
//! Scalars choose in order of how often they are used, so those of outer loops are the ones
//! that end up on the stack. Vectors never spill: the validator has counted them.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::ir::{Function, Input, Loop, Reads, Reg, Stmt, Vreg};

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
pub(crate) enum Home {
    Register(usize),
    /// An 8-byte slot of the stack frame.
    Slot(usize),
}

/// A parameter that arrives in a register stays there or goes to a slot, so a prologue needs
/// no shuffling.
pub(crate) struct Allocation {
    scalars: Vec<Option<Home>>,
    vectors: Vec<usize>,
    pub slots: usize,
}

/// More vectors are live at once than there are registers.
#[derive(Debug)]
pub(crate) struct OutOfVectors;

impl Allocation {
    pub fn new(function: &Function, file: &RegisterFile) -> Result<Self, OutOfVectors> {
        let lives = Lives::of(function);
        let scalars = assign_scalars(function, &lives.scalars, file);
        let slot_end = |home: &Home| if let Home::Slot(slot) = home { slot + 1 } else { 0 };
        let slots = scalars.iter().flatten().map(slot_end).max().unwrap_or(0);
        Ok(Self { scalars, vectors: assign_vectors(&lives.vectors, file.vectors)?, slots })
    }

    /// `None` for a parameter that is never read.
    pub fn home(&self, reg: Reg) -> Option<Home> {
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
        self.scalars.contains(&Some(Home::Register(register)))
    }
}

/// The first and last moment at which a register matters.
#[derive(Clone, Copy)]
struct Life {
    start: usize,
    end: usize,
    weight: u64,
}

struct OpenLoop {
    start: usize,
    /// Registers from before the loop that it reads, and that so must survive all of it.
    borrowed: Vec<Input>,
}

/// A statement reads at one moment and writes at the next, so that its result may take the
/// register of an input that dies there.
struct Lives {
    scalars: Vec<Option<Life>>,
    vectors: Vec<Option<Life>>,
    loops: Vec<OpenLoop>,
    now: usize,
}

impl Lives {
    fn of(function: &Function) -> Self {
        let (scalars, vectors) =
            (vec![None; function.scalar_count], vec![None; function.vector_count]);
        let mut lives = Self { scalars, vectors, loops: Vec::new(), now: 0 };
        function.parameters.iter().for_each(|&reg| lives.touch(Input::Scalar(reg)));
        lives.walk(&function.body);
        function.result.inspect(|result| lives.read(result));
        for reg in &function.parameters {
            lives.scalars[reg.0].take_if(|life| life.end == 0);
        }
        lives
    }

    fn walk(&mut self, block: &[Stmt]) {
        for stmt in block {
            if let Stmt::Loop(repeated) = stmt {
                self.walk_loop(repeated);
                continue;
            }
            self.read(stmt);
            match stmt {
                Stmt::Compute { dst, .. } => self.touch(Input::Scalar(*dst)),
                Stmt::Vector { dst, .. } => self.touch(Input::Vector(*dst)),
                Stmt::If(branch) => {
                    [&branch.then, &branch.otherwise].iter().for_each(|arm| self.walk(arm))
                }
                _ => {}
            }
        }
    }

    fn walk_loop(&mut self, repeated: &Loop) {
        let cursors = repeated.cursors.iter().map(|cursor| (cursor.reg, cursor.start));
        let variables = cursors.chain([(repeated.counter, repeated.trips)]);
        for (reg, start) in variables.clone() {
            self.read(&start);
            self.touch(Input::Scalar(reg));
        }
        self.now += 1;
        self.loops.push(OpenLoop { start: self.now, borrowed: Vec::new() });
        self.walk(&repeated.body);
        repeated.cursors.iter().for_each(|cursor| self.read(&cursor.step));
        variables.for_each(|(reg, _)| self.touch(Input::Scalar(reg)));
        let end = self.now;
        for input in self.loops.pop().into_iter().flat_map(|closed| closed.borrowed) {
            self.life(input).iter_mut().for_each(|life| life.end = end);
        }
    }

    fn read(&mut self, reader: &impl Reads) {
        self.now += 1;
        reader.inputs(&mut |input| self.touch(input));
        self.now += 1;
    }

    fn touch(&mut self, input: Input) {
        let (now, weight) = (self.now, LOOP_WEIGHT.pow(self.loops.len() as u32));
        let life = self.life(input).get_or_insert(Life { start: now, end: now, weight: 0 });
        (life.end, life.weight) = (now, life.weight.saturating_add(weight));
        let start = life.start;
        if let Some(outermost) = self.loops.iter_mut().find(|open| open.start > start) {
            outermost.borrowed.push(input);
        }
    }

    fn life(&mut self, input: Input) -> &mut Option<Life> {
        match input {
            Input::Scalar(reg) => &mut self.scalars[reg.0],
            Input::Vector(value) => &mut self.vectors[value.0],
        }
    }
}

fn living(lives: &[Option<Life>]) -> Vec<(usize, Life)> {
    lives.iter().enumerate().filter_map(|(index, life)| Some((index, (*life)?))).collect()
}

fn assign_scalars(
    function: &Function,
    lives: &[Option<Life>],
    file: &RegisterFile,
) -> Vec<Option<Home>> {
    let arrivals = || function.parameters.iter().zip(file.parameters.iter().copied());
    let mut awaited_until = vec![0; file.scalars];
    for (reg, register) in arrivals() {
        awaited_until[register] = lives[reg.0].map_or(0, |life| life.end + 1);
    }
    let mut order = living(lives);
    order.sort_by_key(|(_, life)| Reverse(life.weight));

    let mut registers = vec![Bookings::default(); file.scalars];
    let mut slots = Vec::<Bookings>::new();
    let mut homes = vec![None; lives.len()];
    for (index, life) in order {
        let is_free = |&register: &usize| registers[register].is_free(life);
        let register = match arrivals().find(|(reg, _)| reg.0 == index) {
            Some((_, own)) => Some(own).filter(is_free),
            // Taking the register of a live parameter sends that to the stack, so it comes last.
            None => {
                (0..file.scalars).filter(is_free).min_by_key(|&r| awaited_until[r] > life.start)
            }
        };
        homes[index] = Some(match register {
            Some(register) => {
                registers[register].book(life);
                Home::Register(register)
            }
            None => Home::Slot(book_slot(&mut slots, life)),
        });
    }
    homes
}

/// Slots are shared too, so that a frame stays small however many bodies a kernel has.
fn book_slot(slots: &mut Vec<Bookings>, life: Life) -> usize {
    let slot = slots.iter().position(|slot| slot.is_free(life)).unwrap_or(slots.len());
    slots.resize(slots.len().max(slot + 1), Bookings::default());
    slots[slot].book(life);
    slot
}

/// The lives in one home: the end of each, by its start.
#[derive(Clone, Default)]
struct Bookings(BTreeMap<usize, usize>);

impl Bookings {
    fn is_free(&self, life: Life) -> bool {
        self.0.range(..=life.end).next_back().is_none_or(|(_, &end)| end < life.start)
    }

    fn book(&mut self, life: Life) {
        self.0.insert(life.start, life.end);
    }
}

fn assign_vectors(lives: &[Option<Life>], registers: usize) -> Result<Vec<usize>, OutOfVectors> {
    let mut order = living(lives);
    order.sort_by_key(|(_, life)| life.start);
    let mut busy_until = vec![0; registers];
    let mut homes = vec![0; lives.len()];
    for (index, life) in order {
        homes[index] = busy_until.iter().position(|&end| end < life.start).ok_or(OutOfVectors)?;
        busy_until[homes[index]] = life.end;
    }
    Ok(homes)
}
