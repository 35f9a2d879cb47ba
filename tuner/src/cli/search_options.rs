//! The options of the commands that search.

use std::{path::PathBuf, slice};

use clap::Args;
use tilewright_kernels::Target;
use tilewright_spaces::{
    kernel::{EmptySpace, KernelSpace, Preset, Setting},
    workload::Item,
};

use super::{Failure, options::by_name};
use crate::search::StrategyKind;

/// A space takes a millisecond to make. Those of further items are checked when their turn comes.
const CHECKED_ITEMS: usize = 500;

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
    /// The values to try for each knob: quick, default, wide, or a file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    space: PathBuf,

    /// Replace the values of a knob; may be repeated
    #[arg(long, value_name = "KNOB=V[,V]")]
    set: Vec<Setting>,
}

impl SpaceOptions {
    /// The preset, with the values that were set. It leaves none of the first items' spaces empty.
    pub fn preset(&self, items: &[Item], target: &Target, threads: u32) -> Result<Preset, Failure> {
        let preset = Preset::load(&self.space).map_err(Failure::bad_input)?.with(&self.set);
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
