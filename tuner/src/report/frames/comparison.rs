//! Two sets of winners side by side, and whether their differences are more than noise.

use std::collections::HashMap;

use polars::prelude::DataFrame;
use tilewright_results::{Key, Winner};

use super::{Subject, column, identity_columns};
use crate::report::ReportError;

/// How far two ratios to one reference differ by chance, beyond what their intervals show.
const RATIO_NOISE: f64 = 0.03;

/// The same for plain times, since a machine's speed drifts from one run to the next.
const DRIFT: f64 = 0.10;

/// Stands in for half the interval of a winner that never had its final race.
const UNRACED: f64 = 0.10;

struct Pair<'a> {
    subject: &'a Subject,
    other: &'a Subject,
    winners: [&'a Winner<String>; 2],
}

impl Pair<'_> {
    /// What is compared, our time over theirs by that measure, and the least noise in it.
    fn basis(&self) -> (&'static str, f64, f64) {
        let [ours, theirs] = self.winners;
        let is_same_machine = self.subject.key.machine == self.other.key.machine;
        if is_same_machine && ours.code_hash == theirs.code_hash {
            ("same code", 1.0, 0.0)
        } else if is_same_machine && ours.timing.reference_hash == theirs.timing.reference_hash {
            ("ratios", ours.timing.ratio / theirs.timing.ratio, RATIO_NOISE)
        } else {
            ("seconds", ours.timing.seconds / theirs.timing.seconds, DRIFT)
        }
    }

    fn noise(&self) -> f64 {
        let [ours, theirs] = self.winners.map(|winner| {
            let half = |(low, high): (f64, f64)| (high - low) / 2.0 / winner.timing.seconds;
            winner.interval.map_or(UNRACED, half)
        });
        self.basis().2 + ours.hypot(theirs)
    }

    fn verdict(&self) -> &'static str {
        match (self.basis().1, 1.0 + self.noise()) {
            (slowdown, margin) if slowdown > margin => "slower",
            (slowdown, margin) if slowdown < 1.0 / margin => "faster",
            _ => "within noise",
        }
    }
}

pub(in crate::report) fn comparison(
    subjects: &[Subject],
    others: &[Subject],
) -> Result<DataFrame, ReportError> {
    let task = |key: &Key| (key.problem.clone(), key.threads, key.cache);
    let mut candidates = HashMap::<_, Vec<&Subject>>::new();
    others.iter().for_each(|other| candidates.entry(task(&other.key)).or_default().push(other));
    let mut pairs = Vec::new();
    for subject in subjects {
        let Some(candidates) = candidates.get(&task(&subject.key)) else { continue };
        let other = counterpart(subject, candidates)?;
        if let (Some(ours), Some(theirs)) = (&subject.winner, &other.winner) {
            pairs.push(Pair { subject, other, winners: [ours, theirs] });
        }
    }
    let mut columns = identity_columns(pairs.iter().map(|pair| (pair.subject, 1)));
    columns.extend([
        column("other_machine", &pairs, |pair| pair.other.key.machine.name()),
        column("other_isa", &pairs, |pair| pair.other.key.isa.to_string()),
        column("seconds", &pairs, |pair| pair.winners[0].timing.seconds),
        column("other_seconds", &pairs, |pair| pair.winners[1].timing.seconds),
        column("basis", &pairs, |pair| pair.basis().0),
        column("change", &pairs, |pair| pair.basis().1 - 1.0),
        column("noise", &pairs, Pair::noise),
        column("verdict", &pairs, Pair::verdict),
    ]);
    Ok(DataFrame::new(pairs.len(), columns)?)
}

/// The one of the same machine and instruction set, else the only one.
fn counterpart<'a>(
    subject: &Subject,
    candidates: &[&'a Subject],
) -> Result<&'a Subject, ReportError> {
    let only = candidates.first().filter(|_| candidates.len() == 1);
    let found = candidates.iter().find(|other| other.key == subject.key).or(only);
    found.copied().ok_or_else(|| ReportError::AmbiguousRival(subject.item.label.clone()))
}
