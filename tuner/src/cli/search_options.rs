//! The options of the commands that search.

use std::{path::PathBuf, slice};

use clap::Args;
use indexmap::IndexSet;
use tilewright_kernels::{Knob, Target};
use tilewright_results::internal::UnknownName;
use tilewright_spaces::{
    kernel::{EmptySpace, KernelSpace, Preset, Setting},
    workload::Item,
};

use super::{Failure, options::by_name};
use crate::{
    search::StrategyKind,
    tuning_file::{FileProblem, Overrides},
};

/// A space takes a millisecond to make. Those of further items are checked when their turn comes.
const CHECKED_ITEMS: usize = 500;

const DEFAULT_SPACE: &str = "default";

/// `--strategy` and `--seed`
#[derive(Args, Clone, Copy)]
pub struct SearchOptions {
    /// How the next config is chosen
    #[arg(long, default_value_t, value_parser = by_name::<StrategyKind>())]
    pub strategy: StrategyKind,

    /// Seeds the strategy's random choices
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
}

/// `--space` and `--set`
#[derive(Args)]
pub struct SpaceOptions {
    /// The values to try for the generator's knobs: quick, default, wide, or a file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_SPACE)]
    space: PathBuf,

    /// Replace the values of a knob; may be repeated
    #[arg(long, value_name = "KNOB=V[,V]")]
    set: Vec<String>,
}

impl SpaceOptions {
    /// Whether `--space` was given.
    pub fn names_a_space(&self) -> bool {
        self.space.as_os_str() != DEFAULT_SPACE
    }

    /// Hands each `--set` to all that have its knob: the generator, if there are products, and
    /// the problems of tuning files.
    pub fn settings(
        &self,
        has_products: bool,
        problems: &[FileProblem],
    ) -> Result<(Vec<Setting>, Vec<Overrides>), Failure> {
        let (mut settings, mut overrides) = (Vec::new(), vec![Overrides::new(); problems.len()]);
        for text in &self.set {
            let wrong = |cause: String| Failure::BadInput(format!("--set {text}: {cause}"));
            let (knob, list) =
                text.split_once('=').map_or((&**text, None), |it| (it.0, Some(it.1)));
            let mut is_taken = false;
            for (problem, overrides) in problems.iter().zip(&mut overrides) {
                let list = list.ok_or_else(|| wrong("expected KNOB=VALUE[,VALUE]".into()))?;
                let Some(values) = problem.parse_setting(knob.trim(), list) else { continue };
                overrides.entry(knob.trim().into()).or_default().extend(values.map_err(wrong)?);
                is_taken = true;
            }
            if has_products && (!is_taken || knob.parse::<Knob>().is_ok_and(|it| it.name() == knob))
            {
                settings.push(text.parse::<Setting>().map_err(|it| wrong(it.to_string()))?);
            } else if !is_taken {
                let known =
                    IndexSet::<_>::from_iter(problems.iter().flat_map(|it| it.knob_names()));
                return Err(wrong(UnknownName::new("knob", knob, known).to_string()));
            }
        }
        Ok((settings, overrides))
    }

    /// The preset, with the values that were set. It leaves none of the first items' spaces empty.
    pub fn preset(
        &self,
        settings: &[Setting],
        items: &[Item],
        (target, threads): (&Target, u32),
    ) -> Result<Preset, Failure> {
        let preset = Preset::load(&self.space).map_err(Failure::bad_input)?.with(settings);
        let fault = |item: &Item, preset: &Preset| {
            KernelSpace::new(&item.problem, target, preset, threads).err()
        };
        // Without chosen values, a space holds at least the default config.
        if preset.chosen_values().next().is_none() {
            return Ok(preset);
        }
        for item in items.iter().take(CHECKED_ITEMS) {
            if let Some(empty) = fault(item, &preset) {
                return Err(Failure::BadInput(format!("{}: {empty}", item.label)));
            }
        }
        // A value that suits only some of the problems is no mistake; one that suits none is.
        for setting in preset.chosen_values() {
            let alone = preset.clone().with(slice::from_ref(&setting));
            let faults: Option<Vec<_>> = items.iter().map(|item| fault(item, &alone)).collect();
            if let Some([EmptySpace(cause), ..]) = faults.as_deref() {
                return Err(Failure::BadInput(format!("no legal config has {setting}: {cause}")));
            }
        }
        Ok(preset)
    }
}
