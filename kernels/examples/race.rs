//! Races the answers of several queries against each other, in shuffled rounds on this host.
//!
//!     race FIRST.jsonl OTHER.jsonl...
//!
//! Each file holds the output of `tilewright query --json`. The n-th lines of all files meet in one
//! race, and a file with one line enters every race. A dynamic problem runs at the first file's
//! sizes, and the caches are cold if they are for the first file. The figures are speeds relative
//! to the first file. The operands move to other pages and cache lines several times in a race.

use std::{env, error::Error, fs, sync::Arc, time::Instant};

use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};
use serde::Deserialize;
use tilewright_kernels::{
    Config, Isa, Problem, Sizes, generate,
    internal::{Alignment, Arena, Calls, Conditions, Placement, TestValues, Testbed, TimedKernel},
};

type Outcome<T> = Result<T, Box<dyn Error>>;

const RACE_SECONDS: f64 = 3.0;
const LEAST_ROUNDS: usize = 30;
const SAMPLE_SECONDS: f64 = 1e-3;
const PLACEMENTS: usize = 6;

/// Several times the last-level cache that one core has.
const COLD_BYTES: usize = 384 << 20;

#[derive(Deserialize)]
struct Answer {
    name: String,
    problem: Problem,
    isa: Isa,
    cache: String,
    config: Config,
}

fn main() -> Outcome<()> {
    let files = env::args().skip(1).map(|path| read(&path)).collect::<Outcome<Vec<_>>>()?;
    let races = files.first().ok_or("name the files that `tilewright query --json` wrote")?;
    let mut log_sums = vec![0.0; files.len()];
    for (index, first) in races.iter().enumerate() {
        let field = files
            .iter()
            .map(|answers| answers.get(index).or(answers.first()).ok_or("a file is empty"));
        let (seconds, speeds) = race(&field.collect::<Result<Vec<_>, _>>()?)?;
        let gflops = first.problem.largest_sizes().flops() / seconds / 1e9;
        println!("{:24} {gflops:7.1} GFLOP/s {speeds:.3?}", first.name);
        log_sums.iter_mut().zip(speeds).for_each(|(sum, speed)| *sum += speed.ln());
    }
    let means: Vec<f64> = log_sums.iter().map(|sum| (sum / races.len() as f64).exp()).collect();
    println!("{:40} {means:.3?}", "geometric mean");
    Ok(())
}

fn read(path: &str) -> Outcome<Vec<Answer>> {
    Ok(fs::read_to_string(path)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

/// The first's median time, and each one's median speed over the first's in the same round.
fn race(field: &[&Answer]) -> Outcome<(f64, Vec<f64>)> {
    let (sizes, arena) = (field[0].problem.largest_sizes(), &mut Arena::default());
    let kernels = field.iter().map(|answer| load(answer, sizes)).collect::<Outcome<Vec<_>>>()?;
    let cold_bytes = if field[0].cache == "cold" { COLD_BYTES } else { 0 };
    let conditions = Conditions { threads: 1, prepare_thread: &|_| {}, cold_bytes };
    let time = |place: usize, timed: usize, arena: &mut Arena| -> Outcome<f64> {
        let calls = Calls { warm_up: timed.max(2), timed };
        Ok(kernels[place].time(sizes, calls, arena, conditions)?.as_secs_f64() / timed as f64)
    };
    let calls = (SAMPLE_SECONDS / time(0, 1, arena)?).ceil() as usize;
    let (mut order, mut rng) = (Vec::from_iter(0..field.len()), SmallRng::seed_from_u64(0));
    let (mut rounds, start) = (Vec::new(), Instant::now());
    for placement in 1..=PLACEMENTS {
        arena.relocate(Some([Alignment::Page, Alignment::Line][placement % 2]));
        let seconds = RACE_SECONDS * placement as f64 / PLACEMENTS as f64;
        let least_rounds = rounds.len() + LEAST_ROUNDS / PLACEMENTS;
        while rounds.len() < least_rounds || start.elapsed().as_secs_f64() < seconds {
            order.shuffle(&mut rng);
            let mut round = vec![0.0; field.len()];
            for &place in &order {
                round[place] = time(place, calls, arena)?;
            }
            rounds.push(round);
        }
    }
    let speed = |place: usize| median(rounds.iter().map(|round| round[0] / round[place]).collect());
    Ok((
        median(rounds.iter().map(|round| round[0]).collect()),
        (0..field.len()).map(speed).collect(),
    ))
}

/// Checks a kernel, and readies it for timing.
fn load(Answer { problem, config, isa, .. }: &Answer, sizes: Sizes) -> Outcome<TimedKernel> {
    let kernel = generate(problem, config, *isa)?;
    let testbed = Testbed::new(problem, sizes, TestValues::Exact, Placement::Start, 0)?;
    Arc::new(testbed).load(&kernel)?.check()?;
    Ok(TimedKernel::new(&kernel)?)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
