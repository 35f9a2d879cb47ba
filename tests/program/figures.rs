//! Which figures of a winner are shown and compared, on made-up results.

use serde_json::json;
use tilewright::report::{Report, Selection};
use tilewright_kernels::{Config, Overrides, Target, Variant, default_config};
use tilewright_results::{
    Database,
    internal::{BucketTiming, ProductKey, Status, Timing, Trial, Winner, Writer},
};

use crate::support::{
    Outcome, Sandbox,
    records::{edit, host_key, set_winner, slow_config, tile, timing, winner},
    squeezed,
};

const DB: &str = "tilewright.db";

fn key() -> ProductKey {
    host_key("1..64x64x64 f32".parse().unwrap())
}

fn config(tile_m: u32) -> Config {
    tile(tile_m, slow_config().tile_n)
}

/// The default config takes 10 µs, and the limit is 2 µs.
fn unraced(tile_m: u32, ratio: f64) -> Winner {
    let key = key();
    let default = default_config(&key.problem, &Target::new(key.isa, key.machine.caches));
    let reference_hash = winner(&key, default, 0.0).code_hash;
    Winner {
        timing: Timing { ratio, reference_hash, ..timing(ratio * 10e-6) },
        default_seconds: Some(10e-6),
        peak_flops: Some(1e15),
        read_seconds: Some(2e-6),
        ..winner(&key, config(tile_m), 0.0)
    }
}

/// As the first release left a winner after its final race.
fn raced_without_interval(tile_m: u32, ratio: f64) -> Winner {
    Winner { interval: Some((ratio * 9.99e-6, ratio * 10.01e-6)), ..unraced(tile_m, ratio) }
}

fn raced(tile_m: u32, ratio: f64) -> Winner {
    let ratio_interval = Some((ratio * 0.98, ratio * 1.02));
    Winner { ratio_interval, ..raced_without_interval(tile_m, ratio) }
}

/// Adds a run with these trials, each a `tile_m` and a ratio, and this winner.
fn store(sandbox: &Sandbox, database: &str, trials: &[(u32, f64)], won: &Winner) {
    let database = Writer::open(sandbox.path(database)).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    database.describe(&key().stored(), "fc", &json!(key().problem)).unwrap();
    for &(tile_m, ratio) in trials {
        let Winner { config, code_hash, timing, .. } = unraced(tile_m, ratio);
        let (status, detail, timing) = (Status::Ok, String::new(), Some(timing));
        let trial = Trial { config, code_hash, generator: 1, status, detail, timing };
        database.record(run, &key().stored(), &trial).unwrap();
    }
    set_winner(&database, run, &key(), won);
}

fn with(trials: &[(u32, f64)], won: &Winner) -> Sandbox {
    let sandbox = Sandbox::new();
    store(&sandbox, DB, trials, won);
    sandbox
}

fn with_buckets(dimension: &str) -> Sandbox {
    let buckets = vec![
        BucketTiming::new(dimension, 1, 1, 1e-6, 0.25, Some((0.2, 0.5))),
        BucketTiming::new(dimension, 2, 64, 10e-6, 1.0, None),
    ];
    let timing = Timing { seconds: 10e-6, ..raced(2, 0.5).timing };
    let (ratio_interval, misaligned_ratio) = (Some((0.4, 0.625)), Some(0.8));
    with(&[], &Winner { timing, ratio_interval, misaligned_ratio, buckets, ..raced(2, 0.5) })
}

/// A column of numbers from one of a report's frames, in thousandths.
fn thousandths(sandbox: &Sandbox, runs: &[u32], frame: &str, name: &str) -> Vec<Option<i64>> {
    let (database, mut selection) =
        (Database::open(sandbox.path(DB)).unwrap(), Selection::default());
    selection.runs = runs.iter().copied().map(tilewright_results::RunId).collect();
    let report = Report::new(&database, &selection).unwrap();
    let frame = match frame {
        "summary" => report.summary(),
        "buckets" => report.buckets(),
        _ => report.progress(),
    };
    let frame = frame.unwrap();
    let numbers = frame.column(name).unwrap().f64().unwrap().iter();
    numbers.map(|number| Some((1e3 * number?).round() as i64)).collect()
}

/// The comparison's row, from its verdict to the figures that this rests on.
fn verdict(sandbox: &Sandbox, status: i32) -> String {
    let outcome = Outcome::of(&mut sandbox.command("report --against old --fail-slower 5"), status);
    let row = outcome.stdout.lines().rfind(|line| line.starts_with("fc")).unwrap();
    Vec::from_iter(row.split_whitespace().skip(1).take_while(|&word| word != "100%")).join(" ")
}

fn against(old: &Winner, new: &Winner) -> Sandbox {
    let sandbox = with(&[], new);
    store(&sandbox, "old", &[], old);
    sandbox
}

