//! Encodes AArch64 instructions, and resolves branches and a pool of constants.
//!
//! An opcode here is an instruction's 32-bit word with zeros in its operands' fields.

use crate::isa::Code;

/// How many bytes a conditional branch or a load from the pool can span.
pub(super) const NEAR: usize = 1 << 20;

pub(super) const ADD: u32 = 0x8b00_0000;
const ADD_IMMEDIATE: u32 = 0x9100_0000;
const SUB_IMMEDIATE: u32 = 0xd100_0000;
const MOVZ: u32 = 0xd280_0000;
const MOVN: u32 = 0x9280_0000;
const MOVK: u32 = 0xf280_0000;
const DUP_FROM_SCALAR: u32 = 0x4e08_0c00;
const LDR_LITERAL: u32 = 0x9c00_0000;
const B: u32 = 0x1400_0000;
const B_IF: u32 = 0x5400_0000;
const NOP: u32 = 0xd503_201f;
const RET: u32 = 0xd65f_03c0;

/// A scalar register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct X(pub u32);

/// A vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct V(pub u32);

/// Register 31 is the stack pointer as a base or beside an immediate. Elsewhere it reads as zero.
pub(super) const STACK: X = X(31);

/// Holds a value only within one short sequence of instructions, so the assembler may use it too.
pub(super) const TEMP: X = X(15);

#[derive(Clone, Copy)]
pub(super) enum Condition {
    NotEqual = 1,
    Less = 11,
    Greater = 12,
    LessOrEqual = 13,
}

/// A load, store or prefetch of a power of two of bytes.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// The instruction with an unscaled offset, with the register that it moves filled in.
    word: u32,
    pub bytes: u32,
}

impl Access {
    pub const PREFETCH: Self = Self { word: 0xf880_0000, bytes: 8 };

    pub fn scalar(register: X) -> Self {
        Self { word: 0xf840_0000 | register.0, bytes: 8 }
    }

    /// Loads the first bytes, and clears the others.
    pub fn vector(register: V, bytes: u32) -> Self {
        let size = if bytes == 16 { 1 << 23 } else { bytes.ilog2() << 30 };
        Self { word: 0x3c40_0000 | size | register.0, bytes }
    }

    /// The store that mirrors a load.
    pub fn stored(self) -> Self {
        Self { word: self.word & !(1 << 22), ..self }
    }

    pub fn reaches(self, offset: i64) -> bool {
        self.with_offset(offset).is_some()
    }

    fn with_offset(self, offset: i64) -> Option<u32> {
        let bytes = i64::from(self.bytes);
        if offset % bytes == 0 && (0..1 << 12).contains(&(offset / bytes)) {
            return Some(self.word | 1 << 24 | ((offset / bytes) as u32) << 10);
        }
        (-256..256).contains(&offset).then_some(self.word | (offset as u32 & 0x1ff) << 12)
    }
}

/// A forward jump whose target is not yet bound.
#[must_use]
pub(super) struct Jump {
    position: usize,
}

/// Positions count instructions.
pub(super) struct Assembler {
    words: Vec<u32>,
    /// The code may be longer than [`NEAR`], so it needs long branches and cannot use the pool.
    is_far: bool,
    /// Each constant is written twice, to fill a vector.
    pool: Vec<u64>,
    /// Where a constant is loaded, and which.
    pool_uses: Vec<(usize, usize)>,
}

impl Assembler {
    pub fn new(is_far: bool) -> Self {
        Self { words: Vec::new(), is_far, pool: Vec::new(), pool_uses: Vec::new() }
    }

    pub fn position(&self) -> usize {
        self.words.len()
    }

    /// Appends an instruction. The fields are Rd, Rn and Rm, as far as it has them.
    pub fn op<const N: usize>(&mut self, opcode: u32, fields: [u32; N]) {
        let placed = fields.into_iter().zip([0, 5, 16]).map(|(field, shift)| field << shift);
        self.words.push(placed.fold(opcode, |word, field| word | field));
    }

