//! The tables and sentences for people, and the options that choose what they are about.

use tilewright_results::{
    Machine,
    internal::{BucketTiming, LibraryRatio, LibraryTiming, Winner, Writer},
};

use super::{
    model::{Run, model},
    searched, tuned,
};
use crate::support::{Sandbox, records::edit, squeezed};

#[test]
fn the_summary_has_the_figures_of_each_winner() {
    let outcome = tuned().run("report");
    assert_eq!(
        outcome.line("small"),
        "small 50.0 µs 3.00x 2.94-3.03x 20% 1 40.0 50% compute 4 2 wrong, 1 timed out 100x100x100 f32"
    );
    assert_eq!(
        outcome.line("mm_"),
        "mm_200x100x100 200 µs 1.10x 1.08-1.11x 80% 1 20.0 60% memory 1 200x100x100 f32"
    );
    // 25 µs of computing and 120 µs of reading, out of 250 µs.
    assert!(
        outcome
            .line("The time goes")
            .ends_with("small (20%). At the machine's limits it would be 42% less.")
    );
    let (_, two_threads) = outcome.stdout.split_once("threads 2").unwrap();
    let (two_threads, side_by_side) = two_threads.split_once("Side by side").unwrap();
    assert!(two_threads.contains("1 crashed") && !two_threads.contains("small"));
    assert!(side_by_side.contains("threads 1") && side_by_side.contains("50.0 µs"));
}

#[test]
fn filters_choose_problems_conditions_and_runs() {
    let sandbox = tuned();
    searched(&sandbox, "tilewright.db", &[(1, 0.5)]);
    let shapes = |filter: &str| {
        let text = sandbox.run(&format!("report {filter}")).stdout;
        ["100x100x100", "200x100x100", "50x50x50"].map(|shape| text.contains(shape))
    };
    assert_eq!(shapes("--problem SMALL --problem 50x"), [true, false, true]);
    assert_eq!(shapes("--threads 2"), [false, true, false]);
    assert_eq!(shapes("--run 2"), [false, false, true]);
    assert_eq!(shapes(&format!("--machine {}", Machine::host().name())), [true; 3]);
    for filter in ["--machine pdp-11", "--cache cold"] {
        assert!(sandbox.run(&format!("report {filter}")).stdout.contains("that the filters admit"));
    }
}

#[test]
fn a_baseline_counts_its_fastest_library() {
    let sandbox = tuned();
    let rows = "small,BLIS,90\nsmall,MKL,75\n200x100x100,MKL,330\n200x100x100,Tilewright,300\n200x100x100,Tilewright,900\nx,MKL,1";
    sandbox.write("blas.csv", format!("name,library,us\n{rows}"));
    sandbox.refuses("report --baseline blas.csv", "use --machine");
    let outcome = sandbox.run("report --baseline blas.csv --threads 1");
    assert!(
        outcome.line("small").contains("3.03x 1.50x")
            && outcome.line("mm_").contains("1.11x 1.10x")
    );
    assert!(outcome.stdout.contains("405 µs with the baseline (MKL), 350 µs tuned (1.16x)"));
    assert!(outcome.stderr.ends_with("fits the baseline's x\n"));
}

#[test]
fn knobs_and_progress_give_no_trial_more_credit_than_the_winner() {
    let sandbox = Sandbox::new();
    let (losers, lucky) = ([(1, 1.0); 200], (2, 0.1));
    searched(&sandbox, "tilewright.db", &[&losers[..], &[(3, 0.8), lucky, (4, 0.4)]].concat());
    let outcome = sandbox.run("report --knobs --progress");
    assert_eq!(outcome.line("tile_m"), "tile_m 4* 100%, 2 ≈100%, 3 50%?, 1 40%");
    assert!(outcome.stdout.contains("still gaining     150.0%"), "{}", outcome.stdout);
    assert!(outcome.line("More tuning").contains("is likely to help"));

    searched(&sandbox, "tilewright.db", &[(4, 0.4); 300]);
    assert!(sandbox.run("report --progress").line("More tuning").contains("is unlikely to help"));
}

