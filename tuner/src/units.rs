//! Formats durations, percentages, speed-ups and sizes for display.

/// A duration with three digits, in the unit that suits it.
pub fn seconds(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    // The thresholds are where rounding reaches the next power of ten.
    let fitting = units.into_iter().find(|&(size, _)| seconds >= 0.9995 * size);
    let (size, unit) = fitting.unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// A share, in whole percent.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A speed-up.
pub fn factor(factor: f64) -> String {
    format!("{factor:.2}x")
}

/// The interval of a speed-up. One without width, as of the default config itself, says nothing.
pub fn factor_interval((low, high): (f64, f64)) -> Option<String> {
    (high - low > 1e-9 * high).then(|| format!("{low:.2}-{high:.2}x"))
}

/// A bucket's sizes, with a range written as in a shape.
pub fn sizes(dimension: &str, first: u64, last: u64) -> String {
    match first == last {
        true => format!("{dimension}={last}"),
        false => format!("{dimension}={first}..{last}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits() {
        assert_eq!([2.5, 0.01234, 4.567e-7].map(seconds), ["2.50 s", "12.3 ms", "457 ns"]);
        assert_eq!([1e-7, 9.999e-6, 9.999e-4].map(seconds), ["100 ns", "10.0 µs", "1.00 ms"]);
    }
}