    /// Loads a constant: starts from all zeros or all ones, and sets the 16-bit pieces that differ.
    pub fn set(&mut self, to: X, value: i64) {
        let (opcode, blank) = if value < 0 { (MOVN, 0xffff) } else { (MOVZ, 0) };
        let pieces = (0..4).map(|place| (place << 21, (value >> (16 * place)) as u32 & 0xffff));
        let mut pieces = pieces.filter(|&(_, piece)| piece != blank);
        let (place, first) = pieces.next().unwrap_or((0, blank));
        self.op(opcode | place, [to.0, first ^ blank]);
        pieces.for_each(|(place, piece)| self.op(MOVK | place, [to.0, piece]));
    }

    /// The registers may be [`STACK`] if the addend is below 2^24.
    pub fn add(&mut self, to: X, mut from: X, addend: i64) {
        let Ok(size @ ..0x100_0000) = u32::try_from(addend.unsigned_abs()) else {
            self.set(TEMP, addend);
            return self.op(ADD, [to.0, from.0, TEMP.0]);
        };
        let opcode = if addend < 0 { SUB_IMMEDIATE } else { ADD_IMMEDIATE };
        let (high, low) = (size >> 12, size & 0xfff);
        if high > 0 {
            self.op(opcode | 1 << 22 | high << 10, [to.0, from.0]);
            from = to;
        }
        if low > 0 || from != to {
            self.op(opcode | low << 10, [to.0, from.0]);
        }
    }

    pub fn access(&mut self, access: Access, base: X, offset: i64) {
        if let Some(word) = access.with_offset(offset) {
            return self.op(word, [0, base.0]);
        }
        self.set(TEMP, offset);
        self.access_indexed(access, base, TEMP, 1);
    }

    /// The scale is 1, or the size of the access.
    pub fn access_indexed(&mut self, access: Access, base: X, index: X, scale: u32) {
        self.op(access.word | 0x20_6800 | u32::from(scale > 1) << 12, [0, base.0, index.0]);
    }

    /// Puts the bits in both halves of a vector.
    pub fn constant(&mut self, to: V, bits: u64) {
        if self.is_far {
            self.set(TEMP, bits.cast_signed());
            return self.op(DUP_FROM_SCALAR, [to.0, TEMP.0]);
        }
        let index = self.pool.iter().position(|&known| known == bits).unwrap_or_else(|| {
            self.pool.push(bits);
            self.pool.len() - 1
        });
        self.pool_uses.push((self.position(), index));
        self.op(LDR_LITERAL, [to.0]);
    }

    pub fn jump(&mut self) -> Jump {
        self.op(B, []);
        Jump { position: self.position() - 1 }
    }

    /// In far code, the opposite condition skips a jump that has a longer reach.
    pub fn jump_if(&mut self, condition: Condition) -> Jump {
        if self.is_far {
            self.op(B_IF, [condition as u32 ^ 1, 2]);
            return self.jump();
        }
        self.op(B_IF, [condition as u32]);
        Jump { position: self.position() - 1 }
    }

    /// Makes the next instruction the jump's target.
    pub fn bind(&mut self, jump: Jump) {
        self.patch(jump.position, self.position());
    }

    pub fn jump_back_if(&mut self, condition: Condition, target: usize) {
        let jump = self.jump_if(condition);
        self.patch(jump.position, target);
    }

    /// Fills in the offset of the branch or the load from the pool at `position`.
    fn patch(&mut self, position: usize, target: usize) {
        let (word, distance) = (&mut self.words[position], target.wrapping_sub(position) as u32);
        *word |= if *word == B { distance & 0x3ff_ffff } else { (distance & 0x7_ffff) << 5 };
    }

    pub fn ret(&mut self) {
        self.op(RET, []);
    }

    pub fn align(&mut self, bytes: usize) {
        self.words.resize(self.position().next_multiple_of(bytes / 4), NOP);
    }

    pub fn finish(mut self) -> Code {
        let text_len = 4 * self.position();
        if !self.pool.is_empty() {
            self.align(16);
        }
        for (position, index) in std::mem::take(&mut self.pool_uses) {
            self.patch(position, self.position() + 4 * index);
        }
        let text = self.words.iter().flat_map(|word| word.to_le_bytes());
        let pool = self.pool.iter().flat_map(|bits| [bits.to_le_bytes(); 2]).flatten();
        Code { bytes: text.chain(pool).collect(), text_len }
    }
}
