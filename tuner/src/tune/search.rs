//! A strategy at work in a space of configs, with suggestions that go before its own ideas.

use std::{
    collections::{HashSet, VecDeque},
    rc::Rc,
    time::Instant,
};

use tilewright_kernels::{
    Config, Knob, Problem,
    internal::{cut_for_threads, likely_configs},
};
use tilewright_spaces::{
    kernel::{KernelSpace, Setting},
    space::Point,
};

use super::{
    Options,
    bands::{Band, panel_width},
};
use crate::search::{Outcome, Strategy, StrategyKind, fingerprint};

/// How many of the generator's own guesses are tried first.
const LIKELY_CONFIGS: usize = 12;

/// Beyond this share of a search's time, the strategy is asked to think less.
const THINKING_SHARE: f64 = 0.15;

/// With `panel_n`, these decide the layout of a constant B.
const LAYOUT_KNOBS: [Knob; 5] =
    [Knob::TileK, Knob::Vectorize, Knob::SwizzleB, Knob::OuterB, Knob::Hoist];

pub(super) struct Search {
    space: Rc<KernelSpace>,
    strategy: Box<dyn Strategy>,
    /// The plain strategies stay plain, so that they can be compared.
    takes_suggestions: bool,
    suggestions: VecDeque<Point>,
    /// The fingerprints of points, since a night has millions.
    observed: HashSet<u64>,
    thinking_seconds: f64,
}

impl Search {
    pub fn new(problem: &Problem, space: KernelSpace, options: &Options) -> Self {
        let space = Rc::new(space);
        let mut search = Self {
            strategy: options.strategy.start(space.clone(), options.seed),
            takes_suggestions: options.strategy == StrategyKind::Model,
            suggestions: VecDeque::from([space.start().clone()]),
            observed: HashSet::new(),
            thinking_seconds: 0.0,
            space,
        };
        for config in likely_configs(problem, &options.target, LIKELY_CONFIGS) {
            search.suggest(&cut_for_threads(problem, &config, options.target.isa, options.threads));
        }
        search
    }

    /// A search for one band of a dynamic problem, which keeps the champion's packed B.
    /// `None` if the user's settings leave the band no such config, so that it keeps the champion's.
    pub fn within(band: &Band, champion: &Config, options: &Options) -> Option<Self> {
        let layout = LAYOUT_KNOBS.map(|knob| (knob, knob.get(champion)));
        let layout = layout.into_iter().chain([(Knob::PanelN, panel_width(champion).into())]);
        let kept: Vec<Setting> =
            layout.filter(|_| band.problem.const_b).map(Setting::from).collect();
        let preset = options.preset.clone().with(&kept);
        let space =
            KernelSpace::new(&band.problem, &options.target, &preset, options.threads).ok()?;
        let mut search = Self::new(&band.problem, space, options);
        search.suggest(&band.part_of(champion));
        Some(search)
    }

    pub fn start(&self) -> Option<Config> {
        self.space.config(self.space.start()).ok()
    }

    /// Queues the config of the space that is most like this one.
    pub fn suggest(&mut self, config: &Config) {
        if self.takes_suggestions {
            self.suggestions.extend(self.space.nearest(config));
        }
    }

    /// The same, ahead of all others.
    pub fn suggest_first(&mut self, config: &Config) {
        let earlier = self.suggestions.len();
        self.suggest(config);
        self.suggestions.rotate_left(earlier);
    }

    /// The next config to try, unless the space is used up. The search has had `seconds` so far.
    pub fn propose(&mut self, seconds: f64) -> Option<(Point, Config)> {
        self.suggestions.retain(|point| !self.observed.contains(&fingerprint(point)));
        let start = Instant::now();
        let point = match self.suggestions.pop_front() {
            Some(point) => point,
            None if self.thinking_seconds > THINKING_SHARE * seconds => {
                self.strategy.propose_quickly()?
            }
            None => self.strategy.propose()?,
        };
        self.thinking_seconds += start.elapsed().as_secs_f64();
        let config = self.space.config(&point).expect("strategies and repairs give legal points");
        Some((point, config))
    }

    /// `None` is a failure.
    pub fn observe(&mut self, point: Point, cost: Option<f64>) {
        self.observed.insert(fingerprint(&point));
        self.strategy.observe(point, cost.map_or(Outcome::Failed, Outcome::Cost));
    }

    /// The same for a config, if it is in the space.
    pub fn recall(&mut self, config: &Config, cost: Option<f64>) {
        if let Some(point) = self.space.point(config).filter(|_| config.variants.is_empty()) {
            self.observe(point, cost);
        }
    }
}
