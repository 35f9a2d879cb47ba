//! Recovers what earlier trials say about one bucket of sizes, from their ratios over all sizes.

use indexmap::IndexMap;
use tilewright_results::internal::Timing;

/// A trial's part for each bucket, and its time unless it failed.
type PartedTrial = (Vec<String>, Option<Timing>);

/// The cost of each part within a bucket that has this `share` of the sizes, where the champion's
/// part costs 1. The trials come oldest first.
///
/// Trials that agree in all other buckets differ by this bucket alone. The champion of their time
/// also belongs to the next such group, so costs carry back from one group to the one before.
pub(super) fn bucket_costs<'a>(
    trials: &'a [PartedTrial],
    bucket: usize,
    share: f64,
    champion_part: &'a str,
) -> IndexMap<&'a str, Option<f64>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (parts, timing) in trials {
        let others = (&parts[..bucket], &parts[bucket + 1..]);
        groups.entry(others).or_default().push((parts[bucket].as_str(), *timing));
    }
    let mut costs = IndexMap::from([(champion_part, Some(1.0))]);
    for group in groups.into_values().rev() {
        let known = group.iter().find_map(|(part, timing)| costs.get(part)?.zip(*timing));
        let Some((cost, anchor)) = known else { continue };
        for (part, timing) in group {
            if timing.is_none_or(|timing| timing.reference_hash == anchor.reference_hash) {
                let gain = timing.map(|timing| (timing.ratio / anchor.ratio).powf(1.0 / share));
                costs.entry(part).or_insert(gain.map(|gain| gain * cost));
            }
        }
    }
    costs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_within_a_bucket_carry_across_gains_in_another() {
        let timing = |ratio| Some(Timing { seconds: 1.0, samples: 1, ratio, reference_hash: 0 });
        let trials = [("a", "x", 1.0), ("b", "x", 2.0), ("a", "y", 0.5), ("c", "y", 0.25)]
            .map(|(small, large, ratio)| (vec![small.into(), large.into()], timing(ratio)));
        let costs = bucket_costs(&trials, 0, 0.5, "c");
        assert_eq!(["a", "b", "c"].map(|part| costs[part]), [4.0, 16.0, 1.0].map(Some));
    }
}
