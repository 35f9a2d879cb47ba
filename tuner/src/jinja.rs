//! Jinja, as constraints, the words of commands and export templates all use it.
//!
//! An undefined name is an error, nothing is escaped, a boolean prints as `true` or `false`, and
//! every evaluation has a limit on its steps.

use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, escape_formatter,
    syntax::{SyntaxConfig, SyntaxConfigBuilder},
    value::{Rest, Value, ValueKind},
};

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

/// Jinja's usual delimiters.
pub fn usual_syntax() -> SyntaxConfigBuilder {
    SyntaxConfig::builder()
}

/// The offset of the first tag between these delimiters that is longer than [`TAG_LIMIT`].
pub fn overlong_tag(text: &str, [open, close]: [&str; 2]) -> Option<usize> {
    let mut end = 0;
    text.match_indices(open).map(|(start, _)| start).find(|&start| {
        if start >= end {
            end = text[start..].find(close).map_or(text.len(), |length| start + length);
        }
        end - start > TAG_LIMIT
    })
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

/// The bytes of the string that the text starts with, both quotes included.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut rest = text.char_indices().skip(1);
    while let Some((at, c)) = rest.next() {
        if c == quote {
            return at + 1;
        } else if c == '\\' {
            rest.next();
        }
    }
    text.len()
}

/// What went wrong, without the place.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::SyntaxError | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
