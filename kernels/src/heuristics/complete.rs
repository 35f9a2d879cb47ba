//! Fills in the knobs that a user left out, so that the given ones are legal.
//!
//! A given knob never changes. The others start from the default config, and a bounded depth-first
//! search changes those that the planner blames.

use super::{default::ranked, default_config, knob_values};
use crate::{
    Border, Config, Illegal, Knob, OuterOrder, Packing, PartialConfig, Problem, Remainder, Target,
    Value, canonical,
};

/// The most knobs that a repair changes, and the most configs that it tries from one start.
const CHANGE_LIMIT: usize = 8;
const TRIAL_LIMIT: usize = 4000;

/// The default config with the given knobs in place of its own. Where that is illegal, knobs
/// that were not given change as little as it takes. The result is canonical.
pub fn complete_config(
    problem: &Problem,
    target: &Target,
    given: &PartialConfig,
) -> Result<Config, Illegal> {
    problem.check()?;
    if *given == PartialConfig::default() {
        return Ok(default_config(problem, target));
    }
    let given = &with_later_knobs(given);
    let bases = bases(problem, target, given);
    let complete = |base: &Config| complete_from(problem, target, given, base);
    let config = bases[1..].iter().fold(complete(&bases[0]), |result, base| {
        result.or_else(|first| complete(base).map_err(|_| first))
    })?;
    if has_effect(given, &config) {
        return Ok(config);
    }
    let others = bases.iter().flat_map(|base| [base.clone(), in_place(base.clone())]);
    let mut others = others.filter_map(|base| complete(&base).ok());
    Ok(others.find(|other| has_effect(given, other)).unwrap_or(config))
}

/// Whether the config keeps those given knobs that need an operand in place, or a particular lane
/// layout. Where they lack that, the planner resets them and reports no error.
fn has_effect(given: &PartialConfig, config: &Config) -> bool {
    let holds = |knob: &Knob| given.knobs.0.get(knob).is_none_or(|&it| it == knob.get(config));
    [Knob::Misaligned, Knob::CyclicM, Knob::CyclicN, Knob::DotFringe, Knob::Border]
        .iter()
        .all(holds)
}

/// The base with its operands unpacked and one set of accumulators, as those knobs need it.
fn in_place(base: Config) -> Config {
    Config { pack_a: Packing::None, pack_b: Packing::None, pack_c: false, accumulators: 1, ..base }
}

/// The starting points: the best config for each vectorised dimension and multiply-add, and then the
/// neutral one.
fn bases(problem: &Problem, target: &Target, given: &PartialConfig) -> Vec<Config> {
    const STRUCTURE: [Knob; 4] =
        [Knob::Vectorize, Knob::ByteProducts, Knob::SplitSums, Knob::Winograd];
    let structure = |config: &Config| STRUCTURE.map(|knob| knob.get(config));
    let mut bases: Vec<Config> = Vec::new();
    for config in ranked(problem, target) {
        if bases.iter().all(|base| structure(base) != structure(&config)) {
            bases.push(config);
        }
    }
    for (knob, value) in given.knobs.0.iter().filter(|(knob, _)| STRUCTURE.contains(knob)) {
        // A value without effect is in no base, since those are canonical. It then rules none out.
        let has_value = |base: &Config| knob.get(base) == *value;
        if *knob == Knob::Vectorize || bases.iter().any(has_value) {
            bases.retain(has_value);
        }
    }
    // Winograd's algorithm ignores these knobs, so direct bases come first.
    if [Knob::Border, Knob::PackA].iter().any(|knob| given.knobs.0.contains_key(knob)) {
        bases.sort_by_key(|base| base.winograd);
    }
    bases.push(Config::default());
    bases
}

fn complete_from(
    problem: &Problem,
    target: &Target,
    given: &PartialConfig,
    base: &Config,
) -> Result<Config, Illegal> {
    let frozen = given.knobs.0.keys().copied().collect();
    let start = with_prerequisites(given, base)?;
    Repair { problem, target, frozen, trials: 0 }.search(&start, CHANGE_LIMIT, None)
}

