//! The figures that are reported for a champion, pooled over heats against the reference.
//!
//! Those heats have no part in choosing among candidates, so the figures carry no winner's luck.
//! They are spread over the run, and over pages and alignments. Even a ratio depends on what else
//! the machine does, so each heat counts the same, however long it is. An interval covers the
//! differences between heats as well as the noise within each.

use std::{collections::VecDeque, ops::Range};

use tilewright_results::internal::{DISPATCH_SECONDS, LibraryRatio};

use crate::race::{
    Rounds,
    statistics::{Sample, geometric_mean},
};

/// Fewer rounds would give no 95% interval.
pub(super) const FIGURE_ROUNDS: usize = 6;

/// This many of the latest heats count.
const HEATS_KEPT: usize = 48;

/// A ratio is vague while the ends of its interval differ by more than this factor.
const VAGUE_SPREAD: f64 = 1.04;

/// An estimate with its 95% interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub value: f64,
    pub interval: (f64, f64),
}

/// One quantity: its value in each round of each heat.
#[derive(Clone, Default)]
struct Series(VecDeque<Vec<f64>>);

impl Series {
    fn add(&mut self, rounds: &Rounds, value: impl Fn(&[Vec<f64>]) -> f64) {
        self.0.push_front(rounds.0.iter().map(|round| value(round)).collect());
        self.0.truncate(HEATS_KEPT);
    }

    fn rounds(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    fn medians(&self) -> Option<Sample> {
        let medians = self.0.iter().map(|heat| Sample::from_iter(heat.iter().copied()).median());
        (!self.0.is_empty()).then(|| medians.collect())
    }

    fn estimate(&self) -> Option<Estimate> {
        let medians = self.medians()?;
        let within = Sample::from_iter(self.0.iter().flatten().copied()).interval();
        Some(Estimate { value: medians.median(), interval: hull(within, medians.wide_interval()) })
    }
}

fn hull(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// What is known of one timed size.
#[derive(Clone, Default)]
struct AtSize {
    seconds: Series,
    ratio: Series,
    misaligned_ratio: Series,
    /// The time over the library's.
    library_ratio: Series,
    /// The same with the cost of the preloaded export's dispatch, for aligned and for misaligned
    /// operands.
    preloaded_ratios: [Series; 2],
    /// The time of an operation at the peak, and that of reading the operands, each over the
    /// champion's time in the same round. Only the last size has them.
    limits: [Series; 2],
}

#[derive(Clone, Default)]
pub(super) struct Figures(Vec<AtSize>);

/// A heat in which the champion is contender 0.
pub(super) struct HeatTimes<'a> {
    pub rounds: &'a Rounds,
    /// The reference's place, which is the last of the configs.
    pub reference: usize,
    /// A library follows the reference, before any limits.
    pub has_library: bool,
    /// The place of its first size among all.
    pub first_size: usize,
    pub is_misaligned: bool,
}

impl<'a> HeatTimes<'a> {
    /// Of the champion alone, at all sizes and with aligned operands.
    pub fn of(rounds: &'a Rounds) -> Self {
        Self { rounds, reference: 0, has_library: false, first_size: 0, is_misaligned: false }
    }
}

impl Figures {
    /// For a config that runs the same code at all sizes but these.
    pub fn without(&self, sizes: Range<usize>) -> Self {
        let mut figures = self.clone();
        figures.0[sizes].fill(AtSize::default());
        figures
    }

    pub fn add(&mut self, heat: HeatTimes) {
        let HeatTimes { rounds, reference, has_library, first_size, is_misaligned } = heat;
        let limits = reference + 1 + usize::from(has_library)..rounds.0.first().map_or(0, Vec::len);
        let end = first_size + rounds.sizes();
        self.0.resize(self.0.len().max(end), AtSize::default());
        for (size, series) in self.0[first_size..end].iter_mut().enumerate() {
            let ratio = |round: &[Vec<f64>]| round[0][size] / round[reference][size];
            if has_library {
                let with = |cost: f64| {
                    move |round: &[Vec<f64>]| (round[0][size] + cost) / round[reference + 1][size]
                };
                series.preloaded_ratios[usize::from(is_misaligned)]
                    .add(rounds, with(DISPATCH_SECONDS));
                if !is_misaligned {
                    series.library_ratio.add(rounds, with(0.0));
                }
            }
            if is_misaligned {
                series.misaligned_ratio.add(rounds, ratio);
                continue;
            }
            series.ratio.add(rounds, ratio);
            series.seconds.add(rounds, |round| round[0][size]);
            if first_size + size + 1 == end {
                for (limit, place) in series.limits.iter_mut().zip(limits.clone()) {
                    limit.add(rounds, |round| round[place][0] / round[0][size]);
                }
            }
        }
    }

    pub fn sizes(&self) -> Range<usize> {
        0..self.0.len()
    }

    /// The fewest rounds that any size has had.
    pub fn rounds(&self) -> usize {
        self.0.iter().map(|it| it.ratio.rounds()).min().unwrap_or(0)
    }

