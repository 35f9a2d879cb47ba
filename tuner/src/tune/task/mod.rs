//! The tuning of one problem: what to try next, and what has been tried.

mod opening;
mod records;
mod urgency;

use std::{mem, time::Instant};

use indexmap::IndexSet;
use tilewright_kernels::{Config, Sizes, canonical, generate};
use tilewright_results::internal::{Claim, Key, Status, Winner};
use tilewright_spaces::workload::Item;

use super::{
    Failure, Halt, Options, Session, Standing, TuneError,
    bands::Band,
    contest::{Contest, Entrant},
    fronts::{Feedback, Fronts},
    history::{self, Costs},
    seeds,
};
use crate::measure::Setup;

/// A dynamic problem looks for one config for all sizes for this share of its time. Then each
/// band gets a search of its own.
const COMMON_SHARE: f64 = 0.4;

/// The winners of similar problems are looked up again after so many trials.
const TRIALS_BETWEEN_SEEDS: u64 = 100;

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
    pub fn new(item: Item, options: &Options, known: &IndexSet<Key>) -> Result<Self, TuneError> {
        let (key, problem) = (options.key(&item), &item.problem);
        let space =
            options.space(problem).map_err(|it| TuneError::Space(item.label.clone(), it))?;
        Ok(Self {
            similar: seeds::similar(&key, known),
            fronts: Fronts::new(problem, space, options),
            contest: Contest::new(options.setup(problem)),
            tried: Costs::new(),
            earlier: Costs::new(),
            claims: Vec::new(),
            must_recall_bands: false,
            standing: Standing::new(item),
            seconds: 0.0,
            last_gain: 0,
            next_seeding: 1,
            key,
        })
    }

    pub fn setup(&self) -> &Setup {
        &self.contest.setup
    }

    pub fn into_standing(self) -> Standing {
        self.standing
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
