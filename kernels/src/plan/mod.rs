//! Turns a config into a [`Plan`]: every decision about a kernel, made before any code exists.
//!
//! This is the only validator. Whatever has a plan can be lowered, and fits the registers; any
//! other config gets an [`Illegal`] that names the knobs to blame. Planning emits nothing, so a
//! search can afford to ask about many configs.
//!
//! In the terms of BLIS, `tile_m` and `tile_n` are MR and NR, and `block_m`, `block_n` and
//! `block_k` are MC, NC and KC.
//!
//! - [`ranges`] checks each knob by itself.
//! - [`mac`] chooses the multiply-add, and [`lanes`] what the lanes of a vector hold.
//! - [`axis`] cuts M and N, and [`reduction`] cuts K.
//! - [`input`] decides how A and B are packed, and [`hoist`] what is done to B ahead of the call.
//! - [`results`] decides how tiles reach C.
//! - [`groups`] plans weights that are quantised in groups.
//! - [`conv`] plans a convolution around the plan of a product.
//! - [`fringe`] plans the columns beyond the last whole vector, and [`alignment`] what becomes of
//!   misaligned operands. Either may hold a second plan.
//! - [`budget`] counts registers and instructions.
//! - [`canonical`] resets the knobs that have no effect.

mod alignment;
mod axis;
mod budget;
mod canonical;
mod conv;
mod fringe;
mod groups;
mod hoist;
mod illegal;
mod input;
mod lanes;
mod mac;
mod ranges;
mod reduction;
mod results;
mod side;
mod variants;

use std::borrow::Cow;

pub use self::illegal::Illegal;

pub(crate) use self::{
    alignment::AlignmentPlan,
    axis::{AxisPlan, even_block, has_remainder},
    conv::{ConvPlan, DirectPlan, POSITIONS, PRODUCT_KNOBS, SlicePlan, WinogradPlan},
    fringe::width as fringe_width,
    groups::{FIXED_KNOBS, GroupPlan, WORD_BITS},
    hoist::HoistPlan,
    input::{OperandPlan, PackingMode},
    lanes::LaneLayout,
    mac::{
        Arithmetic, ROUNDED_LIMIT, SPLIT_DEPTH, can_split as can_split_sums,
        has_choice as has_byte_products,
    },
    side::Side,
    variants::Plans,
};
use crate::{
    Config, Dim, Encoding, Isa, LoopOrder, Misaligned, OuterOrder, Packing, Problem, Remainder,
    ir::Capabilities, operand::Operand,
};

/// How one config computes a problem.
#[derive(Clone)]
pub(crate) struct Plan<'a> {
    /// The product that its tiles compute. That is the kernel's problem, unless there is a `conv`.
    pub problem: Cow<'a, Problem>,
    /// Canonical, and without variants.
    pub config: Config,
    pub capabilities: Capabilities,
    pub lanes: LaneLayout,
    /// For M and N, by [`Side`].
    pub axes: [AxisPlan; 2],
    /// For A and B, by [`Side`].
    pub inputs: [OperandPlan; 2],
    pub hoisting: HoistPlan,
    /// If B is quantised in groups.
    pub groups: Option<GroupPlan>,
    /// The layout of C in scratch, if it is packed.
    pub packed_c: Option<Encoding>,
    /// KC, if K can have several blocks.
    pub block_k: Option<u32>,
    /// The dimensions that have a loop over cache blocks, outermost first.
    pub loops: Vec<Dim>,
    pub parts_batch: u32,
    /// For the columns that [`AxisPlan::fringe`] counts.
    pub fringe: Option<Box<Plan<'a>>>,
    pub alignment: AlignmentPlan<'a>,
    /// The tiles' results are stored `[n,m]`.
    pub has_transposed_c: bool,
    pub conv: Option<ConvPlan<'a>>,
}

