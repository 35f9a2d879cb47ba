//! Plans a direct convolution, as in Zhang, Franchetti and Low, "High Performance Zero-Memory
//! Overhead Direct Convolutions" (2018).
//!
//! A register tile is `tile_m` adjacent pixels of one row by `tile_n` filters of one group. Its
//! microkernel goes through tiles of `tile_k` channels, and for each through the taps, `unroll_k` of
//! a row at a time. Blocks and parts hold whole rows of the output, whole groups, and whole tiles
//! of channels with all of their taps.
//!
//! A depthwise convolution that is vectorised along its filters counts as a single group, in which
//! each lane reads its own channel.

use std::{borrow::Cow, ops::Range};

use super::{ConvPlan, SlicePlan, product};
use crate::{
    Border, Config, Convolution, Dim, Isa, Knob, Packing, Problem, Remainder, Swizzle, TileOrder,
    plan::{AxisPlan, Illegal, Plan, Side, even_block, illegal::require, ranges::check_ranges},
    problem::Window,
};

/// Each phase of a slice has its own code.
const PHASE_LIMIT: u32 = 64;

#[derive(Clone)]
pub(crate) struct DirectPlan {
    pub conv: Convolution,
    /// Each lane has a channel of its own.
    pub is_depthwise: bool,
    /// The groups that are looped over.
    pub groups: u32,
    /// The axes that blocks and parts divide. Along M the unit is a row of the output. Along N it
    /// is a group, or a tile of filters if there is only one group.
    pub outer: [AxisPlan; 2],
    pub slice: Option<SlicePlan>,
    /// The tiles of a row whose taps all lie inside the input or its padded slice. Each other tile
    /// has a body of its own.
    pub interior: Range<u32>,
}

pub(super) fn plan<'a>(
    problem: &Problem,
    conv: &Convolution,
    mut config: Config,
    isa: Isa,
) -> Result<Plan<'a>, Illegal> {
    let is_depthwise = conv.is_depthwise() && config.vectorize == Dim::N;
    settle(conv, is_depthwise, &mut config);
    check_ranges(problem, &config)?;
    let groups = if is_depthwise { 1 } else { conv.groups };
    let sizes = [conv.output()[1], conv.filters / groups, conv.group_channels()];
    let (trans_a, epilogue) = (config.vectorize == Dim::M, problem.epilogue.clone());
    let row = Problem { trans_a, epilogue, ..product(problem, sizes) };
    let mut plan = Plan::of_product(Cow::Owned(row), for_one_row(&config, groups), isa)?;
    plan.has_transposed_c = conv.is_planar();
    plan.block_k = block_channels(conv, &config);
    let outer = outer_axes(&plan, conv, &config, groups);
    plan.loops = plan.loops_in_order(config.loop_order, &outer);
    let interior = interior_tiles(&plan.axes[Side::A], conv.windows()[1], config.border);
    let mut direct = DirectPlan { conv: *conv, is_depthwise, groups, outer, slice: None, interior };
    direct.slice = (config.pack_a == Packing::Block).then(|| direct.slice(&plan, config.border));
    direct.check(&plan, &config, isa)?;
    plan.config = direct.canonical_config(&plan, &config);
    plan.conv = Some(ConvPlan::Direct(direct));
    plan.check_budgets()?;
    Ok(plan)
}

/// Gives the knobs that the others leave no choice in their one value.
fn settle(conv: &Convolution, is_depthwise: bool, config: &mut Config) {
    if is_depthwise {
        (config.tile_k, config.accumulators, config.swizzle_b) = (1, 1, Swizzle::None);
    }
    config.unroll_k = config.unroll_k.min(conv.kernel[1]);
    let [down, across] = conv.windows().map(|window| window.has_border());
    if config.border == Border::Pad && (down || across) && config.pack_a == Packing::None {
        config.pack_a = Packing::Block;
    }
    let runs_along_pixels = config.vectorize == Dim::M;
    config.border = match config.border {
        _ if !down && !across => Border::Peel,
        _ if runs_along_pixels && config.pack_a != Packing::None => Border::Pad,
        Border::Mask if !(runs_along_pixels && across) => Border::Peel,
        border => border,
    };
}

/// The config without the knobs that concern the loops around a row.
fn for_one_row(config: &Config, groups: u32) -> Config {
    let (block_n, parts_n) = if groups > 1 { (0, 1) } else { (config.block_n, config.parts_n) };
    let (block_m, block_k, parts_m, pack_a) = (0, 0, 1, Packing::None);
    let remainder_m = match config.remainder_m {
        Remainder::Pad => Remainder::Peel,
        remainder => remainder,
    };
    Config { block_m, block_n, block_k, parts_m, parts_n, pack_a, remainder_m, ..config.clone() }
}

/// The channels in a block of K, if there are several blocks. Groups are not cut.
fn block_channels(conv: &Convolution, config: &Config) -> Option<u32> {
    let most = (config.block_k / conv.taps() / config.tile_k).max(1);
    let tiles = even_block(conv.channels.div_ceil(config.tile_k), most)?;
    (config.block_k > 0 && conv.groups == 1).then_some(tiles * config.tile_k)
}

fn outer_axes(plan: &Plan, conv: &Convolution, config: &Config, groups: u32) -> [AxisPlan; 2] {
    let ([height, width], filters) = (conv.output(), conv.group_filters());
    let rows = AxisPlan::of_units(height, width, config.block_m, config.parts_m);
    match groups {
        1 => [rows, plan.axes[Side::B]],
        _ => [rows, AxisPlan::of_units(groups, filters, config.block_n, config.parts_n)],
    }
}

