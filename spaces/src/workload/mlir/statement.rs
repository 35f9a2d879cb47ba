//! Groups lines into statements.
//!
//! An operation of linalg may span lines, and comes whole, with its body. Any other comes as its
//! first line, so the operations in its regions are statements of their own.

use std::mem;

/// A longer operation of linalg is taken to be unterminated.
const LENGTH_LIMIT: usize = 1 << 20;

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
        let name = self.halves().1.trim_start_matches('"');
        name.split(|c: char| !is_name_character(c)).next().unwrap_or_default()
    }

    pub fn results(&self) -> impl Iterator<Item = &str> {
        names(self.halves().0, '%')
    }

    /// What follows the operation's name.
    pub fn rest(&self) -> &str {
        self.halves().1.get(self.operation().len()..).unwrap_or_default().trim_start()
    }

    /// The operands in `ins(%a, %b : A, B)`, or in `outs(...)`.
    pub fn operands(&self, keyword: &str) -> Option<Vec<Operand<'_>>> {
        let mut lists = self.text.split(keyword).skip(1);
        let list = lists.find_map(|rest| rest.trim_start().strip_prefix('('))?;
        let (values, types) = list.split_once(':')?;
        // Commas and brackets within a type's angle brackets are its own.
        let mut open = 0usize;
        let types = types.split(|c| {
            open = (open + usize::from(c == '<')).saturating_sub(usize::from(c == '>'));
            open == 0 && (c == ',' || c == ')')
        });
        Some(names(values, '%').zip(types.map(str::trim)).collect())
    }

    /// The list after a keyword, as in `low[0, 1]` or `dimensions = [0, 2]`, if it is static.
    pub fn integers(&self, keyword: &str) -> Option<Vec<u32>> {
        let mut lists = self.text.split(keyword).skip(1);
        let list = lists.find_map(|rest| rest.trim_start_matches([' ', '=']).strip_prefix('['))?;
        list.split_once(']')?.0.split(',').map(|it| it.trim().parse().ok()).collect()
    }
}

/// The value of a scalar or a splat, such as `dense<0.5> : tensor<f32>`. One in hexadecimal is the
/// bits of an `f32`.
pub(super) fn literal(text: &str) -> Option<f32> {
    let number = text.trim_start().trim_start_matches("dense<").split(['>', ' ', ':']).next()?;
    match number.strip_prefix("0x") {
        Some(bits) => u32::from_str_radix(bits, 16).ok().map(f32::from_bits),
        None => number.trim().parse().ok(),
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$-".contains(c)
}

/// The names that follow a sigil: `%` for values, `@` for symbols.
pub(super) fn names(text: &str, sigil: char) -> impl Iterator<Item = &str> {
    text.split(sigil).skip(1).map(|rest| match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap_or_default(),
        None => rest.split(|c| !is_name_character(c)).next().unwrap_or_default(),
    })
}

/// Collects lines until they make a statement.
#[derive(Default)]
pub(super) struct Statements {
    pending: Statement,
    /// Whether the pending operation has reached its `outs`, and whether its body has begun.
    has_results: bool,
    has_body: bool,
    brackets: usize,
    depth: usize,
}

impl Statements {
    /// Takes a line, and returns the statement that it completes.
    pub fn push(&mut self, line: &str, number: usize) -> Option<Statement> {
        let code = line.split("//").next().unwrap_or_default();
        if self.pending.text.len() > LENGTH_LIMIT || code.trim().is_empty() {
            return None;
        }
        if self.pending.text.is_empty() {
            (self.pending.line, self.pending.depth) = (number, self.depth);
            (self.has_results, self.has_body, self.brackets) = (false, false, 0);
        }
        self.pending.text.extend([code, "\n"]);
        let count = |c| code.matches(c).count();
        self.depth = (self.depth + count('{')).saturating_sub(count('}'));
        self.brackets = (self.brackets + count('(')).saturating_sub(count(')'));
        self.has_results |= code.contains("outs");
        self.has_body |= code.contains("^bb");
        self.is_whole().then(|| mem::take(&mut self.pending))
    }

    fn is_whole(&self) -> bool {
        let is_closed = self.has_results && self.brackets == 0 && self.depth <= self.pending.depth;
        match self.pending.operation() {
            "linalg.generic" => is_closed && self.has_body,
            "linalg.yield" | "linalg.index" | "linalg.pack" | "linalg.unpack" => true,
            name => is_closed || !name.starts_with("linalg."),
        }
    }

    /// The line of an operation that has not ended.
    pub fn unfinished(&self) -> Option<usize> {
        (!self.pending.text.is_empty()).then_some(self.pending.line)
    }
}
