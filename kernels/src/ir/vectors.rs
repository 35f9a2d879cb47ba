//! Builds vector operations.
//!
//! Hardware loads and stores only powers of two of bytes, and a kernel must touch no byte outside
//! its operands. So an access of any other length is assembled here from several.

use std::ops::Range;

use super::{
    Address, BinaryOp, Builder, MacShape, Op, Portion, SEGMENT, Shift, Source, Stmt, Type, Vreg,
};
use crate::ElementType;

/// The narrowest vector of untyped bytes that holds so many.
fn raw(bytes: u32) -> Type {
    Type::holding(bytes, ElementType::U8)
}

impl Address {
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes.cast_signed(), ..self }
    }
}

/// How many of the first segments one access can move: a power of two of adjacent ones.
fn adjacent_segments(addresses: &[Address]) -> u32 {
    let are_adjacent = |pair: &&[Address]| pair[0].plus(SEGMENT) == pair[1];
    1 << (1 + addresses.windows(2).take_while(are_adjacent).count()).ilog2()
}

/// The binary digits of `total` as pieces, largest first: each one's length, and its start.
fn pieces(total: u32) -> impl Iterator<Item = (u32, u32)> {
    let sizes = (0..=total.ilog2()).rev().map(|bit| 1 << bit).filter(move |size| total & size != 0);
    sizes.map(move |size| (size, total & !(2 * size - 1)))
}

impl Builder {
    /// Defines a new vector.
    pub fn vector(&mut self, ty: Type, op: Op) -> Vreg {
        let dst = self.fresh_vector();
        self.update(dst, ty, op);
        dst
    }

    /// Overwrites an existing one.
    pub fn update(&mut self, dst: Vreg, ty: Type, op: Op) {
        self.push(Stmt::Vector { dst, ty, op });
    }

    /// A constant in every lane.
    pub fn splat(&mut self, ty: Type, value: f64) -> Vreg {
        let bits = match ty.element {
            ElementType::F64 => value.to_bits(),
            ElementType::F32 => (value as f32).to_bits().into(),
            _ => (value as i32).cast_unsigned().into(),
        };
        self.vector(ty, if bits == 0 { Op::Zero } else { Op::Splat(bits) })
    }

    pub fn binary(&mut self, ty: Type, op: BinaryOp, left: Vreg, right: Vreg) -> Vreg {
        self.vector(ty, Op::Binary(op, left, Source::Reg(right)))
    }

    /// An operation whose left input is a constant.
    pub fn with_constant(&mut self, ty: Type, op: BinaryOp, left: f64, right: Vreg) -> Vreg {
        let left = self.splat(ty, left);
        self.binary(ty, op, left, right)
    }

    /// So many untyped bytes that repeat the same 32 bits.
    pub fn pattern(&mut self, bytes: u32, bits: u32) -> Vreg {
        self.vector(raw(bytes), Op::Splat(bits.into()))
    }

    /// The products that a multiply-add would add.
    pub fn products(&mut self, ty: Type, mac: MacShape, left: Vreg, right: Source) -> Vreg {
        let Some(pairs) = mac.pairs() else {
            return self.vector(ty, Op::Product(mac, left, right));
        };
        let pairs = self.vector(Type { element: pairs.sum, ..ty }, Op::Product(pairs, left, right));
        self.vector(ty, Op::WideningPairSum(pairs))
    }

    /// Adds products to `sum`. Unless the shape is fused, that takes one more register.
    pub fn multiply_add(&mut self, sum: Vreg, ty: Type, mac: MacShape, left: Vreg, right: Source) {
        if mac.fused {
            return self.update(sum, ty, Op::MulAdd(mac, left, right));
        }
        let products = self.products(ty, mac, left, right);
        self.update(sum, ty, Op::Binary(BinaryOp::Add, sum, Source::Reg(products)));
    }

    /// Shifts each lane of `ty`, unless the count is 0. The result is untyped.
    pub fn shift(&mut self, ty: Type, value: Vreg, direction: Shift, count: u32) -> Vreg {
        let op = Op::Shift { value, direction, lane_bytes: ty.element.bytes(), count };
        if count == 0 { value } else { self.vector(ty.untyped(), op) }
    }

    /// Loads the source, unless it is a register already.
    pub fn in_register(&mut self, ty: Type, source: Source) -> Vreg {
        match source {
            Source::Reg(value) => value,
            Source::Lane(..) => unreachable!("only products take a lane"),
            Source::Memory(from) => self.vector(ty, Op::Load { from, bytes: ty.bytes }),
            Source::Broadcast(from) => {
                let (from, bytes) = (Source::Memory(from), ty.element.bytes().max(4));
                self.vector(ty, Op::Broadcast { from, bytes })
            }
        }
    }

    /// Reads exactly `count` elements into the first lanes of `ty`, and zeros into the others.
    pub fn read(&mut self, from: Address, element: ElementType, count: u32, ty: Type) -> Source {
        let source = if count == ty.lanes() {
            Source::Memory(from)
        } else {
            Source::Reg(self.load_bytes(from, count * element.bytes()))
        };
        self.converted(source, element, ty)
    }

    /// Reads only these lanes of the vector that starts at `from`, and zeros into the others. That
    /// takes a mask and its register, or else several loads and up to three registers.
    pub fn read_lanes(
        &mut self,
        from: Address,
        lanes: Range<u32>,
        ty: Type,
        masks: bool,
    ) -> Source {
        if lanes == (0..ty.lanes()) {
            return Source::Memory(from);
        }
        let [start, end] = [lanes.start, lanes.end].map(|lane| lane * ty.element.bytes());
        Source::Reg(if masks {
            let mask = self.vector(ty, Op::StaticMask(lanes.map(|lane| 1 << lane).sum()));
            self.vector(ty, Op::LoadMasked { from, mask })
        } else {
            self.load_span(from, start..end)
        })
    }

