//! Collects what a reader finds in a log or a model: its problems, and all that it leaves out.
//!
//! A log repeats itself, so each distinct remark becomes one warning, with a count and its first
//! line.

use std::{collections::BTreeMap, fmt::Display};

use tilewright_kernels::{Epilogue, Problem, ProblemError, Size, Step};

use super::{Cause, Item, Items, Place, Warning, WorkloadError};

pub(super) const SKIPPED: &str = "skipped ";

/// One operation of the source, as a problem.
pub(super) struct Translation {
    pub problem: Problem,
    /// How many calls of the problem the operation takes.
    pub calls: f64,
    /// How the problem differs from the operation, as by an unknown post-op. Each is a warning.
    pub notes: Vec<String>,
    /// See [`Item::hides_coefficients`].
    pub hides_coefficients: bool,
    /// The epilogue that follows it in a model, for [`Item::fusions`].
    pub followed_by: Epilogue,
}

impl From<Problem> for Translation {
    fn from(problem: Problem) -> Self {
        let (notes, followed_by) = Default::default();
        Self { problem, calls: 1.0, notes, hides_coefficients: false, followed_by }
    }
}

impl Translation {
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    pub fn leave_out(&mut self, what: impl Display) {
        self.note(format!("left out {what}"));
    }

    /// The operation takes so many times more calls.
    pub fn repeat(&mut self, count: Size) {
        let (Size::Static(least) | Size::Dynamic { min: least, .. }) = count;
        self.calls *= least as f64;
        if count.is_dynamic() {
            self.note("counted one call for a dynamic dimension that no batch can take");
        }
    }

    /// Changes the problem if it stays valid, and says whether it did.
    pub fn change(&mut self, change: impl FnOnce(&mut Problem)) -> bool {
        let mut problem = self.problem.clone();
        change(&mut problem);
        problem.normalized().map(|problem| self.problem = problem).is_ok()
    }

    /// The same for a further step of the epilogue.
    pub fn push(&mut self, step: Step) -> bool {
        self.change(|problem| problem.epilogue.0.push(step))
    }
}

/// An operation that cannot be tuned, in words that follow "skipped".
pub(super) struct Skip(pub String);

impl Skip {
    pub fn new(what: impl Into<String>) -> Self {
        Self(what.into())
    }

    /// For an invalid convolution. `From` words the same for a product.
    pub fn of_convolution(error: ProblemError) -> Self {
        Self(format!("a convolution, since {error}"))
    }
}

impl From<ProblemError> for Skip {
    fn from(error: ProblemError) -> Self {
        Self(format!("a product of which {error}"))
    }
}

/// The normalised problem, or the reason to skip its operation.
pub(super) fn normalized(problem: Problem) -> Result<Problem, Skip> {
    let skip = if problem.conv.is_some() { Skip::of_convolution } else { Skip::from };
    problem.normalized().map_err(skip)
}

pub(super) struct Findings<'a> {
    place: &'a Place,
    items: Items,
    /// Each with its first line and its count.
    remarks: BTreeMap<String, (usize, u64)>,
}

impl<'a> Findings<'a> {
    pub fn new(place: &'a Place) -> Self {
        Self { place, items: Items::default(), remarks: BTreeMap::new() }
    }

    /// Records an operation that occurs `count` times, first on this line.
    pub fn add(
        &mut self,
        label: &str,
        outcome: Result<Translation, Skip>,
        line: usize,
        count: u64,
    ) -> Result<(), Cause> {
        match outcome.and_then(|it| Ok(Translation { problem: normalized(it.problem)?, ..it })) {
            Ok(Translation { problem, calls, notes, hides_coefficients, followed_by }) => {
                let weight = calls * count as f64;
                let fusions =
                    Vec::from_iter((!followed_by.0.is_empty()).then_some((followed_by, weight)));
                self.items.add(Item {
                    weight,
                    hides_coefficients,
                    fusions,
                    ..Item::new(label, problem)
                })?;
                notes.into_iter().for_each(|note| self.remark(note, line, count));
            }
            Err(Skip(what)) => self.remark(format!("{SKIPPED}{what}"), line, count),
        }
        Ok(())
    }

    pub fn remark(&mut self, text: String, line: usize, count: u64) {
        let (first, total) = self.remarks.entry(text).or_insert((line, 0));
        (*first, *total) = (line.min(*first), total.saturating_add(count));
    }

    /// Warns of each remark once, at its first line.
    pub fn finish(self, warn: &mut dyn FnMut(Warning)) -> Result<Vec<Item>, WorkloadError> {
        let mut remarks = Vec::from_iter(self.remarks);
        remarks.sort_by_key(|&(_, (line, _))| line);
        for (text, (line, count)) in remarks {
            warn(warning(&self.place.at(line), &text, count, ""));
        }
        self.items.finish().map_err(|cause| self.place.error(cause))
    }
}

/// The warning for a remark that was made so many times. `detail` follows that count.
pub(super) fn warning(place: &Place, text: &str, count: u64, detail: &str) -> Warning {
    let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
    let warning = place.warning(printable(&format!("{text} ({times}{detail})")));
    Warning { skipped: if text.starts_with(SKIPPED) { count } else { 0 }, ..warning }
}

/// A remark quotes the source, whose control characters must not reach a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
