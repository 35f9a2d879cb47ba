//! Writes the rows of `table.h`: for each target and problem, which calls go to its kernel.
//!
//! Narrow rows come first, so that the race which was most like a call decides it. Sizes at which
//! the library won get a row without a kernel, if another kernel's range would otherwise take them.

use tilewright_kernels::{
    Coefficient, ElementType, Entry, Problem, Size,
    internal::{Dimension, Ld, Operand},
};

use crate::{
    Answer, Member,
    export::native::{adapter, ld_text},
};

#[derive(Clone, Copy)]
struct Row<'a> {
    target: usize,
    problem: &'a Problem,
    /// The first and last of M, N and K.
    sizes: [(u64, u64); 3],
    /// Among the shipped kernels.
    kernel: Option<usize>,
}

/// `shipped` has the index of each problem whose kernel is in the library, in rising order.
pub(super) fn source(members: &[Member], shipped: &[usize]) -> String {
    let mut rows = Vec::new();
    for (target, member) in members.iter().enumerate() {
        for (index, named) in member.answers.iter().enumerate() {
            rows.extend(rows_of(target, &named.answer, shipped.binary_search(&index).ok()));
        }
    }
    let ranges = Vec::from_iter(
        rows.iter().filter(|it| it.kernel.is_some() && it.breadth() > (1, 0)).copied(),
    );
    rows.retain(|row| row.kernel.is_some() || ranges.iter().any(|range| range.meets(row)));
    rows.sort_by_key(Row::breadth);
    // An array of C cannot be empty.
    let lines = String::from_iter(rows.iter().map(|row| format!("    {},\n", row.initializer())));
    format!(
        "struct row rows[] = {{\n{lines}    {{0}},\n}};\nconst size_t row_count = {};\n",
        rows.len()
    )
}

/// A race has buckets along one dynamic size, and times any other only from the middle of its range
/// up. That says too little about sizes up to this one, so those below the middle stay with the
/// library.
const SMALL_SIZE: u64 = 16;

/// The rows of one answer: one for each bucket that it lost, and one for each stretch between
/// those.
fn rows_of(target: usize, answer: &Answer, kernel: Option<usize>) -> Vec<Row<'_>> {
    let problem = &answer.problem;
    let dimensions = [problem.m, problem.n, problem.k];
    // These dimensions lack the batch, which a BLAS call does not have.
    let along = problem.variant_dimension().map_or(0, |it| it - Dimension::M as usize);
    let sizes = std::array::from_fn(|at| match dimensions[at] {
        Size::Static(size) => (size, size),
        size @ Size::Dynamic { min, max } if at != along && answer.library.is_some() => {
            (size.middle().min(SMALL_SIZE + 1).max(min), max)
        }
        Size::Dynamic { min, max } => (min, max),
    });
    let row = |stretch, kernel| {
        let mut sizes: [_; 3] = sizes;
        sizes[along] = stretch;
        Row { target, problem, sizes, kernel }
    };
    let (kernel, (mut first, last)) =
        (kernel.filter(|_| !answer.has_lost_to_library()), sizes[along]);
    let mut rows = Vec::new();
    for &lost in answer.library.iter().flat_map(|verdict| &verdict.except) {
        let lost = (lost.0.max(first), lost.1.min(last));
        if lost.0 <= lost.1 {
            rows.extend((first.max(1) < lost.0).then(|| row((first, lost.0 - 1), kernel)));
            rows.push(row(lost, None));
            first = lost.1 + 1;
        }
    }
    rows.extend((first <= last).then(|| row((first, last), kernel)));
    rows
}

impl Row<'_> {
    fn meets(&self, other: &Self) -> bool {
        let kind = |Self { target, problem, .. }: &Self| {
            (*target, problem.dtype, problem.trans_a, problem.trans_b)
        };
        let mut sizes = self.sizes.into_iter().zip(other.sizes);
        kind(self) == kind(other) && sizes.all(|(own, other)| own.0 <= other.1 && other.0 <= own.1)
    }

    /// The number of its shapes, and then of its other arguments.
    fn breadth(&self) -> (u128, usize) {
        let shapes = self.sizes.map(|(first, last)| u128::from(last - first) + 1);
        let lds = self.problem.matrices().into_iter().filter(|it| it.ld == Ld::Dynamic);
        let coefficients =
            self.problem.coefficients().into_iter().filter(|it| it.fixed().is_none());
        (shapes.into_iter().fold(1, u128::saturating_mul), lds.count() + coefficients.count())
    }

    fn initializer(&self) -> String {
        let Self { target, problem, .. } = *self;
        let kind = [
            (problem.dtype == ElementType::F64, " | KIND_F64"),
            (problem.trans_a, " | KIND_TRANS_A"),
            (problem.trans_b, " | KIND_TRANS_B"),
        ];
        let kind = String::from_iter(kind.into_iter().filter_map(|(has, bit)| has.then_some(bit)));
        let sizes = self.sizes.map(|(first, last)| format!("{{{first}, {last}}}")).join(", ");
        let lds = problem.matrices().map(|Operand { ld, .. }| ld_text(ld)).join(", ");
        let coefficients =
            problem.coefficients().map(|it| coefficient(it, problem.dtype)).join(", ");
        let function = |entry| self.kernel.map_or("NULL".into(), |index| adapter(index, entry));
        let functions = [Entry::ScratchBytes, Entry::Run].map(function).join(", ");
        format!("{{{target}, 0{kind}, {sizes}, {lds}, {coefficients}, {functions}, NULL}}")
    }
}

/// A static one is rounded to the type in which calls pass it.
fn coefficient(coefficient: Coefficient, element: ElementType) -> String {
    let fixed = |value: f64| format!("{{false, ({}){value:e}}}", element.c_name());
    coefficient.fixed().map_or("{true, 0}".into(), fixed)
}
