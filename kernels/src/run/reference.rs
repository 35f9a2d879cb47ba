//! The scalar reference: the product in `f64`, with a bound on how far a correct kernel may be off.
//!
//! It shares no arithmetic with the generator. The bound is carried through the epilogue as a
//! running error analysis. For exact test values it stays 0, except through a smooth activation.

use std::{
    array,
    f64::consts::{FRAC_2_PI, SQRT_2},
    ops::Range,
};

use super::{
    data::{Array, FINEST_GROUP, Position, TestOperands, TestValues, coefficients},
    windows::Windows,
};
use crate::{ElementType, Problem, Sizes, Step, operand::Operand};

/// The columns of B that are decoded at a time.
const PANEL: usize = 16;

/// The rows of A that are decoded at a time.
pub(super) fn decoded_rows(k: usize) -> usize {
    ((1 << 25) / k.max(1)).clamp(1, 2048)
}

/// The absolute error of a smooth activation in `f32` and `f64`, beside the rounding of its result.
const ACTIVATION_ERROR: [f64; 2] = [5e-7, 2e-14];

/// Rounding A to bytes changes a value by at most this share of its group's largest magnitude: half
/// a step of 127, and the roundings of the scale.
const ROUNDING_SHARE: f64 = 0.5001 / 127.0;

/// A group whose magnitudes are all below this may be rounded to zeros.
const NEGLIGIBLE_MAGNITUDE: f64 = 1e-30;

/// Up to this K, the sums of exact test values times grouped weights stay within 24 bits by a
/// margin of eight standard deviations.
const LONGEST_EXACT_GROUPED_SUM: u64 = 16384;

impl ElementType {
    /// Twice the relative error of one rounding.
    fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
            _ => 0.0,
        }
    }
}

/// A value, and the most by which a kernel's may differ from it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounded {
    pub value: f64,
    pub error: f64,
}

impl Bounded {
    /// The result of one operation. If no error came in, none is added: the reference then rounds
    /// exactly as the kernel does.
    fn rounded(exact: f64, error: f64, element: ElementType) -> Self {
        let rounding = if error > 0.0 { element.epsilon() * (exact.abs() + error) } else { 0.0 };
        Self { value: element.round(exact), error: error + rounding }
    }

    fn plus(self, addend: f64, element: ElementType) -> Self {
        Self::rounded(self.value + addend, self.error, element)
    }

    fn times(self, factor: f64, element: ElementType) -> Self {
        if element == ElementType::I32 {
            return Self { value: (self.value as i32).wrapping_mul(factor as i32).into(), ..self };
        }
        Self::rounded(self.value * factor, self.error * factor.abs(), element)
    }

    fn clamped(self, low: f64, high: f64, element: ElementType) -> Self {
        let bounds = if element.is_float() {
            [low, high].map(|end| element.round(end))
        } else {
            [low.ceil(), high.floor()]
        };
        Self { value: self.value.clamp(bounds[0], bounds[1]), ..self }
    }

    /// The value times a gate that rises from 0 to 1.
    fn gated(self, gate: fn(f64) -> f64, element: ElementType) -> Self {
        // The slope of each activation is at most 1.13.
        let error = 1.13 * self.error + ACTIVATION_ERROR[usize::from(element == ElementType::F64)];
        Self::rounded(self.value * gate(self.value), error, element)
    }

    fn quantised(self, zero_point: f64) -> Self {
        let error = if self.error > 0.0 { self.error + 1.0 } else { 0.0 };
        Self { value: ElementType::I8.round(self.value.round_ties_even() + zero_point), error }
    }
}

/// The product of one set of test operands.
pub(super) struct Reference<'a> {
    problem: &'a Problem,
    /// By [`Dimension`](crate::operand::Dimension).
    sizes: [usize; 4],
    a: &'a Array,
    b: &'a Array,
    old_c: &'a Array,
    /// Of B's columns or of its groups.
    b_scales: Option<&'a Array>,
    b_zeros: Option<&'a Array>,
    epilogue: Vec<&'a Array>,
    /// `alpha` and `beta`.
    coefficients: [f64; 2],
    /// The error of a sum, relative to the norms of its row of A and its column of B.
    relative_error: f64,
    /// The size of the groups of A, if a kernel may round those to bytes.
    rounded_group: Option<usize>,
}

