//! The outer loops of one part: the batch and the cache blocks, with the packing between them.

use super::{
    arguments::Arguments,
    depth::{Depth, K},
    output::Surroundings,
    pack::Panels,
    region::Region,
    scratch::Scratch,
    tiling::{Range, Tiling},
    view::View,
};
use crate::{
    ir::{Builder, Int},
    plan::{Plan, Side, Supply},
};

pub(super) struct Nest<'a> {
    pub plan: &'a Plan<'a>,
    arguments: &'a Arguments<'a>,
    pub tilings: [Tiling; 2],
    pub scratch: Scratch,
}

impl<'a> Nest<'a> {
    pub fn new(b: &mut Builder, plan: &'a Plan, arguments: &'a Arguments) -> Self {
        let tilings = Side::BOTH.map(|side| Tiling {
            side,
            axis: plan.axes[side],
            size: arguments.size(side),
        });
        Self { plan, arguments, tilings, scratch: Scratch::new(b, plan, arguments) }
    }

    /// The part's number is below the plan's count, and no size but K is zero.
    pub fn part(&self, b: &mut Builder, part: Int) {
        let mut left = part;
        let mut cut = |b: &mut Builder, count: Int, parts: u32| {
            let index = b.rem(left, parts);
            left = b.div(left, parts);
            Range::part(b, count, index, parts)
        };
        let ranges = self.tilings.map(|tiling| {
            let count = tiling.tile_count(b);
            cut(b, count, tiling.axis.parts)
        });
        let members = cut(b, self.arguments.batch(), self.plan.parts_batch);
        let [rows, columns] = ranges.map(|range| range.len(b));
        let tiles = b.min(rows, columns);
        b.when("the part is not empty", tiles, |b| self.batch(b, members, ranges));
    }

    /// An operand that the batch shares is packed once.
    fn batch(&self, b: &mut Builder, members: Range, ranges: [Range; 2]) {
        let (plan, depth) = (self.plan, Depth::whole(self.arguments.k()));
        let input = |b: &mut Builder, side: Side, member: Int| {
            if plan.feeds[side].supply == Supply::Ahead {
                return self.arguments.packed_b(b, plan, member);
            }
            let stored = self.arguments.input(b, side, member);
            self.pack_at(b, 0, side, stored, ranges[side], depth)
        };
        let shared = Side::BOTH.map(|side| {
            let is_shared = plan.problem.storage()[side as usize].stride == Some(0);
            is_shared.then(|| input(b, side, Int::ZERO))
        });
        b.for_range("batch members", members.first, members.end, |b, member| {
            let inputs =
                Side::BOTH.map(|side| shared[side].unwrap_or_else(|| input(b, side, member)));
            let surroundings = &Surroundings::new(b, plan, self.arguments, member);
            self.level(
                b,
                0,
                Region { nest: self, ranges, depth, inputs, packed_c: None, surroundings },
            );
        });
    }

    /// The input as the loops inside a level read it: packed, if this is its level.
    fn pack_at(
        &self,
        b: &mut Builder,
        level: usize,
        side: Side,
        input: View,
        range: Range,
        depth: Depth,
    ) -> View {
        let buffer =
            self.scratch.inputs[side].filter(|_| self.plan.packing_level(side) == Some(level));
        let Some(buffer) = buffer else { return input };
        b.note(format!(
            "pack {} {}",
            if level == 0 { "all of" } else { "a block of" },
            side.name()
        ));
        let start = range.first * self.plan.axes[side].tile;
        let from = input.moved(b, 0, start);
        Panels::under(b, self.plan, &self.tilings[side], range, depth).pack(b, from, buffer, None);
        buffer.starting_at(b, 0, start)
    }

    fn level(&self, b: &mut Builder, level: usize, region: Region) {
        let Some(buffer) = self.scratch.results.filter(|_| level == self.plan.result_level())
        else {
            return self.blocks(b, level, region);
        };
        let packed_c = Side::BOTH.into_iter().fold(buffer, |view, side| {
            view.starting_at(
                b,
                side as usize,
                region.ranges[side].first * self.plan.axes[side].tile,
            )
        });
        let region = Region { packed_c: Some(packed_c), ..region };
        self.blocks(b, level, region);
        region.unpack(b);
    }

    fn blocks(&self, b: &mut Builder, level: usize, region: Region) {
        let enter = |b: &mut Builder, region: Region| {
            let Region { inputs, ranges, depth, .. } = region;
            let inputs = Side::BOTH
                .map(|side| self.pack_at(b, level + 1, side, inputs[side], ranges[side], depth));
            self.level(b, level + 1, Region { inputs, ..region });
        };
        match (self.plan.loops.get(level).map(|&dim| Side::of(dim)), self.plan.block_k) {
            (Some(Some(side)), _) => {
                self.tilings[side].for_each_block(b, region.ranges[side], |b, range| {
                    let mut region = region;
                    region.ranges[side] = range;
                    enter(b, region);
                })
            }
            (Some(None), Some(block)) => region.depth.for_each_block(b, block, |b, depth| {
                let inputs = region.inputs.map(|view| view.moved(b, K, depth.start()));
                enter(b, Region { depth, inputs, ..region });
            }),
            _ => region.compute(b),
        }
    }
}
