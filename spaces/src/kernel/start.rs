//! The config that a search starts from: the default one, adapted to values that the user chose.

use std::collections::BTreeMap;

use tilewright_kernels::{
    Config, Illegal, Knob, Overrides, PartialConfig, Problem, Target, Value, complete_config,
    default_config,
};

use super::set;

/// How many combinations of the chosen values are tried.
const ATTEMPTS: usize = 512;

/// Tries combinations of the `chosen` values, starting with those nearest the default, until the
/// other knobs can be completed to a legal config. If none works, the error is the first one's. No
/// list in `chosen` may be empty.
pub(super) fn adapted_default(
    problem: &Problem,
    target: &Target,
    chosen: &BTreeMap<Knob, Vec<Value>>,
) -> Result<Config, Illegal> {
    let default = default_config(problem, target);
    let mut lists = chosen.clone();
    for (knob, values) in &mut lists {
        values.sort_by_key(|&value| distance(value, knob.get(&default)));
    }
    let complete = |number| {
        let partial = PartialConfig::from(combination(&lists, number));
        let mut config = complete_config(problem, target, &partial)?;
        partial.knobs.0.into_iter().for_each(|(knob, value)| set(&mut config, knob, value));
        Ok(config)
    };
    let count = lists.values().fold(1, |count, values| ATTEMPTS.min(count * values.len()));
    complete(0).or_else(|first| (1..count).find_map(|number| complete(number).ok()).ok_or(first))
}

/// Decodes `number` in mixed radix, with one digit for each knob.
fn combination(lists: &BTreeMap<Knob, Vec<Value>>, mut number: usize) -> Overrides {
    let pick = |(&knob, values): (_, &Vec<Value>)| {
        let value = values[number % values.len()];
        number /= values.len();
        (knob, value)
    };
    Overrides(lists.iter().map(pick).collect())
}

pub(super) fn distance(a: Value, b: Value) -> u32 {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.abs_diff(b),
        _ => u32::from(a != b),
    }
}
