//! The arithmetic and the traffic that no kernel for a problem can leave out.
//!
//! Speeds are given in the nominal operations of [`Sizes::flops`], as other libraries give them. A
//! convolution's kernel may do fewer, and read less than its whole operands, so its limit follows
//! from these. They belong to the problem and not to a config, so that a direct kernel at the peak
//! does not end a search in which Winograd's algorithm could win.

use super::{Problem, Sizes, Window};

/// The multiplications of Winograd's F(2x2, 3x3) for 2x2 pixels, one channel and one filter.
const WINOGRAD_PRODUCTS: f64 = 16.0;

impl Problem {
    /// The fewest operations in a call with these sizes.
    #[doc(hidden)]
    pub fn needed_flops(&self, sizes: Sizes) -> f64 {
        let Some(conv) = &self.conv else { return sizes.flops() };
        let direct: f64 = conv.windows().iter().map(|it| inside(it).sum::<u64>() as f64).product();
        let patches: f64 = conv.patches().into_iter().map(f64::from).product();
        let least =
            if self.allows_winograd() { direct.min(WINOGRAD_PRODUCTS * patches) } else { direct };
        2.0 * sizes.batch as f64
            * f64::from(conv.group_channels())
            * f64::from(conv.filters)
            * least
    }

    /// The bytes of A, B and C that are touched, at the largest sizes. Windows that overlap count
    /// as covering the input.
    #[doc(hidden)]
    pub fn needed_bytes(&self) -> [u64; 3] {
        let windows = self.conv.iter().flat_map(|conv| conv.windows());
        windows.fold(self.operand_bytes(), |[a, b, c], window| {
            let (input, taps) = (u64::from(window.input), u64::from(window.taps));
            let (read, used) =
                (inside(&window).sum(), inside(&window).filter(|&it| it > 0).count());
            [a / input * input.min(read), b / taps * used as u64, c]
        })
    }
}

/// For each tap, the outputs for which it lies inside the input.
fn inside(window: &Window) -> impl Iterator<Item = u64> {
    (0..window.taps).map(|tap| window.inside(tap).len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(words: &str) -> Problem {
        format!("conv 2x4x8x8 filters=4 {words}").parse().unwrap()
    }

    #[test]
    fn neither_the_padding_nor_what_winograd_saves_is_needed() {
        let share = |it: Problem| it.needed_flops(it.largest_sizes()) / it.largest_sizes().flops();
        for (words, expected) in [
            ("kernel=3", 16.0 / 36.0),
            ("kernel=3 winograd=0", 1.0),
            ("kernel=3 pad=1 groups=4", (22.0 * 22.0) / (24.0 * 24.0)),
            ("kernel=3 stride=2 pad=1", (11.0 * 11.0) / (12.0 * 12.0)),
            ("kernel=3 dilation=8 pad=8", 1.0 / 9.0),
        ] {
            assert_eq!(share(problem(words)), expected, "{words}");
        }
        assert_eq!(share(Problem::new(3, 5, 7)), 1.0);
    }

    #[test]
    fn nor_is_what_no_window_reads() {
        assert_eq!(problem("kernel=3 pad=1").needed_bytes(), [2048, 576, 2048]);
        assert_eq!(problem("kernel=1 stride=2").needed_bytes(), [512, 64, 512]);
        assert_eq!(problem("kernel=3 dilation=8 pad=8").needed_bytes(), [2048, 64, 2048]);
    }
}
