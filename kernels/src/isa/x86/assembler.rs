//! Encodes x86-64 instructions with `iced_x86`, and resolves jumps and a pool of constants.
//!
//! Callers give a mnemonic and operands, and get the shortest form that takes them. The pool
//! follows the code, and is addressed relative to `rip`, so nothing needs a relocation.

use std::sync::LazyLock;

use iced_x86::{
    Code as Opcode, Encoder, EncodingKind, Instruction, MemoryOperand, Mnemonic, OpCodeInfo,
    OpCodeOperandKind as Kind, OpKind, Register,
};

use crate::isa::Code;

/// The no-operations that Intel and AMD recommend, by length.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// The forms of each mnemonic, by its number, shortest first.
static FORMS: LazyLock<Vec<Vec<&OpCodeInfo>>> = LazyLock::new(|| {
    let usable = |opcode: &Opcode| {
        let (info, encoding) = (opcode.op_code(), opcode.encoding());
        let known =
            matches!(encoding, EncodingKind::Legacy | EncodingKind::VEX | EncodingKind::EVEX);
        known && info.is_instruction() && info.mode64()
    };
    let mut opcodes: Vec<Opcode> = Opcode::values().filter(usable).collect();
    opcodes.sort_by_key(|opcode| {
        let kinds = opcode.op_code().op_kinds();
        (opcode.encoding(), kinds.contains(&Kind::imm64), kinds.contains(&Kind::imm32sex64))
    });
    let mut forms = vec![Vec::new(); Mnemonic::values().len()];
    opcodes.iter().for_each(|opcode| forms[opcode.mnemonic() as usize].push(opcode.op_code()));
    forms
});

/// An operand. Scalar ones have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arg {
    Reg(Register),
    Mem(MemoryOperand),
    Imm(i64),
    /// An offset into the pool. It must be the last operand.
    Pooled(usize),
}

impl Arg {
    fn fits(self, kind: Kind, encoding: EncodingKind) -> bool {
        use Kind::*;
        match self {
            Self::Reg(reg) if reg.number() >= 16 && encoding != EncodingKind::EVEX => false,
            Self::Reg(reg) => match kind {
                r64_reg | r64_rm | r64_or_mem | r64_opcode => reg.is_gpr64(),
                xmm_reg | xmm_rm | xmm_vvvv | xmm_or_mem => reg.is_xmm(),
                ymm_reg | ymm_rm | ymm_vvvv | ymm_or_mem => reg.is_ymm(),
                zmm_reg | zmm_rm | zmm_vvvv | zmm_or_mem => reg.is_zmm(),
                k_reg => reg.is_k(),
                _ => false,
            },
            Self::Mem(_) | Self::Pooled(_) => match kind {
                mem | r64_or_mem | xmm_or_mem | ymm_or_mem | zmm_or_mem | k_or_mem => true,
                r32_or_mem => encoding != EncodingKind::Legacy,
                _ => false,
            },
            Self::Imm(value) => match kind {
                imm8 => u8::try_from(value).is_ok(),
                imm8sex64 => i8::try_from(value).is_ok(),
                imm32sex64 => i32::try_from(value).is_ok(),
                _ => kind == imm64,
            },
        }
    }

    fn write(self, instruction: &mut Instruction, position: u32, kind: Kind) {
        let memory = match self {
            Self::Reg(reg) => return instruction.set_op_register(position, reg),
            Self::Imm(value) => {
                instruction.set_op_kind(position, immediate_kind(kind));
                return instruction.set_immediate_i64(position, value);
            }
            Self::Mem(memory) => memory,
            Self::Pooled(_) => MemoryOperand::with_base(Register::RIP),
        };
        instruction.set_op_kind(position, OpKind::Memory);
        instruction.set_memory_base(memory.base);
        instruction.set_memory_index(memory.index);
        instruction.set_memory_index_scale(memory.scale);
        instruction.set_memory_displacement64(memory.displacement.cast_unsigned());
        instruction.set_memory_displ_size(u32::from(memory.displacement != 0));
        instruction.set_is_broadcast(memory.is_broadcast);
    }
}

fn immediate_kind(kind: Kind) -> OpKind {
    match kind {
        Kind::imm8 => OpKind::Immediate8,
        Kind::imm8sex64 => OpKind::Immediate8to64,
        Kind::imm32sex64 => OpKind::Immediate32to64,
        _ => OpKind::Immediate64,
    }
}

/// A forward jump whose target is not yet bound.
#[must_use]
pub(super) struct Jump {
    end: usize,
}

pub(super) struct Assembler {
    encoder: Encoder,
    len: usize,
    pool: Vec<u8>,
    /// Displacements to patch: where the instruction ends, and its target in the code or the pool.
    jumps: Vec<(usize, usize)>,
    pool_uses: Vec<(usize, usize)>,
}

impl Assembler {
    pub fn new() -> Self {
        let encoder = Encoder::new(64);
        Self { encoder, len: 0, pool: Vec::new(), jumps: Vec::new(), pool_uses: Vec::new() }
    }

