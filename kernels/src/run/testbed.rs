//! A problem's operands in guarded memory. They are made once, and shared by every kernel for that
//! problem, since the reference takes far longer than a kernel does.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use super::{
    RunError,
    cold::ColdPool,
    data::{Layout, TestOperands, TestValues},
    expected::Expected,
    memory::{Buffer, Placement, ReadOnly},
};
use crate::{
    Problem, Sizes,
    entry::ArgumentKind,
    operand::{Operand, Role},
};

/// Operands at some sizes, and the result that they must give.
pub struct Testbed {
    pub(super) problem: Problem,
    pub(super) sizes: Sizes,
    pub(super) placement: Placement,
    pub(super) inputs: Vec<(Operand, ReadOnly)>,
    pub(super) c: Mutex<Buffer>,
    /// What C holds before each checked call.
    pub(super) old_c: Vec<u8>,
    pub(super) expected: Expected,
    /// Made for the first timing with cold caches.
    pub(super) cold_pool: Mutex<Option<ColdPool>>,
    /// Recent results of `pack_b`, each with the code that wrote it. Many configs share that code.
    pub(super) packed: Mutex<Vec<(Vec<u8>, Arc<ReadOnly>)>>,
}

impl Testbed {
    /// Random operands, which the seed decides.
    pub fn new(
        problem: &Problem,
        sizes: Sizes,
        values: TestValues,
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
            TestOperands::random(problem, sizes, values, seed),
            values,
            placement,
        )
    }

    pub(super) fn holding(
        problem: &Problem,
        sizes: Sizes,
        mut operands: TestOperands,
        values: TestValues,
        placement: Placement,
    ) -> Result<Self, RunError> {
        let guarded = operands.inputs().map(|array| {
            Ok((array.layout.operand, Buffer::holding(&array.bytes, placement)?.read_only()?))
        });
        Ok(Self {
            inputs: guarded.collect::<Result<_, RunError>>()?,
            c: Mutex::new(Buffer::holding(&operands[Role::C].bytes, placement)?),
            expected: Expected::new(problem, sizes, &operands, values),
            old_c: mem::take(&mut operands[Role::C].bytes),
            packed: Mutex::default(),
            cold_pool: Mutex::default(),
            problem: problem.clone(),
            sizes,
            placement,
        })
    }

    /// About the most memory that a testbed takes, with two kernels loaded.
    pub fn memory_bytes(problem: &Problem, sizes: Sizes) -> u64 {
        let bytes = |operand: Operand| {
            // Beside the array and its guarded copy, there are packed copies and expected results.
            let copies = match operand.role {
                Role::A => 4,
                Role::B | Role::C => 7,
                _ => 2,
            };
            copies * Layout::new(operand, sizes).bytes() as u64
        };
        let decoded_a = 8 * sizes.m * sizes.k;
        problem.operands().into_iter().map(bytes).sum::<u64>() + decoded_a
    }

    /// The argument that points to C.
    pub(super) fn output(&self) -> ArgumentKind {
        ArgumentKind::Operand(self.problem.c())
    }
}
