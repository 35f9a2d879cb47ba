//! Each format through the one entry that tells them apart.

mod benchdnn;
mod benchdnn_options;
mod built_in;
mod convolution_log;
mod convolution_table;
mod damage;
mod mkl;
mod mlir;
mod mlir_contractions;
mod mlir_convolutions;
mod mlir_dataflow;
mod mlir_epilogues;
mod mlir_text;
mod onednn;
mod onednn_attributes;
mod other_tables;

use super::*;

/// Each problem as `weight: summary`, and each warning.
fn read(text: impl AsRef<[u8]>) -> Result<(Vec<String>, Vec<String>), WorkloadError> {
    let mut warnings = Vec::new();
    let mut warn = |warning: Warning| warnings.push(warning.to_string());
    let workload = Workload::new(format::read(text.as_ref(), &Place::whole("w"), &mut warn)?);
    let line = |item: &Item| format!("{}: {}", item.weight, item.problem);
    Ok((workload.items().iter().map(line).collect(), warnings))
}

fn problems(text: &str) -> Vec<String> {
    let (problems, warnings) = read(text).unwrap();
    assert_eq!(warnings, [""; 0]);
    problems
}

fn refusal(text: &str) -> String {
    read(text).unwrap_err().to_string()
}

#[test]
fn equal_problems_keep_their_names_but_count_once() {
    let item = |label| Item::new(label, Problem::new(2, 3, 4));
    let workload = Workload::new(vec![item("query"), item("key"), item("query")]);
    let weights: Vec<_> = workload.items().iter().map(|i| (&*i.name, i.weight)).collect();
    assert_eq!(weights, [("query", 2.0), ("key", 1.0)]);
    assert_eq!(workload.distinct(), [Item { weight: 3.0, ..item("query") }]);
}

#[test]
fn a_table_that_mentions_another_format_is_still_a_table() {
    let text = "# From an MKL_VERBOSE log (see the module list)\nmodule 3\nm,n,k\n2,3,4\n";
    assert_eq!(problems(text), ["1: 2x3x4 f32"]);
}
