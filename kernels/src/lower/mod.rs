//! Lowers a plan to IR: one function for each [`Entry`].
//!
//! The loop nest is that of Goto and van de Geijn, "Anatomy of High-Performance Matrix
//! Multiplication" (2008), under the names that BLIS gives its parts. Unlike there, the config
//! chooses the order of the loops, and whether and where to pack.
//!
//! ```text
//! for each part and batch member                      block_loops
//!   for each MC, NC and KC block, in any order        block_loops, partition, k_block
//!     pack blocks of A and B                          pack, widen, copy, column_sums
//!     for each MR x NR tile of the block              macrokernel, fringe, alignment
//!       for each step along K                         microkernel, interleaved, prefetch
//!         multiply and add, in registers              accumulators, lane_sums, split_sums
//!       scale, add to C, run the epilogue, store      output, result_tile, epilogue, activation
//! ```
//!
//! Weights that are quantised in groups add [`groups`] and [`decode`] to the packing and the steps.
//! A convolution has other outer loops: see [`conv`].
//!
//! Lowering cannot fail, since the planner has refused whatever would. It knows an instruction set
//! only by its [`Capabilities`](crate::ir::Capabilities). It has no separate path for static sizes:
//! a size is an [`Int`], and the builder folds away what a constant decides.
//!
//! The order in which arithmetic is built is the order of the instructions. So swapping two calls
//! on the builder changes the generated code, even if they are independent.

mod accumulators;
mod activation;
mod alignment;
mod arguments;
mod block_loops;
mod coefficient;
mod column_sums;
mod conv;
mod copy;
mod decode;
mod epilogue;
mod extent;
mod fringe;
mod groups;
mod input;
mod interleaved;
mod k_block;
mod lane_sums;
mod macrokernel;
mod microkernel;
mod microtile;
mod output;
mod pack;
mod partition;
mod pointer_loop;
mod prefetch;
mod prepack;
mod result_tile;
mod scratch;
pub(crate) mod split_sums;
mod view;
mod widen;
mod wrap;

pub(crate) use self::copy::EMPTY_SLICE_GUARD;
use self::{
    arguments::Arguments,
    block_loops::BlockLoops,
    conv::{DirectLoops, WinogradLoops},
    scratch::Scratch,
};
use crate::{
    Entry,
    entry::ArgumentKind,
    ir::{Builder, Function, Int},
    plan::{ConvPlan, Plan, Plans},
};

pub(crate) fn lower(plans: &Plans, entry: Entry) -> Function {
    let mut builder = Builder::new();
    let result = body(&mut builder, plans, entry);
    builder.finish(result)
}

/// Builds an entry, and returns its result if it has one.
fn body(b: &mut Builder, plans: &Plans, entry: Entry) -> Option<Int> {
    let main = &plans.main;
    let arguments = Arguments::receive(b, plans.problem, entry);
    match entry {
        Entry::ScratchBytes => Some(scratch_bytes(b, plans, &arguments)),
        Entry::Parts => Some(plans.parts().into()),
        Entry::PackedBBytes => Some(prepack::packed_bytes(b, main, &arguments)),
        Entry::PackedBId => Some(prepack::id(plans.problem, main).into()),
        Entry::PackB => {
            prepack::pack(b, main, &arguments);
            None
        }
        Entry::Run | Entry::Part => {
            let part = (entry == Entry::Part).then(|| arguments.get(ArgumentKind::Part));
            unless_empty(b, 0, arguments, &mut |b, arguments| {
                select_variant(b, plans, 0, arguments, part)
            });
            None
        }
    }
}

/// Runs `body` if C has any elements: if the batch, M and N, from the `index`-th on, are positive.
fn unless_empty(
    b: &mut Builder,
    index: usize,
    arguments: Arguments,
    body: &mut dyn FnMut(&mut Builder, &Arguments),
) {
    let Some(&label) = ["batch > 0", "m > 0", "n > 0"].get(index) else {
        return body(b, &arguments);
    };
    b.when(label, arguments.sizes[index], |b| {
        let mut arguments = arguments.clone();
        arguments.sizes[index] = b.assume(arguments.sizes[index], 1..=i64::MAX);
        unless_empty(b, index + 1, arguments, body);
    });
}

