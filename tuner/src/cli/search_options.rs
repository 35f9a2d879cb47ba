//! The options of the commands that search.

use std::{path::PathBuf, slice};

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;
use tilewright_kernels::Target;
use tilewright_spaces::{
    kernel::{EmptySpace, KernelSpace, Preset, Setting},
    workload::Item,
};

use super::Failure;
use crate::search::StrategyKind;

/// `--strategy` and `--seed`
#[derive(Args, Clone, Copy)]
pub struct SearchOptions {
    /// How the next config is chosen
    #[arg(long, default_value_t, value_parser = strategies())]
    pub strategy: StrategyKind,

    /// Seeds the strategy's random choices
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
}

fn strategies() -> impl TypedValueParser<Value = StrategyKind> {
    PossibleValuesParser::new(StrategyKind::VARIANTS).try_map(|name| name.parse::<StrategyKind>())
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
    /// The preset, with the values that were set.
    pub fn preset(&self) -> Result<Preset, Failure> {
        Ok(Preset::load(&self.space).map_err(Failure::bad_input)?.with(&self.set))
    }

    /// The space of each item. None is empty.
    pub fn spaces(
        &self,
        items: &[Item],
        target: &Target,
        threads: u32,
    ) -> Result<Vec<KernelSpace>, Failure> {
        let preset = self.preset()?;
        let space =
            |item: &Item, preset: &Preset| KernelSpace::new(&item.problem, target, preset, threads);
        let spaces = items.iter().map(|item| {
            space(item, &preset)
                .map_err(|empty| Failure::BadInput(format!("{}: {empty}", item.label)))
        });
        let spaces = spaces.collect::<Result<_, _>>()?;
        // A value that suits only some of the problems is no mistake; one that suits none is.
        for setting in preset.chosen_values() {
            let alone = preset.clone().with(slice::from_ref(&setting));
            let faults: Option<Vec<_>> =
                items.iter().map(|item| space(item, &alone).err()).collect();
            if let Some([EmptySpace(cause), ..]) = faults.as_deref() {
                return Err(Failure::BadInput(format!("no legal config has {setting}: {cause}")));
            }
        }
        Ok(spaces)
    }
}
