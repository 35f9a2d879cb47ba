//! Emits integer arithmetic and addresses. Any value may be spilled, and then goes through a
//! scratch register.

use iced_x86::{MemoryOperand, Mnemonic, Mnemonic::*, Register};

use super::{Emitter, SCALARS, SCRATCH, assembler::Arg};
use crate::{
    ir::{Address, IntOp, Reg, Scalar},
    regalloc::Location,
};

const RAX: Arg = Arg::Reg(SCRATCH[0]);
const SPARE: Arg = Arg::Reg(SCRATCH[1]);
const RDX: Arg = Arg::Reg(Register::RDX);

impl Emitter {
    pub fn location(&self, reg: Reg) -> Arg {
        match self.allocation.location(reg).expect("a register that is used has a location") {
            Location::Register(register) => Arg::Reg(SCALARS[register]),
            Location::Slot(slot) => {
                Arg::Mem(MemoryOperand::with_base_displ(Register::RSP, 8 * slot as i64))
            }
        }
    }

    pub fn arg(&self, operand: Scalar) -> Arg {
        match operand {
            Scalar::Reg(reg) => self.location(reg),
            Scalar::Const(value) => Arg::Imm(value),
        }
    }

    pub fn memory(&mut self, address: Address) -> MemoryOperand {
        let base = self.in_register(self.location(address.base), SCRATCH[0]);
        let (index, scale) = address.index.map_or((Register::None, 1), |(index, scale)| {
            (self.in_register(self.location(index), SCRATCH[1]), scale)
        });
        MemoryOperand::new(base, index, scale, address.offset.into(), 1, false, Register::None)
    }

    pub fn in_register(&mut self, value: Arg, scratch: Register) -> Register {
        if let Arg::Reg(register) = value {
            return register;
        }
        self.asm.op(Mov, &[Arg::Reg(scratch), value]);
        scratch
    }

    /// The value as an operand that any instruction takes: a constant beyond 32 bits goes into a
    /// register, since only `mov` can hold it.
    pub fn encodable(&mut self, value: Arg) -> Arg {
        match value {
            Arg::Imm(constant) if i32::try_from(constant).is_err() => {
                Arg::Reg(self.in_register(value, SCRATCH[1]))
            }
            _ => value,
        }
    }

    pub fn copy(&mut self, to: Arg, from: Arg) {
        if to == from {
            return;
        }
        let from =
            if let Arg::Mem(_) = to { Arg::Reg(self.in_register(from, SCRATCH[0])) } else { from };
        self.asm.op(Mov, &[to, from]);
    }

    pub fn compute(&mut self, dst: Reg, op: IntOp, left: Scalar, right: Scalar) {
        let (dst, left, right) = (self.location(dst), self.arg(left), self.arg(right));
        match (op, right) {
            (IntOp::Add, Arg::Imm(0)) => self.copy(dst, left),
            (IntOp::Add, _) => self.add(dst, left, right),
            (IntOp::Sub, _) => self.two_address(Sub, dst, left, right),
            (IntOp::Mul | IntOp::Div | IntOp::Rem, Arg::Imm(power @ 1..))
                if power.count_ones() == 1 =>
            {
                let (mnemonic, right) = match op {
                    IntOp::Mul => (Shl, power.ilog2().into()),
                    IntOp::Div => (Shr, power.ilog2().into()),
                    _ => (And, power - 1),
                };
                self.two_address(mnemonic, dst, left, Arg::Imm(right));
            }
            (IntOp::Mul, _) => self.two_address(Imul, dst, left, right),
            (IntOp::Div, Arg::Imm(divisor)) => self.divide(dst, left, divisor, RAX),
            (IntOp::Rem, Arg::Imm(divisor)) => self.divide(dst, left, divisor, RDX),
            (IntOp::LowBits, Arg::Imm(count)) => {
                self.two_address(And, dst, left, Arg::Imm(i64::MAX >> (63 - count)))
            }
            (IntOp::Div | IntOp::Rem | IntOp::LowBits, _) => unreachable!("it takes a constant"),
            (IntOp::Min, _) => self.two_address(Cmovg, dst, left, right),
            (IntOp::Max, _) => self.two_address(Cmovl, dst, left, right),
        }
    }

    fn add(&mut self, dst: Arg, left: Arg, right: Arg) {
        let sum = match (dst, left, self.encodable(right)) {
            (Arg::Reg(_), Arg::Reg(base), Arg::Reg(index)) if dst != left => {
                MemoryOperand::with_base_index(base, index)
            }
            (Arg::Reg(_), Arg::Reg(base), Arg::Imm(offset)) if dst != left => {
                MemoryOperand::with_base_displ(base, offset)
            }
            (_, _, right) => return self.two_address(Add, dst, left, right),
        };
        self.asm.op(Lea, &[dst, Arg::Mem(sum)]);
    }

    /// `dst = left op right`, with an instruction that overwrites its first operand.
    fn two_address(&mut self, mnemonic: Mnemonic, dst: Arg, left: Arg, right: Arg) {
        let work = if matches!(dst, Arg::Reg(_)) && dst != right { dst } else { RAX };
        self.copy(work, left);
        match (mnemonic, self.encodable(right)) {
            (Imul, factor @ Arg::Imm(_)) => self.asm.op(Imul, &[work, work, factor]),
            (Cmovg | Cmovl, right) => {
                let right = Arg::Reg(self.in_register(right, SCRATCH[1]));
                self.asm.op(Cmp, &[work, right]);
                self.asm.op(mnemonic, &[work, right]);
            }
            (_, right) => self.asm.op(mnemonic, &[work, right]),
        }
        self.copy(dst, work);
    }

    /// `div` overwrites `rdx`, which belongs to the allocator, so that is saved around it.
    fn divide(&mut self, dst: Arg, dividend: Arg, divisor: i64, result: Arg) {
        self.copy(RAX, dividend);
        self.copy(SPARE, RDX);
        self.asm.op(Xor, &[RDX, RDX]);
        let divisor = self.asm.constant(&divisor.to_le_bytes());
        self.asm.op(Div, &[divisor]);
        self.copy(RAX, result);
        self.copy(RDX, SPARE);
        self.copy(dst, RAX);
    }
}
