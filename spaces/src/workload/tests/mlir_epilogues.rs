//! The elementwise operations that follow a product or a convolution in linalg.

use super::{mlir::function, *};

const TYPE: &str = "tensor<4x4xf32>";
const PRODUCT: &str = "linalg.matmul ins(%a, %b : T, T) outs(%zeros : T)";
const CONVOLUTION: &str = "linalg.conv_2d ins(%a, %zeros : tensor<7x7xf32>, T) outs(%zeros : T)";
const SIGMOID: &str = "arith.negf %i0; math.exp %o0; arith.addf %o1, %one; arith.divf %one, %o2";
const SUM: &str = "arith.addf %i0, %i1";

const CONSTANTS: &str = "%zeros = arith.constant dense<0.0> : T
    %zero = arith.constant 0.000000e+00 : f32
    %half = arith.constant 5.000000e-01 : f32
    %one = arith.constant 1.000000e+00 : f32
    %root = arith.constant 1.41421354 : f32
    %three = arith.constant 3 : i64
    %cubic = arith.constant 4.471500e-02 : f32
    %slope = arith.constant 0.797884583 : f32
    %s_low = arith.constant dense<-0.1> : tensor<f32>
    %s_half = arith.constant dense<0.5> : tensor<f32>
    %s_one = arith.constant dense<1.0> : tensor<f32>
    %s_root = arith.constant dense<1.41421354> : tensor<f32>
    %s_infinity = arith.constant dense<0x7F800000> : tensor<f32>";

/// The name of an input tells how it is indexed. The body has its operations between semicolons,
/// and calls the inputs `%iN` and its results `%oN`.
fn generic(inputs: &str, body: &str) -> String {
    let map = |name: &str| match name {
        "%bias" => "affine_map<(m, n) -> (n)>",
        "%by_row" => "affine_map<(m, n) -> (m)>",
        _ if name.starts_with("%s_") => "affine_map<(m, n) -> ()>",
        _ => "affine_map<(m, n) -> (m, n)>",
    };
    let maps = Vec::from_iter(inputs.split(", ").chain([""]).map(map)).join(", ");
    let types = Vec::from_iter(inputs.split(", ").map(|_| "T")).join(", ");
    let lines = body.split("; ").enumerate().map(|(at, it)| format!("%o{at} = {it} : f32\n"));
    let (lines, last) = (lines.collect::<String>(), body.matches(';').count());
    format!(
        "linalg.generic {{indexing_maps = [{maps}]}} ins({inputs} : {types}) outs(%space : T) {{
         ^bb0(%i0: f32, %i1: f32, %i2: f32, %out: f32):
         {lines}linalg.yield %o{last} : f32
         }}"
    )
}

fn binary(operation: &str, inputs: &str) -> String {
    format!("linalg.{operation} ins({inputs} : T, T) outs(%space : T)")
}

fn relu(input: &str) -> String {
    generic(input, "arith.maximumf %i0, %zero")
}

/// The operations have the results `%0`, `%1` and so on.
fn workload(operations: &[&str]) -> Workload {
    let lines = operations.iter().enumerate().map(|(at, it)| format!("\n%{at} = {it}"));
    let text = function(&format!("{CONSTANTS}{}", lines.collect::<String>()).replace('T', TYPE));
    let mut warn = |warning| panic!("{warning}");
    Workload::new(format::read(text.as_bytes(), &Place::whole("w"), &mut warn).unwrap())
}

fn epilogues(workload: &Workload) -> Vec<String> {
    workload.items().iter().map(|it| it.problem.epilogue.to_string()).collect()
}

/// The epilogue of a product that these operations follow.
fn after_product(operations: &[String]) -> String {
    let all = Vec::from_iter([PRODUCT].into_iter().chain(operations.iter().map(String::as_str)));
    epilogues(&workload(&all).fused()).join(" ")
}

#[test]
fn sums_are_biases_or_addends_in_either_order() {
    let broadcast = "linalg.broadcast ins(%bias : B) outs(%space : T) dimensions = [0]".to_owned();
    let maps =
        "[affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (n)>, affine_map<(m, n) -> (m, n)>]";
    for (operations, expected) in [
        (vec![generic("%0, %bias", SUM)], "bias"),
        (vec![generic("%bias, %0", SUM)], "bias"),
        (vec![broadcast.clone(), binary("add", "%1, %0")], "bias"),
        (vec![broadcast, binary("add", "%0, %1"), relu("%1")], "bias"),
        (vec![binary(&format!("elementwise <add> indexing_maps = {maps}"), "%0, %bias")], "bias"),
        (vec![generic("%0, %other", SUM)], "add"),
        (vec![binary("elementwise <add>", "%other, %0")], "add"),
        (vec![binary("elementwise kind=#linalg.elementwise_kind<add>", "%0, %a")], "add"),
    ] {
        assert_eq!(after_product(&operations), expected, "{operations:?}");
    }
}

