//! Convolutions in oneDNN's verbose logs.

use super::*;

/// Written by oneDNN 3.13.
pub const SAMPLE: &str = include_str!("samples/onednn-convolutions.log");

const SIZES: &str = "mb2_ic4oc6_ih8oh6kh3sh1dh0ph0_iw9ow7kw3sw1dw0pw0";
const PLAIN: &str = "1: conv 2x4x8x9 filters=6 kernel=3";

fn record([from, to]: [&str; 2], post_ops: &str, sizes: &str) -> String {
    let attributes = if post_ops.is_empty() { "" } else { "attr-post-ops:" };
    format!(
        "onednn_verbose,v1,primitive,exec,cpu,convolution,jit,forward_training,\
         src:f32::blocked:{from}::f0 wei:f32::blocked:abcd::f0 bia:undef::undef::: \
         dst:f32::blocked:{to}::f0,{attributes}{post_ops},alg:convolution_direct,{sizes},0.1\n"
    )
}

#[test]
fn a_real_log_gives_the_problems_that_were_run() {
    let (problems, warnings) = read(SAMPLE).unwrap();
    let expected = [
        "2: conv 2x16x20x17 filters=24 kernel=3x2 stride=2x1 dilation=1x2 pad=1x0x2x3 groups=2 \
         bias+add+relu",
        "1: conv 3x16x12x12 filters=32 kernel=3 pad=1 layout=nchw bias+add_t+gelu",
        "1: conv 32x1x50 filters=32 kernel=1x5 pad=0x2 groups=32 scale_n+bias+silu+mul",
        "2: conv 3x32x32 filters=16 kernel=7 stride=2 pad=3 layout=nchw",
    ];
    assert_eq!(problems, expected);
    let remark = "w, line 7: left out a convolution's blocked layout, and read it as nchw (once)";
    assert_eq!(warnings, [remark]);
}

#[test]
fn version_2_has_a_bounded_relu() {
    let log = format!(
        "dnnl_verbose,exec,cpu,convolution,jit:avx2,forward_inference,src_f32::blocked:aBcd8b:f0 \
         wei_f32::blocked:ABcd8b8a:f0 bia_f32::blocked:a:f0 dst_f32::blocked:aBcd8b:f0,\
         attr-post-ops:eltwise_bounded_relu:6 ,alg:convolution_direct,{SIZES},0.1"
    );
    let (problems, warnings) = read(log).unwrap();
    assert_eq!(problems, [format!("{PLAIN} bias+clamp(0:6)")]);
    assert!(warnings[0].contains("read it as nhwc"));
}

#[test]
fn one_dimension_is_one_row() {
    let sizes = "mb1_ic4oc6_iw9ow7kw3sw1dw0pw0";
    let expected = "1: conv 4x1x9 filters=6 kernel=1x3";
    assert_eq!(problems(&record(["acb"; 2], "", sizes)), [expected]);
    let planar = record(["abc"; 2], "binary_add:f32:6:abc", sizes);
    assert_eq!(problems(&planar), [format!("{expected} layout=nchw add_t")]);
}

#[test]
fn a_single_channel_is_in_either_layout() {
    let log = record(["abcd", "acdb"], "", &SIZES.replace("ic4", "ic1"));
    assert_eq!(problems(&log), ["1: conv 2x1x8x9 filters=6 kernel=3"]);
}

#[test]
fn an_operand_keeps_its_own_layout() {
    let with = |tag, post_ops| read(record([tag; 2], post_ops, SIZES)).unwrap();
    let (found, _) = with("acdb", "binary_add:f32:15:abcd+eltwise_relu+sum+binary_mul:f32:12:abcd");
    assert_eq!(found, [format!("{PLAIN} add_t+relu+add+scale_m")]);
    for post_op in ["binary_mul:f32:15:abcd", "binary_add:f32:0", "binary_add:s8:2", "sum:2"] {
        let (found, warnings) = with("abcd", post_op);
        assert_eq!(found, [format!("{PLAIN} layout=nchw")]);
        assert!(warnings[0].contains("left out the post-op"), "{post_op}");
    }
}

#[test]
fn an_operand_that_no_step_broadcasts_makes_each_image_a_call() {
    let with = |post_op| problems(&record(["acdb"; 2], post_op, SIZES)).remove(0);
    assert_eq!(with("binary_add:f32:14:acdb"), "2: conv 4x8x9 filters=6 kernel=3 add");
    assert_eq!(with("binary_mul:f32:3:abcd"), "2: conv 4x8x9 filters=6 kernel=3 scale_n");
}

#[test]
fn what_cannot_be_expressed_is_skipped_with_its_reason() {
    let plain = record(["acdb"; 2], "", SIZES);
    for (old, new, reason) in [
        ("forward_training", "backward_data", "convolution backward_data"),
        (",convolution,", ",deconvolution,", "deconvolution"),
        ("_ih8", "_id4od4kd1sd1dd0pd0_ih8", "a 3-D convolution"),
        ("src:f32", "src:u8", "a convolution of u8"),
        (
            "dst:f32::blocked:acdb",
            "dst:f32::blocked:abcd",
            "a convolution from the layout acdb to abcd",
        ),
        ("acdb::f0 wei", "acdb:999x1x99x9:f0 wei", "a convolution of images with gaps"),
        ("ph0", "ph-1", "a convolution with a negative size or padding"),
        ("oh6", "oh4", "a convolution with a negative size or padding"),
        ("mb2_", "", "a record that is cut off or garbled"),
    ] {
        let (found, warnings) = read(plain.clone() + &plain.replace(old, new)).unwrap();
        assert_eq!(found, [PLAIN]);
        assert_eq!(warnings, [format!("w, line 2: skipped {reason} (once)")]);
    }
}
