//! Plans how A or B reaches the microkernel: whether and when it is packed, and into which layout.
//!
//! The layout is an [`Encoding`], the same value that users are told of. An operand is read in
//! place only if the microkernel's vector loads find its elements adjacent.

use super::{AxisPlan, GroupPlan, HoistPlan, Illegal, LaneLayout, Side, illegal::require};
use crate::{
    Config, Dim, ElementType, Encoding, Knob, OuterOrder, Packing, Problem, Remainder, Size,
    Swizzle, TileSwizzle,
};

/// When an operand is packed. This is what comes of the `pack_a` or `pack_b` knob, given padding
/// and the problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackingMode {
    /// Never: it is read where the caller stores it.
    InPlace,
    /// Packing was asked for, but the operand already has that layout.
    Identity,
    /// In place, except that the tiles at its edges are copied and padded.
    PaddedEdges,
    /// Packed in scratch, each panel by the first tile that reads it.
    Fused,
    /// Packed in scratch, one panel at a time.
    Panel,
    /// Packed in scratch, one block at a time.
    Block,
    /// Packed in scratch, before the loops.
    Whole,
    /// Packed ahead of the call, by `pack_b`.
    Prepacked,
}

/// How the microkernel gets one of A and B.
#[derive(Clone, Debug)]
pub(crate) struct OperandPlan {
    side: Side,
    pub mode: PackingMode,
    /// The layout of whatever is packed, over the logical `[m,k]` or `[k,n]`.
    pub encoding: Encoding,
    /// The type of whatever is packed.
    pub element: ElementType,
    /// The width of a packed micropanel, in rows of A or columns of B. It divides MR or NR.
    pub panel: u32,
    /// `KInner` wherever the choice makes no difference.
    pub outer: OuterOrder,
    /// Each micropanel of a narrow, prepacked B is widened into scratch before the tiles that read
    /// it. Otherwise each tile widens what it loads.
    pub widens_panels: bool,
}

impl OperandPlan {
    /// The remainders of `config` must be canonical, and so must `pack_b` for a constant B.
    pub(super) fn new(
        problem: &Problem,
        config: &Config,
        lanes: &LaneLayout,
        hoisting: &HoistPlan,
        side: Side,
    ) -> Self {
        let settings = side.settings(config);
        let pads = settings.remainder == Remainder::Pad || config.remainder_k == Remainder::Pad;
        let mode = match settings.pack {
            _ if side == Side::B && problem.const_b => PackingMode::Prepacked,
            Packing::None if !pads => PackingMode::InPlace,
            Packing::None if config.fuse_pad => PackingMode::PaddedEdges,
            Packing::Fused => PackingMode::Fused,
            Packing::Panel => PackingMode::Panel,
            Packing::Block => PackingMode::Block,
            Packing::None | Packing::Whole => PackingMode::Whole,
        };
        let has_own_panel = side == Side::B
            && config.panel_n > 0
            && !matches!(settings.pack, Packing::None | Packing::Fused);
        let panel = if has_own_panel { config.panel_n } else { settings.tile };
        let stays_narrow = mode == PackingMode::Prepacked && !hoisting.hoists_widening();
        let element = if stays_narrow { problem.b_dtype } else { lanes.input(side) };
        let has_one_panel = side.size(problem).fixed().is_some_and(|size| size <= panel.into())
            || (matches!(mode, PackingMode::Fused | PackingMode::Panel | PackingMode::PaddedEdges)
                && panel == settings.tile);
        let outer = if has_one_panel { OuterOrder::KInner } else { settings.outer };
        let encoding = encoding(config, lanes, side, panel, outer);
        let widens_panels = stays_narrow && settings.pack == Packing::Panel;
        let input = Self { side, mode, encoding, element, panel, outer, widens_panels };
        let moves_nothing = input.is_packed_in_scratch() && input.matches_storage(problem);
        Self { mode: if moves_nothing { PackingMode::Identity } else { mode }, ..input }
    }

    /// The same B, as the words of grouped weights.
    pub(super) fn grouped(self, groups: &GroupPlan, config: &Config) -> Self {
        let encoding = groups.encoding(config.nibbles, self.panel, self.outer);
        Self { encoding, element: groups.stored, widens_panels: groups.decodes_panels, ..self }
    }

    /// The lane side of a fringe: one panel in scratch, with the values of K of each step adjacent.
    pub(super) fn of_fringe(config: &Config, lanes: &LaneLayout, panel: u32) -> Self {
        let (side, outer, swizzle) = (lanes.side, OuterOrder::KInner, Swizzle::KInterleave);
        let swizzled = Config { swizzle_a: swizzle, swizzle_b: swizzle, ..config.clone() };
        let (encoding, element) =
            (encoding(&swizzled, lanes, side, panel, outer), lanes.input(side));
        Self {
            side,
            mode: PackingMode::Block,
            encoding,
            element,
            panel,
            outer,
            widens_panels: false,
        }
    }

    pub fn is_packed_in_scratch(&self) -> bool {
        matches!(
            self.mode,
            PackingMode::Fused | PackingMode::Panel | PackingMode::Block | PackingMode::Whole
        )
    }

    /// Whether neighbouring tiles read from one packed buffer.
    pub fn has_shared_panels(&self) -> bool {
        matches!(self.mode, PackingMode::Block | PackingMode::Whole | PackingMode::Prepacked)
    }

    /// Whether all of the operand has the layout of its encoding.
    pub fn is_encoded(&self) -> bool {
        !matches!(self.mode, PackingMode::InPlace | PackingMode::PaddedEdges)
    }

    /// Whether the inner loop reads only tiles that are padded with zeros.
    pub fn is_padded(&self) -> bool {
        self.is_packed_in_scratch() || self.mode == PackingMode::Prepacked
    }

