//! The step of a depthwise convolution. Both factors are vectors of channels, so nothing is
//! broadcast.
//!
//! The weights of a few taps stay in registers while the row of the input slides past them. Each of
//! its pixels is loaded once, for all the windows that it lies in.

use super::image::Tap;
use crate::{
    ElementType::F32,
    ir::{Address, Builder, Source, Type, Vreg},
    lower::{
        accumulators::Accumulators,
        microtile::{LaneRange, Microtile},
    },
};

/// A pixel of the input, and its uses: each a pixel of the tile, with the weights that it takes.
type Column = (Address, Vec<(usize, Vreg)>);

pub(super) fn multiply(
    b: &mut Builder,
    microtile: &Microtile,
    accumulators: &mut Accumulators,
    taps: &[Tap],
) {
    let channels = microtile.lanes.fixed().unwrap_or(microtile.lanes.size);
    for (index, range) in accumulators.ranges().into_iter().enumerate() {
        let count = range.len.min(channels.saturating_sub(range.start));
        if count == 0 {
            continue;
        }
        let ty = Type::holding(range.len, F32);
        for (from, uses) in columns(b, taps, range) {
            let mut values = b.read_lanes(from, 0..count, ty, range.is_masked);
            if uses.len() > 1 {
                values = Source::Reg(b.in_register(ty, values));
            }
            for (pixel, weights) in uses {
                accumulators.accumulate(b, pixel, index, weights, values);
            }
        }
    }
}

/// Loads the weights of one vector of channels, and lists the input that they meet, left to right.
fn columns(b: &mut Builder, taps: &[Tap], range: LaneRange) -> Vec<Column> {
    let (channel, ty) = (range.start, Type::holding(range.len, F32));
    let mut columns: Vec<Column> = Vec::new();
    for Tap { inputs: [input, weights], pixels } in taps.iter().filter(|it| !it.pixels.is_empty()) {
        let weights = weights.address(b, [channel, 0]);
        let weights = b.read(weights, F32, range.len.next_power_of_two(), ty);
        let weights = b.in_register(ty, weights);
        for pixel in pixels.clone() {
            let (from, user) = (input.address(b, [pixel, channel]), (pixel as usize, weights));
            match columns.iter_mut().find(|(known, _)| *known == from) {
                Some((_, uses)) => uses.push(user),
                None => columns.push((from, vec![user])),
            }
        }
    }
    columns.sort_by_key(|(from, _)| from.offset);
    columns
}
