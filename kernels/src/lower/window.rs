//! The piece of C that one body computes, and how it is cut into vectors.

use std::fmt;

use super::{
    extent::{Chunk, Extent},
    tiling::Span,
    view::View,
};
use crate::{
    ElementType,
    ir::{Builder, Op, Type, Vreg},
    plan::{Plan, Side},
};

/// The elements along the lanes that one vector holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    pub start: u32,
    pub len: u32,
    pub is_masked: bool,
}

pub(super) struct Window {
    lane_side: Side,
    spans: [Span; 2],
    pub lanes: Extent,
    pub rows: Extent,
    pub is_masked: bool,
    /// A short last vector may start early and repeat some of the one before, in place of
    /// several narrow accesses.
    overlaps: bool,
}

impl Window {
    pub fn new(plan: &Plan, spans: [Span; 2], overlaps: bool) -> Self {
        let lane_side = plan.lanes.side;
        Self {
            lane_side,
            spans,
            lanes: spans[lane_side].extent,
            rows: spans[lane_side.other()].extent,
            is_masked: spans[lane_side].is_masked,
            overlaps: overlaps && plan.lanes.fold == 1,
        }
    }

    /// A matrix over M and N, as seen from the window: over lanes and rows.
    pub fn frame(&self, b: &mut Builder, view: View) -> View {
        let view = self.spans.iter().enumerate().fold(view, |view, (dim, span)| {
            view.moved(b, dim, span.tile.start).moved(b, dim, span.offset)
        });
        if self.lane_side == Side::B { view.transposed() } else { view }
    }

    pub fn slices(&self, total: u32, per_vector: u32) -> Vec<Slice> {
        let slice = |chunk: Chunk| {
            let len = if self.overlaps && chunk.start > 0 {
                chunk.len.next_power_of_two()
            } else {
                chunk.len
            };
            let end = chunk.indices().end;
            Slice { start: end - len, len, is_masked: self.is_masked && end == total }
        };
        Chunk::first(total).split(per_vector).map(slice).collect()
    }

    /// The vectors of results that exist in C, as far as that is static.
    pub fn result_slices(&self, lane_count: u32) -> Vec<Slice> {
        let len = self.lanes.fixed().filter(|_| !self.is_masked).unwrap_or(self.lanes.size);
        self.slices(len, lane_count)
    }

    pub fn result_rows(&self) -> u32 {
        self.rows.fixed().unwrap_or(self.rows.size)
    }

    /// Whether it has padding of which only the call knows the start.
    pub fn has_dynamic_padding(&self) -> bool {
        self.rows.fixed().is_none() || (self.lanes.fixed().is_none() && !self.is_masked)
    }

    /// The mask for the last of these slices, if it needs one.
    pub fn mask(&self, b: &mut Builder, slices: &[Slice], element: ElementType) -> Option<Vreg> {
        let slice = slices.last().filter(|slice| slice.is_masked)?;
        let count = b.operand(self.lanes.valid - slice.start);
        Some(b.vector(Type::holding(slice.len, element), Op::Mask(count)))
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.spans.map(|span| span.extent);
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
