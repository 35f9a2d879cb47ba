//! Named sequences that select matmuls by where their operands come from, which their types do not
//! show.

use indoc::formatdoc;

use super::tensor::indented;

/// How many operations, such as a transposition or a broadcast, may lie between a constant and B.
const WEIGHT_DISTANCE_LIMIT: usize = 3;

/// Walks from a matmul to one of its producers, and tests that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Filter {
    pub name: String,
    /// The operand to follow at each step of the walk.
    path: Vec<usize>,
    /// What must hold for `%producer`.
    test: String,
}

/// Filters for a C that is filled with zeros, one for each type.
pub(super) fn zero_fills() -> Vec<Filter> {
    let filter = |(element, zero)| Filter {
        name: format!("starts_at_zero.{element}"),
        path: vec![2, 0],
        test: formatdoc! {"
            %in, %out = transform.iree.match.cast_compatible_dag_from_root %producer {{
              %zero = arith.constant {zero} : {element}
            }} : (!op) -> (!value, !value)"},
    };
    [("f32", "0.0"), ("i32", "0")].map(filter).into()
}

/// Filters for a B that comes from a constant, one for each distance. They start so many steps of
/// an epilogue after the matmul.
pub(super) fn constant_weights(steps: usize) -> Vec<Filter> {
    let constants = r#"["arith.constant", "flow.tensor.constant", "util.global.load"]"#;
    let filter = |distance| Filter {
        name: format!("has_constant_b.{steps}.{distance}"),
        path: [vec![0; steps], vec![1], vec![0; distance]].concat(),
        test: format!("transform.match.operation_name %producer {constants} : !op"),
    };
    (0..=WEIGHT_DISTANCE_LIMIT).map(filter).collect()
}

impl Filter {
    pub fn text(&self) -> String {
        let handle =
            |at: usize| if at == self.path.len() { "%producer".into() } else { format!("%op{at}") };
        let step = |(at, operand)| {
            let (from, to) = (handle(at), handle(at + 1));
            format!("{to} = transform.get_producer_of_operand {from}[{operand}] : (!op) -> !op\n")
        };
        let steps: String = self.path.iter().enumerate().map(step).collect();
        formatdoc! {"
            transform.named_sequence @{}(%op0: !op {{transform.readonly}}) -> !op {{
            {}
              transform.yield %op0 : !op
            }}
        ", self.name, indented(&(steps + &self.test), 1)}
    }
}
