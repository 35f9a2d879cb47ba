//! linalg's convolutions, with their pads and what their results start as.

use super::{mlir::function, *};

pub const SAMPLE: &str = include_str!("samples/convolutions.mlir");

const NHWC: &str = "conv_2d_nhwc_hwcf";
const SHAPES: [&str; 3] = ["1x8x9x4", "3x2x4x6", "1x6x8x6"];
const CONSTANTS: &str = "%zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %w = arith.constant dense<0.5> : W
    %c = arith.constant dense<0.0> : C";

/// `%r`, of `%x` and `%w` onto `%c`.
fn convolution(operation: &str, shapes: [&str; 3]) -> String {
    let [x, w, c] = shapes.map(|it| format!("tensor<{it}xf32>"));
    format!("%r = linalg.{operation} ins(%x, %w : {x}, {w}) outs(%c : {c}) -> {c}")
}

fn model(lines: &[&str]) -> String {
    function(&format!("{CONSTANTS}\n{}", lines.join("\n")))
}

#[track_caller]
fn assert_reads(lines: &[&str], expected: &str) {
    let expected: Problem = format!("conv {expected}").parse().unwrap();
    assert_eq!(problems(&model(lines)), [format!("1: {expected}")], "{lines:?}");
}

fn pad(result: &str, amounts: &str, value: &str) -> String {
    format!(
        "{result} = tensor.pad %input {amounts} {{\n^bb0(%i: index):\ntensor.yield {value} : f32\n}}"
    )
}

#[test]
fn a_block_is_read_with_its_pad_and_its_epilogue() {
    let (mut warnings, place) = (0, Place::whole("w"));
    let items = format::read(SAMPLE.as_bytes(), &place, &mut |_| warnings += 1).unwrap();
    let expected = [
        ("conv_4x8x8_f4_k3_bias+add_t+relu", "filters=4 kernel=3 pad=1 nchw bias+add_t+relu"),
        ("conv_4x8x8_f4_k2_s2_g4", "filters=4 kernel=2 stride=2 groups=4 nchw"),
    ];
    let item = |(label, rest)| Item::new(label, format!("conv 4x8x8 {rest}").parse().unwrap());
    assert_eq!((items, warnings), (expected.map(item).into(), 0));
}

#[test]
fn every_named_convolution_has_its_layout() {
    let (dense, grouped) = ("2x4x8x9 filters=6 kernel=3x2", "2x20x8x9 filters=30 groups=5");
    let depthwise = "2x5x8x9 groups=5 kernel=3x2";
    let cases = [
        ("conv_2d", ["8x9", "3x2", "6x8"], "1x8x9 filters=1", "kernel=3x2"),
        ("conv_2d_nchw_fchw", ["2x4x8x9", "6x4x3x2", "2x6x6x8"], dense, "nchw"),
        ("conv_2d_nhwc_hwcf", ["2x8x9x4", "3x2x4x6", "2x6x8x6"], dense, ""),
        ("conv_2d_nhwc_fhwc", ["2x8x9x4", "6x3x2x4", "2x6x8x6"], dense, ""),
        ("conv_2d_ngchw_gfchw", ["2x5x4x8x9", "5x6x4x3x3", "2x5x6x6x7"], grouped, "kernel=3 nchw"),
        ("conv_2d_ngchw_fgchw", ["2x5x4x8x9", "6x5x4x3x3", "2x5x6x6x7"], grouped, "kernel=3 nchw"),
        ("conv_2d_nhwgc_gfhwc", ["2x8x9x5x4", "5x6x3x3x4", "2x6x7x5x6"], grouped, "kernel=3"),
        (
            "depthwise_conv_2d_nchw_chw",
            ["2x5x8x9", "5x3x2", "2x5x6x8"],
            depthwise,
            "filters=5 nchw",
        ),
        ("depthwise_conv_2d_nhwc_hwc", ["2x8x9x5", "3x2x5", "2x6x8x5"], depthwise, "filters=5"),
        (
            "depthwise_conv_2d_nhwc_hwcm",
            ["2x8x9x5", "3x2x5x7", "2x6x8x5x7"],
            depthwise,
            "filters=35",
        ),
        ("conv_1d_ncw_fcw", ["2x4x9", "6x4x3", "2x6x7"], "2x4x1x9 filters=6", "kernel=1x3 nchw"),
        ("conv_1d_nwc_wcf", ["2x9x4", "3x4x6", "2x7x6"], "2x4x1x9 filters=6", "kernel=1x3"),
    ];
    let names = internal::NamedConvolution::ALL.iter().map(|it| it.name);
    assert!(names.eq(cases.iter().map(|it| it.0)));
    for (name, shapes, sizes, rest) in cases {
        assert_reads(&[&convolution(name, shapes)], &format!("{sizes} {rest}"));
    }
}

