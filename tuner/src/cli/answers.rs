//! What `query`, `export` and `explain` share: from options to an answer for each problem.

use std::path::PathBuf;

use clap::Args;
use indexmap::IndexSet;
use tilewright_kernels::{Knob, PartialConfig, Value};
use tilewright_results::{Member, NamedAnswer, Platform, Query, Winners};
use tilewright_spaces::workload::{Item, internal::Journal};

use super::{
    Failure,
    options::{CallOptions, DatabaseOptions, TargetOptions, WorkloadOptions},
    output,
};
use crate::memory;

/// How many batches may warn. A compiler that never reads the warnings must not fill their pipe.
const WARNING_LIMIT: usize = 20;

#[derive(Args)]
pub struct AnswerOptions {
    #[command(flatten)]
    pub workload: WorkloadOptions,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Take the winners from this lock file, and open no database
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    #[command(flatten)]
    call: CallOptions,

    /// Fail unless every problem was tuned for this target, and its result is not stale
    #[arg(long)]
    exact: bool,

    /// Append the problems whose answers are inexact or stale to this workload file
    #[arg(long, value_name = "FILE")]
    misses: Option<PathBuf>,

    /// Print each answer as a line of JSON
    #[arg(long)]
    pub json: bool,
}

/// `--config`
#[derive(Args)]
pub struct ConfigOptions {
    /// Use these knobs, and defaults for the rest, in place of the database's config
    #[arg(long, value_name = "JSON", conflicts_with = "exact")]
    pub config: Option<PartialConfig>,
}

/// Answers one batch of items after another.
pub struct Answerer<'a> {
    options: &'a AnswerOptions,
    given: Option<&'a PartialConfig>,
    pub winners: Winners,
    /// Why there are no winners, until that has been said.
    absence: Option<String>,
    misses: Option<Journal>,
    warned_batches: usize,
}

impl AnswerOptions {
    /// Reads the winners.
    pub fn open<'a>(&'a self, given: Option<&'a PartialConfig>) -> Result<Answerer<'a>, Failure> {
        let winners = match &self.lock {
            Some(path) => Some(Winners::from_lock(path)?),
            None => self.database.winners()?,
        };
        let absence = (winners.is_none() && given.is_none())
            .then(|| format!("there is no {}", self.database.path().display()));
        let misses = self.misses.as_deref().map(Journal::new);
        Ok(Answerer {
            options: self,
            given,
            winners: winners.unwrap_or_default(),
            absence,
            misses,
            warned_batches: 0,
        })
    }

    /// An answer for each item of the workload, on one target.
    pub fn answers(
        &self,
        target: &TargetOptions,
        given: Option<&PartialConfig>,
    ) -> Result<Vec<NamedAnswer>, Failure> {
        let workload = self.workload.read()?;
        let mut answerer = self.open(given)?;
        let platform = target.among(&answerer.winners)?;
        let members = answerer.answer(workload.items(), &[platform])?;
        Ok(members.into_iter().flat_map(|member| member.answers).collect())
    }
}

impl Answerer<'_> {
    /// Each platform's answers, with warnings about those that were not measured.
    pub fn answer(
        &mut self,
        items: &[Item],
        platforms: &[Platform],
    ) -> Result<Vec<Member>, Failure> {
        let CallOptions { threads, cache } = self.options.call;
        let (mut members, mut remarks) =
            (Vec::new(), IndexSet::<_>::from_iter(self.absence.take()));
        let mut footprint = Footprint::default();
        for platform in platforms {
            let mut query = Query::new(platform.clone());
            (query.threads, query.cache) = (threads, cache);
            let mut answers = Vec::new();
            for item in items {
                let named = self.answer_one(item, &query)?;
                footprint.add(&named)?;
                answers.push(named);
            }
            remarks.extend(match self.given {
                Some(given) => idle_knobs(given, &answers),
                None => self.winners.shortcomings(&query, &answers),
            });
            members.push(Member::new(query.platform, answers));
        }
        if self.options.exact && !remarks.is_empty() {
            let remarks = Vec::from_iter(remarks).join("; ");
            return Err(Failure::failed(format_args!("not every answer is exact: {remarks}")));
        }
        self.warned_batches += usize::from(!remarks.is_empty());
        if self.warned_batches <= WARNING_LIMIT {
            remarks.iter().for_each(output::warn);
        }
        Ok(members)
    }

    fn answer_one(&mut self, item: &Item, query: &Query) -> Result<NamedAnswer, Failure> {
        let answer = match self.given {
            Some(knobs) => query.answer_with(&item.problem, knobs),
            None => self.winners.answer(&item.problem, query),
        };
        let answer =
            answer.map_err(|cause| Failure::bad_input(format_args!("{}: {cause}", item.name)))?;
        if let Some(misses) = self.misses.as_mut().filter(|_| answer.is_miss()) {
            misses.add(item)?;
        }
        Ok(answer.named(item))
    }
}

/// The memory that answers take, with the copies of their code that an export makes.
#[derive(Default)]
struct Footprint {
    bytes: u64,
    checked: u64,
}

impl Footprint {
    const BYTES_BESIDE_CODE: u64 = 8 << 10;
    const COPIES: u64 = 5;
    const UNCHECKED_BYTES: u64 = 16 << 20;

    fn add(&mut self, named: &NamedAnswer) -> Result<(), Failure> {
        self.bytes +=
            Self::BYTES_BESIDE_CODE + Self::COPIES * named.answer.kernel.code().len() as u64;
        if self.bytes - self.checked < Self::UNCHECKED_BYTES {
            return Ok(());
        }
        self.checked = self.bytes;
        memory::check(self.bytes).map_err(|shortage| {
            Failure::BadInput(format!(
                "the workload is too large for memory: up to {}, {shortage}",
                named.name
            ))
        })
    }
}

/// A remark on each given value that changes none of the kernels.
fn idle_knobs(given: &PartialConfig, answers: &[NamedAnswer]) -> Vec<String> {
    let remark = |(knob, &value): (&Knob, &Value)| {
        let is_kept = |named: &NamedAnswer| knob.get(&named.answer.config) == value;
        let used =
            knob.get(&answers.first().filter(|_| !answers.iter().any(is_kept))?.answer.config);
        Some(format!("with the other knobs, {knob} {value} gives the same kernel as {used}"))
    };
    given.knobs.0.iter().filter_map(remark).collect()
}

/// The source of an answer, as tables and headings show it.
pub fn source(named: &NamedAnswer) -> String {
    format!("{}{}", named.answer.source, if named.answer.stale { ", stale" } else { "" })
}
