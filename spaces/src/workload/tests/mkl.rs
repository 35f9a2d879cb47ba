//! MKL's verbose logs.

use super::*;

pub const SAMPLE: &str = include_str!("samples/mkl.log");

fn call(text: &str) -> Vec<String> {
    problems(&format!("MKL_VERBOSE {} 1us", text.replace('@', "0x7f")))
}

#[test]
fn column_major_calls_change_places_and_add_up() {
    let (problems, warnings) = read(SAMPLE).unwrap();
    assert_eq!(problems, ["2: 5x6x4 f32 trans_b", "1: 3x7x2 f64 trans_a lda=9 ldb=8 ldc=10"]);
    let cut = "w, line 7: skipped a record that is cut off or garbled (once)";
    assert_eq!(warnings, ["w, line 4: skipped DSCAL (2 times)", cut]);
}

#[test]
fn only_for_blas_calls_do_the_hidden_coefficients_become_arguments() {
    let place = Place::whole("w");
    let mut items = crate::workload::log::read(SAMPLE.as_bytes(), &place, &mut drop).unwrap();
    items.push(Item::new("typed", Problem::new(2, 3, 4)));
    let workload = Workload::new(items).for_blas_calls();
    let problems = Vec::from_iter(workload.items().iter().map(|item| item.problem.to_string()));
    assert_eq!([&problems[0], &problems[2]], ["5x6x4 f32 trans_b alpha=? beta=?", "2x3x4 f32"]);
}

#[test]
fn coefficients_stay_hidden_if_another_source_had_the_problem_first() {
    let mut items = vec![Item::new("", "5x6x4 f32 trans_b".parse().unwrap())];
    items.extend(format::read(SAMPLE.as_bytes(), &Place::whole("w"), &mut drop).unwrap());
    let first = Workload::new(items).for_blas_calls().items()[0].clone();
    assert_eq!(first.weight, 3.0);
    assert_eq!(first.problem.to_string(), "5x6x4 f32 trans_b alpha=? beta=?");
}

#[test]
fn a_vector_is_one_row() {
    assert_eq!(call("SGEMV(T,20,30,@,@,24,@,1,@,@,1)"), ["1: 1x30x20 f32 trans_b ldb=24"]);
    assert_eq!(call("DGEMV(N,20,30,@,@,20,@,3,@,@,1)"), ["1: 1x20x30 f64 trans_a lda=3"]);
}

#[test]
fn the_strides_of_a_batch_change_places_too() {
    let batch = call("SGEMM_BATCH_STRIDED(N,N,2,3,4,@,@,2,0,@,4,50,@,@,2,6,7)");
    assert_eq!(batch, ["1: 7x3x2x4 f32 stride_a=50 stride_b=0"]);
}

#[test]
fn a_log_may_outgrow_a_table_but_not_in_variety() {
    let line = |n| format!("MKL_VERBOSE SGEMM(N,N,1,{n},1,0x1,0x1,1,0x1,1,0x1,0x1,1)\n");
    let chatter = format!("{}\n", "x".repeat(1 << 20)).repeat(17);
    assert_eq!(problems(&[line(2), chatter, line(2)].concat()), ["2: 2x1x1 f32"]);
    let varied: String = (1..=100_001).map(line).collect();
    assert_eq!(
        refusal(&varied),
        "w, line 100001: a workload may have at most 100000 distinct rows or calls"
    );
}

#[test]
fn a_batch_that_shares_b_is_more_rows() {
    assert_eq!(
        call("SGEMM_BATCH_STRIDED(N,N,16,8,32,@,@,16,0,@,32,256,@,@,16,128,4)"),
        ["1: 32x16x32 f32"]
    );
    assert_eq!(call("DGEMV_BATCH_STRIDED(N,5,6,@,@,5,0,@,1,6,@,@,1,5,3)"), ["1: 3x5x6 f64"]);
}

#[test]
fn each_group_of_a_batch_is_a_problem() {
    assert_eq!(call("SGEMM_BATCH(N,N,6,5,7,@,@,6,@,7,@,@,6,1,3)"), ["1: 3x5x6x7 f32"]);
    assert_eq!(call("SGEMV_BATCH(N,5,6,@,@,5,@,1,@,@,1,1,3)"), ["1: 3x1x5x6 f32"]);
    let groups =
        "SGEMM_BATCH({N,T},{N,N},{5,8},{6,9},{7,10},@,@,{5,10},@,{7,10},@,@,{5,8},2,{3,4})";
    assert_eq!(call(groups), ["1: 3x6x5x7 f32", "1: 4x9x8x10 f32 trans_b"]);
    let (problems, warnings) =
        read(format!("MKL_VERBOSE {}", groups.replace('}', ",...}"))).unwrap();
    assert!(
        problems.len() == 2 && warnings[0].contains("the groups of SGEMM_BATCH that the log omits")
    );
}

#[test]
fn packed_weights_integers_and_strided_results_are_products_too() {
    assert_eq!(call("SGEMM_COMPUTE(P,N,6,5,7,@,7,@,7,@,@,6)"), ["1: 5x6x7 f32 const_b"]);
    assert_eq!(call("SGEMV(T,6,5,@,@,6,@,1,@,@,2)"), ["1: 5x1x6 f32 ldc=2"]);
    let (problems, warnings) =
        read("MKL_VERBOSE GEMM_S8U8S32(N,N,C,6,5,7,@,@,6,@,@,7,@,@,@,6,@)").unwrap();
    assert!(problems == ["1: 5x6x7 u8 b_dtype=i8"] && warnings[0].contains("left out the offsets"));
}

#[test]
fn a_call_that_is_skipped_has_its_reason() {
    for (record, reason) in [
        ("SGEMM(N,N,0,6,1,0x1,(nil),5,0x1,1,0x1,(nil),5) 1us", "an empty product"),
        ("SGEMM(N,N,5,6,1,0x1,0x1,5,0x1,1,0x1,0x1,5) 1us GPU0", "SGEMM on a GPU"),
        (
            "SGEMM_BATCH(N,N,0x1,0x1,0x1,0x1,0x1,0x 2.05ms CNR:OFF",
            "SGEMM_BATCH, whose sizes the log lacks",
        ),
        ("SGEMV(T,6,5,0x1,0x1,6,0x1,-1,0x1,0x1,1) 1us", "SGEMV with a reversed vector"),
    ] {
        let (_, warnings) = read(format!("MKL_VERBOSE {record}\n{SAMPLE}")).unwrap();
        assert_eq!(warnings[0], format!("w, line 1: skipped {reason} (once)"));
    }
}
