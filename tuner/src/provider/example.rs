//! The provider that `docs/extending.md` builds: it tunes the block size of a transpose in this
//! process. It is compiled as a test, so that the page stays true.

use std::{hint::black_box, rc::Rc, sync::atomic::AtomicBool, time::Instant};

use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value as Json, json};
use tilewright_results::{
    Machine,
    internal::{Key, Status, Version, Writer},
};
use tilewright_spaces::space::{Axis, Blame, Point, Space};

use super::{ConfigSpace, Failure, Job, Provider, Runner, Supervisor, Trouble};
use crate::{
    race::{self, Heat, RaceLength, Rounds},
    search::StrategyKind,
    tune::{Limits, Options, tune},
};

const SIZE: usize = 64;
const BLOCKS: [usize; 4] = [4, 8, 24, 32];

/// It leaves out the rest that whole blocks do not cover, so a block of 24 is wrong.
fn transpose(input: &[usize], output: &mut [usize], block: usize) {
    let starts = || (0..SIZE / block).map(|index| index * block);
    for (top, left) in starts().flat_map(|top| starts().map(move |left| (top, left))) {
        for row in top..top + block {
            (left..left + block).for_each(|at| output[at * SIZE + row] = input[row * SIZE + at]);
        }
    }
}

fn config_of(index: usize) -> String {
    json!({"block": BLOCKS[index]}).to_string()
}

fn index_of(config: &str) -> Option<usize> {
    let config: Json = serde_json::from_str(config).ok()?;
    BLOCKS.iter().position(|&block| config["block"] == block)
}

struct Blocks {
    axes: [Axis; 1],
    start: Point,
}

impl Space for Blocks {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        Ok(point.clone())
    }
}

impl ConfigSpace for Blocks {
    fn start(&self) -> &Point {
        &self.start
    }

    fn config(&self, point: &Point) -> String {
        config_of(point.get(0))
    }

    fn point(&self, config: &str) -> Option<Point> {
        Some(Point::from_iter([index_of(config)?]))
    }

    fn nearest(&self, config: &str) -> Option<Point> {
        self.point(config)
    }
}

struct Transpose;

impl Provider for Transpose {
    fn definition(&self) -> Json {
        json!({"size": SIZE})
    }

    fn version(&self) -> Version {
        Version::default()
    }

    fn space(&self) -> Result<Rc<dyn ConfigSpace>, String> {
        let axes = [Axis::Ordered(BLOCKS.map(|block| block as f64).into())];
        Ok(Rc::new(Blocks { axes, start: Point::from_iter([0]) }))
    }

    fn default_config(&self) -> String {
        config_of(0)
    }

    fn canonical(&self, config: &str) -> Option<String> {
        index_of(config).map(config_of)
    }

    fn fingerprint(&self, config: &str) -> Result<u64, String> {
        Ok(BLOCKS[index_of(config).ok_or("no such block")?] as u64)
    }

    fn distance(&self, _: &Key) -> Option<f64> {
        None
    }

    fn runner<'a>(&'a self, supervisor: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble> {
        let (input, output) = (Vec::from_iter(1..=SIZE * SIZE), vec![0; SIZE * SIZE]);
        let rng = StdRng::seed_from_u64(0);
        Ok(Box::new(Bench { supervisor, rng, input, output, last_sample: 0.0 }))
    }
}

struct Bench<'a> {
    supervisor: Supervisor<'a>,
    rng: StdRng,
    input: Vec<usize>,
    output: Vec<usize>,
    last_sample: f64,
}

impl Bench<'_> {
    /// Runs a config once, and gives its seconds.
    fn sample(&mut self, config: &str) -> Result<f64, Trouble> {
        if (self.supervisor.must_stop)() {
            return Err(Trouble::Stopped);
        }
        let unknown = || Failure::new(Status::NotGenerated, "no such block".into());
        let (block, start) = (BLOCKS[index_of(config).ok_or_else(unknown)?], Instant::now());
        transpose(black_box(&self.input), &mut self.output, block);
        self.last_sample = start.elapsed().as_secs_f64();
        Ok(self.last_sample)
    }
}

impl Runner for Bench<'_> {
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        self.verify(candidate)?;
        let field = Vec::from_iter([candidate].into_iter().chain(rival));
        self.race(&field, bucket, RaceLength::Screening { seconds: 0.01 }.into())
    }

    fn verify(&mut self, config: &str) -> Result<(), Trouble> {
        self.output.fill(0);
        self.sample(config)?;
        let is_wrong = |at: &usize| self.output[*at] != self.input[at % SIZE * SIZE + at / SIZE];
        let Some(at) = (0..SIZE * SIZE).find(is_wrong) else { return Ok(()) };
        Err(Trouble::from(Failure::new(Status::Wrong, format!("element {at}"))).blaming(config))
    }

    fn race(&mut self, field: &[&str], _: Option<usize>, heat: Heat) -> Result<Rounds, Trouble> {
        let (mut rng, start) = (StdRng::from_rng(&mut self.rng), Instant::now());
        let elapsed = || start.elapsed().as_secs_f64();
        race::run(heat.length, [field.len(), 1], &mut rng, elapsed, |at, _| self.sample(field[at]))
    }

    fn sample_seconds(&self) -> f64 {
        self.last_sample
    }

    fn duel_length(&self) -> (usize, f64) {
        (7, 0.01)
    }
}

#[test]
fn every_block_is_tried_and_the_wrong_one_cannot_win() {
    let folder = tempfile::tempdir().unwrap();
    let database = Writer::open(folder.path().join("test.db")).unwrap();

    let key = Key { problem: "transpose 64".into(), machine: Machine::host(), conditions: None };
    let provider = Box::new(Transpose);
    let jobs = [Job { label: "transpose".into(), weight: 1.0, key, work: None, provider }];

    let limits = Limits { budget: None, trials: Some(10) };
    let options = Options { strategy: StrategyKind::Model, seed: 0, limits };
    let standings = tune(&jobs, options, &database, &AtomicBool::new(false), |_| ()).unwrap();

    let trials = database.trials(&jobs[0].key).unwrap();
    let failed = trials.iter().filter(|trial| trial.status != Status::Ok);
    let failed = Vec::from_iter(failed.map(|trial| (trial.status, trial.config.clone())));
    assert_eq!((trials.len(), failed), (4, vec![(Status::Wrong, config_of(2))]));
    assert_ne!(standings[0].winner.as_ref().unwrap().config, config_of(2));
}
