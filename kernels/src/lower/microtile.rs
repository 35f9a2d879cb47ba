//! The piece of C that one body computes, and how it is cut into vectors.

use std::fmt;

use super::{
    extent::{Chunk, Extent},
    partition::Subtile,
    view::View,
};
use crate::{
    ElementType,
    ir::{Builder, Op, Type, Vreg},
    plan::{Plan, Side},
};

/// The elements along the lanes that one vector holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaneRange {
    pub start: u32,
    pub len: u32,
    pub is_masked: bool,
}

pub(super) struct Microtile {
    lane_side: Side,
    subtiles: [Subtile; 2],
    pub lanes: Extent,
    pub rows: Extent,
    pub is_masked: bool,
    /// A short last vector may start early and repeat some of the one before, in place of
    /// several narrow accesses.
    overlaps: bool,
}

impl Microtile {
    pub fn new(plan: &Plan, subtiles: [Subtile; 2], overlaps: bool) -> Self {
        let lane_side = plan.lanes.side;
        Self {
            lane_side,
            subtiles,
            lanes: subtiles[lane_side].extent,
            rows: subtiles[lane_side.other()].extent,
            is_masked: subtiles[lane_side].is_masked,
            overlaps: overlaps && plan.lanes.per_sum == 1,
        }
    }

    /// A matrix over M and N, as seen from the window: over lanes and rows.
    pub fn localize(&self, b: &mut Builder, view: View) -> View {
        let view = self.subtiles.iter().enumerate().fold(view, |view, (dim, subtile)| {
            view.moved(b, dim, subtile.tile.start).moved(b, dim, subtile.offset)
        });
        if self.lane_side == Side::B { view.transposed() } else { view }
    }

    pub fn ranges(&self, total: u32, per_vector: u32) -> Vec<LaneRange> {
        let range = |chunk: Chunk| {
            let len = if self.overlaps && chunk.start > 0 {
                chunk.len.next_power_of_two()
            } else {
                chunk.len
            };
            let end = chunk.indices().end;
            LaneRange { start: end - len, len, is_masked: self.is_masked && end == total }
        };
        Chunk::first(total).split(per_vector).map(range).collect()
    }

    /// The vectors of results that exist in C, as far as that is static.
    pub fn result_ranges(&self, lane_count: u32) -> Vec<LaneRange> {
        let len = self.lanes.fixed().filter(|_| !self.is_masked).unwrap_or(self.lanes.size);
        self.ranges(len, lane_count)
    }

    pub fn result_rows(&self) -> u32 {
        self.rows.fixed().unwrap_or(self.rows.size)
    }

    /// Whether it has padding of which only the call knows the start.
    pub fn has_dynamic_padding(&self) -> bool {
        self.rows.fixed().is_none() || (self.lanes.fixed().is_none() && !self.is_masked)
    }

    /// The mask for the last of these slices, if it needs one.
    pub fn mask(
        &self,
        b: &mut Builder,
        ranges: &[LaneRange],
        element: ElementType,
    ) -> Option<Vreg> {
        let range = ranges.last().filter(|range| range.is_masked)?;
        let count = b.scalar(self.lanes.valid - range.start);
        Some(b.vector(Type::holding(range.len, element), Op::Mask(count)))
    }
}

impl fmt::Display for Microtile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.subtiles.map(|subtile| subtile.extent);
        write!(f, "{}x{}", rows.size, columns.size)?;
        if self.is_masked {
            f.write_str(", masked")
        } else if rows.is_exact() && columns.is_exact() {
            Ok(())
        } else {
            f.write_str(", padded")
        }
    }
}
