//! The operands, scales and post-ops of oneDNN's products, as versions 1 to 3 log them.

use super::*;

/// `tensors` has a type and a tag for the source, the weights and the destination, and then perhaps
/// the bias's descriptor.
fn record(primitive: &str, tensors: &str, attributes: &str, sizes: &str) -> String {
    let names = ["src", "wei", "dst", "bia"].into_iter().zip(tensors.split(' '));
    let tensors =
        names.map(|(name, it)| format!("{name}:{}:f0", it.replacen(':', "::blocked:", 1)));
    let tensors = Vec::from_iter(tensors).join(" ").replace("_mask", ":f0_mask");
    let tensors =
        if tensors.contains("_mask") { tensors.trim_end_matches(":f0") } else { &tensors };
    format!("onednn_verbose,exec,cpu,{primitive},x,undef,{tensors},{attributes},,{sizes},1")
}

/// The problem with its weight, and the warnings.
fn outcome(tensors: &str, attributes: &str, sizes: &str) -> (String, String) {
    let (problems, warnings) = read(record("matmul", tensors, attributes, sizes)).unwrap();
    (problems.concat(), warnings.concat().replace("w, line 1: ", "").replace(" (once)", ";"))
}

#[track_caller]
fn assert_exact(tensors: &str, attributes: &str, sizes: &str, expected: &str) {
    assert_eq!(
        outcome(tensors, attributes, sizes),
        (expected.into(), String::new()),
        "{attributes}"
    );
}

const PLAIN: &str = "f32:ab f32:ab f32:ab";
const BYTES: &str = "u8:ab s8:ab f32:ab";

#[test]
fn a_step_reads_exactly_the_elements_of_its_operand() {
    for (sizes, post_op, expected) in [
        ("12x8:8x24", "add:f32:3:ba", "1: 12x24x8 f32 add_t"),
        ("13x8:8x24", "mul:f32:1", "1: 13x24x8 f32 scale_m"),
        ("14x8:8x1", "add:f32:1", "1: 14x1x8 f32 add"),
        ("12x8:8x24", "mul:f32:0", "1: 12x24x8 f32 alpha=?"),
        ("3x10x8:1x8x24", "add:f32:7:abc", "1: 30x24x8 f32 add"),
        ("3x10x8:1x8x24", "add:f32:6:abc", "3: 10x24x8 f32 add"),
        ("3x10x8:1x8x24", "add:f32:7:acb", "3: 10x24x8 f32 add_t"),
        ("3x10x8:3x8x24", "add:f32:7:acb", "1: 3x10x24x8 f32 add_t"),
        ("3x10x8:3x8x24", "mul:f32:3:abc", "3: 10x24x8 f32 scale_m"),
        ("8x1x64:1x64x32", "add:f32:5:abc", "1: 8x32x64 f32 add"),
        ("2x4x6x8:2x4x8x6", "add:f32:9:abcd", "2: 4x6x6x8 f32 bias"),
    ] {
        let tag = &"abcd"[..=sizes.matches('x').count() / 2];
        assert_exact(
            &PLAIN.replace("ab", tag),
            &format!("attr-post-ops:binary_{post_op}"),
            sizes,
            expected,
        );
    }
    assert_exact(&format!("{PLAIN} f32:ab:_mask0"), "", "14x64:64x1", "1: 14x1x64 f32 bias");
    assert_exact(&format!("{PLAIN} f32:ba:_mask3"), "", "14x64:64x2", "1: 14x2x64 f32 add_t");
}

#[test]
fn an_operand_that_no_step_can_read_is_named_with_the_reason() {
    for (post_op, reason) in [
        ("add:f32:3:ab:40x1", "is transposed or has gaps"),
        ("mul:f32:3:ba", "is transposed or has gaps"),
        ("add:f32:0", "is a scalar"),
        ("add:f32:1", "has one value for each row"),
        ("add:bf16:2", "is of bf16"),
    ] {
        let said =
            format!("left out the post-op binary_{}, whose operand {reason};", &post_op[..3]);
        let found = outcome(PLAIN, &format!("attr-post-ops:binary_{post_op}"), "12x8:8x24");
        assert_eq!(found, ("1: 12x24x8 f32".into(), said));
    }
}

#[test]
fn scales_follow_their_masks() {
    let with = |tensors, attributes, expected| {
        assert_exact(tensors, attributes, "15x64:64x32", &format!("1: 15x32x64 {expected}"))
    };
    with(BYTES, "attr-scales:src0:1:f32+wei:2:f32", "u8 b_dtype=i8 dequant+scale_m");
    with(BYTES, "attr-scales:src0:3:f32:1x64+dst:0:f32", "u8 b_dtype=i8 dequant+scale_m");
    with(
        "u8:ab s8:ab s8:ab",
        "attr-scales:dst:0 attr-zero-points:dst:0",
        "u8 b_dtype=i8 dequant+requant",
    );
    with(PLAIN, "attr-scales:wei:0:f32", "f32 alpha=?");
    with(PLAIN, "attr-scales:wei:2 attr-fpmath:bf16", "f32 scale_n");
    with(PLAIN, "attr-oscale:0:0.125000 attr-post-ops:sum:0.176777", "f32 alpha=0.125 beta=?");
    let [floats, integers] = [format!("{PLAIN} f32:ab:_mask2"), format!("{BYTES} s32:ab:_mask2")];
    with(&floats, "attr-oscale:2", "f32 bias+scale_n");
    with(&integers, "attr-oscale:2", "u8 b_dtype=i8 bias+dequant");

    for (tensors, attributes, said) in [
        (BYTES, "attr-scales:wei:3:f32:16x1", "left out the scales of wei along K;"),
        (BYTES, "attr-scales:dst:0 attr-post-ops:eltwise_gelu_erf", "left out the scales of dst;"),
        (BYTES, "attr-zero-points:src0:0:s32", "left out the zero points of src;"),
        (&integers, "attr-scales:wei:2", "left out the type s32 of a bias, and read it as f32;"),
        (
            &floats,
            "attr-oscale:0:2",
            "left out the output scales of a bias, which must be applied ahead;",
        ),
        (PLAIN, "attr-dropout:ab", "left out the attribute dropout;"),
    ] {
        assert_eq!(outcome(tensors, attributes, "15x64:64x32").1, said);
    }
}

