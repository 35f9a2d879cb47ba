//! Medians and their intervals. They assume no distribution, since interrupts give times a long tail.

/// The chance that the true median lies beyond one end of its interval.
const TAIL: f64 = 0.025;

/// Up to this count the binomial distribution is summed, and beyond it taken as normal.
const EXACT_COUNT: usize = 100;

/// For one to five normal values, the half-width of the 95% interval over their range (Lord, 1947).
const RANGE_FACTORS: [f64; 5] = [0.0, 6.353, 1.304, 0.717, 0.507];

/// Some values, in rising order. There is at least one.
pub struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Sample {
    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2].midpoint(self.0[(self.0.len() - 1) / 2])
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// The value that this share of the others lie below.
    pub fn quantile(&self, share: f64) -> f64 {
        self.0[(share * self.0.len() as f64) as usize]
    }

    /// The order statistics between which the true median lies with at least 95% confidence. Fewer
    /// than six values cannot give that, and give their range.
    pub fn interval(&self) -> (f64, f64) {
        let outside = outside(self.0.len());
        (self.0[outside], self.0[self.0.len() - 1 - outside])
    }

    /// The same for positive values. Two to five are taken to be log-normal, so they too give 95%.
    pub fn wide_interval(&self) -> (f64, f64) {
        let (least, most) = self.interval();
        let Some(&factor) = RANGE_FACTORS.get(self.0.len() - 1) else { return (least, most) };
        let centre = geometric_mean(self.0.iter().copied());
        let spread = (most / least).powf(factor);
        (least.min(centre / spread), most.max(centre * spread))
    }

    pub fn range(&self) -> (f64, f64) {
        (self.0[0], self.0[self.0.len() - 1])
    }
}

/// How many values may lie beyond each end of the interval.
fn outside(count: usize) -> usize {
    let n = count as f64;
    if count > EXACT_COUNT {
        return (n / 2.0 - 0.98 * n.sqrt() - 0.5) as usize;
    }
    let (mut exactly, mut at_most, mut below) = (0.5_f64.powf(n), 0.0, 0);
    while at_most + exactly <= TAIL {
        at_most += exactly;
        below += 1;
        exactly *= (n + 1.0 - below as f64) / below as f64;
    }
    below.max(1) - 1
}

/// 1 for no values.
pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, n), it| (sum + it.ln(), n + 1));
    (sum / f64::from(count.max(1))).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_interval_holds_the_truth_however_few_the_values() {
        use rand::{RngExt, SeedableRng, rngs::StdRng};
        let mut rng = StdRng::seed_from_u64(0);
        let mut value = || (0..6).map(|_| rng.random_range(-0.1..0.1)).sum::<f64>().exp();
        for count in 2..8 {
            let mut interval = || Sample::from_iter((0..count).map(|_| value())).wide_interval();
            let held = (0..2000).map(|_| interval()).filter(|it| it.0 < 1.0 && it.1 > 1.0).count();
            assert!(held >= 1870, "{count}: {held}");
        }
    }

    #[test]
    fn the_intervals_are_those_of_the_sign_test() {
        let ranks = |count: u32| Sample::from_iter((1..=count).map(f64::from)).interval();
        let expected =
            [(1.0, 1.0), (1.0, 8.0), (2.0, 8.0), (6.0, 15.0), (40.0, 61.0), (86.0, 115.0)];
        assert_eq!([1, 8, 9, 20, 100, 200].map(ranks), expected);
    }
}
