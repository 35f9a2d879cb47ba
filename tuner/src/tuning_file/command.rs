//! A command: a list of words with `{{placeholders}}`.
//!
//! Each word is rendered alone and once, and no shell sees it. So a value stays one word, whatever
//! it contains. Only a placeholder that stands alone and gives a list makes a word of each item.

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use minijinja::{Environment, Error, Value, context, syntax::SyntaxConfig, value::ValueKind};

use super::error::Mistake;
use crate::jinja::{self, TAG_LIMIT};

/// The placeholder for a candidate's own folder.
pub(super) const FOLDER: &str = "dir";

/// Advice for a whole command line that was written as one word.
pub(super) const ONE_WORD_EACH: &str = "each word is a list item of its own";

const STEPS: u64 = 100_000;

const WORD_LIMIT: usize = 4096;

/// Jinja's blocks and comments get delimiters that no word can hold, since `{%` and `{#` are common
/// in scripts.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut syntax = SyntaxConfig::builder();
    syntax.block_delimiters("\0%", "%\0").comment_delimiters("\0#", "#\0");
    jinja::environment(&mut syntax, STEPS)
});

pub(super) struct Word {
    pub line: usize,
    pub text: String,
    /// What its placeholders mention, sorted.
    pub names: Vec<String>,
}

pub(super) struct Command {
    /// At least one.
    pub words: Vec<Word>,
}

impl Word {
    pub fn new(line: usize, text: String) -> Result<Self, Mistake> {
        let placeholders = || jinja::tags(&text, false).map(|(_, tag)| tag);
        if text.contains('\0') {
            return Err(Mistake::at(line, "a word cannot hold a NUL character"));
        } else if placeholders().any(|tag| tag.len() > TAG_LIMIT) {
            return Err(Mistake::at(line, format!("a placeholder has at most {TAG_LIMIT} bytes")));
        }
        let template = ENVIRONMENT.template_from_str(&text);
        let names = template.map(|template| template.undeclared_variables(false));
        let names =
            names.map_err(|it| Mistake::at(line, format!("{text:?}: {}", jinja::cause(&it))));
        let mut names = Vec::from_iter(names?);
        if let Some(cause) = placeholders().find_map(|tag| jinja::unknown_call(&ENVIRONMENT, tag)) {
            return Err(Mistake::at(line, format!("{text:?}: {cause}")));
        }
        names.sort();
        Ok(Self { line, text, names })
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// One word, or one for each item of a list, up to one past the limit.
    pub fn render(&self, context: &Value) -> Result<Vec<String>, String> {
        let print = |item| ENVIRONMENT.render_str("{{ item }}", context! { item });
        let words: Result<Vec<String>, Error> = match self.lone_value(context) {
            Some(list) if matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) => {
                list.try_iter().and_then(|items| items.take(WORD_LIMIT + 1).map(print).collect())
            }
            Some(value) => print(value).map(|word| vec![word]),
            None => ENVIRONMENT.render_str(&self.text, context.clone()).map(|word| vec![word]),
        };
        words.map_err(|error| format!("{:?}: {}", self.text, jinja::cause(&error)))
    }

    /// The value, if the word is a single placeholder that has one.
    fn lone_value(&self, context: &Value) -> Option<Value> {
        let (_, tag) = jinja::tags(&self.text, false).next().filter(|(_, it)| *it == self.text)?;
        let inner = tag.strip_prefix("{{")?.strip_suffix("}}")?;
        // A sign next to the braces is Jinja's whitespace control.
        let inner = inner.strip_prefix(['-', '+']).unwrap_or(inner);
        let inner = inner.strip_suffix(['-', '+']).unwrap_or(inner);
        let value = ENVIRONMENT.compile_expression(inner).ok()?.eval(context.clone()).ok()?;
        (!value.is_undefined()).then_some(value)
    }
}

impl Command {
    pub fn new(key: &str, line: usize, words: Vec<Word>) -> Result<Self, Mistake> {
        if words.is_empty() {
            return Err(Mistake::at(line, format!("{key} needs at least a program")));
        } else if words.len() > WORD_LIMIT {
            return Err(Mistake::at(line, format!("{key} has more than {WORD_LIMIT} words")));
        }
        Ok(Self { words })
    }

    pub fn program(&self) -> &Word {
        &self.words[0]
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.words.iter().any(|word| word.mentions(name))
    }

    /// At least one word.
    pub fn render(&self, context: &Value) -> Result<Vec<String>, Mistake> {
        let mut words = Vec::new();
        for word in &self.words {
            let (text, mistake) = (&word.text, |cause| Mistake::at(word.line, cause));
            words.extend(word.render(context).map_err(mistake)?);
            if words.is_empty() {
                return Err(mistake(format!("{text:?} gives no program")));
            } else if words.len() > WORD_LIMIT {
                return Err(mistake(format!("{text:?} takes the command past {WORD_LIMIT} words")));
            }
        }
        Ok(words)
    }
}

/// A name with a slash is a path from the file's folder, and any other is looked up on the `PATH`.
pub(super) fn program_path(program: &str, folder: &Path) -> PathBuf {
    if program.contains('/') { folder.join(program) } else { program.into() }
}

/// Why a program cannot be started, if that is plain beforehand.
pub(super) fn absence(program: &str, folder: &Path) -> Option<String> {
    let path = program_path(program, folder);
    which::which_in(&path, env::var_os("PATH"), folder).err()?;
    Some(match program.contains('/') {
        true if path.is_file() => format!("the program {program:?} is not executable"),
        true => format!("there is no program {program:?} in {}", folder.display()),
        false if folder.join(program).is_file() => {
            format!("there is no program {program:?} on the PATH; did you mean ./{program}?")
        }
        false if program.contains(' ') => {
            format!("there is no program {program:?} on the PATH; {ONE_WORD_EACH}")
        }
        false => format!("there is no program {program:?} on the PATH"),
    })
}
