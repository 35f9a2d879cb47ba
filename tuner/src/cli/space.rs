//! `tilewright space`: prints the knobs of each problem with their values, or a sample of its
//! configs. It measures nothing.

use std::rc::Rc;

use clap::{Args, builder::PossibleValuesParser};
use indexmap::IndexMap;
use serde_json::json;
use tilewright_spaces::{
    kernel::{KernelSpace, Preset, Setting},
    space::{self, Point, Space, SpaceSize},
    workload::Item,
};

use super::{
    Failure,
    inputs::WorkloadOptions,
    options::{CallOptions, DatabaseOptions, TargetOptions},
    output,
    search_options::SpaceOptions,
};
use crate::{
    generator,
    provider::{ConfigSpace, Value},
    search::StrategyKind,
    tuning_file::{FileProblem, Overrides},
};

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

    #[command(flatten)]
    call: CallOptions,

    /// Print this many random legal configs for each problem instead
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
    pub fn run(mut self) -> Result<(), Failure> {
        if let Some(text) = self.print.as_deref().and_then(Preset::built_in_text) {
            return output::line(text.trim_end());
        }
        let inputs = self.workload.read()?;
        self.call.choose_cache_for(&inputs.models);
        let (items, problems) = (inputs.products.distinct(), inputs.distinct_problems());
        let (settings, overrides) = self.space.settings(!items.is_empty(), &problems)?;
        let files = problems.iter().zip(&overrides).map(NamedSpace::of_file);
        let files = files.collect::<Result<Vec<_>, _>>()?;
        if !items.is_empty() {
            self.print_products(&items, &settings)?;
        }
        files.iter().zip(items.len()..).try_for_each(|(named, index)| self.print(named, index))
    }

    fn print_products(&self, items: &[Item], settings: &[Setting]) -> Result<(), Failure> {
        let target = self.call.cache().apply_to(self.target.resolve(&self.database)?.target);
        let preset = self.space.preset(settings, items, (&target, self.call.threads))?;
        for (index, item) in items.iter().enumerate() {
            let space = KernelSpace::new(&item.problem, &target, &preset, self.call.threads);
            let subject = format!("{} on {}", item.problem, target.isa);
            self.print(
                &NamedSpace::of_product(item, subject, space.map_err(Failure::bad_input)?),
                index,
            )?;
        }
        Ok(())
    }

    fn print(&self, named: &NamedSpace, index: usize) -> Result<(), Failure> {
        if !self.json {
            let heading = output::printable(&format!("{}: {}", named.label, named.subject));
            output::line(format_args!("{}{heading}\n", if index == 0 { "" } else { "\n" }))?;
        }
        match self.sample {
            Some(count) => self.print_sample(named, count),
            None if self.json => named.print_json(),
            None => named.print_table(),
        }
    }

    /// Distinct configs: whole as JSON, or else by the knobs that differ from the start.
    fn print_sample(&self, named: &NamedSpace, count: usize) -> Result<(), Failure> {
        let mut random = StrategyKind::Random.start(named.space.clone(), self.seed);
        let start = named.config(&named.start);
        for printed in 0..count {
            let Some(point) = random.propose() else {
                let label = &named.label;
                output::warn(format_args!("the space of {label} ends after {printed} configs"));
                break;
            };
            let config = named.config(&point);
            if self.json {
                output::json(&config)?;
            } else {
                let changes = config.iter().filter(|&(knob, value)| start[knob] != *value);
                let changes = changes.map(|(knob, value)| format!(" {knob}={value}"));
                output::line(output::printable(&format!("start{}", String::from_iter(changes))))?;
            }
        }
        Ok(())
    }
}

/// One problem's space, with named knobs.
struct NamedSpace {
    name: String,
    label: String,
    /// The problem, in words.
    subject: String,
    knobs: IndexMap<String, Vec<Value>>,
    start: Point,
    space: Rc<dyn Space>,
}

impl NamedSpace {
    fn of_product(item: &Item, subject: String, space: KernelSpace) -> Self {
        let knobs = space.knobs().map(|(knob, values)| {
            (knob.to_string(), values.iter().copied().map(generator::value).collect())
        });
        let (name, label, knobs) = (item.name.clone(), item.label.clone(), knobs.collect());
        Self { name, label, subject, knobs, start: space.start().clone(), space: Rc::new(space) }
    }

    fn of_file((problem, overrides): (&FileProblem, &Overrides)) -> Result<Self, Failure> {
        let space = problem.space(overrides).map_err(Failure::bad_input)?;
        Ok(Self {
            name: problem.name.clone(),
            label: problem.name.clone(),
            subject: problem.text(),
            knobs: space.knobs().map(|(knob, values)| (knob.into(), values.into())).collect(),
            start: space.start().clone(),
            space: Rc::new(space),
        })
    }

    fn config(&self, point: &Point) -> IndexMap<&str, &Value> {
        let knobs = self.knobs.iter().zip(point.indices());
        knobs.map(|((knob, values), at)| (knob.as_str(), &values[at])).collect()
    }

    fn print_table(&self) -> Result<(), Failure> {
        let rows = self.knobs.iter().zip(self.start.indices()).map(|((knob, values), start)| {
            let values = Vec::from_iter(values.iter().map(Value::to_string));
            vec![knob.clone(), values[start].clone(), values.join(" ")]
        });
        output::table(&["knob", "start", "values"], rows)?;
        output::line(format_args!("\nlegal configs: {}", space::size(&*self.space)))
    }

    fn print_json(&self) -> Result<(), Failure> {
        let (size, is_exact) = match space::size(&*self.space) {
            SpaceSize::Exactly(count) => (json!(count), true),
            other => (json!(other.count().round()), false),
        };
        output::json(&json!({
            "name": self.name,
            "knobs": self.knobs,
            "start": self.config(&self.start),
            "size": size,
            "size_is_exact": is_exact,
        }))
    }
}