#[test]
fn a_range_shows_its_mean_speed_up_and_each_bucket() {
    let sandbox = with_buckets("m");
    let report = sandbox.run("report");
    assert!(
        report.line("fc").contains(" 2.00x 1.60-2.50x ") && report.line("fc").contains(" 1.25x "),
        "{}",
        report.stdout
    );
    let (_, buckets) = report.stdout.split_once("Ranges of sizes").unwrap();
    let buckets = squeezed(buckets);
    assert!(
        buckets.contains("m=1 1.00 µs 4.00x 2.00-5.00x 1..64x64x64 f32 fc m=2..64 10.0 µs 1.00x")
    );

    let names = ["speedup", "speedup_low", "speedup_high", "misaligned_speedup"];
    let summary = names.map(|name| thousandths(&sandbox, &[], "summary", name)[0]);
    assert_eq!(summary, [2000, 1600, 2500, 1250].map(Some));
    assert_eq!(thousandths(&sandbox, &[], "buckets", "speedup_high"), [Some(5000), None]);
}

#[test]
fn a_listing_has_the_speed_ups_also_after_a_merge() {
    let sandbox = with_buckets("m");
    sandbox.run("merge tilewright.db --db merged.db");
    assert!(sandbox.run("list problems --db merged.db").line("fc").ends_with("10.0 µs 2.00x"));
    let row = sandbox.run("list problems --json --db merged.db").json().remove(0);
    let names = ["raced", "speedup", "speedup_low", "speedup_high", "misaligned_speedup"];
    assert_eq!(json!(names.map(|name| &row[name])), json!([true, 2.0, 1.6, 2.5, 1.25]));
    let first = json!({"dimension": "m", "first": 1, "last": 1, "seconds": 1e-6,
                       "speedup": 4.0, "speedup_low": 2.0, "speedup_high": 5.0});
    assert_eq!((&row["buckets"][0], &row["buckets"][1]["last"]), (&first, &json!(64)));
}

#[test]
fn the_page_shows_buckets_as_text() {
    let sandbox = with_buckets("<i>");
    sandbox.run("report --html page.html");
    let page = sandbox.read("page.html");
    assert!(page.contains("&#60;i&#62;=2..64</td>") && page.contains(">2.00-5.00x<"), "{page}");
}

#[test]
fn an_unraced_winner_has_no_speed_up_anywhere() {
    let sandbox = with(&[(1, 1.0), (2, 0.5)], &unraced(2, 0.5));
    let report = sandbox.run("report --knobs --progress --html page.html");
    assert!(report.line("fc").contains("not raced") && report.line("No race").contains("of fc."));
    assert!(report.line("The winner was not raced").contains("may look too good"));
    let (page, listing) = (sandbox.read("page.html"), sandbox.run("list problems"));
    assert!(page.contains("no speed-up to plot") && listing.line("fc").ends_with("not raced"));
    for text in [report.stdout, page, listing.stdout] {
        assert!(!text.contains("2.00x"), "{text}");
    }
    let row = sandbox.run("list problems --json").json().remove(0);
    assert_eq!(json!([row["raced"], row["speedup"]]), json!([false, null]));
    assert_eq!(thousandths(&sandbox, &[], "summary", "default_seconds"), [None]);
    assert_eq!(thousandths(&sandbox, &[], "progress", "speedup"), [None, None]);
}

#[test]
fn the_curve_ends_at_the_speed_up_of_the_summary() {
    // The winner's own trial was unlucky, and then lucky.
    for own_ratio in [0.9, 0.3] {
        let sandbox = with(&[(1, 1.0), (2, own_ratio), (3, 0.95)], &raced(2, 0.5));
        assert_eq!(thousandths(&sandbox, &[], "summary", "speedup"), [Some(2000)]);
        assert_eq!(thousandths(&sandbox, &[], "progress", "speedup"), [1000, 2000, 2000].map(Some));

        // A run that only kept the winner gained nothing.
        store(&sandbox, DB, &[(4, 0.9), (5, 0.7)], &raced(2, 0.625));
        assert_eq!(thousandths(&sandbox, &[2], "progress", "speedup"), [Some(1600); 2]);
    }
}

#[test]
fn chained_ratios_keep_their_distance_from_the_champion() {
    // Lucky promotions took the champion to 0.5, but its race gave 0.8. The last trial took 1.5
    // times as long as the champion.
    let trials = [(1, 1.0), (2, 0.8), (3, 0.64), (4, 0.5), (5, 0.75)];
    let expected = "tile_m 4* 100%, 2 ≈100%, 3 ≈100%, 1 80%?, 5 67%?";
    let sandbox = with(&trials, &raced_without_interval(4, 0.8));
    assert_eq!(sandbox.run("report --knobs").line("tile_m"), expected);

    // A run that was cut short is corrected once a later one has raced its winner.
    let sandbox = with(&trials, &unraced(4, 0.5));
    store(&sandbox, DB, &[], &raced(4, 0.8));
    assert_eq!(sandbox.run("report --knobs").line("tile_m"), expected);

    // Among anchored ratios, a lucky one says nothing of the others.
    let sandbox = with(&[(1, 1.0), (4, 0.5), (5, 0.9)], &raced(4, 0.8));
    assert_eq!(sandbox.run("report --knobs").line("tile_m"), "tile_m 4* 100%, 5 89%?, 1 80%?");
}

