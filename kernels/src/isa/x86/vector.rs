//! Selects instructions for vector operations.
//!
//! The destination may be the register of an input that dies at this statement. So a sequence of
//! several instructions reads all its inputs before it writes the destination.

use iced_x86::{MemoryOperand, Mnemonic, Mnemonic::*, Register};

use super::{Emitter, SCRATCH, assembler::Arg};
use crate::{
    ElementType::{self, Bf16, F16, F32, F64, I8, I16, I32, U8},
    ir::{Address, BinaryOp, MacShape, Op, Portion, SEGMENT, Scalar, Shift, Source, Type, Vreg},
};

/// On AVX-512 the live mask is here, and the vector register that it was allocated is unused.
const MASK: Register = Register::K1;

/// The register that AVX-512 keeps from the allocator.
const SPARE: usize = 31;

/// Selects the pieces 0, 2, 1, 3.
const EVEN_THEN_ODD: Arg = Arg::Imm(0b11_01_10_00);

fn register(number: usize, bytes: u32) -> Arg {
    let first = match bytes {
        64 => Register::ZMM0,
        32 => Register::YMM0,
        _ => Register::XMM0,
    };
    Arg::Reg(first + number as u32)
}

impl Emitter {
    /// The value's register, under its name for this width.
    fn physical(&self, value: Vreg, bytes: u32) -> Arg {
        register(self.allocation.vector(value), bytes)
    }

    fn source(&mut self, source: Source, bytes: u32) -> Arg {
        match source {
            Source::Reg(value) => self.physical(value, bytes),
            Source::Memory(address) => Arg::Mem(self.memory(address)),
            Source::Broadcast(address) => {
                Arg::Mem(MemoryOperand { is_broadcast: true, ..self.memory(address) })
            }
            Source::Lane(..) => unreachable!("the capabilities rule out multiplying by lane"),
        }
    }

    pub fn vector(&mut self, dst: Vreg, ty: Type, op: Op) {
        let (to, narrow) = (self.physical(dst, ty.bytes), self.physical(dst, SEGMENT));
        match op {
            Op::Zero => self.asm.op(Vxorps, &[narrow; 3]),
            Op::Splat(bits) => {
                let bytes = ty.element.bytes().max(4);
                let constant = self.asm.constant(&bits.to_le_bytes()[..bytes as usize]);
                self.asm.op(self.broadcast(bytes, ty), &[to, constant]);
            }
            Op::SplatScalar(bits) => {
                let mut from = self.location(bits);
                if let Arg::Reg(_) = from {
                    self.asm.op(Vmovq, &[narrow, from]);
                    from = narrow;
                }
                self.asm.op(self.broadcast(ty.element.bytes(), ty), &[to, from]);
            }
            Op::Mask(count) => self.mask(to, ty, count),
            Op::StaticMask(bits) => self.static_mask(to, ty, bits),
            Op::Load { from, bytes } => self.load(dst, from, bytes),
            Op::LoadMasked { from, mask } => {
                let from = Arg::Mem(self.memory(from));
                self.masked_move(to, from, ty, mask);
            }
            Op::Insert { into, from, bytes, index } => {
                let (into, from) = (self.physical(into, ty.bytes), Arg::Mem(self.memory(from)));
                self.asm.op(self.insert(bytes), &[to, into, from, Arg::Imm(index.into())]);
            }
            Op::Broadcast { from, bytes } => {
                let from = self.source(from, SEGMENT);
                self.asm.op(self.broadcast(bytes, ty), &[to, from]);
            }
            Op::Concat(low, high) => {
                let (low, high) = (self.physical(low, ty.bytes), self.physical(high, ty.bytes / 2));
                self.asm.op(self.insert(ty.bytes / 2), &[to, low, high, Arg::Imm(1)]);
            }
            Op::UpperHalf(value) => {
                let value = self.physical(value, 2 * ty.bytes);
                self.asm.op(self.extract(ty.bytes), &[to, value, Arg::Imm(1)]);
            }
            Op::Zip { left, right, unit, high } => {
                self.binary(zip(unit, high), to, ty, left, Source::Reg(right));
            }
            Op::Unzip(left, right) => {
                let [left, right] = [left, right].map(|it| self.physical(it, ty.bytes));
                self.asm.op(Vshufps, &[to, left, right, EVEN_THEN_ODD]);
            }
            Op::GatherHalves(value) => self.gather_halves(to, ty, self.physical(value, ty.bytes)),
            Op::Binary(op, left, right) => {
                self.binary(self.arithmetic(op, ty.element), to, ty, left, right)
            }
            Op::Shift { value, direction, lane_bytes, count } => {
                let (value, count) = (self.physical(value, ty.bytes), Arg::Imm(count.into()));
                self.asm.op(shift(direction, lane_bytes), &[to, value, count]);
            }
            Op::Product(mac, left, right) => self.binary(multiply(mac), to, ty, left, right),
            Op::MulAdd(mac, left, right) => self.multiply_add(to, ty, mac, left, right),
            Op::WideningPairSum(value) => {
                let ones = self.asm.constant(&1_u16.to_le_bytes().repeat(ty.bytes as usize / 2));
                self.asm.op(Vpmaddwd, &[to, self.physical(value, ty.bytes), ones]);
            }
            Op::PairSum(left, right) => self.pair_sum(to, ty, left, right),
            Op::Convert { from, source } if from.bytes() == 1 && ty.element.bytes() == 1 => {
                self.flip_signs(to, ty, source)
            }
            Op::Convert { from, source } => self.convert(to, ty, from, source),
            Op::Narrow(value, element) => self.narrow(dst, ty, value, element),
        }
    }

