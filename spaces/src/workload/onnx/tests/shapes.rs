use std::path::Path;

use super::{Attribute, GraphProto, ValueInfo, decode, describe, proto, read};

/// The rows of `y`, as those of a product.
fn rows(nodes: &str) -> String {
    let found = read(&format!("x: b s 6; w: float 6 2 = 1; {nodes}; out = MatMul y w"));
    if found.len() > 1 { "unknown".into() } else { found[0].split('x').next().unwrap().into() }
}

#[test]
fn shapes_follow_the_arithmetic_that_exporters_write() {
    let sizes = "one: int64 1 = 1; six: int64 1 = 6; all = Shape x; n = Gather all one";
    for (nodes, wanted) in [
        ("m = Mul n six; t = Concat m six axis=0; y = ConstantOfShape t", "6..384"),
        (
            "t: int64 3 = 5 -1 1; l = Shape t; o: int64 3 = 1; e = Equal t t; u = Where e o t; y = Expand x u",
            "1..64",
        ),
        ("z: int64 1 = 0; big: int64 1 = 9223372036854775807; y = Slice x z big one six", "1..11"),
        ("c = Concat x x x axis=1; y u = Split c axis=1", "2..96"),
        ("u = Unsqueeze x axes=0; t: int64 4 = 3 1 1 1; y = Tile u t", "3..192"),
        ("k: float 4 = 1 1 2 1; u = Unsqueeze x axes=0; y = Resize u - k", "2..128"),
        (
            "t = Transpose x perm=0,2,1; p = MaxPool t kernel_shape=1 strides=4; y = Transpose p perm=0,2,1",
            "1..16",
        ),
        ("y = ReduceMean x axes=1", "1"),
        ("k: float 3 = 1 1.5 1; y = Resize x - k", "1..96"),
        (
            "p: int64 6 = 0 0 1 2 0 0; two: int64 2 = -1 2; back: int64 1 = -1; z: int64 1 = 0
             end: int64 1 = -9223372036854775807; m = Reshape p two; r = Slice m back end z back
             t = Transpose r perm=1,0; f = Reshape t back; y = Pad x f",
            "4..67",
        ),
        (
            "f = Cast n to=1; h: float = 2; q = Div f h; m = Cast q to=7; t = Concat m six axis=0; y = ConstantOfShape t",
            "unknown",
        ),
    ] {
        assert_eq!(rows(&format!("{sizes}; {nodes}")), wanted, "{nodes}");
    }
}

#[test]
fn what_the_rules_cannot_take_leaves_a_shape_unknown() {
    for nodes in [
        "y = Unsqueeze x axes=4,4",
        "t: int64 4 = 65536 65537 -1 6; y = Reshape x t",
        "z: int64 1 = 0; y = Slice x z z z z",
        "e: int64 0 = 0; r = Range e e e; y = Add x r",
        "t: 2000000000; y = Reshape x t",
        "u: 70000 70000 6; t: int64 2 = -1 6; y = Reshape u t",
        "y = Transpose x perm=0,1,1",
        "y = MaxPool x kernel_shape=1 strides=0",
    ] {
        assert_eq!(rows(nodes), "unknown", "{nodes}");
    }
}

#[test]
fn only_symbols_that_matter_need_a_size() {
    let error = |text| decode(Path::new(""), &proto(text)).err().map(|it| it.to_string());
    assert_eq!(error("x: s 2; unused: past 2; w: float 2 2 = 1; out = MatMul x w"), None);
    assert_eq!(
        error("x: -1 past+1 2; w: float 2 2 = 1; out = MatMul x w").unwrap(),
        "the symbolic dimensions past+1, x.0 need a size such as 1, or a range such as 1..256; \
         add --dim 'past+1=SIZE' --dim x.0=SIZE"
    );
}

#[test]
fn a_size_beyond_i32_does_not_wrap() {
    let nodes = "t: int64 3 = 1 65537 1; u = Tile x t; y = Tile u t";
    assert_eq!(rows(nodes), "unknown");
}

#[test]
fn nodes_may_come_in_any_order_but_not_in_a_cycle() {
    assert_eq!(
        read("x: 3 2; w: float 2 2 = 1; out = Relu y; y = MatMul t w; t = Neg x"),
        ["3x2x2 f32 const_b relu"]
    );
    let error = decode(Path::new(""), &proto("out = Relu y; y = Neg out")).err().unwrap();
    assert!(error.to_string().contains("cycle"), "{error}");
}

#[test]
fn an_initializer_that_is_also_an_input_is_constant_only_in_old_models() {
    let mut model = proto("x: 3 2; w: 2 2; w: float 2 2 = 1; out = MatMul x w");
    for (version, is_constant) in [(3, true), (4, false)] {
        model.ir_version = version;
        assert_eq!(decode(Path::new(""), &model).unwrap().layers[0].problem.const_b, is_constant);
    }
}

#[test]
fn a_subgraph_uses_only_what_it_does_not_make() {
    let mut model = proto("x: 3 2; w: float 2 2 = 1; y = MatMul x w; z = Relu y; out = If z");
    let g = proto("out = MatMul y w").graph.map(Box::new);
    model.graph.as_mut().unwrap().node[2].attribute.push(Attribute { g, ..Attribute::default() });
    let found = describe(&decode(Path::new(""), &model).unwrap());
    assert_eq!(
        found,
        ["3x2x2 f32 const_b", "skipped MatMul inside a subgraph of If (once, at out)"]
    );
}

#[test]
fn an_unnamed_output_of_a_subgraph_is_no_use_of_an_omitted_one() {
    let mut model = proto("x: 3 2; w: float 2 2 = 1; y = MatMul x w; z = Dropout y; out = If z");
    let graph = model.graph.as_mut().unwrap();
    graph.node[1].output.push(String::new());
    let output = vec![ValueInfo::of_floats("", None)];
    let g = Some(Box::new(GraphProto { output, ..GraphProto::default() }));
    graph.node[2].attribute.push(Attribute { g, ..Attribute::default() });
    assert_eq!(describe(&decode(Path::new(""), &model).unwrap()), ["3x2x2 f32 const_b"]);
}
