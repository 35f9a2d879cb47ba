//! Tracks which registers are visible at a statement, and what each vector holds there.
//!
//! Control flow is structured, so a definition dominates a use exactly if it comes earlier in the
//! same block or in one around it. Leaving a block undoes its writes, from a log.

use std::collections::BTreeMap;

use super::{contents::Contents, error::Fault};
use crate::ir::{AnyReg, Function, Reg, Vreg};

/// The vectors from outside a block that it writes, each with what it holds at the block's end.
pub(super) type Updates = BTreeMap<Vreg, Contents>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    /// A scalar always holds [`Contents::Bits`].
    Visible(Contents),
    OutOfScope,
}

pub(super) struct Scopes {
    scalars: Vec<State>,
    vectors: Vec<State>,
    /// Each write in the open blocks, with the state before it.
    log: Vec<(AnyReg, State)>,
}

/// An open block: where its writes start in the log.
pub(super) struct OpenScope(usize);

impl Scopes {
    pub fn new(function: &Function) -> Self {
        Self {
            scalars: vec![State::Undefined; function.scalar_count],
            vectors: vec![State::Undefined; function.vector_count],
            log: Vec::new(),
        }
    }

    pub fn check_visible(&self, reg: AnyReg) -> Result<(), Fault> {
        self.read(reg).map(drop)
    }

    pub fn contents(&self, value: Vreg) -> Result<Contents, Fault> {
        self.read(AnyReg::Vector(value))
    }

    pub fn define_scalar(&mut self, reg: Reg) -> Result<(), Fault> {
        match self.state(AnyReg::Scalar(reg))? {
            State::Undefined => self.write(AnyReg::Scalar(reg), Contents::Bits),
            _ => Err(Fault::Redefined(reg)),
        }
    }

    /// Defines a vector, or updates a visible one.
    pub fn write_vector(&mut self, value: Vreg, contents: Contents) -> Result<(), Fault> {
        self.write(AnyReg::Vector(value), contents)
    }

    pub fn open(&self) -> OpenScope {
        OpenScope(self.log.len())
    }

    /// Hides what the block defined. What it updated goes back to its earlier contents, since only
    /// the caller knows whether the block always runs.
    pub fn close(&mut self, OpenScope(start): OpenScope) -> Updates {
        let mut updates = Updates::new();
        for (reg, before) in self.log.split_off(start).into_iter().rev() {
            let restored = if before == State::Undefined { State::OutOfScope } else { before };
            let after = std::mem::replace(self.state_mut(reg), restored);
            if let (AnyReg::Vector(value), State::Visible(contents)) = (reg, after) {
                updates.entry(value).or_insert(contents);
            }
        }
        updates.retain(|value, _| self.vectors[value.0] != State::OutOfScope);
        updates
    }

    fn read(&self, reg: AnyReg) -> Result<Contents, Fault> {
        match self.state(reg)? {
            State::Undefined => Err(Fault::Undefined(reg)),
            State::Visible(contents) => Ok(contents),
            State::OutOfScope => Err(Fault::OutOfScope(reg)),
        }
    }

    fn write(&mut self, reg: AnyReg, contents: Contents) -> Result<(), Fault> {
        let before = self.state(reg)?;
        if before == State::OutOfScope {
            return Err(Fault::OutOfScope(reg));
        }
        self.log.push((reg, before));
        *self.state_mut(reg) = State::Visible(contents);
        Ok(())
    }

    fn state(&self, reg: AnyReg) -> Result<State, Fault> {
        let state = match reg {
            AnyReg::Scalar(reg) => self.scalars.get(reg.0),
            AnyReg::Vector(value) => self.vectors.get(value.0),
        };
        state.copied().ok_or(Fault::UnknownRegister(reg))
    }

    /// For a register that [`Self::state`] has accepted.
    fn state_mut(&mut self, reg: AnyReg) -> &mut State {
        match reg {
            AnyReg::Scalar(reg) => &mut self.scalars[reg.0],
            AnyReg::Vector(value) => &mut self.vectors[value.0],
        }
    }
}
