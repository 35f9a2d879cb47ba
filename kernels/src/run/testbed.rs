//! A problem's operands in guarded memory. They are made once, and shared by every kernel for that
//! problem, since the reference takes far longer than a kernel does.

use std::sync::{Arc, Mutex, OnceLock};

use super::{
    RunError,
    data::{Array, Layout, TestOperands, TestValues},
    expected::Expected,
    footprint::Footprint,
    memory::{Buffer, Placement, ReadOnly},
    reference::decoded_rows,
};
use crate::{
    Problem, Sizes,
    entry::ArgumentKind,
    ir::SEGMENT,
    operand::{Operand, Role},
};

pub(super) type Inputs = Arc<[(Operand, ReadOnly)]>;

/// Operands at some sizes, and the result that they must give.
pub struct Testbed {
    pub(super) problem: Problem,
    pub(super) sizes: Sizes,
    pub(super) placement: Placement,
    pub(super) inputs: Inputs,
    /// The inputs one segment past a page, once a kernel has needed them.
    misaligned: OnceLock<Inputs>,
    pub(super) values: TestValues,
    pub(super) c: Mutex<Buffer>,
    /// What the pieces of C hold before each checked call.
    pub(super) old_c: Vec<u8>,
    pub(super) expected: Expected,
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
            TestOperands::random(problem, sizes, values, seed)?,
            values,
            placement,
        )
    }

    pub(super) fn holding(
        problem: &Problem,
        sizes: Sizes,
        operands: TestOperands,
        values: TestValues,
        placement: Placement,
    ) -> Result<Self, RunError> {
        let copy = |Array { layout, bytes }: &Array| {
            Buffer::holding(bytes, layout.footprint(), layout.blank(), placement)
        };
        let c = copy(&operands[Role::C])?;
        let guarded = operands.inputs().map(|it| Ok((it.layout.operand, copy(it)?.read_only()?)));
        Ok(Self {
            inputs: guarded.collect::<Result<_, RunError>>()?,
            old_c: c.saved(),
            c: Mutex::new(c),
            expected: Expected::new(problem, sizes, &operands, values)?,
            packed: Mutex::default(),
            misaligned: OnceLock::new(),
            values,
            problem: problem.clone(),
            sizes,
            placement,
        })
    }

    /// Copies of the inputs at other offsets from a page, for a kernel that tells offsets below
    /// `period` apart. Exact values get the offset at which kernels are timed, and reals get all.
    pub(super) fn misaligned(&self, period: u32) -> Result<Vec<(usize, Inputs)>, RunError> {
        let most = if self.values == TestValues::Exact { 1 } else { usize::MAX };
        let offsets = (SEGMENT as usize..period as usize).step_by(SEGMENT as usize).take(most);
        offsets.map(|offset| Ok((offset, self.shifted(offset)?))).collect()
    }

    fn shifted(&self, offset: usize) -> Result<Inputs, RunError> {
        let kept = Some(&self.misaligned).filter(|_| self.values == TestValues::Exact);
        if let Some(inputs) = kept.and_then(OnceLock::get) {
            return Ok(inputs.clone());
        }
        let copy = |(operand, buffer): &(Operand, ReadOnly)| {
            Ok((*operand, buffer.moved(Placement::Shifted(offset))?))
        };
        let inputs = self.inputs.iter().map(copy).collect::<Result<Inputs, RunError>>()?;
        Ok(kept.map_or(&inputs, |kept| kept.get_or_init(|| inputs.clone())).clone())
    }

    /// About the most memory that a testbed takes, with a kernel loaded and timed.
    pub fn memory_bytes(problem: &Problem, sizes: Sizes) -> u64 {
        Self::total(problem, sizes, Footprint::bytes)
    }

    /// The same for its address space, which also has the gaps that are never touched.
    pub fn mapped_bytes(problem: &Problem, sizes: Sizes) -> u64 {
        Self::total(problem, sizes, Footprint::span)
    }

    /// The memory that one copy of A, B and C takes beside their rows: narrow gaps, and around wide
    /// ones the rest of each page.
    pub fn gap_bytes(problem: &Problem, sizes: Sizes) -> u64 {
        let bytes = |operand| {
            let rows = Layout::new(operand, sizes).rows();
            rows.backed().bytes().saturating_sub(rows.count() * rows.piece_bytes()) as u64
        };
        problem.matrices().into_iter().map(bytes).sum()
    }

    fn total(problem: &Problem, sizes: Sizes, measure: fn(&Footprint) -> usize) -> u64 {
        let bytes = |operand: Operand| {
            // Guarded, misaligned and timed copies have the gaps. Packed ones and results do not.
            let (strided, compact) = match operand.role {
                Role::A => (5, 0),
                Role::B => (5, 2),
                Role::C => (4, 3),
                _ => (2, 0),
            };
            let footprint = Layout::new(operand, sizes).footprint();
            let pieces = footprint.count() * footprint.piece_bytes();
            strided * measure(&footprint) as u64 + compact * pieces as u64
        };
        let decoded_a = 8 * sizes.m.min(decoded_rows(sizes.k as usize) as u64) * sizes.k;
        let planes = problem.conv.map_or(0, |it| {
            [8, it.group_channels(), it.height, it.width].map(u64::from).iter().product()
        });
        problem.operands().into_iter().map(bytes).sum::<u64>() + decoded_a + planes
    }

    /// The argument that points to C.
    pub(super) fn output(&self) -> ArgumentKind {
        ArgumentKind::Operand(self.problem.c())
    }
}