impl<'a> Plan<'a> {
    /// [`Plan::new`] for a problem that needs no windows.
    fn of_product(
        product: Cow<'a, Problem>,
        mut config: Config,
        isa: Isa,
    ) -> Result<Self, Illegal> {
        let problem = &*product;
        mac::settle(problem, &mut config, isa);
        groups::settle(problem, &mut config);
        ranges::check_ranges(problem, &config)?;
        ranges::check_masks(&config, isa)?;
        let lanes = LaneLayout::of(problem, &config, isa);
        lanes.check(problem, &config)?;
        let fringe = fringe::width(problem, &config, &lanes);
        let axis = |side| AxisPlan::new(problem, &config, &lanes, side, fringe);
        let axes = [axis(Side::A)?, axis(Side::B)?];
        [config.remainder_m, config.remainder_n] = axes.map(|axis| axis.remainder);
        let block_k = reduction::block(problem, &config, fringe::trip(fringe, &lanes));
        config.remainder_k = reduction::remainder(problem, &config, &lanes, block_k.is_some())?;
        mac::check_split(problem, &config, block_k)?;
        let hoisting = HoistPlan::new(problem, lanes.input(Side::B), config.hoist);
        let groups = GroupPlan::new(problem, &config, &lanes, &hoisting, isa);
        let may_widen = groups.as_ref().map_or(hoisting.widens_in_call(), |it| it.decodes_panels);
        if problem.const_b && !(config.pack_b == Packing::Panel && may_widen) {
            config.pack_b = Packing::Whole;
        }

        let [a, mut b] =
            Side::BOTH.map(|side| OperandPlan::new(problem, &config, &lanes, &hoisting, side));
        if let Some(groups) = &groups {
            GroupPlan::check(problem, &config, &lanes, b.panel)?;
            b = b.grouped(groups, &config);
        }
        let inputs = [a, b];
        for (input, axis) in inputs.iter().zip(&axes) {
            input.check(problem, &config, &lanes, axis)?;
        }
        let batch = problem.batch.fixed().unwrap_or(u64::MAX);
        let mut plan = Self {
            loops: Vec::new(),
            packed_c: config.pack_c.then(|| results::encoding(&config, &lanes)),
            parts_batch: batch.min(config.parts_batch.into()) as u32,
            capabilities: Capabilities { vector_bytes: lanes.bytes(), ..isa.capabilities() },
            fringe: None,
            alignment: AlignmentPlan::Ignore,
            has_transposed_c: problem.has_transposed_c(),
            conv: None,
            problem: product,
            config,
            lanes,
            axes,
            inputs,
            hoisting,
            groups,
            block_k,
        };
        plan.loops = plan.loops_in_order(plan.config.loop_order, &axes);
        for side in Side::BOTH {
            plan.axes[side].cyclic_strip = plan.cyclic_strip(side);
        }
        plan.check_results()?;
        plan.check_budgets()?;
        plan.config = plan.canonical_config(isa);
        plan.with_second_plans(isa)
    }

    /// The dimensions that have blocks, if M and N are cut like this.
    fn loops_in_order(&self, order: LoopOrder, axes: &[AxisPlan; 2]) -> Vec<Dim> {
        let block = |dim: Dim| Side::of(dim).map_or(self.block_k, |side| axes[side].block);
        order.dims().into_iter().filter(|&dim| block(dim).is_some()).collect()
    }

    /// Adds the plans for a fringe and for misaligned operands. They derive from the canonical
    /// config, so that configs with the same canonical form give the same code.
    fn with_second_plans(mut self, isa: Isa) -> Result<Self, Illegal> {
        self.fringe = self.fringe_plan()?;
        self.alignment = self.alignment_plan(isa)?;
        if matches!(self.alignment, AlignmentPlan::Ignore) {
            self.config.misaligned = Misaligned::Ignore;
        }
        Ok(self)
    }