impl<'a> Reference<'a> {
    pub fn new(
        problem: &'a Problem,
        sizes: Sizes,
        operands: &'a TestOperands,
        values: TestValues,
    ) -> Self {
        let coefficients = coefficients(problem, values);
        let keeps_exact = |it: &f64| [0.0, 0.5, 1.0, 2.0].contains(&it.abs());
        let is_exact = values == TestValues::Exact
            && coefficients.iter().all(keeps_exact)
            && (problem.b_group.is_none() || sizes.k <= LONGEST_EXACT_GROUPED_SUM);
        // Rounding errors add up like a random walk, so they grow with the root of K.
        let roundings = if is_exact { 0.0 } else { 4.0 * (sizes.k as f64).sqrt() + 8.0 };
        let array = |operand: Operand| &operands[operand.role];
        let [a, b, old_c] = problem.matrices().map(array);
        Self {
            problem,
            sizes: sizes.to_array().map(|size| size as usize),
            a,
            b,
            old_c,
            b_scales: problem.b_scales().or(problem.group_scales()).map(array),
            b_zeros: problem.group_zeros().map(array),
            rounded_group: problem.a_quant.and(problem.b_group).map(|size| size as usize),
            epilogue: problem.epilogue_operands().into_iter().map(array).collect(),
            coefficients,
            relative_error: problem.sum_dtype().epsilon() * roundings,
        }
    }

    /// Hands each element of C to `emit`.
    pub fn compute(&self, mut emit: impl FnMut(Position, Bounded)) {
        let ([batch, m, n, k], groups) = (self.sizes, self.problem.conv.map_or(1, |it| it.groups));
        let filters = n / groups as usize;
        for (member, group) in (0..batch).flat_map(|it| (0..groups as usize).map(move |g| (it, g)))
        {
            let windows =
                self.problem.conv.as_ref().map(|it| Windows::new(it, self.a, member, group));
            let row_of_a = |row: usize| match &windows {
                Some(windows) => windows.under(row),
                None => (0..k).map(|depth| self.a.get([member, row, 0, depth])).collect(),
            };
            for rows in pieces(0..m, decoded_rows(k)) {
                let decoded = Vec::from_iter(rows.clone().map(row_of_a));
                let columns = group * filters..(group + 1) * filters;
                self.multiply((member, rows.start), &decoded, columns, &mut emit);
            }
        }
    }

    /// These rows of one member's A, from the `first` on, times these columns of B.
    fn multiply(
        &self,
        (member, first): (usize, usize),
        rows: &[Vec<f64>],
        columns: Range<usize>,
        emit: &mut impl FnMut(Position, Bounded),
    ) {
        let (k, element) = (self.sizes[3], self.problem.sum_dtype());
        let row_norms: Vec<f64> = rows.iter().map(|row| norm(row.iter().copied())).collect();
        let row_steps = Vec::from_iter(rows.iter().map(|row| self.rounding_errors(row)));
        for columns in pieces(columns, PANEL) {
            let line = |depth| self.row_of_b(member, depth, &columns);
            let panel: Vec<[f64; PANEL]> = (0..k).map(line).collect();
            let norms: [f64; PANEL] = array::from_fn(|j| norm(panel.iter().map(|line| line[j])));
            let magnitudes = self.group_magnitudes(&panel);
            for (row, values) in rows.iter().enumerate() {
                // A depthwise convolution has nothing but single columns.
                let sums = match columns.len() {
                    1 => products::<1>(values, &panel),
                    _ => products::<PANEL>(values, &panel),
                };
                let rounding = products::<PANEL>(&row_steps[row], &magnitudes);
                for (j, column) in columns.clone().enumerate() {
                    let error = self.relative_error * row_norms[row] * norms[j] + rounding[j];
                    let position = [member, first + row, column, 0];
                    let sum = Bounded::rounded(sums[j], error, element);
                    emit(position, self.finish(position, sum));
                }
            }
        }
    }

    /// For each group of a row of A that may be rounded, the most by which that changes a value.
    fn rounding_errors(&self, row: &[f64]) -> Vec<f64> {
        self.rounded_group.iter().flat_map(|&size| row.chunks(size).map(rounding_error)).collect()
    }

