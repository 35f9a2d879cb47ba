//! The tuning of one problem: what to try next, what has been tried, and how much it is worth.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use tilewright_kernels::{Config, GENERATOR_VERSION, Sizes, canonical, generate};
use tilewright_results::{CacheMode, Key, Status, Trial, Winner};
use tilewright_spaces::{kernel::KernelSpace, workload::Item};

use super::{
    Event, Halt, Limits, Options, Session, Standing,
    bands::{self, Band},
    contest::{Contest, Entrant, Failure},
    search::Search,
    seeds,
};
use crate::measure::Setup;

/// A dynamic problem looks for one config for all sizes for this share of its time. Then each
/// band gets a search of its own.
const COMMON_SHARE: f64 = 0.4;

/// The winners of similar problems are looked up again after so many trials.
const TRIALS_BETWEEN_SEEDS: u64 = 100;

/// Within this share of the peak, nothing is left to find.
const NEAR_PEAK: f64 = 0.99;

/// So many trials without an improvement halve the gain that is likely.
const PATIENCE_TRIALS: f64 = 150.0;

/// A search with its band, or with `None` for all sizes at once.
struct Front {
    band: Option<usize>,
    search: Search,
    seconds: f64,
    /// The champion's cost within the band, which gains in other bands leave alone.
    best: f64,
}

impl Front {
    fn new(band: Option<usize>, search: Search) -> Self {
        Self { band, search, seconds: 0.0, best: 1.0 }
    }
}

pub(super) struct Task {
    standing: Standing,
    key: Key,
    similar: Vec<Key>,
    bands: Vec<Band>,
    fronts: Vec<Front>,
    contest: Contest,
    /// The ratio of each code that was tried, or `None` if it failed.
    tried: HashMap<u64, Option<f64>>,
    seconds: f64,
    last_gain: u64,
    next_seeding: u64,
}

