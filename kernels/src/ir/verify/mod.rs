//! Checks that a function keeps the IR's invariants, on which the register allocator and the back
//! ends rely without checking. Debug builds and tests run it on every function before encoding it.
//!
//! - **Definitions** ([`scopes`]). A register is defined before it is used, in the same block or
//!   one around it. A scalar is defined once.
//! - **Types** ([`types`]). A vector operation gets the element types that it takes, has a shape
//!   that the IR allows, and is among the back end's capabilities.
//! - **Loops** (here). A constant trip count is positive, steps are defined outside the loop, the
//!   body leaves the counter alone, and a vector that the loop updates keeps its type.
//! - **Masks** (here). Only the latest mask is used, since a back end may keep all in one register.
//!
//! It does not follow values. So it cannot tell whether an address is in bounds, or whether a
//! dynamic trip count is positive; running kernels between guard pages tests those.

mod contents;
mod error;
mod scopes;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use self::error::VerifyError;
use self::{
    contents::Contents,
    error::Fault,
    scopes::{Scopes, Updates},
    types::Signature,
};
use super::{AnyReg, Capabilities, Function, If, Loop, Op, Reg, Scalar, Stmt, Uses, Vreg};

/// Returns the first fault, in the order of the statements.
pub(crate) fn verify(function: &Function, capabilities: Capabilities) -> Result<(), VerifyError> {
    let (scopes, labels, counters) = (Scopes::new(function), Vec::new(), Vec::new());
    let mut verifier = Verifier { capabilities, scopes, labels, counters, mask: None };
    verifier.function(function).map_err(|fault| VerifyError { fault, labels: verifier.labels })
}

struct Verifier {
    capabilities: Capabilities,
    scopes: Scopes,
    /// Those of the open loops and branches. A fault leaves them in place, as its location.
    labels: Vec<&'static str>,
    /// Those of the open loops.
    counters: Vec<Reg>,
    /// The mask that was made last, if that is the same on every path to here.
    mask: Option<Vreg>,
}

impl Verifier {
    fn function(&mut self, function: &Function) -> Result<(), Fault> {
        function.all_parameters().try_for_each(|reg| self.scopes.define_scalar(reg))?;
        function.body.iter().try_for_each(|stmt| self.statement(stmt))?;
        function.result.iter().try_for_each(|result| self.uses(result))
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<(), Fault> {
        self.uses(stmt)?;
        match *stmt {
            Stmt::Compute { dst, op, right, .. } => {
                types::integer_operation(op, right)?;
                self.scopes.define_scalar(dst)
            }
            Stmt::Vector { dst, ty, op } => {
                let Signature { inputs, result } =
                    types::operation(dst, ty, op, self.capabilities)?;
                self.inputs(&inputs)?;
                if let Op::Mask(_) | Op::StaticMask(_) = op {
                    self.mask = Some(dst);
                }
                self.scopes.write_vector(dst, result)
            }
            Stmt::Store { value, to, portion } => {
                self.inputs(&types::store(value, to, portion, self.capabilities)?)
            }
            Stmt::Prefetch(address) => types::address(address),
            Stmt::Loop(ref looped) => self.looped(looped),
            Stmt::If(ref branch) => self.branch(branch),
            Stmt::Comment(_) => Ok(()),
        }
    }

    fn uses(&self, user: &impl Uses) -> Result<(), Fault> {
        let mut result = Ok(());
        user.for_each_use(&mut |reg| {
            result = result.and_then(|()| match reg {
                AnyReg::Scalar(reg) if self.counters.contains(&reg) => Err(Fault::CounterUsed(reg)),
                _ => self.scopes.check_visible(reg),
            });
        });
        result
    }

    fn inputs(&self, inputs: &[(Vreg, Contents)]) -> Result<(), Fault> {
        for &(value, expected) in inputs {
            let found = self.scopes.contents(value)?;
            if !expected.accepts(found) {
                return Err(Fault::Type { value, expected, found });
            }
            if matches!(found, Contents::Mask { .. }) && self.mask != Some(value) {
                return Err(Fault::StaleMask(value));
            }
        }
        Ok(())
    }

    fn looped(&mut self, looped: &Loop) -> Result<(), Fault> {
        self.labels.push(looped.label);
        if let Scalar::Const(trips @ ..=0) = looped.trips {
            return Err(Fault::TripCount(trips));
        }
        looped.inductions.iter().try_for_each(|induction| self.uses(&induction.step))?;
        // From the second trip on, a mask that the body makes has replaced the one before the loop.
        self.mask = self.mask.filter(|_| !makes_mask(&looped.body));
        self.counters.push(looped.counter);
        let variables = looped.inductions.iter().map(|induction| induction.reg);
        for (value, after) in self.block(variables.chain([looped.counter]), &looped.body)? {
            let before = self.scopes.contents(value)?;
            if !before.accepts(after) {
                return Err(Fault::LoopCarriedType { value, before, after });
            }
            self.scopes.write_vector(value, after)?;
        }
        self.counters.pop();
        self.labels.pop();
        Ok(())
    }

    fn branch(&mut self, branch: &If) -> Result<(), Fault> {
        self.labels.push(branch.label);
        let mask_before = self.mask;
        let then = self.block([], &branch.then)?;
        let mask_after_then = std::mem::replace(&mut self.mask, mask_before);
        let otherwise = self.block([], &branch.otherwise)?;
        self.mask = self.mask.filter(|_| self.mask == mask_after_then);

        let only_otherwise = otherwise.keys().filter(|value| !then.contains_key(value));
        for &value in then.keys().chain(only_otherwise) {
            let before = self.scopes.contents(value)?;
            let [left, right] = [&then, &otherwise].map(|arm| *arm.get(&value).unwrap_or(&before));
            // An epilogue converts its results in the last block of K only, so arms may disagree.
            self.scopes.write_vector(value, if left == right { left } else { Contents::Bits })?;
        }
        self.labels.pop();
        Ok(())
    }

    /// Checks a nested block, in which `variables` are defined, and returns what it does to the
    /// vectors from outside it.
    fn block(
        &mut self,
        variables: impl IntoIterator<Item = Reg>,
        block: &[Stmt],
    ) -> Result<Updates, Fault> {
        let scope = self.scopes.open();
        variables.into_iter().try_for_each(|reg| self.scopes.define_scalar(reg))?;
        block.iter().try_for_each(|stmt| self.statement(stmt))?;
        Ok(self.scopes.close(scope))
    }
}

fn makes_mask(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match stmt {
        Stmt::Vector { op, .. } => matches!(op, Op::Mask(_) | Op::StaticMask(_)),
        Stmt::Loop(looped) => makes_mask(&looped.body),
        Stmt::If(branch) => makes_mask(&branch.then) || makes_mask(&branch.otherwise),
        _ => false,
    })
}
