//! Jinja, as constraints, the words of commands and export templates all use it.
//!
//! An undefined name is an error, nothing is escaped, booleans print as `true` and `false`, and
//! every evaluation has a limit on its steps.

use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, escape_formatter,
    syntax::{SyntaxConfig, SyntaxConfigBuilder},
    value::ValueKind,
};

/// The most bytes of one tag or expression. Compiling one recurses along a chain of operators.
pub const TAG_LIMIT: usize = 8 << 10;

/// An environment in which one evaluation may take so many steps.
pub fn environment(syntax: &mut SyntaxConfigBuilder, steps: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_syntax(syntax.keep_trailing_newline(true).build().unwrap_or_default());
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(steps));
    // It lets an error name the text that it is about.
    environment.set_debug(true);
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

/// What went wrong, without the place.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::SyntaxError | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