impl Task {
    pub fn new(item: Item, space: KernelSpace, options: &Options, known: &[Key]) -> Self {
        let (key, problem, caches) = (options.key(&item), &item.problem, options.target.caches);
        let setup = Setup {
            problem: problem.clone(),
            isa: options.target.isa,
            sizes: bands::all_sizes(problem),
            threads: options.threads as usize,
            cold_bytes: if options.cache == CacheMode::Cold {
                3 * caches.l3.max(caches.l2) as usize
            } else {
                0
            },
        };
        Self {
            similar: seeds::similar(&key, known),
            bands: bands::bands(problem),
            fronts: vec![Front::new(None, Search::new(problem, space, options))],
            contest: Contest::new(setup),
            tried: HashMap::new(),
            standing: Standing {
                item,
                trials: 0,
                failures: 0,
                choosing: Duration::ZERO,
                winner: None,
            },
            seconds: 0.0,
            last_gain: 0,
            next_seeding: 1,
            key,
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.contest.setup
    }

    pub fn into_standing(self) -> Standing {
        self.standing
    }

    /// Measures the default config and any former winner, and recalls the earlier trials.
    pub fn begin(&mut self, session: &mut Session) -> Result<(), Halt> {
        let (history, former) =
            (session.database.trials(&self.key)?, session.database.winner(&self.key)?);
        session.database.name_problem(&self.key.problem, &self.standing.item.label)?;
        let Some((point, start)) = self.fronts[0].search.propose() else { return Ok(()) };
        let was_tried = |config: &Config| history.iter().any(|trial| trial.config == *config);
        let former = former
            .and_then(|winner| canonical(&self.key.problem, &winner.config, self.key.isa).ok());

        let sizes = self.contest.setup.sizes.clone();
        let cost = self.measure(session, &start, &sizes, !was_tried(&start))?;
        self.fronts[0].search.observe(point, cost);
        if let Some(config) = former {
            let cost = self.measure(session, &config, &sizes, false)?;
            self.fronts[0].search.recall(&config, cost);
        }
        history.into_iter().for_each(|trial| self.recall(trial));
        self.publish(session, false)
    }

    /// Ratios to another reference kernel cannot be compared, so such trials are made again.
    fn recall(&mut self, trial: Trial) {
        let reference = self.contest.reference.as_ref().map(|reference| reference.hash);
        let is_comparable =
            trial.timing.is_none_or(|timing| Some(timing.reference_hash) == reference);
        if trial.generator != GENERATOR_VERSION
            || !is_comparable
            || self.tried.contains_key(&trial.code_hash)
        {
            return;
        }
        let cost = trial.timing.filter(|_| trial.status == Status::Ok).map(|timing| timing.ratio);
        self.tried.insert(trial.code_hash, cost);
        self.fronts[0].search.recall(&trial.config, cost);
    }

    pub fn is_open(&self, limits: Limits) -> bool {
        match limits.trials {
            _ if self.fronts.is_empty() => false,
            Some(limit) => self.standing.trials < limit,
            None => self.share_of_peak() < NEAR_PEAK,
        }
    }

    fn share_of_peak(&self) -> f64 {
        let flops = self.key.problem.largest_sizes().flops();
        let share = |winner: &Winner| Some(flops / winner.timing.seconds / winner.peak_flops?);
        self.contest
            .champion
            .as_ref()
            .filter(|_| self.bands.len() == 1)
            .and_then(share)
            .unwrap_or(0.0)
    }

    /// Its due share of the time over what it has had. The share grows with weight x run time x
    /// likely gain, but by a root, since each further trial finds less than the one before.
    pub fn urgency(&self) -> f64 {
        let stake = self.standing.item.weight * self.contest.expected_seconds();
        let fruitless = (self.standing.trials - self.last_gain) as f64;
        let gain =
            (1.0 - self.share_of_peak()).clamp(0.02, 0.5) / (1.0 + fruitless / PATIENCE_TRIALS);
        stake.powf(0.25) * gain.sqrt() / (self.seconds + 1e-3)
    }

    /// Makes at most one trial.
    pub fn step(&mut self, session: &mut Session) -> Result<(), Halt> {
        let start = Instant::now();
        self.seed(session)?;
        if session.clock.progress(self.standing.trials) > COMMON_SHARE {
            self.split(session.options);
        }
        let behind = (0..self.fronts.len())
            .min_by(|&a, &b| self.fronts[a].seconds.total_cmp(&self.fronts[b].seconds));
        let Some(index) = behind else { return Ok(()) };
        let proposal = self.fronts[index].search.propose();
        self.standing.choosing += start.elapsed();
        let Some((point, config)) = proposal else {
            if !self.split(session.options) {
                self.fronts.remove(index);
            }
            return Ok(());
        };
        let cost = match self.fronts[index].band.zip(self.contest.champion.clone()) {
            Some((band, champion)) => {
                let cost = self
                    .measure_in_band(session, band, &champion, &config)?
                    .map(|ratio| ratio * self.fronts[index].best);
                if self
                    .contest
                    .champion
                    .as_ref()
                    .is_some_and(|new| new.code_hash != champion.code_hash)
                {
                    self.fronts[index].best = self.fronts[index].best.min(cost.unwrap_or(1.0));
                }
                cost
            }
            None => self.measure(session, &config, &self.contest.setup.sizes.clone(), true)?,
        };
        self.publish(session, false)?;
        let (front, seconds) = (&mut self.fronts[index], start.elapsed().as_secs_f64());
        front.search.observe(point, cost);
        front.seconds += seconds;
        self.seconds += seconds;
        Ok(())
    }

    fn seed(&mut self, session: &Session) -> Result<(), Halt> {
        if self.standing.trials >= self.next_seeding {
            self.next_seeding = self.standing.trials + TRIALS_BETWEEN_SEEDS;
            for key in &self.similar {
                let winner = session.database.winner(key)?;
                winner.inspect(|winner| {
                    self.fronts.iter_mut().for_each(|front| front.search.suggest(&winner.config))
                });
            }
        }
        Ok(())
    }

    /// Replaces the search for all sizes by one for each band, if that is still to do.
    fn split(&mut self, options: &Options) -> bool {
        let is_due = self.bands.len() > 1 && self.fronts.iter().any(|front| front.band.is_none());
        let Some(champion) = self.contest.champion.as_ref().filter(|_| is_due) else {
            return false;
        };
        let front = |(index, band)| {
            Some(Front::new(Some(index), Search::within(band, &champion.config, options)?))
        };
        self.fronts = self.bands.iter().enumerate().filter_map(front).collect();
        true
    }

    /// The ratio to the champion, within the band.
    fn measure_in_band(
        &mut self,
        session: &mut Session,
        band: usize,
        champion: &Winner,
        part: &Config,
    ) -> Result<Option<f64>, Halt> {
        let config = bands::replace(&self.bands, &champion.config, band, part);
        let Ok(config) = canonical(&self.key.problem, &config, self.key.isa) else {
            return Ok(None);
        };
        let sizes = self.bands[band].sizes.clone();
        let Some(overall) = self.measure(session, &config, &sizes, true)? else { return Ok(None) };
        let exponent = self.contest.setup.sizes.len() as f64 / sizes.len() as f64;
        Ok(Some((overall / champion.timing.ratio).powf(exponent)))
    }

    /// The config's ratio to the reference, unless it fails. Equal code is measured once.
    fn measure(
        &mut self,
        session: &mut Session,
        config: &Config,
        sizes: &[Sizes],
        is_new: bool,
    ) -> Result<Option<f64>, Halt> {
        let (hash, outcome) = match generate(&self.key.problem, config, self.key.isa)
            .map(|kernel| kernel.hash())
        {
            Ok(hash) if self.tried.contains_key(&hash) => return Ok(self.tried[&hash]),
            Ok(hash) => (
                hash,
                self.contest.enter(session, &Entrant { config: config.clone(), hash }, sizes)?,
            ),
            Err(illegal) => {
                (0, Err(Failure { status: Status::NotGenerated, detail: illegal.to_string() }))
            }
        };
        let (timing, Failure { status, detail }) = match outcome {
            Ok(timing) => (Some(timing), Failure { status: Status::Ok, detail: String::new() }),
            Err(failure) => (None, failure),
        };
        let cost = timing.map(|timing| timing.ratio);
        self.tried.insert(hash, cost);
        if is_new || cost.is_none() {
            let trial = Trial {
                config: config.clone(),
                code_hash: hash,
                generator: GENERATOR_VERSION,
                status,
                detail,
                timing,
            };
            session.database.record(session.run, &self.key, &trial)?;
            self.standing.trials += 1;
            self.standing.failures += u64::from(cost.is_none());
            (session.observe)(Event::Trial);
        }
        Ok(cost)
    }

    /// Stores the champion if it is new, so that a query has it whenever the run ends.
    fn publish(&mut self, session: &mut Session, is_final: bool) -> Result<(), Halt> {
        let Some(champion) = &self.contest.champion else { return Ok(()) };
        let is_new = self
            .standing
            .winner
            .as_ref()
            .is_none_or(|winner| winner.code_hash != champion.code_hash);
        if is_new || is_final {
            let winner =
                Winner { interval: champion.interval.filter(|_| is_final), ..champion.clone() };
            session.database.set_winner(session.run, &self.key, &winner)?;
            (self.standing.winner, self.last_gain) = (Some(winner), self.standing.trials);
        }
        if is_new && !is_final {
            (session.observe)(Event::Improved(&self.standing));
        }
        Ok(())
    }

    pub fn least_race_seconds(&self) -> f64 {
        self.contest.least_race_seconds()
    }

    pub fn finish(&mut self, session: &mut Session, seconds: f64) -> Result<(), Halt> {
        self.contest.finish(session, seconds)?;
        self.publish(session, true)
    }
}
