//! benchdnn's options, line continuations and included files.

use std::fs;

use super::*;

pub const SAMPLE: &str = include_str!("samples/benchdnn-options.txt");

#[test]
fn each_combination_of_the_options_is_a_problem() {
    let expected = [
        "1: 10x30x20 f32 trans_b",
        "1: 10x30x20 f32 trans_b accumulate relu",
        "1: 10x30x20 u8 b_dtype=i8 trans_b dequant",
        "1: 10x30x20 u8 b_dtype=i8 trans_b dequant+scale_m",
        "1: 2x3x5x4 f32 lda=8 stride_a=30 bias+add_t",
        "1: 7x9x8 f32 trans_b const_b",
        "1: conv 7x3x8x8 filters=4 kernel=3 layout=nchw bias+relu",
    ];
    assert_eq!(problems(SAMPLE), expected);
}

#[test]
fn a_backslash_joins_words_as_in_benchdnn() {
    for text in ["--dt=f32,\\\n   f64 2x3:3x4", "--dt=f32, \\\n # a note\n f64 \\\n2x3:\\\n3x4"] {
        assert_eq!(problems(text), ["1: 2x4x3 f32", "1: 2x4x3 f64"], "{text}");
    }
}

#[test]
fn older_files_and_whole_commands_read() {
    assert_eq!(problems("--cfg=u8s8s32 mb2m10n20k30_n\"one*3\""), ["3: 2x10x20x30 u8 b_dtype=i8"]);
    let commands = "./benchdnn --matmul --dt=f64 2x3:3x4\n./benchdnn --matmul 2x3:3x4";
    assert_eq!(problems(commands), ["1: 2x4x3 f64", "1: 2x4x3 f32"]);
}

#[test]
fn what_cannot_be_tuned_is_skipped_with_its_option() {
    let text = "2x3:3x4\n--dir=BWD_D ic3oc4\n--reset --grouped=0:2:1+1 2x3:2x3x4\n--reset --pool ic3ih8kh2";
    let expected = [
        "w, line 2: skipped a problem of the direction BWD_D (once)",
        "w, line 3: skipped a problem with the option --grouped (once)",
        "w, line 4: skipped a problem of the driver --pool (once)",
    ];
    assert_eq!(read(text).unwrap().1, expected);
    let list = ["f32"; 101].join(",");
    let vast = format!("--dt={list} --stag={list} --wtag={list} 2x3:3x4");
    assert!(refusal(&vast).contains("at most 1000000 problems"));
}

#[test]
fn what_is_handled_for_each_problem_must_be_short() {
    let long = "a".repeat(1025);
    for word in [format!("--dt={long}"), format!("--{long}"), format!("2x3:3x4n{long}")] {
        let message = refusal(&format!("2x3:3x4\n{word}"));
        assert!(message.starts_with("w, line 2: expected a value of at most 1 KiB"), "{message}");
    }
}

#[test]
fn included_files_are_found_beside_their_includer_and_share_its_options() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sets")).unwrap();
    let files = [
        ("all", "--dt=f64 --batch=sets/both\n5x6:6x7"),
        ("sets/both", "--batch=shapes --wtag=ba --batch=shapes"),
        ("sets/shapes", "2x3:3x4"),
        ("missing", "\n--batch=nowhere"),
        ("circle", "--batch=circle"),
        ("broken", "--batch=missing"),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let read = |name| Workload::read([folder.path().join(name)], |it| panic!("{it}"));
    let problems =
        Vec::from_iter(read("all").unwrap().items().iter().map(|it| it.problem.to_string()));
    assert_eq!(problems, ["2x4x3 f64", "2x4x3 f64 trans_b", "5x7x6 f64 trans_b"]);
    let error = |name| read(name).unwrap_err().to_string();
    assert!(error("broken").contains("missing, line 2: cannot find the file \"nowhere\""));
    assert!(error("circle").contains("does one include itself?"));
}