    /// For each such group, the sums of the magnitudes of the weights that it meets.
    fn group_magnitudes(&self, panel: &[[f64; PANEL]]) -> Vec<[f64; PANEL]> {
        let sums =
            |group: &[[f64; PANEL]]| array::from_fn(|j| group.iter().map(|it| it[j].abs()).sum());
        self.rounded_group.iter().flat_map(|&size| panel.chunks(size).map(sums)).collect()
    }

    /// These columns of one row of B, dequantised, and then zeros.
    fn row_of_b(&self, member: usize, depth: usize, columns: &Range<usize>) -> [f64; PANEL] {
        let mut line = [0.0; PANEL];
        let common_zero = self.problem.common_zero_point().map_or(0.0, f64::from);
        for (value, column) in line.iter_mut().zip(columns.clone()) {
            let position = [member, 0, column, depth];
            let level =
                self.b.get(position) - self.b_zeros.map_or(common_zero, |it| it.get(position));
            *value = level * self.b_scales.map_or(1.0, |it| it.get(position));
        }
        line
    }

    /// Applies the coefficients and the epilogue.
    fn finish(&self, position: Position, mut sum: Bounded) -> Bounded {
        use ElementType::F32;
        let ([alpha, beta], element) = (self.coefficients, self.problem.sum_dtype());
        if alpha != 1.0 {
            sum = sum.times(alpha, element);
        }
        if beta != 0.0 {
            let old = Bounded { value: self.old_c.get(position), error: 0.0 };
            let old = old.times(beta, element).value;
            // The old value may have been added before some of the products.
            let error =
                if sum.error > 0.0 { sum.error + 8.0 * element.epsilon() * old.abs() } else { 0.0 };
            sum = Bounded { error, ..sum }.plus(old, element);
        }
        let mut arrays = self.epilogue.iter();
        let mut operand = || arrays.next().map_or(f64::NAN, |array| array.get(position));
        self.problem.typed_steps().fold(sum, |x, (step, [element, _])| match step {
            Step::Bias | Step::Add | Step::AddTransposed => x.plus(operand(), element),
            Step::ScaleM | Step::ScaleN | Step::Mul => x.times(operand(), element),
            Step::Relu => x.clamped(0.0, f64::INFINITY, element),
            Step::Clamp { low, high } => x.clamped(low, high, element),
            Step::Gelu => x.gated(|x| libm::erfc(-x / SQRT_2) / 2.0, element),
            Step::Silu => x.gated(|x| 1.0 / (1.0 + (-x).exp()), element),
            Step::GeluTanh => x.gated(tanh_gate, element),
            Step::Dequant => x.plus(0.0, F32).times(operand(), F32),
            Step::Requant => x.plus(0.0, F32).times(operand(), F32).quantised(operand()),
        })
    }
}

/// The most by which rounding to bytes changes a value of this group. That is 0 if every scale that
/// a kernel may choose is the same power of two, and the values are multiples of it.
fn rounding_error(group: &[f64]) -> f64 {
    let largest_of = |values: &[f64]| values.iter().fold(0.0, |largest, it| it.abs().max(largest));
    let (largest, step) = (largest_of(group), largest_of(group) / 127.0);
    let is_exact = step.log2().fract() == 0.0
        && group.chunks(FINEST_GROUP).all(|part| largest_of(part) == largest)
        && group.iter().all(|value| (value / step).fract() == 0.0);
    match largest {
        ..NEGLIGIBLE_MAGNITUDE => largest,
        _ if is_exact => 0.0,
        _ => largest * ROUNDING_SHARE,
    }
}

fn pieces(all: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(step).map(move |first| first..all.end.min(first + step))
}

fn tanh_gate(x: f64) -> f64 {
    (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// With the first `COLUMNS` of the panel.
fn products<const COLUMNS: usize>(row: &[f64], panel: &[[f64; PANEL]]) -> [f64; PANEL] {
    let mut sums = [0.0; PANEL];
    for (value, line) in row.iter().zip(panel) {
        for j in 0..COLUMNS {
            sums[j] += value * line[j];
        }
    }
    sums
}