fn interior_tiles(pixels: &AxisPlan, window: Window, border: Border) -> Range<u32> {
    let inside = if border == Border::Pad { 0..window.output } else { window.interior() };
    let starts = || (0..=pixels.tile_count()).map(|tile| pixels.start_of(tile));
    let first = starts().take_while(|&start| start < inside.start).count() as u32;
    let end = starts().skip(1).take_while(|&end| end <= inside.end).count() as u32;
    first..end.max(first)
}

impl DirectPlan {
    /// The dimensions whose blocks decide what a slice holds.
    pub fn slice_dims(&self) -> [Dim; 2] {
        [Dim::M, if self.conv.groups > 1 { Dim::N } else { Dim::K }]
    }

    fn slice(&self, plan: &Plan, border: Border) -> SlicePlan {
        let [rows, along_n] = self.outer.map(|axis| axis.most_tiles_in_a_block());
        let channels = match self.conv.groups {
            _ if self.is_depthwise => along_n * plan.config.tile_n,
            1 => plan.block_k.unwrap_or(self.conv.channels),
            _ => along_n * self.conv.group_channels(),
        };
        let pixel_lanes = plan.lanes.fills_lanes(Side::A).then_some(plan.lanes.count);
        let is_padded = border == Border::Pad || pixel_lanes.is_some();
        let size = [rows, channels.min(self.conv.channels)];
        SlicePlan::new(self.conv.windows(), size, pixel_lanes, is_padded)
    }

    fn check(&self, plan: &Plan, config: &Config, isa: Isa) -> Result<(), Illegal> {
        require!(
            matches!(config.pack_a, Packing::None | Packing::Block),
            [Knob::PackA],
            "pack_a is {}, but a convolution reads its input in place (none) or in slices (block)",
            config.pack_a
        );
        require!(
            !matches!(config.remainder_m, Remainder::Pad | Remainder::Scalarize),
            [Knob::RemainderM],
            "remainder_m is {}, but the end of a row of pixels is peeled, masked or balanced",
            config.remainder_m
        );
        require!(
            config.border != Border::Mask || plan.capabilities.has_masks,
            [Knob::Border],
            "border is mask, but {isa} has no masked loads and stores"
        );
        match &self.slice {
            Some(slice) => check_slice(slice, config.unroll_k),
            None => self.check_in_place(plan),
        }
    }

    fn check_in_place(&self, plan: &Plan) -> Result<(), Illegal> {
        let (along, is_close) = match plan.lanes.side {
            Side::A => ("pixels", self.conv.is_planar() && self.conv.stride[1] <= 2),
            Side::B if plan.lanes.k_per_step() == 1 && !self.is_depthwise => return Ok(()),
            Side::B => ("channels", !self.conv.is_planar()),
        };
        require!(
            is_close,
            [Knob::PackA, Knob::Vectorize],
            "vectors of the input run along its {along}, which lie apart, so pack_a must be block"
        );
        Ok(())
    }

    /// The planned config, with the knobs of the loops around a row from the `given` one.
    fn canonical_config(&self, plan: &Plan, given: &Config) -> Config {
        let [rows, along_n] = self.outer;
        let has_panels = self.groups > 1 || !plan.axes[Side::B].is_one_tile();
        let has_tiles = !(rows.is_one_tile() && plan.axes[Side::A].is_one_tile());
        let tile_order = if has_panels && has_tiles { given.tile_order } else { TileOrder::Mn };
        let is_prefetchable = tile_order == TileOrder::Nm && plan.has_contiguous_panels(Side::B);
        Config {
            block_m: rows.block.map_or(0, |_| given.block_m),
            block_n: along_n.block.map_or(0, |_| given.block_n),
            block_k: plan.block_k.map_or(0, |_| given.block_k),
            loop_order: plan.canonical_loop_order(),
            tile_order,
            pack_a: given.pack_a,
            prefetch_b: given.prefetch_b,
            prefetch_next: if is_prefetchable { given.prefetch_next } else { 0 },
            parts_m: rows.parts,
            parts_n: along_n.parts,
            border: given.border,
            ..plan.config.clone()
        }
    }

    /// Bounds on the code for one row of tiles: its unrolled taps, and its microkernel bodies. The
    /// interior has at most three sizes of tile.
    pub(in crate::plan) fn code_shape(&self, plan: &Plan) -> [u64; 2] {
        let [width, unrolled] = [self.conv.kernel[1], plan.config.unroll_k].map(u64::from);
        let tiles = plan.axes[Side::A].tile_count();
        let interior = self.interior.len() as u32;
        let [border, runs] = [tiles - interior, interior.min(3)].map(u64::from);
        [border * width + runs * width.min(2 * unrolled), border + runs]
    }
}

fn check_slice(slice: &SlicePlan, unroll_k: u32) -> Result<(), Illegal> {
    let across = slice.windows[1];
    require!(
        !slice.is_planar || across.stride <= PHASE_LIMIT,
        [Knob::Vectorize],
        "vectorize is m, which needs a stride of at most {PHASE_LIMIT}"
    );
    let keeps_phase = (unroll_k * across.dilation).is_multiple_of(across.stride);
    require!(
        !slice.is_planar || keeps_phase || across.taps < 2 * unroll_k,
        [Knob::UnrollK, Knob::Vectorize],
        "vectorize is m, so unroll_k must be a multiple of {}, or the kernel's width",
        across.stride
    );
    Ok(())
}
