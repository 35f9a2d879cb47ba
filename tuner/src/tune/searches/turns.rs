//! Shares time among a few activities in fixed proportions, by stride scheduling.
//!
//! An idle activity saves up no credit, so it does not crowd the others out later.

/// A turn must pass even if the clock has not moved.
const LEAST_SECONDS: f64 = 1e-4;

pub(super) struct Turns<const N: usize> {
    shares: [f64; N],
    /// The time that each has had, over its share.
    passes: [f64; N],
}

impl<const N: usize> Turns<N> {
    pub fn new(shares: [f64; N]) -> Self {
        Self { shares, passes: [0.0; N] }
    }

    /// The one that is furthest behind, of those that are ready.
    pub fn next(&mut self, ready: [bool; N]) -> Option<usize> {
        let by_pass = |&a: &usize, &b: &usize| self.passes[a].total_cmp(&self.passes[b]);
        let next = (0..N).filter(|&it| ready[it]).min_by(by_pass)?;
        self.passes = self.passes.map(|pass| pass.max(self.passes[next]));
        Some(next)
    }

    pub fn charge(&mut self, activity: usize, seconds: f64) {
        self.passes[activity] += seconds.max(LEAST_SECONDS) / self.shares[activity];
    }
}

/// A rival search's trials, weighted by how far it is behind: `cost_ratio` is its best cost over
/// the leader's. The rival with the least effort goes next, so close ones get the most trials.
pub(super) fn effort(trials: u64, cost_ratio: f64) -> f64 {
    /// Rivals that seem as good as the leader take turns.
    const LEAST_GAP: f64 = 0.02;
    (trials + 1) as f64 * cost_ratio.ln().clamp(LEAST_GAP, 1.0)
}

/// The [`effort`] up to which rivals are worth a trial, after this many trials in all. One that is
/// 10% behind may have a fifth of them, and one that takes twice as long 3%.
pub(super) fn patience(trials: u64) -> f64 {
    1.0 + 0.02 * trials as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_activity_that_joins_late_gets_its_share_and_no_more() {
        let (mut turns, mut counts) = (Turns::new([3.0, 1.0]), [0, 0]);
        for step in 0..200 {
            let next = turns.next([true, step >= 100]).unwrap();
            turns.charge(next, 1.0);
            counts[next] += 1;
        }
        assert!((25..=26).contains(&counts[1]), "{counts:?}");
    }
}
