//! Finds the costly operations of one function, with their epilogues.

use tilewright_kernels::Epilogue;

use super::{
    contraction,
    control::ControlFlow,
    convolution,
    costly::untunable,
    fusion::Fuser,
    graph::{Graph, ValueId},
    lexer::names,
    reading::{Kind, Reading},
    spellings::FUSED_STEP_LIMIT,
    statement::Statement,
    values::{Globals, ValueFacts},
};
use crate::workload::{
    Cause,
    findings::{Skip, Translation},
};

/// Dialects that must be lowered to linalg first.
const HIGHER_DIALECTS: [&str; 3] = ["torch", "stablehlo", "tosa"];

/// What a function has. Each finding comes with its line.
#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub operations: Vec<(usize, Result<Translation, Skip>)>,
    pub remarks: Vec<(usize, String)>,
    /// Each function that it calls, and whether it does so in a loop.
    pub callees: Vec<(String, bool)>,
}

impl Function {
    /// An error comes with its line.
    pub fn read(
        name: String,
        statements: &[Statement],
        globals: &Globals,
    ) -> Result<Self, (usize, Cause)> {
        let (mut function, flow) = (Self { name, ..Self::default() }, ControlFlow::new(statements));
        let (mut values, mut graph) = (ValueFacts::new(globals, &flow), Graph::default());
        let mut found = Vec::new();
        for (statement, &is_in_loop) in statements.iter().zip(&flow.is_in_loop) {
            let line = statement.line;
            function.survey(statement, is_in_loop);
            values.enter(statement);
            let reading = read(statement, &values, &mut graph).map_err(|cause| (line, cause))?;
            let result = graph.record(statement);
            values.record(statement);
            found.extend(reading.map(|reading| (line, is_in_loop, result, reading)));
        }
        let mut fuser = Fuser::new(&graph);
        for (line, is_in_loop, result, reading) in found {
            let outcome = reading.map(|(kind, mut translation)| {
                result.inspect(|&it| fuse(&kind, &mut translation, it, (&graph, &mut fuser)));
                if is_in_loop {
                    count_once(&mut translation, "a loop");
                }
                translation
            });
            function.operations.push((line, outcome));
        }
        Ok(function)
    }

    pub fn has_problems(&self) -> bool {
        self.operations.iter().any(|(_, outcome)| outcome.is_ok())
    }

    /// Notes a call of another function, or a dialect that cannot be read.
    fn survey(&mut self, statement: &Statement, is_in_loop: bool) {
        let (name, line) = (statement.operation(), statement.line);
        if let Some(dialect) = HIGHER_DIALECTS.iter().find(|it| name.split('.').next() == Some(it))
        {
            let advice = "`iree-compile --compile-to=input` turns it into linalg";
            self.remarks.push((line, format!("cannot read the {dialect} dialect; {advice}")));
        }
        if ["call", ".dispatch"].iter().any(|end| name.ends_with(end)) {
            let callee = names(statement.rest().split('(').next().unwrap_or_default(), '@').last();
            self.callees.extend(callee.map(|it| (it.to_owned(), is_in_loop)));
        }
    }
}

/// Notes that the weight may be too low, since the operation stands in this place.
pub(super) fn count_once(translation: &mut Translation, place: &str) {
    let what = if translation.problem.conv.is_some() { "convolution" } else { "product" };
    translation.note(format!("counted one call for a {what} in {place}"));
}

/// `None` unless it is a costly operation.
fn read(
    statement: &Statement,
    values: &ValueFacts,
    graph: &mut Graph,
) -> Result<Option<Reading>, Cause> {
    if statement.is_generic() {
        return Ok(untunable(statement).map(Err));
    }
    let product = contraction::read(statement, values)?;
    let convolution = convolution::read(statement, values, graph)?;
    Ok(product.or(convolution).or_else(|| untunable(statement).map(Err)))
}

/// A convolution gets its epilogue. A product only notes it for `--fuse`, since an epilogue changes
/// the kernel's signature, and programs rely on that of earlier releases.
fn fuse(
    kind: &Kind,
    translation: &mut Translation,
    result: ValueId,
    (graph, fuser): (&Graph, &mut Fuser),
) {
    match *kind {
        Kind::Product(columns) => {
            translation.followed_by = Epilogue(fuser.steps(result, columns, FUSED_STEP_LIMIT))
        }
        Kind::Convolution(named) => {
            convolution::fuse(named, &mut translation.problem, result, (graph, fuser))
        }
        Kind::Unfused => {}
    }
}