    pub fn position(&self) -> usize {
        self.len
    }

    pub fn op(&mut self, mnemonic: Mnemonic, args: &[Arg]) {
        self.encode(&select(mnemonic, args, false));
        if let Some(&Arg::Pooled(offset)) = args.last() {
            self.pool_uses.push((self.len, offset));
        }
    }

    /// An instruction in its AVX-512 form, even where a shorter one takes the same operands.
    pub fn evex_op(&mut self, mnemonic: Mnemonic, args: &[Arg]) {
        self.encode(&select(mnemonic, args, true));
    }

    /// An AVX-512 instruction under the mask register. A register result is zero elsewhere.
    pub fn masked_op(&mut self, mnemonic: Mnemonic, mask: Register, args: &[Arg]) {
        let mut instruction = select(mnemonic, args, true);
        instruction.set_op_mask(mask);
        instruction.set_zeroing_masking(instruction.op0_kind() == OpKind::Register);
        self.encode(&instruction);
    }

    /// A memory operand that holds these bytes. Equal constants share their place.
    pub fn constant(&mut self, bytes: &[u8]) -> Arg {
        let size = bytes.len().next_power_of_two();
        let known = self.pool.chunks(size).position(|chunk| chunk.starts_with(bytes));
        Arg::Pooled(known.map(|index| index * size).unwrap_or_else(|| {
            self.pool.resize(self.pool.len().next_multiple_of(size), 0);
            self.pool.extend(bytes);
            self.pool.len() - bytes.len()
        }))
    }

    /// `opcode` has a 32-bit displacement.
    pub fn jump_forward(&mut self, opcode: Opcode) -> Jump {
        self.jump_to(opcode, self.len);
        Jump { end: self.len }
    }

    /// Makes the next instruction the jump's target.
    pub fn bind(&mut self, jump: Jump) {
        self.jumps.push((jump.end, self.len));
    }

    pub fn jump_back_unless_zero(&mut self, target: usize) {
        let near = self.len + 2 - target <= 128;
        self.jump_to(if near { Opcode::Jne_rel8_64 } else { Opcode::Jne_rel32_64 }, target);
    }

    fn jump_to(&mut self, opcode: Opcode, target: usize) {
        self.encode(
            &Instruction::with_branch(opcode, target as u64).expect("the opcode is a jump"),
        );
    }

    pub fn ret(&mut self) {
        self.encode(&Instruction::with(Opcode::Retnq));
    }

    pub fn align(&mut self, bytes: usize) {
        while !self.len.is_multiple_of(bytes) {
            let nop = NOPS[(bytes - self.len % bytes).min(NOPS.len()) - 1];
            nop.iter().for_each(|&byte| self.encoder.write_u8(byte));
            self.len += nop.len();
        }
    }

    pub fn finish(mut self) -> Code {
        let mut bytes = self.encoder.take_buffer();
        if !self.pool.is_empty() {
            bytes.resize(self.len.next_multiple_of(64), 0xcc);
        }
        let pool_start = bytes.len();
        bytes.extend(self.pool);
        let pool_uses = self.pool_uses.into_iter().map(|(end, offset)| (end, pool_start + offset));
        for (end, target) in self.jumps.into_iter().chain(pool_uses) {
            bytes[end - 4..end].copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        Code { bytes, text_len: self.len }
    }

    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.len as u64);
        self.len += encoded.expect("the operands fit the selected form");
    }
}

/// The shortest form of a mnemonic that takes these operands.
fn select(mnemonic: Mnemonic, args: &[Arg], is_evex: bool) -> Instruction {
    let broadcasts = args.iter().any(|arg| matches!(arg, Arg::Mem(memory) if memory.is_broadcast));
    let takes_them = |form: &&&OpCodeInfo| {
        let (kinds, encoding) = (form.op_kinds(), form.encoding());
        (encoding == EncodingKind::EVEX || !(is_evex || broadcasts))
            && kinds.len() == args.len()
            && args.iter().zip(kinds).all(|(arg, &kind)| arg.fits(kind, encoding))
    };
    let Some(form) = FORMS[mnemonic as usize].iter().find(takes_them) else {
        unreachable!("{mnemonic:?} has no form for {args:?}");
    };
    let mut instruction = Instruction::with(Opcode::Nopd);
    instruction.set_code(form.code());
    for (position, (arg, &kind)) in (0..).zip(args.iter().zip(form.op_kinds())) {
        arg.write(&mut instruction, position, kind);
    }
    if is_misread_by_bochs(&instruction) {
        instruction.set_memory_displ_size(8);
    }
    instruction
}

/// Bochs 2.7, which tests the AVX-512 kernels, doubles the short displacement of this form;
/// Intel's manual scales it by 1. A long displacement means the same to both.
fn is_misread_by_bochs(instruction: &Instruction) -> bool {
    (instruction.encoding(), instruction.mnemonic()) == (EncodingKind::EVEX, Mnemonic::Vpinsrb)
}
