//! A forward dataflow analysis of one function's values: which are constant, blank, or broadcast.
//!
//! That decides a problem's `const_b`, `accumulate` and batch strides. A value of which nothing is
//! known has none of these facts, which gives the most general problem.

use std::collections::{HashMap, HashSet};

use super::{
    body::Body,
    broadcast,
    buffers::{self, Buffers},
    control::ControlFlow,
    lexer::{is_zero, names},
    statement::Statement,
};

/// The dialects whose operations have a constant result if their operands are constant.
const PURE: [&str; 6] =
    ["linalg.", "tensor.", "arith.", "math.", "bufferization.to_", "iree_encoding."];

/// Operations that change the shape of their first operand, and none of its elements.
const RESHAPES: [&str; 5] = [
    "tensor.expand_shape",
    "tensor.collapse_shape",
    "tensor.cast",
    "tensor.reshape",
    "flow.tensor.reshape",
];

/// The ends of the names of operations that only copy or convert elements of their first operand,
/// and so keep it blank.
const COPIES: [&str; 21] = [
    "linalg.fill",
    "linalg.broadcast",
    "linalg.transpose",
    ".copy",
    ".splat",
    ".clone",
    "tensor.extract",
    "tensor.extract_slice",
    "arith.extf",
    "arith.truncf",
    "arith.extsi",
    "arith.extui",
    "arith.trunci",
    "arith.sitofp",
    "arith.uitofp",
    "arith.index_cast",
    ".to_buffer",
    ".to_memref",
    ".to_tensor",
    ".materialize_in_destination",
    ".set_encoding",
];

/// The same for those whose result is uninitialised, unless they are given a `copy`.
const ALLOCATIONS: [&str; 5] = [".empty", ".init_tensor", ".alloc_tensor", ".alloc", ".alloca"];

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub is_constant: bool,
    /// It is all zeros or uninitialised, so a product into it need not accumulate.
    is_blank: bool,
    /// The same for each index of its first dimension.
    pub is_broadcast: bool,
    /// It is one matrix, broadcast along all but the last two dimensions.
    repeats_matrix: bool,
}

/// The facts of the globals that never change.
#[derive(Default)]
pub(super) struct Globals(HashMap<String, Facts>);

impl Globals {
    /// Remembers the global, and says whether the statement declares one.
    pub fn record(&mut self, statement: &Statement) -> bool {
        let (keywords, rest) = statement.rest().split_once('@').unwrap_or_default();
        let is_constant = match statement.operation() {
            "util.global" | "ml_program.global" => !keywords.contains("mutable"),
            "memref.global" => keywords.contains("constant"),
            _ => return false,
        };
        let is_blank = rest.find("dense<").is_some_and(|at| is_zero(&rest[at..]));
        let name = names(statement.rest(), '@').next().filter(|_| is_constant);
        self.0.extend(
            name.map(|it| (it.to_owned(), Facts { is_constant, is_blank, ..Facts::default() })),
        );
        true
    }
}

pub(super) struct ValueFacts<'a> {
    facts: HashMap<&'a str, Facts>,
    buffers: Buffers,
    globals: &'a Globals,
    flow: &'a ControlFlow<'a>,
}

impl<'a> ValueFacts<'a> {
    pub fn new(globals: &'a Globals, flow: &'a ControlFlow<'a>) -> Self {
        Self { facts: HashMap::new(), buffers: Buffers::default(), globals, flow }
    }

    pub fn facts(&self, name: &str) -> Facts {
        self.facts.get(name).copied().unwrap_or_default()
    }

    /// Whether it is all zeros or uninitialised.
    pub fn is_blank(&self, name: &str) -> bool {
        self.facts(name).is_blank || self.buffers.is_blank(name)
    }

    /// Comes before any question about the statement's operands.
    pub fn enter(&mut self, statement: &Statement) {
        self.buffers.enter(statement);
    }

