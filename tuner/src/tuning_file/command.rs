//! A command: a list of words with `{{placeholders}}`.
//!
//! Each word is rendered alone and once, and no shell sees it. So a value stays one word, whatever
//! it contains.

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use minijinja::{Environment, Value};

use super::error::Mistake;
use crate::jinja::{self, TAG_LIMIT};

/// The placeholder for a candidate's own folder.
pub(super) const FOLDER: &str = "dir";

const STEPS: u64 = 100_000;

const WORD_LIMIT: usize = 4096;

/// Jinja's blocks and comments get delimiters that no word can hold, since `{%` and `{#` are common
/// in scripts.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut syntax = jinja::usual_syntax();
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

    pub fn render(&self, context: &Value) -> Result<String, String> {
        let rendered = ENVIRONMENT.render_str(&self.text, context.clone());
        rendered.map_err(|error| format!("{:?}: {}", self.text, jinja::cause(&error)))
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

    pub fn render(&self, context: &Value) -> Result<Vec<String>, String> {
        self.words.iter().map(|word| word.render(context)).collect()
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
            format!(
                "there is no program {program:?} on the PATH; each word is a list item of its own"
            )
        }
        false => format!("there is no program {program:?} on the PATH"),
    })
}