    /// As [`Self::read_lanes`], from every other 32-bit element. That takes one more register. The
    /// lanes are out of order until [`Self::sort_lanes`], which a sum of such vectors needs just once.
    ///
    /// The second load starts one element early, so that nothing past the last lane's is read.
    pub fn read_every_other(
        &mut self,
        from: Address,
        lanes: Range<u32>,
        ty: Type,
        masks: bool,
    ) -> Vreg {
        let count = ty.lanes();
        let [left, right] = [0, count - 1].map(|first| {
            let [start, end] =
                [2 * lanes.start, 2 * lanes.end - 1].map(|it| it.saturating_sub(first).min(count));
            if start == end {
                return self.vector(ty, Op::Zero);
            }
            let half =
                self.read_lanes(from.plus(first * ty.element.bytes()), start..end, ty, masks);
            self.in_register(ty, half)
        });
        self.vector(ty, Op::Unzip(left, right))
    }

    pub fn sort_lanes(&mut self, ty: Type, value: Vreg) -> Vreg {
        if ty.bytes > SEGMENT { self.vector(ty, Op::GatherHalves(value)) } else { value }
    }

    /// Reads these bytes into the same places of a vector. They are whole lanes.
    fn load_span(&mut self, from: Address, span: Range<u32>) -> Vreg {
        let half = span.end.next_power_of_two() / 2;
        if span.start == 0 {
            self.load_bytes(from, span.end)
        } else if span.end <= SEGMENT {
            let zero = self.vector(raw(SEGMENT), Op::Zero);
            span.step_by(4).fold(zero, |into, start| {
                let op = Op::Insert { into, from: from.plus(start), bytes: 4, index: start / 4 };
                self.vector(raw(SEGMENT), op)
            })
        } else {
            let high =
                self.load_span(from.plus(half), span.start.saturating_sub(half)..span.end - half);
            let low = match span.start < half {
                true => self.load_span(from, span.start..half),
                false => self.vector(raw(half), Op::Zero),
            };
            self.vector(raw(span.end), Op::Concat(low, high))
        }
    }

    pub fn converted(&mut self, source: Source, from: ElementType, ty: Type) -> Source {
        if from == ty.element {
            return source;
        }
        Source::Reg(self.vector(ty, Op::Convert { from, source }))
    }

    /// Reads exactly that many bytes. More than a segment takes a second register, unless it is a
    /// power of two.
    pub fn load_bytes(&mut self, from: Address, bytes: u32) -> Vreg {
        let first = 1 << bytes.ilog2();
        if first >= SEGMENT && first < bytes {
            let high = self.load_bytes(from.plus(first), bytes - first);
            let low = self.load_bytes(from, first);
            return self.vector(raw(bytes), Op::Concat(low, high));
        }
        let value = self.vector(raw(first), Op::Load { from, bytes: first });
        pieces(bytes).skip(1).fold(value, |into, (bytes, start)| {
            let op = Op::Insert { into, from: from.plus(start), bytes, index: start / bytes };
            self.vector(raw(SEGMENT), op)
        })
    }

    /// Loads the segments from the `first` on, each from its own address, and clears the others.
    /// It takes a single register.
    pub fn load_segments(&mut self, ty: Type, first: u32, from: &[Address]) -> Vreg {
        let at_once = if first == 0 { adjacent_segments(from) } else { 0 };
        let start = match at_once * SEGMENT {
            0 => self.vector(ty, Op::Zero),
            bytes => self.vector(raw(bytes), Op::Load { from: from[0], bytes }),
        };
        (first..).zip(from).skip(at_once as usize).fold(start, |into, (index, &from)| {
            self.vector(ty, Op::Insert { into, from, bytes: SEGMENT, index })
        })
    }

    /// Writes each segment of a vector to its own address.
    pub fn store_segments(&mut self, value: Vreg, to: &[Address]) {
        let at_once = adjacent_segments(to);
        self.store_bytes(value, to[0], at_once * SEGMENT);
        for (index, &to) in (0..).zip(to).skip(at_once as usize) {
            self.push(Stmt::Store { value, to, portion: Portion::Piece { bytes: SEGMENT, index } });
        }
    }

    /// Writes exactly the first bytes of a vector.
    pub fn store_bytes(&mut self, value: Vreg, to: Address, bytes: u32) {
        let first = 1 << bytes.ilog2();
        if first >= SEGMENT && first < bytes {
            self.store_bytes(value, to, first);
            let high = self.vector(raw(first), Op::UpperHalf(value));
            return self.store_bytes(high, to.plus(first), bytes - first);
        }
        for (bytes, start) in pieces(bytes) {
            let portion = Portion::Piece { bytes, index: start / bytes };
            self.push(Stmt::Store { value, to: to.plus(start), portion });
        }
    }

    pub fn store_masked(&mut self, value: Vreg, to: Address, ty: Type, mask: Vreg) {
        self.push(Stmt::Store { value, to, portion: Portion::Masked { ty, mask } });
    }

    /// Fills a vector with the first `bytes` of another.
    pub fn repeat_bytes(&mut self, value: Vreg, bytes: u32, ty: Type) -> Vreg {
        if bytes >= ty.bytes {
            value
        } else if bytes < SEGMENT {
            self.vector(ty, Op::Broadcast { from: Source::Reg(value), bytes })
        } else {
            let doubled = self.vector(raw(2 * bytes), Op::Concat(value, value));
            self.repeat_bytes(doubled, 2 * bytes, ty)
        }
    }

    pub fn prefetch(&mut self, address: Address) {
        self.push(Stmt::Prefetch(address));
    }
}
