//! Answers for problems that were never tuned, from the winners of similar ones.

use tilewright_kernels::{
    Config, Hoist, Problem, Size, default_config,
    internal::{adapt_config, cut_for_threads},
};

use super::{ProductWinner, Winners};
use crate::{
    answer::{Answer, Query, Source},
    product,
    record::Entry,
};

/// If M, N or K differs by more than this factor, other cache levels and tiles set the speed, so a
/// winner does not carry over.
const MAX_SIZE_RATIO: f64 = 4.0;

/// How many of the nearest winners are considered.
const ATTEMPTS: usize = 3;

impl Winners {
    /// Adapts the config of the nearest comparable winner. Winners of `machine` count as nearer.
    pub(super) fn nearest(
        &self,
        problem: &Problem,
        query: &Query,
        machine: Option<usize>,
    ) -> Option<Answer> {
        let distance = |tuned: &ProductWinner| {
            let calls_differ = (tuned.threads, tuned.cache) != (query.threads, query.cache);
            product::distance(
                problem,
                &tuned.problem,
                [Some(tuned.machine) != machine, calls_differ],
            )
        };
        let near = self.products.iter().filter(|tuned| {
            query.platform.isas().any(|isa| isa == tuned.isa)
                && are_comparable(problem, &tuned.problem)
        });
        let mut near: Vec<(f64, &ProductWinner)> =
            near.map(|tuned| (distance(tuned), tuned)).collect();
        // Ties must not depend on the order of the store.
        let rank = |tuned: &ProductWinner| {
            let Entry { problem, conditions, .. } = &self.entries[tuned.entry];
            (tuned.problem.dimensions(), problem, self.machines[tuned.machine].name(), conditions)
        };
        let order = |a: &(f64, &ProductWinner), b: &(f64, &ProductWinner)| {
            a.0.total_cmp(&b.0).then_with(|| rank(a.1).cmp(&rank(b.1)))
        };
        if near.len() > ATTEMPTS {
            near.select_nth_unstable_by(ATTEMPTS, order);
            near.truncate(ATTEMPTS);
        }
        near.sort_by(order);
        near.into_iter().find_map(|(_, tuned)| {
            let config = adapted(problem, query, tuned, &self.entries[tuned.entry].config)?;
            let answer = query.generated(problem, config, tuned.isa, Source::Nearest).ok()?;
            Some(Answer { origin: Some(self.origin(tuned)), ..answer })
        })
    }
}

/// Whether they have the same types and layouts, the same dynamic dimensions, and similar sizes.
fn are_comparable(a: &Problem, b: &Problem) -> bool {
    let kind = |p: &Problem| {
        let dynamic = [p.m, p.n, p.k].map(Size::is_dynamic);
        (p.number_formats(), p.loop_structure(), p.trans_a, p.trans_b, p.const_b, dynamic)
    };
    kind(a) == kind(b)
        && product::ratios(a, b).iter().all(|&ratio| ratio <= MAX_SIZE_RATIO)
        && a.c_dtype() == b.c_dtype()
}

fn adapted(
    problem: &Problem,
    query: &Query,
    tuned: &ProductWinner,
    config: &str,
) -> Option<Config> {
    let target = &query.target_with(tuned.isa);
    let mut winner: Config = config.parse().ok()?;
    // The user allowed larger packed weights for that problem, not for this one.
    if problem.b_group.is_some() && winner.hoist != Hoist::Layout {
        return None;
    }
    if tuned.threads != query.threads {
        (winner.parts_batch, winner.parts_m, winner.parts_n) = (1, 1, 1);
    }
    // Weights that were widened for the caches would double the reads from memory.
    if target.is_cold && tuned.cache != query.cache {
        winner.hoist = default_config(problem, target).hoist;
    }
    let config = adapt_config(problem, target, &tuned.problem, &winner)?;
    // Its other knobs were tuned for that algorithm, and say nothing of the direct one.
    if winner.winograd && !config.winograd {
        return None;
    }
    let is_whole = [config.parts_batch, config.parts_m, config.parts_n] == [1; 3];
    Some(if is_whole {
        cut_for_threads(problem, &config, target.isa, query.threads)
    } else {
        config
    })
}
