//! How `tune` ends: the table of winners, and what the run left undone.

use tilewright_results::internal::listed;

use super::{Failure, output};
use crate::{tune::Standing, units};

/// A column: its title, and its cell for a problem.
type Field = (&'static str, fn(&Standing) -> Option<String>);

const FIELDS: [Field; 7] = [
    ("name", |it| Some(it.label.clone())),
    ("trials", |it| Some(it.trials.to_string())),
    ("failed", |it| Some(it.failures.to_string())),
    ("time", |it| Some(units::seconds(it.winner.as_ref()?.timing.seconds))),
    (SPEED, |it| Some(format!("{:.1}", it.work?.gflops(it.winner.as_ref()?.timing.seconds)))),
    ("over default", |it| {
        let winner = it.winner.as_ref().filter(|winner| winner.default_seconds.is_some())?;
        Some(units::factor(1.0 / winner.timing.ratio))
    }),
    (LIMIT, |it| Some(units::percent(it.work?.share_of_limit(it.winner.as_ref()?)?))),
];

/// The columns that only a problem with known work can fill.
const SPEED: &str = "GFLOP/s";
const LIMIT: &str = "of limit";

pub fn print(standings: &[Standing]) -> Result<(), Failure> {
    let has_work = standings.iter().any(|standing| standing.work.is_some());
    let fields = FIELDS.iter().filter(|(title, _)| has_work || ![SPEED, LIMIT].contains(title));
    let row = |standing| {
        fields.clone().map(|(_, cell)| cell(standing).unwrap_or_else(|| "-".to_owned())).collect()
    };
    let titles = Vec::from_iter(fields.clone().map(|&(title, _)| title));
    output::table(&titles, standings.iter().map(row))
}

/// Warns of what the budget cut short, and fails if a problem has no winner.
pub fn conclude(standings: &[Standing]) -> Result<(), Failure> {
    let unraced =
        standings.iter().filter_map(|it| it.winner.as_ref()).filter(|it| it.interval.is_none());
    if let count @ 1.. = unraced.count() {
        output::warn(format_args!(
            "the budget ended before the final race of {count} of the winners"
        ));
    }
    let idle = standings.iter().filter(|it| it.winner.is_some() && it.trials == 0);
    let idle = Vec::from_iter(idle.map(|standing| standing.label.as_str()));
    output::warn_of("there was no new trial for", &idle);
    for Standing { label, unfinished, .. } in standings.iter().filter(|it| it.trials == 0) {
        if let Some(config) = unfinished {
            let advice = "allow more time or, if that hangs, a shorter timeout";
            output::warn(format_args!("{label}: the run ended while trying {config}; {advice}"));
        }
    }
    let names = |had_trials: bool| {
        let lacking =
            standings.iter().filter(|it| it.winner.is_none() && (it.trials > 0) == had_trials);
        listed(&Vec::from_iter(lacking.map(|standing| standing.label.as_str())))
    };
    let faults = [
        ("the budget left no trial for", names(false)),
        ("no config passed its check for", names(true)),
    ];
    let faults = faults.into_iter().filter_map(|(what, names)| Some(format!("{what} {}", names?)));
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("; "))) }
}
