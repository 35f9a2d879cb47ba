//! The best config so far, and the heats that give it its figures.
//!
//! A config becomes the champion only once those heats have ended. So a champion has unbiased
//! figures whenever the run stops. The one exception, a wide lead at the very end, has none.

use tilewright_results::internal::{BucketTiming, LibraryTiming, Timing, Winner};

use super::{
    Contest, Entrant,
    figures::{FIGURE_ROUNDS, Figures, HeatTimes},
};
use crate::{
    provider::Trouble,
    race::{Alignment, Heat, Rounds},
    tune::rating::Rating,
};

/// The time for a new champion's heats, if its rounds are quick.
const FIRST_FIGURE_SECONDS: f64 = 0.006;

/// A speed-up is given for operands that start on a cache line, as a tensor library's do.
const ALIGNED: [Alignment; 3] = [Alignment::Page, Alignment::Line, Alignment::Line];

/// A champion's later heats take these in turn.
const ROTATION: [Alignment; 4] =
    [Alignment::Malloc, Alignment::Line, Alignment::Page, Alignment::Line];

/// The least length of such a heat.
const REFRESH_ROUNDS: usize = 3;
const REFRESH_SECONDS: f64 = 0.002;

pub(super) struct Champion {
    pub entrant: Entrant,
    figures: Figures,
    /// The heats that it has had since its promotion.
    refreshes: usize,
    /// These follow from the figures.
    pub winner: Winner,
    pub rating: Rating,
    /// The lower 95% bound of its share of the limit, over the share that is reported.
    pub limit_margin: f64,
}

