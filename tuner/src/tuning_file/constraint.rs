//! Constraints: Jinja expressions over knobs and parameters, which every config must make true.

use std::sync::LazyLock;

use minijinja::{Environment, Expression, Value, syntax::SyntaxConfig};

use super::error::Mistake;
use crate::jinja::{self, TAG_LIMIT};

/// Far more than arithmetic on a hundred knobs takes.
const STEPS: u64 = 10_000;

static ENVIRONMENT: LazyLock<Environment> =
    LazyLock::new(|| jinja::environment(&mut SyntaxConfig::builder(), STEPS));

pub(super) struct Constraint {
    pub line: usize,
    pub text: String,
    /// The knobs and parameters that it mentions, sorted.
    pub names: Vec<String>,
    expression: Expression<'static, 'static>,
}

impl Constraint {
    pub fn new(line: usize, text: String) -> Result<Self, Mistake> {
        if text.len() > TAG_LIMIT {
            return Err(Mistake::at(line, format!("a constraint has at most {TAG_LIMIT} bytes")));
        }
        let expression = ENVIRONMENT.compile_expression_owned(text.clone()).map_err(|error| {
            let is_like_c = text.replace("!=", "").contains(['&', '|', '!']);
            let hint = if is_like_c { "; the operators are `and`, `or` and `not`" } else { "" };
            Mistake::at(line, format!("{text:?}: {}{hint}", jinja::cause(&error)))
        })?;
        if let Some(cause) = jinja::unknown_call(&ENVIRONMENT, &text) {
            return Err(Mistake::at(line, format!("{text:?}: {cause}")));
        }
        let mut names = Vec::from_iter(expression.undeclared_variables(false));
        names.sort();
        Ok(Self { line, text, names, expression })
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// An error, such as a division by zero, rules the config out.
    pub fn holds(&self, context: &Value) -> bool {
        self.expression.eval(context.clone()).is_ok_and(|verdict| verdict.is_true())
    }

    /// Why it cannot be evaluated for a config, if it cannot.
    pub fn error(&self, context: &Value) -> Option<String> {
        self.expression.eval(context.clone()).err().map(|error| jinja::cause(&error))
    }
}

/// Whether an expression can mention a knob or a parameter of this name.
pub(super) fn is_name(name: &str) -> bool {
    let expression = ENVIRONMENT.compile_expression_owned(name.to_owned());
    expression.is_ok_and(|it| it.undeclared_variables(false).iter().eq([name]))
}

/// Whether Jinja itself defines the name, as it does `range`.
pub(super) fn is_built_in(name: &str) -> bool {
    ENVIRONMENT.globals().any(|(global, _)| global == name)
}
