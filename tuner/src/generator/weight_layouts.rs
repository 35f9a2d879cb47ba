//! The layouts that a constant B may have, for a product whose buckets of sizes must share one.
//!
//! A layout is a value for each of [`KNOBS`]. There are hundreds, so they are tried in order of how
//! little they differ from one that the heuristics would choose.

use itertools::Itertools;
use tilewright_kernels::{Config, Knob, Value};
use tilewright_spaces::kernel::Setting;

use super::space::ProductSpace;
use crate::provider::ConfigSpace;

/// In [`all`], equally likely layouts vary the last of these first.
pub(super) const KNOBS: [Knob; 9] = Knob::WEIGHT_LAYOUT;

/// A panel of more vectors leaves too few registers for many rows.
const MOST_PANEL_VECTORS: u32 = 4;

/// In the order of [`KNOBS`].
pub(super) type WeightLayout = Vec<Value>;

pub(super) fn of(config: &Config) -> WeightLayout {
    config.weight_layout().into()
}

/// The settings that keep a space on this config's layout.
pub(super) fn settings_for(config: &Config) -> Vec<Setting> {
    KNOBS.into_iter().zip(of(config)).map(Setting::from).collect()
}

/// Whether the space has this config's layout, which a former winner's need not be.
pub(super) fn is_in(space: &ProductSpace, config: &Config) -> bool {
    // A value that the user has set may be spelt otherwise in a config, as it is in the start.
    let start = space.config(space.start()).parse::<Config>().ok();
    let has = |knob: Knob, value| {
        space.values(knob).contains(&value) || start.iter().any(|it| knob.get(it) == value)
    };
    KNOBS.into_iter().zip(of(config)).all(|(knob, value)| {
        has(knob, value) || knob == Knob::PanelN && has(knob, 0.into()) && has(Knob::TileN, value)
    })
}

/// Every combination of the space's values, legal or not, the likeliest first.
pub(super) fn all(space: &ProductSpace) -> Vec<WeightLayout> {
    let likely = [space.config(space.start())].into_iter().chain(space.guesses());
    let likely = likely.filter_map(|it| space.config(&space.nearest(&it)?).parse().ok());
    let likely = likely.unique_by(|it: &Config| (it.vectorize as u8, it.tile_k, it.winograd));
    let likely = Vec::from_iter(likely.map(|config| of(&config)));
    let values = |knob| match knob {
        Knob::PanelN => panel_widths(space),
        _ => space.values(knob).to_vec(),
    };
    let combinations = KNOBS.map(values).into_iter().multi_cartesian_product();
    let distance = |layout: &WeightLayout| {
        let changes = |base: &WeightLayout| {
            let changed = KNOBS.iter().zip(layout).zip(base).filter(|((_, a), b)| a != b);
            changed.map(|((&knob, _), _)| cost_of_changing(knob)).sum::<usize>()
        };
        likely.iter().enumerate().map(|(rank, base)| 3 * rank + changes(base)).min()
    };
    likely.iter().cloned().chain(combinations).sorted_by_cached_key(distance).collect()
}

/// The width of the weights and of their panels, and the place of their scales, decide the speed of
/// few rows. The other knobs seldom gain on their own.
fn cost_of_changing(knob: Knob) -> usize {
    match knob {
        Knob::Hoist | Knob::GroupScales => 1,
        Knob::PanelN => 2,
        _ => 6,
    }
}

/// Those that `panel_n` names and, if it may follow the tile, the tiles of a few whole vectors.
fn panel_widths(space: &ProductSpace) -> Vec<Value> {
    let numbers = |knob| {
        let number = |it: &Value| if let Value::Number(number) = *it { Some(number) } else { None };
        space.values(knob).iter().filter_map(number)
    };
    let (follows_tile, named) =
        (numbers(Knob::PanelN).contains(&0), numbers(Knob::PanelN).filter(|&it| it > 0));
    let vector = numbers(Knob::PanelN).filter(|&it| it > 0).min();
    let is_few_vectors = |width: &u32| {
        vector.is_some_and(|it| width.is_multiple_of(it) && *width <= MOST_PANEL_VECTORS * it)
    };
    let tiles = numbers(Knob::TileN).filter(|width| follows_tile && is_few_vectors(width));
    named.chain(tiles).unique().map(Value::from).collect()
}
