//! An entry's parameters, and the matrices that they point to.

use super::view::View;
use crate::{
    ElementType, Entry, Problem, Scale, Spread, StepOperand,
    entry::Role,
    ir::{Builder, Int},
    plan::{Plan, Side},
};

/// The values of a call. Static sizes are constants, and what the entry does not take is zero.
#[derive(Clone)]
pub(super) struct Arguments<'a> {
    problem: &'a Problem,
    pointers: Vec<(Role, Int)>,
    /// Batch, M, N and K.
    pub sizes: [Int; 4],
}

impl<'a> Arguments<'a> {
    pub fn receive(b: &mut Builder, problem: &'a Problem, entry: Entry) -> Self {
        let sizes = problem.dimensions().map(|size| size.fixed().unwrap_or(0).into());
        let mut arguments = Self { problem, pointers: Vec::new(), sizes };
        for role in entry.roles(problem) {
            match role {
                Role::Size(index) => arguments.sizes[index] = b.parameter(),
                _ => arguments.pointers.push((role, b.parameter())),
            }
        }
        arguments
    }

    pub fn get(&self, role: Role) -> Int {
        self.pointers
            .iter()
            .find(|(known, _)| *known == role)
            .map_or(Int::ZERO, |&(_, value)| value)
    }

    pub fn batch(&self) -> Int {
        self.sizes[0]
    }

    pub fn size(&self, side: Side) -> Int {
        self.sizes[1 + side as usize]
    }

    pub fn k(&self) -> Int {
        self.sizes[3]
    }

    /// A batch member of A or B, as the caller stores it.
    pub fn input(&self, b: &mut Builder, side: Side, member: Int) -> View {
        let (base, own, k) = (self.get([Role::A, Role::B][side]), self.size(side), self.k());
        if side.has_rows_along_k(self.problem) {
            self.stored(b, side as usize, base, [own, k], member)
        } else {
            self.stored(b, side as usize, base, [k, own], member).transposed()
        }
    }

    /// A batch member of C, over M and N.
    pub fn result(&self, b: &mut Builder, member: Int) -> View {
        self.stored(b, 2, self.get(Role::C), Side::BOTH.map(|side| self.size(side)), member)
    }

    fn stored(
        &self,
        b: &mut Builder,
        index: usize,
        base: Int,
        [rows, columns]: [Int; 2],
        member: Int,
    ) -> View {
        let storage = self.problem.storage()[index];
        let ld = storage.ld.map_or(columns, Int::from);
        let stride = storage.stride.map_or_else(|| b.mul(rows, ld), Int::from);
        let offset = b.mul(member, stride) * storage.element.bytes();
        View::plain(b.add(base, offset), storage.element, [ld, Int::ONE])
    }

    /// The epilogue's operands for a batch member, over M and N.
    pub fn step_operands(&self, b: &mut Builder, member: Int) -> Vec<View> {
        let [m, n] = Side::BOTH.map(|side| self.size(side));
        let view = |(index, StepOperand { spread, element, .. })| {
            let (strides, member) = match spread {
                Spread::Single => ([Int::ZERO, Int::ZERO], Int::ZERO),
                Spread::Columns => ([Int::ZERO, Int::ONE], Int::ZERO),
                Spread::Rows => ([Int::ONE, Int::ZERO], Int::ZERO),
                Spread::Matrix => ([n, Int::ONE], member),
                Spread::TransposedMatrix => ([Int::ONE, m], member),
            };
            let elements = b.mul(m, n);
            let offset = b.mul(member, elements) * element.bytes();
            View::plain(b.add(self.get(Role::Operand(index)), offset), element, strides)
        };
        self.problem.step_operands().enumerate().map(view).collect()
    }

    /// B's scales where the call finds them, over M and N.
    pub fn scales(&self, b: &mut Builder, plan: &Plan) -> View {
        let base = match self.problem.b_scale {
            Scale::Const => self.packed_b(b, plan, self.packed_members()).base,
            _ => self.get(Role::Scales),
        };
        View::plain(base, ElementType::F32, [Int::ZERO, Int::ONE])
    }

    /// How many different Bs there are.
    pub fn packed_members(&self) -> Int {
        if self.problem.stride_b == Some(0) { Int::ONE } else { self.batch() }
    }

    /// A packed constant B. Members follow one another without a gap.
    pub fn packed_b(&self, b: &mut Builder, plan: &Plan, index: Int) -> View {
        let (input, tile_k) = (&plan.inputs[Side::B], plan.config.tile_k);
        let tiles = [b.div_ceil(self.size(Side::B), input.panel), b.div_ceil(self.k(), tile_k)];
        let member_bytes =
            b.mul(tiles[0], tiles[1]) * (input.panel * tile_k * input.element.bytes());
        let offset = b.mul(index, member_bytes);
        let base = b.add(self.get(Role::Packed), offset);
        View::packed(base, input.element, &input.encoding, Side::B.logical_dims(), tiles)
    }
}