/// A config with every knob of the first release is one that a user stored. It keeps its meaning,
/// so later knobs take their neutral values, not the default config's.
fn with_later_knobs(given: &PartialConfig) -> PartialConfig {
    let (mut given, neutral) = (given.clone(), Config::default());
    let knobs = &mut given.knobs.0;
    if Knob::all().take_while(|&knob| knob <= Knob::PartsN).all(|knob| knobs.contains_key(&knob)) {
        Knob::all().for_each(|knob| _ = knobs.entry(knob).or_insert(knob.get(&neutral)));
    }
    given
}

/// `base` with the given knobs, and with the other values that those need to have any effect.
fn with_prerequisites(given: &PartialConfig, base: &Config) -> Result<Config, Illegal> {
    let (wanted, mut base) = (given.over(&Config::default())?, base.clone());
    let tiling = [Knob::TileM, Knob::TileN, Knob::RemainderM, Knob::RemainderN];
    if tiling.iter().any(|knob| given.knobs.0.contains_key(knob)) {
        // These were chosen for the default's own tile.
        (base.dot_fringe, base.accumulators, base.panel_n) = (false, 1, 0);
    }
    if wanted.fuse_pad {
        [base.remainder_m, base.remainder_n, base.remainder_k] = [Remainder::Pad; 3];
        [base.pack_a, base.pack_b] = [Packing::None; 2];
    }
    if given.knobs.0.get(&Knob::PackA) == Some(&Packing::None.into()) {
        // A padded border lives in a slice.
        base.border = Border::Peel;
    }
    if wanted.remainder_k == Remainder::Pad && base.tile_k == 1 {
        (base.tile_k, base.unroll_k) = (4, 1);
    }
    if wanted.outer_a == OuterOrder::KOuter {
        base.pack_a = Packing::Block;
    }
    if wanted.outer_b == OuterOrder::KOuter || wanted.panel_n > 0 {
        base.pack_b = Packing::Block;
    }
    Ok(given.over(&base)?)
}

struct Repair<'a> {
    problem: &'a Problem,
    target: &'a Target,
    frozen: Vec<Knob>,
    trials: usize,
}

impl Repair<'_> {
    /// Changes one blamed knob at a time, and goes deeper only if the planner then blames other
    /// knobs. It fails with the obstacle that remains, not with one that a change removed.
    fn search(
        &mut self,
        config: &Config,
        changes: usize,
        last: Option<&Illegal>,
    ) -> Result<Config, Illegal> {
        self.trials += 1;
        let illegal = match canonical(self.problem, config, self.target.isa) {
            Ok(config) => return Ok(config),
            Err(illegal) => illegal,
        };
        if changes == 0 || last.is_some_and(|last| last.knobs() == illegal.knobs()) {
            return Err(illegal);
        }
        let mut remaining = None;
        for &knob in illegal.knobs() {
            if self.frozen.contains(&knob) {
                continue;
            }
            self.frozen.push(knob);
            for value in self.alternatives(knob, knob.get(config)) {
                let mut changed = config.clone();
                knob.set(&mut changed, value)?;
                match self.search(&changed, changes - 1, Some(&illegal)) {
                    Ok(config) => return Ok(config),
                    // The change itself may cause these. Other lanes reshape the whole tile.
                    Err(next) if next.knobs().contains(&knob) || knob == Knob::Vectorize => {}
                    Err(next) => remaining = remaining.or(Some(next)),
                }
                if self.trials > TRIAL_LIMIT {
                    return Err(remaining.unwrap_or(illegal));
                }
            }
            self.frozen.pop();
        }
        Err(remaining.unwrap_or(illegal))
    }

    /// The knob's other values: the nearest numbers first, or the neutral name first.
    fn alternatives(&self, knob: Knob, current: Value) -> Vec<Value> {
        let mut values = knob_values(self.problem, self.target, knob);
        if knob == Knob::TileK && self.problem.windowed().is_some() {
            // A vector of channels may be deeper than the channels, though no search wants that.
            values = [1, 2, 4, 8, 16, 32].map(Value::Number).into();
        }
        values.retain(|&value| value != current);
        values.sort_by_key(|&value| match (value, current) {
            (Value::Number(value), Value::Number(current)) => value.abs_diff(current),
            _ => (value != knob.get(&Config::default())).into(),
        });
        values
    }
}
