use super::*;

pub const SAMPLE: &str = r#"#by_row = affine_map<(m, n, k) -> (m, k)>
module {
  util.global private @fixed = dense<1.0> : tensor<6x4xf32>
  util.global private mutable @state : tensor<6x4xf32>
  util.func public @main(%x: tensor<?x4xf32>, %y: tensor<3x5x4xf32>, %c: tensor<?x6xf32>) {
    %zero = arith.constant 0.000000e+00 : f32
    %w = util.global.load @fixed : tensor<6x4xf32>
    %s = util.global.load @state : tensor<6x4xf32>
    %0 = tensor.empty(%rows) : tensor<?x6xf32>
    %1 = linalg.fill ins(%zero : f32) outs(%0 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %2 = linalg.matmul
      indexing_maps = [#by_row, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<?x4xf32>, tensor<6x4xf32>)  // the weights
      outs(%1 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %3 = linalg.matmul_transpose_b ins(%x, %s : tensor<?x4xf32>, tensor<6x4xf32>) outs(%c : tensor<?x6xf32>) -> tensor<?x6xf32>
    %4 = tensor.empty() : tensor<3x4x6xf32>
    %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%w : tensor<6x4xf32>) outs(%4 : tensor<3x4x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %n = arith.negf %in : f32
      linalg.yield %n : f32
    } -> tensor<3x4x6xf32>
    %6 = arith.constant dense<0.0> : tensor<3x5x6xf32>
    %7 = linalg.batch_matmul ins(%y, %5 : tensor<3x5x4xf32>, tensor<3x4x6xf32>) outs(%6 : tensor<3x5x6xf32>) -> tensor<3x5x6xf32>
    %8 = linalg.conv_1d ins(%p, %q : tensor<8xf32>, tensor<3xf32>) outs(%r : tensor<6xf32>) -> tensor<6xf32>
    util.return
  }
}
"#;

fn function(body: &str) -> String {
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
