//! `export --template`: any text file, rendered by Jinja from the answers.
//!
//! A template's size, its steps and its output all have limits, so a mistake in a loop gives an
//! error. A template is still a program: one that sets out to take all memory or stack can.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use minijinja::{Error, ErrorKind, Value, context, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;
use tilewright_results::NamedAnswer;

use crate::{
    jinja::{self, TAG_LIMIT},
    tuning_file::FileAnswer,
};

const TEXT_MIB: u64 = 4;
const OUTPUT_MIB: usize = 256;

/// Jinja's parser recurses at each `elif`, and does not count that as nesting.
const ELIF_LIMIT: usize = 1000;

/// A template may take this many steps, and this many more for each problem.
const STEPS: u64 = 10_000_000;
const STEPS_FOR_EACH: u64 = 100_000;

/// Why a template gives no file.
#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a template has at most {TEXT_MIB} MiB")]
    TooLong,
    #[error("line {0} is not UTF-8; save the template as UTF-8")]
    Encoding(usize),
    #[error("the tag on line {0} does not end within {TAG_LIMIT} bytes")]
    LongTag(usize),
    #[error("a template has at most {ELIF_LIMIT} elif tags; look the value up in a map instead")]
    ManyBranches,
    #[error("a template may write at most {OUTPUT_MIB} MiB")]
    LongOutput,
    #[error("{}", jinja::cause(.0))]
    Jinja(Error),
}

impl TemplateError {
    /// The line at which Jinja stopped.
    pub fn line(&self) -> Option<usize> {
        if let Self::Jinja(error) = self { error.line() } else { None }
    }
}

impl From<Error> for TemplateError {
    fn from(error: Error) -> Self {
        if error.kind() == ErrorKind::WriteFailure { Self::LongOutput } else { Self::Jinja(error) }
    }
}

/// A template's text, within the limits.
pub struct Template(String);

/// A product's answer, with its problem also under the name that a tuning file's has.
#[derive(Serialize)]
struct Product<'a, P> {
    #[serde(flatten)]
    named: &'a NamedAnswer,
    parameters: P,
}

impl Template {
    /// Jinja's own syntax errors come only with [`Self::render`].
    pub fn read(path: &Path) -> Result<Self, TemplateError> {
        let (mut bytes, limit) = (Vec::new(), TEXT_MIB << 20);
        if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(TemplateError::TooLong);
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            TemplateError::Encoding(line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
        })?;
        let tags = || jinja::tags(&text, true);
        if let Some((start, _)) = tags().find(|(_, tag)| tag.len() > TAG_LIMIT) {
            return Err(TemplateError::LongTag(line_at(text.as_bytes(), start)));
        }
        if tags().filter(|(_, tag)| jinja::keyword(tag) == "elif").count() > ELIF_LIMIT {
            return Err(TemplateError::ManyBranches);
        }
        Ok(Self(text))
    }

    /// The template sees both kinds of answer in one list, `problems`.
    pub fn render(
        &self,
        products: &[NamedAnswer],
        files: &[FileAnswer],
    ) -> Result<Vec<u8>, TemplateError> {
        let products =
            products.iter().map(|named| Product { named, parameters: &named.answer.problem });
        let problems = products.map(|it| Value::from(Serde(it)));
        let problems = Vec::from_iter(problems.chain(files.iter().map(|it| Serde(it).into())));
        let steps = STEPS + STEPS_FOR_EACH * problems.len() as u64;
        let environment = jinja::environment(&mut SyntaxConfig::builder(), steps);
        let (template, mut output) = (environment.template_from_str(&self.0)?, Output::default());
        template.render_captured_to(context! { problems }, &mut output)?;
        Ok(output.0)
    }
}

fn line_at(text: &[u8], offset: usize) -> usize {
    text[..offset].split(|&byte| byte == b'\n').count()
}

/// A buffer that refuses to grow beyond [`OUTPUT_MIB`].
#[derive(Default)]
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > OUTPUT_MIB << 20 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