    /// Whether the caller's operand already has the packed layout and type.
    fn matches_storage(&self, problem: &Problem) -> bool {
        let operand = self.side.operand(problem);
        let [_, Some(rows), Some(columns)] = operand.shape(problem.dimensions()).map(Size::fixed)
        else {
            return false;
        };
        let mut stored = self.encoding.clone();
        if [problem.trans_a, problem.trans_b][self.side] {
            let dims = stored.inner_dims_pos.iter_mut().chain(&mut stored.outer_dims_perm);
            dims.for_each(|dim| *dim = 1 - *dim);
        }
        operand.element == self.element
            && operand.ld.fixed(Some(columns)) == Some(columns)
            && stored.is_identity(&[rows as usize, columns as usize])
    }

    pub(super) fn check(
        &self,
        problem: &Problem,
        config: &Config,
        lanes: &LaneLayout,
        axis: &AxisPlan,
    ) -> Result<(), Illegal> {
        let (side, knobs, name) = (self.side, self.side.knobs(), self.side.name());
        if side.settings(config).swizzle != Swizzle::None {
            let (swizzle, pack) = (knobs.swizzle, knobs.pack);
            require!(
                self.is_encoded(),
                [pack, swizzle],
                "{swizzle} needs a {pack} other than none"
            );
            require!(config.tile_k > 1, [Knob::TileK, swizzle], "{swizzle} needs a tile_k above 1");
        }
        require!(
            self.is_encoded() || lanes.can_read_in_place(problem, side),
            [knobs.pack, Knob::Vectorize],
            "vectors of {name} run along {}, where its elements lie apart, so {} cannot be none",
            if lanes.fills_lanes(side) { side.dim() } else { Dim::K },
            knobs.pack
        );
        // Fused packing runs while the accumulators are live, which leaves registers for a plain
        // copy but not for a transposition. An operand that is contiguous both ways, such as a
        // single row, would be copied by transposing too.
        let only_copies = config.tile_k == 1 && !side.is_contiguous(problem, true);
        require!(
            self.mode != PackingMode::Fused || only_copies,
            [knobs.pack, Knob::TileK],
            "{} is fused, which needs a tile_k of 1, and stored rows of {name} that run along {} alone",
            knobs.pack,
            side.dim()
        );
        self.check_panel(axis)?;
        self.check_masks(problem, config, axis)
    }

    fn check_panel(&self, axis: &AxisPlan) -> Result<(), Illegal> {
        let knobs = self.side.knobs();
        require!(
            axis.tile.is_multiple_of(self.panel) && self.panel.is_multiple_of(axis.per_vector),
            [Knob::PanelN, Knob::TileN],
            "panel_n is {}, but must divide tile_n and be a multiple of {}",
            self.panel,
            axis.per_vector
        );
        require!(
            axis.remainder != Remainder::Pad || self.panel == axis.tile,
            [Knob::RemainderN, Knob::PanelN],
            "remainder_n is pad, which needs panels as wide as tile_n"
        );
        // Balanced tiles start at any vector. That is a panel's start only if panels are one vector
        // wide, and all were packed ahead: the block loops find panels by counting whole tiles.
        let has_any_start = self.mode == PackingMode::Prepacked && self.panel == axis.per_vector;
        require!(
            axis.remainder != Remainder::Balance || !self.has_shared_panels() || has_any_start,
            [knobs.remainder, knobs.pack],
            "{} is balance, so tiles would start within a packed panel of {}",
            knobs.remainder,
            self.side.name()
        );
        Ok(())
    }

    fn check_masks(
        &self,
        problem: &Problem,
        config: &Config,
        axis: &AxisPlan,
    ) -> Result<(), Illegal> {
        let knobs = self.side.knobs();
        let stored = self.side.operand(problem).element;
        let read = if self.is_padded() { self.element } else { stored };
        for (masks, knob) in [
            (axis.remainder == Remainder::Mask && !self.is_padded(), knobs.remainder),
            (config.remainder_k == Remainder::Mask, Knob::RemainderK),
        ] {
            require!(
                !masks || read.bytes() >= 4,
                [knob, knobs.pack],
                "{knob} is mask, but {} is read as {read}, and masks are for 4 and 8 bytes",
                self.side.name()
            );
        }
        Ok(())
    }
}

/// Lays a tile out in the order in which the microkernel reads it. The side along the lanes has its
/// own dimension innermost, and the other has K. With `k_interleave`, the values of K of one step
/// are innermost on either side.
fn encoding(
    config: &Config,
    lanes: &LaneLayout,
    side: Side,
    panel: u32,
    outer: OuterOrder,
) -> Encoding {
    let settings = side.settings(config);
    let [own, k] = side.logical_dims();
    let [panel, depth, step_depth] =
        [panel, config.tile_k, lanes.k_per_step()].map(|size| size as usize);
    let (inner_dims_pos, inner_tiles) = if lanes.fills_lanes(side) && depth > 1 {
        (vec![k, own], vec![depth, panel])
    } else {
        (vec![own, k], vec![panel, depth])
    };
    let swizzle = (settings.swizzle == Swizzle::KInterleave).then(|| {
        let factors = |&dim: &usize| {
            if dim == k { vec![depth / step_depth, step_depth] } else { vec![panel] }
        };
        let permutation = if inner_dims_pos[0] == k { vec![0, 2, 1] } else { vec![1, 0, 2] };
        TileSwizzle { expand_shape: inner_dims_pos.iter().map(factors).collect(), permutation }
    });
    let outer_dims_perm = match outer {
        OuterOrder::KInner => vec![own, k],
        OuterOrder::KOuter => vec![k, own],
    };
    Encoding { inner_dims_pos, inner_tiles, outer_dims_perm, swizzle }
}
