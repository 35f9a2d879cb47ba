//! Problems that are like a given one, whose winners are worth an early trial.

use std::collections::HashSet;

use tilewright_results::{Database, DatabaseError, Key};

const NEIGHBOURS: usize = 4;

/// A difference in a flag counts like this many doublings of a size.
const FLAG_DISTANCE: f64 = 3.0;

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
    let mut others: Vec<(f64, &Key)> = others.map(|other| (distance(key, other), other)).collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.into_iter().take(NEIGHBOURS).map(|(_, key)| key.clone()).collect()
}

fn distance(a: &Key, b: &Key) -> f64 {
    let sizes = |key: &Key| key.problem.largest_sizes().to_array().map(|size| (size as f64).log2());
    let doublings: f64 = sizes(a).iter().zip(sizes(b)).skip(1).map(|(a, b)| (a - b).abs()).sum();
    // How a constant B is stored is of no account once it is packed.
    let flags = |Key { problem, .. }: &Key| {
        [problem.trans_a, problem.trans_b && !problem.const_b, problem.const_b]
    };
    let differences = flags(a).iter().zip(flags(b)).filter(|&(&a, b)| a != b).count()
        + usize::from(a.machine != b.machine)
        + usize::from((a.threads, a.cache) != (b.threads, b.cache));
    doublings + FLAG_DISTANCE * differences as f64
}
