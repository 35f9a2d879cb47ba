//! Tells by its name and its text whether an operation is *costly*: a product, a convolution or the
//! like. One that gives no problem gets a warning, so that no workload is silently incomplete.

use super::{lexer, statement::Statement};
use crate::workload::findings::Skip;

/// Parts of the names of costly operations.
const COSTLY: [&str; 8] =
    ["conv", "matmul", "mmt4d", "contract", "attention", "dot", "einsum", "onnx.Gemm"];

/// A quick test, for functions that are not read.
pub(super) fn may_be_product(statement: &Statement) -> bool {
    let (name, text) = (statement.operation(), &statement.text);
    name.starts_with("linalg.")
        && (is_costly(name) || text.contains("reduction") && text.contains("mul"))
}

fn is_costly(name: &str) -> bool {
    COSTLY.iter().any(|part| name.contains(part)) && !name.contains("conver")
        || name.ends_with(".mm")
        || name.ends_with(".bmm")
}

/// Why a statement that gave no problem is skipped. `None` if nothing in it is costly.
pub(super) fn untunable(statement: &Statement) -> Option<Skip> {
    let (name, text) = (statement.operation(), &statement.text);
    let is_linalg = name.starts_with("linalg.");
    let is_contraction = name == "linalg.generic" && text.contains("reduction");
    let multiplies = || {
        (text.contains("arith.mul") || text.contains("math.fma"))
            && statement.operands("ins").is_some_and(|inputs| inputs.len() > 1)
    };
    let later_on_its_line = || {
        text.split(" linalg.")
            .skip(1 + usize::from(is_linalg))
            .map(lexer::name)
            .find(|it| is_costly(it))
    };
    if statement.is_generic() && is_linalg && (is_contraction || is_costly(name)) {
        Some(Skip(format!("{name} in the generic form; `mlir-opt FILE` prints the usual one")))
    } else if is_contraction && multiplies() {
        Some(Skip::new("a linalg.generic that does more than multiply two inputs and add"))
    } else if is_costly(name) {
        Some(Skip::new(name))
    } else {
        later_on_its_line()
            .map(|name| Skip(format!("linalg.{name}, which does not start its line")))
    }
}
