//! Prefetches along K, within the micropanels that a tile is reading.

use super::{microtile::Microtile, view::View};
use crate::{
    ir::{Address, Builder, CACHE_LINE},
    plan::{Plan, Side},
};

/// For one stretch of straight-line code, in which it prefetches each cache line once.
pub(super) struct Prefetcher<'a> {
    plan: &'a Plan<'a>,
    microtile: &'a Microtile,
    lines: Vec<Address>,
}

impl<'a> Prefetcher<'a> {
    pub fn new(plan: &'a Plan, microtile: &'a Microtile) -> Self {
        Self { plan, microtile, lines: Vec::new() }
    }

    /// Prefetches what the step at `k` will read some trips later.
    pub fn step(&mut self, b: &mut Builder, side: Side, input: View, k: u32) {
        let config = &self.plan.config;
        let distance = side.settings(config).prefetch.next_multiple_of(config.tile_k);
        if distance == 0 {
            return;
        }
        let extent = self.microtile.extent(side);
        for position in (0..extent.size).step_by(self.plan.axes[side].per_vector as usize) {
            let address = input.address(b, [position, k + distance]);
            let line = Address { offset: address.offset.div_euclid(CACHE_LINE as i32), ..address };
            if !self.lines.contains(&line) {
                self.lines.push(line);
                b.prefetch(address);
            }
        }
    }
}
