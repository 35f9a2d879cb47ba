//! Problems that are like a given one, whose winners are worth an early trial.

use indexmap::IndexSet;

use tilewright_results::internal::Key;

const NEIGHBOURS: usize = 4;

/// The nearest other keys with the same types and instruction set, on any machine.
pub(super) fn similar(key: &Key, known: &IndexSet<Key>) -> Vec<Key> {
    let kind = |key: &Key| (key.isa, key.problem.dtype, key.problem.b_dtype);
    let others = known.iter().filter(|&other| kind(other) == kind(key) && other != key);
    let mut others: Vec<(f64, &Key)> = others.map(|other| (key.distance(other), other)).collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.into_iter().take(NEIGHBOURS).map(|(_, key)| key.clone()).collect()
}
