//! Chooses the results that a report is about.

use std::collections::HashMap;

use tilewright_kernels::{Isa, Problem};
use tilewright_results::{
    CacheMode, Database, DatabaseError, RunId,
    internal::{Case, Key, Recorded, Trial, Winner},
};
use tilewright_spaces::workload::{Item, Workload};

/// Which results to report. An empty list admits all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Its problems, with its names and weights. Without one, each problem has weight 1 and the
    /// name under which it was last tuned.
    pub workload: Option<Workload>,
    /// Problems whose name or shape contains one of these texts, in any letter case.
    pub problems: Vec<String>,
    /// Machines whose short name contains one of these texts.
    pub machines: Vec<String>,
    /// Instruction sets.
    pub isas: Vec<Isa>,
    /// Numbers of threads.
    pub threads: Vec<u32>,
    /// Cache modes.
    pub caches: Vec<CacheMode>,
    /// The trials of these runs, and the winner of the last of them.
    pub runs: Vec<RunId>,
}

/// A key that has results, with the name and weight under which it is reported.
pub(super) struct Subject {
    pub key: Key,
    pub item: Item,
    /// Every label and symbol that the workload has for the problem.
    pub names: Vec<String>,
    pub winner: Option<Winner<String>>,
    runs: Vec<RunId>,
}

pub(super) struct Selected {
    pub subjects: Vec<Subject>,
    pub untuned: Vec<Item>,
}

impl Subject {
    /// Times that were taken under other conditions belong in another table.
    pub fn conditions(&self) -> String {
        let Key { machine, isa, threads, cache, .. } = &self.key;
        conditions(&machine.name(), &isa.to_string(), *threads, cache.into())
    }

    pub fn for_each_trial(
        &self,
        database: &Database,
        mut visit: impl FnMut(Recorded<Trial<String>>),
    ) -> Result<(), DatabaseError> {
        database.for_each_trial(&self.key, |trial| {
            if admits(&self.runs, &trial.run) {
                visit(trial);
            }
        })
    }
}

impl Selection {
    pub(super) fn apply(&self, database: &Database) -> Result<Selected, DatabaseError> {
        let (mut items, mut keys) = (Vec::new(), HashMap::<_, Vec<Key>>::new());
        for Case { key, name } in database.cases()? {
            let known = keys.entry(key.problem.clone()).or_insert_with(|| {
                items.push(Item::new(&name.unwrap_or_default(), key.problem.clone()));
                Vec::new()
            });
            known.extend(self.admits_conditions(&key).then_some(key));
        }
        let mut selected = Selected { subjects: Vec::new(), untuned: Vec::new() };
        let names = names_by_problem(self.workload.as_ref().map_or(&items, Workload::items));
        let items = self.workload.as_ref().map_or(items, Workload::distinct);
        for item in items {
            let names = &names[&item.problem];
            if !self.admits_problem(&item.problem, names) {
                continue;
            }
            let before = selected.subjects.len();
            for key in keys.remove(&item.problem).unwrap_or_default() {
                selected.subjects.extend(self.subject(database, key, &item, names)?);
            }
            if self.workload.is_some() && selected.subjects.len() == before {
                selected.untuned.push(item);
            }
        }
        Ok(selected)
    }

    fn admits_conditions(&self, key: &Key) -> bool {
        mentions(&self.machines, &key.machine.name())
            && admits(&self.isas, &key.isa)
            && admits(&self.threads, &key.threads)
            && admits(&self.caches, &key.cache)
    }

    fn admits_problem(&self, problem: &Problem, names: &[String]) -> bool {
        names.iter().chain([&problem.to_string()]).any(|name| mentions(&self.problems, name))
    }

    /// `None` if the chosen runs left nothing for the key.
    fn subject(
        &self,
        database: &Database,
        key: Key,
        item: &Item,
        names: &[String],
    ) -> Result<Option<Subject>, DatabaseError> {
        let mut subject = Subject {
            key,
            item: item.clone(),
            names: names.to_vec(),
            winner: None,
            runs: self.runs.clone(),
        };
        if self.runs.is_empty() {
            subject.winner = database.stored_winner(&subject.key)?;
            return Ok(Some(subject));
        }
        let claims = database.claims(&subject.key)?.into_iter();
        let last = claims.filter(|it| self.runs.contains(&it.run)).max_by_key(|it| it.made);
        subject.winner = last.map(|claim| claim.winner);
        let mut has_results = subject.winner.is_some();
        if !has_results {
            subject.for_each_trial(database, |_| has_results = true)?;
        }
        Ok(has_results.then_some(subject))
    }
}

fn names_by_problem(items: &[Item]) -> HashMap<Problem, Vec<String>> {
    let mut names = HashMap::<_, Vec<_>>::new();
    for Item { problem, label, name, .. } in items.iter().cloned() {
        names.entry(problem).or_default().extend([label, name]);
    }
    names
}

pub(super) fn conditions(machine: &str, isa: &str, threads: u32, cache: &str) -> String {
    format!("{machine} with {isa}, threads {threads}, cache {cache}")
}

fn admits<T: PartialEq>(wanted: &[T], value: &T) -> bool {
    wanted.is_empty() || wanted.contains(value)
}

fn mentions(wanted: &[String], text: &str) -> bool {
    let text = text.to_lowercase();
    wanted.is_empty() || wanted.iter().any(|part| text.contains(&part.to_lowercase()))
}
