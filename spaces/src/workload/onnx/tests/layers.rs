use super::read;

const DENSE: &str = "x: b s 8; w: float 8 4 = 1; v: float 4 = 1; y = MatMul x w";

/// What follows the product of [`DENSE`].
fn epilogue(nodes: &str) -> String {
    let constants = "half: float = 0.5; one: float = 1; root: float = 1.4142135; six: float = 6";
    read(&format!("{DENSE}; {constants}; {nodes}"))[0]
        .replace("1..64x4x8 f32 const_b", "")
        .trim()
        .into()
}

#[test]
fn an_epilogue_ends_where_a_value_has_another_use() {
    assert_eq!(
        epilogue("z = Add v y; r: b s 4; t = Mul z r; out = Clip t - six"),
        "bias+mul+clamp(-3.4028235e38:6)"
    );
    assert_eq!(epilogue("z = Add v y; t = Relu z; out = Sub z t"), "bias");
    assert_eq!(epilogue("out = Add v y; t = Relu out"), "bias");
    assert_eq!(epilogue("z = Mul half y; out = BiasGelu z v"), "alpha=0.5 bias+gelu");
    assert_eq!(epilogue("out = Div half y"), "");
}

#[test]
fn a_size_of_one_in_dim_is_no_broadcast() {
    assert_eq!(
        read("x: b 8; w: float 8 4 = 1; r: b 4; y = MatMul x w; out = Add y r"),
        ["1x4x8 f32 const_b add"]
    );
    assert_eq!(epilogue("r: b 1 4; out = Add y r"), "");
    assert_eq!(epilogue("r: 1 1 4; out = Add y r"), "bias");
    assert_eq!(epilogue("r: 2 b s 4; out = Add y r"), "");
}

#[test]
fn an_activation_is_known_by_its_values() {
    let gate = "t = Div y root; e = Erf t; g = Add e one";
    assert_eq!(epilogue(&format!("{gate}; h = Mul y half; out = Mul g h")), "gelu");
    assert_eq!(epilogue(&format!("{gate}; h = Mul y g; out = Mul half h")), "gelu");
    assert_eq!(epilogue(&format!("{gate}; h = Mul y g; out = Mul six h")), "");
    assert_eq!(epilogue(&format!("{gate}; h = Mul y g; z = Mul half h; out = Sub z e")), "");
    assert_eq!(epilogue("g = Sigmoid y; out = Mul g y"), "silu");
    assert_eq!(epilogue("c: float = 1.702; t = Mul y c; g = Sigmoid t; out = Mul g y"), "");
}

#[test]
fn attention_reads_and_writes_its_heads_in_place() {
    let attention = |mask: &str| {
        read(&format!(
            "q: b s 3 4; k: b s 3 4; v: b s 3 4; mask: {mask}; two: float = 2
             tq = Transpose q perm=0,2,1,3; tk = Transpose k perm=0,2,3,1; tv = Transpose v perm=0,2,1,3
             sq = Div tq two; p = MatMul sq tk; m = Add p mask; w = Softmax m
             o = MatMul w tv; out = Transpose o perm=0,2,1,3"
        ))
    };
    let values = "3x1..64x4x1..64 f32 ldb=12 ldc=12 stride_b=4 stride_c=4";
    let scores = "1..64x1..64x4 f32 trans_b lda=12 ldb=12";
    assert_eq!(
        attention("b 1 1 s"),
        [&format!("3x{scores} stride_a=4 stride_b=4 alpha=0.5 bias"), values]
    );
    assert_eq!(attention("b 1 s s"), [&format!("{scores} alpha=0.5 add x3"), values]);
}

#[test]
fn gemm_and_the_fused_products_keep_their_attributes() {
    let gemm =
        |rest: &str| read(&format!("x: 8 s; w: float 4 8 = 1; c: float 4 = 1; out = {rest}"));
    let product = "1..64x4x8 f32 trans_a trans_b const_b";
    assert_eq!(
        gemm("FusedGemm x w c transA=1 transB=1 activation=Relu"),
        [format!("{product} bias+relu")]
    );
    assert_eq!(gemm("FusedMatMul x w transA=1 transB=1 alpha=3"), [format!("{product} alpha=3")]);
    let scaled = gemm("Gemm x w c transA=1 transB=1 beta=2");
    assert_eq!(
        scaled[0],
        format!("{product} bias, but no kernel computes a beta other than 0 and 1")
    );
    assert_eq!(scaled[1], "read Gemm without a beta other than 0 and 1 (once, at out)");
}

