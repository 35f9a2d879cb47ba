//! Matches other libraries' timings to a report's problems by name, and keeps the fastest for each.

use std::collections::HashMap;

use indexmap::IndexSet;
use tilewright_spaces::workload::OutsideTime;

use super::{ReportError, Subject};

/// Rows with this library name hold our own time, measured in the same race as the others.
const OURS: &str = "tilewright";

/// The fastest other library, by the index of the subject.
#[derive(Default)]
pub(super) struct Baseline(pub HashMap<usize, Rival>);

/// The fastest library for one problem.
pub(super) struct Rival {
    pub library: String,
    pub seconds: f64,
    /// Our time from the same file, if it has one.
    pub our_seconds: Option<f64>,
}

impl Baseline {
    /// Also returns the names that match no subject.
    pub fn new(
        subjects: &[Subject],
        times: &[OutsideTime],
    ) -> Result<(Self, Vec<String>), ReportError> {
        let places = places_by_name(subjects);
        let (mut rivals, mut ours) = (HashMap::<usize, Rival>::new(), HashMap::new());
        let mut unknown = IndexSet::new();
        for OutsideTime { name, library, seconds, .. } in times.iter().cloned() {
            match places.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice) {
                [] => drop(unknown.insert(name)),
                &[at] if library.eq_ignore_ascii_case(OURS) => {
                    let least = ours.entry(at).or_insert(seconds);
                    *least = seconds.min(*least);
                }
                &[at] if rivals.get(&at).is_some_and(|rival| rival.seconds <= seconds) => {}
                &[at] => drop(rivals.insert(at, Rival { library, seconds, our_seconds: None })),
                places => return Err(ambiguity(name, places.iter().map(|&at| &subjects[at]))),
            }
        }
        if rivals.is_empty() && !ours.is_empty() {
            return Err(ReportError::NoRival);
        }
        rivals.iter_mut().for_each(|(at, rival)| rival.our_seconds = ours.get(at).copied());
        Ok((Self(rivals), unknown.into_iter().collect()))
    }
}

fn ambiguity<'a>(name: String, fitting: impl Iterator<Item = &'a Subject>) -> ReportError {
    let problems = IndexSet::<_>::from_iter(fitting.map(|subject| subject.key.problem.clone()));
    match problems.len() {
        1 => ReportError::AmbiguousBaseline(name),
        _ => ReportError::AmbiguousName(name, Vec::from_iter(problems).join(" and ")),
    }
}

/// The indices of the subjects, by every lower-case name that a baseline may use: a label, a
/// symbol, the problem's text, or its shape.
fn places_by_name(subjects: &[Subject]) -> HashMap<String, Vec<usize>> {
    let mut places = HashMap::<_, Vec<usize>>::new();
    for (at, Subject { key, names, description, .. }) in subjects.iter().enumerate() {
        let shape = description.shape();
        let names = names.iter().chain([&key.problem]).chain(&shape);
        for name in IndexSet::<_>::from_iter(names.map(|name| name.to_lowercase())) {
            places.entry(name).or_default().push(at);
        }
    }
    places
}