#[test]
fn weights_in_groups_are_read_in_our_storage() {
    let attributes =
        "attr-fpmath:strict:true attr-scales:wei:3:f16:32x1 attr-zero-points:wei:3:u8:32x1";
    let (problem, said) = outcome("f32:ab u4:ba f32:ab", attributes, "12x64:64x24");
    assert_eq!(
        problem,
        "1: 12x24x64 f32 b_dtype=u4 trans_b const_b b_group=32 b_zero scale_dtype=f16"
    );
    assert_eq!(
        said,
        "left out the storage of grouped weights, and read it as that of MatMulNBits;"
    );
}

#[test]
fn activations_may_have_parameters_that_change_nothing() {
    for (post_op, step) in [
        ("gelu_erf:1", " gelu"),
        ("bounded_relu:6", " clamp(0:6)"),
        ("relu:0:1", " relu"),
        ("relu_use_dst_for_bwd", " relu"),
        ("clip:-1", " clamp(-1:0)"),
        ("clip:0:1e+06+eltwise_relu", " clamp(0:1000000)+relu"),
        ("linear:0.25", " alpha=0.25"),
        ("linear:1", ""),
    ] {
        assert_exact(
            PLAIN,
            &format!("attr-post-ops:eltwise_{post_op} "),
            "2x3:3x4",
            &format!("1: 2x4x3 f32{step}"),
        );
    }
    let scaled = outcome(PLAIN, "attr-post-ops:eltwise_relu:0:0:2", "2x3:3x4").1;
    assert_eq!(scaled, "left out the post-op eltwise_relu:0:0:2;");
    let (problem, said) = outcome(PLAIN, "attr-post-ops:eltwise_relu+sum", "2x3:3x4");
    assert!(problem.ends_with("relu+add") && said.contains("copy of the old C"));
}

#[test]
fn older_versions_have_other_sizes_and_attributes() {
    assert_exact("f32:abc f32:acb f32:abc", "", "b6m14n18k22", "1: 6x14x18x22 f32 trans_b");
    let attributes = "scratchpad_mode:user;oscale:0:2;post_ops:'sum;eltwise_bounded_relu:6;';";
    assert_exact(PLAIN, attributes, "m2n4k3", "1: 2x4x3 f32 accumulate alpha=2 clamp(0:6)");
    let said = outcome(BYTES, "zero_points:'src:0:-2_wei:0:2';", "m2n4k3").1;
    assert_eq!(said, "left out the zero points of src;left out the zero points of wei;");
    assert_exact(PLAIN, "", "*x24:24x18:*x18", "1: 1..512x18x24 f32");
    assert!(
        outcome("f32:* f32:* f32:ab", "", "2x*:*x4:2x4").1.contains("strides that the log hides")
    );
}

#[test]
fn only_plain_executions_are_calls() {
    let others = "onednn_verbose,v1,primitive,exec:external,SomeKernel/some_variant,0.5
                  onednn_verbose,v1,primitive,exec:check,matmul,bad dimensions,src/a.cpp:1\n";
    assert_eq!(
        problems(&(others.to_owned() + &record("matmul", PLAIN, "", "2x3:3x4"))),
        ["1: 2x4x3 f32"]
    );
}

#[test]
fn every_operand_has_its_layout() {
    let with = |primitive, tensors, attributes, sizes| {
        read(record(primitive, tensors, attributes, sizes)).unwrap()
    };
    for (tensors, sizes, expected) in [
        ("f32:ba f32:ab f32:ab", "mb2ic3oc4", "2x4x3 f32 trans_a trans_b"),
        ("f32:ab:9x1 f32:ba f32:ab:7x1", "mb2ic3oc4", "2x4x3 f32 lda=9 ldc=7"),
        ("f32:acdb f32:cdba f32:ab", "mb2ic3ih5iw2oc4", "2x4x30 f32"),
    ] {
        assert_eq!(
            with("inner_product", tensors, "", sizes),
            (vec![format!("1: {expected}")], vec![])
        );
    }
    let (_, warnings) = with("inner_product", "f32:acdb f32:abcd f32:ab", "", "mb2ic3ih5iw2oc4");
    assert!(warnings[0].contains("the order of an inner product's weights"));
    let (problems, _) = with("gemm_api", "f32:ba f32:ab f32:ab", "lda:9 ", "1x3:3x4");
    assert_eq!(problems, ["1: 1x4x3 f32 trans_a lda=9"]);
    let (problem, said) =
        outcome("f32:ab f32:ab f32:ba", "attr-post-ops:binary_mul:f32:2", "2x3:3x4");
    assert!(
        problem == "1: 4x2x3 f32 trans_a trans_b scale_m" && said.starts_with("exchanged A and B")
    );
}
