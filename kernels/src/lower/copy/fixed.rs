//! Copies a block of static size, in straight-line code.
//!
//! Elements that are adjacent in both source and destination form a *unit*. Large units move as
//! whole vectors. Small ones are transposed in registers, one 16-byte segment of each row at a
//! time, since x86's cheap shuffles do not cross segments.

use super::transfer::Transfer;
use crate::{
    ElementType,
    ir::{BinaryOp, Builder, Int, Op, SEGMENT, Source, Type, Vreg},
    lower::extent::Chunk,
};

/// Transposing more rows at once would run out of registers.
const ROW_LIMIT: u32 = 8;

/// Its dimensions are ordered so that the source is contiguous along the first, its *columns*.
pub(super) struct FixedCopy {
    transfer: Transfer,
    valid: [u32; 2],
    size: [u32; 2],
    /// The elements in a unit.
    unit: u32,
    /// The source is contiguous along neither dimension, so elements move one by one.
    is_scattered: bool,
}

impl FixedCopy {
    /// Beyond `valid`, and up to `size`, the destination gets zeros.
    pub fn new(mut transfer: Transfer, mut valid: [u32; 2], mut size: [u32; 2]) -> Self {
        // Columns must be contiguous in the source. If both dimensions are, the longer unit wins.
        let score = |dim: usize| {
            let is_readable = valid == [0, 0] || transfer.from.contiguous_len(dim) > 1;
            (is_readable, transfer.to.contiguous_len(dim).min(size[dim]))
        };
        if score(1) > score(0) {
            transfer = transfer.transposed();
            valid.reverse();
            size.reverse();
        }
        let is_scattered = valid != [0, 0] && transfer.from.contiguous_len(0) == 1;
        let unit = if is_scattered { 1 } else { transfer.to.contiguous_len(0).min(size[0]) };
        Self { transfer, valid, size, unit, is_scattered }
    }

    pub fn emit(&self, b: &mut Builder) {
        let [columns, rows] = self.size.map(Chunk::first);
        let adjacent_rows = self.transfer.to.dims[1].uniform_len(self.unit_bytes());
        let is_one_unit = self.unit == columns.len;
        let cannot_shuffle = self.is_scattered || adjacent_rows == 1 || self.valid == [0, 0];
        if self.unit_bytes() >= SEGMENT || is_one_unit || cannot_shuffle {
            return self.copy_straight(b, columns, rows);
        }
        let per_segment = SEGMENT / self.unit_bytes();
        for rows in rows.split(adjacent_rows) {
            for columns in columns.split(per_segment * self.unit) {
                if rows.len < per_segment
                    && rows.len.is_power_of_two()
                    && self.is_dense(b, columns, rows)
                {
                    self.copy_interleaved(b, columns, rows);
                } else if per_segment <= ROW_LIMIT {
                    self.copy_transposed(b, columns, rows);
                } else {
                    self.copy_straight(b, columns, rows);
                }
            }
        }
    }

    fn element(&self) -> ElementType {
        self.transfer.to.element
    }

    fn unit_bytes(&self) -> u32 {
        self.unit * self.element().bytes()
    }

    /// Moves unit after unit, without shuffles.
    fn copy_straight(&self, b: &mut Builder, columns: Chunk, rows: Chunk) {
        let lanes = self.transfer.vector_bytes / self.element().bytes();
        for row in rows.indices() {
            for mut left in columns.split(self.unit) {
                while left.len > 0 {
                    let len = 1 << left.len.min(lanes).ilog2();
                    let value = self.load(b, Chunk { len, ..left }, row);
                    self.store(b, value, [left.start, row], len);
                    left = Chunk { start: left.start + len, len: left.len - len };
                }
            }
        }
    }

    /// Whether, in the destination, these rows of one unit are followed at once by those of the
    /// next.
    fn is_dense(&self, b: &mut Builder, columns: Chunk, rows: Chunk) -> bool {
        let offset = |unit: Chunk| self.transfer.to.offset(b, [unit.start, 0]);
        let offsets: Vec<Int> = columns.split(self.unit).map(offset).collect();
        offsets.windows(2).all(|pair| pair[0] + rows.len * self.unit_bytes() == pair[1])
    }

