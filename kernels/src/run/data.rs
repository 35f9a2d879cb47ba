//! Random contents for each [`Operand`] of a problem, laid out as a caller would store them.
//!
//! An array has exactly the bytes from its first element to its last, so that a guard page can
//! touch either end. The gaps between rows hold values that spoil any result that reads them, as
//! far as its [`Footprint`] goes.

use std::{
    array, io,
    ops::{Index, IndexMut},
};

use memmap2::MmapMut;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::{
    footprint::Footprint,
    memory::{POISON, map_lazily},
};
use crate::{
    Coefficient, ElementType, Problem, Sizes,
    operand::{Grouping, Meaning, Operand, Role},
};

/// Fills C before a call, as an absurd number. It differs from [`POISON`], since a NaN that was
/// computed from poison has the same bits, and would pass for an element that nothing wrote.
const UNWRITTEN: u8 = 0xee;

/// An index along each [`Dimension`](crate::operand::Dimension). An operand ignores those along
/// which it is broadcast.
pub(super) type Position = [usize; 4];

/// What the floating-point operands hold. Integer ones always cover their whole range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestValues {
    /// Small integers, which give exactly the same result in any order of summation.
    Exact,
    /// Reals, which show a loss of precision.
    Real,
}

/// `alpha` and `beta`, as C's type holds them. A dynamic `beta` is 0 beside real values, so that a
/// kernel's two checks cover both of its paths.
pub(super) fn coefficients(problem: &Problem, values: TestValues) -> [f64; 2] {
    let element = problem.sum_dtype();
    let [alpha, beta] = match (values, element.is_float()) {
        (TestValues::Exact, true) => [-2.0, 0.5],
        (TestValues::Exact, false) => [-2.0, 3.0],
        (TestValues::Real, true) => [0.7, 0.0],
        (TestValues::Real, false) => [7.0, 0.0],
    };
    let given = problem.coefficients().map(|it| it.fixed());
    [given[0].unwrap_or(alpha), given[1].unwrap_or(beta)].map(|value| element.round(value))
}

/// An operand at the sizes of one call. All counts are in elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub operand: Operand,
    /// The numbers of members, stored rows and stored columns, each with its stride.
    stored: [(usize, usize); 3],
    /// For a [`Position`].
    strides: [usize; 4],
}

/// The fewest values of A that a kernel may round with one scale. In exact test data each such
/// stretch holds its group's largest magnitude, so every choice of span gives the same scale.
pub(super) const FINEST_GROUP: usize = 16;

impl Layout {
    pub fn new(operand: Operand, sizes: Sizes) -> Self {
        let (ld, sizes, dimensions) =
            (operand.tuned_ld(sizes.to_array()), sizes.to_array(), operand.dimensions());
        let strides = operand.strides(sizes, ld, u64::saturating_mul).map(|stride| stride as usize);
        let counts = operand.stored_shape(sizes).map(|count| count as usize);
        let stored = array::from_fn(|at| (counts[at], dimensions[at].map_or(0, |it| strides[it])));
        Self { operand, stored, strides }
    }

    /// The type of the value at a position, and its index among such values.
    fn locate(&self, [member, row, column, k]: Position) -> (ElementType, usize) {
        let (element, [by_member, by_row, by_column, by_k]) = (self.operand.element, self.strides);
        let start = member * by_member + row * by_row + column * by_column;
        match self.operand.grouping {
            None => (element, start + k * by_k),
            Some(grouping) if grouping.has_nibbles() => (ElementType::U4, 2 * start + k),
            Some(Grouping { size, elements }) => (element, start + k / (size / elements) as usize),
        }
    }

    /// The stretches that get memory: the rows, with the gaps that are too narrow to leave out.
    pub fn footprint(&self) -> Footprint {
        self.rows().backed()
    }

    /// The stretches that a kernel touches: the rows alone.
    pub fn rows(&self) -> Footprint {
        let element = self.operand.element.bytes() as usize;
        let [members, rows, _] = self.stored.map(|(count, stride)| (count, stride * element));
        Footprint::of_rows(members, rows, self.stored[2].0 * element)
    }

