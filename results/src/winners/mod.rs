//! The best config for each key, from a database or a lock file: all that a query needs.

mod lock;
mod nearest;
mod remarks;
mod targets;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use tilewright_kernels::{Illegal, Isa, Problem, Size};

pub use self::{
    lock::{LockError, LockFault},
    remarks::listed,
};
use crate::{Answer, CacheMode, Machine, Origin, Query, Source};

/// Winners as they were when they were read. Nothing stays open, and threads may share them.
///
/// The default has none, so that every answer is the default config.
///
/// ```no_run
/// use tilewright_results::{Query, Winners, kernels::Problem};
///
/// let winners = Winners::from_lock("tilewright.lock")?;
/// let query = Query::new(winners.platform("host")?);
/// let answer = winners.answer(&Problem::new(128, 768, 768), &query)?;
/// println!("{}: {}, {} bytes", answer.source, answer.config, answer.kernel.code().len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Winners {
    store: Store,
    machines: Vec<Machine>,
    /// Sorted by their dimensions.
    entries: Vec<Best>,
}

/// Where winners were read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Store {
    #[default]
    Nowhere,
    #[cfg(feature = "sqlite")]
    Database,
    Lock(PathBuf),
}

/// A key and its winner. It holds no code: that always comes from the generator.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Best {
    pub problem: Problem,
    /// An index into the machines.
    pub machine: usize,
    pub isa: Isa,
    pub threads: u32,
    pub cache: CacheMode,
    /// As text, which outlives the knobs that it names.
    pub config: String,
    pub code_hash: u64,
    pub seconds: f64,
}

impl Winners {
    fn new(store: Store, machines: Vec<Machine>, mut entries: Vec<Best>) -> Self {
        entries.sort_by_key(|best| best.problem.dimensions());
        Self { store, machines, entries }
    }

    /// Reads a database, without creating or changing any file.
    #[cfg(feature = "sqlite")]
    pub fn from_database(path: impl AsRef<Path>) -> Result<Self, crate::DatabaseError> {
        let (machines, entries) = crate::Database::open(path)?.winners()?;
        Ok(Self::new(Store::Database, machines, entries))
    }

    /// Reads a lock file.
    pub fn from_lock(path: impl AsRef<Path>) -> Result<Self, LockError> {
        lock::read(path.as_ref())
    }

    /// The problem's own winner, else that of the nearest tuned problem, else the default config.
    /// It fails only if the problem makes no sense.
    pub fn answer(&self, problem: &Problem, query: &Query) -> Result<Answer, Illegal> {
        let problem = &problem.clone().normalized()?;
        let machine = query.platform.stand_in.as_ref().or(query.platform.machine.as_ref());
        let machine = self.machines.iter().position(|known| Some(known) == machine);
        let own = self.of(problem).find(|best| {
            (Some(best.machine), best.isa) == (machine, query.platform.target.isa)
                && (best.threads, best.cache) == (query.threads, query.cache)
        });
        if let Some(answer) = own.and_then(|best| self.as_it_won(best, query)) {
            return Ok(answer);
        }
        let nearest = self.nearest(problem, query, machine);
        let answer = nearest.map_or_else(|| query.default_answer(problem), Ok)?;
        Ok(Answer { stale: own.is_some(), ..answer })
    }

    /// Whether any machine has a winner for the problem.
    pub fn has(&self, problem: &Problem) -> bool {
        self.of(problem).next().is_some()
    }

    fn intern(&mut self, machine: &Machine) -> usize {
        self.machines.iter().position(|known| known == machine).unwrap_or_else(|| {
            self.machines.push(machine.clone());
            self.machines.len() - 1
        })
    }

    /// The place of a winner in a lock file.
    fn rank(&self, best: &Best) -> ([Size; 4], String, String, Isa, u32, &'static str) {
        let Best { problem, machine, isa, threads, cache, .. } = best;
        let machine = self.machines[*machine].name();
        (problem.dimensions(), problem.to_string(), machine, *isa, *threads, cache.into())
    }

    fn of(&self, problem: &Problem) -> impl Iterator<Item = &Best> {
        let sizes = problem.dimensions();
        let first = self.entries.partition_point(|best| best.problem.dimensions() < sizes);
        let alike =
            self.entries[first..].iter().take_while(move |it| it.problem.dimensions() == sizes);
        alike.filter(move |best| best.problem == *problem)
    }

    /// `None` if the config is no longer legal.
    fn as_it_won(&self, best: &Best, query: &Query) -> Option<Answer> {
        let is_exact = query.platform.stand_in.is_none();
        let source = if is_exact { Source::Exact } else { Source::Nearest };
        let answer = query.generated(&best.problem, best.config.parse().ok()?, source).ok()?;
        let stale = answer.kernel.hash() != best.code_hash;
        let seconds = (is_exact && !stale).then_some(best.seconds);
        Some(Answer { stale, seconds, origin: Some(self.origin(best)), ..answer })
    }

    fn origin(&self, best: &Best) -> Origin {
        let machine = self.machines[best.machine].name();
        Origin { problem: best.problem.clone(), machine, threads: best.threads, cache: best.cache }
    }
}
