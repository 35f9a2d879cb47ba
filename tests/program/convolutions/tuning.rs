//! Searches, and the reports on them.

use super::{command, query, run};
use crate::support::{
    Outcome, Sandbox,
    records::{assert_distinct, config, trials},
};

const SMALL: &str = "16x8x8 filters=16 kernel=3 pad=1 bias+relu";
const DEPTHWISE: &str = "8x6x9 filters=8 kernel=3 pad=1 groups=8 nchw";

/// Eight of each window's nine taps lie in the padding.
const MOSTLY_PADDING: &str = "32x8x8 filters=32 kernel=3 dilation=8 pad=8";

#[test]
fn shards_split_convolutions_and_a_run_resumes() {
    let sandbox = Sandbox::new();
    for (options, count) in [("--shard 0/2", 3), ("--shard 1/2", 6), ("", 12)] {
        run(&sandbox, &format!("tune --trials 3 {options}"), &[SMALL, DEPTHWISE]);
        assert_distinct(&trials(&sandbox), count);
    }
    assert!(trials(&sandbox).iter().all(|trial| trial.timing.is_some()));
    run(&sandbox, "query --exact", &[SMALL, DEPTHWISE]);
}

#[test]
fn threads_and_cold_caches_have_their_own_winners() {
    let sandbox = Sandbox::new();
    for options in ["--threads 2", "--cache cold"] {
        assert_ne!(query(&sandbox, options, SMALL)["source"], "exact");
        run(&sandbox, &format!("tune --trials 2 {options}"), &[SMALL]);
        assert_eq!(query(&sandbox, options, SMALL)["source"], "exact");
    }
}

#[test]
fn a_dynamic_batch_has_buckets_and_a_setting_holds_in_all() {
    let (sandbox, dynamic) = (Sandbox::new(), format!("1..6x{SMALL}"));
    let outcome = run(&sandbox, "tune --trials 12 --set winograd=false", &[&dynamic]);
    assert!(["batch=1 ", "batch=2..4", "batch=5..6"].iter().all(|it| outcome.stdout.contains(it)));
    assert!(trials(&sandbox).iter().all(|trial| trial.timing.is_some() && !config(trial).winograd));
}

#[test]
fn a_problem_may_rule_winograd_out() {
    let (sandbox, strict) = (Sandbox::new(), format!("{SMALL} winograd=0"));
    for (problem, values) in [(SMALL, "false true"), (&strict, "false false")] {
        assert!(run(&sandbox, "space", &[problem]).line("winograd").ends_with(values));
    }
    let strided = format!("{SMALL} stride=2");
    let flagged = run(&sandbox, "workload --no-winograd", &[SMALL, &strided]);
    assert_eq!(flagged.stdout, run(&sandbox, "workload", &[&strict, &strided]).stdout);
    let refused = Outcome::of(&mut command(&sandbox, "tune --set winograd=true", &[&strict]), 2);
    assert!(refused.stderr.contains("the problem rules that out"), "{}", refused.stderr);
}

#[test]
fn a_kernel_that_skips_the_padding_is_not_too_fast_to_be_true() {
    let sandbox = Sandbox::new();
    let outcome = run(&sandbox, "tune --trials 3", &[MOSTLY_PADDING]);
    assert!(trials(&sandbox).iter().all(|trial| trial.timing.is_some()));
    assert!(outcome.stderr.contains("may exceed the peak"), "{}", outcome.stderr);
}

#[test]
#[ignore = "needs OpenBLAS"]
fn no_library_is_raced() {
    let sandbox = Sandbox::new();
    let outcome = run(&sandbox, "tune --trials 1 --library libopenblas.so.0", &[SMALL]);
    assert!(outcome.stderr.contains("BLAS has no routine for"), "{}", outcome.stderr);
    assert!(query(&sandbox, "--exact", SMALL).get("library").is_none());
}

#[test]
#[cfg(feature = "report")]
fn a_report_explains_the_limit_and_draws_the_weights() {
    let sandbox = Sandbox::new();
    run(&sandbox, "tune --trials 2 8x8x8", &[SMALL, DEPTHWISE]);
    let files = "--html page.html --csv trials.csv --parquet trials.parquet";
    let report = sandbox.run(&format!("report {files} --against tilewright.db")).stdout;
    assert!(report.contains("16 multiplications for 36") && report.contains("3 within noise"));
    assert!(!sandbox.run("report 8x8x8").stdout.contains("convolution"));
    assert_eq!(sandbox.read("trials.csv").matches(&format!(",conv {SMALL},")).count(), 2);

    let page = sandbox.read("page.html");
    assert!(page.contains(">f32 peak, "));
    assert_eq!(
        page.matches("<figcaption>Multiplying ").count(),
        1,
        "convolutions share the roof of products"
    );
    let captions = page.split("<figcaption>").skip(1).filter_map(|it| it.split('<').next());
    assert_eq!(captions.filter(|it| it.contains("weights (channels x filters")).count(), 2);
}
