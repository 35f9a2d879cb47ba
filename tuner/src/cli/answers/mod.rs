//! What `query`, `export` and `explain` share: from options to an answer for each problem.

mod footprint;
mod idle_knobs;

use std::path::{Path, PathBuf};

use clap::Args;
use indexmap::IndexSet;
use tilewright_kernels::PartialConfig;
use tilewright_results::{Member, NamedAnswer, Platform, Query, Source, Winners};
use tilewright_spaces::workload::{Item, internal::Journal};

use self::footprint::Footprint;
use super::{
    Failure,
    inputs::{Inputs, WorkloadOptions},
    options::{CallOptions, DatabaseOptions},
    output,
};
use crate::tuning_file::{FileAnswer, FileProblem, shortcomings};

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
    pub call: CallOptions,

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
    pub config: Option<String>,
}

/// Answers one batch of items after another.
pub struct Answerer<'a> {
    options: &'a AnswerOptions,
    /// `--config`
    given: Option<&'a str>,
    pub winners: Winners,
    /// Why there are no winners, until that has been said.
    absence: Option<String>,
    misses: Option<Journal>,
    warned_batches: usize,
}

impl AnswerOptions {
    /// Reads the workload, which may decide the cache mode.
    pub fn read(&mut self) -> Result<Inputs, Failure> {
        self.workload.read().inspect(|inputs| _ = self.call.choose_cache_for(&inputs.models))
    }

    /// The files that these options name, but for the database.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.workload.paths().chain(self.lock.as_deref()).chain(self.misses.as_deref())
    }

    /// Reads the winners.
    pub fn open<'a>(&'a self, given: Option<&'a str>) -> Result<Answerer<'a>, Failure> {
        let winners = match &self.lock {
            Some(path) => Some(Winners::from_lock(path)?),
            None => self.database.winners()?,
        };
        let absence = (winners.is_none() && given.is_none()).then(|| self.database.absence());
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
}

impl Answerer<'_> {
    /// The answers for one `--target`, which only counts if there are items.
    pub fn answer_on(&mut self, items: &[Item], target: &str) -> Result<Vec<NamedAnswer>, Failure> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let platform = self.winners.platform(target).map_err(Failure::bad_input)?;
        Ok(self.answer(items, &[platform])?.into_iter().flat_map(|it| it.answers).collect())
    }

    /// Each platform's answers, with warnings about those that were not measured.
    pub fn answer(
        &mut self,
        items: &[Item],
        platforms: &[Platform],
    ) -> Result<Vec<Member>, Failure> {
        let given = self.given()?;
        let (mut members, mut remarks) = (Vec::new(), Vec::new());
        let mut footprint = Footprint::default();
        for platform in platforms {
            let (query, mut answers) = (self.query(platform), Vec::new());
            for item in items {
                let named = self.answer_one(item, &query, given.as_ref())?;
                if let Some(misses) = self.misses.as_mut().filter(|_| named.answer.is_miss()) {
                    misses.add(item)?;
                }
                footprint.add(&named)?;
                answers.push(named);
            }
            remarks.extend(match &given {
                Some(given) => idle_knobs::remarks(given, &answers),
                None => self.winners.shortcomings(&query, &answers),
            });
            members.push(Member::new(query.platform, answers));
        }
        self.remark(remarks).map(|()| members)
    }

    /// Answers for items that the user did not ask for, and so has not tuned. They are no misses,
    /// and one for which `--config` is illegal is left out with a warning.
    pub fn answer_unasked(
        &self,
        items: &[Item],
        platform: &Platform,
    ) -> Result<Vec<NamedAnswer>, Failure> {
        let (query, given) = (self.query(platform), self.given()?);
        let answers = items.iter().map(|item| self.answer_one(item, &query, given.as_ref()));
        let warn = |cause: &Failure| output::warn(format_args!("left out {cause}"));
        Ok(answers.filter_map(|answer| answer.inspect_err(warn).ok()).collect())
    }

    fn query(&self, platform: &Platform) -> Query {
        let (mut query, call) = (Query::new(platform.clone()), &self.options.call);
        (query.threads, query.cache) = (call.threads, call.cache());
        query
    }

    fn given(&self) -> Result<Option<PartialConfig>, Failure> {
        let given = self.given.map(str::parse).transpose();
        given.map_err(|cause| Failure::bad_input(format_args!("--config: {cause}")))
    }

    /// [`Self::answer`] for the problems of tuning files.
    pub fn answer_files(
        &mut self,
        problems: &[FileProblem],
        target: &str,
    ) -> Result<Vec<FileAnswer>, Failure> {
        if problems.is_empty() {
            return Ok(Vec::new());
        }
        let machine = self.winners.machine(target).map_err(Failure::bad_input)?;
        let answer = |problem: &FileProblem| match self.given {
            Some(json) => problem.answer_with(json, machine.as_ref()).map_err(|cause| {
                Failure::bad_input(format_args!("--config, for {}: {cause}", problem.name))
            }),
            None => Ok(problem.answer(&self.winners, machine.as_ref())),
        };
        let answers = problems.iter().map(answer).collect::<Result<Vec<_>, _>>()?;
        let remarks = shortcomings(&answers, &self.winners);
        if self.misses.is_some() && !remarks.is_empty() {
            output::warn(
                "--misses lists only products and convolutions; tune the tuning file itself",
            );
        }
        self.remark(remarks).map(|()| answers)
    }

    /// Warns of these, or fails under `--exact`.
    fn remark(&mut self, remarks: Vec<String>) -> Result<(), Failure> {
        let remarks = IndexSet::<_>::from_iter(self.absence.take().into_iter().chain(remarks));
        if self.options.exact && !remarks.is_empty() {
            let remarks = Vec::from_iter(remarks).join("; ");
            return Err(Failure::failed(format_args!("not every answer is exact: {remarks}")));
        }
        self.warned_batches += usize::from(!remarks.is_empty());
        if self.warned_batches <= WARNING_LIMIT {
            remarks.iter().for_each(output::warn);
        }
        Ok(())
    }

    fn answer_one(
        &self,
        item: &Item,
        query: &Query,
        given: Option<&PartialConfig>,
    ) -> Result<NamedAnswer, Failure> {
        let answer = match given {
            Some(knobs) => query.answer_with(&item.problem, knobs),
            None => self.winners.answer(&item.problem, query),
        };
        let answer =
            answer.map_err(|cause| Failure::bad_input(format_args!("{}: {cause}", item.name)))?;
        Ok(answer.named(item))
    }
}

/// The source of an answer, as tables and headings show it.
pub fn source(source: Source, is_stale: bool) -> String {
    format!("{source}{}", if is_stale { ", stale" } else { "" })
}
