//! Plans the *fringe*: the few columns that whole vectors leave of the lane side.
//!
//! A vector of their own would be mostly empty: 17 columns take three vectors of 8. With
//! `dot_fringe` the main tiles cover only whole vectors, and the fringe gets a second plan whose
//! lanes run along K. One column then costs an eighth of a vector, and a sum of lanes at the end.
//!
//! Both plans cut the other side and K alike, so they share the block loops.

use super::{AxisPlan, Illegal, LaneLayout, OperandPlan, Plan, Side};
use crate::{Config, Knob, Packing, Problem, Remainder, TileOrder};

/// The steps in a trip of the fringe's loop.
const UNROLL: u32 = 4;

/// A second set of accumulators repays its final addition from so many steps on.
const STEPS_FOR_TWO_SETS: u64 = 8;

/// The columns of the fringe; 0 if there is none. It must fit half a vector, and the other operand
/// must lie along K where it is stored.
pub(crate) fn width(problem: &Problem, config: &Config, lanes: &LaneLayout) -> u32 {
    let other = lanes.side.other();
    let remainders = [config.remainder_m, config.remainder_n, config.remainder_k];
    let is_in_place = other.settings(config).pack == Packing::None
        && !(other == Side::B && problem.const_b)
        && !remainders.contains(&Remainder::Pad);
    let is_possible =
        config.tile_k == 1 && !config.pack_c && is_in_place && other.is_contiguous(problem, true);
    let size = lanes.side.size(problem).fixed().filter(|&size| size > lanes.count.into());
    let left = size.map_or(0, |size| size as u32 % lanes.count);
    if config.dot_fringe && is_possible && 2 * left <= lanes.count { left } else { 0 }
}

/// The values of K in a trip of the fringe's loop, which must divide KC.
pub(super) fn trip(width: u32, lanes: &LaneLayout) -> u32 {
    if width == 0 { 1 } else { UNROLL * lanes.count / width.next_power_of_two() }
}

impl Plan<'_> {
    /// The plan whose last tile along the lanes is the fringe, if there is one.
    pub(super) fn fringe_plan(&self) -> Result<Option<Box<Self>>, Illegal> {
        let (side, axis) = (self.lanes.side, self.axes[self.lanes.side]);
        if axis.fringe == 0 {
            return Ok(None);
        }
        let tile = axis.fringe.next_power_of_two();
        let lanes =
            LaneLayout { per_sum: self.lanes.count / tile, is_dot: tile == 1, ..self.lanes };
        let config = self.fringe_config(&lanes, tile);
        let mut plan = Self { lanes, ..self.clone() };
        plan.axes[side] = AxisPlan::of_single_vectors(side.size(&self.problem), tile);
        plan.inputs[side] = OperandPlan::of_fringe(&config, &lanes, tile);
        plan.config = config;
        let blame = |illegal| Illegal::new(&[Knob::DotFringe], format!("in the fringe: {illegal}"));
        plan.check_budgets().map_err(blame)?;
        Ok(Some(Box::new(plan)))
    }

    fn fringe_config(&self, lanes: &LaneLayout, tile: u32) -> Config {
        let mut tiles = self.axes.map(|axis| axis.tile);
        tiles[lanes.side] = tile;
        let steps = self.problem.k.largest() / u64::from(lanes.per_sum);
        let has_room = 2 * tiles[lanes.side.other()] + 4 <= self.capabilities.registers;
        Config {
            tile_m: tiles[Side::A],
            tile_n: tiles[Side::B],
            tile_k: lanes.per_sum,
            unroll_k: UNROLL,
            accumulators: if has_room && steps >= STEPS_FOR_TWO_SETS { 2 } else { 1 },
            tile_order: TileOrder::Mn,
            ..Config::default()
        }
    }
}
