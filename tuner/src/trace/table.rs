//! Reads the table that `tracer.c` fills. The constants here are the ones there.
//!
//! A traced program can scribble on its own memory, so a slot counts only if it is a valid problem.

use std::{ffi::CStr, fs, path::Path, time::Duration};

use indexmap::IndexMap;
use tilewright_kernels::{Coefficient, ElementType, Problem};

const WORD: usize = 8;
const SLOTS: usize = 1 << 18;
const SLOT_WORDS: usize = 11;
const LIBRARIES: usize = 8;
const PATH_BYTES: usize = 4096;
const SPANS: usize = 4096;
const SPAN_WORDS: usize = 8;
const HEADER_WORDS: usize = 3 + LIBRARIES;

pub(super) const BYTES: usize = Trace::SLOTS_OFFSET + WORD * SLOTS * SLOT_WORDS;

// The bits of a slot's kind.
const F64: u64 = 1;
const TRANS_A: u64 = 2;
const TRANS_B: u64 = 4;
const ALPHA_MINUS_ONE: u64 = 8;
const ALPHA_OTHER: u64 = 16;
const BETA_ONE: u64 = 32;
const BETA_OTHER: u64 = 64;
const COMPLETE: u64 = 128;
const THREADED: u64 = 256;

/// What the tracer saw.
#[derive(Default)]
pub struct Trace {
    /// The programs that loaded it.
    pub processes: u64,
    /// How many threads, on average, were between their first product and their last.
    pub concurrency: f64,
    /// Calls for which the table had no room.
    pub dropped_calls: u64,
    /// The calls of each distinct problem.
    pub calls: IndexMap<Problem, u64>,
    /// Of all of them.
    pub time: Duration,
    /// Of those that the library may have shared among threads.
    pub threaded_time: Duration,
    /// The path of the library that had most of that time.
    pub library: Option<String>,
}

impl Trace {
    /// Where the slots start in the file.
    pub const SLOTS_OFFSET: usize =
        WORD * (SPANS * SPAN_WORDS + HEADER_WORDS) + LIBRARIES * PATH_BYTES;

    /// `None` if the file ends before its slots.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (spans, rest) = bytes.split_at_checked(WORD * SPANS * SPAN_WORDS)?;
        let (header, rest) = rest.split_at_checked(WORD * HEADER_WORDS)?;
        let (paths, slots) = rest.split_at_checked(LIBRARIES * PATH_BYTES)?;
        let [processes, _, dropped_calls] = words(header);
        let concurrency = concurrency(spans.chunks(WORD * SPAN_WORDS).map(words).collect());
        let mut trace = Self { processes, concurrency, dropped_calls, ..Self::default() };
        let mut times = [Duration::ZERO; LIBRARIES + 1];
        for slot in slots.chunks_exact(WORD * SLOT_WORDS) {
            let [_, calls, nanoseconds, kind, library, integers @ ..] = words::<SLOT_WORDS>(slot);
            let is_filled = kind & COMPLETE != 0 && calls > 0;
            if let Some(problem) = is_filled.then(|| problem(kind, integers)).flatten() {
                let sum = trace.calls.entry(problem).or_default();
                *sum = sum.saturating_add(calls);
                let time = Duration::from_nanos(nanoseconds);
                times[LIBRARIES.min(library as usize)] += time;
                trace.threaded_time += if kind & THREADED != 0 { time } else { Duration::ZERO };
            }
        }
        trace.time = times.iter().sum();
        let paths = paths.chunks(PATH_BYTES).filter_map(|it| CStr::from_bytes_until_nul(it).ok());
        let busiest = paths.zip(times).filter(|it| !it.0.is_empty()).max_by_key(|it| it.1);
        trace.library = busiest.map(|(path, _)| loadable(&path.to_string_lossy()));
        Some(trace)
    }

    /// Of all problems together.
    pub fn total_calls(&self) -> f64 {
        self.calls.values().map(|&calls| calls as f64).sum()
    }
}

/// The sum of the spans' lengths, over the length of their union.
fn concurrency(mut spans: Vec<[u64; 2]>) -> f64 {
    spans.sort_unstable();
    let (mut sum, mut union, mut reached) = (0.0, 0.0, 0);
    for [start, end] in spans {
        sum += end.saturating_sub(start) as f64;
        union += end.saturating_sub(start.max(reached)) as f64;
        reached = reached.max(end);
    }
    if union > 0.0 { sum / union } else { 1.0 }
}

/// The path to give `--library`. MKL's interface layers do not load alone, and a wheel reaches its
/// library through `..`.
fn loadable(path: &str) -> String {
    let layers = ["intel_lp64", "intel_ilp64", "gf_lp64", "gf_ilp64"];
    let whole = layers
        .iter()
        .fold(path.to_owned(), |it, layer| it.replace(&format!("libmkl_{layer}"), "libmkl_rt"));
    let path = if Path::new(&whole).exists() { &whole } else { path };
    let plain =
        Some(path).filter(|it| it.contains("/../")).and_then(|it| fs::canonicalize(it).ok());
    plain.map_or(path.to_owned(), |it| it.display().to_string())
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let (words, _) = bytes.as_chunks();
    std::array::from_fn(|at| u64::from_ne_bytes(words[at]))
}

/// A single row has no leading dimension.
fn problem(kind: u64, [m, n, k, lda, ldb, ldc]: [u64; 6]) -> Option<Problem> {
    let (has, mut problem) = (|bit: u64| kind & bit != 0, Problem::new(m, n, k));
    problem.dtype = if has(F64) { ElementType::F64 } else { ElementType::F32 };
    (problem.b_dtype, problem.trans_a, problem.trans_b) =
        (problem.dtype, has(TRANS_A), has(TRANS_B));
    let rows = problem.matrices().map(|operand| operand.shape([1, m, n, k])[1]);
    [problem.lda, problem.ldb, problem.ldc] =
        [(lda, rows[0]), (ldb, rows[1]), (ldc, rows[2])].map(|(ld, rows)| (rows > 1).then_some(ld));
    let coefficient = |other, usual: f64| {
        if has(other) { Coefficient::Dynamic } else { Coefficient::Static(usual) }
    };
    problem.alpha = coefficient(ALPHA_OTHER, if has(ALPHA_MINUS_ONE) { -1.0 } else { 1.0 });
    problem.beta = coefficient(BETA_OTHER, f64::from(has(BETA_ONE)));
    problem.normalized().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spans_that_overlap_are_concurrent() {
        let spans =
            [vec![[0, 0]], vec![[50, 60], [10, 20]], vec![[10, 30], [10, 30], [20, 30], [20, 30]]];
        assert_eq!(spans.map(concurrency), [1.0, 1.0, 3.0]);
    }
}
