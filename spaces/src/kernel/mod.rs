//! The configs of one problem on one target, as a [`Space`].
//!
//! The generator says which values are worth trying and which configs are legal. A [`Preset`]
//! narrows or replaces those values.
//!
//! Every knob has at least one value, and a space that was built has a legal starting point.

mod choice;
mod preset;
mod start;
#[cfg(test)]
mod tests;

use rand::{SeedableRng, rngs::StdRng};
use tilewright_kernels::{
    Config, Illegal, Isa, Knob, KnobKind, Problem, Target, Value, canonical, default_config,
    internal::{cut_for_threads, knob_values, worthwhile_parts},
};

pub use self::{
    choice::{Setting, SettingError},
    preset::{Preset, PresetError},
};
use crate::space::{self, Axis, Blame, Point, Space};

/// More parts balance the threads' loads better, but each part packs its own slices of the
/// operands. Beyond this many there is no gain.
const PARTS_PER_THREAD: u32 = 4;

/// No legal config has the values that the user chose.
#[derive(Debug, thiserror::Error)]
#[error("the space is empty: {0}")]
pub struct EmptySpace(#[from] pub Illegal);

/// One axis for each knob, in the order of [`Knob::all`]. Points have no variants.
pub struct KernelSpace {
    problem: Problem,
    isa: Isa,
    values: Vec<Vec<Value>>,
    axes: Vec<Axis>,
    start: Point,
    /// The most parts of a call, over all dimensions.
    most_parts: u32,
}

impl KernelSpace {
    /// The space for a run on `threads` threads. With one thread, a call is split into parts only
    /// if the preset sets them.
    pub fn new(
        problem: &Problem,
        target: &Target,
        preset: &Preset,
        threads: u32,
    ) -> Result<Self, EmptySpace> {
        let adapted = start::adapted_default(problem, target, &preset.replaced);
        let start = adapted.clone().unwrap_or_else(|_| default_config(problem, target));
        let start = if preset.sets_parts() || threads == 1 {
            start
        } else {
            split_among_threads(&start, problem, target, threads)
        };
        let mut space = Self::unchecked(&start, problem, target, preset, threads);
        let start = space.config(&space.start).map(|it| space.canonical_point(&space.start, &it));
        space.start = start.or_else(|illegal| {
            // The generator's heuristics may miss a legal config that a random search finds.
            let rng = &mut StdRng::seed_from_u64(0);
            let found = space::repair(&space, &space.start, None, rng)
                .or_else(|| space::sample(&space, rng));
            found.ok_or(adapted.err().unwrap_or(illegal))
        })?;
        Ok(space)
    }

    /// The space, with a starting point that is yet to be checked.
    fn unchecked(
        start: &Config,
        problem: &Problem,
        target: &Target,
        preset: &Preset,
        threads: u32,
    ) -> Self {
        let most_parts = if threads == 1 { 1 } else { threads.saturating_mul(PARTS_PER_THREAD) };
        let most_parts = most_parts.min(worthwhile_parts(problem));
        let values_of = |knob: Knob| match preset.replaced.get(&knob) {
            Some(chosen) => choice::in_order(knob, chosen.clone()),
            None => {
                let narrowing = preset.narrowed.get(&knob).cloned().unwrap_or_default();
                let mut derived = knob_values(problem, target, knob);
                derived.retain(|&value| !knob.is_parts() || value <= most_parts.into());
                narrowing.apply(knob, derived, knob.get(start))
            }
        };
        let values: Vec<Vec<Value>> = Knob::all().map(values_of).collect();
        let axes = Knob::all().zip(&values).map(|(knob, values)| axis(knob, values)).collect();
        let listed =
            Knob::all().zip(&values).map(|(knob, values)| position(values, knob.get(start)));
        let start = listed.map(Option::unwrap_or_default).collect();
        let most_parts = if preset.sets_parts() { u32::MAX } else { most_parts };
        Self { problem: problem.clone(), isa: target.isa, values, axes, start, most_parts }
    }

    /// The default config, adapted to the values that the user chose.
    pub fn start(&self) -> &Point {
        &self.start
    }

    /// Each knob with its values.
    pub fn knobs(&self) -> impl Iterator<Item = (Knob, &[Value])> {
        Knob::all().zip(self.values.iter().map(Vec::as_slice))
    }

    /// The config that has the point's value for each knob, also where that has no effect.
    pub fn spelling(&self, point: &Point) -> Config {
        let mut config = Config::default();
        for ((knob, values), index) in self.knobs().zip(point.indices()) {
            set(&mut config, knob, values[index]);
        }
        config
    }

    /// The canonical config of a point. Knobs without effect may have values outside their lists.
    pub fn config(&self, point: &Point) -> Result<Config, Illegal> {
        canonical(&self.problem, &self.spelling(point), self.isa)
    }

    /// The canonical point of a config, if it is legal and in the space. Its variants are ignored.
    pub fn point(&self, config: &Config) -> Option<Point> {
        let config = canonical(&self.problem, &config.without_variants(), self.isa).ok()?;
        self.locate(&config).filter(|_| self.allows_parts(&config))
    }

    /// The canonical point that is most like a config, which may be one for another problem.
    pub fn nearest(&self, config: &Config) -> Option<Point> {
        let closest = |(knob, values): (Knob, &[Value])| {
            let wanted = knob.get(config);
            // A cache block larger than every listed one amounts to no blocking, written as 0.
            let is_beyond = knob.is_block() && values.iter().all(|&value| value < wanted);
            let wanted = if is_beyond { Value::Number(0) } else { wanted };
            (0..values.len()).min_by_key(|&index| start::distance(values[index], wanted))
        };
        let point = self.knobs().map(closest).collect::<Option<Point>>()?;
        space::repair(self, &point, None, &mut StdRng::seed_from_u64(0))
    }

    /// The representative of a legal point, given its canonical config. If the lists cannot spell
    /// that config, the point stands for itself.
    fn canonical_point(&self, point: &Point, config: &Config) -> Point {
        self.locate(config).unwrap_or_else(|| point.clone())
    }

    fn allows_parts(&self, config: &Config) -> bool {
        let parts = [config.parts_batch, config.parts_m, config.parts_n];
        parts.into_iter().fold(1, u32::saturating_mul) <= self.most_parts
    }

    /// The point of a canonical config. Canonicalisation may have given a knob a value that is not
    /// in its list. The point then takes the first listed value that is equivalent.
    fn locate(&self, config: &Config) -> Option<Point> {
        let mut spelling = config.clone();
        let index = |(knob, values): (Knob, &[Value])| {
            position(values, knob.get(config)).or_else(|| {
                values.iter().position(|&value| {
                    set(&mut spelling, knob, value);
                    canonical(&self.problem, &spelling, self.isa).is_ok_and(|same| same == *config)
                })
            })
        };
        self.knobs().map(index).collect()
    }
}

impl Space for KernelSpace {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        let config =
            self.config(point).map_err(|illegal| blame(|knob| illegal.knobs().contains(&knob)))?;
        if !self.allows_parts(&config) {
            return Err(blame(Knob::is_parts));
        }
        Ok(self.canonical_point(point, &config))
    }
}

