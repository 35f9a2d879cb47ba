//! How long answers take, from a database of a million trials.
//!
//! The database is made once, in Cargo's temporary folder, through the ordinary writer.

use std::{error::Error, fs, hint::black_box, path::Path};

use criterion::Criterion;
use tilewright_kernels::{GENERATOR_VERSION, Problem, default_config, generate};
use tilewright_results::{
    CacheMode, Machine, Platform, Query, Source, Winners,
    internal::{ProductKey, Status, Timing, Trial, Version, Winner, Writer},
};

type Outcome = Result<(), Box<dyn Error>>;

/// Every combination is a problem: 1,000 of them, with as many trials each.
const SIZES: [u64; 10] = [4, 16, 32, 64, 128, 256, 512, 768, 1024, 3072];
const TRIALS: usize = 1000;

fn fill(path: &Path) -> Outcome {
    let (machine, database) = (Machine::host(), Writer::open(path)?);
    let (target, run) = (Platform::best_of(&machine)?.target, database.begin_run("random", 0)?);
    let timing = Timing { seconds: 1e-3, samples: 10, ratio: 1.0, reference_hash: 0 };
    for index in 0..SIZES.len().pow(3) {
        let [m, n, k] = [0, 1, 2].map(|place| SIZES[index / SIZES.len().pow(place) % SIZES.len()]);
        let (problem, isa, generator) = (Problem::new(m, n, k), target.isa, GENERATOR_VERSION);
        let config = default_config(&problem, &target);
        let code_hash = generate(&problem, &config, isa)?.hash();
        let (machine, cache) = (machine.clone(), CacheMode::Hot);
        let key = ProductKey { problem, machine, isa, threads: 1, cache }.stored();
        let (config, status, detail) = (config.to_compact_json(), Status::Ok, String::new());
        let trial = Trial { config, code_hash, generator, status, detail, timing: Some(timing) };
        (0..TRIALS).try_for_each(|_| database.record(run, &key, &trial))?;
        let winner =
            Winner::new(trial.config, code_hash, Version { generator, sources: 0 }, timing);
        database.claim(run, &key, &winner, &[])?;
    }
    Ok(())
}

fn main() -> Outcome {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("million.db");
    let open = || -> Result<_, Box<dyn Error>> {
        let winners = Winners::from_database(&path)?;
        let query = Query::new(winners.platform("host")?);
        Ok((winners, query))
    };
    let cases = [
        ("exact, small", Problem::new(16, 16, 16), Source::Exact),
        ("exact, large", Problem::new(128, 3072, 768), Source::Exact),
        ("nearest, small", Problem::new(18, 16, 19), Source::Nearest),
        ("nearest, large", Problem::new(200, 2500, 900), Source::Nearest),
        ("default", "200x2500x900 trans_b".parse()?, Source::Default),
    ];
    let is_ready = |(winners, query): (Winners, Query)| {
        winners.answer(&cases[1].1, &query).is_ok_and(|answer| answer.source == Source::Exact)
    };
    if !open().is_ok_and(is_ready) {
        eprintln!("writing a million trials to {}", path.display());
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        fill(&folder.path().join("draft.db"))?;
        fs::rename(folder.path().join("draft.db"), &path)?;
    }

    let (mut criterion, (winners, query)) = (Criterion::default().configure_from_args(), open()?);
    for (name, problem, source) in &cases {
        assert_eq!(winners.answer(problem, &query)?.source, *source, "{name}");
        criterion.bench_function(&format!("further query/{name}"), |bencher| {
            bencher.iter(|| winners.answer(black_box(problem), &query));
        });
    }
    for (name, problem, _) in [&cases[1], &cases[3]] {
        criterion.bench_function(&format!("open and answer/{name}"), |bencher| {
            bencher.iter(|| open().map(|(winners, query)| winners.answer(problem, &query)));
        });
    }
    criterion.final_summary();
    Ok(())
}
