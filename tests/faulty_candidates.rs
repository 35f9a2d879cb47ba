//! A wrong, a crashing and a hanging candidate each cost one trial, and none of them wins.
//!
//! This program is its own worker, which plants the faults. So it has no test harness.

#![allow(unsafe_code, reason = "planting machine code")]

use std::{env, sync::atomic::AtomicBool};

use tilewright::{
    measure::{WorkerCommand, serve},
    search::StrategyKind,
    tune::{Limits, Options, tune},
};
use tilewright_kernels::{Config, Entry, Kernel, Knob, Problem, complete_config};
use tilewright_results::{CacheMode, Key, Machine, Platform, Status, Writer};
use tilewright_spaces::{
    kernel::{KernelSpace, Preset, Setting},
    workload::Item,
};

const AS_WORKER: &str = "--as-worker";

/// Returning at once, an undefined instruction, and a jump to itself.
const FAULTS: [&[u8]; 3] = if cfg!(target_arch = "x86_64") {
    [&[0xc3], &[0x0f, 0x0b], &[0xeb, 0xfe]]
} else {
    [&[0xc0, 0x03, 0x5f, 0xd6], &[0, 0, 0, 0], &[0, 0, 0, 0x14]]
};

/// Each fault would be the fastest kernel of all, if it were timed.
fn plant(config: &Config, kernel: Kernel) -> Kernel {
    match FAULTS.get(config.tile_m as usize - 1) {
        // SAFETY: this is the worker, which is there to take the consequences.
        Some(code) => unsafe { kernel.with_code(Entry::Run, code) },
        None => kernel,
    }
}

/// Five configs, which differ only in `tile_m`.
fn preset(problem: &Problem, platform: &Platform) -> Preset {
    let knobs = r#"{"tile_m":5,"tile_n":16,"vectorize":"n"}"#.parse().unwrap();
    let base = complete_config(problem, &platform.target, &knobs).unwrap();
    let mut settings: Vec<Setting> =
        Knob::all().map(|knob| (knob, knob.get(&base)).into()).collect();
    settings.push("tile_m=1,2,3,4,5".parse().unwrap());
    Preset::load("wide".as_ref()).unwrap().with(&settings)
}

fn faults_cost_one_trial_each() {
    let folder = tempfile::tempdir().unwrap();
    let database = Writer::open(folder.path().join("test.db")).unwrap();
    let (problem, machine) = (Problem::new(60, 32, 16), Machine::host());
    let platform = Platform::best_of(&machine).unwrap();
    let options = Options {
        machine: machine.clone(),
        target: platform.target,
        threads: 1,
        cache: CacheMode::Hot,
        preset: preset(&problem, &platform),
        strategy: StrategyKind::Exhaustive,
        seed: 0,
        limits: Limits { budget: None, trials: Some(100) },
        worker: WorkerCommand {
            program: env::current_exe().unwrap(),
            arguments: vec![AS_WORKER.into()],
        },
    };
    let space = KernelSpace::new(&problem, &options.target, &options.preset, 1).unwrap();
    let problems = vec![(Item::new("", problem.clone()), space)];
    let standings = tune(problems, &options, &database, &AtomicBool::new(false), |_| {}).unwrap();

    let key = Key { problem, machine, isa: platform.target.isa, threads: 1, cache: CacheMode::Hot };
    let trials = database.trials(&key).unwrap();
    let mut outcomes: Vec<_> =
        trials.iter().map(|it| (it.config.tile_m, it.status, it.timing.is_some())).collect();
    outcomes.sort();
    let expected = [Status::Wrong, Status::Crashed, Status::TimedOut, Status::Ok, Status::Ok];
    assert_eq!(
        outcomes,
        Vec::from_iter((1..).zip(expected).map(|(tile, status)| (
            tile,
            status,
            status == Status::Ok
        )))
    );
    assert_eq!((standings[0].trials, standings[0].failures), (5, 3));
    assert!(database.winner(&key).unwrap().unwrap().config.tile_m > 3);
}

fn main() {
    let has = |flag: &str| env::args().any(|argument| argument == flag);
    if has(AS_WORKER) {
        serve(plant).unwrap();
    } else if has("--list") {
        println!("{}", if has("--ignored") { "" } else { "faults_cost_one_trial_each: test" });
    } else {
        faults_cost_one_trial_each();
        println!("test faults_cost_one_trial_each ... ok");
    }
}