#[test]
fn a_winner_with_variants_scores_with_the_values_of_its_largest_sizes() {
    let mut varied = config(2);
    varied.variants.push(Variant::new(1, Overrides::between(&config(2), &config(1))));
    let Winner { config, code_hash, .. } = winner(&key(), varied, 0.0);
    let sandbox = with(&[(2, 0.625), (3, 0.55)], &Winner { config, code_hash, ..raced(2, 0.5) });
    assert_eq!(sandbox.run("report --knobs").line("tile_m"), "tile_m 2* 100%, 3 91%?");
}

#[test]
fn an_unraced_ratio_gives_no_verdict() {
    let sandbox = against(&unraced(1, 0.5), &raced(2, 0.9));
    assert_eq!(verdict(&sandbox, 0), "not raced");
    assert!(sandbox.run("report --against old").stderr.ends_with("no verdict on fc\n"));
    assert_eq!(verdict(&against(&raced(1, 0.5), &unraced(2, 0.9)), 0), "not raced");
    assert!(verdict(&against(&unraced(2, 0.5), &raced(2, 0.9)), 0).ends_with("same code"));
}

#[test]
fn a_ratio_without_an_interval_is_not_taken_for_exact() {
    let sandbox = against(&raced_without_interval(1, 0.5), &raced(2, 0.54));
    assert_eq!(verdict(&sandbox, 0), "within noise +8.0% -7.7% to +8.4% speed-up 1.852x 2.000x");
}

/// A winner against another reference, on a machine that takes `drift` times as long for anything.
fn drifted(winner: Winner, drift: f64) -> Winner {
    let timing =
        Timing { seconds: drift * winner.timing.seconds, reference_hash: 1, ..winner.timing };
    Winner { timing, read_seconds: Some(drift * 2e-6), ..winner }
}

#[test]
fn shares_of_the_limit_cancel_the_drift_between_two_references() {
    let sandbox = against(&raced(1, 0.5), &drifted(raced(2, 0.5), 2.0));
    assert_eq!(verdict(&sandbox, 0), "within noise +0.0% -11.4% to +12.8% of limit 40.0% 40.0%");
    let sandbox = against(&raced(1, 0.5), &drifted(raced(2, 1.0), 0.5));
    assert_eq!(verdict(&sandbox, 1), "slower +100.0% -11.4% to +12.8% of limit 20.0% 40.0%");
}

#[test]
fn shares_of_different_limits_are_not_compared() {
    let other_isa = against(&raced(1, 0.5), &drifted(raced(2, 1.0), 0.5));
    edit(&other_isa, "old", "UPDATE cases SET isa = iif(isa = 'avx2', 'avx512', 'avx2')");
    assert!(verdict(&other_isa, 0).ends_with(" time 5.00 µs 5.00 µs"));

    let mut halves = config(2);
    halves.parts_m = 2;
    let Winner { config, code_hash, .. } = winner(&key(), halves, 0.0);
    let parallel = Winner { config, code_hash, ..drifted(raced(2, 1.0), 0.5) };
    let other_parts = against(&raced(1, 0.5), &parallel);
    [DB, "old"].iter().for_each(|it| edit(&other_parts, it, "UPDATE cases SET threads = 2"));
    assert!(verdict(&other_parts, 0).ends_with(" time 5.00 µs 5.00 µs"));
}

#[test]
fn a_winner_that_was_the_default_is_not_passed_off_as_todays() {
    assert!(!with(&[], &raced(2, 0.5)).run("report").stdout.contains("former"));
    let mut former = Winner { ratio_interval: Some((1.0, 1.0)), ..raced(2, 1.0) };
    former.timing.reference_hash = former.code_hash;
    let sandbox = with(&[], &former);
    let row = sandbox.run("report").line("fc");
    assert!(
        row.starts_with("fc 10.0 µs 1.00x 100% ") && row.contains(" 0 former default "),
        "{row}"
    );
    assert!(sandbox.run("list problems").line("fc").ends_with("1.00x over a former default"));
    assert_eq!(sandbox.run("list problems --json").json()[0]["former_default"], true);
}

#[test]
fn a_fresh_winner_is_over_todays_default() {
    let sandbox = Sandbox::new();
    for options in ["", "--threads 2", "--cache cold", "--target avx2"] {
        sandbox.run(&format!("tune 96x96x32 --trials 2 {options}"));
    }
    for row in sandbox.run("list problems --json").json() {
        assert!(row["speedup"].is_f64() && row["former_default"] == false, "{row}");
    }
}