#[test]
fn a_workload_gives_the_names_and_weights() {
    let sandbox = tuned();
    let rows = "a\x1b[2J,100,100,100,6\nb,200,100,100,2.5\nc,100,100,100,4\nnew,1,1,1,1";
    sandbox.write("model.csv", format!("name,m,n,k,weight\n{rows}"));
    let outcome = sandbox.run("report model.csv");
    assert!(outcome.line(r"a\u{1b}[2J").contains("50.0 µs 3.00x 2.94-3.03x 50% 10 "));
    assert_eq!(
        outcome.line("Weighted"),
        "Weighted time: 2.05 ms with default configs, 1.00 ms tuned (2.05x)."
    );
    assert_eq!(outcome.stderr, "warning: there are no results for new\n");
    assert!(sandbox.run("report model.csv --problem c").stdout.contains("100x100x100"));
}

#[test]
fn having_nothing_to_report_is_said() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("report").stdout.contains("there is no tilewright.db"));
    Writer::open(sandbox.path("tilewright.db")).unwrap();
    assert!(sandbox.run("report").stdout.contains("tilewright.db has no results"));
    tuned().fails("report 7x7x7 --csv out.csv", 1, "has no results for this workload");
}

#[test]
fn bad_input_is_refused() {
    let sandbox = tuned();
    sandbox.write("model.csv", "m,n,k\n100,100,100\n");
    sandbox.refuses("report --db other.db", "other.db: no such database");
    sandbox.refuses("report --db model.csv", "model.csv: this is not a database");
    sandbox.refuses("report --csv nowhere/trials.csv", "nowhere/trials.csv: No such file");
    sandbox.refuses("report --run 1 --run 3", "there is no run 3");
    sandbox.refuses("report --csv -", "name a file");
    sandbox.refuses("report --csv new --html ./new", "would overwrite");
    sandbox.refuses("report --csv ./tilewright.db", "would overwrite");
    sandbox.refuses("report model.csv --csv model.csv", "would overwrite");
}

#[test]
fn a_baseline_may_name_a_convolution_by_its_input() {
    let sandbox = model();
    sandbox.write("times.csv", "name,library,us\nconv 16x28x28,oneDNN,48\n");
    let outcome = sandbox.run("report --baseline times.csv");
    assert!(outcome.stdout.contains("48.0 µs with the baseline (oneDNN), 32.0 µs tuned (1.50x)"));
}

#[test]
fn the_advice_names_its_problems_and_promises_no_gain_that_it_has_not_seen() {
    let sandbox = Sandbox::new();
    let advice = || sandbox.run("report --progress").line("More tuning");
    searched(&sandbox, "tilewright.db", &[(1, 0.5); 10]);
    let unknown = "may help mm_50x50x50 (only 10 trials), with 100% of the time.";
    assert_eq!(advice(), format!("More tuning {unknown}"));
    searched(&sandbox, "tilewright.db", &[(2, 0.4); 2]);
    assert!(advice().contains("likely to help mm_50x50x50 (gained 25% in the second half of 12"));
    searched(&sandbox, "tilewright.db", &[(2, 0.4); 200]);
    assert!(advice().ends_with("unlikely to help: the searches are finished (1 levelled off)."));

    edit(&sandbox, "tilewright.db", "UPDATE trials SET stale = 1");
    searched(&sandbox, "tilewright.db", &[(2, 0.4); 3]);
    assert!(advice().contains("may help mm_50x50x50 (only 3 comparable trials of 215)"));
    let table = squeezed(&sandbox.run("report --progress").stdout);
    assert!(table.contains("too few trials 0.0% 215 3 100%"), "{table}");
}

#[test]
fn a_range_meets_the_library_at_the_sizes_that_its_time_is_for() {
    let (sandbox, problem) = (Sandbox::new(), "1..8x2x2 f32");
    let ratio = |it| LibraryRatio { mean: it, interval: (it, it), worst: it };
    let buckets = vec![((1, 4), ratio(0.125)), ((5, 8), ratio(2.0))];
    let winner = Winner {
        buckets: [(1, 4), (5, 8)]
            .map(|(a, b)| BucketTiming::new("m", a, b, 1e-5, 0.5, None))
            .into(),
        library: Some(LibraryTiming { name: "libblas.so".to_owned(), whole: ratio(0.5), buckets }),
        ..Run::winner(problem, 100.0, 10.0)
    };
    Run::new(&sandbox, "tilewright.db").claim("range", problem, &winner);
    let report = sandbox.run("report").stdout;
    assert!(report.contains("5.00 µs with the library (libblas.so), 10.0 µs tuned"), "{report}");
}
