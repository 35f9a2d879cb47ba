//! Random operands for a problem, laid out as a caller would, with the result that they must give.

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::memory::POISON;
use crate::{ElementType, Problem, Scale, Sizes, Spread, Step, StepOperand, entry::Role};

/// Fills C, as an absurd number. It is not the poison of the inputs, which a NaN computed from
/// that would copy bit for bit.
pub(super) const UNWRITTEN: u8 = 0xee;

/// What the floating-point operands hold. Integer ones always cover their whole range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestValues {
    /// Small integers, which give exactly the same result in any order of summation.
    Exact,
    /// Reals, which show a loss of precision.
    Real,
}

/// The shape of a stored operand, in elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub element: ElementType,
    /// Members, stored rows and stored columns.
    pub counts: [usize; 3],
    pub strides: [usize; 3],
}

impl Layout {
    /// Of A, B or C.
    pub fn of(problem: &Problem, sizes: Sizes, operand: usize) -> Self {
        let Sizes { batch, m, n, k } = sizes;
        let shapes = [
            if problem.trans_a { [k, m] } else { [m, k] },
            if problem.trans_b { [n, k] } else { [k, n] },
            [m, n],
        ];
        let (storage, [rows, columns]) = (problem.storage()[operand], shapes[operand]);
        let ld = storage.ld.unwrap_or(columns);
        let stride = storage.stride.unwrap_or(rows * ld);
        let members = if stride == 0 && rows * columns > 0 { 1 } else { batch };
        let [counts, strides] =
            [[members, rows, columns], [stride, ld, 1]].map(|all| all.map(|count| count as usize));
        Self { element: storage.element, counts, strides }
    }

    /// Of a step's operand, over the batch, M and N.
    pub fn spread(spread: Spread, element: ElementType, sizes: Sizes) -> Self {
        let [batch, m, n] = [sizes.batch, sizes.m, sizes.n].map(|size| size as usize);
        let (counts, strides) = match spread {
            Spread::Single => ([1, 1, 1], [0, 0, 0]),
            Spread::Columns => ([1, 1, n], [0, 0, 1]),
            Spread::Rows => ([1, m, 1], [0, 1, 0]),
            Spread::Matrix => ([batch, m, n], [m * n, n, 1]),
            Spread::TransposedMatrix => ([batch, m, n], [m * n, 1, m]),
        };
        Self { element, counts, strides }
    }

    pub fn index(&self, position: [usize; 3]) -> usize {
        position.iter().zip(self.strides).map(|(position, stride)| position * stride).sum()
    }

    pub fn bytes(&self) -> usize {
        let elements = if self.counts.contains(&0) {
            0
        } else {
            self.index(self.counts.map(|count| count - 1)) + 1
        };
        elements * self.element.bytes() as usize
    }
}

/// An operand. The gaps between its rows are poisoned.
pub(super) struct Array {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn unwritten(layout: Layout) -> Self {
        Self { layout, bytes: vec![UNWRITTEN; layout.bytes()] }
    }

    fn filled(layout: Layout, value: impl FnMut() -> f64) -> Self {
        Self { layout, bytes: vec![POISON; layout.bytes()] }.with(value)
    }

    fn with(mut self, mut value: impl FnMut() -> f64) -> Self {
        let [members, rows, columns] = self.layout.counts;
        for member in 0..members {
            for row in 0..rows {
                (0..columns).for_each(|column| self.set([member, row, column], value()));
            }
        }
        self
    }

    pub fn get(&self, position: [usize; 3]) -> f64 {
        self.layout.element.read(&self.bytes, self.layout.index(position))
    }

    pub fn set(&mut self, position: [usize; 3], value: f64) {
        self.layout.element.write(&mut self.bytes, self.layout.index(position), value);
    }
}

pub(super) struct TestOperands {
    pub a: Array,
    pub b: Array,
    /// As the kernel finds it.
    pub c: Array,
    pub scales: Option<Array>,
    pub steps: Vec<Array>,
}

impl TestOperands {
    pub fn random(problem: &Problem, sizes: Sizes, inputs: TestValues, seed: u64) -> Self {
        let mut sampler = Sampler { rng: SmallRng::seed_from_u64(seed), inputs };
        let [a, b, c] = [0, 1, 2].map(|operand| Layout::of(problem, sizes, operand));
        let scales = Layout::spread(Spread::Columns, ElementType::F32, sizes);
        // Scales that leave most quantised results short of saturating.
        let typical_sum =
            (sizes.k as f64).sqrt() * if problem.dtype.is_float() { 4.0 } else { 8192.0 };
        let shrink = 64.0 / (typical_sum as u64).max(1).next_power_of_two() as f64;
        Self {
            a: Array::filled(a, || sampler.value(a.element)),
            b: Array::filled(b, || sampler.value(b.element)),
            c: if problem.accumulate {
                Array::unwritten(c).with(|| sampler.value(c.element))
            } else {
                Array::unwritten(c)
            },
            scales: (problem.b_scale != Scale::None)
                .then(|| Array::filled(scales, || sampler.factor())),
            steps: problem
                .step_operands()
                .map(|operand| sampler.operand(operand, sizes, shrink))
                .collect(),
        }
    }

    /// Everything but C, each with its role.
    pub fn inputs(&self) -> impl Iterator<Item = (Role, &Array)> {
        let steps =
            self.steps.iter().enumerate().map(|(index, array)| (Role::Operand(index), array));
        let scales = self.scales.iter().map(|array| (Role::Scales, array));
        [(Role::A, &self.a), (Role::B, &self.b)].into_iter().chain(scales).chain(steps)
    }
}

struct Sampler {
    rng: SmallRng,
    inputs: TestValues,
}

impl Sampler {
    fn value(&mut self, element: ElementType) -> f64 {
        let (low, high) = match (element, self.inputs) {
            (ElementType::I8, _) => (-128, 127),
            (ElementType::U8, _) => (0, 255),
            (ElementType::I32, _) => (-100, 100),
            (_, TestValues::Exact) => return self.rng.random_range(-3..=3).into(),
            (_, TestValues::Real) => return self.rng.random_range(-1.0..1.0),
        };
        // The ends of the range are where a saturating shortcut shows, so they come up often.
        let margin = (high - low) / 8;
        self.rng.random_range(low - margin..=high + margin).clamp(low, high).into()
    }

    /// Never zero, which would hide a column. Exact ones are powers of two.
    fn factor(&mut self) -> f64 {
        let sign = if self.rng.random() { 1.0 } else { -1.0 };
        sign * match self.inputs {
            TestValues::Exact => [0.5, 1.0, 2.0][self.rng.random_range(0..3)],
            TestValues::Real => self.rng.random_range(0.5..2.0),
        }
    }

    fn operand(&mut self, operand: StepOperand, sizes: Sizes, shrink: f64) -> Array {
        let StepOperand { step, spread, element } = operand;
        Array::filled(Layout::spread(spread, element, sizes), || match step {
            _ if !element.is_float() => self.value(element),
            Step::ScaleM | Step::ScaleN => self.factor(),
            Step::Dequant | Step::Requant => self.factor() * shrink,
            _ => self.value(element),
        })
    }
}
