//! The loops around the macrokernel: over batch members and cache blocks, with the packing between
//! them.
//!
//! A *level* counts the block loops that are open. An operand's block is packed at the first level
//! at which the loops over both of its dimensions are, so the loops further in reuse it.

use super::{
    alignment::segments_to_go,
    arguments::Arguments,
    fringe::emit_with_fringe,
    groups::pack_or_round,
    input::Input,
    k_block::{K, KBlock},
    macrokernel::Macrokernel,
    output::OutputOperands,
    pack::PanelPacker,
    partition::{IndexRange, Part, Partition},
    prepack,
    scratch::Scratch,
    view::View,
};
use crate::{
    ir::{Builder, Int},
    plan::{AlignmentPlan, PackingMode, Plan, Side},
};

/// Emits the loop nest of one plan.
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
            size: arguments.size(side) - plan.axes[side].fringe,
        });
        Self { plan, arguments, partitions, scratch: Scratch::new(b, plan, arguments) }
    }

    /// Emits one part. No size but K is zero.
    pub fn part(&self, b: &mut Builder, part: Int) {
        let Part { ranges, members } =
            Part::new(b, part, &self.partitions, self.plan, self.arguments);
        let [rows, columns] = ranges.map(|range| range.len(b));
        let tiles = b.min(rows, columns);
        b.when("the part is not empty", tiles, |b| self.batch(b, members, ranges));
    }

    /// The loop over batch members. An operand that they share is packed once, before it.
    fn batch(&self, b: &mut Builder, members: IndexRange, ranges: [IndexRange; 2]) {
        let (plan, k_block) = (self.plan, KBlock::whole(self.arguments.k()));
        let input = |b: &mut Builder, side: Side, member: Int| {
            let given = self.given(b, side, member);
            self.pack_at(b, 0, side, given, ranges[side], k_block)
        };
        let shared = Side::BOTH
            .map(|side| side.operand(&plan.problem).is_shared().then(|| input(b, side, Int::ZERO)));
        b.for_range("batch members", members.first, members.end, |b, member| {
            let inputs =
                Side::BOTH.map(|side| shared[side].unwrap_or_else(|| input(b, side, member)));
            let outputs = &OutputOperands::new(b, plan, self.arguments, member);
            let Self { partitions, scratch, .. } = self;
            let (packed_c, head) = (None, self.head(b, inputs[Side::B].view));
            let unpacked =
                plan.fringe.as_ref().map(|_| self.given(b, plan.lanes.side, member).view);
            let whole = Macrokernel {
                plan,
                partitions,
                scratch,
                ranges,
                k_block,
                inputs,
                unpacked,
                head,
                packed_c,
                outputs,
            };
            self.level(b, 0, whole);
        });
    }

    /// One member of an operand as the call receives it.
    fn given(&self, b: &mut Builder, side: Side, member: Int) -> Input {
        let member = if side.operand(&self.plan.problem).is_shared() { Int::ZERO } else { member };
        match self.plan.inputs[side].mode {
            PackingMode::Prepacked => prepack::packed_input(b, self.plan, self.arguments, member),
            _ => self.arguments.input(b, side, member).into(),
        }
    }

    /// The segments at the start of B's rows that the tiles skip, to be aligned.
    fn head(&self, b: &mut Builder, input: View) -> Option<Int> {
        let peels = matches!(self.plan.alignment, AlignmentPlan::PeelN(_));
        peels.then(|| segments_to_go(b, self.plan, input))
    }

    /// Packs the input if the plan says to at this level, and returns what the inner loops
    /// read.
    fn pack_at(
        &self,
        b: &mut Builder,
        level: usize,
        side: Side,
        input: Input,
        range: IndexRange,
        k_block: KBlock,
    ) -> Input {
        let buffer =
            self.scratch.inputs[side].filter(|_| self.plan.packing_level(side) == Some(level));
        let Some(buffer) = buffer else { return input };
        let amount = if level == 0 { "all of" } else { "a block of" };
        b.comment(format!("pack {amount} {}", side.name()));
        let start = range.first * self.plan.axes[side].tile;
        let from = input.view.moved(b, 0, start);
        let panels = PanelPacker::under(b, self.plan, &self.partitions[side], range, k_block);
        pack_or_round(b, &panels, from, buffer, self.scratch.group);
        buffer.map(|view| view.with_origin(b, 0, start))
    }

    /// Emits the loops from this level inwards. A packed C starts here if the loop over K does, and
    /// is unpacked after it.
    fn level(&self, b: &mut Builder, level: usize, block: Macrokernel) {
        let Some(buffer) = self.scratch.results.filter(|_| level == self.plan.result_level())
        else {
            return self.blocks(b, level, block);
        };
        let packed_c = Side::BOTH.into_iter().fold(buffer, |view, side| {
            let start = block.ranges[side].first * self.plan.axes[side].tile;
            view.with_origin(b, side as usize, start)
        });
        let block = Macrokernel { packed_c: Some(packed_c), ..block };
        self.blocks(b, level, block);
        block.unpack(b);
    }

    /// Emits this level's loop over blocks, or the macrokernel if no level is left.
    fn blocks(&self, b: &mut Builder, level: usize, block: Macrokernel) {
        let enter = |b: &mut Builder, block: Macrokernel| {
            let Macrokernel { inputs, ranges, k_block, .. } = block;
            let inputs = Side::BOTH
                .map(|side| self.pack_at(b, level + 1, side, inputs[side], ranges[side], k_block));
            self.level(b, level + 1, Macrokernel { inputs, ..block });
        };
        match (self.plan.loops.get(level).map(|&dim| Side::of(dim)), self.plan.block_k) {
            (Some(Some(side)), _) => {
                self.partitions[side].for_each_block(b, block.ranges[side], |b, range| {
                    let mut block = block;
                    block.ranges[side] = range;
                    enter(b, block);
                })
            }
            (Some(None), Some(depth)) => block.k_block.for_each_block(b, depth, |b, k_block| {
                let inputs = block.inputs.map(|input| input.moved(b, K, k_block.start()));
                enter(b, Macrokernel { k_block, inputs, ..block });
            }),
            _ => emit_with_fringe(b, &block),
        }
    }
}
