//! `tilewright query`

use clap::Args;
use tilewright_kernels::{Config, Overrides};
use tilewright_results::NamedAnswer;

use super::{
    Failure,
    answers::{self, AnswerOptions},
    output,
};

/// Prints the best known config for each problem, without measuring
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright query bert-base
  tilewright query 128x768x768 --exact --json")]
pub struct Arguments {
    #[command(flatten)]
    options: AnswerOptions,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let answers = self.options.answers(None)?;
        if self.options.json {
            return answers.iter().try_for_each(output::json);
        }
        output::table(&["name", "problem", "source", "time", "config"], answers.iter().map(row))
    }
}

fn row(named: &NamedAnswer) -> Vec<String> {
    let answer = &named.answer;
    vec![
        named.label.clone(),
        answer.problem.to_string(),
        answers::source(named),
        answer.seconds.map_or("-".into(), output::seconds),
        settings(&answer.config),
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
