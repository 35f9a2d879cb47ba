//! Help with typing: completions, and suggestions for a mistyped name.

use crate::support::{Outcome, Sandbox};

#[test]
fn bash_completes_commands_options_and_values() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash").stdout);
    let complete = |words: &str| {
        let script = r#"source ./script; COMP_WORDS=(tilewright "$@") COMP_CWORD=$#
            _tilewright tilewright "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
        let mut bash = sandbox.tool("bash", "-c");
        Outcome::of(bash.args([script, "bash"]).args(words.split(' ')), 0).stdout
    };
    assert_eq!(complete("w"), "workload\n");
    assert_eq!(complete("tune ber"), "bert-base\n");
    assert_eq!(complete("export --target neon-"), "neon-dotprod\n");
    assert_eq!(complete("tune --set hoi"), "hoist=\n");
    assert_eq!(complete("tune --bu"), "--budget\n");
    assert_eq!(complete("tune --strategy an"), "annealing\n");
}

#[test]
fn a_mistyped_name_suggests_the_right_one() {
    let sandbox = Sandbox::new();
    sandbox.write("type.csv", "m,n,k,b_dtype\n8,8,8,bf61");
    sandbox.write("step.csv", "m,n,k,epilogue\n8,8,8,bias+rleu");
    for (arguments, suggestion) in [
        ("tnue 8x8x8", "'tune'"),
        ("tune 8x8x8 --buget 1m", "'--budget'"),
        ("tune 8x8x8 --strategy anealing", "similar value exists: 'annealing'"),
        ("list machnes", "similar value exists: 'machines'"),
        ("query bert_base", "mean the built-in workload bert-base?"),
        ("query 8x8x8 --target avx-512", "mean avx512?"),
        ("space 8x8x8 --space quik", "mean quick?"),
        ("space 8x8x8 --set tilem=4", "mean tile_m?"),
        ("space 8x8x8 --set pack_a=blokc", "mean block?"),
        ("query 8x8x8 --target avx3", "mean avx2?"),
        ("query type.csv", "mean bf16?"),
        ("query step.csv", "mean relu?"),
    ] {
        sandbox.refuses(arguments, suggestion);
    }
}
