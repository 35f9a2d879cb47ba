//! Whether C starts as zeros and B is constant, through memrefs, regions and branches.

use super::{mlir::function, *};

const ZERO: &str = "%zero = arith.constant 0.000000e+00 : f32";
const IDENTITY: &str = "affine_map<(i, j) -> (i, j)>";

/// For each product, whether it accumulates. `T` and `M` are a tensor's and a memref's type, and
/// `PRODUCT` adds to `%c`.
fn accumulates(lines: &str, ty: &str) -> Vec<bool> {
    let lines = lines.replace("FILL", "linalg.fill ins(%zero : f32) outs");
    let mut text = format!("{ZERO}\n{lines}")
        .replace(" T", " tensor<2x2xf32>")
        .replace(" M", " memref<2x2xf32>");
    // Each gets its own K, so that none is counted with another.
    for k in 1..=lines.matches("PRODUCT").count() {
        let product = format!(
            "linalg.matmul ins(%a, %b : {ty}<2x{k}xf32>, {ty}<{k}x2xf32>) outs(%c : {ty}<2x2xf32>)"
        );
        text = text.replacen("PRODUCT", &product, 1);
    }
    let globals = "memref.global \"private\" constant @zeros : memref<2x2xf32> = dense<0.0>
                   util.global private @none = dense<0.0> : tensor<2x2xf32>
                   util.global private mutable @state = dense<0.0> : tensor<2x2xf32>\n";
    read(globals.to_owned() + &function(&text))
        .unwrap()
        .0
        .iter()
        .map(|it| it.contains("accumulate"))
        .collect()
}

#[test]
fn a_tensor_is_zero_however_it_was_made() {
    let generic = |inputs, arguments, yielded| {
        format!(
            "%c = linalg.generic {{indexing_maps = [{IDENTITY}]}} {inputs} outs(%e : T) {{
             ^bb0({arguments}):\n{yielded} : f32\n}} -> T"
        )
    };
    for start in [
        "%c = arith.constant dense<[[0.0, -0.0], [0.0, 0.0]]> : T",
        "%c = arith.constant dense<\"0x00000000\"> : T",
        "%h = arith.constant 0x0000 : f16\n%w = arith.extf %h : f16 to f32\n%c = tensor.splat %w : T",
        "%c = flow.tensor.splat %zero : T",
        "%c = util.global.load @none : T",
        "%f = FILL(%e : T) -> T\n%c = tensor.extract_slice %f[0, 0] [2, 2] [1, 1] : T to T",
        "%f = FILL(%e : T) -> T\n%c = linalg.copy ins(%f : T) outs(%old : T) -> T",
        "%f = FILL(%e : T) -> T\n%c = linalg.broadcast ins(%f : T) outs(%old : T) dimensions = [0]",
        "%c = tensor.generate {\n^bb0(%i: index, %j: index):\ntensor.yield %zero : f32\n} : T",
        "%c = linalg.map outs(%old : T)\n(%init: f32) {\nlinalg.yield %zero : f32\n}",
        &generic("", "%out: f32", "linalg.yield %zero"),
        &generic("", "%out: f32", "%own = arith.constant 0.0 : f32\nlinalg.yield %own"),
        &generic("ins(%zero : f32)", "%in: f32, %out: f32", "linalg.yield %in"),
    ] {
        assert_eq!(accumulates(&format!("{start}\n%r = PRODUCT"), "tensor"), [false], "{start}");
    }
    for start in [
        "%c = arith.constant dense<[[0.0, 1.0], [0.0, 0.0]]> : T",
        "%c = arith.constant dense<\"0x0000803F\"> : T",
        "%c = arith.constant dense_resource<__elided__> : T",
        "%c = util.global.load @state : T",
        "scf.if %p {\n%c = tensor.empty() : T\n}\nscf.for %i = %l to %h step %s iter_args(%c = %old) {",
        "%c = bufferization.alloc_tensor() copy(%old) : T",
        "%e = tensor.empty() : T\n%c = linalg.copy ins(%old : T) outs(%e : T) -> T",
        &generic("ins(%zero : f32)", "%in: f32, %out: f32", "linalg.yield %out"),
        &generic("", "%out: f32", "%one = math.exp %zero : f32\nlinalg.yield %one"),
    ] {
        assert_eq!(accumulates(&format!("{start}\n%r = PRODUCT"), "tensor"), [true], "{start}");
    }
}

