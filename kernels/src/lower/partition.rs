//! Partitions M or N into parts, cache blocks and register tiles, and emits the loops over them.
//!
//! Parts and blocks are ranges of tile indices, not of elements. So a tile's size never depends on
//! them, and only the last tile of the whole dimension can be partial.

use super::{
    arguments::Arguments,
    extent::{Extent, for_pieces, with_remainder},
    view::View,
    wrap::Wrap,
};
use crate::{
    Remainder,
    ir::{Builder, Int},
    plan::{AxisPlan, Plan, Side},
};

/// The indices from `first` up to, but without, `end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct IndexRange {
    pub first: Int,
    pub end: Int,
}

impl IndexRange {
    /// One of several near-equal parts of `0..count`.
    fn part(b: &mut Builder, count: Int, part: Int, parts: u32) -> Self {
        let [first, end] = [part, part + 1].map(|edge| {
            let scaled = b.mul(count, edge);
            b.div(scaled, parts)
        });
        Self { first, end }
    }

    pub fn len(self, b: &mut Builder) -> Int {
        b.sub(self.end, self.first)
    }
}

/// What one part of a call computes.
pub(super) struct Part {
    /// Its tiles along M and N.
    pub ranges: [IndexRange; 2],
    pub members: IndexRange,
}

impl Part {
    /// Its number is a mixed-radix index over the parts of M, N and the batch, below their count.
    pub fn new(
        b: &mut Builder,
        number: Int,
        partitions: &[Partition; 2],
        plan: &Plan,
        arguments: &Arguments,
    ) -> Self {
        let mut left = number;
        let mut cut = |b: &mut Builder, count: Int, parts: u32| {
            let index = b.rem(left, parts);
            left = b.div(left, parts);
            IndexRange::part(b, count, index, parts)
        };
        let ranges = partitions.map(|partition| {
            let count = partition.tile_count(b);
            cut(b, count, partition.axis.parts)
        });
        Self { ranges, members: cut(b, arguments.batch(), plan.parts_batch) }
    }
}

/// MR rows or NR columns, or fewer at the end of the dimension.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub index: Int,
    pub start: Int,
    /// Its rows or columns come in strips of so many adjacent ones, and it has every `pitch`-th
    /// strip. Both are 1 unless they are dealt cyclically.
    pub strip: u32,
    pub pitch: u32,
    /// If it ends a row that is peeled to alignment.
    pub wrap: Option<Wrap>,
    pub extent: Extent,
}

impl Tile {
    /// One whose rows or columns are adjacent.
    fn contiguous(index: Int, start: Int, extent: Extent) -> Self {
        Self { index, start, strip: 1, pitch: 1, wrap: None, extent }
    }

    /// A view whose dimension `dim` goes over this tile's rows or columns.
    pub fn select(self, b: &mut Builder, view: View, dim: usize) -> View {
        view.moved(b, dim, self.start).strided(dim, self.strip, self.pitch)
    }
}

/// The stretch of a tile that one microkernel body computes. A whole tile is one subtile, and a
/// remainder may be several. Elements beyond the valid ones are padding, or masked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subtile {
    pub tile: Tile,
    /// From the start of the tile.
    pub offset: Int,
    pub extent: Extent,
    pub is_masked: bool,
}

impl Subtile {
    /// A whole tile that belongs to no loop over tiles.
    pub fn at(start: Int, size: u32) -> Self {
        let extent = Extent::exact(size);
        let tile = Tile::contiguous(Int::ZERO, start, extent);
        Self { tile, offset: Int::ZERO, extent, is_masked: false }
    }

    pub fn start(&self, b: &mut Builder) -> Int {
        b.add(self.tile.start, self.offset)
    }
}

/// The plan for M or N, with the dimension's size as a value of the IR.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub side: Side,
    pub axis: AxisPlan,
    pub size: Int,
}

impl Partition {
    /// For M and N of static sizes.
    pub fn of_static(axes: [AxisPlan; 2]) -> [Self; 2] {
        Side::BOTH.map(|side| Self {
            side,
            axis: axes[side],
            size: axes[side].size.largest().into(),
        })
    }

    /// The elements that a range of tiles covers.
    pub fn span(&self, b: &mut Builder, tiles: IndexRange) -> IndexRange {
        let (larger, small) = self.axis.tile_sizes();
        let [first, end] = [tiles.first, tiles.end].map(|tile| {
            let grown = if larger > 0 { b.min(tile, larger.into()) } else { Int::ZERO };
            b.add(tile * small, grown * self.axis.per_vector)
        });
        IndexRange {
            first,
            end: if self.axis.has_remainder() { b.min(end, self.size) } else { end },
        }
    }

    pub fn tile_count(&self, b: &mut Builder) -> Int {
        b.div_ceil(self.size, self.axis.tile)
    }