    pub fn record(&mut self, statement: &'a Statement) {
        if statement.starts_with('^') {
            for argument in names(&statement.text, '%') {
                let facts = self.flow.origin(argument).map(|origin| self.facts(origin));
                self.facts.insert(argument, facts.unwrap_or_default());
            }
            return;
        }
        let mut facts = self.derive(statement);
        facts.is_blank |= self.gives_blank(statement);
        if statement.text.contains("memref<") {
            let gives_tensor = statement.operation().ends_with(".to_tensor");
            self.buffers.record(statement, facts.is_blank && !gives_tensor);
            // A buffer that starts blank is there to be written.
            facts.is_constant &= !facts.is_blank;
            facts.is_blank &= gives_tensor;
        }
        // The arguments of its regions, as in `iter_args(%sum = %zero)`, may reuse a name.
        let bindings = statement.rest().rsplit('=').skip(1);
        let bound = bindings.filter_map(|it| it.trim_end().rsplit_once('%')).map(|(_, name)| name);
        bound.for_each(|name| _ = self.facts.remove(name));
        self.facts.extend(statement.results().map(|name| (name, facts)));
    }

    fn derive(&self, statement: &Statement) -> Facts {
        let (name, rest) = (statement.operation(), statement.rest());
        let constant = |is_constant| Facts { is_constant, ..Facts::default() };
        let first = statement.uses().next().map(|first| self.facts(first)).unwrap_or_default();
        let global = || names(rest, '@').find_map(|it| self.globals.0.get(it).copied());
        match name {
            "tensor.empty" => constant(true),
            "arith.constant" | "constant" | "flow.tensor.constant" | "util.unfoldable_constant" => {
                Facts { is_blank: is_zero(rest), ..constant(name != "util.unfoldable_constant") }
            }
            "ml_program.global_load_const" => global().unwrap_or(constant(true)),
            "util.global.load" | "memref.get_global" => {
                global().unwrap_or(constant(rest.starts_with("immutable")))
            }
            "linalg.fill" => first,
            _ if RESHAPES.contains(&name) => {
                let repeats_matrix =
                    first.repeats_matrix && broadcast::joins_batch_dimensions(statement);
                Facts { is_broadcast: repeats_matrix, repeats_matrix, ..first }
            }
            _ => {
                let is_pure = PURE.iter().any(|it| name.starts_with(it)) || buffers::is_view(name);
                Facts {
                    is_broadcast: broadcast::repeats_along_first(statement),
                    repeats_matrix: broadcast::repeats_matrix(statement),
                    ..constant(is_pure && self.are_constant(rest))
                }
            }
        }
    }

    /// Whether all that it gives or writes is blank.
    fn gives_blank(&self, statement: &Statement) -> bool {
        let name = statement.operation();
        let is_any = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        match name {
            "linalg.generic" | "linalg.map" | "tensor.generate" => self.yields_blank(statement),
            _ if is_any(&ALLOCATIONS) => !statement.rest().contains("copy"),
            _ => is_any(&COPIES) && statement.uses().next().is_some_and(|it| self.is_blank(it)),
        }
    }

    /// Whether its body yields a zero, or an element of a blank input.
    fn yields_blank(&self, statement: &Statement) -> bool {
        let Some(body) = Body::of(statement) else { return false };
        match (
            body.definition(body.yielded),
            body.arguments.iter().position(|&it| it == body.yielded),
        ) {
            (Some(operation), _) => operation.name == "arith.constant" && is_zero(operation.rest),
            (_, Some(at)) => statement
                .operands("ins")
                .is_some_and(|inputs| inputs.get(at).is_some_and(|(it, _)| self.is_blank(it))),
            _ => self.is_blank(body.yielded),
        }
    }

    /// Whether all values that an operation takes from outside its own body are constant.
    fn are_constant(&self, text: &str) -> bool {
        let (_, body) = text.split_once("^bb").unwrap_or_default();
        let (arguments, body) = body.split_once(')').unwrap_or_default();
        let assigned = body.lines().filter_map(|line| Some(line.split_once('=')?.0));
        let own: HashSet<&str> =
            assigned.chain([arguments]).flat_map(|it| names(it, '%')).collect();
        // Of any other operation with a body, only the first line is known.
        !text.trim_end().ends_with('{')
            && names(text, '%').all(|name| own.contains(name) || self.facts(name).is_constant)
    }
}