    /// The same pieces, one right after another. Only for C, whose pieces ascend.
    pub fn compact(&self) -> Self {
        let (footprint, element) = (self.footprint(), self.operand.element.bytes() as usize);
        let closed = |stride: usize| footprint.without_gaps(stride * element) / element;
        let stored = self.stored.map(|(count, stride)| (count, closed(stride)));
        Self { stored, strides: self.strides.map(closed), ..*self }
    }

    /// The same indices, for elements of another type.
    pub fn with_element(&self, element: ElementType) -> Self {
        Self { operand: Operand { element, ..self.operand }, ..*self }
    }

    /// What the gaps hold: [`UNWRITTEN`] in the output, and else [`POISON`].
    pub fn blank(&self) -> u8 {
        if self.operand.is_output() { UNWRITTEN } else { POISON }
    }

    /// The index of each element, in the order of storage.
    pub fn indices(&self) -> impl Iterator<Item = usize> + use<> {
        let from = |start, (count, stride)| (0..count).map(move |at: usize| start + at * stride);
        let [members, rows, columns] = self.stored;
        from(0, members).flat_map(move |at| from(at, rows)).flat_map(move |at| from(at, columns))
    }
}

/// The contents of an operand.
pub(super) struct Array {
    pub layout: Layout,
    pub bytes: MmapMut,
}

impl Array {
    pub fn blank(layout: Layout) -> io::Result<Self> {
        Self::filled(layout, layout.blank())
    }

    pub fn filled(layout: Layout, byte: u8) -> io::Result<Self> {
        let footprint = layout.footprint();
        let mut bytes = map_lazily(footprint.span(), footprint)?;
        footprint.pages(0).for_each(|pages| bytes[pages].fill(byte));
        Ok(Self { layout, bytes })
    }

    pub fn get(&self, position: Position) -> f64 {
        let (element, index) = self.layout.locate(position);
        element.read(&self.bytes, index)
    }

    pub fn set(&mut self, position: Position, value: f64) {
        let (element, index) = self.layout.locate(position);
        element.write(&mut self.bytes, index, value);
    }

    fn fill(&mut self, mut value: impl FnMut() -> f64) {
        let element = self.layout.operand.element;
        self.layout.indices().for_each(|index| element.write(&mut self.bytes, index, value()));
    }
}

/// All of a problem's operands, as a kernel finds them. A [`Role`] that the problem has indexes it.
pub(super) struct TestOperands(Vec<Array>);

impl TestOperands {
    pub fn random(
        problem: &Problem,
        sizes: Sizes,
        values: TestValues,
        seed: u64,
    ) -> io::Result<Self> {
        let mut sampler = Sampler::new(problem, sizes, values, seed);
        let [_, beta] = coefficients(problem, values);
        let array = |operand: Operand| {
            let mut array = Array::blank(Layout::new(operand, sizes))?;
            if !operand.is_output() || beta != 0.0 {
                array.fill(|| sampler.sample(&operand));
                if let Meaning::Rounded(group) = operand.meaning {
                    sampler.vary_groups(&mut array, sizes, group as usize);
                }
            } else if problem.beta == Coefficient::Dynamic {
                // Nothing else would outlast a multiplication by 0.
                array.fill(|| f64::NAN);
            }
            Ok(array)
        };
        problem.operands().into_iter().map(array).collect::<io::Result<_>>().map(Self)
    }

    /// All but C.
    pub fn inputs(&self) -> impl Iterator<Item = &Array> {
        self.0.iter().filter(|array| !array.layout.operand.is_output())
    }

    fn position(&self, role: Role) -> usize {
        let found = self.0.iter().position(|array| array.layout.operand.role == role);
        found.expect("the problem has this operand")
    }
}

impl Index<Role> for TestOperands {
    type Output = Array;

