//! A convolution and its epilogue, as `kernels.json` states them.

use std::fmt;

use serde::Deserialize;

/// The most operands of an epilogue that the race passes to a kernel.
pub const MOST_OPERANDS: usize = 8;

#[derive(Clone, Deserialize)]
pub struct Convolution {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    pub filters: usize,
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Top, left, bottom and right.
    pub pad: [usize; 4],
    pub groups: usize,
    pub layout: Layout,
    #[serde(skip)]
    pub epilogue: Vec<Step>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    Nhwc,
    Nchw,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Add(Broadcast),
    Multiply(Broadcast),
    Relu,
    Clamp(f32, f32),
    Gelu,
    GeluTanh,
    Silu,
}

/// What a step's operand has one value for.
#[derive(Clone, Copy, PartialEq)]
pub enum Broadcast {
    Filter,
    Pixel,
    Element(Layout),
}

/// A dense tensor. Its dimensions are the batch, the channels, the height and the width.
#[derive(Clone, Copy)]
pub struct Image {
    pub sizes: [usize; 4],
    pub layout: Layout,
}

impl Image {
    pub fn elements(self) -> usize {
        self.sizes.iter().product()
    }

    pub fn strides(self) -> [usize; 4] {
        let [_, channels, height, width] = self.sizes;
        let member = channels * height * width;
        match self.layout {
            Layout::Nhwc => [member, 1, width * channels, channels],
            Layout::Nchw => [member, height * width, width, 1],
        }
    }

    /// Where an element is stored. A dimension of size 1 is broadcast.
    pub fn index(self, at: [usize; 4]) -> usize {
        let strides = self.strides();
        (0..4).filter(|&i| self.sizes[i] > 1).map(|i| at[i] * strides[i]).sum()
    }
}

impl Convolution {
    /// `None` if the race cannot apply that epilogue.
    pub fn with_epilogue(self, text: &str) -> Option<Self> {
        let steps = text.split('+').filter(|_| text != "none").map(Step::parse);
        let conv = Self { epilogue: steps.collect::<Option<_>>()?, ..self };
        (conv.operands(1).count() <= MOST_OPERANDS).then_some(conv)
    }

    pub fn input(&self, batch: usize) -> Image {
        Image { sizes: [batch, self.channels, self.height, self.width], layout: self.layout }
    }

    pub fn output(&self, batch: usize) -> Image {
        let [height, width] = [0, 1].map(|axis| {
            let padded = [self.height, self.width][axis] + self.pad[axis] + self.pad[axis + 2];
            (padded - (self.kernel[axis] - 1) * self.dilation[axis] - 1) / self.stride[axis] + 1
        });
        Image { sizes: [batch, self.filters, height, width], layout: self.layout }
    }

    /// Those of the epilogue, in order.
    pub fn operands(&self, batch: usize) -> impl Iterator<Item = Image> {
        let output = self.output(batch);
        self.epilogue.iter().filter_map(move |step| step.operand(output))
    }

    /// Whether the windows may leave gaps between them.
    pub fn skips_pixels(&self) -> bool {
        let has_gaps = |axis: usize| {
            let stride = self.stride[axis];
            stride > 1 && (stride > self.kernel[axis] || self.dilation[axis] > 1)
        };
        (0..2).any(has_gaps)
    }
}

impl Step {
    fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "bias" => Self::Add(Broadcast::Filter),
            "add" => Self::Add(Broadcast::Element(Layout::Nhwc)),
            "add_t" => Self::Add(Broadcast::Element(Layout::Nchw)),
            "scale_n" => Self::Multiply(Broadcast::Filter),
            "scale_m" => Self::Multiply(Broadcast::Pixel),
            "mul" => Self::Multiply(Broadcast::Element(Layout::Nhwc)),
            "relu" => Self::Relu,
            "gelu" => Self::Gelu,
            "gelu_tanh" => Self::GeluTanh,
            "silu" => Self::Silu,
            _ => {
                let (low, high) =
                    text.strip_prefix("clamp(")?.strip_suffix(')')?.split_once(':')?;
                Self::Clamp(low.parse().ok()?, high.parse().ok()?)
            }
        })
    }

    pub fn is_residual(&self) -> bool {
        matches!(self, Self::Add(Broadcast::Element(_)))
    }

    pub fn operand(self, output: Image) -> Option<Image> {
        let (Self::Add(broadcast) | Self::Multiply(broadcast)) = self else { return None };
        let [_, filters, height, width] = output.sizes;
        Some(match broadcast {
            Broadcast::Filter => Image { sizes: [1, filters, 1, 1], layout: Layout::Nchw },
            Broadcast::Pixel => Image { sizes: [1, 1, height, width], layout: Layout::Nchw },
            Broadcast::Element(layout) => Image { layout, ..output },
        })
    }
}

/// Short enough for a table: `64x56x56 f128 k3 s2`.
impl fmt::Display for Convolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{} f{}", self.channels, self.height, self.width, self.filters)?;
        let pairs = [("k", self.kernel), ("s", self.stride), ("d", self.dilation)];
        for (letter, pair) in pairs.into_iter().chain([("g", [self.groups; 2])]) {
            match pair {
                [1, 1] if letter != "k" => {}
                [down, across] if down == across => write!(f, " {letter}{down}")?,
                [down, across] => write!(f, " {letter}{down}x{across}")?,
            }
        }
        if self.layout == Layout::Nchw { f.write_str(" nchw") } else { Ok(()) }
    }
}
