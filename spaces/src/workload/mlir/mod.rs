//! Reads models in MLIR's linalg dialect, on tensors or memrefs.
//!
//! This is not a full parser of MLIR. It streams the lines into [`statement`]s, and holds those of
//! one [`function`] at a time. There, [`values`] propagates what is constant, zero or broadcast,
//! [`contraction`] and [`convolution`] turn operations into problems, and [`fusion`] finds their
//! epilogues in the function's [`graph`]. Statements outside any function count as one.

mod affine;
mod aliases;
mod body;
mod broadcast;
mod buffers;
mod contraction;
mod control;
mod convolution;
mod costly;
mod dumps;
mod elementwise;
mod function;
mod fusion;
mod graph;
mod lexer;
mod loops;
mod named_convolutions;
mod named_products;
mod operand;
mod reading;
mod shaped;
mod spellings;
mod statement;
mod values;

use std::{io::Read, mem};

use self::{
    aliases::Aliases,
    dumps::Functions,
    function::Function,
    statement::{Statement, Statements},
    values::Globals,
};
pub use self::{
    named_convolutions::NamedConvolution,
    spellings::{Constant, Elementwise, FUSED_STEP_LIMIT, Input, Spelling, Term},
};
use super::{Cause, Item, Place, Warning, WorkloadError, findings::Findings, lines};

/// Whether a line starts a module or a function, or is an operation of linalg.
pub(super) fn resembles(head: &str) -> bool {
    let starts = [
        "module {",
        "module @",
        "module attributes {",
        "func.func ",
        "util.func ",
        "func @",
        "\"builtin.module\"",
    ];
    // A table may have the name of an operation in its first column, but has no operands.
    let has_operands = head.contains("(%");
    head.split(['\n', '\r']).map(str::trim_start).any(|line| {
        let assigned = line.strip_prefix('%').and_then(|rest| rest.split_once('='));
        let operation =
            assigned.map_or(line, |(_, rest)| rest.trim_start().trim_start_matches('"'));
        has_operands && operation.starts_with("linalg.")
            || starts.iter().any(|it| line.starts_with(it))
    })
}

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let (mut reader, at_line) =
        (Reader::default(), |(line, cause): Failure| place.at(line).error(cause));
    lines::for_each(input, place, |line, number| reader.push(line, number).map_err(at_line))?;
    reader.end_text().map_err(at_line)?;
    let mut findings = Findings::new(place);
    reader.functions.report(&mut findings).map_err(|cause| place.error(cause))?;
    findings.finish(warn)
}

/// A mistake, with its line.
type Failure = (usize, Cause);

#[derive(Default)]
struct Reader {
    statements: Statements,
    aliases: Aliases,
    globals: Globals,
    /// The name of the present function, and its statements so far.
    name: String,
    body: Vec<Statement>,
    functions: Functions,
}

impl Reader {
    fn push(&mut self, line: &str, number: usize) -> Result<(), Failure> {
        if dumps::is_header(line) {
            self.end_text()?;
            self.functions.begin_dump(line);
            Ok(())
        } else {
            self.statements.push(line, number).map_or(Ok(()), |statement| self.add(statement))
        }
    }

    fn add(&mut self, mut statement: Statement) -> Result<(), Failure> {
        if self.aliases.record(&statement.text) {
            return Ok(());
        }
        statement.text = self.aliases.inlined(&statement.text);
        match statement.operation() {
            "module" | "builtin.module" if statement.depth == 0 => {
                self.end_function()?;
                self.functions.begin_module();
            }
            name if name == "func" || name.ends_with(".func") => {
                self.end_function()?;
                self.name = lexer::names(statement.rest(), '@').next().unwrap_or_default().into();
            }
            _ => {}
        }
        if !self.globals.record(&statement) {
            self.body.push(statement);
        }
        Ok(())
    }

    /// At the end of a dump, or of the file.
    fn end_text(&mut self) -> Result<(), Failure> {
        match mem::take(&mut self.statements).finish() {
            Ok(last) => last.map_or(Ok(()), |statement| self.add(statement))?,
            Err(_) if self.functions.is_settled(&self.name) => {}
            Err(line) => return Err((line, Cause::Unfinished)),
        }
        self.end_function()
    }

    fn end_function(&mut self) -> Result<(), Failure> {
        let (name, body) = (mem::take(&mut self.name), mem::take(&mut self.body));
        if let Some(first) = body.first().filter(|_| body.iter().any(costly::may_be_product)) {
            let signature = if name.is_empty() { "" } else { first.rest() };
            self.functions.see(&name, signature, first.line);
        }
        if !self.functions.is_settled(&name) {
            self.functions.add(Function::read(name, &body, &self.globals)?);
        }
        Ok(())
    }
}