#[test]
fn a_memref_is_zero_until_something_may_write_to_it() {
    let view = "%c = memref.subview %all[0, 0] [2, 2] [1, 1] : M to M";
    for (lines, expected) in [
        ("FILL(%c : M)\nPRODUCT\nPRODUCT\nFILL(%c : M)\nPRODUCT", &[false, true, false][..]),
        ("%g = memref.get_global @zeros : M\nmemref.copy %g, %c : M to M\nPRODUCT", &[false]),
        ("%c = memref.alloc() : M\nmemref.copy %old, %c : M to M\nPRODUCT", &[true]),
        (
            "FILL(%c : M)\nmemref.copy %c, %other : M to M\n%n = memref.dim %c, %i : M\nPRODUCT",
            &[false],
        ),
        ("FILL(%c : M)\nmemref.store %x, %c[%i, %j] : M\nPRODUCT", &[true]),
        ("FILL(%c : M)\ncall @g(%c) : ( M) -> ()\nPRODUCT", &[true]),
        (&format!("FILL(%all : M)\n{view}\nPRODUCT"), &[false]),
        (
            &format!("{view}\nFILL(%c : M)\nlinalg.fill ins(%one : f32) outs(%all : M)\nPRODUCT"),
            &[true],
        ),
        ("%part = memref.subview %c[0] [1] [1] : M to M\nFILL(%part : M)\nPRODUCT", &[true]),
        (
            "%flat = memref.collapse_shape %c [[0, 1]] : M into M\nFILL(%flat : M)\nPRODUCT",
            &[false],
        ),
        (
            "FILL(%c : M)\nscf.for %k = %l to %h step %s {\nPRODUCT\nFILL(%c : M)\nPRODUCT\n}",
            &[true, false],
        ),
        (
            "FILL(%c : M)\nscf.for %k = %l to %h step %s {\n%x = arith.addi %k, %k : index\n}\nPRODUCT",
            &[false],
        ),
        (
            "scf.if %p {\nFILL(%c : M)\n} else {\nPRODUCT\n}\nscf.if %p {\nFILL(%c : M)\n}\nPRODUCT",
            &[true, true],
        ),
        ("FILL(%c : M)\nscf.if %p {\nPRODUCT\n}", &[false]),
        (
            "%c = memref.get_global @sum : M\nFILL(%c : M)\nPRODUCT\nFILL(%c : M)\ncall @g() : () -> ()\nPRODUCT",
            &[false, true],
        ),
        ("FILL(%c : M)\ncf.br ^bb1\n^bb1:\nPRODUCT\ncf.br ^bb1", &[true]),
    ] {
        assert_eq!(accumulates(lines, "memref"), expected, "{lines}");
    }
}

#[test]
fn weights_stay_constant_through_a_loop_of_branches() {
    let with = |passed_on: &str| {
        let body = format!(
            "%w = arith.constant dense<0.125> : T\n%v = arith.constant dense<0.5> : T
             cf.br ^head(%x, %w : T, T)
             ^head(%a: T, %h: T):  // 2 preds
             cf.cond_br %more, ^body(%h : T), ^exit
             ^body(%b: T):
             %r = linalg.matmul ins(%a, %b : T, T) outs(%c : T) -> T
             cf.br ^head(%r, {passed_on} : T, T)
             ^exit:
             %d = linalg.matmul ins(%a, %a : T, T) outs(%c : T) -> T"
        );
        read(function(&body.replace('T', "tensor<6x6xf32>"))).unwrap()
    };
    let (problems, warnings) = with("%b");
    assert_eq!(problems, ["1: 6x6x6 f32 const_b accumulate", "1: 6x6x6 f32 accumulate"]);
    assert_eq!(warnings, ["w, line 8: counted one call for a product in a loop (once)"]);
    for changing in ["%r", "%v", "%a"] {
        assert_eq!(with(changing).0, ["2: 6x6x6 f32 accumulate"], "{changing}");
    }
}

#[test]
fn a_function_that_is_called_more_often_is_named() {
    let layer = function(
        "%r = linalg.dot ins(%a, %b : tensor<2xf32>, tensor<2xf32>) outs(%c : tensor<f32>)",
    );
    let with = |calls: &str| read(format!("{layer}func.func @main() {{\n{calls}\n}}")).unwrap().1;
    let warning =
        "w, line 2: counted one call for a product in a function that is called more often (once)";
    assert_eq!(with("call @f() : () -> ()"), [""; 0]);
    assert_eq!(with("call @f() : () -> ()\n%0 = func.call @f() : () -> f32"), [warning]);
    let twice =
        "call @g() : () -> ()\ncall @g() : () -> ()\n}\nfunc.func @g() {\ncall @f() : () -> ()";
    assert_eq!(with(twice), [warning]);
    assert_eq!(with("affine.for %i = 0 to 4 {\nfunc.call @f() : () -> ()\n}"), [warning]);
}

#[test]
fn what_is_written_later_or_added_to_is_neither_constant_nor_shared() {
    let copied = "%e = tensor.empty() : tensor<2xf32>\n%b = bufferization.to_buffer %e : T to V
                  memref.copy %x, %b : V to V\nlinalg.dot ins(%a, %b : V, V) outs(%c : memref<f32>)";
    assert_eq!(problems(&copied.replace('V', "memref<2xf32>")), ["1: 1x1x2 f32 accumulate"]);
    let added = "%b = linalg.generic {indexing_maps = [affine_map<(b, k, n) -> (k, n)>,
                   affine_map<(b, k, n) -> (b, k, n)>]} ins(%w : W) outs(%old : T) {
                 ^bb0(%in: f32, %out: f32):\n%s = arith.addf %in, %out : f32\nlinalg.yield %s : f32\n}
                 %r = linalg.batch_matmul ins(%a, %b : T, T) outs(%c : T)";
    assert_eq!(problems(&added.replace('T', "tensor<3x2x2xf32>")), ["1: 3x2x2x2 f32 accumulate"]);
}
