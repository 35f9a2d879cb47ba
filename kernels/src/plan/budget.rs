//! Counts a plan's vector registers and instructions, and refuses one that has too many.
//!
//! The register allocator never spills a vector, so the count must be an upper bound on what
//! `lower` keeps live. A property test on random configs holds the two together.

use super::{
    AxisPlan, GroupPlan, Illegal, PackingMode, Plan, Side, axis::has_remainder, illegal::require,
};
use crate::{Border, Knob, Remainder, ir::SEGMENT, problem::StepCost};

/// The most arithmetic instructions in a plan's code, which is then a few megabytes.
const CODE_LIMIT: u64 = 200_000;

impl Plan<'_> {
    pub(super) fn check_budgets(&self) -> Result<(), Illegal> {
        let (needed, available) = (self.registers(), self.capabilities.registers);
        if needed > available {
            let side = self.lanes.side;
            let mut blamed = vec![side.other().knobs().tile, side.knobs().tile];
            blamed.extend((self.config.remainder_k == Remainder::Mask).then_some(Knob::RemainderK));
            blamed.extend((self.config.accumulators > 1).then_some(Knob::Accumulators));
            blamed.extend(self.config.split_sums.then_some(Knob::SplitSums));
            if self.tile_registers(self.axes[side].tile, 0, 0) <= available {
                blamed.insert(0, side.knobs().remainder);
            }
            let (tile_m, tile_n) = (self.config.tile_m, self.config.tile_n);
            let tile = match self.config.accumulators {
                1 => format!("tile_m {tile_m} by tile_n {tile_n}"),
                sets => format!("tile_m {tile_m} by tile_n {tile_n} with accumulators {sets}"),
            };
            let reason =
                format!("{tile} needs {needed} vector registers, and there are {available}");
            return Err(Illegal::new(&blamed, reason));
        }
        require!(
            self.code_size() <= CODE_LIMIT,
            [Knob::UnrollK, Knob::TileK, Knob::RemainderM, Knob::RemainderN],
            "unroll_k, the remainders and the epilogue give more than {CODE_LIMIT} instructions"
        );
        Ok(())
    }

    /// An upper bound on the vectors that are live at once in any tile.
    pub fn registers(&self) -> u32 {
        let optional = if self.can_keep_rows() { self.registers_keeping_rows() } else { 0 };
        self.needed_registers().max(optional)
    }

    /// A shift along K makes the rest of a deep tile dynamic, and its code for a partial step may
    /// take one more register.
    pub(super) fn has_room_for_shifted_k(&self) -> bool {
        let step_depth = self.lanes.k_per_step();
        self.config.tile_k == step_depth
            || !self.takes_two_registers(step_depth - 1)
            || self.registers() < self.capabilities.registers
    }

    /// Whether a K step takes each row's values from one lane of a register, with no broadcast.
    pub fn multiplies_by_lane(&self) -> bool {
        self.capabilities.multiplies_by_lane && self.lanes.mac.fused && self.lanes.per_sum == 1
    }

    /// Whether there is a register for each row, so that one load along K serves several steps.
    pub fn can_keep_rows(&self) -> bool {
        self.multiplies_by_lane() && self.registers_keeping_rows() <= self.capabilities.registers
    }

    fn registers_keeping_rows(&self) -> u32 {
        let side = self.lanes.side;
        let vectors = self.axes[side].tile / self.axes[side].per_vector;
        let sums = self.axes[side.other()].tile * (vectors * self.sets() + 1);
        sums + 1 + self.decoding_registers(vectors) + u32::from(self.reads_every_other())
    }

    /// The accumulators for each vector of results. A fold has partial sums beside the totals,
    /// and a split sum two halves.
    fn sets(&self) -> u32 {
        let folds = self.groups.as_ref().is_some_and(GroupPlan::folds);
        self.config.accumulators + u32::from(folds || self.config.split_sums)
    }

    /// The registers that a tile needs to decode so many vectors of weights: one for the decoder's
    /// constant and, if the weights become floats, those for their zero points.
    fn decoding_registers(&self, vectors: u32) -> u32 {
        let Some(groups) = self.groups.as_ref().filter(|it| it.decodes_in_tiles()) else {
            return 0;
        };
        let zeros = match self.problem.common_zero_point() {
            _ if self.rounds_a() => 0,
            Some(zero) => u32::from(zero != 0),
            None => vectors,
        };
        u32::from(groups.constant().is_some()) + zeros
    }

    /// The bound of [`Self::registers`] without [`Self::can_keep_rows`], which is optional.
    fn needed_registers(&self) -> u32 {
        let side = self.lanes.side;
        let axis = &self.axes[side];
        let remainder = axis.size.fixed().map_or(axis.tile - 1, |size| size as u32 % axis.tile);
        // A masked last vector, or one loaded in two pieces, takes one more register. A padded
        // micropanel needs neither.
        let extra = u32::from(self.lanes.fills_lanes(side) && !self.inputs[side].is_padded());
        let edge = match axis.remainder {
            Remainder::Mask => self.tile_registers(remainder, extra, 1),
            Remainder::Peel | Remainder::Balance if self.may_load_odd_vector(axis) => {
                let width = axis.balanced_runs().map_or(remainder, |[.., (_, last)]| last);
                self.tile_registers(width, extra, 0)
            }
            _ => 0,
        };
        self.tile_registers(axis.tile, 0, 0).max(edge)
    }

    /// Whether the last vector of a remainder is loaded in two pieces. That is avoided by
    /// overlapping the vector before it, if there is one and C is written in place.
    fn may_load_odd_vector(&self, axis: &AxisPlan) -> bool {
        let remainder = axis.size.fixed().map_or(0, |size| size as u32 % axis.tile);
        self.takes_two_registers(remainder % axis.per_vector)
            && (remainder < axis.per_vector || self.packed_c.is_some())
    }

    /// Whether loading exactly so many elements takes two loads and a register for each.
    fn takes_two_registers(&self, elements: u32) -> bool {
        !elements.is_power_of_two() && elements * self.lanes.mac.a.bytes() > SEGMENT
    }

    /// For a tile with `width` lanes: the larger of the counts in the microkernel and in the
    /// epilogue.
    fn tile_registers(&self, width: u32, extra_in_loop: u32, masks: u32) -> u32 {
        let (lanes, config) = (&self.lanes, &self.config);
        let rows = self.axes[lanes.side.other()].tile;
        let vectors = width.div_ceil(lanes.per_vector(lanes.side));
        let has_odd_end = match (config.remainder_k, self.problem.k.fixed()) {
            (Remainder::Mask, _) => true,
            (Remainder::Pad | Remainder::Scalarize, _) => false,
            _ if self.groups.is_some() => false,
            (_, Some(k)) => self.takes_two_registers(k as u32 % lanes.k_per_step()),
            (_, None) => self.takes_two_registers(lanes.k_per_step() - 1),
        };
        // The side with fewer vectors stays in registers, and the other streams through one.
        let inputs = rows.min(vectors) + 1 + u32::from(!lanes.mac.fused) + u32::from(has_odd_end);
        let inputs = self.window_inputs(inputs);
        // A fold has scales, zero points, and one broadcast.
        let folding = if self.rounds_a() { 2 + u32::from(self.problem.b_zero) } else { 0 };
        let sums = rows * vectors * self.sets();
        let in_loop = sums + inputs.max(folding) + self.decoding_registers(vectors) + extra_in_loop;
        let temporaries = self
            .step_costs()
            .map(|cost| cost.temporaries)
            .fold(StepCost::SIMPLE.temporaries, u32::max);
        in_loop.max(rows * width.div_ceil(lanes.count) + temporaries + masks)
    }

    /// The registers for the inputs of a convolution's step, given those for a product's. A
    /// depthwise one keeps the weights of a trip, and a vector that ends in the padding is loaded
    /// under a mask or in pieces. At a stride of 2, each vector comes from two.
    fn window_inputs(&self, inputs: u32) -> u32 {
        let Some(direct) = self.direct() else { return inputs };
        let is_cut = self.lanes.side == Side::A
            && direct.slice.is_none()
            && direct.conv.windows()[1].has_border();
        let pieces = (self.lanes.bytes() / SEGMENT).ilog2();
        match self.config.border {
            _ if direct.is_depthwise => {
                let has_pieces = has_remainder(self.problem.n, self.lanes.count);
                self.config.unroll_k + 1 + u32::from(has_pieces)
            }
            _ if self.reads_every_other() => inputs + 1 + pieces.max(1),
            Border::Mask => inputs + 1,
            _ if is_cut => inputs + pieces,
            _ => inputs,
        }
    }

    fn step_costs(&self) -> impl Iterator<Item = StepCost> {
        let scaling = self.problem.is_scaled().then_some(StepCost::SCALING);
        self.problem.epilogue.0.iter().map(|step| step.cost()).chain(scaling)
    }

    /// A rough upper bound on the arithmetic instructions in the code.
    fn code_size(&self) -> u64 {
        let vectors_in_all_bodies = |axis: AxisPlan| {
            let vectors = u64::from(axis.tile / axis.per_vector);
            match axis.remainder {
                Remainder::Peel | Remainder::Mask if axis.size.is_dynamic() => {
                    vectors * (vectors + 1) / 2 + 4
                }
                _ => vectors * (1 + u64::from(axis.has_remainder())),
            }
        };
        let (trip, step_depth) = (self.trip_k(), self.lanes.k_per_step());
        let steps =
            self.problem.k.fixed().map_or(trip, |k| trip.min(k as u32)).div_ceil(step_depth);
        let tail = if has_remainder(self.problem.k, trip) { steps + step_depth } else { 0 };
        let epilogue: u32 = self.step_costs().map(|cost| cost.instructions).sum();
        if let Some([taps, bodies]) = self.direct().map(|direct| direct.code_shape(self)) {
            let [pixels, filters] = self.axes;
            let steps = self.problem.k.largest().min((2 * self.config.tile_k).into());
            let for_each_vector =
                taps * steps.div_ceil(step_depth.into()) + bodies * u64::from(epilogue + 1);
            return u64::from(pixels.tile / pixels.per_vector)
                * vectors_in_all_bodies(filters)
                * for_each_vector;
        }
        let for_each_vector = steps + tail + epilogue;
        // A tile that may have to pack a panel has a body for either case.
        let fused = self.inputs.iter().filter(|input| input.mode == PackingMode::Fused).count();
        (self.axes.map(vectors_in_all_bodies).iter().product::<u64>() * u64::from(for_each_vector))
            << fused
    }
}
