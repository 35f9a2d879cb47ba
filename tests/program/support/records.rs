//! Made-up results, for tests that must know what a database holds.

use tilewright_kernels::{Config, GENERATOR_VERSION, Isa, Problem, generate};
use tilewright_results::{CacheMode, Key, Machine, Timing, Winner};

/// What a command without options asks for.
pub fn host_key(problem: Problem) -> Key {
    let isa = Isa::best_on_host().unwrap();
    Key { problem, machine: Machine::host(), isa, threads: 1, cache: CacheMode::Hot }
}

pub fn timing(seconds: f64) -> Timing {
    Timing { seconds, samples: 10, ratio: 0.5, reference_hash: 1 }
}

/// A provisional winner.
pub fn winner(key: &Key, config: Config, seconds: f64) -> Winner {
    Winner {
        code_hash: generate(&key.problem, &config, key.isa).unwrap().hash(),
        config,
        generator: GENERATOR_VERSION,
        timing: timing(seconds),
        interval: None,
        default_seconds: None,
        peak_flops: None,
    }
}
