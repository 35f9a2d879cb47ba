//! Plans what a kernel does when its operands do not start on a multiple of the vector's size.
//!
//! `malloc` aligns to 16 bytes, so each load of 64 bytes from its memory straddles two cache lines,
//! and costs as much as two. If all rows are misaligned alike, a kernel can *peel*: shift its
//! vectors along the rows by a few segments. Or it can pack the operand only when it is misaligned.
//!
//! Neither changes the order of any sum, so a result's bits do not depend on addresses.

use super::{Illegal, PackingMode, Plan, Side};
use crate::{
    Dim, Isa, Misaligned, Packing, Remainder,
    ir::{CACHE_LINE, SEGMENT},
};

/// What comes of the `misaligned` knob.
#[derive(Clone)]
pub(crate) enum AlignmentPlan<'a> {
    Ignore,
    /// The tiles along N start at the first column of B that is aligned to so many bytes. The last
    /// tile wraps around to the columns before that, so there are no more vectors than otherwise.
    PeelN(u32),
    /// A dot product starts and ends with a partial step, so that the others are aligned for this
    /// operand.
    PeelK(Side),
    /// This plan, which packs the lane side, runs if that is misaligned.
    Pack(Box<Plan<'a>>),
}

impl<'a> Plan<'a> {
    /// The config must be canonical but for `misaligned`.
    pub(super) fn alignment_plan(&self, isa: Isa) -> Result<AlignmentPlan<'a>, Illegal> {
        let larger = if self.config.tile_m > self.config.tile_n { Side::A } else { Side::B };
        Ok(match self.config.misaligned {
            _ if self.capabilities.vector_bytes == SEGMENT => AlignmentPlan::Ignore,
            Misaligned::Peel if self.can_peel_n() => AlignmentPlan::PeelN(self.peeled_bytes()),
            Misaligned::Peel if self.can_peel_k() => AlignmentPlan::PeelK(larger),
            Misaligned::Pack if self.can_choose_packing() => self.packing_plan(isa)?,
            _ => AlignmentPlan::Ignore,
        })
    }

    /// The plan for misaligned operands, if that is another one.
    pub fn for_misaligned(&self) -> Option<&Self> {
        if let AlignmentPlan::Pack(plan) = &self.alignment { Some(plan) } else { None }
    }

    /// Moving the operands by a multiple of so many bytes leaves the kernel on the same path.
    pub fn address_period(&self) -> u32 {
        match self.alignment {
            AlignmentPlan::Ignore => 1,
            AlignmentPlan::PeelN(bytes) => bytes,
            _ => self.lanes.bytes(),
        }
    }

    /// The alignment that peeling N reaches. That is a cache line, so that tiles share none, if
    /// rows are whole lines and the last tile has room for one. Otherwise it is a vector.
    fn peeled_bytes(&self) -> u32 {
        let (axis, per_line) = (&self.axes[Side::B], CACHE_LINE / self.lanes.mac.sum.bytes());
        let lengths = [Some(axis.size.largest()), self.problem.ldb];
        let has_whole_lines = lengths.into_iter().flatten().all(|it| it % u64::from(per_line) == 0);
        let mut runs = axis.balanced_runs().into_iter().flatten().filter(|&(count, _)| count > 0);
        let peeled = (axis.size.largest() as u32 - 1) % axis.tile + 1;
        let last = runs.next_back().map_or(peeled, |(_, size)| size);
        if has_whole_lines && last >= per_line { CACHE_LINE } else { self.lanes.bytes() }
    }

    /// The last tile stores whole segments of sums, so C must be as wide as those.
    fn can_peel_n(&self) -> bool {
        self.lanes.fills_lanes(Side::B)
            && self.problem.c_dtype().bytes() == self.lanes.mac.sum.bytes()
            && self.has_whole_vectors_in_place(Side::B, Dim::N)
            && matches!(self.axes[Side::B].remainder, Remainder::Peel | Remainder::Balance)
            && self.packed_c.is_none()
            && !self.stages_tiles()
    }

    /// With several sets of accumulators, a shift would move products from one set to another.
    fn can_peel_k(&self) -> bool {
        self.lanes.is_dot
            && Side::BOTH.into_iter().all(|side| self.has_whole_vectors_in_place(side, Dim::K))
            && matches!(self.config.remainder_k, Remainder::Peel | Remainder::Balance)
            && self.config.accumulators == 1
            && self.has_room_for_shifted_k()
    }

    fn can_choose_packing(&self) -> bool {
        let side = self.lanes.side;
        self.lanes.fills_lanes(side)
            && self.is_loaded_as_stored(side)
            && self.has_aligned_rows(side) != Some(false)
    }

    /// The plan for a misaligned lane side: with fused packing if that is legal, else panel by
    /// panel.
    fn packing_plan(&self, isa: Isa) -> Result<AlignmentPlan<'a>, Illegal> {
        let side = self.lanes.side;
        let packing = |pack: Packing| {
            let mut config = self.config.clone();
            config.misaligned = Misaligned::Ignore;
            side.knobs().pack.set(&mut config, pack.into())?;
            Plan::of_product(self.problem.clone(), config, isa)
        };
        let plan = packing(Packing::Fused).or_else(|_| packing(Packing::Panel))?;
        let copies = plan.inputs[side].is_padded();
        Ok(if copies { AlignmentPlan::Pack(Box::new(plan)) } else { AlignmentPlan::Ignore })
    }

    /// Whether each stored row has a static number of whole vectors along `dim`, and the alignment
    /// of the first row.
    fn has_whole_vectors_in_place(&self, side: Side, dim: Dim) -> bool {
        let size = Side::of(dim).map_or(self.problem.k, |side| side.size(&self.problem));
        self.is_loaded_as_stored(side)
            && size.fixed().is_some_and(|size| size.is_multiple_of(self.lanes.count.into()))
            && self.has_aligned_rows(side) == Some(true)
    }

    /// Whether the microkernel loads the caller's floats, without a copy or a conversion.
    fn is_loaded_as_stored(&self, side: Side) -> bool {
        let is_in_place = match self.inputs[side].mode {
            PackingMode::Identity => self.lanes.is_dot || self.lanes.per_sum == 1,
            mode => mode == PackingMode::InPlace,
        };
        is_in_place && side.operand(&self.problem).element == self.lanes.mac.sum
    }

    /// Whether the stored rows lie whole vectors apart; `None` if that depends on an argument.
    fn has_aligned_rows(&self, side: Side) -> Option<bool> {
        let operand = side.operand(&self.problem);
        let [_, rows, columns] = operand.shape(self.problem.dimensions()).map(|it| it.fixed());
        let ld = operand.ld.fixed(columns);
        let is_aligned = |ld: u64| ld.is_multiple_of(self.lanes.count.into());
        if rows == Some(1) || ld == Some(1) { Some(true) } else { ld.map(is_aligned) }
    }
}
