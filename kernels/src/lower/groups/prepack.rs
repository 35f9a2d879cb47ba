//! `pack_b` for grouped weights.
//!
//! The caller's rows are words of adjacent values of K already, so the ordinary copy transposes them
//! into a panel. Each word lands where its first value belongs. A second pass then works in place:
//! it moves the fields to where the encoding has them, or dequantises them.

use std::collections::BTreeMap;

use crate::{
    ElementType::{F32, I32},
    Encoding,
    ir::{BinaryOp, Builder, Int, Op, Shift, Source, Type, Vreg},
    lower::{
        arguments::Arguments,
        copy::{Transfer, copy_tile},
        decode::{Decoder, for_each_chunk},
        extent::{Chunk, Extent},
        input::Input,
        k_block::{K, KBlock},
        pack::PanelPacker,
        view::{Stride, View},
    },
    operand::{Dimension, Operand},
    plan::{GroupPlan, Plan, Side, WORD_BITS},
};

/// Packs one batch member.
pub(in crate::lower) fn pack_weights(
    b: &mut Builder,
    plan: &Plan,
    groups: &GroupPlan,
    arguments: &Arguments,
    member: Int,
    to: Input,
) {
    let (problem, weights) = (&*plan.problem, &plan.inputs[Side::B]);
    let mut view = |it: Operand| arguments.view(b, it, member, [Dimension::N, Dimension::K]);
    let (scales, corrections) =
        (problem.group_scales().map(&mut view), problem.group_zeros().map(&mut view));
    let inputs = [Input { view: view(problem.b()), scales, corrections }, to];
    let per_word = WORD_BITS / problem.b_dtype.bits();
    let (given, transposed) =
        (groups.as_given(problem), groups.words(per_word, weights.panel, weights.outer));
    let packer = ChunkPacker { plan, groups, given: &given, transposed: &transposed, per_word };

    let k_block = KBlock::whole(arguments.k());
    let panels = PanelPacker::covering(b, plan, Side::B, arguments.size(Side::B), k_block);
    panels.for_each(b, &Input::views(&inputs), |b, views, width| {
        for_each_chunk(b, groups, k_block, views, |b, views| {
            let [from, to] = Input::with_views(inputs, views);
            packer.pack(b, width, from, to);
        });
    });
}

struct ChunkPacker<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    /// The plan and the layout of the words after the first pass.
    given: &'a GroupPlan,
    transposed: &'a Encoding,
    per_word: u32,
}

impl ChunkPacker<'_> {
    fn pack(&self, b: &mut Builder, width: Extent, from: Input, to: Input) {
        let words = self.transpose(b, width, from.view, to.view);
        // Scales and zero points go to their place in the packed B. If they are to be applied
        // instead, they are parked in row 1 or 2 of the chunk, which the first pass leaves free.
        let mut copy = |from: Option<View>, kept: Option<View>, row: u32| {
            let element = from?.element;
            let dims = [Stride::plain(element.bytes()), Stride::plain(0_u32)];
            let waiting = View { element, dims, ..to.view.moved(b, K, row.into()) };
            let to = kept.unwrap_or(waiting);
            copy_tile(
                b,
                Transfer::new(from?, to, self.plan.lanes.bytes()),
                [width, Extent::exact(1)],
            );
            Some(to)
        };
        let (scales, corrections) =
            (copy(from.scales, to.scales, 1), copy(from.corrections, to.corrections, 2));
        if self.groups.stored == F32 {
            let decoder = Decoder::new(b, self.plan, self.given, self.transposed);
            decoder.decode_chunk(b, Input { view: words, scales, corrections }, to.view);
        } else if *self.transposed != self.plan.inputs[Side::B].encoding {
            self.rearrange(b, words, to.view);
        }
    }

    /// The first pass. It returns the view of the words, by columns and values of K.
    fn transpose(&self, b: &mut Builder, width: Extent, from: View, to: View) -> View {
        let (column, row) =
            (Stride::plain(I32.bytes()), to.dims[K].offset(b, self.per_word.into()));
        let from = View { element: I32, dims: [from.dims[0], column], ..from };
        let to = View { element: I32, dims: [column, Stride::plain(row)], ..to };
        let words = Extent::exact(self.groups.chunk / self.per_word);
        copy_tile(b, Transfer::new(from, to, self.plan.lanes.bytes()), [width, words]);
        View { dims: [column, Stride::every(self.per_word, row)], ..to }
    }

    /// The second pass for levels. Vectors that share their bytes are read together.
    fn rearrange(&self, b: &mut Builder, from: View, to: View) {
        let (panel, lanes) = (self.plan.inputs[Side::B].panel, self.plan.lanes.count);
        let unshared = to.dims[0].uniform_len(I32.bytes()).min(panel);
        for word in Chunk::first(self.groups.chunk).split(self.per_word) {
            for first in (0..unshared).step_by(lanes as usize) {
                let columns = (first..panel).step_by(unshared as usize);
                let load = |column| {
                    let words = Source::Memory(from.address(b, [column, word.start]));
                    (column, b.in_register(self.untyped(), words))
                };
                let sources = Vec::from_iter(columns.map(load));
                for depth in word.split(to.dims[K].uniform_len(0)) {
                    let value = self.assemble(b, &sources, depth);
                    let address = to.address(b, [first, depth.start]);
                    b.store_bytes(value, address, self.plan.lanes.bytes());
                }
            }
        }
    }

    /// The packed words for these values of K. Fields that move equally far move together.
    fn assemble(&self, b: &mut Builder, sources: &[(u32, Vreg)], depth: Chunk) -> Vreg {
        let (bits, encoding) = (self.given.stored.bits(), &self.plan.inputs[Side::B].encoding);
        let mut masks: BTreeMap<(Vreg, i32), u32> = BTreeMap::new();
        for (&(column, source), k) in
            sources.iter().flat_map(|it| depth.indices().map(move |k| (it, k)))
        {
            let place = encoding.offset_in_tile(&[k as usize, column as usize]) as u32;
            let (from, to) = (k * bits % WORD_BITS, place * self.groups.stored.bits() % WORD_BITS);
            *masks.entry((source, to as i32 - from as i32)).or_default() |= ((1 << bits) - 1) << to;
        }
        let (ty, words) = (self.untyped(), b.vector(self.untyped(), Op::Zero));
        for ((source, distance), mask) in masks {
            let direction = if distance > 0 { Shift::Left } else { Shift::Right };
            let moved =
                b.shift(Type { element: I32, ..ty }, source, direction, distance.unsigned_abs());
            let mask = b.pattern(ty.bytes, mask);
            let fields = Source::Reg(b.binary(ty, BinaryOp::And, mask, moved));
            b.update(words, ty, Op::Binary(BinaryOp::Or, words, fields));
        }
        words
    }

    /// A whole vector of words.
    fn untyped(&self) -> Type {
        Type::holding(self.plan.lanes.count, I32).untyped()
    }
}
