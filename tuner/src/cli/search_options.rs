//! The options of the commands that search.

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;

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
