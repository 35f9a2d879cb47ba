//! 2-D convolutions, and the product that each one amounts to.
//!
//! A convolution is an implicit GEMM. M counts the pixels of the output, N the filters, and K the
//! weights of one filter. A row of A is the window of the input under one pixel, so A exists only
//! as a view. The rest of a [`Problem`] follows from its [`Convolution`], but for the batch and the
//! epilogue.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::{Problem, ProblemError, Size, Step};

/// The most pixels along one side of an image, and the most channels.
const SIZE_LIMIT: u32 = 1 << 24;
/// The same for one side of the kernel, and for a stride, a dilation or a pad.
const WINDOW_LIMIT: u32 = 1 << 14;

/// A 2-D convolution in `f32` with constant weights, which are stored
/// `[filters, channels / groups, height, width]`.
///
/// As in neural networks, the kernel is not flipped, and the padding is zeros. Start from
/// [`Convolution::new`], set fields, and pass it to [`Problem::convolution`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Convolution {
    /// The channels of the input.
    pub channels: u32,
    /// The rows of the input.
    pub height: u32,
    /// The columns of the input.
    pub width: u32,
    /// The channels of the output.
    pub filters: u32,
    /// The height and the width of a filter.
    pub kernel: [u32; 2],
    /// From one window to the next, down and across.
    pub stride: [u32; 2],
    /// From one tap of a window to the next, down and across.
    pub dilation: [u32; 2],
    /// The zeros around the input: top, left, bottom and right.
    pub pad: [u32; 4],
    /// The channels and the filters fall into so many groups. A filter reads only its own.
    pub groups: u32,
    /// Of the input and the output.
    pub layout: ImageLayout,
    /// A kernel may use Winograd's algorithm, which rounds differently. In a normalized problem
    /// this is false only where that rules something out.
    pub winograd: bool,
}

/// The order of the dimensions of a batch of images, outermost first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ImageLayout {
    /// The channels of a pixel are adjacent.
    Nhwc,
    /// Each channel is a plane.
    Nchw,
}

impl ImageLayout {
    /// The step that adds a whole image in this layout.
    #[doc(hidden)]
    pub fn residual(self) -> Step {
        if self == Self::Nchw { Step::AddTransposed } else { Step::Add }
    }
}

/// How windows slide along the height or the width. A *tap* is one position within a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    /// The size of the input, without its padding.
    pub input: u32,
    pub output: u32,
    pub taps: u32,
    pub stride: u32,
    pub dilation: u32,
    /// The padding before the input.
    pub pad: u32,
}

impl Window {
    /// The position in the input of one tap of one output's window. It may lie in the padding.
    pub fn position(&self, output: u32, tap: u32) -> i64 {
        let [output, tap, pad] = [output, tap, self.pad].map(i64::from);
        output * i64::from(self.stride) + tap * i64::from(self.dilation) - pad
    }

    /// The outputs for which this tap lies inside the input.
    pub fn inside(&self, tap: u32) -> Range<u32> {
        let first_from = |position: i64| {
            let distance = (position - self.position(0, tap)).max(0).cast_unsigned();
            distance.div_ceil(self.stride.into()).min(self.output.into()) as u32
        };
        first_from(0)..first_from(self.input.into())
    }

    /// The outputs whose whole windows lie inside the input. The range may be empty or reversed.
    pub fn interior(&self) -> Range<u32> {
        self.inside(0).start..self.inside(self.taps - 1).end
    }

    /// Whether any tap lies in the padding.
    pub fn has_border(&self) -> bool {
        self.interior() != (0..self.output)
    }

    /// The positions from the first tap of the first of so many windows to the last of the last.
    pub fn reach(&self, outputs: u32) -> u32 {
        (outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1
    }
}

impl Convolution {
    /// A dense NHWC convolution with a square kernel, a stride of 1 and no padding. `input` is the
    /// channels, the height and the width.
    pub fn new(input: [u32; 3], filters: u32, kernel: u32) -> Self {
        let [channels, height, width] = input;
        Self {
            channels,
            height,
            width,
            filters,
            kernel: [kernel; 2],
            stride: [1; 2],
            dilation: [1; 2],
            pad: [0; 4],
            groups: 1,
            layout: ImageLayout::Nhwc,
            winograd: true,
        }
    }

