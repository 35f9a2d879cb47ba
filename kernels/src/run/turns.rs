//! The arguments that timed calls take in turn: one set for each shift of hot operands, or one for
//! each call if they are cold.

use std::{
    io,
    time::{Duration, Instant},
};

use super::{
    Arena,
    arena::{Request, Use},
    call::Argument,
    data::Layout,
};
use crate::{
    Problem, Size, Sizes,
    operand::{Ld, Operand, Role},
};

/// Where the value of an argument comes from.
#[derive(Clone, Copy)]
pub(super) enum ArgumentSource {
    Value(Argument),
    /// An operand that keeps its address, and so stays in the caches.
    Hot(Request),
    /// One that moves on with each call, if the timing is for cold caches.
    Cold(Request),
}

impl ArgumentSource {
    pub fn of_operand(problem: &Problem, operand: Operand, sizes: Sizes) -> Self {
        let position = problem.operands().iter().take_while(|&&it| it != operand).count();
        let purpose = if operand.is_output() { Use::Output } else { Use::Input(position) };
        let footprint = Layout::new(operand, sizes).rows();
        let request = Request { purpose, footprint, is_aligned: false };
        let is_matrix = matches!(operand.role, Role::A | Role::B | Role::C);
        let is_cold = if problem.const_b { operand.role == Role::B } else { is_matrix };
        if is_cold { Self::Cold(request) } else { Self::Hot(request) }
    }
}

/// Rows so many bytes apart share their sets in every first-level cache.
const CRITICAL_STRIDE: u64 = 4096;

/// An operand is spread over at most so many bytes for the sake of that stride.
const WIDEST_SPAN: u64 = 16 << 20;

/// The problem with a number for each dynamic leading dimension. Beside misaligned operands that is
/// a power of two, so that a winner has met the worst that its callers bring.
pub(super) fn with_timed_lds(problem: &Problem, sizes: Sizes, arena: &Arena) -> Problem {
    let timed = |operand: Operand| {
        let [_, rows, columns] = operand.shape(sizes.to_array());
        let stride = (WIDEST_SPAN / rows.max(1).next_power_of_two()).min(CRITICAL_STRIDE);
        let critical = columns.next_power_of_two().max(stride / u64::from(operand.element.bytes()));
        let ld = if arena.is_misaligned() { critical } else { operand.tuned_ld(sizes.to_array()) };
        (operand.ld == Ld::Dynamic).then_some(ld)
    };
    let [a, b, c] = problem.matrices().map(timed);
    let (lda, ldb, ldc) = (a.or(problem.lda), b.or(problem.ldb), c.or(problem.ldc));
    let [batch, m, n, k] = sizes.to_array().map(Size::Static);
    Problem { batch, m, n, k, lda, ldb, ldc, ..problem.clone() }
}

/// The sets of arguments for so many calls.
pub(super) fn arguments(
    sources: &[ArgumentSource],
    count: usize,
    arena: &mut Arena,
    cold_bytes: usize,
) -> io::Result<Vec<Vec<Argument>>> {
    let shifts = arena.shifts();
    let mut value = |source: &ArgumentSource, shift: usize| {
        let (request, ring_bytes) = match *source {
            ArgumentSource::Value(value) => return Ok(value),
            ArgumentSource::Hot(request) => (request, 0),
            ArgumentSource::Cold(request) => (request, cold_bytes),
        };
        let shift = if request.is_aligned { 0 } else { shift };
        arena.address(request, ring_bytes).map(|address| Argument::Word(address + shift))
    };
    let turn = |&shift: &usize| sources.iter().map(|source| value(source, shift)).collect();
    let turns = if cold_bytes > 0 { count } else { count.min(shifts.len()) };
    shifts.iter().cycle().take(turns).map(turn).collect()
}

/// The time of `count` calls, of which `repeat` makes each turn's share.
pub(super) fn time<T>(turns: &[T], count: usize, repeat: impl Fn(&T, usize)) -> Duration {
    let start = Instant::now();
    for (index, turn) in turns.iter().enumerate() {
        repeat(turn, (count - index).div_ceil(turns.len()));
    }
    start.elapsed()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Alignment;

    #[test]
    fn a_dynamic_leading_dimension_is_a_power_of_two_beside_misaligned_operands() {
        let problem: Problem = "100000x600x20 f64 lda=? ldb=? ldc=610".parse().unwrap();
        let lds = [Alignment::Page, Alignment::Malloc].map(|alignment| {
            let mut arena = Arena::default();
            arena.relocate(Some(alignment));
            let timed = with_timed_lds(&problem, problem.largest_sizes(), &arena);
            [timed.lda, timed.ldb, timed.ldc].map(Option::unwrap)
        });
        assert_eq!(lds, [[48, 656, 610], [32, 1024, 610]]);
    }
}
