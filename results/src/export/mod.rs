//! Kernels as files that a C or C++ program builds with.

mod files;
mod header;

use std::{collections::HashSet, io, path::PathBuf};

use serde::Serialize;
use tilewright_kernels::{Entry, Isa, ObjectError, object_file};
use tilewright_spaces::workload::{CPU_CHECK, is_free_identifier};

pub use self::files::Files;
use crate::NamedAnswer;

/// Why kernels cannot be exported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ExportError {
    #[error("a prefix has only letters, digits and _, and starts with no digit; {0:?} does not")]
    Prefix(String),
    #[error("a C program cannot have a function named {0:?}; choose another name or prefix")]
    Reserved(String),
    #[error("two kernels would have the symbol {0}")]
    Collision(String),
    #[error("an export needs at least one kernel, and one instruction set for all")]
    InstructionSets,
    #[error(transparent)]
    Object(#[from] ObjectError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

/// An answer, and the symbol of its kernel.
#[derive(Serialize)]
struct Exported<'a> {
    symbol: String,
    #[serde(flatten)]
    named: &'a NamedAnswer,
}

/// `kernels.o`, `kernels.h` and `kernels.json`. Every symbol starts with `prefix`.
pub fn export_c(answers: &[NamedAnswer], prefix: &str) -> Result<Files, ExportError> {
    let isa = common_isa(answers)?;
    let export = |named| Exported { named, symbol: format!("{prefix}{}", named.name) };
    let kernels: Vec<Exported> = answers.iter().map(export).collect();
    check_symbols(&kernels, prefix)?;
    let code: Vec<_> =
        kernels.iter().map(|k| (k.symbol.as_str(), &k.named.answer.kernel)).collect();
    Ok(Files(vec![
        ("kernels.o", object_file(isa, &code)?),
        ("kernels.h", header::Header { isa, prefix, kernels: &kernels }.to_string().into()),
        ("kernels.json", (serde_json::to_string_pretty(&kernels)? + "\n").into()),
    ]))
}

fn common_isa(answers: &[NamedAnswer]) -> Result<Isa, ExportError> {
    let mut sets = answers.iter().map(|named| named.answer.isa);
    sets.next().filter(|&first| sets.all(|isa| isa == first)).ok_or(ExportError::InstructionSets)
}

/// A workload's names are sound, but a prefix can spoil them, and callers can make their own.
fn check_symbols(kernels: &[Exported], prefix: &str) -> Result<(), ExportError> {
    let is_word = prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word || prefix.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(ExportError::Prefix(prefix.to_owned()));
    }
    let mut taken = HashSet::from([format!("{prefix}{CPU_CHECK}")]);
    for kernel in kernels {
        for entry in Entry::of(&kernel.named.answer.problem) {
            let symbol = format!("{}{}", kernel.symbol, entry.suffix());
            if !is_free_identifier(&symbol) {
                return Err(ExportError::Reserved(symbol));
            }
            if let Some(symbol) = taken.replace(symbol) {
                return Err(ExportError::Collision(symbol));
            }
        }
    }
    Ok(())
}
