//! Stored results of the generator, as listings and reports see them.

use serde_json::{Value as Json, json};
use tilewright_kernels::{Config, Isa, Knob, KnobKind, Problem, Value as KnobValue, generate};
use tilewright_results::{
    CacheMode, Machine, Platform, Query, Winners,
    internal::{Key, ProductKey},
};
use tilewright_spaces::workload::Item;

use super::{corners, work};
use crate::provider::{Description, Kind, Knobs, Layout, Value, Work};

/// `None` unless this release reads the key as a product.
pub fn describe(key: &Key) -> Option<Box<dyn Description>> {
    let ProductKey { problem, machine, isa, threads, cache } = ProductKey::read(key)?;
    Some(Box::new(StoredProduct { problem, machine, isa, threads, cache }))
}

/// Every knob of the generator, in order.
pub fn fixed_knobs() -> Vec<(&'static str, Kind)> {
    let kind = |knob: Knob| match knob.kind() {
        KnobKind::Number => Kind::Count,
        KnobKind::Flag => Kind::Flag,
        _ => Kind::Text,
    };
    Knob::all().map(|knob| (knob.name(), kind(knob))).collect()
}

/// A value of one of the generator's knobs, as that of any knob.
pub fn value(value: KnobValue) -> Value {
    match value {
        KnobValue::Number(number) => Value::Integer(number.into()),
        KnobValue::Flag(flag) => Value::Flag(flag),
        KnobValue::Name(name) => Value::Text(name.into()),
        other => Value::Text(other.to_string().into()),
    }
}

struct StoredProduct {
    problem: Problem,
    machine: Machine,
    isa: Isa,
    threads: u32,
    cache: CacheMode,
}

impl Description for StoredProduct {
    fn definition(&self) -> Option<Json> {
        Some(json!(self.problem))
    }

    fn label_and_symbol(&self, stored_name: &str) -> [String; 2] {
        let Item { label, name, .. } = Item::new(stored_name, self.problem.clone());
        [label, name]
    }

    fn shape(&self) -> Option<String> {
        Some(self.problem.shape_text())
    }

    /// Narrow weights are widened to A's floats, unless A may be rounded to integers.
    fn arithmetic(&self) -> Option<String> {
        let Problem { dtype, b_dtype, a_quant, b_bits, .. } = self.problem;
        let b = if b_bits < 8 { format!("{b_bits}-bit {b_dtype}") } else { b_dtype.to_string() };
        Some(match a_quant {
            Some(rounded) => format!("{rounded} (rounded {dtype}) x {b}"),
            None if dtype.is_float() => dtype.to_string(),
            None => format!("{dtype} x {b}"),
        })
    }

    fn work(&self) -> Option<Work> {
        Some(work::of(&self.problem))
    }

    fn is_stale(&self, config: &str, code_hash: u64) -> bool {
        let kernel = config.parse().ok().and_then(|it| generate(&self.problem, &it, self.isa).ok());
        kernel.is_none_or(|kernel| kernel.hash() != code_hash)
    }

    /// The default is what a query gets if there are no winners.
    fn default_hash(&self) -> Option<u64> {
        let mut query =
            Query::new(Platform::named(&self.isa.to_string(), &self.machine, &[]).ok()?);
        (query.threads, query.cache) = (self.threads, self.cache);
        Some(Winners::default().answer(&self.problem, &query).ok()?.kernel.hash())
    }

    fn parts(&self, config: &str) -> Option<u32> {
        Some(generate(&self.problem, &config.parse().ok()?, self.isa).ok()?.parts())
    }

    fn knobs(&self, config: &str) -> Option<Knobs> {
        let config: Config = config.parse().ok()?;
        let named = |knob: Knob| (knob.name().into(), value(knob.get(&config)));
        let variants = Some(&config.variants).filter(|variants| !variants.is_empty());
        let variants = variants.and_then(|variants| serde_json::to_string(variants).ok());
        Some(Knobs { values: Knob::all().map(named).collect(), variants })
    }

    fn fixed_knobs(&self) -> Option<Vec<(&'static str, Kind)>> {
        Some(fixed_knobs())
    }

    fn tile(&self, knobs: &Knobs) -> Option<(u32, u32)> {
        let side = |knob: Knob| knobs.get(knob.name())?.integer()?.try_into().ok();
        side(Knob::TileM).zip(side(Knob::TileN))
    }

    fn layouts(&self, config: &str) -> Option<Vec<Layout>> {
        let config: Config = config.parse().ok()?;
        let kernel = generate(&self.problem, &config, self.isa).ok()?;
        Some(corners::of(kernel.encodings(), config.winograd))
    }
}
