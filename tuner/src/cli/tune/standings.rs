//! How `tune` ends: the table of winners, and what the run left undone.

use tilewright_results::internal::{BucketTiming, Winner, listed};

use crate::{
    cli::{Failure, output},
    provider::Work,
    speedup::{NOT_RACED, Speedup},
    tune::Standing,
    units,
};

/// The columns. Those after the first four are shown only if they apply to some problem.
const TITLES: [&str; 10] = [
    "name",
    "trials",
    "failed",
    "time",
    "GFLOP/s",
    "over default",
    "interval",
    "misaligned",
    "of limit",
    "over library",
];

/// A cell for each of [`TITLES`], or `None` where the column does not apply.
type Line = [Option<String>; TITLES.len()];

pub fn print(standings: &[Standing]) -> Result<(), Failure> {
    let (titles, rows) = table(standings);
    output::table(&titles, rows)?;
    if standings.iter().filter_map(|it| it.work).any(|work| work.needed_share() < 1.0) {
        output::note(format_args!("note: {}", Work::TWO_COUNTS));
    }
    Ok(())
}

/// A row for each problem, and below it one for each bucket of a range of sizes.
fn table(standings: &[Standing]) -> (Vec<&'static str>, Vec<Vec<String>>) {
    let has_work = standings.iter().any(|standing| standing.work.is_some());
    let mut lines = Vec::new();
    for standing in standings {
        lines.push(problem_line(standing, has_work));
        if let Some(winner) = &standing.winner {
            lines.extend(winner.buckets.iter().map(|bucket| bucket_line(winner, bucket)));
        }
    }
    let used = (0..TITLES.len()).filter(|&at| at < 4 || lines.iter().any(|it| it[at].is_some()));
    let used = Vec::from_iter(used);
    let row = |line: &Line| used.iter().map(|&at| line[at].clone().unwrap_or_default()).collect();
    (used.iter().map(|&at| TITLES[at]).collect(), lines.iter().map(row).collect())
}

fn problem_line(standing: &Standing, has_work: bool) -> Line {
    let Standing { label, trials, failures, work, winner, .. } = standing;
    let (winner, or_dash) = (winner.as_ref(), |cell: Option<String>| cell.or(Some("-".into())));
    let (seconds, speedup) = (winner.map(|it| it.timing.seconds), winner.and_then(Speedup::of));
    let gflops = work.zip(seconds).map(|(work, seconds)| format!("{:.1}", work.gflops(seconds)));
    let share = work.zip(winner).and_then(|(work, winner)| work.share_of_limit(winner));
    let unraced = winner.filter(|winner| !winner.is_raced()).map(|_| NOT_RACED.to_owned());
    [
        Some(label.clone()),
        Some(trials.to_string()),
        Some(failures.to_string()),
        or_dash(seconds.map(units::seconds)),
        or_dash(gflops).filter(|_| has_work),
        or_dash(factor(speedup).or(unraced)),
        interval(speedup),
        factor(winner.and_then(Speedup::misaligned)),
        or_dash(share.map(units::percent)).filter(|_| has_work),
        factor(winner.and_then(Speedup::over_library)),
    ]
}

fn bucket_line(winner: &Winner, bucket: &BucketTiming) -> Line {
    let name = format!("  {}", units::sizes(&bucket.dimension, bucket.first, bucket.last));
    let (time, speedup) = (units::seconds(bucket.seconds), Speedup::of_bucket(winner, bucket));
    let (name, time, library) =
        (Some(name), Some(time), Speedup::of_bucket_over_library(winner, bucket));
    [name, None, None, time, None, factor(speedup), interval(speedup), None, None, factor(library)]
}

fn factor(speedup: Option<Speedup>) -> Option<String> {
    Some(units::factor(speedup?.factor))
}

fn interval(speedup: Option<Speedup>) -> Option<String> {
    units::factor_interval(speedup?.interval?)
}

/// Warns of what the budget cut short, and fails if a problem has no winner.
pub fn conclude(standings: &[Standing]) -> Result<(), Failure> {
    let unraced = standings.iter().filter(|it| it.winner.as_ref().is_some_and(|it| !it.is_raced()));
    let unraced = Vec::from_iter(unraced.map(|standing| standing.label.as_str()));
    output::warn_of("the run ended before a race could measure the speed-up of", &unraced);
    let idle = standings.iter().filter(|it| it.winner.is_some() && it.trials == 0);
    let idle = Vec::from_iter(idle.map(|standing| standing.label.as_str()));
    output::warn_of("there was no new trial for", &idle);
    for Standing { label, unfinished, .. } in standings.iter().filter(|it| it.trials == 0) {
        if let Some(config) = unfinished {
            let advice = "allow more time or, if that hangs, a shorter timeout";
            output::warn(format_args!("{label}: the run ended while trying {config}; {advice}"));
        }
    }
    let names = |had_trials: bool| {
        let lacking =
            standings.iter().filter(|it| it.winner.is_none() && (it.trials > 0) == had_trials);
        listed(&Vec::from_iter(lacking.map(|standing| standing.label.as_str())))
    };
    let faults = [
        ("the budget left no trial for", names(false)),
        ("no config passed its check for", names(true)),
    ];
    let faults = faults.into_iter().filter_map(|(what, names)| Some(format!("{what} {}", names?)));
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("; "))) }
}

#[cfg(test)]
mod tests {
    use tilewright_results::internal::{Timing, Version};

    use super::*;

    fn lines(winners: [(&str, Winner); 2]) -> Vec<String> {
        let standings = winners.map(|(label, winner)| Standing {
            label: label.to_owned(),
            work: None,
            trials: 9,
            failures: 0,
            choosing_seconds: 0.0,
            winner: Some(winner),
            unfinished: None,
        });
        let (titles, rows) = table(&standings);
        [titles.join("|")].into_iter().chain(rows.iter().map(|row| row.join("|"))).collect()
    }

    #[test]
    fn only_a_raced_winner_has_a_speed_up_and_a_range_has_one_for_each_bucket() {
        let timing = Timing { seconds: 2.0, samples: 7, ratio: 0.5, reference_hash: 1 };
        let mut lucky = Winner::new(String::new(), 2, Version::default(), timing);
        lucky.default_seconds = Some(2.0);
        let raced = Winner {
            interval: Some((1.0, 3.0)),
            ratio_interval: Some((0.4, 0.625)),
            misaligned_ratio: Some(0.8),
            buckets: vec![
                BucketTiming::new("m", 1, 1, 0.1, 0.25, Some((0.2, 0.5))),
                BucketTiming::new("m", 2, 9, 2.0, 1.0, Some((1.0, 1.0))),
            ],
            ..lucky.clone()
        };
        let expected = [
            "name|trials|failed|time|over default|interval|misaligned",
            "range|9|0|2.00 s|2.00x|1.60-2.50x|1.25x",
            "  m=1|||100 ms|4.00x|2.00-5.00x|",
            "  m=2..9|||2.00 s|1.00x||",
            "lucky|9|0|2.00 s|not raced||",
        ];
        assert_eq!(lines([("range", raced), ("lucky", lucky)]), expected);
    }
}
