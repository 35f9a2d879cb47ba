//! The arguments of the function being built, and views of the operands that they point to.

use super::{
    coefficient::Factor,
    view::{Stride, View},
};
use crate::{
    Entry, Problem,
    entry::ArgumentKind,
    ir::{Builder, Int},
    operand::{
        Dimension::{self, Batch, K, M, N},
        Grouping, Ld, Operand, Role,
    },
    plan::{Plan, Side},
};

/// The values of a call. A static size is a constant, and what the entry does not take is zero.
#[derive(Clone)]
pub(super) struct Arguments<'a> {
    pub problem: &'a Problem,
    values: Vec<(ArgumentKind, Int)>,
    /// By [`Dimension`]. Lowering narrows their bounds as it branches on them.
    pub sizes: [Int; 4],
}

impl<'a> Arguments<'a> {
    /// Declares the entry's parameters.
    pub fn receive(b: &mut Builder, problem: &'a Problem, entry: Entry) -> Self {
        let sizes = problem.dimensions().map(|size| size.fixed().unwrap_or(0).into());
        let mut arguments = Self { problem, values: Vec::new(), sizes };
        for kind in entry.arguments(problem) {
            match kind {
                ArgumentKind::Size(dimension) => arguments.sizes[dimension] = b.parameter(),
                ArgumentKind::Alpha | ArgumentKind::Beta => {
                    arguments.values.push((kind, b.typed_parameter(problem.c_dtype())))
                }
                _ => arguments.values.push((kind, b.parameter())),
            }
        }
        arguments
    }

    /// An argument other than a size.
    pub fn get(&self, kind: ArgumentKind) -> Int {
        self.values.iter().find(|(known, _)| *known == kind).map_or(Int::ZERO, |&(_, value)| value)
    }

    /// `alpha` and `beta`.
    pub fn factors(&self) -> [Factor; 2] {
        let [alpha, beta] = self.problem.coefficients();
        [(alpha, ArgumentKind::Alpha), (beta, ArgumentKind::Beta)].map(|(coefficient, kind)| {
            coefficient.fixed().map_or(Factor::Argument(self.get(kind)), Factor::Constant)
        })
    }

    pub fn batch(&self) -> Int {
        self.sizes[Batch]
    }

    pub fn size(&self, side: Side) -> Int {
        self.sizes[side.dimension()]
    }

    pub fn k(&self) -> Int {
        self.sizes[K]
    }

    /// One batch member of an operand as the caller stores it, indexed by two dimensions. For
    /// one with groups, the second is K.
    pub fn view(&self, b: &mut Builder, operand: Operand, member: Int, by: [Dimension; 2]) -> View {
        // The order of the factors shows in the generated code, which must not change. For a matrix
        // of the epilogue it is m times n, even if that is stored transposed.
        let swaps = matches!(operand.role, Role::Epilogue { .. }) && operand.axes[0] == Some(N);
        let ld = match operand.ld {
            Ld::Dense => match operand.grouping {
                Some(Grouping { size, elements }) => b.div_ceil(self.k(), size) * elements,
                None => operand.shape(self.sizes)[2],
            },
            Ld::Static(elements) => elements.into(),
            Ld::Dynamic => self.get(ArgumentKind::Ld(operand)),
        };
        let strides =
            operand.strides(
                self.sizes,
                ld,
                |rows, ld| if swaps { b.mul(ld, rows) } else { b.mul(rows, ld) },
            );
        let offset = b.mul(member, strides[Batch]) * operand.element.bytes();
        let base = b.add(self.get(ArgumentKind::Operand(operand)), offset);
        let mut view = View::plain(base, operand.element, by.map(|dimension| strides[dimension]));
        if let Some(Grouping { size, elements }) = operand.grouping {
            view.dims[1] = Stride::every(size / elements, operand.element.bytes().into());
        }
        view
    }

    /// One batch member of A or B, indexed by the side's dimension and K.
    pub fn input(&self, b: &mut Builder, side: Side, member: Int) -> View {
        self.view(b, side.operand(self.problem), member, [side.dimension(), K])
    }

    /// B's scales, indexed by M and N, if the call applies them. Constant ones follow the packed B.
    pub fn scales_in_call(&self, b: &mut Builder, plan: &Plan) -> Option<View> {
        let scales = self.problem.b_scales().filter(|_| plan.hoisting.scales_in_call())?;
        let view = self.view(b, scales, Int::ZERO, [M, N]);
        Some(if scales.is_constant {
            View { base: self.packed_b_end(b, plan), ..view }
        } else {
            view
        })
    }

    /// How many different Bs there are.
    pub fn packed_members(&self) -> Int {
        self.problem.b().shape(self.sizes)[0]
    }

    /// One member of a packed constant B, indexed by N and K. Members have no gaps between them.
    pub fn packed_b(&self, b: &mut Builder, plan: &Plan, member: Int) -> View {
        let (input, tile_k) = (&plan.inputs[Side::B], plan.config.tile_k);
        let tiles = [b.div_ceil(self.size(Side::B), input.panel), b.div_ceil(self.k(), tile_k)];
        let tile_bytes = input.panel * tile_k * input.element.bytes();
        let member_bytes = b.mul(tiles[0], tiles[1]) * tile_bytes;
        let offset = b.mul(member, member_bytes);
        let base = b.add(self.get(ArgumentKind::PackedB), offset);
        View::packed(base, input.element, &input.encoding, Side::B.logical_dims(), tiles)
    }

    /// The address just past the last member of the packed B.
    pub fn packed_b_end(&self, b: &mut Builder, plan: &Plan) -> Int {
        self.packed_b(b, plan, self.packed_members()).base
    }
}