    /// The height and the width of the output. Either is 0 if no window fits.
    pub fn output(&self) -> [u32; 2] {
        [0, 1].map(|axis| {
            let room = self.padded(axis).checked_sub(self.extent(axis));
            let steps = room.and_then(|room| room.checked_div(self.stride[axis].into()));
            steps.map_or(0, |steps| (steps + 1).try_into().unwrap_or(u32::MAX))
        })
    }

    /// The size of the input with its padding.
    fn padded(&self, axis: usize) -> u64 {
        let parts = [[self.height, self.width][axis], self.pad[axis], self.pad[axis + 2]];
        parts.into_iter().map(u64::from).sum()
    }

    /// The size of a window with its dilation.
    #[doc(hidden)]
    pub fn extent(&self, axis: usize) -> u64 {
        u64::from(self.kernel[axis].saturating_sub(1)) * u64::from(self.dilation[axis]) + 1
    }

    /// Down the image, and across it.
    pub(crate) fn windows(&self) -> [Window; 2] {
        let output = self.output();
        [0, 1].map(|axis| Window {
            input: [self.height, self.width][axis],
            output: output[axis],
            taps: self.kernel[axis],
            stride: self.stride[axis],
            dilation: self.dilation[axis],
            pad: self.pad[axis],
        })
    }

    /// Winograd's patches of 2x2 pixels that cover the output, down and across.
    pub(crate) fn patches(&self) -> [u32; 2] {
        self.output().map(|size| size.div_ceil(2))
    }

    pub(crate) fn taps(&self) -> u32 {
        self.kernel[0] * self.kernel[1]
    }

    pub(crate) fn group_channels(&self) -> u32 {
        self.channels / self.groups.max(1)
    }

    pub(crate) fn group_filters(&self) -> u32 {
        self.filters / self.groups.max(1)
    }

    pub(crate) fn is_planar(&self) -> bool {
        self.layout == ImageLayout::Nchw
    }

    /// Whether each of several channels has one filter of its own.
    pub(crate) fn is_depthwise(&self) -> bool {
        self.groups > 1 && [self.channels, self.filters] == [self.groups; 2]
    }

    /// Whether the input is the matrix A as it stands, so that this is a plain product.
    pub(crate) fn is_pointwise(&self) -> bool {
        (self.kernel, self.stride, self.pad, self.groups) == ([1; 2], [1; 2], [0; 4], 1)
    }

    /// Whether Winograd's F(2x2, 3x3) computes it.
    #[doc(hidden)]
    pub fn suits_winograd(&self) -> bool {
        (self.kernel, self.stride, self.dilation, self.groups) == ([3; 2], [1; 2], [1; 2], 1)
    }

    /// With one spelling for the fields that change nothing.
    pub(super) fn normalized(self) -> Self {
        let dilation = [0, 1].map(|at| if self.kernel[at] > 1 { self.dilation[at] } else { 1 });
        Self { dilation, winograd: self.winograd || !self.suits_winograd(), ..self }
    }

    fn check(&self) -> Result<(), ProblemError> {
        let sizes = [
            ("channels", self.channels),
            ("height", self.height),
            ("width", self.width),
            ("filters", self.filters),
            ("groups", self.groups),
        ];
        let pairs = [("kernel", self.kernel), ("stride", self.stride), ("dilation", self.dilation)];
        for (field, found) in sizes {
            check_range(field, &[found], 1, SIZE_LIMIT)?;
        }
        for (field, found) in pairs {
            check_range(field, &found, 1, WINDOW_LIMIT)?;
        }
        check_range("pad", &self.pad, 0, WINDOW_LIMIT)?;
        for (field, found) in [("channels", self.channels), ("filters", self.filters)] {
            if !found.is_multiple_of(self.groups) {
                return Err(ProblemError::Groups { groups: self.groups, field, found });
            }
        }
        let empty = (0..2).find(|&axis| self.output()[axis] == 0);
        empty.map_or(Ok(()), |axis| {
            let (side, window) = (["height", "width"][axis], self.extent(axis));
            Err(ProblemError::NoOutput { side, window, input: self.padded(axis) })
        })
    }

