//! The outer loops of one part: the batch and the cache blocks, with the packing between them.

use super::{
    arguments::Arguments,
    k_block::{K, KBlock},
    macrokernel::Macrokernel,
    output::OutputOperands,
    pack::PanelPacker,
    partition::{IndexRange, Partition},
    scratch::Scratch,
    view::View,
};
use crate::{
    ir::{Builder, Int},
    plan::{PackingMode, Plan, Side},
};

pub(super) struct BlockLoops<'a> {
    plan: &'a Plan<'a>,
    arguments: &'a Arguments<'a>,
    partitions: [Partition; 2],
    scratch: Scratch,
}

impl<'a> BlockLoops<'a> {
    pub fn new(b: &mut Builder, plan: &'a Plan, arguments: &'a Arguments) -> Self {
        let partitions = Side::BOTH.map(|side| Partition {
            side,
            axis: plan.axes[side],
            size: arguments.size(side),
        });
        Self { plan, arguments, partitions, scratch: Scratch::new(b, plan, arguments) }
    }

    /// The part's number is below the plan's count, and no size but K is zero.
    pub fn part(&self, b: &mut Builder, part: Int) {
        let mut left = part;
        let mut cut = |b: &mut Builder, count: Int, parts: u32| {
            let index = b.rem(left, parts);
            left = b.div(left, parts);
            IndexRange::part(b, count, index, parts)
        };
        let ranges = self.partitions.map(|partition| {
            let count = partition.tile_count(b);
            cut(b, count, partition.axis.parts)
        });
        let members = cut(b, self.arguments.batch(), self.plan.parts_batch);
        let [rows, columns] = ranges.map(|range| range.len(b));
        let tiles = b.min(rows, columns);
        b.when("the part is not empty", tiles, |b| self.batch(b, members, ranges));
    }

    /// An operand that the batch shares is packed once.
    fn batch(&self, b: &mut Builder, members: IndexRange, ranges: [IndexRange; 2]) {
        let (plan, k_block) = (self.plan, KBlock::whole(self.arguments.k()));
        let input = |b: &mut Builder, side: Side, member: Int| {
            if plan.inputs[side].mode == PackingMode::Prepacked {
                return self.arguments.packed_b(b, plan, member);
            }
            let stored = self.arguments.input(b, side, member);
            self.pack_at(b, 0, side, stored, ranges[side], k_block)
        };
        let shared = Side::BOTH
            .map(|side| side.operand(plan.problem).is_shared().then(|| input(b, side, Int::ZERO)));
        b.for_range("batch members", members.first, members.end, |b, member| {
            let inputs =
                Side::BOTH.map(|side| shared[side].unwrap_or_else(|| input(b, side, member)));
            let outputs = &OutputOperands::new(b, plan, self.arguments, member);
            let Self { partitions, scratch, .. } = self;
            let packed_c = None;
            let whole = Macrokernel {
                plan,
                partitions,
                scratch,
                ranges,
                k_block,
                inputs,
                packed_c,
                outputs,
            };
            self.level(b, 0, whole);
        });
    }

    /// The input as the loops inside a level read it: packed, if this is its level.
    fn pack_at(
        &self,
        b: &mut Builder,
        level: usize,
        side: Side,
        input: View,
        range: IndexRange,
        k_block: KBlock,
    ) -> View {
        let buffer =
            self.scratch.inputs[side].filter(|_| self.plan.packing_level(side) == Some(level));
        let Some(buffer) = buffer else { return input };
        b.comment(format!(
            "pack {} {}",
            if level == 0 { "all of" } else { "a block of" },
            side.name()
        ));
        let start = range.first * self.plan.axes[side].tile;
        let from = input.moved(b, 0, start);
        PanelPacker::under(b, self.plan, &self.partitions[side], range, k_block)
            .pack(b, from, buffer, None);
        buffer.with_origin(b, 0, start)
    }

    fn level(&self, b: &mut Builder, level: usize, macrokernel: Macrokernel) {
        let Some(buffer) = self.scratch.results.filter(|_| level == self.plan.result_level())
        else {
            return self.blocks(b, level, macrokernel);
        };
        let packed_c = Side::BOTH.into_iter().fold(buffer, |view, side| {
            view.with_origin(
                b,
                side as usize,
                macrokernel.ranges[side].first * self.plan.axes[side].tile,
            )
        });
        let macrokernel = Macrokernel { packed_c: Some(packed_c), ..macrokernel };
        self.blocks(b, level, macrokernel);
        macrokernel.unpack(b);
    }

    fn blocks(&self, b: &mut Builder, level: usize, macrokernel: Macrokernel) {
        let enter = |b: &mut Builder, macrokernel: Macrokernel| {
            let Macrokernel { inputs, ranges, k_block, .. } = macrokernel;
            let inputs = Side::BOTH
                .map(|side| self.pack_at(b, level + 1, side, inputs[side], ranges[side], k_block));
            self.level(b, level + 1, Macrokernel { inputs, ..macrokernel });
        };
        match (self.plan.loops.get(level).map(|&dim| Side::of(dim)), self.plan.block_k) {
            (Some(Some(side)), _) => {
                self.partitions[side].for_each_block(b, macrokernel.ranges[side], |b, range| {
                    let mut macrokernel = macrokernel;
                    macrokernel.ranges[side] = range;
                    enter(b, macrokernel);
                })
            }
            (Some(None), Some(block)) => {
                macrokernel.k_block.for_each_block(b, block, |b, k_block| {
                    let inputs = macrokernel.inputs.map(|view| view.moved(b, K, k_block.start()));
                    enter(b, Macrokernel { k_block, inputs, ..macrokernel });
                })
            }
            _ => macrokernel.emit(b),
        }
    }
}
