//! Selects instructions for vector operations.
//!
//! The destination may be the register of an input that dies at this statement. Every vector is one
//! segment, so none is ever joined or halved.

use super::{
    Emitter, SCRATCH,
    assembler::{Access, V},
};
use crate::{
    ElementType::{self, Bf16, F16, F32, F64, I8, I16, I32, U8},
    ir::{Address, BinaryOp, MacShape, Op, Portion, SEGMENT, Scalar, Shift, Source, Type, Vreg},
};

/// For inputs from memory. The allocator does not get it.
const SPARE: V = V(0);

/// How many low registers are caller-saved: `v1` to `v7`. The next eight are callee-saved.
const FREE_LOW: u32 = 7;

/// A multiplication by a 16-bit lane can take that lane only from the registers below this.
const FIRST_HIGH: u32 = 16;

const ZERO: u32 = 0x6f00_e400;
const MOV: u32 = 0x4ea0_1c00;
const DUP: u32 = 0x4e00_0400;
const DUP_SCALAR: u32 = 0x4e00_0c00;
const LD1R: u32 = 0x4d40_c000;
const LD1_LANE: u32 = 0x0d40_0000;
const ST1_LANE: u32 = 0x0d00_0000;
const ZIP: [u32; 2] = [0x4e00_3800, 0x4e00_7800];
const UZP1_32: u32 = 0x4e80_1800;
const REV64_32: u32 = 0x4ea0_0800;

// Arithmetic, on `f32` and on `i32`. One more bit turns the former into `f64`.
const ADD: [u32; 2] = [0x4e20_d400, 0x4ea0_8400];
const SUB: [u32; 2] = [0x4ea0_d400, 0x6ea0_8400];
const MUL: [u32; 2] = [0x6e20_dc00, 0x4ea0_9c00];
const MIN: [u32; 2] = [0x4ea0_f400, 0x4ea0_6c00];
const MAX: [u32; 2] = [0x4e20_f400, 0x4ea0_6400];
const ADDP: [u32; 2] = [0x6e20_d400, 0x4ea0_bc00];
const FDIV: u32 = 0x6e20_fc00;
const DOUBLE: u32 = 1 << 22;

// On bytes, and on 16-bit lanes.
const AND: u32 = 0x4e20_1c00;
const ORR: u32 = MOV;
const EOR: u32 = 0x6e20_1c00;
const ADD_8: u32 = 0x4e20_8400;
const ADD_16: u32 = 0x4e60_8400;
const SUB_16: u32 = 0x6e60_8400;
const ADDP_16: u32 = 0x4e60_bc00;
/// Sets every byte to 128.
const MOVI_SIGNS: u32 = 0x4f04_e400;

// Shifts. One field holds both the lanes' size and the count.
const SHL: u32 = 0x4f00_5400;
const USHR: u32 = 0x6f00_0400;
const SSHR: u32 = 0x4f00_0400;

// Multiplications, by a vector and by a lane.
const FMUL: [u32; 2] = [MUL[0], 0x4f80_9000];
const FMLA: [u32; 2] = [0x4e20_cc00, 0x4f80_1000];
const SMLAL: [u32; 2] = [0x0e60_8000, 0x0f40_2000];
const SDOT: [u32; 2] = [0x4e80_9400, 0x4f80_e000];
/// Of the low and of the high halves, from bytes to 16 bits.
const SMULL: [u32; 2] = [0x0e20_c000, 0x4e20_c000];

// Conversions, named for the size of the lanes that they give.
const SXTL_16: u32 = 0x0f08_a400;
const UXTL_16: u32 = 0x2f08_a400;
const SXTL_32: u32 = 0x0f10_a400;
const SADDLP_32: u32 = 0x4e60_2800;
const SHLL_32: u32 = 0x2e61_3800;
const FCVTL_32: u32 = 0x0e21_7800;
const SCVTF_32: u32 = 0x4e21_d800;
const FCVTNS_32: u32 = 0x4e21_a800;
const SQXTN_16: u32 = 0x0e61_4800;
const SQXTN_8: u32 = 0x0e21_4800;

