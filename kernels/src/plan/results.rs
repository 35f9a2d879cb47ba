//! Plans how results reach C: directly, through a staging buffer for one tile, or through a packed
//! C that is unpacked block by block.

use super::{AxisPlan, Illegal, LaneLayout, Plan, Side, illegal::require};
use crate::{
    Config, Dim, ElementType, Encoding, Knob, Remainder, ResultSwizzle, TileSwizzle,
    operand::{Dimension, Operand},
};

impl Plan<'_> {
    /// Checks the knobs that concern C.
    pub(super) fn check_results(&self) -> Result<(), Illegal> {
        let (config, c) = (&self.config, self.problem.c_dtype());
        require!(
            config.pack_c || config.swizzle_c == ResultSwizzle::None,
            [Knob::PackC, Knob::SwizzleC],
            "swizzle_c needs pack_c"
        );
        for side in Side::BOTH {
            let knob = side.knobs().remainder;
            require!(
                !config.pack_c || self.axes[side].remainder != Remainder::Balance,
                [knob, Knob::PackC],
                "{knob} is balance, but the tiles of pack_c have one size"
            );
        }
        require!(
            config.pack_c || self.block_k.is_none() || c.bytes() == self.lanes.mac.sum.bytes(),
            [Knob::BlockK, Knob::PackC],
            "partial sums do not fit in a C of {c}, so block_k needs pack_c"
        );
        Ok(())
    }

    /// The type of the finished values in a packed C. It is as wide as the sums, so bytes are
    /// still `i32`, and are narrowed as they are unpacked.
    pub fn packed_c_element(&self) -> ElementType {
        Some(self.problem.c_dtype()).filter(|it| it.bytes() > 1).unwrap_or(ElementType::I32)
    }

    /// How many block loops are open where a packed C begins. That is outside the loop over K,
    /// whose partial sums it holds.
    pub fn result_level(&self) -> usize {
        self.loops.iter().position(|&dim| dim == Dim::K).unwrap_or(self.loops.len())
    }

    /// Whether C, or a matrix of the epilogue, is stored `[n,m]`.
    pub(super) fn has_transposed_operand(&self) -> bool {
        let is_transposed = |operand: &Operand| operand.axes[0] == Some(Dimension::N);
        self.has_transposed_c || self.problem.epilogue_operands().iter().any(is_transposed)
    }

    /// Whether some tile of C or of an epilogue's operand may need a staging buffer: because its
    /// lanes are not adjacent in memory, or because it ends where no vector access can stop.
    pub fn stages_tiles(&self) -> bool {
        let is_masked = self.axes[self.lanes.side].remainder == Remainder::Mask;
        let pads_dynamically =
            |axis: &AxisPlan| axis.size.is_dynamic() && axis.remainder == Remainder::Pad;
        self.lanes.side == Side::A
            || self.axes[self.lanes.side].cyclic_strip == Some(1)
            || self.has_transposed_operand()
            || self.axes.iter().any(pads_dynamically)
            || (is_masked && self.problem.c_dtype().bytes() < 4)
    }
}

/// The layout of a packed C. Tiles lie in the order in which they are computed, each with its lanes
/// innermost.
pub(super) fn encoding(config: &Config, lanes: &LaneLayout) -> Encoding {
    let sides = [lanes.side.other(), lanes.side];
    let [rows, width] = sides.map(|side| side.settings(config).tile as usize);
    let count = lanes.count as usize;
    let reorders = rows > 1 && width > count && width.is_multiple_of(count);
    let swizzle =
        (config.swizzle_c == ResultSwizzle::RegisterOrder && reorders).then(|| TileSwizzle {
            expand_shape: vec![vec![rows], vec![width / count, count]],
            permutation: vec![1, 0, 2],
        });
    Encoding {
        inner_dims_pos: sides.map(|side| side as usize).into(),
        inner_tiles: vec![rows, width],
        outer_dims_perm: config.tile_order.dims().map(|dim| usize::from(dim == Dim::N)).into(),
        swizzle,
    }
}
