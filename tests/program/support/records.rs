//! What a database holds, and made-up results for tests that must know that beforehand.

use std::collections::HashSet;

use tilewright_kernels::{Config, GENERATOR_VERSION, Isa, Problem, generate};
use tilewright_results::{
    CacheMode, Database, Machine, RunId,
    internal::{ProductKey, Timing, Trial, Version, Winner, Writer},
};

use super::Sandbox;

/// Every trial in the default database.
pub fn trials(sandbox: &Sandbox) -> Vec<Trial> {
    let database = Database::open(sandbox.path("tilewright.db")).unwrap();
    let keys = database.keys().unwrap();
    keys.iter().flat_map(|stored| database.trials(&stored.key).unwrap()).collect()
}

/// The config of one of the generator's trials.
pub fn config(trial: &Trial) -> Config {
    trial.config.parse().unwrap()
}

/// Checks that there are this many trials, and that no two had the same code.
#[track_caller]
pub fn assert_distinct(trials: &[Trial], count: usize) {
    let codes = HashSet::<u64>::from_iter(trials.iter().map(|trial| trial.code_hash));
    assert_eq!((trials.len(), codes.len()), (count, count));
}

/// Changes a database behind the program's back.
pub fn edit(sandbox: &Sandbox, database: &str, sql: &str) {
    rusqlite::Connection::open(sandbox.path(database)).unwrap().execute_batch(sql).unwrap();
}

/// What a command without options asks for.
pub fn host_key(problem: Problem) -> ProductKey {
    let isa = Isa::best_on_host().unwrap();
    ProductKey { problem, machine: Machine::host(), isa, threads: 1, cache: CacheMode::Hot }
}

pub fn timing(seconds: f64) -> Timing {
    Timing { seconds, samples: 10, ratio: 0.5, reference_hash: 1 }
}

/// A provisional winner.
pub fn winner(key: &ProductKey, config: Config, seconds: f64) -> Winner {
    let code_hash = generate(&key.problem, &config, key.isa).unwrap().hash();
    let version = Version { generator: GENERATOR_VERSION, sources: 0 };
    Winner::new(config.to_compact_json(), code_hash, version, timing(seconds))
}

/// Makes this the key's winner, in place of any other.
pub fn set_winner(database: &Writer, run: RunId, key: &ProductKey, winner: &Winner) {
    let key = &key.stored();
    database.claim(run, key, winner, &database.claims(key).unwrap()).unwrap();
}

/// Legal everywhere, and far from the best: each multiply-add waits for the one before.
pub fn slow_config() -> Config {
    let lanes = if Isa::best_on_host().unwrap().to_string().starts_with("avx512") { 16 } else { 8 };
    tile(1, lanes)
}

/// All other knobs are neutral.
pub fn tile(rows: u32, columns: u32) -> Config {
    let mut config = Config::default();
    (config.tile_m, config.tile_n) = (rows, columns);
    config
}

/// The host, under another name.
pub fn other_machine(model: &str) -> Machine {
    let mut machine = Machine::host();
    machine.model = model.to_owned();
    machine
}
