//! Enumerates the registers that a piece of IR reads, for liveness, dead code and the verifier.
//!
//! A multiply-add also reads its destination. That is not listed, since those callers count the
//! write at the same statement.

use super::{Address, Op, Portion, Reg, Scalar, Source, Stmt, Vreg};

/// A register of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AnyReg {
    Scalar(Reg),
    Vector(Vreg),
}

/// A piece of IR that reads registers.
pub(crate) trait Uses {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg));
}

impl Uses for Scalar {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg)) {
        if let Self::Reg(reg) = *self {
            visit(AnyReg::Scalar(reg));
        }
    }
}

impl Uses for Address {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg)) {
        visit(AnyReg::Scalar(self.base));
        self.index.inspect(|&(index, _)| visit(AnyReg::Scalar(index)));
    }
}

impl Uses for Source {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg)) {
        match *self {
            Self::Reg(value) | Self::Lane(value, _) => visit(AnyReg::Vector(value)),
            Self::Memory(address) | Self::Broadcast(address) => address.for_each_use(visit),
        }
    }
}

impl Uses for Op {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg)) {
        let (first, last) = match *self {
            Self::Zero | Self::Splat(_) | Self::StaticMask(_) => return,
            Self::SplatScalar(bits) => return visit(AnyReg::Scalar(bits)),
            Self::Mask(count) => return count.for_each_use(visit),
            Self::Load { from, .. } => (None, Source::Memory(from)),
            Self::LoadMasked { from, mask: value } | Self::Insert { into: value, from, .. } => {
                (Some(value), Source::Memory(from))
            }
            Self::Broadcast { from: source, .. } | Self::Convert { source, .. } => (None, source),
            Self::UpperHalf(value)
            | Self::GatherHalves(value)
            | Self::Narrow(value, _)
            | Self::WideningPairSum(value)
            | Self::Shift { value, .. } => (None, Source::Reg(value)),
            Self::Concat(left, right)
            | Self::PairSum(left, right)
            | Self::Unzip(left, right)
            | Self::Zip { left, right, .. } => (Some(left), Source::Reg(right)),
            Self::Binary(_, left, right)
            | Self::Product(_, left, right)
            | Self::MulAdd(_, left, right) => (Some(left), right),
        };
        first.inspect(|&value| visit(AnyReg::Vector(value)));
        last.for_each_use(visit);
    }
}

/// For a loop or a branch, only what is read before its body.
impl Uses for Stmt {
    fn for_each_use(&self, visit: &mut impl FnMut(AnyReg)) {
        match self {
            Self::Compute { left, right, .. } => {
                left.for_each_use(visit);
                right.for_each_use(visit);
            }
            Self::Vector { op, .. } => op.for_each_use(visit),
            Self::Store { value, to, portion } => {
                visit(AnyReg::Vector(*value));
                to.for_each_use(visit);
                if let Portion::Masked { mask, .. } = *portion {
                    visit(AnyReg::Vector(mask));
                }
            }
            Self::Prefetch(address) => address.for_each_use(visit),
            Self::Loop(looped) => {
                looped.trips.for_each_use(visit);
                looped.inductions.iter().for_each(|induction| induction.start.for_each_use(visit));
            }
            Self::If(branch) => visit(AnyReg::Scalar(branch.value)),
            Self::Comment(_) => {}
        }
    }
}