    pub fn store(&mut self, value: Vreg, to: Address, portion: Portion) {
        let to = Arg::Mem(self.memory(to));
        let (bytes, index) = match portion {
            Portion::Masked { ty, mask } => {
                return self.masked_move(to, self.physical(value, ty.bytes), ty, mask);
            }
            Portion::Piece { bytes, index } => (bytes, index),
        };
        // A later segment is extracted from the narrowest register that has it.
        let reach = ((index + 1) * bytes).next_power_of_two();
        let (value, lane) = (self.physical(value, reach), Arg::Imm(index.into()));
        match (bytes, index) {
            (1, _) => self.asm.op(Vpextrb, &[to, value, lane]),
            (2, _) => self.asm.op(Vpextrw, &[to, value, lane]),
            (4, 1..) => self.asm.op(Vextractps, &[to, value, lane]),
            (SEGMENT, 1..) => self.asm.op(self.extract(SEGMENT), &[to, value, lane]),
            _ => self.asm.op(plain_move(bytes), &[to, value]),
        }
    }

    fn binary(&mut self, mnemonic: Mnemonic, to: Arg, ty: Type, left: Vreg, right: Source) {
        let right = self.source(right, ty.bytes);
        self.asm.op(mnemonic, &[to, self.physical(left, ty.bytes), right]);
    }

    /// The VEX forms of the integer dot products belong to another extension than their EVEX forms.
    fn multiply_add(&mut self, to: Arg, ty: Type, mac: MacShape, left: Vreg, right: Source) {
        let integer = if mac.a == U8 { Vpdpbusd } else { Vpdpwssd };
        let mnemonic = by_element(mac.sum, [Vfmadd231ps, Vfmadd231pd, integer]);
        let args = [to, self.physical(left, ty.bytes), self.source(right, ty.bytes)];
        if self.avx512 && mac.sum == I32 {
            self.asm.evex_op(mnemonic, &args);
        } else {
            self.asm.op(mnemonic, &args);
        }
    }

    fn load(&mut self, dst: Vreg, from: Address, bytes: u32) {
        let (to, from) = (self.physical(dst, bytes), Arg::Mem(self.memory(from)));
        if bytes >= 4 {
            return self.asm.op(plain_move(bytes), &[to, from]);
        }
        self.asm.op(Vxorps, &[to; 3]);
        self.asm.op(self.insert(bytes), &[to, to, from, Arg::Imm(0)]);
    }

    /// Loads the mask from a table, at an offset that depends on the count.
    fn mask(&mut self, to: Arg, ty: Type, count: Scalar) {
        let (mnemonic, to, table, start, stride) = if self.avx512 {
            let bits = (0..=16).flat_map(|count| (((1u32 << count) - 1) as u16).to_le_bytes());
            (Kmovw, Arg::Reg(MASK), bits.collect(), 0, 2)
        } else {
            (Vmovups, to, [[0xff; 32], [0; 32]].concat(), 32, -i64::from(ty.element.bytes()))
        };
        let [base, index] = SCRATCH;
        let table = self.asm.constant(&table);
        self.asm.op(Lea, &[Arg::Reg(base), table]);
        let entry = match self.arg(count) {
            Arg::Imm(count) => MemoryOperand::with_base_displ(base, start + count * stride),
            count => {
                self.asm.op(Imul, &[Arg::Reg(index), count, Arg::Imm(stride)]);
                MemoryOperand::with_base_index_scale_displ_size(base, index, 1, start, 1)
            }
        };
        self.asm.op(mnemonic, &[to, Arg::Mem(entry)]);
    }

