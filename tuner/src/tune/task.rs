//! The tuning of one problem: what to try next, what has been tried, and how much it is worth.

use std::{collections::VecDeque, mem, time::Instant};

use tilewright_kernels::{
    Config, GENERATOR_VERSION, Sizes, canonical, cut_for_threads, default_config, generate,
};
use tilewright_results::{Claim, Key, Status, Timing, Trial, Winner};
use tilewright_spaces::{kernel::KernelSpace, workload::Item};

use super::{
    Event, Halt, Limits, Options, Session, Standing,
    bands::{self, Band},
    contest::{Contest, Entrant, Failure},
    fronts::{Feedback, Fronts},
    history::{self, Costs, History, Lesson},
    seeds,
};
use crate::measure::Setup;

/// A dynamic problem looks for one config for all sizes for this share of its time. Then each
/// band gets a search of its own.
const COMMON_SHARE: f64 = 0.4;

/// The winners of similar problems are looked up again after so many trials.
const TRIALS_BETWEEN_SEEDS: u64 = 100;

/// The searches of the bands learn from at most so many of the latest trials.
const BAND_TRIALS: usize = 20_000;

/// Within this share of its limit, a problem has nothing left to find.
const NEAR_LIMIT: f64 = 0.99;

/// So many trials without an improvement halve the gain that is likely.
const PATIENCE_TRIALS: f64 = 150.0;

pub(super) struct Task {
    standing: Standing,
    key: Key,
    similar: Vec<Key>,
    fronts: Fronts,
    contest: Contest,
    /// The code that this run has come across.
    tried: Costs,
    /// The code of earlier runs that it has not.
    earlier: Costs,
    /// The former winners, which have had their race once this run has a winner to publish.
    claims: Vec<Claim>,
    must_recall_bands: bool,
    seconds: f64,
    last_gain: u64,
    next_seeding: u64,
}

