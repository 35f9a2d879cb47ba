//! Decodes words of grouped weights into the factors of a multiply-add.
//!
//! Each 32-bit lane holds a word of one column, so a K step's weights are the same bits of every
//! lane. No shuffle is needed. The same instructions serve the microkernel, the decoding of a panel
//! into scratch, and `pack_b`.

use super::{
    extent::Chunk,
    input::Input,
    k_block::{K, KBlock},
    pointer_loop::PointerLoop,
    view::View,
};
use crate::{
    ElementType::{F32, I8, I16, I32},
    Encoding,
    ir::{BinaryOp, Builder, Int, Op, Shift, Source, Type, Vreg},
    plan::{GroupPlan, Plan, Side, WORD_BITS},
};

#[derive(Clone)]
pub(super) struct Decoder<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    /// Of the words that it reads.
    encoding: &'a Encoding,
    /// [`GroupPlan::constant`].
    constant: Option<Vreg>,
    /// For floats: the zero points of the present group, each with the columns that it serves.
    zeros: Vec<(Chunk, Vreg)>,
}

impl<'a> Decoder<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        groups: &'a GroupPlan,
        encoding: &'a Encoding,
    ) -> Self {
        let constant = groups.constant().map(|bits| b.pattern(plan.lanes.bytes(), bits));
        Self { plan, groups, encoding, constant, zeros: Vec::new() }
    }

    /// The decoder for these vectors of columns in one group. Floats have their zero points
    /// subtracted here. Bytes leave that to the fold.
    pub fn for_group(&self, b: &mut Builder, weights: Input, vectors: &[Chunk]) -> Self {
        let common = self.plan.problem.common_zero_point().filter(|&zero| zero != 0);
        let zeros = match (weights.corrections, common) {
            _ if self.groups.input != F32 => Vec::new(),
            (Some(zeros), _) => vectors.iter().map(|&it| (it, load_floats(b, zeros, it))).collect(),
            (None, Some(zero)) => {
                let zero = b.splat(Type::holding(self.plan.lanes.count, F32), zero.into());
                vectors.iter().map(|&it| (it, zero)).collect()
            }
            (None, None) => Vec::new(),
        };
        Self { zeros, ..self.clone() }
    }

    /// The factors of a vector of columns, for the step at `k`.
    pub fn read(&self, b: &mut Builder, words: View, columns: Chunk, k: u32) -> Vreg {
        let words = read_words(b, words, columns, k);
        self.decode(b, words, columns, k)
    }

    fn decode(&self, b: &mut Builder, words: Source, columns: Chunk, k: u32) -> Vreg {
        let position = [k as usize, columns.start as usize % self.encoding.inner_tiles[1]];
        let bit = self.encoding.offset_in_tile(&position) as u32 * self.groups.stored.bits();
        let levels = self.levels(b, Type::holding(columns.len, I32), words, bit % WORD_BITS);
        if self.groups.input != F32 {
            return levels;
        }
        let ty = Type::holding(columns.len, F32);
        let levels = b.vector(ty, Op::Convert { from: I32, source: Source::Reg(levels) });
        let zero = self.zeros.iter().find(|(served, _)| served.start == columns.start);
        zero.map_or(levels, |&(_, zero)| b.binary(ty, BinaryOp::Sub, levels, zero))
    }

    /// Extracts the level that starts at `bit` of each word, as a lane of the factors' width.
    fn levels(&self, b: &mut Builder, ty: Type, words: Source, bit: u32) -> Vreg {
        let shifted = |b: &mut Builder, element, direction, count| {
            let words = b.in_register(ty, words);
            b.shift(Type { element, ..ty }, words, direction, count)
        };
        let with_constant = |b: &mut Builder, op, words| match self.constant {
            Some(constant) => b.vector(ty.untyped(), Op::Binary(op, constant, words)),
            None => b.in_register(ty.untyped(), words),
        };
        match (self.groups.stored, self.groups.input) {
            (I8, F32) => {
                let topmost = shifted(b, I32, Shift::Left, WORD_BITS - 8 - bit);
                b.shift(ty, topmost, Shift::RightSigned, WORD_BITS - 8)
            }
            // A byte keeps its sign in the upper half, which saves a second shift.
            (I8, I16) if bit == 0 => shifted(b, I16, Shift::Left, 8),
            (I8, I16) => with_constant(b, BinaryOp::And, words),
            (I8, _) => with_constant(b, BinaryOp::Add, words),
            _ if bit == 0 => with_constant(b, BinaryOp::And, words),
            (stored, _) if bit + stored.bits() == WORD_BITS => shifted(b, I32, Shift::Right, bit),
            _ => {
                let lowest = shifted(b, I32, Shift::Right, bit);
                with_constant(b, BinaryOp::And, Source::Reg(lowest))
            }
        }
    }

    /// Decodes one chunk of a panel, and scales it if the factors are floats.
    ///
    /// `pack_b` decodes in place, so `from` and `to` may overlap. That is safe because each word is
    /// loaded before its place is written. Vectors go from last to first, so none overwrites the
    /// narrower scales or zero points of one that is still to come.
    pub fn decode_chunk(&self, b: &mut Builder, from: Input, to: View) {
        let (lanes, panel) = (self.plan.lanes, self.plan.inputs[Side::B].panel);
        let per_word = from.view.dims[K].uniform_len(0);
        let vectors = Vec::from_iter(Chunk::first(panel).split(lanes.count));
        for &columns in vectors.iter().rev() {
            let (decoder, ty) =
                (self.for_group(b, from, &[columns]), Type::holding(columns.len, F32));
            let scales = from.scales.filter(|_| self.groups.input == F32);
            let scales = scales.map(|scales| load_floats(b, scales, columns));
            for word in Chunk::first(self.groups.chunk).split(per_word) {
                let words = read_words(b, from.view, columns, word.start);
                let words = Source::Reg(b.in_register(Type { element: I32, ..ty }, words));
                for k in word.indices().step_by(lanes.k_per_step() as usize) {
                    let value = decoder.decode(b, words, columns, k);
                    let value = scales.map_or(value, |it| b.binary(ty, BinaryOp::Mul, value, it));
                    let address = to.address(b, [columns.start, k]);
                    b.store_bytes(value, address, ty.bytes);
                }
            }
        }
    }

    /// Decodes the panels that cover so many columns into a buffer, and returns what tiles read.
    pub fn decode_panels(
        &self,
        b: &mut Builder,
        columns: Int,
        k_block: KBlock,
        from: Input,
        to: View,
    ) -> Input {
        let width = self.plan.inputs[Side::B].panel;
        let panels = PointerLoop::over_panels(b, columns, width);
        let inputs = [from, to.into()];
        panels.emit(b, &Input::views(&inputs), |b, views| {
            for_each_chunk(b, self.groups, k_block, views, |b, views| {
                let [from, to] = Input::with_views(inputs, views);
                self.decode_chunk(b, from, to.view);
            });
        });
        if self.groups.input == F32 { to.into() } else { Input { view: to, ..from } }
    }
}

/// The loops along the whole groups of a block.
pub(super) fn for_each_chunk(
    b: &mut Builder,
    groups: &GroupPlan,
    k_block: KBlock,
    views: &[View],
    mut body: impl FnMut(&mut Builder, &[View]),
) {
    let chunks = PointerLoop::along_k("chunks of the group", groups.size, groups.chunk);
    k_block.walk(b, [groups.size; 2], views, |b, views, _| chunks.emit(b, views, &mut body));
}

/// A panel is padded, so a partial vector is read as a power of two of words.
fn read_words(b: &mut Builder, words: View, columns: Chunk, k: u32) -> Source {
    let from = words.address(b, [columns.start, k]);
    b.read(from, I32, columns.len.next_power_of_two(), Type::holding(columns.len, I32))
}

/// The scales or the zero points of these columns, as floats.
pub(super) fn load_floats(b: &mut Builder, view: View, columns: Chunk) -> Vreg {
    let (from, ty) = (view.address(b, [columns.start, 0]), Type::holding(columns.len, F32));
    let values = b.read(from, view.element, columns.len.next_power_of_two(), ty);
    b.in_register(ty, values)
}
