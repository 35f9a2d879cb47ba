//! What a provider tells listings and reports about stored results. Nothing here measures.
//!
//! The defaults suit results whose provider is not at hand, such as those of a tuning file that
//! was not named, or of a later release. Their configs are read as plain JSON.

use std::{borrow::Cow, collections::HashSet};

use indexmap::IndexMap;
use serde_json::Value as Json;
use tilewright_results::internal::Winner;

use super::{
    value::{Kind, Value},
    work::Work,
};

/// One problem, under the conditions of one key.
#[cfg_attr(not(feature = "report"), allow(dead_code, reason = "most of it is for reports"))]
pub trait Description {
    /// The problem as JSON, if this release can say more than what was stored.
    fn definition(&self) -> Option<Json> {
        None
    }

    /// The name to show and the symbol, given the stored name, which may be empty.
    fn label_and_symbol(&self, stored_name: &str) -> [String; 2] {
        [stored_name; 2].map(String::from)
    }

    /// Its sizes alone, by which a baseline may name it.
    fn shape(&self) -> Option<String> {
        None
    }

    /// The types in which it multiplies. Problems with the same text here have the same peak.
    fn arithmetic(&self) -> Option<String> {
        None
    }

    /// What a call does.
    fn work(&self) -> Option<Work> {
        None
    }

    /// Whether the config is known to give other code now than that which was measured.
    fn is_stale(&self, _config: &str, _code_hash: u64) -> bool {
        false
    }

    /// The fingerprint of the default config, if that is known.
    fn default_hash(&self) -> Option<u64> {
        None
    }

    /// Whether the winner was timed beside a default config that is known to be another now. That
    /// is not asked of a stale winner, since the default's code has probably changed with its own.
    fn has_former_default(&self, winner: &Winner) -> bool {
        winner.default_seconds.is_some()
            && self.default_hash().is_some_and(|hash| hash != winner.timing.reference_hash)
            && !self.is_stale(&winner.config, winner.code_hash)
    }

    /// Into how many parts a config cuts a call, if that is known.
    fn parts(&self, _config: &str) -> Option<u32> {
        None
    }

    /// Every knob of a config, or `None` if it cannot be read.
    fn knobs(&self, config: &str) -> Option<Knobs> {
        let values: IndexMap<Cow<'static, str>, Value> = serde_json::from_str(config).ok()?;
        Some(Knobs { values: values.into_iter().collect(), variants: None })
    }

    /// The knobs that all its configs have, if that is known without reading them.
    fn fixed_knobs(&self) -> Option<Vec<(&'static str, Kind)>> {
        None
    }

    /// The rows and columns of a config's register tile, if it has one.
    fn tile(&self, _knobs: &Knobs) -> Option<(u32, u32)> {
        None
    }

    /// Whether every legal config is known to have one of these fingerprints.
    fn has_tried_all(&self, _fingerprints: &HashSet<u64>) -> bool {
        false
    }

    /// The operands that a config packs, if that is known.
    fn layouts(&self, _config: &str) -> Option<Vec<Layout>> {
        None
    }
}

/// A config as named values.
#[cfg_attr(not(feature = "report"), allow(dead_code, reason = "only reports read it"))]
pub struct Knobs {
    pub values: Vec<(Cow<'static, str>, Value)>,
    /// The other values that some buckets of sizes have, as JSON.
    pub variants: Option<String>,
}

impl Knobs {
    /// The value of one knob.
    pub fn get(&self, knob: &str) -> Option<&Value> {
        self.values.iter().find(|(name, _)| name == knob).map(|(_, value)| value)
    }
}

/// A corner of a packed operand.
#[cfg_attr(not(feature = "report"), allow(dead_code, reason = "only reports read it"))]
pub struct Layout {
    /// Which operand it is, and how it is packed.
    pub caption: String,
    /// The rows and columns of the corner.
    pub shape: [usize; 2],
    /// The rows and columns of a tile.
    pub tile: [usize; 2],
    /// The row-major index of each element, in the order of their addresses.
    pub order: Vec<usize>,
}