impl Emitter<'_> {
    /// Maps the allocator's numbers to registers. Accumulators are allocated first, and get the
    /// high registers. So inputs get the low ones, which every instruction can take a lane of.
    fn physical(&self, value: Vreg) -> V {
        let high = self.vector_count.saturating_sub(FREE_LOW).min(FIRST_HIGH);
        let number = self.allocation.vector(value) as u32;
        V(if number < high { FIRST_HIGH + number } else { 1 + number - high })
    }

    /// Those among `v8` to `v15` that are in use. The caller expects their low halves to be
    /// preserved.
    pub fn callee_saved_vectors(&self) -> impl Iterator<Item = V> {
        (FREE_LOW + 1..=self.vector_count.saturating_sub(FIRST_HIGH)).map(V)
    }

    pub fn vector(&mut self, dst: Vreg, ty: Type, op: Op) {
        let to = self.physical(dst);
        match op {
            Op::Zero => self.asm.op(ZERO, [to.0]),
            Op::Splat(bits) if ty.element == F64 => self.asm.constant(to, bits),
            Op::Splat(bits) => self.asm.constant(to, bits << 32 | bits),
            Op::SplatScalar(bits) => {
                let from = self.in_register(Scalar::Reg(bits), SCRATCH[1]);
                self.asm.op(DUP_SCALAR, [to.0, from.0, ty.element.bytes()]);
            }
            Op::Load { from, bytes } => self.access(Access::vector(to, bytes), from),
            Op::Insert { into, from, bytes, index } => {
                self.copy_vector(to, self.physical(into));
                self.move_lane(LD1_LANE, to, from, bytes, index);
            }
            Op::Broadcast { from, bytes } => self.broadcast(to, from, bytes),
            Op::Zip { left, right, unit, high } => {
                let opcode = ZIP[usize::from(high)] | unit.ilog2() << 22;
                self.binary(opcode, to, ty, left, Source::Reg(right));
            }
            Op::Unzip(left, right) => {
                self.chain(&[REV64_32], SPARE, self.physical(right));
                self.asm.op(UZP1_32, [to.0, self.physical(left).0, SPARE.0]);
            }
            Op::Binary(op, left, right) => {
                self.binary(arithmetic(op, ty.element), to, ty, left, right)
            }
            Op::Shift { value, direction, lane_bytes, count } => {
                self.chain(&[shift(direction, 8 * lane_bytes, count)], to, self.physical(value))
            }
            Op::WideningPairSum(value) => self.chain(&[SADDLP_32], to, self.physical(value)),
            Op::PairSum(left, right) => {
                self.binary(by_element(ty.element, ADDP), to, ty, left, Source::Reg(right))
            }
            Op::Product(mac, left, right) if mac.sum == I16 => self.pair_products(to, left, right),
            Op::Product(mac, left, right) => self.multiply(FMUL, mac, to, left, right),
            Op::MulAdd(mac, left, right) => self.multiply(multiply_add(mac), mac, to, left, right),
            Op::Convert { from, source } if from.bytes() == 1 && ty.element.bytes() == 1 => {
                self.flip_signs(to, source)
            }
            Op::Convert { from, source } => {
                let source = self.source(source, from, ty.lanes());
                self.chain(conversion(from, ty.element), to, source);
            }
            Op::Narrow(value, I8) => self.chain(&[SQXTN_16, SQXTN_8], to, self.physical(value)),
            Op::Narrow(value, _) => self.chain(&[SQXTN_16], to, self.physical(value)),
            Op::Mask(_)
            | Op::StaticMask(_)
            | Op::LoadMasked { .. }
            | Op::Concat(..)
            | Op::GatherHalves(_)
            | Op::UpperHalf(_) => {
                unreachable!("the capabilities rule out {op:?}")
            }
        }
    }

    pub fn store(&mut self, value: Vreg, to: Address, portion: Portion) {
        let value = self.physical(value);
        match portion {
            Portion::Piece { bytes, index: 0 } => {
                self.access(Access::vector(value, bytes).stored(), to)
            }
            Portion::Piece { bytes, index } => self.move_lane(ST1_LANE, value, to, bytes, index),
            Portion::Masked { .. } => unreachable!("the capabilities rule out masks"),
        }
    }

    fn source(&mut self, source: Source, element: ElementType, lanes: u32) -> V {
        match source {
            Source::Reg(value) => return self.physical(value),
            Source::Memory(from) => {
                self.access(Access::vector(SPARE, lanes * element.bytes()), from)
            }
            Source::Broadcast(_) | Source::Lane(..) => {
                self.broadcast(SPARE, source, element.bytes())
            }
        }
        SPARE
    }

    fn flip_signs(&mut self, to: V, source: Source) {
        let value = self.source(source, U8, SEGMENT);
        let signs = if value == SPARE { to } else { SPARE };
        self.asm.op(MOVI_SIGNS, [signs.0]);
        self.asm.op(EOR, [to.0, value.0, signs.0]);
    }

    fn pair_products(&mut self, to: V, left: Vreg, right: Source) {
        let Source::Reg(right) = right else { unreachable!("pairs take two registers") };
        let (left, right) = (self.physical(left), self.physical(right));
        self.asm.op(SMULL[0], [SPARE.0, left.0, right.0]);
        self.asm.op(SMULL[1], [to.0, left.0, right.0]);
        self.asm.op(ADDP_16, [to.0, SPARE.0, to.0]);
    }

    fn binary(&mut self, opcode: u32, to: V, ty: Type, left: Vreg, right: Source) {
        let right = self.source(right, ty.element, ty.lanes());
        self.asm.op(opcode, [to.0, self.physical(left).0, right.0]);
    }

    fn multiply(&mut self, opcodes: [u32; 2], mac: MacShape, to: V, left: Vreg, right: Source) {
        let double = if mac.sum == F64 { DOUBLE } else { 0 };
        let [by_vector, by_lane] = opcodes.map(|opcode| opcode | double);
        let Source::Lane(right, lane) = right else {
            return self.binary(by_vector, to, Type::holding(1, mac.sum), left, right);
        };
        let mut right = self.physical(right);
        if mac.b == I16 && right.0 >= FIRST_HIGH {
            self.copy_vector(SPARE, right);
            right = SPARE;
        }
        // The lane's index is encoded as that of its first 16-bit piece, whatever its size.
        let piece = lane * mac.depth * mac.b.bytes() / 2;
        let lane = (piece >> 2) << 11 | (piece & 3) << 20;
        self.asm.op(by_lane | lane, [to.0, self.physical(left).0, right.0]);
    }

    fn broadcast(&mut self, to: V, from: Source, bytes: u32) {
        match from {
            Source::Reg(value) => self.broadcast(to, Source::Lane(value, 0), bytes),
            Source::Lane(value, lane) => {
                self.asm.op(DUP, [to.0, self.physical(value).0, (2 * lane + 1) * bytes])
            }
            Source::Memory(from) if bytes == SEGMENT => {
                self.access(Access::vector(to, bytes), from)
            }
            Source::Memory(from) | Source::Broadcast(from) => {
                let from = self.pointer(from);
                self.asm.op(LD1R | bytes.ilog2() << 10, [to.0, from.0]);
            }
        }
    }

    fn move_lane(&mut self, opcode: u32, vector: V, address: Address, bytes: u32, index: u32) {
        let (size, start) = ([0, 0x4000, 0x8000, 0x8400][bytes.ilog2() as usize], index * bytes);
        let pointer = self.pointer(address);
        self.asm.op(opcode | size | (start >> 3) << 30 | (start & 7) << 10, [vector.0, pointer.0]);
    }

    fn copy_vector(&mut self, to: V, from: V) {
        if to != from {
            self.asm.op(MOV, [to.0, from.0, from.0]);
        }
    }

    /// Applies instructions of one input, each to the result of the one before.
    fn chain(&mut self, opcodes: &[u32], to: V, mut from: V) {
        for &opcode in opcodes {
            self.asm.op(opcode, [to.0, from.0]);
            from = to;
        }
    }
}