impl Task {
    pub fn new(item: Item, space: KernelSpace, options: &Options, known: &[Key]) -> Self {
        let (key, problem) = (options.key(&item), &item.problem);
        let setup = Setup {
            problem: problem.clone(),
            isa: options.target.isa,
            sizes: bands::all_sizes(problem),
            threads: options.threads as usize,
            cold_bytes: options.cold_bytes() as usize,
        };
        Self {
            similar: seeds::similar(&key, known),
            fronts: Fronts::new(problem, space, options),
            contest: Contest::new(setup),
            tried: Costs::new(),
            earlier: Costs::new(),
            claims: Vec::new(),
            must_recall_bands: false,
            standing: Standing::new(item),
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

    /// Times the former winners and the starting config, and recalls the earlier trials.
    pub fn begin(&mut self, session: &mut Session) -> Result<(), Halt> {
        let database = session.database;
        let history = History::read(database, &self.key)?;
        database.name_problem(&self.key.problem, &self.standing.item.label)?;
        self.claims = history.claims.iter().filter(|claim| !claim.retired).cloned().collect();
        if history.is_outdated {
            (session.observe)(Event::Stale(&self.standing));
        } else {
            self.standing.winner = database.winner(&self.key)?;
        }
        self.open(session, &history)?;
        if self.claims.len() > 1 {
            // Even if the winner stays, the database must learn that its rivals have lost.
            self.standing.winner.take_if(|_| self.contest.champion.is_some());
        }
        self.publish(session, false)?;
        self.recall(session, history)
    }

    /// The first of these configs that works is the champion, and the others challenge it.
    fn open(&mut self, session: &mut Session, history: &History) -> Result<(), Halt> {
        let Key { problem, isa, threads, .. } = self.key.clone();
        let mut openers = Vec::new();
        for former in history.former_winners() {
            match canonical(&problem, &former, isa) {
                Ok(config) => openers.push(config),
                Err(_) => self.fronts.suggest(&former),
            }
        }
        let start = self.fronts.start().filter(|start| !history.has_failed(self.code_of(start)));
        openers.extend(start);

        let default = default_config(&problem, &session.options.target);
        let default = cut_for_threads(&problem, &default, isa, threads);
        if let Some(entrant) =
            self.entrant(&default).ok().filter(|_| openers.first() != Some(&default))
        {
            self.contest.refer_to(session, entrant)?;
        }
        for config in openers {
            let is_new = !history.has_tried(self.code_of(&config));
            let cost = self.measure(session, &config, &self.contest.setup.sizes.clone(), is_new)?;
            self.fronts.recall(&config, cost);
        }
        Ok(())
    }

    /// What the strategy is not told for lack of time, it learns when it proposes that code.
    fn recall(&mut self, session: &Session, history: History) -> Result<(), Halt> {
        let reference = self.contest.reference.as_ref().map(|reference| reference.hash);
        self.earlier = history.costs(reference, &self.tried);
        self.must_recall_bands = !self.earlier.is_empty();
        self.earlier.extend(&self.tried);
        let learn = |lesson| match lesson {
            Lesson::Cost(config, cost) => self.fronts.recall(&config, cost),
            Lesson::Promising(config) => self.fronts.suggest(&config),
        };
        let place = (session.database, &self.key);
        Ok(history.teach(place, &self.earlier, session.recall_timer(), learn)?)
    }

    fn recall_bands(&mut self, session: &Session, champion: &Config) -> Result<(), Halt> {
        let (has_time, mut latest) = (session.recall_timer(), VecDeque::new());
        session.database.for_each_trial(&self.key, |trial| {
            if !trial.stale && trial.record.generator == GENERATOR_VERSION {
                latest.push_back(trial.record);
                latest.drain(..latest.len().saturating_sub(BAND_TRIALS));
            }
        })?;
        let trials = Vec::from_iter(latest.into_iter().filter_map(|trial| trial.parsed().ok()));
        self.fronts.recall_bands(&trials, champion, has_time);
        Ok(())
    }

    pub fn is_open(&self, limits: Limits) -> bool {
        match limits.trials {
            _ if self.fronts.are_used_up() => false,
            Some(limit) => self.standing.trials < limit,
            None => !self.is_at_limit(),
        }
    }

    /// A kernel may read faster than the loop that measures memory, so that limit needs some doubt.
    fn is_at_limit(&self) -> bool {
        let reads_most = |it: &Winner| it.read_seconds == it.limit_seconds(&self.key.problem);
        let is_doubtful = self.contest.champion.as_ref().is_some_and(reads_most)
            && self.fruitless_trials() < PATIENCE_TRIALS;
        self.share_of_limit() >= NEAR_LIMIT && !is_doubtful
    }

    fn share_of_limit(&self) -> f64 {
        let share = |it: &Winner| Some(it.limit_seconds(&self.key.problem)? / it.timing.seconds);
        // The limit says nothing of a range's small sizes.
        let is_static = self.contest.setup.sizes.len() == 1;
        self.contest.champion.as_ref().filter(|_| is_static).and_then(share).unwrap_or(0.0)
    }

    fn fruitless_trials(&self) -> f64 {
        (self.standing.trials - self.last_gain) as f64
    }

    /// Its due share of the time over what it has had. The share grows with weight x run time x
    /// likely gain, but by a root, since each further trial finds less than the one before.
    pub fn urgency(&self) -> f64 {
        let stake = self.standing.item.weight * self.contest.expected_seconds();
        let gain = (1.0 - self.share_of_limit()).clamp(0.02, 0.5)
            / (1.0 + self.fruitless_trials() / PATIENCE_TRIALS);
        stake.powf(0.25) * gain.sqrt() / (self.seconds + 1e-3)
    }

    /// Makes at most one trial.
    pub fn step(&mut self, session: &mut Session) -> Result<(), Halt> {
        let (start, codes) = (Instant::now(), self.tried.len());
        self.seed(session)?;
        let champion = self.contest.champion.clone();
        let config = champion.as_ref().map(|champion| &champion.config);
        if session.clock.progress(self.standing.trials) > COMMON_SHARE {
            self.fronts.split(config, session.options);
        }
        if let Some(config) = config
            && self.fronts.are_split()
            && mem::take(&mut self.must_recall_bands)
        {
            self.recall_bands(session, config)?;
        }
        let proposal = self.fronts.propose(config, session.options);
        self.standing.choosing += start.elapsed();
        let Some(proposal) = proposal else { return Ok(()) };

        let ratio = match proposal.band.as_ref().zip(champion) {
            Some((band, champion)) => {
                self.measure_in_band(session, &proposal.config, band, &champion)?
            }
            None => {
                self.measure(session, &proposal.config, &self.contest.setup.sizes.clone(), true)?
            }
        };
        let has_won = self.publish(session, false)?;
        let (is_repeat, seconds) = (self.tried.len() == codes, start.elapsed().as_secs_f64());
        self.fronts.observe(proposal, Feedback { ratio, has_won, is_repeat, seconds });
        self.seconds += seconds;
        Ok(())
    }

    fn seed(&mut self, session: &Session) -> Result<(), Halt> {
        if self.standing.trials >= self.next_seeding {
            self.next_seeding = self.standing.trials + TRIALS_BETWEEN_SEEDS;
            for key in self.similar.iter().rev() {
                session
                    .database
                    .winner(key)?
                    .inspect(|winner| self.fronts.suggest_first(&winner.config));
            }
        }
        Ok(())
    }

    /// The config's ratio to the champion, within the band.
    fn measure_in_band(
        &mut self,
        session: &mut Session,
        config: &Config,
        band: &Band,
        champion: &Winner,
    ) -> Result<Option<f64>, Halt> {
        let Ok(config) = canonical(&self.key.problem, config, self.key.isa) else {
            return Ok(None);
        };
        let exponent = self.contest.setup.sizes.len() as f64 / band.sizes.len() as f64;
        let overall = self.measure(session, &config, &band.sizes, true)?;
        Ok(overall.map(|overall| (overall / champion.timing.ratio).powf(exponent)))
    }

    /// The config's ratio to the reference, unless it fails. Equal code is measured once.
    fn measure(
        &mut self,
        session: &mut Session,
        config: &Config,
        sizes: &[Sizes],
        is_new: bool,
    ) -> Result<Option<f64>, Halt> {
        let entrant = self.entrant(config);
        let code = identity(config, &entrant);
        if let Some(cost) = self.tried.get(&code).copied().or_else(|| self.earlier.remove(&code)) {
            self.tried.insert(code, cost);
            return Ok(cost);
        }
        let (entrant, outcome) = match entrant {
            Ok(entrant) => (entrant.clone(), self.contest.enter(session, &entrant, sizes)?),
            Err(failure) => (Entrant { config: config.clone(), hash: 0 }, Err(failure)),
        };
        let cost = outcome.as_ref().ok().map(|timing| timing.ratio);
        self.tried.insert(code, cost);
        if is_new || cost.is_none() {
            self.record(session, entrant, outcome)?;
        }
        Ok(cost)
    }

    fn code_of(&self, config: &Config) -> u64 {
        identity(config, &self.entrant(config))
    }

    fn entrant(&self, config: &Config) -> Result<Entrant, Failure> {
        match generate(&self.key.problem, config, self.key.isa) {
            Ok(kernel) => Ok(Entrant { config: config.clone(), hash: kernel.hash() }),
            Err(illegal) => {
                Err(Failure { status: Status::NotGenerated, detail: illegal.to_string() })
            }
        }
    }

    fn record(
        &mut self,
        session: &mut Session,
        entrant: Entrant,
        outcome: Result<Timing, Failure>,
    ) -> Result<(), Halt> {
        let (status, detail, timing) = match outcome {
            Ok(timing) => (Status::Ok, String::new(), Some(timing)),
            Err(Failure { status, detail }) => (status, detail, None),
        };
        let Entrant { config, hash: code_hash } = entrant;
        let trial =
            Trial { config, code_hash, generator: GENERATOR_VERSION, status, detail, timing };
        session.database.record(session.run, &self.key, &trial)?;
        if timing.is_none() {
            self.disqualify(session, &trial)?;
        }
        self.standing.trials += 1;
        self.standing.failures += u64::from(timing.is_none());
        (session.observe)(Event::Trial(&self.standing, &trial));
        Ok(())
    }

    /// No query may get a config that has failed, be it this run's winner or a stale former one.
    fn disqualify(&mut self, session: &Session, failed: &Trial) -> Result<(), Halt> {
        let config = failed.config.to_compact_json();
        let own = self.standing.winner.take_if(|winner| winner.code_hash == failed.code_hash);
        let former = self.claims.iter().map(|claim| &claim.winner);
        let former = former.filter(|it| it.config == config || it.code_hash == failed.code_hash);
        for code in former.map(|it| it.code_hash).chain(own.map(|it| it.code_hash)) {
            session.database.disqualify(&self.key, code)?;
        }
        Ok(())
    }

    /// Stores the champion if it is new, so that a query has it whenever the run ends, and says
    /// whether it was.
    fn publish(&mut self, session: &mut Session, is_final: bool) -> Result<bool, Halt> {
        let Some(champion) = &self.contest.champion else { return Ok(false) };
        let is_new = self
            .standing
            .winner
            .as_ref()
            .is_none_or(|winner| winner.code_hash != champion.code_hash);
        if is_new || is_final {
            let winner =
                Winner { interval: champion.interval.filter(|_| is_final), ..champion.clone() };
            session.database.claim(
                session.run,
                &self.key,
                &winner,
                &mem::take(&mut self.claims),
            )?;
            (self.standing.winner, self.last_gain) = (Some(winner), self.standing.trials);
        }
        if is_new && !is_final {
            (session.observe)(Event::Improved(&self.standing));
        }
        Ok(is_new)
    }

    pub fn least_race_seconds(&self) -> f64 {
        self.contest.least_race_seconds()
    }

    pub fn finish(&mut self, session: &mut Session, seconds: f64) -> Result<(), Halt> {
        for (entrant, failure) in self.contest.finish(session, seconds)? {
            self.record(session, entrant, Err(failure))?;
        }
        self.publish(session, true).map(drop)
    }
}

fn identity(config: &Config, entrant: &Result<Entrant, Failure>) -> u64 {
    match entrant {
        Ok(entrant) => entrant.hash,
        Err(_) => history::identity(0, &config.to_compact_json()),
    }
}