    pub fn for_each_block(
        &self,
        b: &mut Builder,
        range: IndexRange,
        mut body: impl FnMut(&mut Builder, IndexRange),
    ) {
        let Some(block) = self.axis.block else { return body(b, range) };
        let len = range.len(b);
        let blocks = b.div_ceil(len, block);
        b.for_range(["blocks of M", "blocks of N"][self.side], Int::ZERO, blocks, |b, index| {
            let first = b.add(range.first, index * block);
            let end = b.min(first + block, range.end);
            body(b, IndexRange { first, end });
        });
    }

    /// Emits a loop for each size of tile in the range, which starts within the dimension.
    pub fn for_each_tile(
        &self,
        b: &mut Builder,
        range: IndexRange,
        mut body: impl FnMut(&mut Builder, Tile),
    ) {
        let tile = self.axis.tile;
        let mut for_each_in_run = |b: &mut Builder, run: IndexRange, start: u32, size: u32| {
            let (first, end) = (b.max(range.first, run.first), b.min(range.end, run.end));
            let dealt =
                self.axis.cyclic_strip.and_then(|strip| Some((strip, run.len(b).constant()?)));
            let (step, strip, pitch) =
                dealt.map_or((size, 1, 1), |(strip, count)| (strip, strip, count as u32));
            b.for_range(["tiles of M", "tiles of N"][self.side], first, end, |b, index| {
                let start = b.sub(index, run.first) * step + start;
                body(
                    b,
                    Tile { index, start, strip, pitch, wrap: None, extent: Extent::exact(size) },
                );
            });
        };
        if let Some(runs) = self.axis.balanced_runs() {
            let (mut first, mut start) = (0, 0);
            for (count, size) in runs.into_iter().filter(|&(count, _)| count > 0) {
                let run = IndexRange { first: first.into(), end: (first + count).into() };
                for_each_in_run(b, run, start, size);
                (first, start) = (first + count, start + count * size);
            }
            return;
        }
        let whole = b.div(self.size, tile);
        for_each_in_run(b, IndexRange { first: Int::ZERO, end: whole }, 0, tile);
        let reaches_rest = b.sub(range.end, whole);
        b.when(["last tile of M", "last tile of N"][self.side], reaches_rest, |b| {
            with_remainder(b, self.size, tile, |b, valid| {
                body(b, Tile::contiguous(whole, whole * tile, Extent { valid, size: tile }));
            });
        });
    }

    /// The loops over the tiles in the range and over their subtiles.
    pub fn for_each_tile_and_subtile(
        &self,
        b: &mut Builder,
        range: IndexRange,
        body: &mut dyn FnMut(&mut Builder, Subtile),
    ) {
        self.for_each_tile(b, range, |b, tile| self.for_each_subtile(b, tile, &mut *body));
    }

    /// Cuts a partial tile into subtiles of static size, as the remainder's knob says.
    pub fn for_each_subtile(
        &self,
        b: &mut Builder,
        tile: Tile,
        mut body: impl FnMut(&mut Builder, Subtile),
    ) {
        let whole = Subtile { tile, offset: Int::ZERO, extent: tile.extent, is_masked: false };
        let exact = |offset, size| Subtile { offset, extent: Extent::exact(size), ..whole };
        let (valid, per_vector) = (tile.extent.valid, self.axis.per_vector);
        match (self.axis.remainder, tile.extent.fixed()) {
            _ if tile.extent.is_exact() => body(b, whole),
            (Remainder::Pad, _) => body(b, whole),
            (Remainder::Scalarize, _) => {
                let label = ["single rows", "single columns"][self.side];
                b.for_range(label, Int::ZERO, valid, |b, offset| body(b, exact(offset, 1)));
            }
            (Remainder::Mask, _) => {
                let vectors = b.div_ceil(valid, per_vector);
                b.switch("vectors in the rest", vectors, |b, vectors| {
                    let size = vectors * per_vector;
                    let valid = b.assume(valid, i64::from(size - per_vector + 1)..=size.into());
                    body(b, Subtile { extent: Extent { valid, size }, is_masked: true, ..whole });
                });
            }
            // What is left is peeling: one body if the size is static, else whole vectors and
            // pieces.
            (_, Some(valid)) => body(b, exact(Int::ZERO, valid)),
            (_, None) => {
                let vectors = b.div(valid, per_vector);
                b.switch("size of the rest", vectors, |b, vectors| {
                    if vectors > 0 {
                        body(b, exact(Int::ZERO, vectors * per_vector));
                    }
                });
                let left = b.rem(valid, per_vector);
                for_pieces(b, left, |b, start, len| {
                    let offset = b.add(vectors * per_vector, start);
                    body(b, exact(offset, len));
                });
            }
        }
    }
}
