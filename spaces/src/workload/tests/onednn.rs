//! oneDNN's verbose logs.

use super::*;

const PLAIN: &str = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0";

pub const SAMPLE: &str = include_str!("samples/onednn.log");

fn record(tensors: &str, attributes: &str, sizes: &str) -> String {
    format!("onednn_verbose,v1,primitive,exec,cpu,matmul,x,undef,{tensors},{attributes},,{sizes},1")
}

#[test]
fn only_finished_calls_on_the_cpu_count() {
    let (problems, warnings) = read(SAMPLE).unwrap();
    assert_eq!(problems, ["2: 5x9x7 f32 trans_a ldb=12", "1: 2x10x72 f32 trans_b const_b bias"]);
    let expected = [
        "w, line 6: skipped softmax (once)",
        "w, line 8: skipped matmul on the gpu:0 (once)",
        "w, line 9: skipped a record that is cut off or garbled (once)",
    ];
    assert_eq!(warnings, expected);
}

#[test]
fn the_template_places_the_fields() {
    let names = "operation,engine,primitive,problem_desc,memory_descriptors,exec_time";
    let log = format!(
        "onednn_verbose,info,prim_template:{names}\nonednn_verbose,exec,cpu,matmul,2x3:3x4,{PLAIN},1"
    );
    assert_eq!(problems(&log), ["1: 2x4x3 f32"]);
}

#[test]
fn version_2_has_other_descriptors() {
    let tensors = "src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0";
    let log = format!("dnnl_verbose,exec,cpu,matmul,gemm:jit,undef,{tensors},,,2x3:3x4:2x4,0.1");
    assert_eq!(problems(&log), ["1: 2x4x3 f32 trans_b"]);
}

#[test]
fn the_blas_interface_has_leading_dimensions_among_its_attributes() {
    let log =
        record(PLAIN, "lda:9 ldb:11 attr-post-ops:sum:1 ", "2x3:3x4").replace("matmul", "gemm_api");
    assert_eq!(problems(&log), ["1: 2x4x3 f32 lda=9 ldb=11 accumulate"]);
}

#[test]
fn heads_that_share_their_rows_keep_their_strides() {
    let tensors = "src:f32::blocked:acbd::f0 wei:f32::blocked:adbc::f0 dst:f32::blocked:abcd::f0";
    let expected = "2: 3x5x6x4 f32 trans_b lda=12 ldb=12 stride_a=4 stride_b=4";
    assert_eq!(problems(&record(tensors, "", "2x3x5x4:2x3x4x6")), [expected]);
}

#[test]
fn post_ops_become_an_epilogue_or_are_named() {
    let with = |post_ops| read(record(PLAIN, post_ops, "2x3:3x4")).unwrap();
    let known = with("attr-post-ops:sum+binary_mul:f32:2+binary_add:f32:3+eltwise_clip:0:6");
    assert_eq!(known, (vec!["1: 2x4x3 f32 accumulate scale_n+add+clamp(0:6)".into()], vec![]));
    let gated = with("attr-post-ops:eltwise_swish:1+binary_mul:f32:3+eltwise_gelu_tanh");
    assert_eq!(gated, (vec!["1: 2x4x3 f32 silu+mul+gelu_tanh".into()], vec![]));
    let (problems, warnings) = with("attr-post-ops:eltwise_swish:1.702");
    assert_eq!(problems, ["1: 2x4x3 f32"]);
    assert_eq!(warnings, ["w, line 1: left out the post-op eltwise_swish:1.702 (once)"]);
    let (problems, warnings) = with("attr-post-ops:eltwise_relu:0.1+eltwise_gelu_erf");
    assert_eq!(problems, ["1: 2x4x3 f32 gelu"]);
    assert_eq!(warnings, ["w, line 1: left out the post-op eltwise_relu:0.1 (once)"]);
}

#[test]
fn types_follow_the_descriptors() {
    let typed = |[a, b, c]: [&str; 3], attributes| {
        let tensors =
            format!("src:{a}::blocked:ab::f0 wei:{b}::blocked:ab::f0 dst:{c}::blocked:ab::f0");
        record(&tensors, attributes, "2x3:3x4")
    };
    let summary = |types, attributes| problems(&typed(types, attributes)).remove(0);
    assert_eq!(summary(["u8", "s8", "s32"], ""), "1: 2x4x3 u8 b_dtype=i8");
    assert_eq!(summary(["s8", "s8", "f32"], "attr-scales:wei:2"), "1: 2x4x3 i8 dequant");
    assert_eq!(summary(["s8", "s8", "s8"], ""), "1: 2x4x3 i8 dequant+requant");
    let narrow = summary(["f32", "s8", "f32"], "attr-scales:wei:2:f32");
    assert_eq!(narrow, "1: 2x4x3 f32 b_dtype=i8 b_scale=runtime");
    let (_, warnings) = read([typed(["bf16"; 3], ""), typed(["f32"; 3], "")].join("\n")).unwrap();
    assert!(warnings[0].contains("skipped a product of which dtype bf16"), "{warnings:?}");
}