    /// Whether the ratio is vague, and further heats would not merely displace older ones.
    pub fn want_heats(&self) -> bool {
        let is_vague = |it: Estimate| it.interval.1 > VAGUE_SPREAD * it.interval.0;
        self.ratio(self.sizes()).is_some_and(is_vague)
            && self.0.iter().all(|it| it.ratio.0.len() < HEATS_KEPT)
    }

    /// The time of a call at the last of these sizes.
    pub fn seconds(&self, sizes: Range<usize>) -> Option<Estimate> {
        self.0[sizes].last()?.seconds.estimate()
    }

    /// How that time has varied among the heats, at the largest size.
    pub fn range_of_seconds(&self) -> Option<(f64, f64)> {
        let seconds = &self.0.last()?.seconds;
        Some(hull(seconds.medians()?.range(), seconds.estimate()?.interval))
    }

    /// The time over the reference's, as a geometric mean over these sizes.
    pub fn ratio(&self, sizes: Range<usize>) -> Option<Estimate> {
        mean(self.0[sizes].iter().map(|it| &it.ratio))
    }

    /// `None` until it has had enough rounds, since it is shown without an interval.
    pub fn misaligned_ratio(&self) -> Option<Estimate> {
        let series = self.0.iter().map(|it| &it.misaligned_ratio);
        mean(series.clone()).filter(|_| series.clone().all(|it| it.rounds() >= FIGURE_ROUNDS))
    }

    /// The time over the library's, at these sizes.
    pub fn library_ratio(&self, sizes: Range<usize>) -> Option<LibraryRatio> {
        let series = &self.0[sizes];
        let Estimate { value, interval } = mean(series.iter().map(|it| &it.library_ratio))?;
        let preloaded = series.iter().flat_map(|it| &it.preloaded_ratios);
        let worst = preloaded.filter_map(Series::estimate).map(|it| it.value);
        Some(LibraryRatio { mean: value, interval, worst: worst.fold(value, f64::max) })
    }

    /// See [`AtSize::limits`].
    pub fn limits(&self) -> Option<[Estimate; 2]> {
        let [peak, reading] = &self.0.last()?.limits;
        Some([peak.estimate()?, reading.estimate()?])
    }
}

/// The geometric mean over sizes. They are timed in the same heats, so their errors are taken to be
/// fully correlated, and the bounds of their intervals are averaged too.
fn mean<'a>(series: impl Iterator<Item = &'a Series>) -> Option<Estimate> {
    let estimates = series.map(Series::estimate).collect::<Option<Vec<_>>>()?;
    let of = |part: fn(&Estimate) -> f64| geometric_mean(estimates.iter().map(part));
    let interval = (of(|it| it.interval.0), of(|it| it.interval.1));
    Some(Estimate { value: of(|it| it.value), interval })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(heats: &[[f64; 4]]) -> Figures {
        let mut figures = Figures::default();
        for times in heats {
            let rounds = &Rounds(vec![times.map(|time| vec![time]).into(); 100]);
            figures.add(HeatTimes { reference: 1, ..HeatTimes::of(rounds) });
        }
        figures
    }

    #[test]
    fn heats_that_disagree_widen_the_interval_however_steady_each_is() {
        let ratio =
            figures(&[0.5, 0.5, 0.5, 0.5, 0.5, 0.6].map(|own| [own, 1.0, 1.0, 1.0])).ratio(0..1);
        assert_eq!(ratio.map(|it| (it.value, it.interval)), Some((0.5, (0.5, 0.6))));
    }

    #[test]
    fn a_library_that_wins_only_on_misaligned_operands_sets_the_worst_ratio() {
        let mut figures = Figures::default();
        for (library, is_misaligned) in [(4.0, false), (1.0, true)] {
            let rounds = &Rounds(vec![[2.0, library, 0.5, 0.25].map(|time| vec![time]).into(); 9]);
            figures.add(HeatTimes { has_library: true, is_misaligned, ..HeatTimes::of(rounds) });
        }
        assert_eq!(
            figures.library_ratio(0..1).map(|it| (it.mean, it.worst)),
            Some((0.5, 2.0 + DISPATCH_SECONDS))
        );
        assert_eq!(figures.limits().unwrap().map(|it| it.value), [0.25, 0.125]);
    }

    #[test]
    fn a_kernel_of_nanoseconds_loses_by_the_cost_of_taking_its_call() {
        let (mut figures, rounds) =
            (Figures::default(), &Rounds(vec![vec![vec![4e-9], vec![32e-9]]; 9]));
        figures.add(HeatTimes { has_library: true, ..HeatTimes::of(rounds) });
        assert!(figures.library_ratio(0..1).is_some_and(|it| it.mean < 0.13 && it.worst > 1.0));
    }

    #[test]
    fn the_share_of_the_limit_survives_drift() {
        let figures = figures(
            &[1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0]
                .map(|slow| [4.0, 8.0, 3.0, 1.0].map(|it| it * slow)),
        );
        assert_eq!(figures.limits().unwrap().map(|it| it.interval), [(0.75, 0.75), (0.25, 0.25)]);
        assert_eq!(figures.range_of_seconds(), Some((4.0, 8.0)));
    }
}