    /// For so few rows that one segment of the destination holds several units of each, as when
    /// pairs of K are interleaved.
    fn copy_interleaved(&self, b: &mut Builder, columns: Chunk, rows: Chunk) {
        let loaded = rows.indices().map(|row| self.load(b, columns, row)).collect();
        let pieces = columns.split(SEGMENT / self.element().bytes() / rows.len);
        for (value, piece) in
            interleave(b, loaded, self.unit_bytes(), SEGMENT).into_iter().zip(pieces)
        {
            self.store(
                b,
                value,
                [piece.start, rows.start],
                piece.len.next_multiple_of(self.unit) * rows.len,
            );
        }
    }

    /// Transposes squares of units. Each further segment of a vector loads its rows straight from
    /// memory, so that one round of shuffles transposes several squares.
    fn copy_transposed(&self, b: &mut Builder, columns: Chunk, rows: Chunk) {
        let Transfer { from, scales, vector_bytes, .. } = self.transfer;
        let per_segment = SEGMENT / self.unit_bytes();
        let is_whole = columns.start + per_segment * self.unit <= self.valid[0];
        let is_plain = from.element == self.element() && scales.is_none() && is_whole;
        let segments = if is_plain { vector_bytes / SEGMENT } else { 1 };
        for group in rows.split(per_segment * segments) {
            let ty = Type::holding(group.len * self.unit, self.element());
            let stack = |first| {
                let rows = group.indices().skip(first).step_by(per_segment as usize);
                self.load_segments(b, columns, rows, ty)
            };
            let loaded = (0..per_segment as usize).map(stack).collect();
            let results = interleave(b, loaded, self.unit_bytes(), ty.bytes);
            for (value, unit) in results.into_iter().zip(columns.split(self.unit)) {
                self.store(b, value, [unit.start, group.start], group.len * self.unit);
            }
        }
    }

    /// A vector with one of these rows in each segment, and zeros for rows that are padding.
    fn load_segments(
        &self,
        b: &mut Builder,
        columns: Chunk,
        rows: impl Iterator<Item = u32>,
        ty: Type,
    ) -> Vreg {
        let mut rows = rows.filter(|&row| row < self.valid[1]);
        let Some(first) = rows.next() else { return b.vector(ty, Op::Zero) };
        let value = self.load(b, columns, first);
        (1..).zip(rows).fold(value, |into, (index, row)| {
            let from = self.transfer.from.address(b, [columns.start, row]);
            b.vector(ty, Op::Insert { into, from, bytes: SEGMENT, index })
        })
    }

    /// Part of one row, widened and scaled, with zeros for padding.
    fn load(&self, b: &mut Builder, columns: Chunk, row: u32) -> Vreg {
        let Transfer { from, scales, .. } = &self.transfer;
        let ty = Type::holding(columns.len, self.element());
        let count = columns.len.min(self.valid[0].saturating_sub(columns.start));
        if count == 0 || row >= self.valid[1] {
            return b.vector(ty, Op::Zero);
        }
        let address = from.address(b, [columns.start, row]);
        let value = b.read(address, from.element, count, ty);
        let value = b.in_register(ty, value);
        let Some(scales) = scales else { return value };
        let address = scales.address(b, [columns.start, row]);
        let factors = if scales.dims[0].is_zero() {
            Source::Reg(b.in_register(ty, Source::Broadcast(address)))
        } else {
            b.read(address, scales.element, count, ty)
        };
        b.vector(ty, Op::Binary(BinaryOp::Mul, value, factors))
    }

    fn store(&self, b: &mut Builder, value: Vreg, position: [u32; 2], count: u32) {
        let address = self.transfer.to.address(b, position);
        b.store_bytes(value, address, count * self.element().bytes());
    }
}

/// Transposes by perfect shuffles. Afterwards the segments hold the first unit of every row, then
/// the second, and so on. The number of rows is a power of two.
fn interleave(b: &mut Builder, mut rows: Vec<Vreg>, unit: u32, bytes: u32) -> Vec<Vreg> {
    let ty = Type { element: ElementType::U8, bytes };
    for _ in 0..rows.len().ilog2() {
        let (first, second) = rows.split_at(rows.len() / 2);
        let zip = |(&left, &right)| {
            [false, true].map(|high| b.vector(ty, Op::Zip { left, right, unit, high }))
        };
        rows = first.iter().zip(second).flat_map(zip).collect();
    }
    rows
}
