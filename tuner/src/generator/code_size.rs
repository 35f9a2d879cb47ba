//! What a kernel's length may cost in a user's program, beyond what a race shows.
//!
//! In a race little else runs, so even long code stays in the core's cache of decoded instructions.
//! A caller's own code competes for that cache, and after one miss a straight run of instructions
//! goes through the slower decoders to its end.

use tilewright_kernels::{Config, Entry, Isa, Misaligned, Problem, generate};

/// This much code stays decoded beside a caller's.
const FREE_BYTES: usize = 4096;

/// On Zen 2, a kernel of 10 KB lost between 0 and 55 ns a call, by where its caller's loop lay.
const SECONDS_PER_BYTE: f64 = 4e-12;

/// The likely loss in each call, in seconds.
pub(super) fn likely_loss(problem: &Problem, config: &Config, isa: Isa) -> f64 {
    let bytes = called_bytes(problem, config, isa).unwrap_or(0);
    bytes.saturating_sub(FREE_BYTES) as f64 * SECONDS_PER_BYTE
}

/// The code that one call runs. `None` for dynamic sizes, since it then depends on them.
fn called_bytes(problem: &Problem, config: &Config, isa: Isa) -> Option<usize> {
    if problem.dimensions().iter().any(|size| size.is_dynamic()) {
        return None;
    }
    // A call takes only one of the paths for the several alignments.
    let mut aligned = config.clone();
    aligned.misaligned = Misaligned::Ignore;
    let kernel = generate(problem, &aligned, isa).ok()?;
    let start = kernel.functions().find(|&(entry, _)| entry == Entry::Run)?.1;
    let later = kernel.functions().map(|(_, offset)| offset).filter(|&offset| offset > start);
    Some(later.min().unwrap_or(kernel.code().len()) - start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(tile_n: u32, unroll_k: u32) -> Config {
        let mut config = Config::default();
        (config.tile_m, config.tile_n, config.unroll_k) = (4, tile_n, unroll_k);
        config
    }

    #[test]
    fn only_long_code_for_static_sizes_is_charged() {
        let loss = |problem: &str, unroll_k| {
            likely_loss(&problem.parse().unwrap(), &config(12, unroll_k), Isa::Avx2)
        };
        assert!((1e-8..1e-7).contains(&loss("23x23x23 f64", 23)));
        assert_eq!([loss("23x23x23 f64", 2), loss("1..23x23x23 f64", 23)], [0.0; 2]);
    }

    #[test]
    fn neither_pack_b_nor_the_path_for_another_alignment_counts() {
        let mut peeled = config(16, 4);
        peeled.misaligned = Misaligned::Peel;
        for problem in ["40x64x32", "40x64x32 trans_b const_b"] {
            let problem = problem.parse().unwrap();
            let all = generate(&problem, &peeled, Isa::Avx2).unwrap().code().len();
            let called = called_bytes(&problem, &peeled, Isa::Avx2).unwrap();
            assert!((all / 10..all * 2 / 3).contains(&called), "{problem}: {called} of {all}");
        }
    }
}
