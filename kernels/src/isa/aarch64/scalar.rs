//! Emits integer arithmetic and addresses. Any value may be spilled, and then goes through a
//! scratch register.

use super::{
    Emitter, SCALARS, SCRATCH,
    assembler::{ADD, Access, Condition, STACK, TEMP, X},
};
use crate::{
    ir::{Address, IntOp, Reg, Scalar},
    regalloc::Location,
};

const SUB: u32 = 0xcb00_0000;
const MUL: u32 = 0x9b00_7c00;
const MSUB: u32 = 0x9b00_8000;
const UDIV: u32 = 0x9ac0_0800;
const CSEL: u32 = 0x9a80_0000;
const MOV: u32 = 0xaa00_03e0;
const CMP: u32 = 0xeb00_001f;
const CMP_IMMEDIATE: u32 = 0xf100_001f;

/// The unsigned bitfield move, of which shifts and masks by a constant are aliases.
const UBFM: u32 = 0xd340_0000;

const ADDRESS: X = SCRATCH[0];

impl Emitter<'_> {
    fn location(&self, reg: Reg) -> Location {
        self.allocation.location(reg).expect("a register that is used has a location")
    }

    pub fn in_register(&mut self, value: Scalar, scratch: X) -> X {
        match value {
            Scalar::Const(constant) => self.asm.set(scratch, constant),
            Scalar::Reg(reg) => match self.location(reg) {
                Location::Register(register) => return X(SCALARS[register]),
                Location::Slot(slot) => {
                    self.asm.access(Access::scalar(scratch), STACK, 8 * slot as i64)
                }
            },
        }
        scratch
    }

    pub fn copy(&mut self, to: X, value: Scalar) {
        let from = self.in_register(value, to);
        if from != to {
            self.asm.op(MOV, [to.0, 0, from.0]);
        }
    }

    /// Has `write` compute `dst` into its register, or into a scratch register that is then
    /// spilled.
    pub fn define(&mut self, dst: Reg, write: impl FnOnce(&mut Self, X)) {
        let to = match self.location(dst) {
            Location::Register(register) => X(SCALARS[register]),
            Location::Slot(_) => SCRATCH[0],
        };
        write(self, to);
        self.spill(dst, to);
    }

    /// Stores `value` in the slot of `dst`, if that has one. Otherwise it is in place already.
    pub fn spill(&mut self, dst: Reg, value: X) {
        if let Location::Slot(slot) = self.location(dst) {
            self.asm.access(Access::scalar(value).stored(), STACK, 8 * slot as i64);
        }
    }

    pub fn compare(&mut self, value: Reg, bound: i64) {
        let value = self.in_register(Scalar::Reg(value), SCRATCH[0]);
        if let Ok(bound @ ..0x1000) = u32::try_from(bound) {
            return self.asm.op(CMP_IMMEDIATE | bound << 10, [0, value.0]);
        }
        self.asm.set(SCRATCH[1], bound);
        self.asm.op(CMP, [0, value.0, SCRATCH[1].0]);
    }

    pub fn compute(&mut self, dst: Reg, op: IntOp, left: Scalar, right: Scalar) {
        let left = self.in_register(left, SCRATCH[0]);
        self.define(dst, |this, to| match (op, right) {
            (IntOp::Add, Scalar::Const(addend)) => this.asm.add(to, left, addend),
            (IntOp::LowBits, Scalar::Const(count)) => {
                this.asm.op(UBFM | (count as u32 - 1) << 10, [to.0, left.0])
            }
            (IntOp::Mul | IntOp::Div | IntOp::Rem, Scalar::Const(power @ 2..))
                if power.count_ones() == 1 =>
            {
                let (rotation, last_bit) = match (op, power.ilog2()) {
                    (IntOp::Mul, bits) => (64 - bits, 63 - bits),
                    (IntOp::Div, bits) => (bits, 63),
                    (_, bits) => (0, bits - 1),
                };
                this.asm.op(UBFM | last_bit << 10, [to.0, left.0, rotation]);
            }
            _ => {
                let right = this.in_register(right, SCRATCH[1]);
                this.on_registers(op, [to.0, left.0, right.0]);
            }
        });
    }

    fn on_registers(&mut self, op: IntOp, fields @ [to, left, right]: [u32; 3]) {
        match op {
            IntOp::Add => self.asm.op(ADD, fields),
            IntOp::Sub => self.asm.op(SUB, fields),
            IntOp::Mul => self.asm.op(MUL, fields),
            IntOp::Div => self.asm.op(UDIV, fields),
            IntOp::Rem => {
                self.asm.op(UDIV, [TEMP.0, left, right]);
                self.asm.op(MSUB | left << 10, [to, TEMP.0, right]);
            }
            IntOp::LowBits => unreachable!("it takes a constant"),
            IntOp::Min | IntOp::Max => {
                let condition = if op == IntOp::Min { Condition::Less } else { Condition::Greater };
                self.asm.op(CMP, [0, left, right]);
                self.asm.op(CSEL | (condition as u32) << 12, fields);
            }
        }
    }

    /// Emits a load, store or prefetch. An instruction takes an index or an offset, but not both.
    pub fn access(&mut self, access: Access, address: Address) {
        if let (Some((index, scale)), 0) = (address.index, address.offset)
            && (scale == 1 || scale == access.bytes)
            && let (Location::Register(base), Location::Register(index)) =
                (self.location(address.base), self.location(index))
        {
            return self.asm.access_indexed(access, X(SCALARS[base]), X(SCALARS[index]), scale);
        }
        let (base, offset) = self.near(address, |offset| access.reaches(offset));
        self.asm.access(access, base, offset);
    }

    /// A register with the whole address, for the instructions that take no offset.
    pub fn pointer(&mut self, address: Address) -> X {
        self.near(address, |offset| offset == 0).0
    }

    /// The address as a register and an offset that the instruction can encode.
    fn near(&mut self, address: Address, reaches: impl Fn(i64) -> bool) -> (X, i64) {
        let offset = i64::from(address.offset);
        if let (Location::Register(base), None) = (self.location(address.base), address.index)
            && reaches(offset)
        {
            return (X(SCALARS[base]), offset);
        }
        if let Some(cached_address) = self.cached_address
            && (cached_address.base, cached_address.index) == (address.base, address.index)
            && reaches(offset - i64::from(cached_address.offset))
        {
            return (ADDRESS, offset - i64::from(cached_address.offset));
        }
        // Leaving the low twelve bits to the access lets one `add` take the others.
        let rest = [offset, offset & 0xfff].into_iter().find(|&rest| reaches(rest)).unwrap_or(0);
        self.cache_address(Address { offset: (offset - rest) as i32, ..address });
        (ADDRESS, rest)
    }

    fn cache_address(&mut self, address: Address) {
        let mut base = self.in_register(Scalar::Reg(address.base), ADDRESS);
        if let Some((index, scale)) = address.index {
            let index = self.in_register(Scalar::Reg(index), SCRATCH[1]);
            self.asm.op(ADD | scale.ilog2() << 10, [ADDRESS.0, base.0, index.0]);
            base = ADDRESS;
        }
        self.asm.add(ADDRESS, base, address.offset.into());
        self.cached_address = Some(address);
    }
}
