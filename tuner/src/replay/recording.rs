//! A table of measured configs, as a space.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap},
    io::Read,
};

use serde_json::Value as Json;
use tilewright_spaces::space::{Axis, Blame, Point, Space};

use super::{
    entries::{Entry, MissingKnob, number},
    formats::{self, Caveat, RecordingError},
};
use crate::search::Outcome;

/// A space whose legal points are the recorded configs.
#[derive(Debug)]
pub struct Recording {
    axes: Vec<Axis>,
    /// Sorted, since the file may list configs by their times, and that must not leak to a
    /// strategy.
    points: Vec<Point>,
    outcomes: HashMap<Point, Outcome>,
    optimum: f64,
    caveats: Vec<Caveat>,
}

impl Recording {
    /// Reads a Kernel Tuner cache or T4 results, plain or gzipped.
    pub fn read(file: impl Read) -> Result<Self, RecordingError> {
        let (entries, caveats) = formats::read(file)?;
        let costs = entries.iter().filter_map(|entry| entry.outcome.cost());
        let optimum = costs.fold(f64::INFINITY, f64::min);
        let knobs = knob_values(&entries)?;
        let mut outcomes = HashMap::new();
        for Entry { config, outcome } in &entries {
            let index = |(name, values): (&&str, &Vec<&Json>)| {
                values.partition_point(|value| compare(value, &config[*name]).is_lt())
            };
            // If a config was measured twice, the better time counts, as it does for `optimum`.
            let known = outcomes.entry(knobs.iter().map(index).collect()).or_insert(*outcome);
            if outcome.cost().is_some_and(|cost| known.cost().is_none_or(|known| cost < known)) {
                *known = *outcome;
            }
        }
        let mut points: Vec<Point> = outcomes.keys().cloned().collect();
        points.sort_unstable();
        Ok(Self {
            axes: knobs.values().map(|values| axis(values)).collect(),
            points,
            outcomes,
            optimum,
            caveats,
        })
    }

    /// The best recorded time.
    pub fn optimum(&self) -> f64 {
        self.optimum
    }

    pub(crate) fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    pub(super) fn outcome(&self, point: &Point) -> Outcome {
        self.outcomes.get(point).copied().unwrap_or(Outcome::Failed)
    }
}

impl Space for Recording {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        self.outcomes.contains_key(point).then(|| point.clone()).ok_or_else(Blame::default)
    }

    fn listed(&self) -> Option<&[Point]> {
        Some(&self.points)
    }
}

/// The sorted, distinct values of each knob. Every entry must have every knob.
fn knob_values(entries: &[Entry]) -> Result<BTreeMap<&str, Vec<&Json>>, MissingKnob> {
    let mut knobs: BTreeMap<&str, Vec<&Json>> = BTreeMap::new();
    for (name, value) in entries.iter().flat_map(|entry| &entry.config) {
        knobs.entry(name).or_default().push(value);
    }
    for (name, values) in &mut knobs {
        if let Some(index) = entries.iter().position(|entry| !entry.config.contains_key(*name)) {
            return Err(MissingKnob { entry: index + 1, knob: name.to_string() });
        }
        values.sort_unstable_by(|a, b| compare(a, b));
        values.dedup_by(|a, b| compare(a, b).is_eq());
    }
    Ok(knobs)
}

/// Numbers by size, then everything else by its text.
fn compare(a: &Json, b: &Json) -> Ordering {
    match (number(a), number(b)) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => a.to_string().cmp(&b.to_string()),
    }
}

fn axis(values: &[&Json]) -> Axis {
    let numbers: Option<Vec<f64>> = values.iter().map(|value| number(value)).collect();
    numbers.map_or(Axis::Categorical(values.len()), Axis::Ordered)
}