/// Branches on the dynamic size to one of the variants from `variant` on, or to the main plan.
fn select_variant(
    b: &mut Builder,
    plans: &Plans,
    variant: usize,
    arguments: &Arguments,
    part: Option<Int>,
) {
    let dim = plans.problem.variant_dimension();
    let (Some((up_to, plan)), Some(dim)) = (plans.variants.get(variant), dim) else {
        return select_packing(b, plans, &plans.main, arguments, part);
    };
    let up_to = up_to.cast_signed();
    b.branch("variant", arguments.sizes[dim] - up_to, |b, is_larger| {
        if is_larger {
            return select_variant(b, plans, variant + 1, arguments, part);
        }
        b.comment(format!("the variant up to {up_to}"));
        let mut arguments = arguments.clone();
        arguments.sizes[dim] = b.assume(arguments.sizes[dim], 0..=up_to);
        select_packing(b, plans, plan, &arguments, part);
    });
}

/// Branches on the operands' addresses, if the plan has another one for misaligned operands.
fn select_packing(
    b: &mut Builder,
    plans: &Plans,
    plan: &Plan,
    arguments: &Arguments,
    part: Option<Int>,
) {
    let Some(packing) = plan.for_misaligned() else {
        return emit_parts(b, plans, plan, arguments, part);
    };
    let is_misaligned = alignment::is_misaligned(b, plan, arguments);
    b.branch("whether the operand is misaligned", is_misaligned, |b, is_misaligned| {
        emit_parts(b, plans, if is_misaligned { packing } else { plan }, arguments, part);
    });
}

/// Runs one part of a plan, or all of them in turn.
fn emit_parts(
    b: &mut Builder,
    plans: &Plans,
    plan: &Plan,
    arguments: &Arguments,
    part: Option<Int>,
) {
    let (emit, parts) = (loop_nest(b, plan, arguments), plan.parts());
    let Some(part) = part else {
        return b.for_range("parts", Int::ZERO, parts.into(), emit);
    };
    // A variant with fewer parts than another leaves the last ones empty.
    let has_fewer = plans.all().any(|other| other.parts() > parts);
    let exists = if has_fewer { part * -1 + parts } else { Int::ONE };
    b.when("the variant has this part", exists, |b| {
        let part = b.assume(part, 0..=i64::from(parts) - 1);
        emit(b, part);
    });
}

/// Emits the part that has this number.
type LoopNest<'a> = Box<dyn Fn(&mut Builder, Int) + 'a>;

fn loop_nest<'a>(b: &mut Builder, plan: &'a Plan, arguments: &'a Arguments) -> LoopNest<'a> {
    match &plan.conv {
        None => {
            let loops = BlockLoops::new(b, plan, arguments);
            Box::new(move |b, part| loops.part(b, part))
        }
        Some(ConvPlan::Direct(direct)) => {
            let loops = DirectLoops::new(b, plan, direct, arguments);
            Box::new(move |b, part| loops.part(b, part))
        }
        Some(ConvPlan::Winograd(winograd)) => {
            let loops = WinogradLoops::new(b, plan, winograd, arguments);
            Box::new(move |b, part| loops.part(b, part))
        }
    }
}

/// The most that any variant needs, each at the largest size up to the given one that it handles.
/// So scratch for some sizes is enough for all smaller ones.
fn scratch_bytes(b: &mut Builder, plans: &Plans, arguments: &Arguments) -> Int {
    let main = Scratch::most_bytes(b, &plans.main, arguments);
    let Some(dim) = plans.problem.variant_dimension() else { return main };
    plans.variants.iter().fold(main, |most, (up_to, plan)| {
        let mut arguments = arguments.clone();
        arguments.sizes[dim] = b.min(arguments.sizes[dim], (*up_to).into());
        let bytes = Scratch::most_bytes(b, plan, &arguments);
        b.max(most, bytes)
    })
}
