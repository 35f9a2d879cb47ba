//! `report`, on databases whose figures can be worked out by hand.

mod comparison;
pub mod files;
mod model;
mod page;
mod terminal;

use serde_json::json;
use tilewright_kernels::{Packing, Problem, Target, default_config};
use tilewright_results::internal::{ProductKey, Status, Timing, Trial, Winner, Writer};

use crate::support::{
    Sandbox,
    records::{host_key, set_winner, slow_config, tile, timing, winner},
};

fn trial(status: Status, tile_m: u32) -> Trial {
    let mut config = tile(tile_m, 1);
    config.pack_b = Packing::Block;
    let timing = (status == Status::Ok).then(|| timing(1e-4));
    let config = config.to_compact_json();
    Trial { config, code_hash: 0xab, generator: 1, status, detail: String::new(), timing }
}

/// 100x100x100 is 2 MFLOP, and takes 50 µs: 40 GFLOP/s. 200x100x100 takes 200 µs: 20 GFLOP/s.
fn tuned() -> Sandbox {
    let sandbox = Sandbox::new();
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    let [small, large] = [100, 200].map(|m| host_key(Problem::new(m, 100, 100)));
    database.describe(&small.stored(), "small", &json!(small.problem)).unwrap();
    let statuses = [Status::Ok, Status::Wrong, Status::TimedOut, Status::Wrong];
    for (status, tile_m) in statuses.into_iter().zip(1..) {
        database.record(run, &small.stored(), &trial(status, tile_m)).unwrap();
    }
    database.record(run, &large.stored(), &trial(Status::Ok, 1)).unwrap();
    database
        .record(
            run,
            &ProductKey { threads: 2, ..large.clone() }.stored(),
            &trial(Status::Crashed, 1),
        )
        .unwrap();
    for (key, seconds, default_seconds, read_seconds) in
        [(small, 50e-6, 150e-6, 5e-6), (large, 200e-6, 220e-6, 120e-6)]
    {
        let default = default_config(&key.problem, &Target::new(key.isa, key.machine.caches));
        let (ratio, reference_hash) =
            (seconds / default_seconds, winner(&key, default, 0.0).code_hash);
        let raced = Winner {
            timing: Timing { ratio, reference_hash, ..timing(seconds) },
            interval: Some((seconds * 0.5, seconds * 2.0)),
            ratio_interval: Some((ratio * 0.99, ratio * 1.02)),
            default_seconds: Some(default_seconds),
            peak_flops: Some(80e9),
            read_seconds: Some(read_seconds),
            ..winner(&key, default_config(&key.problem, &Target::typical(key.isa)), seconds)
        };
        set_winner(&database, run, &key, &raced);
    }
    sandbox
}

/// In one more run, 50x50x50 gets these trials, each a `tile_m` and a ratio. The last one wins.
fn searched(sandbox: &Sandbox, database: &str, trials: &[(u32, f64)]) {
    let database = Writer::open(sandbox.path(database)).unwrap();
    let (run, key) = (database.begin_run("random", 0).unwrap(), host_key(Problem::new(50, 50, 50)));
    let timed = |ratio| Timing { ratio, ..timing(ratio * 1e-5) };
    for &(tile_m, ratio) in trials {
        let trial = Trial { timing: Some(timed(ratio)), ..trial(Status::Ok, tile_m) };
        database.record(run, &key.stored(), &trial).unwrap();
    }
    let (tile_m, ratio) = trials[trials.len() - 1];
    let interval = Some((ratio * 0.5e-5, ratio * 2e-5));
    let config = tile(tile_m, slow_config().tile_n);
    let ratio_interval = Some((ratio * 0.97, ratio * 1.03));
    let raced =
        Winner { timing: timed(ratio), interval, ratio_interval, ..winner(&key, config, 0.0) };
    set_winner(&database, run, &key, &raced);
}
