//! A convolution's packed weights, in the layout of [`Plan::weights_encoding`].
//!
//! They are several matrices by filter and channel, each in the encoding of a product's B. A direct
//! convolution has one for each group and tap, and the tiles of a group's taps alternate. Winograd's
//! algorithm has one for each position.

use super::transform::{FILTER, Transform};
use crate::{
    Convolution,
    ElementType::F32,
    entry::ArgumentKind,
    ir::{Builder, Int, Source, Type},
    lower::{arguments::Arguments, k_block::KBlock, pack::PanelPacker, view::View},
    plan::{POSITIONS, Plan, Side},
};

pub(in crate::lower) struct Weights<'a> {
    plan: &'a Plan<'a>,
    base: Int,
    /// The groups or the positions.
    matrices: u32,
    /// The taps of a group, whose tiles alternate in memory. A position has one.
    taps: u32,
    /// Along the filters and the channels.
    tiles: [u32; 2],
}

impl<'a> Weights<'a> {
    pub fn new(plan: &'a Plan, arguments: &Arguments) -> Self {
        let (matrices, taps) =
            plan.direct().map_or((POSITIONS, 1), |it| (it.groups, it.conv.taps()));
        let [filters, channels] = [plan.problem.n, plan.problem.k].map(|it| it.largest() as u32);
        let tiles =
            [filters.div_ceil(plan.inputs[Side::B].panel), channels.div_ceil(plan.config.tile_k)];
        Self { plan, base: arguments.get(ArgumentKind::PackedB), matrices, taps, tiles }
    }

    pub fn bytes(&self) -> Int {
        (self.matrix_bytes() * i64::from(self.matrices)).into()
    }

    /// From one tap to the next.
    pub(super) fn tile_bytes(&self) -> u32 {
        self.plan.inputs[Side::B].panel * self.plan.config.tile_k * F32.bytes()
    }

    fn matrix_bytes(&self) -> i64 {
        [self.tiles[0], self.tiles[1], self.taps, self.tile_bytes()].map(i64::from).iter().product()
    }

    /// The first tap of a group, or a position, by filter and channel.
    pub(super) fn matrix(&self, b: &mut Builder, index: Int) -> View {
        let (base, dims) = (b.add(self.base, index * self.matrix_bytes()), Side::B.logical_dims());
        let encoding = &self.plan.inputs[Side::B].encoding;
        let view = View::packed(base, F32, encoding, dims, self.tiles.map(Int::from));
        view.strided(0, 1, self.taps).strided(1, 1, self.taps)
    }

    /// The body of `pack_b`.
    pub fn pack(&self, b: &mut Builder, conv: &Convolution, arguments: &Arguments) {
        let given = arguments.input(b, Side::B, Int::ZERO).strided(1, 1, conv.taps());
        let (problem, is_winograd) = (&self.plan.problem, self.plan.config.winograd);
        let [filters, channels] = [problem.n, problem.k].map(|it| it.largest().cast_signed());
        let groups = i64::from(conv.filters) / filters;
        let packer = KBlock::whole(channels.into());
        let packer = PanelPacker::covering(b, self.plan, Side::B, filters.into(), packer);
        b.for_range("groups", Int::ZERO, groups.into(), |b, group| {
            let (from, to) = (given.moved(b, 0, group * filters), self.matrix(b, group));
            // Winograd's taps go to the first positions, and are transformed there.
            let step = if is_winograd { self.matrix_bytes() } else { self.tile_bytes().into() };
            let pointers = [(from.base, F32.bytes().into()), (to.base, step.into())];
            b.repeat("taps", conv.taps().into(), &pointers, |b, bases| {
                packer.pack(
                    b,
                    View { base: bases[0], ..from },
                    View { base: bases[1], ..to },
                    None,
                );
            });
        });
        if is_winograd {
            self.transform(b);
        }
    }

    /// Turns the 3x3 taps into 4x4 positions, in place.
    fn transform(&self, b: &mut Builder) {
        let ty = Type::holding(self.plan.lanes.count, F32);
        let vectors = self.matrix_bytes() / i64::from(ty.bytes);
        b.repeat("vectors", vectors.into(), &[(self.base, ty.bytes.into())], |b, pointers| {
            let at = |b: &mut Builder, matrix: usize| {
                b.address(pointers[0], (matrix as i64 * self.matrix_bytes()).into())
            };
            let taps: [Source; 9] = std::array::from_fn(|tap| {
                let tap = Source::Memory(at(b, tap));
                Source::Reg(b.in_register(ty, tap))
            });
            let transform = Transform { matrix: &FILTER, ty };
            for row in 0..4 {
                let tap = |_: &mut Builder, [row, column]: [usize; 2]| taps[3 * row + column];
                transform.row(b, row, 4, tap, |b, column, value| {
                    let address = at(b, 4 * row + column);
                    b.store_bytes(value, address, ty.bytes);
                });
            }
        });
    }
}