    /// The value of [`AxisPlan::cyclic_strip`]. Each strip must be a stream of its own: a stored
    /// row along K that is read in place, or a panel of grouped weights.
    fn cyclic_strip(&self, side: Side) -> Option<u32> {
        let (axis, input) = (&self.axes[side], &self.inputs[side]);
        let has_rows = input.mode == PackingMode::InPlace
            && !self.lanes.fills_lanes(side)
            && side.has_rows_along_k(&self.problem);
        let has_panels = self.groups.is_some()
            && side == Side::B
            && (input.panel < axis.tile
                && input.outer == OuterOrder::KInner
                && !input.widens_panels)
            && (axis.remainder != Remainder::Balance && !self.has_transposed_operand());
        let is_dealt = side.settings(&self.config).is_cyclic
            && (has_rows || has_panels)
            && self.packed_c.is_none()
            && axis.has_run_of_tiles();
        is_dealt.then_some(if has_rows { 1 } else { input.panel })
    }

    /// The scales and the zero points of B's groups, unless `pack_b` applies them.
    pub fn kept_group_operands(&self) -> [Option<Operand>; 2] {
        let is_kept = !self.hoisting.hoists_scale();
        [self.problem.group_scales(), self.problem.group_zeros()].map(|it| it.filter(|_| is_kept))
    }

    /// Whether A is rounded to bytes as it is packed.
    pub fn rounds_a(&self) -> bool {
        self.groups.is_some() && self.config.byte_products
    }

    /// Whether A is offset, so that the sums of B's columns must correct the results.
    pub fn offsets_a(&self) -> bool {
        self.lanes.offsets_a(&self.problem)
    }

    /// The values of K in one trip of the microkernel's loop.
    pub fn trip_k(&self) -> u32 {
        self.config.tile_k * self.config.unroll_k
    }

    /// `remainder_k` applies to what is left of K after whole multiples of this.
    pub fn unit_k(&self) -> u32 {
        reduction::unit(&self.config)
    }

    /// The values of K in one trip of a packing loop.
    pub fn packing_k(&self, side: Side) -> u32 {
        self.config.tile_k.max(reduction::PACKING_STRIDE / self.inputs[side].element.bytes())
    }

    pub fn parts(&self) -> u32 {
        self.parts_batch * self.config.parts_m * self.config.parts_n
    }

    /// The sides of the two loops over tiles, outermost first.
    pub fn tile_loops(&self) -> [Side; 2] {
        let outer = if self.config.tile_order.dims()[0] == Dim::M { Side::A } else { Side::B };
        [outer, outer.other()]
    }

    /// How many block loops are open just inside the innermost loop over one of these dimensions.
    pub fn level_below(&self, dims: &[Dim]) -> usize {
        self.loops.iter().rposition(|dim| dims.contains(dim)).map_or(0, |position| position + 1)
    }

    /// How many block loops are open where an operand is packed, if it is packed by blocks or
    /// whole.
    pub fn packing_level(&self, side: Side) -> Option<usize> {
        match self.inputs[side].mode {
            PackingMode::Whole => Some(0),
            PackingMode::Block => Some(self.level_below(&[side.dim(), Dim::K])),
            _ => None,
        }
    }

    /// Whether a side's buffer holds only the micropanel that is being read.
    pub fn keeps_one_panel(&self, side: Side) -> bool {
        let OperandPlan { mode, widens_panels, .. } = self.inputs[side];
        mode == PackingMode::Panel
            || widens_panels
            || (mode == PackingMode::Fused && side == self.tile_loops()[0])
    }

    /// The side whose later micropanels are prefetched: that of the outermost tile loop with
    /// several trips. There is none if its packed micropanels are not contiguous.
    pub fn next_panel(&self) -> Option<Side> {
        let side = self.tile_loops().into_iter().find(|&side| !self.axes[side].is_one_tile())?;
        (self.config.prefetch_next > 0 && self.has_contiguous_panels(side)).then_some(side)
    }

    fn has_contiguous_panels(&self, side: Side) -> bool {
        !(self.inputs[side].has_shared_panels() && self.inputs[side].outer == OuterOrder::KOuter)
    }
}
