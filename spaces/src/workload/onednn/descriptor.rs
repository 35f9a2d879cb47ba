//! A convolution as oneDNN's logs and benchdnn spell it: `g32mb1_ic256oc256_ih56oh56kh3sh1dh0ph1`.
//!
//! Each number follows its key. Along the depth, the height and the width there are the input, the
//! output, the kernel, the stride, the dilation, which counts from 0, and the padding before the
//! input. What is omitted follows benchdnn's rules, in `str2desc` of its `conv_aux.cpp`.

use std::collections::HashMap;

use tilewright_kernels::{Convolution, ImageLayout, Problem, Size};

use crate::workload::{findings::Skip, strided::Extent};

pub(super) const DEFAULT_BATCH: u32 = 2;

const CROPPED: &str = "a convolution with a negative size or padding";

/// The first letters of the keys of an axis. The second is the axis: `d`, `h` or `w`.
const AXIS_KEYS: [char; 6] = ['i', 'o', 'k', 's', 'd', 'p'];

pub(in crate::workload) struct Descriptor {
    batch: i64,
    groups: i64,
    channels: i64,
    filters: i64,
    /// The depth, the height and the width, as far as they are given.
    axes: [Option<Axis>; 3],
}

/// Its numbers are made from `i32`s, so the product of two fits.
#[derive(Clone, Copy)]
struct Axis {
    input: i64,
    output: i64,
    kernel: i64,
    stride: i64,
    /// From 1.
    dilation: i64,
    pad: i64,
}

/// Each key, with its number if it has one.
pub(super) fn pairs(mut text: &str) -> impl Iterator<Item = (&str, Option<i32>)> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '-';
    std::iter::from_fn(move || {
        let start = Some(text.trim_start_matches('_')).filter(|rest| !rest.is_empty())?;
        let (key, rest) = start.split_at(start.find(is_numeric).unwrap_or(start.len()));
        text = rest.trim_start_matches(is_numeric);
        Some((key, rest[..rest.len() - text.len()].parse().ok()))
    })
}

impl Descriptor {
    /// `None` if a key is unknown, or a size that has no default is missing.
    pub fn parse(text: &str) -> Option<Self> {
        let pairs = pairs(text).map(|(key, value)| Some((key, i64::from(value?))));
        let mut numbers = pairs.collect::<Option<HashMap<_, _>>>()?;
        let mut take = |key: &str| numbers.remove(key);
        let [depth, height, width] = ['d', 'h', 'w'].map(|axis| {
            let given = AXIS_KEYS.map(|key| take(&format!("{key}{axis}")));
            if Axis::is_omitted(given) { Some(None) } else { Axis::of(given).map(Some) }
        });
        let descriptor = Self {
            batch: take("mb").unwrap_or(DEFAULT_BATCH.into()),
            groups: take("g").unwrap_or(1),
            channels: take("ic")?,
            filters: take("oc")?,
            axes: [depth?, height?, width?],
        };
        (numbers.is_empty() && descriptor.axes.iter().any(Option::is_some)).then_some(descriptor)
    }

    /// The sizes of the input and of the output, in oneDNN's order: the batch, the channels, and
    /// the height, unless there is none, and the width.
    pub fn image_sizes(&self) -> [Vec<Extent>; 2] {
        let sizes = |channels: i64, side: fn(Axis) -> i64| {
            let axes = self.plane().into_iter().skip(usize::from(self.axes[1].is_none()));
            let sizes = [self.batch, channels].into_iter().chain(axes.map(side));
            sizes.map(|size| size.unsigned_abs().into()).collect()
        };
        [sizes(self.channels, |it| it.input), sizes(self.filters, |it| it.output)]
    }

    pub fn check_rank(&self) -> Result<(), Skip> {
        self.axes[0].map_or(Ok(()), |_| Err(Skip::new("a 3-D convolution")))
    }

    /// The height and the width. A height alone stands for a square, and a width alone for one row.
    fn plane(&self) -> [Axis; 2] {
        let row = Axis { input: 1, output: 1, kernel: 1, stride: 1, dilation: 1, pad: 0 };
        let [_, height, width] = self.axes;
        [height, width.or(height)].map(|axis| axis.unwrap_or(row))
    }

    /// For a descriptor that has passed [`Self::check_rank`].
    pub fn problem(&self, layout: ImageLayout) -> Result<Problem, Skip> {
        let [down, across] = self.plane();
        let both =
            |field: fn(Axis) -> i64| Ok::<_, Skip>([count(field(down))?, count(field(across))?]);
        let [height, width] = both(|it| it.input)?;
        let mut conv =
            Convolution::new([count(self.channels)?, height, width], count(self.filters)?, 1);
        conv.kernel = both(|it| it.kernel)?;
        conv.stride = both(|it| it.stride)?;
        conv.dilation = both(|it| it.dilation)?;
        let [[top, left], [bottom, right]] = [both(|it| it.pad)?, both(Axis::pad_after)?];
        (conv.pad, conv.groups, conv.layout) =
            ([top, left, bottom, right], count(self.groups)?, layout);

        let mut problem = Problem::convolution(conv).map_err(Skip::of_convolution)?;
        if conv.output().map(i64::from) != [down.output, across.output] {
            return Err(Skip::new(CROPPED));
        }
        problem.batch = Size::Static(count(self.batch)?.into());
        problem.normalized().map_err(Skip::of_convolution)
    }
}

fn count(number: i64) -> Result<u32, Skip> {
    // The problem's own limits refuse one that is too large.
    u32::try_from(number.min(u32::MAX.into())).map_err(|_| Skip::new(CROPPED))
}

impl Axis {
    /// Whether it has none of [`AXIS_KEYS`], or only their defaults.
    fn is_omitted(given: [Option<i64>; 6]) -> bool {
        given
            .into_iter()
            .zip([0, 0, 0, 1, 0, 0])
            .all(|(it, default)| it.is_none_or(|it| it == default))
    }

    /// An omitted output follows from the padding, and an omitted padding from the output.
    fn of([input, output, kernel, stride, dilation, pad]: [Option<i64>; 6]) -> Option<Self> {
        let (stride, dilation) = (stride.unwrap_or(1), dilation.unwrap_or(0) + 1);
        let mut axis = Self {
            input: input?,
            output: 0,
            kernel: kernel?,
            stride,
            dilation,
            pad: pad.unwrap_or(0),
        };
        match output.filter(|&output| output != 0) {
            None => axis.output = axis.symmetric_output()?,
            Some(output) => {
                axis.output = output;
                axis.pad = pad.unwrap_or(axis.overhang() / 2);
            }
        }
        Some(axis)
    }

    fn extent(self) -> i64 {
        (self.kernel - 1) * self.dilation + 1
    }

    /// By how much the windows span more than the input.
    fn overhang(self) -> i64 {
        ((self.output - 1) * self.stride - self.input).saturating_add(self.extent())
    }

    /// The size of the output if both ends have the same padding.
    fn symmetric_output(self) -> Option<i64> {
        Some((self.input + 2 * self.pad - self.extent()).checked_div_euclid(self.stride)? + 1)
    }

    /// With a stride, several pads give the same output. The symmetric one is what a model states,
    /// so the problem equals that from any other source.
    fn pad_after(self) -> i64 {
        if self.symmetric_output() == Some(self.output) {
            return self.pad;
        }
        self.overhang().saturating_sub(self.pad).max(0)
    }
}
