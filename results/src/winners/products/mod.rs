//! Answers for matrix products: a stored config, with the code that this release makes of it.
//!
//! An answer has a time only if that code has the hash of the code that was measured.

mod nearest;

use std::path::Path;

use tilewright_kernels::{Illegal, Isa, Problem};

use super::Winners;
use crate::{
    answer::{Answer, Origin, Query, Source},
    lock::LockError,
    product::read_conditions,
    record::{CacheMode, Entry},
};

/// The key of an entry that this release reads as a product.
#[derive(Clone, Debug)]
pub(super) struct ProductWinner {
    problem: Problem,
    /// An index into the machines.
    pub machine: usize,
    pub isa: Isa,
    threads: u32,
    cache: CacheMode,
    /// An index into the entries.
    entry: usize,
}

/// The products among the entries, sorted by their dimensions.
pub(super) fn index(entries: &[Entry]) -> Vec<ProductWinner> {
    let read = |(entry, Entry { problem, machine, conditions, .. }): (usize, &Entry)| {
        let (isa, threads, cache) = read_conditions(conditions.as_ref()?)?;
        let problem = problem.parse().ok()?;
        Some(ProductWinner { problem, machine: *machine, isa, threads, cache, entry })
    };
    let mut products = Vec::from_iter(entries.iter().enumerate().filter_map(read));
    products.sort_by_key(|winner| winner.problem.dimensions());
    products
}

impl Winners {
    /// The problem's own winner, else that of the nearest tuned problem, else the default config.
    /// It fails only if the problem makes no sense.
    pub fn answer(&self, problem: &Problem, query: &Query) -> Result<Answer, Illegal> {
        let problem = &problem.clone().normalized()?;
        let machine = query.platform.stand_in.as_ref().or(query.platform.machine.as_ref());
        let machine = self.machines.iter().position(|known| Some(known) == machine);
        let own = query.platform.isas().find_map(|isa| {
            let wanted = (machine, isa, query.threads, query.cache);
            self.winners_for(problem)
                .find(|it| (Some(it.machine), it.isa, it.threads, it.cache) == wanted)
        });
        if let Some(answer) = own.and_then(|winner| self.unadapted(winner, query)) {
            return Ok(answer);
        }
        let nearest = self.nearest(problem, query, machine);
        let answer = nearest.map_or_else(|| query.default_answer(problem), Ok)?;
        Ok(Answer { stale: own.is_some(), ..answer })
    }

    /// Whether any machine has a winner for the problem.
    pub fn has(&self, problem: &Problem) -> bool {
        problem.clone().normalized().is_ok_and(|it| self.winners_for(&it).next().is_some())
    }

    /// Writes every machine's winners for these problems to a lock file, and gives their number.
    /// The file keeps its other entries. If it does not parse, it stays as it is.
    pub fn write_lock(&self, path: &Path, problems: &[Problem]) -> Result<usize, LockError> {
        let valid = problems.iter().filter_map(|problem| problem.clone().normalized().ok());
        self.lock(path, &valid.map(|problem| problem.to_string()).collect())
    }

    /// The problem must be normalised, as the stored ones are.
    fn winners_for(&self, problem: &Problem) -> impl Iterator<Item = &ProductWinner> {
        let sizes = problem.dimensions();
        let first = self.products.partition_point(|it| it.problem.dimensions() < sizes);
        let alike =
            self.products[first..].iter().take_while(move |it| it.problem.dimensions() == sizes);
        alike.filter(move |winner| winner.problem == *problem)
    }

    /// The answer with the winner's own config. `None` if that is no longer legal.
    fn unadapted(&self, winner: &ProductWinner, query: &Query) -> Option<Answer> {
        let (entry, is_exact) = (&self.entries[winner.entry], query.platform.stand_in.is_none());
        let source = if is_exact { Source::Exact } else { Source::Nearest };
        let config = entry.config.parse().ok()?;
        let answer = query.generated(&winner.problem, config, winner.isa, source).ok()?;
        let stale = answer.kernel.hash() != entry.code_hash;
        let seconds = (is_exact && !stale).then_some(entry.seconds);
        // New code has yet to show that it wins, also where the old code lost.
        let library = entry.library.clone().filter(|verdict| !stale || verdict.has_loss());
        Some(Answer { stale, seconds, library, origin: Some(self.origin(winner)), ..answer })
    }

    fn origin(&self, winner: &ProductWinner) -> Origin {
        let ProductWinner { problem, machine, threads, cache, .. } = winner.clone();
        Origin { problem, machine: self.machines[machine].name(), threads, cache }
    }
}
