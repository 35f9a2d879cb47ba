//! The piece of C that one microkernel body computes, and how it is cut into vectors.
//!
//! Its two dimensions are called *lanes* and *rows*. Vectors run along the lanes: that is N, or M
//! if the config vectorises M. The rows are the other dimension. So the code from here inwards is
//! the same for both.

use std::fmt;

use super::{
    extent::{Chunk, Extent},
    partition::Subtile,
    view::View,
    wrap::Wrap,
};
use crate::{
    ElementType,
    ir::{Builder, Op, SEGMENT, Type, Vreg},
    plan::{Plan, Side},
};

/// The elements along the lanes that one vector holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaneRange {
    pub start: u32,
    pub len: u32,
    pub is_masked: bool,
    pub wrap: Option<Wrap>,
}

/// At most MR x NR elements of C. Its size is static, though padding or a mask may hide some of it.
pub(super) struct Microtile {
    lane_side: Side,
    lane_bytes: u32,
    /// Along M and N.
    subtiles: [Subtile; 2],
    pub lanes: Extent,
    pub rows: Extent,
    pub is_masked: bool,
    /// A short last vector may start early and recompute some lanes of the one before, which takes
    /// one access in place of several narrow ones.
    overlaps: bool,
}

impl Microtile {
    pub fn new(plan: &Plan, subtiles: [Subtile; 2], overlaps: bool) -> Self {
        let lane_side = plan.lanes.side;
        Self {
            lane_side,
            lane_bytes: plan.lanes.mac.sum.bytes(),
            subtiles,
            lanes: subtiles[lane_side].extent,
            rows: subtiles[lane_side.other()].extent,
            is_masked: subtiles[lane_side].is_masked,
            overlaps: overlaps && plan.lanes.per_sum == 1,
        }
    }

    /// Turns a view by M and N into one by lanes and rows that starts at this microtile.
    pub fn localize(&self, b: &mut Builder, view: View) -> View {
        let view = self.subtiles.iter().enumerate().fold(view, |view, (dim, subtile)| {
            subtile.tile.select(b, view, dim).moved(b, dim, subtile.offset)
        });
        if self.lane_side == Side::B { view.transposed() } else { view }
    }

    /// Along M or N.
    pub fn extent(&self, side: Side) -> Extent {
        self.subtiles[side].extent
    }

    fn wrap(&self) -> Option<Wrap> {
        self.subtiles[self.lane_side].tile.wrap
    }

    /// Cuts `total` lanes into vectors.
    pub fn ranges(&self, total: u32, per_vector: u32) -> Vec<LaneRange> {
        let range = |chunk: Chunk| {
            let len = if self.overlaps && chunk.start > 0 {
                chunk.len.next_power_of_two()
            } else {
                chunk.len
            };
            let end = chunk.indices().end;
            let wrap = self.wrap().and_then(|wrap| wrap.before((total - end) * self.lane_bytes));
            LaneRange { start: end - len, len, is_masked: self.is_masked && end == total, wrap }
        };
        Chunk::first(total).split(per_vector).map(range).collect()
    }

    /// The vectors of results to store. Padding is left out if it is known where that starts.
    pub fn result_ranges(&self, lane_count: u32) -> Vec<LaneRange> {
        let len = self.lanes.fixed().filter(|_| !self.is_masked).unwrap_or(self.lanes.size);
        self.ranges(len, lane_count)
    }

    /// The rows to store, likewise.
    pub fn result_rows(&self) -> u32 {
        self.rows.fixed().unwrap_or(self.rows.size)
    }

    /// Whether it has padding whose start is known only at run time.
    pub fn has_dynamic_padding(&self) -> bool {
        self.rows.fixed().is_none() || (self.lanes.fixed().is_none() && !self.is_masked)
    }

    /// The mask for the last of these ranges, if it needs one.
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
        } else if let Some(wrap) = self.wrap() {
            write!(f, ", wrapping around to the first {} bytes", wrap.head * SEGMENT)
        } else if rows.is_exact() && columns.is_exact() {
            Ok(())
        } else {
            f.write_str(", padded")
        }
    }
}
