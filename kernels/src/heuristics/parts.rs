//! Chooses how a config cuts a call into parts, for a number of threads.

use crate::{Config, Isa, Problem, canonical};

/// A part must take several microseconds, or handing it to a thread costs more than it saves.
const LEAST_FLOPS_PER_PART: f64 = 4e5;

/// The most parts that are each worth handing to a thread.
pub(super) fn worthwhile_parts(problem: &Problem) -> u32 {
    ((problem.largest_sizes().flops() / LEAST_FLOPS_PER_PART) as u32).clamp(1, 1024)
}

/// The config with a part for each thread, as far as the problem is large enough.
pub fn cut_for_threads(problem: &Problem, config: &Config, isa: Isa, threads: u32) -> Config {
    let sizes = problem.largest_sizes();
    let parts = threads.min(worthwhile_parts(problem));
    if parts < 2 {
        return config.clone();
    }
    let mut cut = config.clone();
    // Every part reads all of the operand that is not cut, so the cut goes through the larger one.
    match sizes {
        _ if sizes.batch.is_multiple_of(parts.into()) || sizes.batch > 4 * u64::from(parts) => {
            cut.parts_batch = parts
        }
        _ if sizes.m > sizes.n => cut.parts_m = parts,
        _ => cut.parts_n = parts,
    }
    canonical(problem, &cut, isa).unwrap_or_else(|_| config.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Target, default_config};

    #[test]
    fn only_problems_that_are_worth_it_are_cut() {
        let parts = |problem: Problem| {
            let config = default_config(&problem, &Target::typical(Isa::Avx2));
            let Config { parts_batch, parts_m, parts_n, .. } =
                cut_for_threads(&problem, &config, Isa::Avx2, 4);
            [parts_batch, parts_m, parts_n]
        };
        assert_eq!(parts(Problem::new(16, 16, 16)), [1, 1, 1]);
        assert_eq!(parts(Problem::new(1, 4096, 4096)), [1, 1, 4]);
        assert_eq!(parts(Problem::new(3000, 24, 144)), [1, 4, 1]);
        assert_eq!(parts(Problem { batch: 12.into(), ..Problem::new(64, 64, 64) }), [4, 1, 1]);
    }
}
