//! Two sets of winners side by side, and whether their differences are more than noise.

use std::collections::{HashMap, HashSet};

use polars::prelude::DataFrame;
use tilewright_results::internal::{Key, Winner};

use super::{Subject, column, identity_columns};
use crate::report::ReportError;

/// The relative noise between two time ratios to the same reference kernel, beyond what their
/// intervals show.
const RATIO_NOISE: f64 = 0.03;

/// The same for plain times, since a machine's speed drifts from one run to the next.
const DRIFT: f64 = 0.10;

/// The relative half-width assumed for a winner that has no interval, having had no final race.
const UNRACED: f64 = 0.10;

struct Pair<'a> {
    subject: &'a Subject,
    other: &'a Subject,
    winners: [&'a Winner; 2],
}

impl Pair<'_> {
    /// The name of the measure, our time over theirs by that measure, and its noise floor.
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

struct Line<'a> {
    subject: &'a Subject,
    other: Option<&'a Subject>,
}

impl Line<'_> {
    fn pair(&self) -> Option<Pair<'_>> {
        let (subject, other) = (self.subject, self.other?);
        Some(Pair { subject, other, winners: [subject.winner.as_ref()?, other.winner.as_ref()?] })
    }

    fn verdict(&self) -> &'static str {
        let without_pair = if self.other.is_some() { "no winner" } else { "not compared" };
        self.pair().map_or(without_pair, |pair| pair.verdict())
    }
}

pub(in crate::report) fn comparison(
    subjects: &[Subject],
    others: &[Subject],
    is_one_database: bool,
) -> Result<DataFrame, ReportError> {
    let lines = lines(subjects, others, is_one_database)?;
    let seconds = |subject: &Subject| Some(subject.winner.as_ref()?.timing.seconds);
    let mut columns = identity_columns(lines.iter().map(|line| (line.subject, 1)));
    columns.extend([
        column("other_machine", &lines, |line| Some(line.other?.key.machine.name())),
        column("other_isa", &lines, |line| Some(line.other?.key.conditions.as_ref()?.isa.as_str())),
        column("seconds", &lines, |line| seconds(line.subject)),
        column("other_seconds", &lines, |line| seconds(line.other?)),
        column("basis", &lines, |line| Some(line.pair()?.basis().0)),
        column("change", &lines, |line| Some(line.pair()?.basis().1 - 1.0)),
        column("noise", &lines, |line| Some(line.pair()?.noise())),
        column("verdict", &lines, Line::verdict),
    ]);
    Ok(DataFrame::new(lines.len(), columns)?)
}

/// Pairs each subject with the other side's winner for the same key. Failing that, it takes the one
/// unpaired winner that differs only in machine or instruction set. Several are an error.
fn lines<'a>(
    subjects: &'a [Subject],
    others: &'a [Subject],
    is_one_database: bool,
) -> Result<Vec<Line<'a>>, ReportError> {
    let others = Vec::from_iter(others.iter().filter(|other| other.winner.is_some()));
    let by_key = HashMap::<_, _>::from_iter(others.iter().map(|&other| (&other.key, other)));
    let is_itself = |subject: &&Subject| {
        is_one_database && by_key.get(&subject.key).is_some_and(|it| it.winner == subject.winner)
    };
    let subjects = Vec::from_iter(subjects.iter().filter(|subject| !is_itself(subject)));
    let keys = HashSet::<_>::from_iter(subjects.iter().map(|subject| &subject.key));
    let task =
        |key: &'a Key| (&key.problem, key.conditions.as_ref().map(|it| (it.threads, &it.cache)));
    let mut single = HashMap::<_, Vec<&Subject>>::new();
    for other in others.into_iter().filter(|other| !keys.contains(&other.key)) {
        single.entry(task(&other.key)).or_default().push(other);
    }
    let line = |subject: &'a Subject| {
        let singles = single.get(&task(&subject.key)).map_or(&[][..], Vec::as_slice);
        match (by_key.get(&subject.key), singles) {
            (Some(&other), _) | (None, &[other]) => Ok(Line { subject, other: Some(other) }),
            (None, []) => Ok(Line { subject, other: None }),
            (None, _) => Err(ReportError::AmbiguousRival(subject.label.clone())),
        }
    };
    subjects.into_iter().map(line).collect()
}
