//! Jinja, as constraints, the words of commands and export templates all use it.
//!
//! An undefined name is an error, nothing is escaped, a boolean prints as `true` or `false`, and
//! every evaluation has a limit on its steps.

use std::iter;

use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, escape_formatter,
    syntax::SyntaxConfigBuilder,
    value::{Rest, Value, ValueKind},
};

use crate::quoted::quoted_length;

/// The most bytes of one tag or expression. Compiling one recurses along a chain of operators.
pub const TAG_LIMIT: usize = 8 << 10;

/// An environment in which one evaluation may take this many steps.
pub fn environment(syntax: &mut SyntaxConfigBuilder, steps: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_syntax(syntax.keep_trailing_newline(true).build().unwrap_or_default());
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(steps));
    // It lets an error name the text that it is about.
    environment.set_debug(true);
    environment.add_function("min", |values: Rest<Value>| values.iter().min().cloned());
    environment.add_function("max", |values: Rest<Value>| values.iter().max().cloned());
    environment.set_formatter(|output, state, value| match value.kind() {
        ValueKind::Bool => Ok(write!(output, "{}", value.is_true())?),
        _ => escape_formatter(output, state, value),
    });
    environment
}

/// Each `{{ expression }}` of a text, with its offset. With `has_blocks`, also each `{% block %}`,
/// and none inside a comment or a raw block.
pub fn tags(text: &str, has_blocks: bool) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    iter::from_fn(move || {
        loop {
            let start = at + text[at..].find('{')?;
            let rest = &text[start..];
            let length = match rest.as_bytes().get(1) {
                Some(b'{') => tag_length(rest, "}}"),
                Some(b'%') if has_blocks => tag_length(rest, "%}"),
                Some(b'#') if has_blocks => {
                    at = start + 2 + rest[2..].find("#}")?;
                    continue;
                }
                _ => {
                    at = start + 1;
                    continue;
                }
            };
            at = start + length;
            if keyword(rest) == "raw" {
                let mut blocks = text[at..].match_indices("{%").map(|(offset, _)| at + offset);
                at = blocks.find(|&it| keyword(&text[it..]) == "endraw").unwrap_or(text.len());
            }
            return Some((start, &rest[..length]));
        }
    })
}

/// The first word of the block that the text starts with, or nothing.
pub fn keyword(text: &str) -> &str {
    let inner = text.strip_prefix("{%").unwrap_or_default();
    let inner = inner.strip_prefix(['-', '+']).unwrap_or(inner).trim_start();
    inner.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The bytes of the tag that the text starts with. It does not end inside a string or brackets.
fn tag_length(text: &str, close: &str) -> usize {
    let (mut at, mut depth) = (2, 0);
    while let Some(next) = text[at..].chars().next() {
        match next {
            _ if depth <= 0 && text[at..].starts_with(close) => return at + close.len(),
            '"' | '\'' => at += quoted_length(&text[at..], next) - 1,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        at += next.len_utf8();
    }
    text.len()
}

/// The first filter, test or method in an expression that does not exist. Jinja itself notices one
/// only if evaluation reaches it, which may depend on the config.
pub fn unknown_call(environment: &Environment<'static>, expression: &str) -> Option<String> {
    let tokens = tokens(expression);
    (0..tokens.len()).find_map(|at| {
        let probe = match tokens[at..] {
            ["|", name, ..] => format!("0 | {name}"),
            ["is", "not", name, ..] | ["is", name, ..] => format!("0 is {name}"),
            [".", name, "(", ..] => format!("''.{name}()"),
            _ => return None,
        };
        let error = environment.compile_expression_owned(probe).ok()?.eval(()).err()?;
        let unknown = [ErrorKind::UnknownFilter, ErrorKind::UnknownTest, ErrorKind::UnknownMethod];
        unknown.contains(&error.kind()).then(|| cause(&error))
    })
}

/// Words, quoted strings, and single marks.
fn tokens(mut text: &str) -> Vec<&str> {
    let (mut tokens, is_word) = (Vec::new(), |c: char| c.is_alphanumeric() || c == '_');
    while let Some(first) = text.chars().next() {
        let length = match first {
            '"' | '\'' => quoted_length(text, first),
            _ if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        tokens.extend((!first.is_whitespace()).then_some(token));
    }
    tokens
}

/// What went wrong, without the place.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::SyntaxError | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (ErrorKind::OutOfFuel, _) => "it takes more steps than the limit allows".into(),
        (ErrorKind::UnknownMethod, Some(detail)) => {
            format!("unknown method: {detail}; use a filter instead, as in `config | items`")
        }
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