    fn index(&self, role: Role) -> &Array {
        &self.0[self.position(role)]
    }
}

impl IndexMut<Role> for TestOperands {
    fn index_mut(&mut self, role: Role) -> &mut Array {
        let position = self.position(role);
        &mut self.0[position]
    }
}

struct Sampler {
    rng: SmallRng,
    values: TestValues,
    /// A power of two that leaves most quantised results short of saturating.
    quantization_scale: f64,
}

impl Sampler {
    fn new(problem: &Problem, sizes: Sizes, values: TestValues, seed: u64) -> Self {
        let typical_product = match (problem.dtype.is_float(), problem.b_dtype) {
            (false, _) => 8192.0,
            (true, ElementType::I8) => 256.0,
            (true, ElementType::U4) => 16.0,
            (true, _) => 4.0,
        };
        let typical_sum = (sizes.k as f64).sqrt() * typical_product;
        let quantization_scale = 64.0 / (typical_sum as u64).max(1).next_power_of_two() as f64;
        Self { rng: SmallRng::seed_from_u64(seed), values, quantization_scale }
    }

    fn sample(&mut self, operand: &Operand) -> f64 {
        match (operand.element.integer_limits(), operand.meaning) {
            // A bias or a zero point over all of `i32` would drown the product.
            _ if operand.element == ElementType::I32 => self.integer(-100, 100),
            (_, Meaning::Within(low, high)) => self.integer(low.into(), high.into()),
            (Some((low, high)), _) => self.integer(low as i32, high as i32),
            (None, Meaning::Values | Meaning::Rounded(_)) => self.float(),
            (None, Meaning::Scales) => self.scale(),
            (None, Meaning::QuantizationScales) => self.scale() * self.quantization_scale,
        }
    }

    /// Gives each group of A a magnitude of its own, so that a wrong scale shows. Exact values
    /// become multiples of a power of two with 127 as the largest, which round without error. They
    /// stay about as large as other values, so that sums still reach the bend of an activation.
    fn vary_groups(&mut self, a: &mut Array, sizes: Sizes, group: usize) {
        let [members, m, _, k] = sizes.to_array().map(|size| size as usize);
        let members = if a.layout.operand.is_shared() { members.min(1) } else { members };
        let rows = (0..members).flat_map(|member| (0..m).map(move |row| (member, row)));
        for (member, row) in rows {
            let (mut factor, mut peak) = (1.0, 0);
            for depth in 0..k {
                if depth % group == 0 {
                    factor = [-2.0, -1.0, 1.0, 2.0][self.rng.random_range(0..4)];
                }
                if depth % FINEST_GROUP == 0 {
                    peak = self.rng.random_range(depth..k.min(depth + FINEST_GROUP));
                }
                let position = [member, row, 0, depth];
                let value = match self.values {
                    TestValues::Exact if depth == peak => 127.0 / 32.0,
                    TestValues::Exact => self.float() / 32.0,
                    TestValues::Real => self.float(),
                };
                a.set(position, factor * value);
            }
        }
    }

    /// The ends of the range come up often, since they expose instructions that saturate.
    fn integer(&mut self, low: i32, high: i32) -> f64 {
        let margin = (high - low) / 8;
        self.rng.random_range(low - margin..=high + margin).clamp(low, high).into()
    }

    /// Never zero, which in a lone row of A would hide a row of B.
    fn float(&mut self) -> f64 {
        match self.values {
            TestValues::Exact => [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0][self.rng.random_range(0..6)],
            TestValues::Real => self.rng.random_range(-1.0..1.0),
        }
    }

    /// Never zero, which would hide a column. Exact ones are powers of two.
    fn scale(&mut self) -> f64 {
        let sign = if self.rng.random() { 1.0 } else { -1.0 };
        sign * match self.values {
            TestValues::Exact => [0.5, 1.0, 2.0][self.rng.random_range(0..3)],
            TestValues::Real => self.rng.random_range(0.5..2.0),
        }
    }
}
