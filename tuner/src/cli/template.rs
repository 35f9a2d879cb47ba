//! `export --template`: any text file, rendered by Jinja from the answers.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use minijinja::{Error, Value, context, value::Serde};
use serde::Serialize;
use tilewright_results::NamedAnswer;

use super::Failure;
use crate::{
    jinja::{self, TAG_LIMIT},
    tuning_file::FileAnswer,
};

const LIMIT_MIB: u64 = 4;

/// A template may take so many steps, and so many more for each problem.
const STEPS: u64 = 10_000_000;
const STEPS_FOR_EACH: u64 = 100_000;

pub struct Template {
    path: PathBuf,
    text: String,
}

/// A product's answer, with its problem also under the name that a tuning file's has.
#[derive(Serialize)]
struct Product<'a, P> {
    #[serde(flatten)]
    named: &'a NamedAnswer,
    parameters: P,
}

impl Template {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let read = || {
            let (mut text, limit) = (String::new(), LIMIT_MIB << 20);
            if File::open(path)?.take(limit + 1).read_to_string(&mut text)? as u64 > limit {
                return Err(io::Error::other(format!("a template has at most {LIMIT_MIB} MiB")));
            }
            let tags = [["{{", "}}"], ["{%", "%}"]];
            if let Some(start) = tags.into_iter().find_map(|it| jinja::overlong_tag(&text, it)) {
                let line = 1 + text[..start].matches('\n').count();
                let cause = format!("the tag on line {line} does not end within {TAG_LIMIT} bytes");
                return Err(io::Error::other(cause));
            }
            Ok(text)
        };
        let text = read().map_err(|it| Failure::BadInput(format!("{}: {it}", path.display())))?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// The template's own name, without `.j2`.
    pub fn output_name(&self) -> &Path {
        let has_suffix = self.path.extension().is_some_and(|it| it.eq_ignore_ascii_case("j2"));
        let name = if has_suffix { self.path.file_stem() } else { self.path.file_name() };
        name.unwrap_or_default().as_ref()
    }

    pub fn render(
        &self,
        products: &[NamedAnswer],
        files: &[FileAnswer],
    ) -> Result<String, Failure> {
        let products =
            products.iter().map(|named| Product { named, parameters: &named.answer.problem });
        let problems = products.map(|it| Value::from(Serde(it)));
        let problems = Vec::from_iter(problems.chain(files.iter().map(|it| Serde(it).into())));
        let steps = STEPS + STEPS_FOR_EACH * problems.len() as u64;
        let environment = jinja::environment(&mut jinja::usual_syntax(), steps);
        environment.render_str(&self.text, context! { problems }).map_err(|it| self.failure(&it))
    }

    fn failure(&self, error: &Error) -> Failure {
        let line = error.line().map(|line| format!(", line {line}")).unwrap_or_default();
        Failure::BadInput(format!("{}{line}: {}", self.path.display(), jinja::cause(error)))
    }
}
