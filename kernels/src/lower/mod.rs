//! Turns plans into IR, one function for each entry.
//!
//! From the outside in: [`block_loops`] has the loops over parts and blocks, [`macrokernel`] those over tiles,
//! [`pack`] the packing, [`microkernel`], [`accumulators`] and [`interleaved`] the inner loop, and [`output`] the rest
//! of a tile. Nothing here knows an instruction set, and static sizes are merely those that fold.

mod accumulators;
mod arguments;

mod block_loops;
mod copy;
mod epilogue;
mod extent;
mod interleaved;
mod k_block;
mod macrokernel;
mod microkernel;
mod microtile;
mod output;
mod pack;
mod partition;
mod prepack;
mod result_tile;
mod scratch;
mod view;

pub(crate) use self::copy::EMPTY_SLICE_GUARD;
use self::{arguments::Arguments, block_loops::BlockLoops, scratch::Scratch};
use crate::{
    Entry,
    entry::ArgumentKind,
    ir::{Builder, Function, Int},
    plan::{Plan, Plans},
};

pub(crate) fn lower(plans: &Plans, entry: Entry) -> Function {
    let mut builder = Builder::new();
    let result = body(&mut builder, plans, entry);
    builder.finish(result)
}

fn body(b: &mut Builder, plans: &Plans, entry: Entry) -> Option<Int> {
    let main = &plans.main;
    let arguments = Arguments::receive(b, main.problem, entry);
    match entry {
        Entry::ScratchBytes => Some(scratch_bytes(b, plans, &arguments)),
        Entry::Parts => Some(plans.parts().into()),
        Entry::PackedBBytes => Some(prepack::packed_bytes(b, main, &arguments)),
        Entry::PackedBId => Some(prepack::id(main).into()),
        Entry::PackB => {
            prepack::pack(b, main, &arguments);
            None
        }
        Entry::Run | Entry::Part => {
            let part = (entry == Entry::Part).then(|| arguments.get(ArgumentKind::Part));
            unless_empty(b, 0, arguments, &mut |b, arguments| {
                dispatch(b, plans, 0, arguments, part)
            });
            None
        }
    }
}

/// Runs `body` if the batch, M and N, from this index on, are all positive.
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

/// Chooses among the variants from this one on.
fn dispatch(
    b: &mut Builder,
    plans: &Plans,
    variant: usize,
    arguments: &Arguments,
    part: Option<Int>,
) {
    let dim = plans.main.problem.variant_dimension();
    let (Some((up_to, plan)), Some(dim)) = (plans.variants.get(variant), dim) else {
        return emit(b, plans, &plans.main, arguments, part);
    };
    let up_to = up_to.cast_signed();
    b.branch("variant", arguments.sizes[dim] - up_to, |b, is_larger| {
        if is_larger {
            return dispatch(b, plans, variant + 1, arguments, part);
        }
        b.comment(format!("the variant up to {up_to}"));
        let mut arguments = arguments.clone();
        arguments.sizes[dim] = b.assume(arguments.sizes[dim], 0..=up_to);
        emit(b, plans, plan, &arguments, part);
    });
}

fn emit(b: &mut Builder, plans: &Plans, plan: &Plan, arguments: &Arguments, part: Option<Int>) {
    let (nest, parts) = (BlockLoops::new(b, plan, arguments), plan.parts());
    let Some(part) = part else {
        return b.for_range("parts", Int::ZERO, parts.into(), |b, part| nest.part(b, part));
    };
    // A variant with fewer parts than another leaves the last ones empty.
    let has_fewer = plans.all().any(|other| other.parts() > parts);
    let exists = if has_fewer { part * -1 + parts } else { Int::ONE };
    b.when("the variant has this part", exists, |b| {
        let part = b.assume(part, 0..=i64::from(parts) - 1);
        nest.part(b, part);
    });
}

/// Each variant counts at the largest size that it takes, up to the given one.
fn scratch_bytes(b: &mut Builder, plans: &Plans, arguments: &Arguments) -> Int {
    let main = Scratch::new(b, &plans.main, arguments).bytes;
    let Some(dim) = plans.main.problem.variant_dimension() else { return main };
    plans.variants.iter().fold(main, |most, (up_to, plan)| {
        let mut arguments = arguments.clone();
        arguments.sizes[dim] = b.min(arguments.sizes[dim], (*up_to).into());
        let bytes = Scratch::new(b, plan, &arguments).bytes;
        b.max(most, bytes)
    })
}