    fn static_mask(&mut self, to: Arg, ty: Type, bits: u16) {
        let (mnemonic, to, bytes) = if self.avx512 {
            (Kmovw, Arg::Reg(MASK), bits.to_le_bytes().into())
        } else {
            let byte = |at: u32| if bits >> (at / ty.element.bytes()) & 1 == 1 { 0xff } else { 0 };
            (Vmovups, to, Vec::from_iter((0..ty.bytes).map(byte)))
        };
        let mask = self.asm.constant(&bytes);
        self.asm.op(mnemonic, &[to, mask]);
    }

    fn masked_move(&mut self, to: Arg, from: Arg, ty: Type, mask: Vreg) {
        let double = ty.element == F64;
        if self.avx512 {
            self.asm.masked_op(if double { Vmovupd } else { Vmovups }, MASK, &[to, from]);
        } else {
            let mnemonic = if double { Vmaskmovpd } else { Vmaskmovps };
            self.asm.op(mnemonic, &[to, self.physical(mask, ty.bytes), from]);
        }
    }

    /// Sums within segments, then brings the 64-bit pieces into order.
    fn pair_sum(&mut self, to: Arg, ty: Type, left: Vreg, right: Vreg) {
        let (left, right) = (self.physical(left, ty.bytes), self.physical(right, ty.bytes));
        let spare = register(SPARE, ty.bytes);
        if self.avx512 {
            let (shuffle, even, odd) =
                if ty.element == F64 { (Vshufpd, 0, 0xff) } else { (Vshufps, 0x88, 0xdd) };
            self.asm.op(shuffle, &[spare, left, right, Arg::Imm(even)]);
            self.asm.op(shuffle, &[to, left, right, Arg::Imm(odd)]);
            self.asm.op(self.arithmetic(BinaryOp::Add, ty.element), &[to, spare, to]);
        } else {
            self.asm.op(by_element(ty.element, [Vhaddps, Vhaddpd, Vphaddd]), &[to, left, right]);
        }
        if ty.bytes > SEGMENT {
            self.gather_halves(to, ty, to);
        }
    }

    fn gather_halves(&mut self, to: Arg, ty: Type, value: Arg) {
        if ty.bytes == 32 {
            return self.asm.op(Vpermpd, &[to, value, EVEN_THEN_ODD]);
        }
        let (spare, order) = (register(SPARE, ty.bytes), [0, 2, 4, 6, 1, 3, 5, 7]);
        let order = self.asm.constant(&order);
        self.asm.op(Vpmovzxbq, &[spare, order]);
        self.asm.op(Vpermpd, &[to, spare, value]);
    }

    fn convert(&mut self, to: Arg, ty: Type, from: ElementType, source: Source) {
        let source = self.source(source, ty.lanes() * from.bytes());
        let mnemonic = match (from, ty.element) {
            (I8, I16) => Vpmovsxbw,
            (U8, I16) => Vpmovzxbw,
            (I8, F32) => Vpmovsxbd,
            (U8, F32) => Vpmovzxbd,
            (Bf16, F32) => Vpmovzxwd,
            (F16, F32) => Vcvtph2ps,
            (I32, F32) => Vcvtdq2ps,
            (F32, I32) => Vcvtps2dq,
            _ => unreachable!("no problem converts {from} to {ty}"),
        };
        self.asm.op(mnemonic, &[to, source]);
        match (from, ty.element) {
            (I8 | U8, F32) => self.asm.op(Vcvtdq2ps, &[to, to]),
            (Bf16, F32) => self.asm.op(Vpslld, &[to, to, Arg::Imm(16)]),
            _ => {}
        }
    }

    fn flip_signs(&mut self, to: Arg, ty: Type, source: Source) {
        let mut value = self.source(source, ty.bytes);
        if let Arg::Mem(_) = value {
            self.asm.op(Vmovups, &[to, value]);
            value = to;
        }
        let signs = self.asm.constant(&[0x80].repeat(ty.bytes as usize));
        self.asm.op(if self.avx512 { Vpxord } else { Vpxor }, &[to, value, signs]);
    }

