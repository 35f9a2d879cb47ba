//! Finds the provider that can describe a stored key.

use std::collections::HashMap;

use tilewright_results::internal::Key;

use crate::{generator, provider::Description, tuning_file::FileProblem};

/// The problems of the tuning files that the user has named, by their text.
pub type NamedProblems = HashMap<String, FileProblem>;

/// Results whose provider is not at hand.
struct Unknown;

impl Description for Unknown {}

/// It describes any key, also one from a later release.
pub fn describe(key: &Key, named: &NamedProblems) -> Box<dyn Description> {
    let problem = named.get(&key.problem).filter(|_| key.conditions.is_none());
    match problem {
        Some(problem) => Box::new(problem.clone()),
        None => generator::describe(key).unwrap_or(Box::new(Unknown)),
    }
}
