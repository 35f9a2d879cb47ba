//! A simulated problem with two buckets of sizes, which share a layout and each have a tile.

use std::rc::Rc;

use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value as Json, json};
use tilewright_results::internal::{Key, Version};
use tilewright_spaces::space::{Axis, Blame, Point, Space};

use super::{Simulated, Time, axes};
use crate::{
    provider::{Buckets, ConfigSpace, Job, Provider, Runner, SizeRange, Supervisor, Trouble},
    race::{self, Heat, RaceLength, Rounds},
    search::quick_hash,
};

const LAYOUTS: usize = 3;
const TILES: usize = 40;

/// A config is its layout, and then its tile for each bucket.
#[derive(Clone)]
pub struct SimulatedRange {
    /// The true time in a bucket, by layout and tile.
    times: fn(usize, usize, usize) -> f64,
    time: Time,
    axes: Vec<Axis>,
    /// As a space, it has only this layout.
    start: Point,
}

fn parse(config: &str) -> [usize; 3] {
    serde_json::from_str(config).unwrap()
}

fn uniform(layout: usize, tile: usize) -> String {
    json!([layout, tile, tile]).to_string()
}

impl SimulatedRange {
    pub fn job(times: fn(usize, usize, usize) -> f64, time: &Time) -> Job {
        let (axes, start) = (axes(LAYOUTS, &[TILES]), Point::from_iter([0, 0]));
        let provider = Box::new(Self { times, time: time.clone(), axes, start });
        Job { provider, ..Simulated::new(1, |_| 1.0).job("range", 1.0, time) }
    }
}

impl Space for SimulatedRange {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        Ok(point.with(0, self.start.get(0)))
    }
}

impl ConfigSpace for SimulatedRange {
    fn start(&self) -> &Point {
        &self.start
    }

    fn config(&self, point: &Point) -> String {
        uniform(point.get(0), point.get(1))
    }

    fn point(&self, config: &str) -> Option<Point> {
        self.nearest(config).filter(|point| self.config(point) == config)
    }

    fn nearest(&self, config: &str) -> Option<Point> {
        Some(self.start.with(1, parse(config)[2]))
    }
}

impl Buckets for SimulatedRange {
    fn ranges(&self) -> Vec<SizeRange> {
        [1..=1, 2..=64].map(|sizes| SizeRange { dimension: "m".into(), sizes, timed: 1 }).into()
    }

    fn layout(&self, config: &str) -> String {
        parse(config)[0].to_string()
    }

    fn layouts(&self) -> Box<dyn Iterator<Item = Option<String>> + '_> {
        Box::new((0..LAYOUTS).map(|layout| Some(uniform(layout, 0))))
    }

    fn space(&self, _: usize, config: &str) -> Option<Rc<dyn ConfigSpace>> {
        Some(Rc::new(Self { start: self.start.with(0, parse(config)[0]), ..self.clone() }))
    }

    fn parts(&self, config: &str) -> Option<Vec<String>> {
        let [layout, tiles @ ..]: [usize; 3] = serde_json::from_str(config).ok()?;
        Some(tiles.map(|tile| uniform(layout, tile)).into())
    }

    fn with_part(&self, config: &str, bucket: usize, part: &str) -> Option<String> {
        let mut config = parse(config);
        config[1 + bucket] = parse(part)[1];
        Some(json!(config).to_string())
    }
}

impl Provider for SimulatedRange {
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
        uniform(0, 0)
    }

    fn canonical(&self, config: &str) -> Option<String> {
        Some(config.into())
    }

    fn fingerprint(&self, config: &str) -> Result<u64, String> {
        Ok(quick_hash(config))
    }

    fn distance(&self, _: &Key) -> Option<f64> {
        None
    }

    fn buckets(&self) -> Option<&dyn Buckets> {
        Some(self)
    }

    fn runner<'a>(&'a self, _: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble> {
        Ok(Box::new(self.clone()))
    }
}

impl Runner for SimulatedRange {
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        let field = Vec::from_iter([candidate].into_iter().chain(rival));
        self.race(&field, bucket, RaceLength::Screening { seconds: 0.0 }.into())
    }

    fn verify(&mut self, _: &str) -> Result<(), Trouble> {
        Ok(())
    }

    fn race(
        &mut self,
        field: &[&str],
        bucket: Option<usize>,
        heat: Heat,
    ) -> Result<Rounds, Trouble> {
        let sample = |contender: usize, size: usize| {
            let (config, bucket) = (parse(field[contender]), bucket.unwrap_or(size));
            let seconds = (self.times)(bucket, config[0], config[1 + bucket]);
            self.time.update(|time| time + seconds);
            Ok(seconds)
        };
        let (shape, start) = ([field.len(), bucket.map_or(2, |_| 1)], self.time.get());
        let rng = &mut StdRng::seed_from_u64(0);
        race::run(heat.length, shape, rng, || self.time.get() - start, sample)
    }

    fn sample_seconds(&self) -> f64 {
        (self.times)(0, 0, 0) + (self.times)(1, 0, 0)
    }

    fn duel_length(&self) -> (usize, f64) {
        (7, 0.0)
    }
}
