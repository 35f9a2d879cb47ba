//! Reads models in MLIR's linalg dialect, as `iree-compile --compile-to=input` prints them.
//!
//! This is not a full parser of MLIR, and reads one line at a time. [`statement`] finds the
//! operations, and [`values`] propagates what is constant, zero or broadcast. [`matmul`] and
//! [`convolution`] turn linalg's named operations into problems. At the end of a function,
//! [`fusion`] finds their epilogues in its [`graph`].

mod aliases;
mod convolution;
mod elementwise;
mod fusion;
mod graph;
mod matmul;
mod named_convolutions;
mod operand;
mod reading;
mod spellings;
mod statement;
mod values;

use std::{io::Read, mem};

use tilewright_kernels::{Epilogue, Problem};

use self::{
    aliases::Aliases,
    fusion::Fuser,
    graph::{Graph, ValueId},
    reading::{Kind, Reading},
    statement::{Statement, Statements},
    values::ValueFacts,
};
pub use self::{
    named_convolutions::NamedConvolution,
    spellings::{Constant, Elementwise, FUSED_STEP_LIMIT, Input, Spelling, Term},
};
use super::{
    Cause, Item, Place, Warning, WorkloadError,
    findings::{Findings, Skip, Translation},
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
        graph: Graph::default(),
        found: Vec::new(),
    };
    let mut statements = Statements::default();
    lines::for_each(input, place, |line, number| match statements.push(line, number) {
        Some(it) => model.add(&it).map_err(|cause| place.at(it.line).error(cause)),
        None => Ok(()),
    })?;
    match statements.unfinished() {
        Some(line) => Err(place.at(line).error(Cause::Unfinished)),
        None => {
            model.end_function().map_err(|cause| place.error(cause))?;
            model.findings.finish(warn)
        }
    }
}

struct Model<'a> {
    findings: Findings<'a>,
    values: ValueFacts,
    aliases: Aliases,
    /// How many braces were open before the outermost open loop.
    loop_depth: Option<usize>,
    graph: Graph,
    /// The operations of the present function, whose epilogues are yet to come.
    found: Vec<Found>,
}

struct Found {
    problem: Problem,
    kind: Kind,
    result: Option<ValueId>,
    line: usize,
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
        if matches!(name, "func.func" | "util.func") {
            self.end_function()?;
        }
        let operation = self.read(statement)?;
        let result = self.graph.record(statement);
        self.values.record(statement);
        match operation {
            Some(Ok((kind, problem))) => self.keep(Found { problem, kind, result, line }),
            Some(Err(skip)) => self.findings.add("", Err(skip), line, 1)?,
            None => {}
        }
        Ok(())
    }

    /// `None` unless it is a costly operation.
    fn read(&mut self, statement: &Statement) -> Result<Option<Reading>, Cause> {
        let product = matmul::read(statement, &self.values)?;
        let convolution = convolution::read(statement, &self.values, &mut self.graph)?;
        Ok(product.or(convolution).or_else(|| untunable(statement).map(Err)))
    }

    fn keep(&mut self, found: Found) {
        if self.loop_depth.is_some() {
            let what = if found.problem.conv.is_some() { "convolution" } else { "product" };
            self.findings.remark(format!("counted one call for a {what} in a loop"), found.line, 1);
        }
        self.found.push(found);
    }

    /// A convolution gets its epilogue. A product only notes it, since released programs rely on
    /// the signatures of its kernel.
    fn end_function(&mut self) -> Result<(), Cause> {
        let graph = &mem::take(&mut self.graph);
        let mut fuser = Fuser::new(graph);
        for Found { mut problem, kind, result, line } in mem::take(&mut self.found) {
            let mut steps = Vec::new();
            match (kind, result) {
                (Kind::Product(columns), Some(it)) => {
                    steps = fuser.steps(it, columns, FUSED_STEP_LIMIT)
                }
                (Kind::Convolution(named), Some(it)) => {
                    convolution::fuse(named, &mut problem, it, (graph, &mut fuser))
                }
                (_, None) => {}
            }
            let translation = Translation { followed_by: Epilogue(steps), ..problem.into() };
            self.findings.add("", Ok(translation), line, 1)?;
        }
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
