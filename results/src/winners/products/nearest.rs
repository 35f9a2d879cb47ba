//! Answers for problems that were never tuned, from the winners of similar ones.

use tilewright_kernels::{
    Config, Problem, Size, Target,
    internal::{adapt_config, cut_for_threads},
};

use super::{ProductWinner, Winners};
use crate::{
    answer::{Answer, Query, Source},
    product,
    record::Entry,
};

/// Beyond this factor in any size, other caches and other tiles decide.
const FARTHEST: f64 = 4.0;

/// How many of the nearest winners are considered.
const ATTEMPTS: usize = 3;

impl Winners {
    /// `machine` is the one whose winners are preferred.
    pub(super) fn nearest(
        &self,
        problem: &Problem,
        query: &Query,
        machine: Option<usize>,
    ) -> Option<Answer> {
        let distance = |best: &ProductWinner| {
            let calls_differ = (best.threads, best.cache) != (query.threads, query.cache);
            product::distance(problem, &best.problem, [Some(best.machine) != machine, calls_differ])
        };
        let near = self.products.iter().filter(|best| {
            query.platform.isas().any(|isa| isa == best.isa)
                && are_comparable(problem, &best.problem)
        });
        let mut near: Vec<(f64, &ProductWinner)> =
            near.map(|best| (distance(best), best)).collect();
        // Ties must not depend on the order of the store.
        let rank = |best: &ProductWinner| {
            let Entry { problem, conditions, .. } = &self.entries[best.entry];
            (best.problem.dimensions(), problem, self.machines[best.machine].name(), conditions)
        };
        let order = |a: &(f64, &ProductWinner), b: &(f64, &ProductWinner)| {
            a.0.total_cmp(&b.0).then_with(|| rank(a.1).cmp(&rank(b.1)))
        };
        if near.len() > ATTEMPTS {
            near.select_nth_unstable_by(ATTEMPTS, order);
            near.truncate(ATTEMPTS);
        }
        near.sort_by(order);
        near.into_iter().find_map(|(_, best)| {
            let config = adapted(problem, query, best, &self.entries[best.entry].config)?;
            let answer = query.generated(problem, config, best.isa, Source::Nearest).ok()?;
            Some(Answer { origin: Some(self.origin(best)), ..answer })
        })
    }
}

/// Whether they have the same types and layouts, the same dynamic dimensions, and similar sizes.
fn are_comparable(a: &Problem, b: &Problem) -> bool {
    let kind = |p: &Problem| {
        let dynamic = [p.m, p.n, p.k].map(Size::is_dynamic);
        (p.dtype, p.b_dtype, p.trans_a, p.trans_b, p.const_b, dynamic)
    };
    kind(a) == kind(b)
        && product::ratios(a, b).iter().all(|&ratio| ratio <= FARTHEST)
        && a.c_dtype() == b.c_dtype()
}

fn adapted(problem: &Problem, query: &Query, best: &ProductWinner, config: &str) -> Option<Config> {
    let target = &Target::new(best.isa, query.platform.target.caches);
    let mut winner: Config = config.parse().ok()?;
    if best.threads != query.threads {
        (winner.parts_batch, winner.parts_m, winner.parts_n) = (1, 1, 1);
    }
    let config = adapt_config(problem, target, &best.problem, &winner)?;
    let is_whole = [config.parts_batch, config.parts_m, config.parts_n] == [1; 3];
    Some(if is_whole {
        cut_for_threads(problem, &config, target.isa, query.threads)
    } else {
        config
    })
}
