//! `space`, and the options `--space` and `--set`.

use std::collections::HashSet;

use serde_json::json;
use tilewright_kernels::{Config, Isa, Knob, Problem, validate};

use crate::support::Sandbox;

#[test]
fn samples_are_legal_distinct_seeded_and_keep_to_the_settings() {
    let sandbox = Sandbox::new();
    let sample = |seed| {
        let options = "--target avx2 --set tile_m=3,5 --set remainder_n=pad --sample 30 --json";
        sandbox.run(&format!("space 19x17x17 {options} --seed {seed}")).stdout
    };
    let configs: HashSet<Config> = sample(1).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(configs.len(), 30);
    for config in configs {
        assert!(validate(&Problem::new(19, 17, 17), &config, Isa::Avx2).is_ok(), "{config}");
        assert!([3, 5].contains(&config.tile_m) && config.remainder_n.to_string() == "pad");
    }
    assert_eq!(sample(1), sample(1));
    assert_ne!(sample(1), sample(2));
}

#[test]
fn presets_grow_and_a_printed_one_reads_back() {
    let sandbox = Sandbox::new();
    let describe = |space: &str| {
        sandbox
            .run(&format!("space 500x500x500 --target avx2 --json --space {space}"))
            .json()
            .remove(0)
    };
    let spaces = ["quick", "default", "wide"].map(describe);
    let sizes = spaces.each_ref().map(|space| space["size"].as_f64().unwrap());
    assert!(sizes[0] < sizes[1] && sizes[1] < sizes[2], "{sizes:?}");

    let text = sandbox.run("space --print quick").stdout;
    sandbox.write("mine.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(describe("mine.toml"), spaces[0]);
}

#[test]
fn a_small_space_is_counted_and_a_sample_ends_with_it() {
    let sandbox = Sandbox::new();
    let pinned: String = Knob::all().map(|knob| format!("{knob} = {{ only = [] }}\n")).collect();
    sandbox.write("one.toml", format!("version = 1\n[knobs]\n{pinned}"));
    let command = "space 240x256x256 --target avx2 --space one.toml --set unroll_k=1,2,4";
    let table = sandbox.run(command);
    assert!(table.line("unroll_k").ends_with(" 1 2 4"));
    assert_eq!(table.line("legal"), "legal configs: 3");

    let sample = sandbox.run(&format!("{command} --sample 5 --json"));
    let unrolls: HashSet<_> = sample.json().into_iter().map(|c| c["unroll_k"].clone()).collect();
    assert_eq!(unrolls, [json!(1), json!(2), json!(4)].into());
    assert!(sample.stderr.contains("ends after 3 configs"));
}

#[test]
fn bad_spaces_and_settings_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.toml", "version = 1\n[knobs]\nunrol_k = [1]\n");
    for (options, cause) in [
        ("--set tilem=4", "did you mean tile_m?"),
        ("--set tile_m", "expected KNOB=VALUE"),
        ("--set tile_m=-4", "whole number"),
        ("--set pack_a=all", "none, panel, block, whole"),
        ("--set tile_m=14 --set tile_n=64", "mm_512x512x512: the space is empty"),
        ("--set tile_m=4,0", "no legal config has tile_m=0"),
        ("--space quik", "did you mean quick?"),
        ("--space missing.toml", "missing.toml"),
        ("--space bad.toml", "bad.toml, line 3: unknown knob"),
    ] {
        sandbox.refuses(&format!("space 512x512x512 --target avx2 {options}"), cause);
    }
}
