//! A provider whose true times are known, on a machine and a clock that are made up.
//!
//! A config is a number, `x`, and 0 is the default. Nothing really runs, so a test can tune
//! for an hour in a moment, and gets the same result every time.

mod range;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value as Json, json};
use tilewright_results::{
    Machine,
    internal::{Key, Status, Version},
};
use tilewright_spaces::space::{Axis, Blame, Point, Space};

pub use self::range::SimulatedRange;
use super::{ConfigSpace, Failure, Job, Provider, Runner, Supervisor, Trouble};
use crate::race::{self, Alignment, Heat, RaceLength, Rounds};

/// The time of config `x` in its `n`th sample, from 0, on a quiet machine. `None` is a wrong result.
type Times = Rc<dyn Fn(usize, usize) -> Option<f64>>;

/// Seconds since the run began. Builds and samples advance it.
pub type Time = Rc<Cell<f64>>;

#[derive(Clone)]
pub struct Simulated {
    /// The structure, and then the tiles. `x` counts through all, the last one fastest.
    axes: Vec<Axis>,
    start: Point,
    times: Times,
    pub time: Time,
    pub build_seconds: f64,
    /// Each sample is slower by a random share, up to this.
    pub noise: f64,
    /// The machine's slowdown at each moment.
    pub drift: fn(f64) -> f64,
    /// The chance that a burst of other work begins with a sample. It slows the next few down.
    pub bursts: f64,
    /// With this, the runner owns its operands, and config `x` slows down so much at an alignment.
    pub misalignment: Option<fn(usize, Alignment) -> f64>,
    /// The seconds that config `x` would lose outside a race.
    pub handicap: fn(usize) -> f64,
    pub seed: u64,
    /// The samples that each config has had.
    pub samples: Rc<RefCell<Vec<usize>>>,
    /// The configs whose builds are kept.
    pub kept: Rc<RefCell<Vec<usize>>>,
}

pub fn config(x: usize) -> String {
    json!({"x": x}).to_string()
}

pub fn x_of(config: &str) -> usize {
    config.parse::<Json>().unwrap()["x"].as_u64().unwrap() as usize
}

fn axes(structures: usize, tiles: &[usize]) -> Vec<Axis> {
    let tiles = tiles.iter().map(|&count| Axis::Ordered((0..count).map(|x| x as f64).collect()));
    [Axis::Categorical(structures)].into_iter().chain(tiles).collect()
}

/// The value of `x` on each axis.
fn digits(axes: &[Axis], mut x: usize) -> Vec<usize> {
    let mut digits = vec![0; axes.len()];
    for (digit, axis) in digits.iter_mut().zip(axes).rev() {
        (*digit, x) = (x % axis.count(), x / axis.count());
    }
    digits
}

impl Simulated {
    /// So many configs, each with one true time.
    pub fn new(count: usize, time: impl Fn(usize) -> f64 + 'static) -> Self {
        Self::scripted(count, move |x, _| Some(time(x)))
    }

    /// So many configs, whose times may depend on how often they have run.
    pub fn scripted(count: usize, times: impl Fn(usize, usize) -> Option<f64> + 'static) -> Self {
        Self {
            axes: axes(1, &[count]),
            start: Point::from_iter([0, 0]),
            times: Rc::new(times),
            time: Time::default(),
            build_seconds: 0.0,
            noise: 0.0,
            drift: |_| 1.0,
            bursts: 0.0,
            misalignment: None,
            handicap: |_| 0.0,
            seed: 0,
            samples: Rc::new(vec![0; count].into()),
            kept: Rc::default(),
        }
    }

    /// A structural knob and several tiles, with so many values each. The time depends on the
    /// value of each, in that order.
    pub fn grid(structures: usize, tiles: &[usize], time: fn(&[usize]) -> f64) -> Self {
        let axes = axes(structures, tiles);
        let (count, grid) = (axes.iter().map(Axis::count).product(), axes.clone());
        let start = axes.iter().map(|_| 0).collect();
        Self { axes, start, ..Self::new(count, move |x| time(&digits(&grid, x))) }
    }

    /// A job on a clock that others may share.
    pub fn job(&self, name: &str, weight: f64, time: &Time) -> Job {
        let key = Key { problem: name.into(), machine: Machine::host(), conditions: None };
        let provider = Box::new(Self { time: time.clone(), ..self.clone() });
        Job { label: name.into(), weight, key, work: None, provider }
    }
}

impl Space for Simulated {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        Ok(point.clone())
    }
}

