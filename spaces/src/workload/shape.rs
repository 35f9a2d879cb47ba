//! Shapes on the command line: `MxNxK` and `BxMxNxK`, and the start of a convolution's text.

use tilewright_kernels::{Problem, ProblemError};

const TIMES: [char; 3] = ['x', 'X', '×'];

/// Whether the text was meant as a shape, even a wrong one.
pub(super) fn resembles(text: &str) -> bool {
    let belongs = |c: char| c.is_ascii_digit() || TIMES.contains(&c) || "?.-+ ".contains(c);
    text.contains(TIMES) && text.chars().all(belongs)
}

/// What follows the word `conv`, if the text starts with that.
pub(super) fn after_conv(text: &str) -> Option<&str> {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    first.eq_ignore_ascii_case("conv").then_some(rest.trim_start())
}

/// Whether the text was meant as a convolution, even a wrong one, and not as a title or a file
/// such as `conv layers.csv`.
pub(super) fn resembles_convolution(text: &str) -> bool {
    after_conv(text).is_some_and(|rest| rest.contains('=') || resembles(rest))
}

/// Spaces may stand around the sizes.
pub(super) fn parse(text: &str) -> Result<Problem, ProblemError> {
    text.split(TIMES).map(str::trim).collect::<Vec<_>>().join("x").parse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_may_be_dynamic() {
        assert_eq!(parse("4x?x2..8X16").unwrap().to_string(), "4x1..512x2..8x16 f32");
    }

    #[test]
    fn wrong_shapes_are_not_taken_for_files() {
        for text in ["4x4", "4x-4x4", "0x1x1", "1x2x3x4x5", "4xx4", "1.5x2x2"] {
            assert!(resembles(text) && parse(text).is_err(), "{text}");
        }
        assert!(!resembles("4x4x4.csv"));
    }
}
