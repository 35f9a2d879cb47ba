//! A problem's operands in guarded memory, made once and used by every kernel for it.

use std::sync::{Arc, Mutex};

use super::{
    RunError,
    cold::ColdPool,
    data::{Layout, TestOperands, TestValues},
    expected::Expected,
    memory::{Buffer, Placement, ReadOnly},
};
use crate::{Problem, Sizes, entry::Role};

/// Operands at some sizes, and the result that they must give.
pub struct Testbed {
    pub(super) problem: Problem,
    pub(super) sizes: Sizes,
    pub(super) placement: Placement,
    pub(super) inputs: Vec<(Role, ReadOnly)>,
    pub(super) c: Mutex<Buffer>,
    pub(super) old_c: Vec<u8>,
    pub(super) expected: Expected,
    pub(super) cold_pool: Mutex<Option<ColdPool>>,
    /// What `pack_b` wrote last time, with the code that wrote it. Many configs share that code.
    pub(super) packed: Mutex<Vec<(Vec<u8>, Arc<ReadOnly>)>>,
}

impl Testbed {
    /// Random operands, which the seed decides.
    pub fn new(
        problem: &Problem,
        sizes: Sizes,
        inputs: TestValues,
        placement: Placement,
        seed: u64,
    ) -> Result<Self, RunError> {
        problem.check()?;
        if !problem.admits(sizes) {
            return Err(RunError::OtherProblem);
        }
        Self::holding(
            problem,
            sizes,
            TestOperands::random(problem, sizes, inputs, seed),
            inputs,
            placement,
        )
    }

    pub(super) fn holding(
        problem: &Problem,
        sizes: Sizes,
        operands: TestOperands,
        inputs: TestValues,
        placement: Placement,
    ) -> Result<Self, RunError> {
        let guarded = operands.inputs().map(|(role, array)| {
            Ok((role, Buffer::holding(&array.bytes, placement)?.read_only()?))
        });
        Ok(Self {
            inputs: guarded.collect::<Result<_, RunError>>()?,
            c: Mutex::new(Buffer::holding(&operands.c.bytes, placement)?),
            expected: Expected::new(problem, sizes, &operands, inputs),
            old_c: operands.c.bytes,
            packed: Mutex::default(),
            cold_pool: Mutex::default(),
            problem: problem.clone(),
            sizes,
            placement,
        })
    }

    /// About how much memory a case takes at most, with two kernels loaded.
    pub fn memory_bytes(problem: &Problem, sizes: Sizes) -> u64 {
        let [a, b, c] = [0, 1, 2].map(|operand| Layout::of(problem, sizes, operand).bytes() as u64);
        let steps = problem
            .step_operands()
            .map(|it| Layout::spread(it.spread, it.element, sizes).bytes() as u64);
        let decoded_a = 8 * sizes.m * sizes.k;
        4 * a + 7 * b + 7 * c + 2 * steps.sum::<u64>() + decoded_a
    }
}
