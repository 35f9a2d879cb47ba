//! `tilewright space`

use std::rc::Rc;

use clap::{Args, builder::PossibleValuesParser};
use serde_json::{Map, json};
use tilewright_kernels::{Overrides, Value};
use tilewright_spaces::{
    kernel::{KernelSpace, Preset},
    space::{self, SpaceSize},
    workload::Item,
};

use super::{
    Failure,
    options::{DatabaseOptions, TargetOptions, WorkloadOptions},
    output,
    search_options::SpaceOptions,
};
use crate::search::StrategyKind;

/// Shows the knobs that a search would try, and how many configs they make
#[derive(Args)]
#[command(
    mut_arg("workload", |sources| sources.required(false).required_unless_present("print")),
    after_help = "Examples:
  tilewright space 128x768x768 --set tile_m=4,6
  tilewright space 128x768x768 --sample 5 --json
  tilewright space --print quick > mine.toml"
)]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    #[command(flatten)]
    space: SpaceOptions,

    #[command(flatten)]
    target: TargetOptions,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Threads that share a call; with more than one, the space has parts
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: u32,

    /// Print so many random legal configs for each problem instead
    #[arg(long, value_name = "N")]
    sample: Option<usize>,

    /// Seeds the sample
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Print lines of JSON
    #[arg(long)]
    json: bool,

    /// Print the file of a built-in space, to copy and edit
    #[arg(long, value_name = "NAME", exclusive = true, value_parser = PossibleValuesParser::new(Preset::names()))]
    print: Option<String>,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        if let Some(text) = self.print.as_deref().and_then(Preset::built_in_text) {
            return output::line(text.trim_end());
        }
        let items = self.workload.read()?.distinct();
        let target = self.target.resolve(&self.database)?.target;
        let preset = self.space.preset(&items, &target, self.threads)?;
        for (index, item) in items.iter().enumerate() {
            let space = KernelSpace::new(&item.problem, &target, &preset, self.threads)
                .map_err(Failure::bad_input)?;
            if !self.json {
                let (gap, label) =
                    (if index == 0 { "" } else { "\n" }, output::printable(&item.label));
                output::line(format_args!("{gap}{label}: {} on {}\n", item.problem, target.isa))?;
            }
            match self.sample {
                Some(count) => self.print_sample(item, Rc::new(space), count)?,
                None if self.json => print_json(item, &space)?,
                None => print_table(&space)?,
            }
        }
        Ok(())
    }

    /// Distinct configs: whole as JSON, or else by the knobs that differ from the start.
    fn print_sample(
        &self,
        item: &Item,
        space: Rc<KernelSpace>,
        count: usize,
    ) -> Result<(), Failure> {
        let mut random = StrategyKind::Random.start(space.clone(), self.seed);
        let start = space.spelling(space.start());
        for printed in 0..count {
            let Some(point) = random.propose() else {
                output::warn(format_args!(
                    "the space of {} ends after {printed} configs",
                    item.label
                ));
                break;
            };
            let config = space.spelling(&point);
            if self.json {
                output::json(&config)?;
            } else {
                let changes = Overrides::between(&start, &config).0;
                let changes: Vec<_> =
                    changes.iter().map(|(knob, value)| format!("{knob}={value}")).collect();
                output::line(format!("start {}", changes.join(" ")).trim_end())?;
            }
        }
        Ok(())
    }
}

fn print_table(space: &KernelSpace) -> Result<(), Failure> {
    let start = space.spelling(space.start());
    let rows = space.knobs().map(|(knob, values)| {
        let values: Vec<String> = values.iter().map(Value::to_string).collect();
        vec![knob.to_string(), knob.get(&start).to_string(), values.join(" ")]
    });
    output::table(&["knob", "start", "values"], rows)?;
    output::line(format_args!("\nlegal configs: {}", space::size(space)))
}

fn print_json(item: &Item, space: &KernelSpace) -> Result<(), Failure> {
    let knobs: Map<_, _> =
        space.knobs().map(|(knob, values)| (knob.to_string(), json!(values))).collect();
    let (size, exact) = match space::size(space) {
        SpaceSize::Exactly(count) => (json!(count), true),
        other => (json!(other.count().round()), false),
    };
    let start = space.spelling(space.start());
    output::json(
        &json!({"name": item.name, "knobs": knobs, "start": start, "size": size, "size_is_exact": exact}),
    )
}
