//! Reads frames by rows, for tables and plots.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use indexmap::IndexMap;
use polars::prelude::{Column, DataFrame};
use tilewright_results::internal::Conditions;
use xxhash_rust::xxh3::Xxh3Default;

use super::subject::conditions;

/// Stands for one problem under one set of conditions, in any frame. As text it names the problem's
/// section of a page, so a link to that holds for the next report too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SubjectId(u64);

impl fmt::Display for SubjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{:016x}", self.0)
    }
}

/// One row of a frame. A column that is absent, or of another type, reads as null.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    frame: &'a DataFrame,
    at: usize,
}

pub(crate) fn rows(frame: &DataFrame) -> Vec<Row<'_>> {
    (0..frame.height()).map(|at| Row { frame, at }).collect()
}

pub(super) fn grouped<'a, K: Eq + Hash>(
    rows: &[Row<'a>],
    key: impl Fn(Row<'a>) -> K,
) -> IndexMap<K, Vec<Row<'a>>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    rows.iter().for_each(|&row| groups.entry(key(row)).or_default().push(row));
    groups
}

impl<'a> Row<'a> {
    pub fn conditions(self) -> String {
        let [isa, cache] = ["isa", "cache"].map(|name| self.text(name).to_owned());
        let own = Conditions { isa, threads: self.count("threads"), cache };
        conditions(self.text("machine"), Some(&own).filter(|own| !own.isa.is_empty()))
    }

    pub fn subject(self) -> SubjectId {
        let texts = ["problem", "machine", "isa", "cache"].map(|name| self.text(name));
        let mut hasher = Xxh3Default::new();
        (texts, self.count("threads")).hash(&mut hasher);
        SubjectId(hasher.finish())
    }

    /// Whether this row of a summary has a winner that was never raced.
    pub fn is_unraced(self) -> bool {
        self.number("seconds").is_some() && !self.flag("raced")
    }

    pub fn text(self, name: &str) -> &'a str {
        let text = self.frame.column(name).and_then(Column::str).map(|it| it.get(self.at));
        text.ok().flatten().unwrap_or_default()
    }

    pub fn number(self, name: &str) -> Option<f64> {
        self.frame.column(name).and_then(Column::f64).ok()?.get(self.at)
    }

    pub fn count(self, name: &str) -> u32 {
        let count = self.frame.column(name).and_then(Column::u32).map(|it| it.get(self.at));
        count.ok().flatten().unwrap_or_default()
    }

    pub fn size(self, name: &str) -> Option<u64> {
        self.frame.column(name).and_then(Column::i64).ok()?.get(self.at)?.try_into().ok()
    }

    pub fn flag(self, name: &str) -> bool {
        let flag = self.frame.column(name).and_then(Column::bool).map(|it| it.get(self.at));
        flag.ok().flatten().unwrap_or_default()
    }
}
