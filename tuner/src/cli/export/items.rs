//! Chooses the problems that go into an export. Any that its format cannot take get a warning.

use std::{collections::HashSet, fmt::Display};

use tilewright_kernels::{ImageLayout, Problem, Step};
use tilewright_results::{IreeObstacle, internal::BlasObstacle};
use tilewright_spaces::workload::{Item, Workload};

use super::Format;
use crate::cli::{Failure, output};

/// The items of the workload that the format can take.
pub(super) fn for_format(format: Format, workload: &Workload) -> Result<Vec<Item>, Failure> {
    let items = match format {
        Format::Iree => callable_by("IREE", workload.items(), IreeObstacle::of)?,
        Format::Blas => callable_by_blas(workload)?,
        _ => workload.items().to_vec(),
    };
    warn_of_mixed_layouts(&items);
    Ok(items)
}

/// A model's products with the epilogues that follow them, as far as IREE can call those and the
/// items lack them. Their configs come from the nearest winners, which are the products' own.
pub(super) fn with_epilogues(items: &[Item]) -> Vec<Item> {
    let known: HashSet<&Problem> = items.iter().map(|item| &item.problem).collect();
    let is_new =
        |item: &&Item| !known.contains(&item.problem) && IreeObstacle::of(&item.problem).is_none();
    let fused = Workload::new(items.to_vec()).fused();
    let all =
        Workload::new(items.iter().chain(fused.items().iter().filter(is_new)).cloned().collect());
    all.items().iter().filter(is_new).cloned().collect()
}

/// C cannot tell the layout of an array, so a residual in the output's layout would go unnoticed.
fn warn_of_mixed_layouts(items: &[Item]) {
    let is_mixed = |Item { problem, .. }: &&Item| {
        problem.conv.is_some_and(|conv| conv.layout == ImageLayout::Nchw)
            && problem.epilogue.0.iter().any(|step| matches!(step, Step::Add | Step::Mul))
    };
    let names = Vec::from_iter(items.iter().filter(is_mixed).map(|item| item.name.as_str()));
    output::warn_of("add and mul take NHWC, and add_t NCHW, but the output is NCHW in", &names);
}

/// Convolutions get a warning of their own, since BLAS cannot compute them either.
fn callable_by_blas(workload: &Workload) -> Result<Vec<Item>, Failure> {
    let (convolutions, products): (Vec<_>, Vec<_>) =
        workload.items().iter().cloned().partition(|item| item.problem.conv.is_some());
    let names = Vec::from_iter(convolutions.iter().map(|item| item.name.as_str()));
    output::warn_of("BLAS has no convolution, so the library leaves out", &names);
    callable_by("BLAS", &products, BlasObstacle::of)
}

/// The items without an obstacle, of which there must be one. Each other gets a warning.
fn callable_by<O: Display>(
    caller: &str,
    items: &[Item],
    obstacle: fn(&Problem) -> Option<O>,
) -> Result<Vec<Item>, Failure> {
    let mut items = items.to_vec();
    items.retain(|Item { name, problem, .. }| {
        let warn = |why: &O| output::warn(format_args!("{name} is left to {caller}: {why}"));
        obstacle(problem).inspect(warn).is_none()
    });
    if items.is_empty() {
        return Err(Failure::BadInput(format!(
            "{caller} can call a kernel for none of the problems"
        )));
    }
    Ok(items)
}
