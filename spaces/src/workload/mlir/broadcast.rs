//! Recognises the operations that repeat one matrix for each member of a batch.

use super::{affine::AffineMap, lexer::names, statement::Statement};

/// Whether it collapses all but the last two dimensions into one.
pub(super) fn joins_batch_dimensions(statement: &Statement) -> bool {
    let text: String = statement.rest().split_whitespace().collect();
    let groups = text.split_once("[[").and_then(|(_, rest)| rest.split_once("]]"));
    let groups = Vec::from_iter(groups.into_iter().flat_map(|(groups, _)| groups.split("],[")));
    statement.operation() == "tensor.collapse_shape"
        && matches!(groups[..], [_, rows, columns] if !rows.contains(',') && !columns.contains(','))
}

/// Whether the operation broadcasts along the first dimension of its result.
pub(super) fn repeats_along_first(statement: &Statement) -> bool {
    match statement.operation() {
        "linalg.broadcast" => statement.integers("dimensions").is_some_and(|it| it.contains(&0)),
        _ => unary_dimensions(statement)
            .is_some_and(|[input, result]| result.first().is_some_and(|it| !input.contains(it))),
    }
}

/// Whether it broadcasts one matrix along all but the last two dimensions.
pub(super) fn repeats_matrix(statement: &Statement) -> bool {
    unary_dimensions(statement)
        .is_some_and(|[input, result]| input.len() == 2 && result.ends_with(&input))
}

/// For a `linalg.generic` with one input whose result depends on that alone: the loops that index
/// its input and its output.
fn unary_dimensions(statement: &Statement) -> Option<[Vec<Option<usize>>; 2]> {
    let text = &statement.text;
    let is_plain = statement.operation() == "linalg.generic" && !text.contains("linalg.index");
    let (_, body) = text.split_once("^bb").filter(|_| is_plain)?;
    let output = names(body, '%').nth(1)?;
    let reads_output = names(body, '%').filter(|&it| it == output).count() > 1;
    if reads_output { None } else { AffineMap::projections(text) }
}
