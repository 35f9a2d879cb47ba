//! Two sets of winners side by side, and whether their differences are more than noise.

use std::collections::{HashMap, HashSet};

use polars::prelude::{Column, DataFrame};
use tilewright_results::{Database, DatabaseError, internal::Key};

use super::{Subject, change::Change, column, identity, time_shares};
use crate::{
    report::{ReportError, records::timestamp},
    speedup::NOT_RACED,
};

struct Pair<'a> {
    subject: &'a Subject,
    other: Option<&'a Subject>,
    change: Option<Change>,
}

impl<'a> Pair<'a> {
    fn new(subject: &'a Subject, other: Option<&'a Subject>) -> Self {
        let side = |subject: &'a Subject| Some((subject, subject.winner.as_ref()?));
        let sides = side(subject).zip(other.and_then(side));
        Self { subject, other, change: sides.and_then(|sides| Change::between(sides.into())) }
    }

    fn verdict(&self) -> &'static str {
        match self.change {
            Some(change) => change.verdict(),
            None if self.other.is_none() => "not compared",
            None if self.subject.winner.is_none() => "no winner",
            None => NOT_RACED,
        }
    }
}

pub(in crate::report) fn comparison(
    (database, subjects): (&Database, &[Subject]),
    (other_database, others): (&Database, &[Subject]),
) -> Result<DataFrame, ReportError> {
    let pairs = pairs(subjects, others, std::ptr::eq(database, other_database))?;
    let seconds = |subject: &Subject| Some(subject.winner.as_ref()?.timing.seconds);
    let time_share = time_shares(subjects.iter());
    let mut columns = identity::columns(pairs.iter().map(|pair| (pair.subject, 1)));
    columns.extend([
        column("other_machine", &pairs, |pair| Some(pair.other?.machine.as_str())),
        column("other_isa", &pairs, |pair| Some(pair.other?.key.conditions.as_ref()?.isa.as_str())),
        column("seconds", &pairs, |pair| seconds(pair.subject)),
        column("other_seconds", &pairs, |pair| seconds(pair.other?)),
        column("basis", &pairs, |pair| Some(pair.change?.basis)),
        column("change", &pairs, |pair| Some(pair.change?.slowdown() - 1.0)),
        column("noise", &pairs, |pair| Some(pair.change?.noise)),
        column("verdict", &pairs, Pair::verdict),
        column("measure", &pairs, |pair| Some(pair.change?.measures[0])),
        column("other_measure", &pairs, |pair| Some(pair.change?.measures[1])),
        column("time_share", &pairs, |pair| time_share(pair.subject)),
    ]);
    columns.extend(origin_columns(&pairs, other_database)?);
    Ok(DataFrame::new(pairs.len(), columns)?)
}

/// Where and when the other side's winners were measured.
fn origin_columns(pairs: &[Pair], database: &Database) -> Result<[Column; 3], DatabaseError> {
    let claims = pairs.iter().map(|pair| pair.other.map_or(Ok(None), |it| it.claim(database)));
    let (claims, path) =
        (claims.collect::<Result<Vec<_>, _>>()?, database.path().to_string_lossy());
    Ok([
        column("other_database", pairs, |_| &*path),
        column("other_run", &claims, |claim| Some(claim.as_ref()?.run.0)),
        column("other_made", &claims, |claim| timestamp(claim.as_ref()?.made)),
    ])
}

/// Pairs each subject with the other side's winner for the same key. Failing that, it takes the one
/// unpaired winner that differs only in machine or instruction set. Several are an error.
fn pairs<'a>(
    subjects: &'a [Subject],
    others: &'a [Subject],
    is_one_database: bool,
) -> Result<Vec<Pair<'a>>, ReportError> {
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
    let pair = |subject: &'a Subject| {
        let singles = single.get(&task(&subject.key)).map_or(&[][..], Vec::as_slice);
        match (by_key.get(&subject.key), singles) {
            (Some(&other), _) | (None, &[other]) => Ok(Pair::new(subject, Some(other))),
            (None, []) => Ok(Pair::new(subject, None)),
            (None, _) => Err(ReportError::AmbiguousRival(subject.label.clone())),
        }
    };
    subjects.into_iter().map(pair).collect()
}
