//! `tilewright explain`: prints the layouts, loops and code of each problem's kernel, for the
//! config that a query gives or for the user's own. It runs no kernel.

use clap::Args;
use serde::Serialize;
use tilewright_kernels::explain;
use tilewright_results::{Answer, NamedAnswer};

use super::{
    Failure,
    answers::{self, AnswerOptions, ConfigOptions},
    inputs::Inputs,
    options::TargetOptions,
    output,
};

/// Shows how each kernel works: its layouts, its loops, what was hoisted, and its code
#[derive(Args)]
#[command(after_help = r#"Examples:
  tilewright explain 128x768x768
  tilewright explain 19x17x17 --config '{"tile_m":4,"remainder_n":"mask"}'"#)]
pub struct Arguments {
    #[command(flatten)]
    given: ConfigOptions,

    #[command(flatten)]
    options: AnswerOptions,

    #[command(flatten)]
    target: TargetOptions,
}

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    named: &'a NamedAnswer,
    explanation: &'a str,
}

impl Arguments {
    pub fn run(mut self) -> Result<(), Failure> {
        let Inputs { products: workload, models, .. } = self.options.workload.read_products()?;
        self.options.call.choose_cache_for(&models);
        let mut answerer = self.options.open(self.given.config.as_deref())?;
        for named in &answerer.answer_on(workload.items(), &self.target.target)? {
            let Answer { problem, config, isa, .. } = &named.answer;
            let text = explain(problem, config, *isa).map_err(Failure::failed)?;
            if self.options.json {
                output::json(&Explained { named, explanation: &text })?;
            } else {
                let heading = format!("{}: {problem} on {isa}", named.name);
                let source = answers::source(named.answer.source, named.answer.stale);
                output::line(format_args!("{heading}\nconfig ({source}): {config}\n\n{text}"))?;
            }
        }
        Ok(())
    }
}