    fn narrow(&mut self, dst: Vreg, ty: Type, value: Vreg, element: ElementType) {
        let (wide, value) = (self.physical(dst, ty.bytes), self.physical(value, ty.bytes));
        let narrow = self.physical(dst, ty.lanes() * element.bytes());
        if self.avx512 {
            return self.asm.op(if element == I8 { Vpmovsdb } else { Vpmovsdw }, &[narrow, value]);
        }
        self.asm.op(Vpackssdw, &[wide, value, value]);
        if ty.bytes > SEGMENT {
            self.asm.op(Vpermq, &[wide, wide, EVEN_THEN_ODD]);
        }
        if element == I8 {
            self.asm.op(Vpacksswb, &[narrow; 3]);
        }
    }

    fn arithmetic(&self, op: BinaryOp, element: ElementType) -> Mnemonic {
        let choices = match op {
            BinaryOp::And => return if self.avx512 { Vpandd } else { Vpand },
            BinaryOp::Or => return if self.avx512 { Vpord } else { Vpor },
            BinaryOp::Add if element == U8 => return Vpaddb,
            BinaryOp::Add if element == I16 => return Vpaddw,
            BinaryOp::Sub if element == I16 => return Vpsubw,
            BinaryOp::Add => [Vaddps, Vaddpd, Vpaddd],
            BinaryOp::Sub => [Vsubps, Vsubpd, Vpsubd],
            BinaryOp::Mul => [Vmulps, Vmulpd, Vpmulld],
            BinaryOp::Div => [Vdivps, Vdivpd, INVALID],
            BinaryOp::Min => [Vminps, Vminpd, Vpminsd],
            BinaryOp::Max => [Vmaxps, Vmaxpd, Vpmaxsd],
        };
        by_element(element, choices)
    }

    fn broadcast(&self, bytes: u32, ty: Type) -> Mnemonic {
        match bytes {
            _ if bytes >= ty.bytes => Vmovups,
            1 => Vpbroadcastb,
            2 => Vpbroadcastw,
            4 => Vbroadcastss,
            // Bochs 2.7 reads 16 bytes for the EVEX form of `vmovddup`, where a CPU reads 8.
            8 if ty.bytes == SEGMENT && self.avx512 => Vpbroadcastq,
            8 if ty.bytes == SEGMENT => Vmovddup,
            8 => Vbroadcastsd,
            _ => self.by_segments(bytes, [Vbroadcastf128, Vbroadcastf32x4, Vbroadcastf32x8]),
        }
    }

    fn insert(&self, bytes: u32) -> Mnemonic {
        match bytes {
            1 => Vpinsrb,
            2 => Vpinsrw,
            4 => Vpinsrd,
            8 => Vpinsrq,
            _ => self.by_segments(bytes, [Vinsertf128, Vinsertf32x4, Vinsertf32x8]),
        }
    }

    fn extract(&self, bytes: u32) -> Mnemonic {
        self.by_segments(bytes, [Vextractf128, Vextractf32x4, Vextractf32x8])
    }

    /// Picks the mnemonic that moves one segment on AVX2, one on AVX-512, or two on AVX-512.
    fn by_segments(&self, bytes: u32, [avx2, one, two]: [Mnemonic; 3]) -> Mnemonic {
        match bytes {
            _ if !self.avx512 => avx2,
            SEGMENT => one,
            _ => two,
        }
    }
}

fn plain_move(bytes: u32) -> Mnemonic {
    match bytes {
        4 => Vmovss,
        8 => Vmovsd,
        _ => Vmovups,
    }
}

fn by_element(element: ElementType, [single, double, integer]: [Mnemonic; 3]) -> Mnemonic {
    match element {
        F32 => single,
        F64 => double,
        _ => integer,
    }
}

fn multiply(mac: MacShape) -> Mnemonic {
    by_element(mac.sum, [Vmulps, Vmulpd, if mac.a == U8 { Vpmaddubsw } else { Vpmaddwd }])
}

fn shift(direction: Shift, lane_bytes: u32) -> Mnemonic {
    let by_width = match direction {
        Shift::Left => [Vpsllw, Vpslld],
        Shift::Right => [Vpsrlw, Vpsrld],
        Shift::RightSigned => [Vpsraw, Vpsrad],
    };
    by_width[usize::from(lane_bytes == 4)]
}

fn zip(unit: u32, high: bool) -> Mnemonic {
    let halves = match unit {
        1 => [Vpunpcklbw, Vpunpckhbw],
        2 => [Vpunpcklwd, Vpunpckhwd],
        4 => [Vunpcklps, Vunpckhps],
        _ => [Vunpcklpd, Vunpckhpd],
    };
    halves[usize::from(high)]
}
