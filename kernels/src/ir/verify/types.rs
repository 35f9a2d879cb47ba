//! The typing rules: which forms of each operation exist, and what they take and give.
//!
//! A rule looks at one statement alone. The caller compares what it takes with what the registers
//! hold.

use super::{contents::Contents, error::Fault};
use crate::{
    ElementType::{F32, F64, I8, I16, I32, U8},
    ir::{
        Address, BinaryOp, Capabilities, IntOp, MacShape, Op, Portion, SEGMENT, Scalar, Source,
        Type, Vreg,
    },
};

/// Vector registers, each with what it must hold.
type Inputs = Vec<(Vreg, Contents)>;

pub(super) struct Signature {
    pub inputs: Inputs,
    pub result: Contents,
}

pub(super) fn operation(
    dst: Vreg,
    ty: Type,
    op: Op,
    capabilities: Capabilities,
) -> Result<Signature, Fault> {
    let mut rule = Rule { capabilities, inputs: Vec::new() };
    rule.width(ty)?;
    require(has_result_type(op, ty), Fault::ResultType(ty))?;
    rule.operation(dst, ty, op)?;
    let result = match op {
        Op::Zero => Contents::Bits,
        Op::Mask(_) | Op::StaticMask(_) => Contents::Mask { lane_bytes: ty.element.bytes() },
        Op::Narrow(_, to) => Contents::Elements(to),
        _ => Contents::of(ty.element),
    };
    Ok(Signature { inputs: rule.inputs, result })
}

pub(super) fn store(
    value: Vreg,
    to: Address,
    portion: Portion,
    capabilities: Capabilities,
) -> Result<Inputs, Fault> {
    let mut rule = Rule { capabilities, inputs: Vec::new() };
    match portion {
        Portion::Piece { bytes, index } => {
            let is_anywhere = index == 0 || bytes == SEGMENT;
            piece(bytes, index, if is_anywhere { capabilities.vector_bytes } else { SEGMENT })?;
            rule.take([value], Contents::Bits)?;
        }
        Portion::Masked { ty, mask } => {
            rule.width(ty)?;
            rule.mask(mask, ty)?;
            rule.take([value], Contents::of(ty.element))?;
        }
    }
    address(to).map(|()| rule.inputs)
}

pub(super) fn integer_operation(op: IntOp, right: Scalar) -> Result<(), Fault> {
    match op {
        IntOp::Div | IntOp::Rem => {
            require(matches!(right, Scalar::Const(1..)), Fault::Divisor(right))
        }
        IntOp::LowBits => require(matches!(right, Scalar::Const(1..=63)), Fault::BitCount(right)),
        _ => Ok(()),
    }
}

pub(super) fn address(address: Address) -> Result<(), Fault> {
    let scale = address.index.map_or(1, |(_, scale)| scale);
    require(matches!(scale, 1 | 2 | 4 | 8), Fault::AddressScale(scale))
}

/// Most arithmetic is on the types of sums. The narrower types are only moved, converted and added.
fn has_result_type(op: Op, Type { element, bytes }: Type) -> bool {
    match op {
        Op::Binary(BinaryOp::Div, ..) => matches!(element, F32 | F64),
        Op::Binary(BinaryOp::And | BinaryOp::Or, ..) | Op::Shift { .. } => element == U8,
        Op::Binary(BinaryOp::Add, ..) if element == U8 => true,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..) if element == I16 => true,
        Op::Splat(_) => matches!(element, F32 | F64 | I32 | U8),
        Op::SplatScalar(_) | Op::Mask(_) | Op::StaticMask(_) | Op::Binary(..) | Op::PairSum(..) => {
            matches!(element, F32 | F64 | I32)
        }
        Op::Product(mac, ..) | Op::MulAdd(mac, ..) => element == mac.sum,
        Op::Convert { from, .. } => from != element && from.bytes() <= element.bytes(),
        Op::Narrow(_, to) => element == I32 && matches!(to, I8 | I16),
        Op::WideningPairSum(_) => element == I32,
        Op::Concat(..) => bytes > SEGMENT,
        _ => true,
    }
}

/// Checks one statement's form, and collects its inputs.
struct Rule {
    capabilities: Capabilities,
    inputs: Inputs,
}