impl Contest<'_> {
    /// The first config that works. It is the reference too, so its ratio needs no race.
    pub(super) fn first_champion(
        &mut self,
        entrant: &Entrant,
        screening: &Rounds,
    ) -> Result<Champion, Trouble> {
        let mut figures = Figures::default();
        if self.runner.owns_operands() {
            let heats = self.heats(&ALIGNED[..1], 1, FIRST_FIGURE_SECONDS);
            self.add_heats(entrant, None, heats, &mut figures)?;
        } else {
            figures.add(HeatTimes::of(screening));
        }
        self.champion_with(entrant, figures)
    }

    /// Races a config against the reference. With a `bucket`, it runs the
    /// champion's code at all other sizes, so it inherits the figures for those.
    pub(super) fn next_champion(
        &mut self,
        entrant: &Entrant,
        bucket: Option<usize>,
    ) -> Result<Champion, Trouble> {
        let inherited = bucket.zip(self.champion.as_ref());
        let inherited = inherited.map(|(at, it)| it.figures.without(self.partition.sizes(at)));
        let mut figures = inherited.unwrap_or_default();
        let heats = self.heats(&ALIGNED, FIGURE_ROUNDS, FIRST_FIGURE_SECONDS);
        self.add_heats(entrant, bucket, heats, &mut figures)?;
        self.champion_with(entrant, figures)
    }

    /// A champion without figures, whose winner therefore counts as not raced.
    pub(super) fn unraced_champion(&self, entrant: &Entrant, rating: Rating) -> Champion {
        let timing = self.timing(entrant, &rating);
        let winner = Winner::new(entrant.config.clone(), entrant.hash, self.version, timing);
        let (entrant, figures) = (entrant.clone(), Figures::default());
        Champion { entrant, figures, refreshes: 0, winner, rating, limit_margin: 0.0 }
    }

    /// About what [`Self::refresh`] takes. The limits' loops count as a third contender, and a
    /// library as a fourth.
    pub fn refresh_seconds(&self) -> f64 {
        let contenders = 3 + usize::from(self.runner.library().is_some());
        let rounds = (contenders * REFRESH_ROUNDS) as f64 * self.runner.sample_seconds();
        self.runner.heat_seconds() + rounds.max(REFRESH_SECONDS)
    }

    /// See [`Figures::want_heats`].
    pub fn wants_heats(&self) -> bool {
        self.champion.as_ref().is_some_and(|champion| champion.figures.want_heats())
    }

    /// Adds one short heat to the champion's figures. One that proves slower than the reference
    /// gives way.
    pub fn refresh(&mut self) -> Result<(), Trouble> {
        self.with_sound_champion(|contest, _| {
            contest.add_next_heat()?;
            contest.yield_to_reference()
        })
    }

    fn yield_to_reference(&mut self) -> Result<(), Trouble> {
        let Some(champion) = &self.champion else { return Ok(()) };
        let Some(reference) = self.faster_reference(champion) else { return Ok(()) };
        let outcome = self.promote(&reference, -champion.winner.timing.ratio.ln());
        outcome.map(drop).map_err(|trouble| trouble.blaming(&reference.config))
    }

    fn add_next_heat(&mut self) -> Result<(), Trouble> {
        let Some(champion) = &self.champion else { return Ok(()) };
        let (entrant, mut figures) = (champion.entrant.clone(), champion.figures.clone());
        let (alignment, refreshes) =
            (ROTATION[champion.refreshes % ROTATION.len()], champion.refreshes + 1);
        let alignment = if self.runner.owns_operands() { alignment } else { Alignment::Page };
        let heats = self.heats(&[alignment], REFRESH_ROUNDS, REFRESH_SECONDS);
        self.add_heats(&entrant, None, heats, &mut figures)?;
        self.champion = Some(Champion { refreshes, ..self.champion_with(&entrant, figures)? });
        Ok(())
    }

    fn add_heats(
        &mut self,
        entrant: &Entrant,
        bucket: Option<usize>,
        heats: Vec<Heat>,
        figures: &mut Figures,
    ) -> Result<(), Trouble> {
        let mut field = vec![entrant.config.clone()];
        let reference = self.add_reference(&mut field);
        let first_size = bucket.map_or(0, |bucket| self.partition.sizes(bucket).start);
        let has_library = self.runner.library().is_some();
        for heat in heats {
            let is_misaligned = heat.alignment == Some(Alignment::Malloc);
            let has_limits = !is_misaligned && self.partition.has_largest(bucket);
            let rounds = &self.race(&field, bucket, Heat { has_library, has_limits, ..heat })?;
            figures.add(HeatTimes { rounds, reference, has_library, first_size, is_misaligned });
        }
        Ok(())
    }

    fn champion_with(&self, entrant: &Entrant, figures: Figures) -> Result<Champion, Trouble> {
        let winner = self.winner_with(entrant, &figures);
        let winner = winner.ok_or_else(|| Trouble::Broken("a race left a size untimed".into()))?;
        let ratios = match &winner.buckets[..] {
            [] => vec![winner.timing.ratio],
            buckets => buckets.iter().map(|bucket| bucket.ratio).collect(),
        };
        let rating = Rating { ratios, seconds: winner.timing.seconds, rounds: figures.rounds() };
        let margins = figures.limits().into_iter().flatten().map(|it| it.interval.0 / it.value);
        let limit_margin =
            if rating.rounds < FIGURE_ROUNDS { 0.0 } else { margins.fold(1.0, f64::min) };
        Ok(Champion {
            entrant: entrant.clone(),
            figures,
            refreshes: 0,
            winner,
            rating,
            limit_margin,
        })
    }

    fn winner_with(&self, entrant: &Entrant, figures: &Figures) -> Option<Winner> {
        let (all, limits) = (figures.sizes(), figures.limits());
        let (seconds, ratio) = (figures.seconds(all.clone())?, figures.ratio(all.clone())?);
        let reference_hash = self.reference_hash().unwrap_or(entrant.hash);
        let samples = figures.rounds() as u32;
        let timing = Timing { seconds: seconds.value, samples, ratio: ratio.value, reference_hash };
        let is_beside_default = Some(reference_hash) == self.default_hash;
        let largest_ratio = figures.ratio(all.end - 1..all.end)?.value;
        Some(Winner {
            interval: figures.range_of_seconds(),
            ratio_interval: Some(ratio.interval),
            misaligned_ratio: figures
                .misaligned_ratio()
                .map(|it| it.value)
                .filter(|_| is_beside_default),
            buckets: self.bucket_timings(figures)?,
            default_seconds: is_beside_default.then(|| seconds.value / largest_ratio),
            peak_flops: limits.map(|[peak, _]| 1.0 / (peak.value * seconds.value)),
            read_seconds: limits.map(|[_, reading]| reading.value * seconds.value),
            library: self.library_timing(figures),
            ..Winner::new(entrant.config.clone(), entrant.hash, self.version, timing)
        })
    }

    fn library_timing(&self, figures: &Figures) -> Option<LibraryTiming> {
        let buckets = self.partition.0.iter().enumerate().map(|(bucket, range)| {
            let ratio = figures.library_ratio(self.partition.sizes(bucket))?;
            Some((range.sizes.clone().into_inner(), ratio))
        });
        Some(LibraryTiming {
            name: self.runner.library()?.to_owned(),
            whole: figures.library_ratio(figures.sizes())?,
            buckets: buckets.collect::<Option<_>>()?,
        })
    }

    fn bucket_timings(&self, figures: &Figures) -> Option<Vec<BucketTiming>> {
        let timings = self.partition.0.iter().enumerate().map(|(bucket, range)| {
            let (sizes, (first, last)) =
                (self.partition.sizes(bucket), range.sizes.clone().into_inner());
            let (seconds, ratio) = (figures.seconds(sizes.clone())?.value, figures.ratio(sizes)?);
            let interval = Some(ratio.interval);
            Some(BucketTiming::new(&range.dimension, first, last, seconds, ratio.value, interval))
        });
        timings.collect()
    }
}
