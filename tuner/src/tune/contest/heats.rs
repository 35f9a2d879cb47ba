//! Compares configs with the champion where users put their data: in one heat for each alignment,
//! each on newly mapped pages.

use super::Contest;
use crate::{
    provider::Trouble,
    race::{Alignment, Heat, RaceLength, Rounds},
};

const ALIGNMENTS: [Alignment; 3] = [Alignment::Page, Alignment::Line, Alignment::Malloc];

/// Tuning must not slow anybody's program down. So being slower than the reference at some
/// alignment, by more than the tolerance, counts this many times over.
const REGRESSION_WEIGHT: f64 = 3.0;
const REGRESSION_TOLERANCE: f64 = 0.02;

/// How some configs did beside the champion.
pub(super) struct Comparison {
    /// For each config, the mean logarithm of its time over the champion's, with the penalties.
    /// Below 0, it is the better one.
    pub gaps: Vec<f64>,
    /// Of all heats. The configs come first, and then the champion.
    pub rounds: Rounds,
}

impl Contest<'_> {
    /// Heats that have at least this many rounds and seconds in all. A runner that cannot move its
    /// operands gets a single one.
    pub(super) fn heats(&self, alignments: &[Alignment], rounds: usize, seconds: f64) -> Vec<Heat> {
        let alignments = if self.runner.owns_operands() { alignments } else { &alignments[..1] };
        let (rounds, seconds) =
            (rounds.div_ceil(alignments.len()), seconds / alignments.len() as f64);
        let heat = Heat::from(RaceLength::Full { rounds, seconds });
        alignments.iter().map(|&it| Heat { alignment: Some(it), ..heat }).collect()
    }

    pub(super) fn race(
        &mut self,
        field: &[String],
        bucket: Option<usize>,
        heat: Heat,
    ) -> Result<Rounds, Trouble> {
        self.runner.race(&Vec::from_iter(field.iter().map(String::as_str)), bucket, heat)
    }

    /// The reference's place in a field, which it joins unless it is there.
    pub(super) fn add_reference(&self, field: &mut Vec<String>) -> usize {
        let Some(reference) = &self.reference else { return 0 };
        field.iter().position(|it| *it == reference.entrant.config).unwrap_or_else(|| {
            field.push(reference.entrant.config.clone());
            field.len() - 1
        })
    }

    /// Races these configs and the champion, for at least this many rounds and seconds.
    pub(super) fn compare(
        &mut self,
        mut field: Vec<String>,
        bucket: Option<usize>,
        (rounds, seconds): (usize, f64),
    ) -> Result<Comparison, Trouble> {
        let (champion, heats) = (field.len(), self.heats(&ALIGNMENTS, rounds, seconds));
        field.extend(self.champion.iter().map(|it| it.entrant.config.clone()));
        // With a single heat, whoever beats the champion beats the reference too.
        let reference = if heats.len() > 1 { self.add_reference(&mut field) } else { champion };
        let mut comparison = Comparison { gaps: vec![0.0; champion], rounds: Rounds::default() };
        for &heat in &heats {
            let rounds = self.race(&field, bucket, heat)?;
            let regression =
                |place| (rounds.ratio(place, reference).ln() - REGRESSION_TOLERANCE).max(0.0);
            for (place, gap) in comparison.gaps.iter_mut().enumerate() {
                let penalty =
                    if heats.len() > 1 { regression(place) - regression(champion) } else { 0.0 };
                let own = rounds.ratio(place, champion).ln() + REGRESSION_WEIGHT * penalty;
                *gap += own / heats.len() as f64;
            }
            comparison.rounds.0.extend(rounds.0);
        }
        self.add_handicaps(&field, &mut comparison);
        Ok(comparison)
    }

    fn add_handicaps(&self, field: &[String], Comparison { gaps, rounds }: &mut Comparison) {
        let handicap =
            |place: usize| (self.runner.handicap(&field[place]) / rounds.seconds(place)).ln_1p();
        let of_champion = handicap(gaps.len());
        gaps.iter_mut().enumerate().for_each(|(place, gap)| *gap += handicap(place) - of_champion);
    }
}