impl Rule {
    fn operation(&mut self, dst: Vreg, ty: Type, op: Op) -> Result<(), Fault> {
        let own = Contents::of(ty.element);
        match op {
            Op::Zero | Op::Splat(_) | Op::SplatScalar(_) => Ok(()),
            Op::Mask(count) => self.mask_count(ty, count),
            Op::StaticMask(bits) => {
                self.mask_count(ty, Scalar::Const((u16::BITS - bits.leading_zeros()).into()))
            }
            Op::Load { from, bytes } => piece(bytes, 0, ty.bytes).and(address(from)),
            Op::LoadMasked { from, mask } => self.mask(mask, ty).and(address(from)),
            Op::Insert { into, from, bytes, index } => {
                piece(bytes, index, if bytes == SEGMENT { ty.bytes } else { SEGMENT })?;
                self.take([into], own).and(address(from))
            }
            Op::Broadcast { from, bytes } => {
                let most = if let Source::Reg(_) = from { SEGMENT / 2 } else { ty.bytes };
                piece(bytes, 0, most).and(self.source(from, own))
            }
            Op::Concat(left, right) | Op::PairSum(left, right) | Op::Unzip(left, right) => {
                self.take([left, right], own)
            }
            Op::GatherHalves(value) => {
                let fault = Fault::Unsupported("gathering the halves of one segment");
                require(ty.bytes > SEGMENT, fault).and(self.take([value], own))
            }
            Op::UpperHalf(value) => {
                self.width(Type { bytes: 2 * ty.bytes, ..ty }).and(self.take([value], own))
            }
            Op::Zip { left, right, unit, .. } => {
                piece(unit, 0, SEGMENT / 2).and(self.take([left, right], own))
            }
            Op::Binary(_, left, right) => self.take([left], own).and(self.source(right, own)),
            Op::WideningPairSum(value) => self.take([value], Contents::Elements(I16)),
            Op::Shift { value, lane_bytes, count, .. } => {
                let exists = matches!(lane_bytes, 2 | 4) && (1..8 * lane_bytes).contains(&count);
                require(exists, Fault::Unsupported("such a shift")).and(self.take([value], own))
            }
            Op::Product(mac, left, right) => {
                require(mac.depth < 4, Fault::Unsupported("four products without a sum"))?;
                self.factors(mac, left, right)
            }
            Op::MulAdd(mac, left, right) => {
                require(mac.fused, Fault::Unsupported("a fused multiply-add"))?;
                self.take([dst], own).and(self.factors(mac, left, right))
            }
            Op::Convert { from, source } => self.source(source, Contents::Elements(from)),
            Op::Narrow(value, _) => self.take([value], own),
        }
    }

    fn take<const N: usize>(&mut self, values: [Vreg; N], expected: Contents) -> Result<(), Fault> {
        self.inputs.extend(values.map(|value| (value, expected)));
        Ok(())
    }

    fn source(&mut self, source: Source, expected: Contents) -> Result<(), Fault> {
        match source {
            Source::Reg(value) => self.take([value], expected),
            Source::Memory(from) => address(from),
            Source::Broadcast(from) => {
                let fault = Fault::Unsupported("a broadcast within an operation");
                require(self.capabilities.folds_broadcasts, fault).and(address(from))
            }
            Source::Lane(..) => Err(Fault::Unsupported("a lane as an input")),
        }
    }

    /// Only here may an input be a lane.
    fn factors(&mut self, mac: MacShape, left: Vreg, right: Source) -> Result<(), Fault> {
        self.take([left], Contents::Elements(mac.a))?;
        match right {
            Source::Lane(value, lane) if self.capabilities.multiplies_by_lane => {
                piece(mac.depth * mac.b.bytes(), lane, self.capabilities.vector_bytes)?;
                self.take([value], Contents::Elements(mac.b))
            }
            _ => self.source(right, Contents::Elements(mac.b)),
        }
    }

    fn mask(&mut self, mask: Vreg, ty: Type) -> Result<(), Fault> {
        self.take([mask], Contents::Mask { lane_bytes: ty.element.bytes() })
    }

    fn mask_count(&self, ty: Type, count: Scalar) -> Result<(), Fault> {
        require(self.capabilities.has_masks, Fault::Unsupported("a mask"))?;
        let Scalar::Const(count) = count else { return Ok(()) };
        require((1..=ty.lanes().into()).contains(&count), Fault::MaskCount { ty, count })
    }

    fn width(&self, ty: Type) -> Result<(), Fault> {
        let is_in_range = (SEGMENT..=self.capabilities.vector_bytes).contains(&ty.bytes);
        require(ty.bytes.is_power_of_two() && is_in_range, Fault::VectorWidth(ty))
    }
}

/// The `index`-th piece of a power of two of `bytes` must lie within the first `room` bytes.
fn piece(bytes: u32, index: u32, room: u32) -> Result<(), Fault> {
    require(bytes.is_power_of_two() && index < room / bytes, Fault::Piece { bytes, index })
}

fn require(holds: bool, fault: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault) }
}