fn blame(is_blamed: impl Fn(Knob) -> bool) -> Blame {
    Blame(Knob::all().enumerate().filter(|&(_, knob)| is_blamed(knob)).map(|(at, _)| at).collect())
}

/// Splits `start` among the threads. Only the parts are copied back, so that the values that the
/// user chose survive even where they have no effect.
fn split_among_threads(start: &Config, problem: &Problem, target: &Target, threads: u32) -> Config {
    let (cut, mut start) = (cut_for_threads(problem, start, target.isa, threads), start.clone());
    (start.parts_batch, start.parts_m, start.parts_n) = (cut.parts_batch, cut.parts_m, cut.parts_n);
    start
}

fn axis(knob: Knob, values: &[Value]) -> Axis {
    let number =
        |value: &Value| if let Value::Number(n) = value { Some(f64::from(*n)) } else { None };
    match knob.kind() {
        KnobKind::Number => Axis::Ordered(values.iter().filter_map(number).collect()),
        _ => Axis::Categorical(values.len()),
    }
}

fn position(values: &[Value], value: Value) -> Option<usize> {
    values.iter().position(|&listed| listed == value)
}

fn set(config: &mut Config, knob: Knob, value: Value) {
    knob.set(config, value).expect("a knob's list holds only values of its kind");
}
