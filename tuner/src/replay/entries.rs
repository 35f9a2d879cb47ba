//! What an entry of either format says about its config: illegal, failed, or timed.
//!
//! Kernel Tuner has marked a failure in three ways: with a time of 1e20, with the failure's name in
//! place of the objective, and with that name under `__error__`. Its T4 results inherit all three.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value as Json;

use crate::search::Outcome;

/// The failure of a config that was never built, such as one with too many threads in a block.
const ILLEGAL: &str = "InvalidConfig";
const FAILURES: [&str; 3] = ["CompilationFailedConfig", "RuntimeFailedConfig", "ErrorConfig"];
const FAILURE_KEY: &str = "__error__";
const FAILURE_TIME: f64 = 1e20;

type Fields = BTreeMap<String, Json>;

/// The knobs, each with its values.
pub(super) type Knobs = BTreeMap<String, IgnoredAny>;

/// Each entry has its knobs, its time and other measurements side by side.
pub(super) type Cache = IndexMap<String, Fields>;

/// One legal config.
pub(super) struct Entry {
    pub config: Fields,
    pub outcome: Outcome,
}

/// A config that is not complete.
#[derive(Debug, thiserror::Error)]
#[error("config {entry} of the recording has no value for the knob {knob:?}")]
pub struct MissingKnob {
    pub(super) entry: usize,
    pub(super) knob: String,
}

pub(super) fn cache_entries(cache: Cache, knobs: &[String]) -> Result<Vec<Entry>, MissingKnob> {
    let read = |(mut fields, entry): (Fields, usize)| {
        let take = |knob: &String| {
            fields.remove_entry(knob).ok_or_else(|| MissingKnob { entry, knob: knob.clone() })
        };
        let config = knobs.iter().map(take).collect::<Result<_, _>>();
        let outcome = outcome(&fields)?;
        Some(config.map(|config| Entry { config, outcome }))
    };
    cache.into_values().zip(1..).filter_map(read).collect()
}

#[derive(Deserialize)]
pub(super) struct T4Result {
    configuration: Fields,
    invalidity: String,
    correctness: Option<Json>,
    #[serde(default)]
    pub objectives: Json,
    #[serde(default)]
    measurements: Vec<T4Measurement>,
    times: Option<T4Times>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct T4Measurement {
    name: String,
    value: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct T4Times {
    runtimes: Json,
}

impl T4Result {
    /// `None` for an illegal config.
    pub fn entry(self) -> Option<Entry> {
        // The schema makes measurements optional, so the single runs may be all that there is.
        let runs = self.times.map(|times| ("time".to_owned(), times.runtimes));
        let measured = self.measurements.into_iter().map(|it| (it.name, it.value));
        let is_wrong = self.correctness.is_some_and(|it| it == false || number(&it) == Some(0.0));
        let outcome =
            match (&*self.invalidity, outcome(&runs.into_iter().chain(measured).collect())?) {
                ("constraints", _) => return None,
                ("correct", outcome) if !is_wrong => outcome,
                _ => Outcome::Failed,
            };
        Some(Entry { config: self.configuration, outcome })
    }
}

/// `None` for an illegal config.
fn outcome(measurements: &Fields) -> Option<Outcome> {
    let mentions = |name: &&str| measurements.values().any(|value| value == name);
    if mentions(&ILLEGAL) {
        return None;
    }
    let has_failed = measurements.contains_key(FAILURE_KEY) || FAILURES.iter().any(mentions);
    let time = measurements.get("time").and_then(mean);
    let time = time.filter(|&time| !has_failed && time < FAILURE_TIME);
    Some(time.map_or(Outcome::Failed, Outcome::Cost))
}

/// Of a number, or of a list of them.
fn mean(value: &Json) -> Option<f64> {
    let values = members(value);
    let sum: f64 = values.iter().map(number).sum::<Option<_>>()?;
    (!values.is_empty()).then(|| sum / values.len() as f64)
}

/// Those of a list, or else the value itself.
pub(super) fn members(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A finite number, whether it is in quotes or not.
pub(super) fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| number.is_finite())
}
