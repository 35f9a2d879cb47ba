//! Models in linalg.

use super::*;

pub const SAMPLE: &str = include_str!("samples/model.mlir");

pub fn function(body: &str) -> String {
    format!("func.func @f() {{\n{body}\n}}\n")
}

fn operation(name: &str, [a, b, c]: [&str; 3]) -> String {
    format!("%r = linalg.{name} ins(%a, %b : tensor<{a}>, tensor<{b}>) outs(%c : tensor<{c}>)")
}

#[test]
fn constants_zeros_and_broadcasts_are_followed() {
    let (problems, warnings) = read(SAMPLE).unwrap();
    let expected = [
        "1: 1..512x6x4 f32 trans_b const_b",
        "1: 1..512x6x4 f32 trans_b accumulate",
        "1: 15x6x4 f32 const_b",
    ];
    assert_eq!(problems, expected);
    assert_eq!(warnings, ["w, line 24: skipped linalg.conv_1d (once)"]);
}

#[test]
fn a_broadcast_may_have_named_maps_or_a_batch_of_two_dimensions() {
    let map = "affine_map<(d0, d1, d2) -> (d2, d1)>";
    let named = format!("#map = {map}\n{}", SAMPLE.replace(map, "#map"));
    assert_eq!(read(named).unwrap().0[2], "1: 15x6x4 f32 const_b");

    let collapsed = |input: &str, groups: &str| {
        let body = format!(
            "%wide = linalg.generic {{indexing_maps = [affine_map<(h, i, j, k) -> ({input})>,
               affine_map<(h, i, j, k) -> (h, i, j, k)>]}} ins(%w : W) outs(%space : S) {{
             ^bb0(%in: f32, %out: f32):
               linalg.yield %in : f32
             }}
             %b = tensor.collapse_shape %wide {groups} : S into T
             {}",
            operation("batch_matmul", ["6x5x4xf32", "6x4x7xf32", "6x5x7xf32"])
        );
        problems(&function(&body)).remove(0)
    };
    assert_eq!(collapsed("j, k", "[[0, 1], [2], [3]]"), "1: 30x7x4 f32 accumulate");
    assert_eq!(collapsed("i, j, k", "[[0, 1], [2], [3]]"), "1: 6x5x7x4 f32 accumulate");
    assert_eq!(collapsed("j, k", "[[0], [1, 2], [3]]"), "1: 6x5x7x4 f32 accumulate");
}

#[test]
fn a_body_that_reads_an_input_gives_no_constant() {
    let model = SAMPLE.replace("arith.negf %in", "tensor.extract %y[]");
    assert_eq!(read(model).unwrap().0[2], "1: 15x6x4 f32");
}

#[test]
fn vectors_and_types() {
    let summary = |name, types| problems(&function(&operation(name, types))).remove(0);
    assert_eq!(summary("matvec", ["5x4xf64", "4xf64", "5xf64"]), "1: 5x1x4 f64 accumulate");
    assert_eq!(summary("dot", ["?xf32", "9xf32", "f32"]), "1: 1x1x9 f32 accumulate");
    let bytes = summary("batch_matmul_transpose_a", ["2x4x5xi8", "2x4x6xi8", "2x5x6xi32"]);
    assert_eq!(bytes, "1: 2x5x6x4 i8 trans_a accumulate");
}

#[test]
fn loops_and_other_types_are_named() {
    let plain = operation("matmul", ["2x2xf32"; 3]);
    let narrow = operation("matmul", ["2x2xi8"; 3]);
    let body = format!("scf.for %i = %l to %h step %s {{\n{plain}\n}}\n{plain}\n{narrow}");
    let expected = [
        "w, line 3: counted one call for a product in a loop (once)",
        "w, line 6: skipped a product of i8 and i8 into i8 (once)",
    ];
    assert_eq!(read(function(&body)).unwrap().1, expected);
}

#[test]
fn mistakes_have_their_line() {
    let unequal = function(&operation("matmul", ["2x3xf32", "4x5xf32", "2x5xf32"]));
    assert_eq!(refusal(&unequal), "w, line 2: linalg.matmul needs sizes that agree");
    let cut = &SAMPLE[..SAMPLE.find("outs(%1").unwrap()];
    assert!(refusal(cut).starts_with("w, line 11: the operation that starts here never ends"));
}
