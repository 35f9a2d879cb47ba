//! A product's [`KernelSpace`], with its configs as text.

use tilewright_kernels::{
    Config, Knob, Packing, Problem, Target, TileOrder, Value, canonical,
    internal::{cut_for_threads, likely_configs},
};
use tilewright_spaces::{
    kernel::{EmptySpace, KernelSpace, Setting},
    space::{Axis, Blame, Point, Space},
};

use super::settings::Settings;
use crate::provider::ConfigSpace;

/// How many of the generator's own guesses are tried first.
const GUESSES: usize = 12;

/// Changing one of these also changes which tile and blocks are best.
const STRUCTURAL_KNOBS: [Knob; 8] = [
    Knob::Hoist,
    Knob::Vectorize,
    Knob::PackA,
    Knob::PackB,
    Knob::VectorBits,
    Knob::ByteProducts,
    Knob::SplitSums,
    Knob::Winograd,
];

pub(super) struct ProductSpace {
    space: KernelSpace,
    problem: Problem,
    target: Target,
    threads: u32,
}

impl ProductSpace {
    /// The run's space, with the `pinned` knobs held at their values.
    pub fn new(
        problem: &Problem,
        settings: &Settings,
        pinned: &[Setting],
    ) -> Result<Self, EmptySpace> {
        let Settings { target, threads, .. } = *settings;
        let preset = settings.preset.clone().with(pinned);
        let space = KernelSpace::new(problem, &target, &preset, threads)?;
        Ok(Self { space, problem: problem.clone(), target, threads })
    }

    /// The values that a knob may take.
    pub fn values(&self, knob: Knob) -> &[Value] {
        self.space.knobs().find(|&(known, _)| known == knob).map_or(&[], |(_, values)| values)
    }

    /// The start, changed to widen narrow weights a panel at a time. Whether the conversions
    /// compete with the multiply-adds depends on the core, so this is worth one trial.
    fn start_widened_by_panel(&self) -> Option<Config> {
        let mut config = self.space.config(self.space.start()).ok()?;
        (config.pack_b, config.tile_order) = (Packing::Panel, TileOrder::Nm);
        let config = canonical(&self.problem, &config, self.target.isa).ok()?;
        (self.problem.const_b && config.pack_b == Packing::Panel).then_some(config)
    }
}

impl Space for ProductSpace {
    fn axes(&self) -> &[Axis] {
        self.space.axes()
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        self.space.canonical(point)
    }
}

impl ConfigSpace for ProductSpace {
    fn start(&self) -> &Point {
        self.space.start()
    }

    fn config(&self, point: &Point) -> String {
        self.space.config(point).unwrap_or_else(|_| self.space.spelling(point)).to_compact_json()
    }

    fn point(&self, config: &str) -> Option<Point> {
        self.space.point(&config.parse().ok().filter(|it: &Config| it.variants.is_empty())?)
    }

    fn nearest(&self, config: &str) -> Option<Point> {
        self.space.nearest(&config.parse().ok()?)
    }

    fn guesses(&self) -> Vec<String> {
        let Self { problem, target, threads, .. } = self;
        let cut = |config| cut_for_threads(problem, config, target.isa, *threads).to_compact_json();
        let likely = likely_configs(problem, target, GUESSES);
        let by_panel = self.start_widened_by_panel().map(|config| config.to_compact_json());
        by_panel.into_iter().chain(likely.iter().map(cut)).collect()
    }

    fn structural_axes(&self) -> Vec<usize> {
        STRUCTURAL_KNOBS.iter().filter_map(|&knob| Knob::all().position(|it| it == knob)).collect()
    }
}
