//! The IREE format: a transform-dialect spec that makes stock `iree-compile` call our kernels in
//! place of a model's matmuls and convolutions.
//!
//! - [`obstacle`] says which problems are left to IREE.
//! - [`form`] and [`convolution`] list the ways in which linalg can state one problem, with
//!   [`broadcast`] for a shared input and [`elementwise`] for the steps of an epilogue.
//! - [`rewrite`] makes a [`rule`] that matches and replaces one of them, with [`packing`] for
//!   constant weights.
//! - [`normalize`] gives each step of the model one spelling beforehand.
//! - [`executable`] wraps the object file as dispatches.
//! - [`filter`] tells matmuls apart by where their operands come from.
//! - [`spec`] puts these together, and [`flags`] points `iree-compile` at it.

mod broadcast;
mod convolution;
mod elementwise;
mod executable;
mod filter;
mod flags;
mod form;
mod normalize;
mod obstacle;
mod packing;
mod pattern;
mod rewrite;
mod rule;
mod spec;
mod tensor;

use std::{collections::HashSet, path::Path};

use tilewright_kernels::{
    Entry, Kernel, Problem, Sizes,
    internal::{ArgumentKind, Operand, Role},
};

pub use self::obstacle::IreeObstacle;
use super::{ExportError, Files, Member, fleet::Fleet, manifest::manifest, object::object};
use crate::Answer;

/// The file with the flags for `iree-compile`.
pub const IREE_FLAGS_FILE: &str = "iree-flags.txt";

/// The preprocessing spec, which the flags name.
pub const IREE_SPEC_FILE: &str = "iree-spec.mlir";

/// `iree-flags.txt`, `iree-spec.mlir`, `kernels.o` and `kernels.json`. The flags name the spec by
/// its path in `folder`, which is where the files must go. No problem may have an [`IreeObstacle`].
pub fn export_iree(member: &Member, prefix: &str, folder: &Path) -> Result<Files, ExportError> {
    let fleet = Fleet::new(std::slice::from_ref(member), prefix)?;
    let object = object(&fleet)?;
    let mut problems = HashSet::new();
    let mut dispatches = Vec::new();
    for (symbol, named) in fleet.symbols.iter().zip(&member.answers) {
        if problems.insert(&named.answer.problem) {
            dispatches.push(Dispatch::new(symbol, &named.answer)?);
        }
    }
    Ok(Files(vec![
        (IREE_FLAGS_FILE, flags::text(&dispatches, folder)?.into()),
        (IREE_SPEC_FILE, spec::text(&dispatches, fleet.architecture, &object).into()),
        ("kernels.o", object),
        ("kernels.json", manifest(&fleet)?),
    ]))
}

/// A kernel as an IREE dispatch, with one workgroup for each part.
struct Dispatch<'a> {
    symbol: &'a str,
    problem: &'a Problem,
    sizes: Sizes,
    kernel: &'a Kernel,
    is_winograd: bool,
    /// The scratch of one part.
    scratch_bytes: u64,
}

impl<'a> Dispatch<'a> {
    fn new(symbol: &'a str, answer: &'a Answer) -> Result<Self, ExportError> {
        let (problem, kernel, is_winograd) =
            (&answer.problem, &answer.kernel, answer.config.winograd);
        let scratch_bytes = match IreeObstacle::of(problem) {
            Some(obstacle) => Err(obstacle),
            None => kernel.scratch_bytes().ok_or(IreeObstacle::Dynamic),
        };
        let scratch_bytes = scratch_bytes.map_err(|it| ExportError::Iree(symbol.to_owned(), it))?;
        Ok(Self {
            symbol,
            problem,
            sizes: problem.largest_sizes(),
            kernel,
            is_winograd,
            scratch_bytes,
        })
    }

    /// The name of its entry point. It has a dot, so it cannot collide with a kernel's symbol.
    fn entry(&self) -> String {
        format!("tilewright.{}", self.symbol)
    }

    /// For all parts together.
    fn total_scratch_bytes(&self) -> u64 {
        self.scratch_bytes * u64::from(self.kernel.parts())
    }

    /// Of A, B and C, as the kernel takes them.
    fn operand_bytes(&self) -> [u64; 3] {
        let [a, b, c] = self.problem.operand_bytes();
        [a, self.kernel.packed_b_bytes().unwrap_or(b), c]
    }

    /// Of the epilogue's operands, in order.
    fn epilogue_bytes(&self) -> Vec<u64> {
        let bytes = |kind| match kind {
            ArgumentKind::Operand(it @ Operand { role: Role::Epilogue { .. }, .. }) => {
                let elements: u64 = it.stored_shape(self.sizes.to_array()).iter().product();
                Some(elements * u64::from(it.element.bytes()))
            }
            _ => None,
        };
        Entry::Run.parameters(self.problem).into_iter().filter_map(|it| bytes(it.kind)).collect()
    }
}
