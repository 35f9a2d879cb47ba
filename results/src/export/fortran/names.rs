//! Fortran's names for the kernels. Most are the C symbols.
//!
//! A Fortran name starts with a letter, has at most 63 characters, and equals its spellings in
//! other cases. A symbol that breaks those rules, or that the module needs for something else, is
//! cut to fit and gets its own hash. So the result does not depend on the order of the problems.

use std::collections::HashMap;

use tilewright_kernels::{Entry, Problem};
use xxhash_rust::xxh3::xxh3_64;

use super::interface;
use crate::export::{ExportError, fleet::Fleet};

const LONGEST_NAME: usize = 63;

/// What the module's own procedures add to its name.
const OWN_SUFFIXES: [&str; 4] = ["_target", "_supported", "_allocate", "_free"];

/// These leave room for the longest suffix: `_supported`, and a hash with `_packed_b_bytes`.
pub(in crate::export) const LONGEST_MODULE: usize = 53;
const LONGEST_STEM: usize = 39;

pub(super) struct Names {
    pub module: String,
    /// For each problem, without the suffix of an entry.
    pub kernels: Vec<String>,
}

impl Names {
    /// `choice` is the symbol of the chooser.
    pub fn new(fleet: &Fleet, module: String, choice: &str) -> Result<Self, ExportError> {
        let is_word = module.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !starts_well(&module) || module.len() > LONGEST_MODULE {
            return Err(ExportError::FortranModule(module));
        }
        let problems = fleet.members[0].answers.iter().map(|named| &named.answer.problem);
        let symbols = Vec::from_iter(fleet.symbols.iter().cloned().zip(problems));
        // Modules and symbols are both global, so no other Fortran name would help.
        let mut globals = symbols.iter().flat_map(|(symbol, it)| procedures(symbol, it));
        if globals.any(|it| it.eq_ignore_ascii_case(&module))
            || choice.eq_ignore_ascii_case(&module)
        {
            return Err(ExportError::FortranModuleTaken(module));
        }
        let counts = census(&module, &symbols);
        let name = |(symbol, problem): &(String, &Problem)| {
            let fits = |name: String| name.len() <= LONGEST_NAME && counts[&name] == 1;
            let is_free = procedures(symbol, problem).all(fits)
                && !interface::local_names(problem).contains(&symbol.to_lowercase());
            if is_free && starts_well(symbol) { symbol.clone() } else { hashed(symbol) }
        };
        let names = Vec::from_iter(symbols.iter().map(|it| (name(it), it.1)));
        if let Some(twice) = census(&module, &names).into_iter().find(|&(_, count)| count > 1) {
            return Err(ExportError::Collision(twice.0));
        }
        Ok(Self { module, kernels: names.into_iter().map(|(name, _)| name).collect() })
    }
}

fn starts_well(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// The names of a kernel's functions, in lower case.
fn procedures(name: &str, problem: &Problem) -> impl Iterator<Item = String> {
    Entry::of(problem).into_iter().map(move |entry| name.to_lowercase() + entry.suffix())
}

/// How many procedures of the module would have each name.
fn census(module: &str, kernels: &[(String, &Problem)]) -> HashMap<String, usize> {
    let own = OWN_SUFFIXES.map(|suffix| module.to_lowercase() + suffix);
    let mut counts = HashMap::new();
    for name in kernels.iter().flat_map(|(name, problem)| procedures(name, problem)).chain(own) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

/// The layers of a model differ at the ends of their names, so those are kept.
fn hashed(symbol: &str) -> String {
    let end = &symbol[symbol.len().saturating_sub(LONGEST_STEM)..];
    let stem = end.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let stem = if stem.is_empty() { "mm" } else { stem };
    format!("{stem}_{:08x}", xxh3_64(symbol.as_bytes()) >> 32)
}
