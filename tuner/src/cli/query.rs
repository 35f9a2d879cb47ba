//! `tilewright query`: prints the config that each problem gets. With `- --json`, it answers each
//! line of standard input as it arrives, for a compiler that keeps it running.

use std::io;

use clap::Args;
use serde::Serialize;
use tilewright_kernels::{Config, Overrides};
use tilewright_results::NamedAnswer;
use tilewright_spaces::workload::internal::Stream;

use super::{
    Failure,
    answers::{self, AnswerOptions},
    options::TargetOptions,
    output,
};
use crate::{tuning_file::FileAnswer, units};

/// Prints the best known config for each problem, without measuring
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright query bert-base
  tilewright query 128x768x768 --exact --json
  tilewright query - --json    # answers each line of standard input as it arrives")]
pub struct Arguments {
    #[command(flatten)]
    options: AnswerOptions,

    #[command(flatten)]
    target: TargetOptions,
}

/// Takes the place of an answer, so that whoever waits for one gets a line.
#[derive(Serialize)]
struct Refusal {
    line: usize,
    error: String,
}

impl Arguments {
    pub fn run(mut self) -> Result<(), Failure> {
        if self.options.json && self.options.workload.is_standard_input() {
            return self.converse();
        }
        let (inputs, target) = (self.options.read()?, &self.target.target);
        let mut answerer = self.options.open(None)?;
        let products = answerer.answer_on(inputs.products.items(), target)?;
        let files = answerer.answer_files(&inputs.problems, target)?;
        if self.options.json {
            products.iter().try_for_each(output::json)?;
            return files.iter().try_for_each(output::json);
        }
        let rows = products.iter().map(row).chain(files.iter().map(file_row));
        output::table(&["name", "problem", "source", "time", "config"], rows)
    }

    /// Answers each line as it arrives. The first failure decides the exit status.
    fn converse(&self) -> Result<(), Failure> {
        let mut answerer = self.options.open(None)?;
        let platforms =
            [answerer.winners.platform(&self.target.target).map_err(Failure::bad_input)?];
        let mut stream = Stream::new(io::stdin().lock(), "standard input");
        let mut outcome = Ok(());
        while let Some(item) = stream.read(output::warn) {
            let item = item.map_err(Failure::from);
            match item.and_then(|item| answerer.answer(&[item], &platforms)) {
                Ok(members) => {
                    members.iter().flat_map(|m| &m.answers).try_for_each(output::json)?
                }
                Err(failure) => {
                    output::json(&Refusal { line: stream.line(), error: failure.to_string() })?;
                    outcome = outcome.and(Err(failure));
                }
            }
        }
        outcome
    }
}

fn row(named: &NamedAnswer) -> Vec<String> {
    let answer = &named.answer;
    vec![
        named.label.clone(),
        answer.problem.to_string(),
        answers::source(answer.source, answer.stale),
        output::or_dash(answer.seconds.map(units::seconds)),
        settings(&answer.config),
    ]
}

fn file_row(answer: &FileAnswer) -> Vec<String> {
    let knobs = answer.config.iter().map(|(knob, value)| format!("{knob}={value}"));
    vec![
        answer.name.clone(),
        answer.problem.clone(),
        answers::source(answer.source, answer.stale),
        output::or_dash(answer.seconds.map(units::seconds)),
        Vec::from_iter(knobs).join(" "),
    ]
}

/// The knobs that differ from their neutral values, as `--set` takes them.
fn settings(config: &Config) -> String {
    let knobs = Overrides::between(&Config::default(), config).0;
    let knobs = knobs.iter().map(|(knob, value)| format!("{knob}={value}"));
    let variants =
        config.variants.iter().map(|variant| format!("(variant up to {})", variant.up_to));
    knobs.chain(variants).collect::<Vec<_>>().join(" ")
}
