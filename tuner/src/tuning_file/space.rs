//! The configs of one problem of a tuning file, as a [`Space`]: an axis for each knob.
//!
//! A space is never empty. Making one fails instead, and names the constraint that empties it.

use std::rc::Rc;

use rand::{SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{self, Axis, Blame, Point, Space};

use super::{
    error::Mistake,
    instance::Instance,
    knob::{Knob, Overrides},
};
use crate::provider::{ConfigSpace, Value};

pub struct FileSpace {
    instance: Rc<Instance>,
    values: Vec<Vec<Value>>,
    axes: Vec<Axis>,
    /// This many of the file's constraints count: all, except while an empty space is explained.
    constraints: usize,
    start: Point,
}

impl FileSpace {
    /// It starts from the legal config that is most like the knobs' defaults.
    pub(super) fn new(
        instance: Rc<Instance>,
        overrides: &Overrides,
        problem: &str,
    ) -> Result<Self, Mistake> {
        let file = instance.file.clone();
        let values = Vec::from_iter(file.knobs.iter().map(|knob| values(knob, overrides)));
        let defaults = Vec::from_iter(file.knobs.iter().map(|knob| knob.default.clone()));
        let (axes, start) =
            (values.iter().map(|it| axis(it)).collect(), closest(&values, &defaults));
        let mut space = Self { instance, values, axes, constraints: file.constraints.len(), start };
        match space.any_legal_point() {
            Some(start) => Ok(Self { start, ..space }),
            None => Err(space.emptiness(problem)),
        }
    }

    /// Each knob with its values.
    pub fn knobs(&self) -> impl Iterator<Item = (&str, &[Value])> {
        let names = self.instance.file.knobs.iter().map(|knob| knob.name.as_str());
        names.zip(self.values.iter().map(Vec::as_slice))
    }

    /// The value of each knob.
    pub fn values_at(&self, point: &Point) -> Vec<Value> {
        self.values.iter().zip(point.indices()).map(|(values, at)| values[at].clone()).collect()
    }

    fn any_legal_point(&self) -> Option<Point> {
        let rng = &mut StdRng::seed_from_u64(0);
        let repaired = space::repair(self, &self.start, None, rng);
        repaired
            .or_else(|| space::sample(self, rng))
            .or_else(|| space::points(self as &dyn Space).next())
    }

    /// Blames the first constraint that leaves nothing of what those above it allow.
    fn emptiness(&mut self, problem: &str) -> Mistake {
        let file = self.instance.file.clone();
        let counts = Vec::from_iter(1..file.constraints.len());
        let index = counts.partition_point(|&count| {
            self.constraints = count;
            self.any_legal_point().is_some()
        });
        let constraint = &file.constraints[index];
        let error = constraint.error(&self.instance.context(&self.values_at(&self.start), None));
        let company = if index > 0 { " together with those above it" } else { "" };
        let cause = format!(
            "the space of {problem} is empty: no config was found that keeps {:?}{company}{}",
            constraint.text,
            error.map(|error| format!(" ({error})")).unwrap_or_default()
        );
        Mistake::at(constraint.line, cause)
    }
}

impl Space for FileSpace {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        let broken = self.instance.broken_constraint(&self.values_at(point), self.constraints);
        let Some(constraint) = broken else { return Ok(point.clone()) };
        let blamed = self.knobs().enumerate().filter(|(_, (name, _))| constraint.mentions(name));
        Err(Blame(blamed.map(|(index, _)| index).collect()))
    }
}

impl ConfigSpace for FileSpace {
    fn start(&self) -> &Point {
        &self.start
    }

    fn config(&self, point: &Point) -> String {
        self.instance.config_text(&self.values_at(point))
    }

    fn point(&self, config: &str) -> Option<Point> {
        let config = self.instance.parse(config).ok()?;
        let point = closest(&self.values, &config);
        (self.values_at(&point) == config).then_some(point)
    }

    fn nearest(&self, config: &str) -> Option<Point> {
        let point = closest(&self.values, &self.instance.read(config).ok()?);
        space::repair(self, &point, None, &mut StdRng::seed_from_u64(0))
    }
}

/// Distinct values. Integers are sorted, so that like ones are adjacent.
fn values(knob: &Knob, overrides: &Overrides) -> Vec<Value> {
    let chosen = overrides.get(&knob.name).cloned();
    let mut values = chosen.unwrap_or_else(|| knob.values.iter().cloned().collect());
    values.sort();
    values.dedup();
    values
}

fn axis(values: &[Value]) -> Axis {
    let numbers = values.iter().map(|value| Some(value.integer()? as f64));
    numbers.collect::<Option<_>>().map_or(Axis::Categorical(values.len()), Axis::Ordered)
}

/// For each knob, the wanted value, else the nearest integer, else the first value.
fn closest(values: &[Vec<Value>], wanted: &[Value]) -> Point {
    let closest = |(values, wanted): (&Vec<Value>, &Value)| {
        let distance = |at: &usize| match values[*at].integer().zip(wanted.integer()) {
            Some((a, b)) => a.abs_diff(b),
            None => u64::MAX,
        };
        let exact = values.binary_search(wanted).ok();
        exact.or_else(|| (0..values.len()).min_by_key(distance)).unwrap_or(0)
    };
    values.iter().zip(wanted).map(closest).collect()
}
