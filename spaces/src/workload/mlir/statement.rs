//! Groups lines into statements.
//!
//! A statement goes on until a line starts another. An operation of linalg comes whole, with its
//! body. Any other ends where its region begins, so the operations there are statements of their
//! own, as are labels and closing braces.

use std::mem;

use super::lexer::{self, names};
use crate::workload::{Cause, lines::KEPT_MIB};

/// What is kept of a statement.
const LENGTH_LIMIT: usize = KEPT_MIB << 20;

/// What is kept of a constant. MLIR prints one with a single value as a short splat.
const CONSTANT_LIMIT: usize = 4096;

/// Operations whose names have no dialect.
const BARE_OPERATIONS: [&str; 7] =
    ["module", "func", "return", "call", "constant", "br", "cond_br"];

#[derive(Default)]
pub(super) struct Statement {
    pub text: String,
    pub line: usize,
    /// How many braces are open before it.
    pub depth: usize,
}

/// A value with its type.
pub(super) type Operand<'a> = (&'a str, &'a str);

impl Statement {
    /// The text before any `=` that gives results, and the text from the operation's name on.
    fn halves(&self) -> (&str, &str) {
        let text = self.text.trim_start();
        let halves = text.starts_with('%').then(|| text.split_once('=')).flatten();
        halves.map_or(("", text), |(results, rest)| (results, rest.trim_start()))
    }

    pub fn operation(&self) -> &str {
        lexer::name(self.halves().1.trim_start_matches('"'))
    }

    /// Whether it is in the generic form, with its name in quotes.
    pub fn is_generic(&self) -> bool {
        self.halves().1.starts_with('"')
    }

    pub fn starts_with(&self, sigil: char) -> bool {
        self.text.trim_start().starts_with(sigil)
    }

    pub fn results(&self) -> impl Iterator<Item = &str> {
        names(self.halves().0, '%')
    }

    /// What follows the operation's name.
    pub fn rest(&self) -> &str {
        self.halves().1.get(self.operation().len()..).unwrap_or_default().trim_start()
    }

    /// The values that it mentions, apart from its results.
    pub fn uses(&self) -> impl Iterator<Item = &str> {
        names(self.rest(), '%')
    }

    /// The operands in `ins(%a, %b : A, B)`, or in `outs(...)`.
    pub fn operands(&self, keyword: &str) -> Option<Vec<Operand<'_>>> {
        let mut lists = self.text.split(keyword).skip(1);
        let list = lists.find_map(|rest| rest.trim_start().strip_prefix('('))?;
        let (values, types) = list.split_once(':')?;
        Some(names(values, '%').zip(lexer::list(types)).collect())
    }

    /// The list after a keyword, as in `low[0, 1]` or `dimensions = [0, 2]`, if it is static.
    pub fn integers(&self, keyword: &str) -> Option<Vec<u32>> {
        let mut lists = self.text.split(keyword).skip(1);
        let list = lists.find_map(|rest| rest.trim_start_matches([' ', '=']).strip_prefix('['))?;
        list.split_once(']')?.0.split(',').map(|it| it.trim().parse().ok()).collect()
    }

    /// The error for an operation that does not have what it needs.
    pub fn lacks(&self, needed: &'static str) -> Cause {
        Cause::Operation(self.operation().to_owned(), needed)
    }

    /// The same, if that is the operands of a product or a convolution.
    pub fn lacks_operands(&self) -> Cause {
        self.lacks("two inputs and one result, with sizes of the right rank")
    }

    /// Whether the braces after its first line are part of it.
    fn takes_braces(&self) -> bool {
        let name = self.operation();
        let is_alias = self.starts_with('#') || self.starts_with('!');
        is_alias || !self.is_generic() && (name.starts_with("linalg.") || name == "tensor.generate")
    }
}

/// Whether a line can start a statement, as opposed to going on with one, as `outs(...)` does.
fn starts_statement(code: &str) -> bool {
    let code = code.trim_start();
    let name = lexer::name(code.trim_start_matches('"'));
    match code.chars().next() {
        Some('}' | '^') => true,
        Some('%' | '#' | '!') => code.split_once('=').is_some_and(|(names, _)| {
            !names.contains(['<', '(', '[']) && (code.starts_with('%') || !names.contains(','))
        }),
        Some('"' | 'a'..='z') => name.contains('.') || BARE_OPERATIONS.contains(&name),
        _ => false,
    }
}

/// Collects lines until they make a statement.
#[derive(Default)]
pub(super) struct Statements {
    pending: Statement,
    takes_braces: bool,
    /// The pending statement is whole, whatever follows.
    has_ended: bool,
    /// Those that it has left open.
    brackets: usize,
    depth: usize,
}

impl Statements {
    /// Takes a line, and returns the statement before it, if the line starts another.
    pub fn push(&mut self, line: &str, number: usize) -> Option<Statement> {
        let code = lexer::code(line);
        if code.trim().is_empty() {
            return None;
        }
        let goes_on = self.is_open() || !starts_statement(&code);
        let whole = if self.has_ended || !goes_on { self.take() } else { None };
        if self.pending.text.is_empty() {
            (self.pending.line, self.pending.depth, self.brackets) = (number, self.depth, 0);
        }
        // The operation's name may stand on the line after its results.
        let is_unnamed =
            self.pending.text.len() < CONSTANT_LIMIT && self.pending.operation().is_empty();
        if self.pending.text.len() < LENGTH_LIMIT {
            self.pending.text.extend([&code, "\n"]);
        }
        if is_unnamed {
            self.takes_braces = self.pending.takes_braces();
        }
        let count = |any: &[char]| code.matches(any).count();
        let opens_region = !self.takes_braces && code.trim_end().ends_with('{');
        // A line that was cut off has lost its closing brackets.
        self.has_ended = opens_region || line.len() >= LENGTH_LIMIT;
        self.depth = (self.depth + count(&['{'])).saturating_sub(count(&['}']));
        self.brackets = (self.brackets + count(&['(', '['])).saturating_sub(count(&[')', ']']));
        whole
    }

    fn is_open(&self) -> bool {
        self.brackets > 0
            || self.takes_braces && self.depth > self.pending.depth
            || self.pending.text.trim_end().ends_with('=')
    }

    fn take(&mut self) -> Option<Statement> {
        let mut statement = Some(mem::take(&mut self.pending)).filter(|it| !it.text.is_empty())?;
        if statement.text.len() > CONSTANT_LIMIT
            && ["constant", "global"].iter().any(|it| statement.operation().ends_with(it))
        {
            statement.text = statement.text.chars().take(CONSTANT_LIMIT).collect();
        }
        Some(statement)
    }

    /// The last statement, or else the line of an alias or an operation of linalg that has not
    /// ended.
    pub fn finish(mut self) -> Result<Option<Statement>, usize> {
        let Statement { text, line, .. } = &self.pending;
        let is_cut =
            self.is_open() || self.pending.operands("ins").is_some() && !text.contains("outs");
        if is_cut && self.takes_braces { Err(*line) } else { Ok(self.take()) }
    }
}