    /// The product that it amounts to, for one image.
    fn product(&self) -> Result<Problem, ProblemError> {
        self.check()?;
        let m: u64 = self.output().into_iter().map(u64::from).product();
        let k = u64::from(self.group_channels()) * u64::from(self.taps());
        let pixels = u64::from(self.height) * u64::from(self.width);
        let counts = [("input pixels", pixels), ("output pixels", m), ("weights in a filter", k)];
        if let Some((what, count)) = counts.into_iter().find(|&(_, count)| count > Size::LIMIT) {
            return Err(ProblemError::TooMany { what, count });
        }
        Ok(Problem {
            trans_a: self.is_planar(),
            trans_b: true,
            const_b: true,
            conv: Some(*self),
            ..Problem::new(m, u64::from(self.filters), k)
        })
    }
}

fn check_range(field: &'static str, all: &[u32], min: u32, max: u32) -> Result<(), ProblemError> {
    let outside = all.iter().find(|value| !(min..=max).contains(value));
    outside.map_or(Ok(()), |&found| Err(ProblemError::Range { field, found, min, max }))
}

impl Problem {
    /// The convolution of one image. Its `batch` and its `epilogue` may be set afterwards, and the
    /// other fields must stay as they are.
    pub fn convolution(convolution: Convolution) -> Result<Self, ProblemError> {
        convolution.product()?.normalized()
    }

    /// The convolution, unless this is a product or amounts to a plain one.
    pub(crate) fn windowed(&self) -> Option<&Convolution> {
        self.conv.as_ref().filter(|conv| !conv.is_pointwise())
    }

    /// Forbids Winograd's algorithm. The flag is cleared only where that algorithm could apply, so
    /// a normalized problem stays normalized.
    #[doc(hidden)]
    pub fn rule_out_winograd(&mut self) {
        self.conv.iter_mut().for_each(|conv| conv.winograd = !conv.suits_winograd());
    }

    pub(crate) fn allows_winograd(&self) -> bool {
        self.conv.is_some_and(|conv| conv.winograd && conv.suits_winograd())
    }

    /// Equal for problems whose configs mean the same: products, or convolutions that differ only
    /// in their sizes and their padding. An NHWC pointwise convolution counts as a product.
    #[doc(hidden)]
    pub fn loop_structure(&self) -> impl Eq + use<> {
        let conv = self.conv.filter(|it| !it.is_pointwise() || it.is_planar());
        conv.map(|it| (it.kernel, it.stride, it.layout, it.groups > 1, it.is_depthwise()))
    }

    pub(super) fn check_convolution(&self) -> Result<(), ProblemError> {
        let Some(conv) = &self.conv else { return Ok(()) };
        let (batch, epilogue) = (self.batch, self.epilogue.clone());
        if *self != (Self { batch, epilogue, ..conv.product()? }) {
            return Err(ProblemError::ConvolutionFields);
        }
        let element = self.c_dtype();
        if element == self.dtype { Ok(()) } else { Err(ProblemError::ConvolutionType(element)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_taps_inside_the_input_are_those_whose_positions_are() {
        for text in ["kernel=3 pad=1", "kernel=4 stride=3 dilation=2 pad=0,9,0,2", "kernel=1 pad=2"]
        {
            let problem: Problem = format!("conv 1x11x11 filters=1 {text}").parse().unwrap();
            let [_, window] = problem.conv.unwrap().windows();
            for tap in 0..window.taps {
                let is_inside = |&output: &u32| (0..11).contains(&window.position(output, tap));
                assert!((0..window.output).filter(is_inside).eq(window.inside(tap)), "{text}");
            }
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (words, message) in [
            ("kernel=9", "it has no output: a window's height is 9, and the padded input's only 8"),
            ("kernel=1x3 dilation=9 pad=1", "it has no output: a window's width is 19, and the"),
            ("kernel=3 groups=4", "groups is 4, which does not divide the 6 channels"),
            ("kernel=3 groups=3", "groups is 3, which does not divide the 4 filters"),
            ("kernel=3 groups=0", "groups is 0, but must be from 1 to 16777216"),
            ("kernel=3 stride=0", "stride is 0, but must be from 1 to 16384"),
            ("kernel=3 requant", "a convolution gives f32, but the epilogue makes it i8"),
        ] {
            let error = format!("conv 6x8x8 filters=4 {words}").parse::<Problem>().unwrap_err();
            assert!(error.to_string().starts_with(message), "{words}: {error}");
        }
        let mut edited = Problem::convolution(Convolution::new([6, 8, 8], 4, 3)).unwrap();
        edited.accumulate = true;
        assert_eq!(edited.normalized(), Err(ProblemError::ConvolutionFields));
    }
}
