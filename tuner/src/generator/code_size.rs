//! What a kernel's length may cost in a user's program, beyond what a race shows.
//!
//! In a race little else runs, so even long code stays in the core's cache of decoded instructions.
//! A caller's own code competes for that cache, and after one miss a straight run of instructions
//! goes through the slower decoders to its end.

use tilewright_kernels::{Entry, Kernel};

/// So much code stays decoded beside a caller's.
const FREE_BYTES: usize = 4096;

/// On Zen 2, a kernel of 10 KB lost between 0 and 55 ns a call, by where its caller's loop lay.
const SECONDS_PER_BYTE: f64 = 4e-12;

/// The likely loss in each call of a kernel for static sizes.
pub(super) fn likely_loss(kernel: &Kernel) -> f64 {
    called_bytes(kernel).saturating_sub(FREE_BYTES) as f64 * SECONDS_PER_BYTE
}

/// The length of the function that multiplies.
fn called_bytes(kernel: &Kernel) -> usize {
    let start = kernel.functions().find(|&(entry, _)| entry == Entry::Run).map_or(0, |it| it.1);
    let later = kernel.functions().map(|(_, offset)| offset).filter(|&offset| offset > start);
    later.min().unwrap_or(kernel.code().len()) - start
}

#[cfg(test)]
mod tests {
    use tilewright_kernels::{Config, Isa, generate};

    use super::*;

    #[test]
    fn only_long_code_is_charged_and_not_that_of_pack_b() {
        let loss = |problem: &str, unroll_k| {
            let mut config = Config::default();
            (config.tile_m, config.tile_n, config.unroll_k) = (4, 12, unroll_k);
            likely_loss(&generate(&problem.parse().unwrap(), &config, Isa::Avx2).unwrap())
        };
        assert_eq!(loss("23x23x23 f64", 2), 0.0);
        assert_eq!(loss("23x23x23 f64 trans_b const_b", 2), 0.0);
        assert!((1e-8..1e-7).contains(&loss("23x23x23 f64", 23)));
    }
}