#[test]
fn activations_in_one_operation() {
    let clamp = "arith.cmpf ult, %i0, %i1; arith.select %o0, %i1, %i0; \
                 arith.cmpf ugt, %o1, %i2; arith.select %o2, %i2, %o1";
    let gelu = "arith.divf %i0, %root; math.erf %o0; arith.addf %o1, %one; \
                arith.mulf %o2, %half; arith.mulf %i0, %o3";
    let tanh = "math.fpowi %i0, %three; arith.mulf %o0, %cubic; arith.addf %i0, %o1; \
                arith.mulf %o2, %slope; math.tanh %o3; arith.addf %o4, %one; \
                arith.mulf %o5, %half; arith.mulf %i0, %o6";
    for (operation, expected) in [
        (relu("%0"), "relu"),
        (generic("%0", "arith.cmpf ugt, %i0, %zero; arith.select %o0, %i0, %zero"), "relu"),
        (binary("max", "%0, %zeros"), "relu"),
        (binary("elementwise <max_signed>", "%0, %zeros"), "relu"),
        (generic("%0, %s_low, %s_one", clamp), "clamp(-0.1:1)"),
        (generic("%0, %s_half, %s_infinity", clamp), "clamp(0.5:inf)"),
        (generic("%0, %s_one, %s_low", clamp), "none"),
        (generic("%0", "arith.minimumf %i0, %one; arith.maximumf %o0, %half"), "clamp(0.5:1)"),
        (generic("%0", gelu), "gelu"),
        (generic("%0", &gelu.replace("%root", "%slope")), "none"),
        (generic("%0", tanh), "gelu_tanh"),
        (generic("%0", &format!("{SIGMOID}; arith.mulf %i0, %o3")), "silu"),
    ] {
        assert_eq!(after_product(std::slice::from_ref(&operation)), expected, "{operation}");
    }
}

#[test]
fn activations_in_several_operations_keep_their_parts_to_themselves() {
    let silu = vec![generic("%0", SIGMOID), binary("mul", "%0, %1")];
    let gelu = vec![
        generic("%0, %s_root", "arith.divf %i0, %i1"),
        generic("%1", "math.erf %i0"),
        generic("%2, %s_one", SUM),
        binary("elementwise <mul>", "%0, %3"),
        generic("%4, %s_half", "arith.mulf %i0, %i1"),
    ];
    for (mut operations, expected) in [(silu, "silu"), (gelu, "gelu")] {
        assert_eq!(after_product(&operations), expected);
        operations.push(relu("%1"));
        assert_eq!(after_product(&operations), "none");
    }
}

#[test]
fn what_only_resembles_a_step_is_none() {
    for operation in [
        generic("%0", "arith.maximumf %i0, %half"),
        generic("%0, %by_row", SUM),
        generic("%0, %0", SUM),
        generic("%0, %other", "arith.addf %i0, %out"),
        binary("elementwise <sub>", "%0, %other"),
        generic("%0", SIGMOID),
    ] {
        assert_eq!(after_product(std::slice::from_ref(&operation)), "none", "{operation}");
    }
}

#[test]
fn an_epilogue_ends_at_a_value_with_several_uses_or_after_four_steps() {
    let (bias, call) = (generic("%0, %bias", SUM), |it| format!("util.call @g({it})"));
    assert_eq!(after_product(&[bias.clone(), relu("%1"), call("%2")]), "bias+relu");
    assert_eq!(after_product(&[bias.clone(), relu("%1"), call("%1")]), "bias");
    assert_eq!(after_product(&[bias.clone(), relu("%1"), call("%0")]), "none");
    let five = [bias, relu("%1"), binary("add", "%2, %a"), relu("%3"), relu("%4")];
    assert_eq!(after_product(&five), "bias+relu+add+relu");
}

#[test]
fn a_step_inside_a_branch_stays_there() {
    let branch = format!("scf.if %choice {{\n%inner = {}\n}}", relu("%0"));
    assert_eq!(after_product(&[branch]), "none");
}

#[test]
fn a_sum_of_two_convolutions_goes_to_the_first() {
    let both = workload(&[CONVOLUTION, CONVOLUTION, &binary("add", "%1, %0"), &relu("%2")]);
    assert_eq!(epilogues(&both), ["add+relu", "none"]);
}

#[test]
fn products_are_bare_until_they_are_fused() {
    let bare = workload(&[PRODUCT, &relu("%0"), PRODUCT, &relu("%2"), PRODUCT]);
    let rows = |workload: &Workload| {
        let row = |it: &Item| format!("{} x{}: {}", it.name, it.weight, it.problem.epilogue);
        Vec::from_iter(workload.items().iter().map(row))
    };
    assert_eq!(rows(&bare), ["mm_4x4x4 x3: none"]);
    let fused = bare.fused();
    assert_eq!(rows(&fused), ["mm_4x4x4 x1: none", "mm_4x4x4_relu x2: relu"]);
    assert_eq!(fused.clone().fused(), fused);
}
