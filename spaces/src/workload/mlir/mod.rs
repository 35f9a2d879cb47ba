//! Reads models in MLIR's linalg dialect, as `iree-compile --compile-to=input` prints them.
//!
//! This is not a full parser of MLIR, and reads one line at a time. [`statement`] finds the
//! operations, [`values`] propagates what is constant, zero or broadcast, and [`matmul`] turns
//! linalg's named products into problems.

mod aliases;
mod matmul;
mod statement;
mod values;

use std::io::Read;

use self::{
    aliases::Aliases,
    statement::{Statement, Statements},
    values::ValueFacts,
};
use super::{
    Cause, Item, Place, Warning, WorkloadError,
    findings::{Findings, Skip},
    lines,
};

/// Parts of the names of costly operations that cannot be tuned. A user is warned of those.
const UNTUNABLE: [&str; 8] =
    ["conv", "matmul", "mmt4d", "contract", "attention", "dot", "einsum", "onnx.Gemm"];

/// Dialects that must be lowered to linalg first.
const HIGHER_DIALECTS: [&str; 3] = ["torch", "stablehlo", "tosa"];

const LOOPS: [&str; 4] = ["scf.for", "scf.forall", "scf.while", "affine.for"];

pub(super) fn resembles(head: &str) -> bool {
    let starts = ["module {", "module @", "module attributes {", "func.func ", "util.func "];
    head.split(['\n', '\r'])
        .any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
}

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut model = Model {
        findings: Findings::new(place),
        values: ValueFacts::default(),
        aliases: Aliases::default(),
        loop_depth: None,
    };
    let mut statements = Statements::default();
    lines::for_each(input, place, |line, number| match statements.push(line, number) {
        Some(it) => model.add(&it).map_err(|cause| place.at(it.line).error(cause)),
        None => Ok(()),
    })?;
    match statements.unfinished() {
        Some(line) => Err(place.at(line).error(Cause::Unfinished)),
        None => model.findings.finish(warn),
    }
}

struct Model<'a> {
    findings: Findings<'a>,
    values: ValueFacts,
    aliases: Aliases,
    /// How many braces were open before the outermost open loop.
    loop_depth: Option<usize>,
}

impl Model<'_> {
    fn add(&mut self, statement: &Statement) -> Result<(), Cause> {
        self.aliases.record(&statement.text);
        let statement = &Statement { text: self.aliases.inlined(&statement.text), ..*statement };
        let (name, line) = (statement.operation(), statement.line);
        // The second region of a `while` starts on a line that closes the first.
        self.loop_depth.take_if(|depth| statement.depth <= *depth);
        if LOOPS.contains(&name) {
            self.loop_depth.get_or_insert(statement.depth);
        }
        if let Some(dialect) = HIGHER_DIALECTS.iter().find(|it| name.split('.').next() == Some(it))
        {
            let advice = "`iree-compile --compile-to=input` turns it into linalg";
            self.findings.remark(format!("cannot read the {dialect} dialect; {advice}"), line, 1);
        }
        if let Some(outcome) = matmul::read(statement, &self.values)? {
            if outcome.is_ok() && self.loop_depth.is_some() {
                self.findings.remark(
                    "counted one call for a product in a loop".to_owned(),
                    line,
                    1,
                );
            }
            self.findings.add("", outcome, line, 1)?;
        } else if let Some(skip) = untunable(statement) {
            self.findings.add("", Err(skip), line, 1)?;
        }
        self.values.record(statement);
        Ok(())
    }
}

fn untunable(statement: &Statement) -> Option<Skip> {
    let (name, text) = (statement.operation(), &statement.text);
    let is_contraction = name == "linalg.generic"
        && text.contains("\"reduction\"")
        && text.contains("arith.mul")
        && statement.operands("ins").is_some_and(|inputs| inputs.len() > 1);
    if is_contraction {
        return Some(Skip::new("a contraction that is written as linalg.generic"));
    }
    let is_costly = UNTUNABLE.iter().any(|part| name.contains(part)) && !name.contains("conver");
    (is_costly || name.ends_with(".mm") || name.ends_with(".bmm")).then(|| Skip::new(name))
}
