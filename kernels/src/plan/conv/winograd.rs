//! Plans Winograd's F(2x2, 3x3), as in Lavin and Gray, "Fast Algorithms for Convolutional Neural
//! Networks" (2016). It takes 16 multiplications for 2x2 pixels, in place of 36.
//!
//! The output is cut into *patches* of 2x2 pixels. The input under a patch and each filter are
//! transformed to 4x4 *positions*. Each position is then a product of its own, with the patches
//! along M, the filters along N and the channels along K. The knobs are those of that product.
//!
//! One block of M is transformed at a time, and one block of N is transformed back.

use std::borrow::Cow;

use super::{ConvPlan, SlicePlan, product, slice::spread};
use crate::{
    Border, Config, Convolution, Dim, Isa, Knob, LoopOrder, Packing, Problem, Remainder, Swizzle,
    plan::{Illegal, Plan, illegal::require},
    problem::Window,
};

pub(crate) const POSITIONS: u32 = 16;
/// So many adjacent pixels are transformed back at a time.
const RESULT_PIXELS: u32 = 8;

#[derive(Clone)]
pub(crate) struct WinogradPlan<'a> {
    pub conv: Convolution,
    /// The four rows of the input under one row of patches.
    pub slice: SlicePlan,
    /// For a block of the transformed input, and one of the products: the elements from one
    /// position to the next, and from one patch to the next.
    pub pitches: [[u64; 2]; 2],
    /// For the tiles of C, which are one vector wide.
    pub results: Box<Plan<'a>>,
}

pub(super) fn plan<'a>(
    problem: &Problem,
    conv: &Convolution,
    config: Config,
    isa: Isa,
) -> Result<Plan<'a>, Illegal> {
    require!(conv.winograd, [Knob::Winograd], "winograd is true, but the problem rules that out");
    require!(
        config.remainder_m != Remainder::Pad,
        [Knob::RemainderM, Knob::Winograd],
        "winograd is true, so remainder_m cannot be pad"
    );
    let [down, across] = conv.patches();
    let position = product(problem, [down * across, conv.filters, conv.channels]);
    let mut plan = Plan::of_product(Cow::Owned(position), settled(config), isa)?;
    let [patches, filters] = plan.axes.map(|axis| axis.most_tiles_in_a_block() * axis.tile);
    // The transforms work on whole vectors.
    let channels = conv.channels.next_multiple_of(plan.lanes.count);
    let pitches = [channels, filters].map(|columns| {
        let pitch = spread(columns.into());
        [spread(pitch * u64::from(patches)), pitch]
    });
    let windows = conv.windows().map(|it| Window { output: it.output.next_multiple_of(2), ..it });
    let slice = SlicePlan::new(windows, [2, channels], None, true);
    let results = Box::new(results(problem, conv, &plan, isa)?);
    plan.conv = Some(ConvPlan::Winograd(WinogradPlan { conv: *conv, slice, pitches, results }));
    Ok(plan)
}

/// The config, with one value for each knob that the transforms leave no choice in.
fn settled(config: Config) -> Config {
    Config {
        tile_k: 1,
        loop_order: LoopOrder::Mnk,
        vectorize: Dim::N,
        pack_a: Packing::None,
        swizzle_b: Swizzle::None,
        border: Border::Peel,
        ..config
    }
}

fn results<'a>(
    problem: &Problem,
    conv: &Convolution,
    plan: &Plan,
    isa: Isa,
) -> Result<Plan<'a>, Illegal> {
    let tile = product(problem, [RESULT_PIXELS, conv.filters, 1]);
    let tile = Problem { epilogue: problem.epilogue.clone(), ..tile };
    let (tile_n, vector_bits) = (plan.lanes.count, plan.config.vector_bits);
    let config = Config { tile_m: RESULT_PIXELS, tile_n, vector_bits, ..Config::default() };
    let results = Plan::of_product(Cow::Owned(tile), config, isa)?;
    Ok(Plan { has_transposed_c: conv.is_planar(), ..results })
}