fn by_element(element: ElementType, [single, integer]: [u32; 2]) -> u32 {
    match element {
        F32 => single,
        F64 => single | DOUBLE,
        _ => integer,
    }
}

/// Only floats are divided.
fn arithmetic(op: BinaryOp, element: ElementType) -> u32 {
    let choices = match op {
        BinaryOp::And => return AND,
        BinaryOp::Or => return ORR,
        BinaryOp::Add if element == U8 => return ADD_8,
        BinaryOp::Add if element == I16 => return ADD_16,
        BinaryOp::Sub if element == I16 => return SUB_16,
        BinaryOp::Add => ADD,
        BinaryOp::Sub => SUB,
        BinaryOp::Mul => MUL,
        BinaryOp::Div => [FDIV; 2],
        BinaryOp::Min => MIN,
        BinaryOp::Max => MAX,
    };
    by_element(element, choices)
}

fn shift(direction: Shift, lane_bits: u32, count: u32) -> u32 {
    match direction {
        Shift::Left => SHL | (lane_bits + count) << 16,
        Shift::Right => USHR | (2 * lane_bits - count) << 16,
        Shift::RightSigned => SSHR | (2 * lane_bits - count) << 16,
    }
}

fn multiply_add(mac: MacShape) -> [u32; 2] {
    match mac.a {
        I8 => SDOT,
        I16 => SMLAL,
        _ => FMLA,
    }
}

fn conversion(from: ElementType, to: ElementType) -> &'static [u32] {
    match (from, to) {
        (I8, I16) => &[SXTL_16],
        (U8, I16) => &[UXTL_16],
        (I8, F32) => &[SXTL_16, SXTL_32, SCVTF_32],
        (U8, F32) => &[UXTL_16, SXTL_32, SCVTF_32],
        (Bf16, F32) => &[SHLL_32],
        (F16, F32) => &[FCVTL_32],
        (I32, F32) => &[SCVTF_32],
        (F32, I32) => &[FCVTNS_32],
        _ => unreachable!("no problem converts {from} to {to}"),
    }
}
