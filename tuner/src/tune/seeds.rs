//! Problems that are like a given one, whose winners are worth an early trial.

use std::collections::HashSet;

use tilewright_results::{Database, DatabaseError, internal::Key};

const NEIGHBOURS: usize = 4;

/// The keys of the database, and those that this run will add.
pub(super) fn known_keys(
    database: &Database,
    tuned: impl Iterator<Item = Key>,
) -> Result<Vec<Key>, DatabaseError> {
    let mut seen = HashSet::new();
    let keys = database.cases()?.into_iter().map(|case| case.key).chain(tuned);
    Ok(keys.filter(|key| seen.insert(key.clone())).collect())
}

/// The nearest other keys with the same types and instruction set, on any machine.
pub(super) fn similar(key: &Key, known: &[Key]) -> Vec<Key> {
    let kind = |key: &Key| (key.isa, key.problem.dtype, key.problem.b_dtype);
    let others = known.iter().filter(|&other| kind(other) == kind(key) && other != key);
    let mut others: Vec<(f64, &Key)> = others.map(|other| (key.distance(other), other)).collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.into_iter().take(NEIGHBOURS).map(|(_, key)| key.clone()).collect()
}
