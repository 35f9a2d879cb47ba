//! Chooses the results that a report is about.

use std::collections::HashMap;

use indexmap::IndexMap;
use tilewright_results::{
    CacheMode, Database, DatabaseError, RunId,
    internal::{Key, StoredKey},
    kernels::Isa,
};
use tilewright_spaces::workload::{Item, Workload};

use super::subject::Subject;
use crate::{
    stored::{NamedProblems, describe},
    tuning_file::FileProblem,
};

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

#[derive(Default)]
pub(super) struct Selected {
    pub subjects: Vec<Subject>,
    /// The chosen products of the workload that have no results.
    pub untuned: Vec<Item>,
    /// The names of the chosen problems of tuning files that have no results.
    pub untuned_in_files: Vec<String>,
}

/// A problem to report on, under any conditions.
struct Wanted {
    text: String,
    label: String,
    weight: f64,
    /// Every label and symbol that it has.
    names: Vec<String>,
    origin: Origin,
}

/// What asked for a problem.
enum Origin {
    Workload(Box<Item>),
    TuningFile,
    Database,
}

impl Selection {
    pub(super) fn apply(
        &self,
        database: &Database,
        files: &[FileProblem],
    ) -> Result<Selected, DatabaseError> {
        let mut stored = IndexMap::<String, Vec<StoredKey>>::new();
        for it in database.keys()? {
            stored.entry(it.key.problem.clone()).or_default().push(it);
        }
        let named: NamedProblems = files.iter().map(|it| (it.text(), it.clone())).collect();
        let mut selected = Selected::default();
        for wanted in self.wanted(&stored, files).into_iter().filter(|it| self.admits_problem(it)) {
            let (before, keys) = (selected.subjects.len(), stored.get(&wanted.text).into_iter());
            for StoredKey { key, .. } in keys.flatten().filter(|it| self.admits_key(&it.key)) {
                selected.subjects.extend(self.subject(database, key, &wanted, &named)?);
            }
            match wanted.origin {
                _ if selected.subjects.len() > before => {}
                Origin::Workload(item) => selected.untuned.push(*item),
                Origin::TuningFile => selected.untuned_in_files.push(wanted.label),
                Origin::Database => {}
            }
        }
        Ok(selected)
    }

    /// The problems of the workload and the files or, without either, all that are stored.
    fn wanted(
        &self,
        stored: &IndexMap<String, Vec<StoredKey>>,
        files: &[FileProblem],
    ) -> Vec<Wanted> {
        if self.workload.is_none() && files.is_empty() {
            return stored.values().map(|keys| Wanted::stored(&keys[0])).collect();
        }
        let products = self.workload.iter().flat_map(Wanted::products);
        products.chain(files.iter().map(Wanted::of_file)).collect()
    }

    /// A tuning file's results have no conditions, so a filter on any leaves them out.
    fn admits_key(&self, key: &Key) -> bool {
        let conditions = key.conditions.as_ref();
        self.admits_machine(&key.machine.name())
            && admits(&self.isas, conditions.and_then(|it| it.isa.parse().ok()))
            && admits(&self.threads, conditions.map(|it| it.threads))
            && admits(&self.caches, conditions.and_then(|it| it.cache.parse().ok()))
    }

    pub(crate) fn admits_machine(&self, name: &str) -> bool {
        mentions(&self.machines, name)
    }

    fn admits_problem(&self, wanted: &Wanted) -> bool {
        wanted.names.iter().chain([&wanted.text]).any(|name| mentions(&self.problems, name))
    }

    /// `None` if the chosen runs left nothing for the key.
    fn subject(
        &self,
        database: &Database,
        key: &Key,
        wanted: &Wanted,
        named: &NamedProblems,
    ) -> Result<Option<Subject>, DatabaseError> {
        let description = describe(key, named);
        let mut subject = Subject {
            key: key.clone(),
            machine: key.machine.name(),
            label: wanted.label.clone(),
            weight: wanted.weight,
            names: wanted.names.clone(),
            winner: None,
            work: description.work(),
            description,
            runs: self.runs.clone(),
        };
        if self.runs.is_empty() {
            subject.winner = database.winner(key)?;
            return Ok(Some(subject));
        }
        let claims = database.claims(key)?.into_iter();
        let last = claims.filter(|it| self.runs.contains(&it.run)).max_by_key(|it| it.made);
        subject.winner = last.map(|claim| claim.winner);
        let mut has_results = subject.winner.is_some();
        if !has_results {
            subject.for_each_trial(database, |_| has_results = true)?;
        }
        Ok(has_results.then_some(subject))
    }
}

impl Wanted {
    fn stored(StoredKey { key, name, .. }: &StoredKey) -> Self {
        let name = name.as_deref().unwrap_or_default();
        let names = describe(key, &NamedProblems::new()).label_and_symbol(name);
        let (text, label) = (key.problem.clone(), names[0].clone());
        Self { text, label, weight: 1.0, names: names.into(), origin: Origin::Database }
    }

    fn products(workload: &Workload) -> Vec<Self> {
        let mut names = HashMap::<_, Vec<_>>::new();
        for Item { problem, label, name, .. } in workload.items() {
            names.entry(problem).or_default().extend([label.clone(), name.clone()]);
        }
        let wanted = |item: Item| Self {
            text: item.problem.to_string(),
            label: item.label.clone(),
            weight: item.weight,
            names: names[&item.problem].clone(),
            origin: Origin::Workload(item.into()),
        };
        workload.distinct().into_iter().map(wanted).collect()
    }

    fn of_file(problem: &FileProblem) -> Self {
        let (text, label, weight) = (problem.text(), problem.name.clone(), problem.weight);
        Self { text, names: vec![label.clone()], label, weight, origin: Origin::TuningFile }
    }
}

fn admits<T: PartialEq>(wanted: &[T], value: Option<T>) -> bool {
    wanted.is_empty() || value.is_some_and(|value| wanted.contains(&value))
}

fn mentions(wanted: &[String], text: &str) -> bool {
    let text = text.to_lowercase();
    wanted.is_empty() || wanted.iter().any(|part| text.contains(&part.to_lowercase()))
}