#[test]
fn strides_and_dilations_are_lists_or_splats() {
    for (attributes, output, expected) in [
        ("strides = dense<2> : tensor<2xi64>", "1x3x4x6", "stride=2"),
        ("strides = dense<[1, 3]> : vector<2xi64>", "1x6x3x6", "stride=1x3"),
        ("dilations = dense<[2, 3]> : T, strides = dense<1> : T", "1x4x6x6", "dilation=2x3"),
    ] {
        let line = convolution(&format!("{NHWC} {{{attributes}}}"), [SHAPES[0], SHAPES[1], output]);
        let line = line.replace("%r", "%with_strides");
        assert_reads(&[&line], &format!("4x8x9 filters=6 kernel=3x2 {expected}"));
    }
    let operation = "conv_1d_nwc_wcf {dilations = dense<3> : T, strides = dense<2> : T}";
    let line = convolution(operation, ["?x9x4", "3x4x6", "?x2x6"]);
    assert_reads(&[&line], "?x4x1x9 filters=6 kernel=1x3 stride=1x2 dilation=1x3");
}

#[test]
fn only_a_static_pad_of_zeros_around_the_image_is_taken_in() {
    let around = "low[0, 1, 2, 0] high[0, 0, 3, 0]";
    for (amounts, value, expected) in [
        (around, "%zero", "4x7x4 pad=1x2x0x3"),
        (around, "%one", "4x8x9"),
        (around, "%argument", "4x8x9"),
        ("low[0, 1, 1, 1] high[0, 1, 1, 0]", "%zero", "4x8x9"),
        ("low[0, %rows, 1, 0] high[0, 1, 1, 0]", "%zero", "4x8x9"),
    ] {
        let lines = [&pad("%x", amounts, value), &convolution(NHWC, SHAPES)];
        assert_reads(&lines.map(String::as_str), &format!("{expected} filters=6 kernel=3x2"));
    }
}

#[test]
fn groups_are_split_off_after_the_pad_and_the_bias_and_merged_before_the_steps() {
    let groups = "[[0], [1, 2], [3], [4]]";
    let image = "tensor<1x30x6x7xf32>";
    let lines = [
        &pad("%padded", "low[0, 0, 1, 1] high[0, 0, 1, 1]", "%zero"),
        &format!("%x = tensor.expand_shape %padded {groups}"),
        &format!("%all = linalg.broadcast ins(%b : B) outs(%e : {image}) dimensions = [0, 2, 3]"),
        &format!("%c = tensor.expand_shape %all {groups}"),
        &convolution("conv_2d_ngchw_gfchw", ["1x5x4x8x9", "5x6x4x3x3", "1x5x6x6x7"]),
        &format!("%y = tensor.collapse_shape %r {groups}"),
        &format!("%sum = linalg.elementwise <add> ins(%y, %z : I, I) outs(%e : {image})"),
    ];
    let expected = "20x6x7 filters=30 kernel=3 pad=1 groups=5 nchw bias+add_t";
    assert_reads(&lines.map(String::as_str), expected);
}

#[test]
fn a_start_is_a_bias_only_along_the_filters() {
    let broadcast = "linalg.broadcast ins(%b : B) outs(%e : tensor<1x6x8x6xf32>) dimensions =";
    for (start, epilogue) in [
        (format!("{broadcast} [0, 1, 2]"), "bias"),
        (format!("{broadcast} [0, 2, 3]"), "add"),
        ("linalg.fill ins(%one : f32) outs(%e : C)".into(), "add"),
        ("linalg.fill ins(%zero : f32) outs(%e : C)".into(), ""),
    ] {
        let expected = format!("4x8x9 filters=6 kernel=3x2 {epilogue}");
        assert_reads(&[&format!("%c = {start}"), &convolution(NHWC, SHAPES)], &expected);
    }
}

#[test]
fn a_skipped_convolution_has_its_cause() {
    let plain = convolution(NHWC, SHAPES);
    let stepped = |it| plain.replace(NHWC, &format!("{NHWC} {{{it} = dense<0> : T}}"));
    for (line, cause) in [
        (plain.replace("f32", "f16"), "a convolution of f16 and f16 into f16"),
        (plain.replace("%w", "%argument"), "a convolution whose weights are not constant"),
        (plain.replace("1x8x9", "1x?x9"), "a convolution with a dynamic size other than the batch"),
        (plain.replace("1x6x8", "1x5x8"), "a convolution whose result is cropped or too large"),
        (stepped("strides"), "a convolution whose result is cropped or too large"),
        (stepped("dilations").replace("1x6x8", "1x8x9"), "a convolution, since dilation is 0"),
        (plain.replace("x6xf32", "x0xf32"), "a convolution, since filters is 0"),
        (plain.replace("<1x", "<0x"), "a convolution, since \"0\" is not a size"),
        (plain.replace(NHWC, "conv_3d"), "linalg.conv_3d"),
    ] {
        let (problems, warnings) = read(model(&[&line, &plain])).unwrap();
        assert_eq!((problems.len(), warnings.len()), (1, 1), "{line}");
        assert!(warnings[0].starts_with(&format!("w, line 6: skipped {cause}")), "{warnings:?}");
    }
}

#[test]
fn mistakes_have_their_line() {
    let unequal = convolution(NHWC, ["1x8x9x5", SHAPES[1], SHAPES[2]]);
    let three = convolution(&format!("{NHWC} {{strides = dense<[1, 1, 1]> : T}}"), SHAPES);
    for (line, needed) in [(unequal, "sizes that agree"), (three, "plain strides and dilations")] {
        assert_eq!(refusal(&model(&[&line])), format!("w, line 6: linalg.{NHWC} needs {needed}"));
    }
}
