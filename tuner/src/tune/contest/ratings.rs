//! Turns a config's ratios to the champion into a [`Rating`], whose ratios are to the reference.

use super::{Contest, champion::Champion};
use crate::{
    race::Rounds,
    tune::rating::{Rating, Scope},
};

impl Contest<'_> {
    /// Of contender 0, where the champion is contender 1.
    pub(super) fn rating_from(&self, scope: &Scope, rounds: &Rounds) -> Rating {
        let ratios = match scope.bucket() {
            Some(_) => vec![rounds.ratio(0, 1); self.partition.count()],
            None => self.partition.by_bucket(&rounds.ratios(0, 1)),
        };
        self.rating_beside_champion(scope, |bucket| ratios[bucket], Some(rounds))
    }

    /// From a config's ratio to the champion in each bucket that its scope has timed.
    pub(super) fn rating_beside_champion(
        &self,
        scope: &Scope,
        ratio: impl Fn(usize) -> f64,
        rounds: Option<&Rounds>,
    ) -> Rating {
        let (mut rating, champion) = (self.base(scope), self.base(&Scope::Whole));
        let timed = scope.bucket().map_or(0..self.partition.count(), |it| it..it + 1);
        timed.for_each(|bucket| rating.ratios[bucket] = ratio(bucket) * champion.ratios[bucket]);
        if self.partition.has_largest(scope.bucket()) {
            let estimate = champion.seconds * ratio(self.partition.count() - 1);
            rating.seconds = rounds.map_or(estimate, |rounds| rounds.seconds(0));
        }
        Rating { rounds: rounds.map_or(0, Rounds::count), ..rating }
    }

    /// The rating of a config of which only the ratio over all sizes is known.
    pub fn rating_of_known(&self, scope: &Scope, overall: f64) -> Rating {
        let mut rating = Rating { rounds: 0, ..self.base(scope) };
        let change = overall / self.partition.overall(&rating);
        match *scope {
            Scope::Whole => rating.ratios.fill(overall),
            // It has lost before, so a seeming gain is noise in the champions' ratios, which the
            // power would magnify.
            Scope::Bucket(at) => {
                rating.ratios[at] *= change.max(1.0).powf(1.0 / self.partition.share(at))
            }
            Scope::Rival(at, _) => rating.ratios[at] *= change.powf(1.0 / self.partition.share(at)),
        }
        rating
    }

    /// The rating that holds outside a scope's bucket.
    fn base(&self, scope: &Scope) -> Rating {
        match (scope, &self.champion) {
            (Scope::Rival(_, rating), _) | (_, Some(Champion { rating, .. })) => rating.clone(),
            _ => Rating { ratios: vec![1.0; self.partition.count()], seconds: 0.0, rounds: 0 },
        }
    }
}
