//! `--against`: the verdicts, and the figures that are shown for them.

use super::{
    model::{Run, model},
    searched, tuned,
};
use crate::support::{Outcome, Sandbox, records::edit, squeezed};

#[test]
fn a_difference_is_real_only_beyond_the_noise() {
    let sandbox = Sandbox::new();
    for (database, tile_m, ratio) in
        [("old", 1, 0.5), ("near", 2, 0.53), ("slow", 2, 0.6), ("same", 1, 0.9)]
    {
        searched(&sandbox, database, &[(tile_m, ratio)]);
    }
    let verdict = |arguments: &str, status| {
        let stdout =
            Outcome::of(&mut sandbox.command(&format!("report {arguments}")), status).stdout;
        let row = stdout.lines().rfind(|line| line.starts_with("mm_")).unwrap();
        let words = row.split_whitespace().skip(1).take_while(|&word| word != "100%");
        Vec::from_iter(words).join(" ")
    };
    // Two intervals of 3% each way make 4.2%, and ratios vary by 3% more.
    assert_eq!(
        verdict("--db near --against old --fail-slower 0", 0),
        "within noise +6.0% -6.8% to +7.2% speed-up 1.887x 2.000x"
    );
    let slower = "slower +20.0% -6.8% to +7.2% speed-up 1.667x 2.000x";
    assert_eq!(verdict("--db slow --against old --fail-slower 5", 1), slower);
    assert_eq!(verdict("--db slow --against old --fail-slower 25", 0), slower);
    assert_eq!(
        verdict("--db old --against slow --fail-slower 0", 0),
        "faster -16.7% -6.8% to +7.2% speed-up 2.000x 1.667x"
    );
    assert_eq!(verdict("--db same --against old", 0), "within noise +0.0% same code");
    searched(&sandbox, "old", &[(2, 0.25)]);
    assert_eq!(
        verdict("--db old --run 2 --against-run 1", 0),
        "faster -50.0% -6.8% to +7.2% speed-up 4.000x 2.000x"
    );
}

#[test]
fn a_comparison_passes_over_nothing_in_silence() {
    let sandbox = tuned();
    std::fs::copy(sandbox.path("tilewright.db"), sandbox.path("old")).unwrap();
    searched(&sandbox, "old", &[(1, 0.5)]);
    // Another instruction set, which must not be held against the old winner that has its partner.
    edit(&sandbox, "tilewright.db", "UPDATE cases SET threads = 1, isa = 'neon' WHERE threads = 2");
    let compare = "report --against old --fail-slower 5";
    let outcome = sandbox.run(compare);
    assert!(outcome.stdout.contains("1 not compared") && outcome.stdout.contains("2 within noise"));
    assert_eq!(outcome.stderr, "warning: only the other side has mm_50x50x50\n");

    edit(&sandbox, "tilewright.db", "DELETE FROM winners WHERE seconds < 1e-4");
    assert!(
        Outcome::of(&mut sandbox.command(compare), 1).stderr.ends_with("without a winner: small\n")
    );
    sandbox.fails("report --db old --run 1 --against-run 1", 1, "nothing to compare");
    sandbox.refuses("report --against old --against-run 9", "there is no run 9 in old");
    sandbox.refuses("report --against-machine pdp-11", r#"no machine like "pdp-11"; it has "#);
}

#[test]
fn the_regression_that_costs_most_is_named_first_and_vague_verdicts_are_told() {
    let sandbox = Sandbox::new();
    let [new, old] = ["tilewright.db", "old.db"].map(|database| Run::new(&sandbox, database));
    for (name, problem, micros, ratio, spread) in [
        ("large", "9x9x9 f32", 100.0, 0.45, 0.01),
        ("small", "8x8x8 f32", 50.0, 0.25, 0.01),
        ("brief", "7x7x7 f32", 10.0, 0.25, 0.4),
    ] {
        let mut winner = Run::winner(problem, 100.0, micros);
        new.claim(name, problem, &winner);
        (winner.code_hash, winner.timing.ratio) = (1, ratio);
        winner.ratio_interval = Some((ratio - spread / 2.0, ratio + 2.0 * spread));
        old.claim(name, problem, &winner);
    }
    let outcome = sandbox.run("report --against old.db");
    assert!(outcome.line("Against").ends_with("Slower: small (+100.0%), large (+11.1%)."));
    assert!(outcome.line("The noise would hide").contains("twice the time for brief."));
}

#[test]
fn a_change_at_the_edge_of_the_noise_gets_the_digits_that_decide() {
    let sandbox = Sandbox::new();
    searched(&sandbox, "old", &[(1, 0.5)]);
    searched(&sandbox, "tilewright.db", &[(2, 0.5 / 1.0727)]);
    let report = sandbox.run("report --against old").stdout;
    let words = squeezed(&report);
    assert!(words.contains(" faster -6.78% -6.75% to +7.24% "), "{report}");
}

#[test]
fn slower_problems_are_named_and_first_and_so_is_the_other_run() {
    let sandbox = model();
    let outcome = sandbox.run("report --against old.db");
    let (_, table) = outcome.stdout.split_once("Comparison on").unwrap();
    let starts = table.lines().skip(2).take(4).map(|line| line.split_whitespace().take(2));
    let starts = Vec::from_iter(starts.map(|words| Vec::from_iter(words).join(" ")));
    assert_eq!(starts, ["name verdict", "q4 slower", "solver faster", "ffn within"]);
    let line = outcome.line("Against run 1 of old.db (20");
    assert!(line.ends_with("Slower: q4 (+25.0%)."), "{line}");
    // 12.8 µs lost and 20 µs gained, of 787.2 µs.
    assert_eq!(
        outcome.line("These"),
        "These changes come to -0.9% of the weighted time. Faster: solver (-20.0%)."
    );
    assert!(!table.contains("their run") && !table.contains("their machine"));

    searched(&sandbox, "old.db", &[(1, 0.5)]);
    searched(&sandbox, "tilewright.db", &[(1, 0.5)]);
    let outcome = sandbox.run("report --against old.db");
    assert!(
        outcome.stdout.contains("Against runs 1, 2 of old.db (up to 20")
            && outcome.stdout.contains("their run")
    );
}