impl ConfigSpace for Simulated {
    fn start(&self) -> &Point {
        &self.start
    }

    fn config(&self, point: &Point) -> String {
        config(
            self.axes.iter().enumerate().fold(0, |x, (at, axis)| x * axis.count() + point.get(at)),
        )
    }

    fn point(&self, config: &str) -> Option<Point> {
        Some(Point::from_iter(digits(&self.axes, x_of(config))))
    }

    fn nearest(&self, config: &str) -> Option<Point> {
        self.point(config)
    }

    fn structural_axes(&self) -> Vec<usize> {
        vec![0]
    }
}

impl Provider for Simulated {
    fn definition(&self) -> Json {
        json!({})
    }

    fn version(&self) -> Version {
        Version::default()
    }

    fn space(&self) -> Result<Rc<dyn ConfigSpace>, String> {
        Ok(Rc::new(self.clone()))
    }

    fn default_config(&self) -> String {
        config(0)
    }

    fn canonical(&self, config: &str) -> Option<String> {
        Some(config.into())
    }

    fn fingerprint(&self, config: &str) -> Result<u64, String> {
        Ok(1 + x_of(config) as u64)
    }

    fn distance(&self, _: &Key) -> Option<f64> {
        None
    }

    fn runner<'a>(&'a self, supervisor: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble> {
        let rng = StdRng::seed_from_u64(self.seed);
        Ok(Box::new(SimulatedRunner {
            provider: self,
            supervisor,
            rng,
            last_sample: 0.0,
            burst_left: 0,
        }))
    }
}

struct SimulatedRunner<'a> {
    provider: &'a Simulated,
    supervisor: Supervisor<'a>,
    rng: StdRng,
    last_sample: f64,
    /// The samples that the present burst will still slow down.
    burst_left: u32,
}

impl SimulatedRunner<'_> {
    fn sample(&mut self, config: &str, alignment: Option<Alignment>) -> Result<f64, Trouble> {
        if (self.supervisor.must_stop)() {
            return Err(Trouble::Stopped);
        }
        let (Simulated { times, time, samples, noise, drift, .. }, x) =
            (self.provider, x_of(config));
        samples.borrow_mut()[x] += 1;
        let wrong = || Trouble::from(Failure::new(Status::Wrong, String::new())).blaming(config);
        let quiet = times(x, samples.borrow()[x] - 1).ok_or_else(wrong)?;
        let placed =
            self.provider.misalignment.zip(alignment).map_or(1.0, |(slow, at)| slow(x, at));
        let noise = 1.0 + noise * self.rng.random::<f64>();
        self.last_sample = quiet * placed * drift(time.get()) * noise * self.burst();
        time.set(time.get() + self.last_sample);
        Ok(self.last_sample)
    }

    fn burst(&mut self) -> f64 {
        if self.provider.bursts > 0.0 && self.rng.random_bool(self.provider.bursts) {
            self.burst_left = self.rng.random_range(1..=5);
        }
        let is_slowed = self.burst_left > 0;
        self.burst_left = self.burst_left.saturating_sub(1);
        if is_slowed { self.rng.random_range(1.2..4.0) } else { 1.0 }
    }
}

impl Runner for SimulatedRunner<'_> {
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        self.provider.time.update(|time| time + self.provider.build_seconds);
        let field = Vec::from_iter([candidate].into_iter().chain(rival));
        self.race(&field, bucket, RaceLength::Screening { seconds: 0.0 }.into())
    }

    fn verify(&mut self, _: &str) -> Result<(), Trouble> {
        Ok(())
    }

    fn race(
        &mut self,
        field: &[&str],
        _: Option<usize>,
        Heat { length, alignment, .. }: Heat,
    ) -> Result<Rounds, Trouble> {
        let (time, mut rng) = (&self.provider.time, StdRng::from_rng(&mut self.rng));
        let start = time.get();
        race::run(
            length,
            [field.len(), 1],
            &mut rng,
            || time.get() - start,
            |contender, _| self.sample(field[contender], alignment),
        )
    }

    fn sample_seconds(&self) -> f64 {
        self.last_sample
    }

    fn handicap(&self, config: &str) -> f64 {
        (self.provider.handicap)(x_of(config))
    }

    fn duel_length(&self) -> (usize, f64) {
        (7, 0.0)
    }

    fn owns_operands(&self) -> bool {
        self.provider.misalignment.is_some()
    }

    fn keep_only(&mut self, configs: &[&str]) {
        self.provider.kept.replace(configs.iter().map(|config| x_of(config)).collect());
    }
}
