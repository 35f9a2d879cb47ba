//! Plans a convolution as the product that its register tiles compute, and the loops around that.
//!
//! | Algorithm | [`Plan::problem`] is the product of |
//! |---|---|
//! | Pointwise, for a 1x1 kernel that needs no windows | The whole image. It has no [`ConvPlan`]. |
//! | [`direct`] | One row of the output, one group and one tap |
//! | [`winograd`] | One of the 16 positions of the transformed tiles |
//!
//! So lanes, register tiles, remainders and the layout of the weights are planned as for any
//! product. Either algorithm may copy its input a [slice](mod@slice) at a time.

mod direct;
mod slice;
mod winograd;

use std::borrow::Cow;

pub(crate) use self::{
    direct::DirectPlan,
    slice::SlicePlan,
    winograd::{POSITIONS, WinogradPlan},
};
use super::{Illegal, Plan, Side};
use crate::{Border, Config, Encoding, Isa, Knob, Problem};

/// The knobs that only a plain product has a use for.
pub(crate) const PRODUCT_KNOBS: [Knob; 11] = [
    Knob::PackC,
    Knob::OuterA,
    Knob::SwizzleA,
    Knob::SwizzleC,
    Knob::RemainderK,
    Knob::FusePad,
    Knob::PrefetchA,
    Knob::Misaligned,
    Knob::CyclicM,
    Knob::CyclicN,
    Knob::DotFringe,
];

/// What a convolution adds to the plan of its product.
#[derive(Clone)]
pub(crate) enum ConvPlan<'a> {
    Direct(DirectPlan),
    Winograd(WinogradPlan<'a>),
}

impl<'a> Plan<'a> {
    /// The problem must be valid, and the config without variants.
    pub fn new(problem: &'a Problem, mut config: Config, isa: Isa) -> Result<Self, Illegal> {
        let Some(conv) = problem.windowed() else {
            (config.border, config.winograd) = (Border::Peel, false);
            return Self::of_product(Cow::Borrowed(problem), config, isa);
        };
        let neutral = Config::default();
        PRODUCT_KNOBS.iter().for_each(|knob| knob.copy(&neutral, &mut config));
        config.winograd &= conv.suits_winograd();
        let plan = if config.winograd { winograd::plan } else { direct::plan };
        plan(problem, conv, config, isa)
    }

    pub fn direct(&self) -> Option<&DirectPlan> {
        if let Some(ConvPlan::Direct(direct)) = &self.conv { Some(direct) } else { None }
    }

    pub fn winograd(&self) -> Option<&WinogradPlan<'a>> {
        if let Some(ConvPlan::Winograd(winograd)) = &self.conv { Some(winograd) } else { None }
    }

    pub fn slice(&self) -> Option<&SlicePlan> {
        match self.conv.as_ref()? {
            ConvPlan::Direct(direct) => direct.slice.as_ref(),
            ConvPlan::Winograd(winograd) => Some(&winograd.slice),
        }
    }

    /// Whether vectors of pixels are read in place at a stride of 2.
    pub fn reads_every_other(&self) -> bool {
        self.lanes.side == Side::A
            && self.direct().is_some_and(|it| it.slice.is_none() && it.conv.stride[1] == 2)
    }

    /// The plan of the tiles that are stored to C.
    pub fn for_results(&self) -> &Self {
        self.winograd().map_or(self, |winograd| &winograd.results)
    }

    /// The layout of a convolution's packed weights, over
    /// `[groups, filters of a group, channels of a group, height, width]`. With Winograd's
    /// algorithm the last two are the 4x4 positions of a transformed filter.
    pub fn weights_encoding(&self) -> Encoding {
        let matrix = &self.inputs[Side::B].encoding;
        let is_depthwise = self.direct().is_some_and(|direct| direct.is_depthwise);
        let (filters, others) = if is_depthwise { (0, 1) } else { (1, 0) };
        let in_weights = |dims: &[usize]| Vec::from_iter(dims.iter().map(|&it| [2, filters][it]));
        let (tiles, taps) = (in_weights(&matrix.outer_dims_perm), vec![3, 4]);
        let order = if self.config.winograd { [taps, tiles] } else { [tiles, taps] };
        Encoding {
            inner_dims_pos: in_weights(&matrix.inner_dims_pos),
            outer_dims_perm: [vec![others], order.concat()].concat(),
            ..matrix.clone()
        }
    }
}

/// A product of constant weights with these sizes along M, N and K, for each image.
fn product(problem: &Problem, [m, n, k]: [u32; 3]) -> Problem {
    let dense = Problem::new(u64::from(m), u64::from(n), u64::from(k));
    Problem { batch: problem.batch, const_b: true, trans_b: true, ..dense }
}
