//! Reduces a problem's trials, in one pass, to the statistics that a report needs.
//!
//! Speeds are compared as *ratios*: a trial's time over that of a reference kernel measured beside
//! it, which cancels the machine's drift. Lower is faster.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::SystemTime,
};

use strum::VariantArray;
use tilewright_results::{
    Database, DatabaseError, RunId,
    internal::{Recorded, Status, Trial},
};

use super::{
    knob_map::{KnobMap, index_of},
    subject::Subject,
};
use crate::provider::{Description, Knobs, Value};
use crate::ratios::Ratios;

/// The least speed-up that adds a [`CurvePoint`] to the curve, which bounds their number.
const LEAST_STEP: f64 = 1.002;

/// The number of trials in a group, and the best of them.
#[derive(Clone, Copy)]
pub(super) struct Best {
    pub trials: u32,
    /// The lowest of their ratios to the reference.
    pub ratio: f64,
}

/// A point on the curve of the best result so far.
#[derive(Clone, Copy)]
pub(super) struct CurvePoint {
    pub trial: u32,
    /// The tuning time so far. Each run counts from its first trial of this problem.
    pub seconds: f64,
    /// The lowest ratio so far.
    pub ratio: f64,
}

/// The statistics of one subject. Only trials that share the winner's reference kernel and are not
/// stale can be compared. The others are merely counted. No score is better than the winner's, and
/// the winner's own values have that score.
pub(super) struct Digest {
    /// The number of trials with each of [`Status::VARIANTS`].
    pub statuses: [u32; Status::VARIANTS.len()],
    /// The number of trials that can be compared, with those that failed.
    pub comparable_trials: u32,
    /// What the last failed trial that gave a cause said.
    pub last_failure: Option<String>,
    /// For each knob. A config with variants counts with the values of its largest sizes.
    pub values: KnobMap<BTreeMap<Value, Best>>,
    /// By the rows and columns of the register tile, if the provider has one.
    pub tiles: BTreeMap<(u32, u32), Best>,
    /// Whether every legal config has a trial.
    pub has_tried_all: bool,
    pub steps: Vec<CurvePoint>,
}

impl Best {
    const NONE: Self = Self { trials: 0, ratio: f64::INFINITY };

    fn add(&mut self, Self { trials, ratio }: Self) {
        (self.trials, self.ratio) = (self.trials + trials, self.ratio.min(ratio));
    }
}

impl Digest {
    /// Passes each trial on with its knobs, so that a table of the trials can share the pass.
    pub fn read(
        database: &Database,
        subject: &Subject,
        mut visit: impl FnMut(&Recorded<Trial>, Option<Knobs>),
    ) -> Result<Self, DatabaseError> {
        let mut digest = Self {
            statuses: Default::default(),
            comparable_trials: 0,
            last_failure: None,
            values: KnobMap::new(),
            has_tried_all: false,
            tiles: BTreeMap::new(),
            steps: Vec::new(),
        };
        let (winner, claims) = (subject.winner.as_ref(), database.claims(&subject.key)?);
        let mut ratios = winner.map(|winner| Ratios::new(winner, &claims));
        let (mut timeline, mut fingerprints) = (Vec::new(), HashSet::new());
        subject.for_each_trial(database, |trial| {
            digest.count(&trial.record);
            // A product's space is never used up, and its trials may be millions.
            fingerprints.extend(subject.work.is_none().then_some(trial.record.code_hash));
            let ratio = ratios.as_mut().and_then(|ratios| ratios.next(&trial));
            // A trial that seems faster than the winner was lucky.
            let ratio = ratio.zip(winner).map(|(ratio, winner)| ratio.max(winner.timing.ratio));
            if ratio.is_some() || (trial.record.status != Status::Ok && !trial.stale) {
                timeline.push((trial.made, trial.run, ratio.unwrap_or(f64::INFINITY)));
            }
            let knobs = subject.description.knobs(&trial.record.config);
            if let Some((knobs, ratio)) = knobs.as_ref().zip(ratio) {
                digest.score(&*subject.description, knobs, Best { trials: 1, ratio });
            }
            visit(&trial, knobs);
        })?;
        // The winner's own trial may be in another run, or have another config with the same code.
        if let Some((knobs, winner)) = subject.winning_knobs().zip(winner)
            && !digest.values.is_empty()
        {
            let score = Best { trials: 0, ratio: winner.timing.ratio };
            digest.score(&*subject.description, &knobs, score);
        }
        let has_tried_all = subject.description.has_tried_all(&fingerprints);
        let comparable_trials = timeline.len() as u32;
        let steps = winner.map_or(Vec::new(), |winner| steps(timeline, winner.timing.ratio));
        Ok(Self { steps, has_tried_all, comparable_trials, ..digest })
    }

    fn count(&mut self, trial: &Trial) {
        self.statuses[trial.status as usize] += 1;
        if trial.status != Status::Ok && !trial.detail.is_empty() {
            self.last_failure = Some(trial.detail.clone());
        }
    }

    fn score(&mut self, description: &dyn Description, knobs: &Knobs, score: Best) {
        if let Some(tile) = description.tile(knobs) {
            self.tiles.entry(tile).or_insert(Best::NONE).add(score);
        }
        for (place, (knob, value)) in knobs.values.iter().enumerate() {
            let scores = match index_of(&self.values, place, knob) {
                Some(index) => &mut self.values[index],
                None => self.values.entry(knob.clone()).or_default(),
            };
            match scores.get_mut(value) {
                Some(known) => known.add(score),
                None => drop(scores.insert(value.clone(), score)),
            }
        }
    }

    pub fn trials(&self) -> u32 {
        self.statuses.iter().sum()
    }

    /// The relative gain in speed over the second half of the comparable trials.
    pub fn late_gain(&self) -> Option<f64> {
        let last = self.steps.last()?;
        let halfway = self.steps.iter().rfind(|step| step.trial <= last.trial.div_ceil(2))?;
        Some(halfway.ratio / last.ratio - 1.0)
    }
}

/// The curve ends at the winner's ratio. If no trial has that, the winner was found before them
/// all, and the curve starts there too.
fn steps(mut timeline: Vec<(SystemTime, RunId, f64)>, winning: f64) -> Vec<CurvePoint> {
    let is_found_here = timeline.iter().any(|&(.., ratio)| ratio <= winning);
    // A merge appends trials in any order.
    timeline.sort_by_key(|&(made, ..)| made);
    let (mut steps, mut latest_of_run) = (Vec::<CurvePoint>::new(), HashMap::new());
    let mut now = CurvePoint {
        trial: 0,
        seconds: 0.0,
        ratio: if is_found_here { f64::INFINITY } else { winning },
    };
    for &(made, run, ratio) in &timeline {
        let before = latest_of_run.insert(run, made).unwrap_or(made);
        now.seconds += made.duration_since(before).unwrap_or_default().as_secs_f64();
        (now.trial, now.ratio) = (now.trial + 1, now.ratio.min(ratio));
        let has_gained = steps.last().is_none_or(|last| last.ratio > LEAST_STEP * now.ratio);
        if now.ratio.is_finite() && (has_gained || now.trial as usize == timeline.len()) {
            steps.push(now);
        }
    }
    steps
}
