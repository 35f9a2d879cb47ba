//! MLIR as tools print it and people type it: snippets, aliases, locations and dumps of passes.

use super::*;

const PRODUCT: &str = "%r = linalg.matmul ins(%a, %b : tensor<2x4xf32>, tensor<4x3xf32>) \
                       outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>";
const PROBLEM: &str = "1: 2x3x4 f32 accumulate";

pub const MEMREFS: &str = include_str!("samples/memrefs.mlir");

fn function(name: &str, body: &str) -> String {
    format!("func.func @{name}() {{\n{body}\n}}\n")
}

fn dump(pass: &str, text: &str) -> String {
    format!("// -----// IR Dump After {pass} //----- //\n{text}\n")
}

#[test]
fn aliases_may_nest_and_span_lines() {
    let (problems, warnings) = read(MEMREFS).unwrap();
    assert_eq!(problems, ["1: 12x28x20 f32 trans_b lda=64 const_b"]);
    assert_eq!(warnings, ["w, line 22: counted one call for a product in a loop (once)"]);
}

#[test]
fn an_operation_needs_no_function_and_may_break_anywhere() {
    assert_eq!(problems(PRODUCT), [PROBLEM]);
    assert_eq!(problems(&PRODUCT.replace(' ', "\n")), [PROBLEM]);
    let older =
        format!("func @f() {{\n%e = linalg.init_tensor [2, 3] : tensor<2x3xf32>\n{PRODUCT}\n}}");
    assert_eq!(problems(&older), [PROBLEM]);
    assert_eq!(problems("name,m,n,k\nlinalg.matmul,2,3,4"), ["1: 2x3x4 f32"]);
    let (_, warnings) = read(format!("func.func @f() {{ {PRODUCT} }}\n{PRODUCT}")).unwrap();
    assert_eq!(
        warnings,
        ["w, line 1: skipped linalg.matmul, which does not start its line (once)"]
    );
}

#[test]
fn strings_and_locations_are_no_code() {
    let body = format!(
        "%w = arith.constant dense<1.0> : T loc(\"http://a/{{%x\\\"(\":1:2)
         %b = linalg.generic {{doc = \"}} // outs\"}} ins(%w : T) outs(%w : T) {{
         ^bb0(%in: f32 loc(callsite(\"f\" at \"g)\")), %out: f32 loc(unknown)):
           %s = arith.addf %in, %out : f32 loc(#loc3)
           linalg.yield %s : f32
         }} -> T\n{PRODUCT} loc(#loc4)"
    );
    assert_eq!(problems(&function("f", &body)), ["1: 2x3x4 f32 const_b accumulate"]);
}

#[test]
fn an_alias_of_a_location_ends_with_its_line() {
    let aliases =
        "#loc1 = loc(\"a.mlir\":1:14)\n#t = affine_map<(i, j) -> (j, i)>\n#loc = loc(unknown)\n";
    let product = PRODUCT.replace("tensor<4x3xf32>", "memref<4x3xf32, #t>");
    assert_eq!(
        problems(&(aliases.to_owned() + &function("f", &product))),
        ["1: 2x3x4 f32 trans_b accumulate"]
    );
    let (_, warnings) = read(format!("{product}\n{PRODUCT}")).unwrap();
    assert!(warnings[0].contains("or of an undefined layout"));
    assert!(
        refusal(&format!("#trait = {{\n{PRODUCT}"))
            .contains("line 1: the operation that starts here never ends")
    );
}

#[test]
fn weights_of_any_length_hide_nothing_after_them() {
    let weights = format!("%c = arith.constant dense<[[{}1.0]]> : T", "0.0, ".repeat(300_000));
    assert_eq!(problems(&function("f", &format!("{weights}\n{PRODUCT}"))), [PROBLEM]);
}

#[test]
fn the_generic_form_is_named() {
    let text = "\"builtin.module\"() ({\n%0 = \"linalg.matmul\"(%a, %b, %c) ({\n^bb0(%x: f32):\n\
                \"linalg.yield\"(%x) : (f32) -> ()\n}) : (A, B, C) -> C\n}) : () -> ()\n";
    let (_, warnings) = read(text.to_owned() + PRODUCT).unwrap();
    assert!(warnings.concat().starts_with("w, line 2: skipped linalg.matmul in the generic form"));
}

#[test]
fn a_function_counts_as_the_first_dump_with_its_products_has_it() {
    let [high, tiled] = ["%r = torch.aten.mm %a, %b", &PRODUCT.replace("<2x", "<1x")];
    let module = |text: String| format!("module {{\n{text}}}");
    let dumps = [
        dump("Inliner", &module(function("f", high) + &function("g", high))),
        dump("ToLinalg", &function("f", PRODUCT)),
        dump("CSE", &function("f", PRODUCT)),
        dump(
            "ToLinalg ('func.func' operation: @g)",
            &module(function("f", PRODUCT) + &function("g", PRODUCT)),
        ),
        dump("Tile", &function("g", tiled)),
        dump("Outline", &module(function("f_dispatch_0", PRODUCT))),
        dump("CSE", &function("g_dispatch_0", &PRODUCT[..40])),
    ];
    assert_eq!(problems(&dumps[..5].concat()), ["2: 2x3x4 f32 accumulate"]);
    let (found, warnings) = read(dumps.concat()).unwrap();
    assert_eq!((found.concat(), warnings.len()), ("2: 2x3x4 f32 accumulate".into(), 1));
    assert!(warnings[0].contains("left out a function that only later dumps have"));
    let nested =
        module(module(function("f", PRODUCT)) + "\n" + &module(function("f", PRODUCT)) + "\n");
    assert_eq!(problems(&dump("CSE", &nested).repeat(2)), ["2: 2x3x4 f32 accumulate"]);
    let two_modules =
        module(function("f", PRODUCT)) + "\n// -----\n" + &module(function("f", PRODUCT));
    assert_eq!(problems(&two_modules), ["2: 2x3x4 f32 accumulate"]);
}
