//! The searches that a problem has under way: one for all its sizes, or later one for each band.

use tilewright_kernels::{Config, Problem};
use tilewright_results::internal::Trial;
use tilewright_spaces::{kernel::KernelSpace, space::Point};

use super::{
    Options,
    bands::{self, Band},
    history,
    search::Search,
};

/// After so many configs in a row whose code was known, a space counts as used up.
const REPEAT_LIMIT: u32 = 500;

struct Front {
    /// `None` for all sizes at once.
    band: Option<usize>,
    search: Search,
    seconds: f64,
    repeats: u32,
    /// The champion's cost within the band, which gains in other bands leave alone.
    champion_cost: f64,
}

impl Front {
    fn new(band: Option<usize>, search: Search) -> Self {
        Self { band, search, seconds: 0.0, repeats: 0, champion_cost: 1.0 }
    }
}

/// A config to try.
pub(super) struct Proposal {
    front: usize,
    point: Point,
    pub config: Config,
    /// The only band in which it differs from the champion.
    pub band: Option<Band>,
}

/// What came of a [`Proposal`].
pub(super) struct Feedback {
    /// Its ratio to the reference or, for a band, to the champion within that band.
    pub ratio: Option<f64>,
    pub has_won: bool,
    /// Its code had been tried before.
    pub is_repeat: bool,
    pub seconds: f64,
}

pub(super) struct Fronts {
    bands: Vec<Band>,
    open: Vec<Front>,
}

impl Fronts {
    pub fn new(problem: &Problem, space: KernelSpace, options: &Options) -> Self {
        Self {
            bands: bands::bands(problem),
            open: vec![Front::new(None, Search::new(problem, space, options))],
        }
    }

    /// The config from which the search for all sizes starts.
    pub fn start(&self) -> Option<Config> {
        self.open.first()?.search.start()
    }

    pub fn are_used_up(&self) -> bool {
        self.open.is_empty()
    }

    /// Replaces the search for all sizes by one for each band, if that is still to do.
    pub fn split(&mut self, champion: Option<&Config>, options: &Options) -> bool {
        let is_due = self.bands.len() > 1 && self.open.iter().any(|front| front.band.is_none());
        let Some(champion) = champion.filter(|_| is_due) else { return false };
        let front =
            |(index, band)| Some(Front::new(Some(index), Search::within(band, champion, options)?));
        self.open = self.bands.iter().enumerate().filter_map(front).collect();
        true
    }

    /// Asks the search that has had the least time. One that is used up is closed instead.
    pub fn propose(&mut self, champion: Option<&Config>, options: &Options) -> Option<Proposal> {
        let fronts = self.open.iter_mut().enumerate();
        let (index, front) = fronts.min_by(|(_, a), (_, b)| a.seconds.total_cmp(&b.seconds))?;
        let Some((point, part)) =
            front.search.propose(front.seconds).filter(|_| front.repeats < REPEAT_LIMIT)
        else {
            if !self.split(champion, options) {
                self.open.remove(index);
            }
            return None;
        };
        let (config, band) = match front.band.zip(champion) {
            Some((band, champion)) => {
                (bands::replace(&self.bands, champion, band, &part), Some(self.bands[band].clone()))
            }
            None => (part, None),
        };
        Some(Proposal { front: index, point, config, band })
    }

    pub fn observe(&mut self, proposal: Proposal, feedback: Feedback) {
        let front = &mut self.open[proposal.front];
        let cost = feedback.ratio.map(|ratio| ratio * front.champion_cost);
        if let Some(cost) = cost.filter(|_| feedback.has_won && front.band.is_some()) {
            front.champion_cost = front.champion_cost.min(cost);
        }
        front.search.observe(proposal.point, cost);
        front.repeats = if feedback.is_repeat { front.repeats + 1 } else { 0 };
        front.seconds += feedback.seconds;
    }

    /// Tells the searches of a config's ratio to the reference, before any split.
    pub fn recall(&mut self, config: &Config, ratio: Option<f64>) {
        self.open.iter_mut().for_each(|front| front.search.recall(config, ratio));
    }

    /// Whether the bands have searches of their own.
    pub fn are_split(&self) -> bool {
        self.open.iter().any(|front| front.band.is_some())
    }

    /// Tells the searches of the bands what these trials show, while there is time.
    pub fn recall_bands(
        &mut self,
        trials: &[Trial],
        champion: &Config,
        has_time: impl Fn() -> bool,
    ) {
        for front in &mut self.open {
            let Some(band) = front.band.filter(|_| has_time()) else { continue };
            let costs = history::band_costs(trials, &self.bands, band, champion);
            for (part, cost) in costs.into_iter().take_while(|_| has_time()) {
                front.search.recall(&part, cost);
            }
        }
    }

    pub fn suggest(&mut self, config: &Config) {
        self.open.iter_mut().for_each(|front| front.search.suggest(config));
    }

    pub fn suggest_first(&mut self, config: &Config) {
        self.open.iter_mut().for_each(|front| front.search.suggest_first(config));
    }
}