#[test]
fn integer_weights_decide_their_bits_and_the_form_of_their_zero_points() {
    let product = |weights: &str, zero: &str| {
        read(&format!(
            "x: s 8; w: {weights}; wz: {zero}; ws: float 4 = 1; a as az = DynamicQuantizeLinear x
             i = MatMulInteger a w az wz; f = Cast i to=1; t = Mul as ws; out = Mul f t"
        ))
        .join("")
        .replace("1..64x4x8 u8 b_dtype=i8 const_b ", "")
    };
    assert_eq!(product("int8 8 4 = -64 64", "int8 = 0"), "b_bits=7 bias+dequant");
    assert_eq!(product("int8 8 4 = 0 0 65", "int8 4 = 0"), "bias+dequant");
    assert!(product("int8 8 4 = 65", "int8 4 = 0 0 0 1").starts_with("add+dequant, but"));
    assert_eq!(product("uint8 8 4 = 64 192", "uint8 = 128"), "b_bits=7 bias+dequant");
    assert!(product("uint8 8 4 = 1", "uint8 = 0").starts_with("add+dequant, but"));
}

#[test]
fn only_the_model_lets_a_be_rounded() {
    let product = |rest: &str| {
        read(&format!(
            "x: s 32; w: uint8 4 1 16 = 1; c: float 4 = 1; out = MatMulNBits x w c K=32 N=4 {rest}"
        ))
    };
    let grouped = "1..64x4x32 f32 b_dtype=u4 trans_b const_b b_group=32";
    assert_eq!(product("block_size=32"), [grouped]);
    assert_eq!(product("block_size=32 accuracy_level=4"), [format!("{grouped} a_quant=i8")]);
    assert_eq!(product("block_size=32 bits=2"), ["skipped MatMulNBits of 2 bits (once, at out)"]);
}

#[test]
fn chains_of_convolutions_are_nhwc_and_a_lone_one_is_not() {
    let head = "x: b 2 9 9; w: float 2 2 2 2 = 1; v: float 2 = 1; y = Conv x w v";
    let lone = read(&format!(
        "{head} strides=2,2 auto_pad=SAME_LOWER; out = BatchNormalization y v v v v"
    ));
    assert_eq!(
        lone,
        ["conv 2x9x9 filters=2 kernel=2 stride=2 pad=1x1x0x0 layout=nchw bias+scale_n+bias"]
    );
    assert_eq!(
        read(&format!("{head} pads=0,0,1,1; t = Tanh y; z = Conv t w pads=1,1,0,0; out = Add z t")),
        [
            "conv 2x9x9 filters=2 kernel=2 pad=0x0x1x1 bias",
            "conv 2x9x9 filters=2 kernel=2 pad=1x1x0x0 add"
        ]
    );
}

#[test]
fn what_is_skipped_is_named() {
    for (text, remark) in [
        ("x: b 2 s; w: float 2 2 3 = 1; out = Conv x w", "Conv whose image has a range of sizes"),
        ("x: 1 2 4 4; w: 2 2 1 1; out = Conv x w", "Conv whose weights are an input"),
        (
            "x: 1 1 4 4 4; w: float 1 1 1 1 1 = 1; out = Conv x w",
            "Conv that is neither 1-D nor 2-D",
        ),
        (
            "x: 1 2 4 4; w: float 2 2 1 1 = 1; out = ConvTranspose x w",
            "ConvTranspose, which no kernel computes",
        ),
        (
            "x: 3 2; h: float16 2 2 = 0; w = Cast h to=1; out = MatMul x w",
            "MatMul whose weights come from Cast",
        ),
        ("x: 3 2; h = Cast x to=10; w: float16 2 2 = 0; out = MatMul h w", "MatMul of float16"),
        ("x: 3 2; v: 2; out = MatMul x v", "MatMul of a vector"),
        (
            "x: 2 2; y = Strange x; out = MatMul x y",
            "MatMul, since the shape after Strange y is unknown",
        ),
    ] {
        let found = read(text);
        assert!(
            found.len() == 1 && found[0].starts_with(&format!("skipped {remark}")),
            "{found:?}"
        );
    }
}

#[test]
fn an_empty_batch_still_has_a_weight() {
    let model = super::proto("x: 0 3 2; y: 0 2 4; out = MatMul x y");
    let model = super::decode("".as_ref(), &model).unwrap();
    assert_eq!(model.layers[0].item().weight, 1.0);
}
