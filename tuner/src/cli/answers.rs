//! What `query`, `export` and `explain` share: from options to an answer for each problem.

use clap::Args;
use tilewright_kernels::{Knob, PartialConfig, Value};
use tilewright_results::{Database, NamedAnswer, Query, Source};
use tilewright_spaces::workload::Item;

use super::{
    Failure,
    options::{CallOptions, DatabaseOptions, TargetOptions, WorkloadOptions},
    output,
};

/// How many names a message lists.
const NAME_LIMIT: usize = 8;

#[derive(Args)]
pub struct AnswerOptions {
    #[command(flatten)]
    workload: WorkloadOptions,

    #[command(flatten)]
    database: DatabaseOptions,

    #[command(flatten)]
    target: TargetOptions,

    #[command(flatten)]
    call: CallOptions,

    /// Fail unless every problem was tuned for this target, and its result is not stale
    #[arg(long)]
    exact: bool,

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

impl AnswerOptions {
    /// An answer for each item of the workload, with warnings about those that were not measured.
    pub fn answers(&self, given: Option<&PartialConfig>) -> Result<Vec<NamedAnswer>, Failure> {
        let workload = self.workload.read()?;
        let database = self.database.open()?;
        let platform = self.target.resolve(&self.database)?;
        let query = Query { platform, threads: self.call.threads, cache: self.call.cache };
        let answers =
            workload.items().iter().map(|item| answer(&query, database.as_ref(), item, given));
        let answers = answers.collect::<Result<Vec<_>, _>>()?;

        let shortcomings = self.shortcomings(&query, database.is_some(), &answers);
        if self.exact && !answers.iter().all(|named| named.answer.is_measured()) {
            return Err(Failure::failed(format_args!(
                "not every answer is exact: {}",
                shortcomings.join("; ")
            )));
        }
        shortcomings.iter().for_each(output::warn);
        given.into_iter().flat_map(|given| idle_knobs(given, &answers)).for_each(output::warn);
        Ok(answers)
    }

    fn shortcomings(
        &self,
        query: &Query,
        has_database: bool,
        answers: &[NamedAnswer],
    ) -> Vec<String> {
        let names = |source, stale| {
            let found =
                answers.iter().filter(|n| (n.answer.source, n.answer.stale) == (source, stale));
            listed(found.map(|named| named.name.as_str()).collect())
        };
        let path = self.database.path();
        let reason = match has_database {
            true => format!("not tuned for {}", conditions(query)),
            false => format!("there is no {}", path.display()),
        };
        let messages = [
            names(Source::Default, false).map(|n| format!("{reason}, so {n} the default config")),
            names(Source::Default, true)
                .map(|n| format!("stale winners are no longer legal, so {n} the default config")),
            names(Source::Exact, true)
                .map(|n| format!("{n} a stale config, whose code has changed")),
        ];
        messages.into_iter().flatten().collect()
    }
}

fn answer(
    query: &Query,
    database: Option<&Database>,
    item: &Item,
    given: Option<&PartialConfig>,
) -> Result<NamedAnswer, Failure> {
    let answer = match (given, database.zip(query.key(&item.problem))) {
        (Some(knobs), _) => query.answer_with(&item.problem, knobs),
        (None, Some((database, key))) => {
            query.answer(&item.problem, database.stored_winner(&key)?.as_ref())
        }
        (None, None) => query.answer(&item.problem, None),
    };
    let answer =
        answer.map_err(|cause| Failure::bad_input(format_args!("{}: {cause}", item.name)))?;
    Ok(answer.named(item))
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

fn conditions(Query { platform, threads, cache }: &Query) -> String {
    let machine = platform.machine.as_ref().map(|machine| machine.name() + " with ");
    let isa = platform.target.isa;
    format!("{}{isa}, threads {threads}, cache {cache}", machine.unwrap_or_default())
}

/// The subject and verb of a sentence about these problems: "a gets", "a, b and 3 more get".
fn listed(names: Vec<&str>) -> Option<String> {
    let (shown, rest) = names.split_at(names.len().min(NAME_LIMIT));
    match (shown, rest.len()) {
        ([], _) => None,
        ([name], _) => Some(format!("{name} gets")),
        (_, 0) => Some(format!("{} get", shown.join(", "))),
        (_, more) => Some(format!("{} and {more} more get", shown.join(", "))),
    }
}

/// The source of an answer, as tables and headings show it.
pub fn source(named: &NamedAnswer) -> String {
    format!("{}{}", named.answer.source, if named.answer.stale { ", stale" } else { "" })
}
