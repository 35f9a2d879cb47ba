//! The forms in which a model may state a convolution: a named operation of linalg, with the pad
//! before it. An operation with a dimension for groups stands between reshapes.

use indoc::formatdoc;
use tilewright_kernels::{Convolution, ElementType::F32};
use tilewright_spaces::workload::internal::NamedConvolution;

use super::{
    elementwise::Running,
    pattern::Pattern,
    tensor::{Tensor, Value, list},
};

/// Front ends type the strides and dilations as either, or leave out those that are 1.
const CONTAINERS: [&str; 2] = ["vector", "tensor"];

pub(super) struct ConvolutionForm {
    conv: Convolution,
    batch: u64,
    named: &'static NamedConvolution,
    attributes: String,
}

impl ConvolutionForm {
    pub fn all(conv: Convolution, batch: u64) -> Vec<Self> {
        let plain = |named| Self { conv, batch, named, attributes: String::new() };
        let forms = NamedConvolution::ALL.iter().map(plain).filter(Self::applies);
        let spelt = |form: Self| {
            let each = form.attribute_spellings().into_iter();
            each.map(move |attributes| Self { attributes, ..form })
        };
        forms.flat_map(spelt).collect()
    }

    /// Whether the operation has every dimension that the convolution needs.
    fn applies(&self) -> bool {
        let (dims, conv) = (self.named.dims.concat(), &self.conv);
        let is_needed = |dim| match dim {
            'h' => conv.height > 1 || conv.output()[0] > 1 || conv.stride[0] > 1,
            _ => self.size(dim, [0; 2]) > 1,
        };
        self.named.layout() == conv.layout
            && "ngcfyh".chars().all(|dim| dims.contains(dim) || !is_needed(dim))
            && (conv.groups > 1 || conv.channels == 1 || !dims.contains('g'))
    }

    fn attribute_spellings(&self) -> Vec<String> {
        if self.named.dims[0] == "hw" {
            let is_plain = [self.conv.stride, self.conv.dilation] == [[1; 2]; 2];
            return Vec::from_iter(is_plain.then(String::new));
        }
        let first = usize::from(!self.named.dims[0].contains('h'));
        let all =
            [("dilations", &self.conv.dilation[first..]), ("strides", &self.conv.stride[first..])];
        let spelt = |container: &str, keeps_ones: bool| {
            let kept = all.iter().filter(|(_, steps)| keeps_ones || steps.iter().any(|&it| it > 1));
            list(kept.map(|(name, it)| {
                format!("{name} = dense<{it:?}> : {container}<{}xi64>", it.len())
            }))
        };
        let mut spellings =
            Vec::from_iter(CONTAINERS.iter().flat_map(|it| [spelt(it, true), spelt(it, false)]));
        spellings.sort();
        spellings.dedup();
        spellings.into_iter().map(|it| format!("{{{it}}}")).collect()
    }

    /// `dim` is one of the letters of [`NamedConvolution`]: groups, channels, filters, the kernel's
    /// rows and columns, the image's, or the batch.
    fn size(&self, dim: char, image: [u32; 2]) -> u64 {
        let conv = &self.conv;
        let [channels, filters] = [conv.channels, conv.filters].map(|it| it / conv.groups);
        let sizes =
            [conv.groups, channels, filters, conv.kernel[0], conv.kernel[1], image[0], image[1]];
        "gcfyxhw".find(dim).map_or(self.batch, |at| sizes[at].into())
    }

    fn tensor(&self, dims: &str, image: [u32; 2]) -> Tensor {
        Tensor { shape: dims.chars().map(|dim| self.size(dim, image)).collect(), element: F32 }
    }

    /// The type of an image with its groups and their channels as one dimension.
    fn merged(&self, dims: &str, channels: u32, image: [u32; 2]) -> Tensor {
        let size = |dim| if dim == 'C' { channels.into() } else { self.size(dim, image) };
        Tensor { shape: NamedConvolution::merged(dims).chars().map(size).collect(), element: F32 }
    }

    fn padded_size(&self) -> [u32; 2] {
        let [top, left, bottom, right] = self.conv.pad;
        [self.conv.height + top + bottom, self.conv.width + left + right]
    }

    /// The type of the pad's result, if there is a pad.
    pub fn padded(&self) -> Option<Tensor> {
        let padded = || self.merged(self.named.dims[0], self.conv.channels, self.padded_size());
        (self.conv.pad != [0; 4]).then(padded)
    }

    pub fn result(&self) -> Tensor {
        self.tensor(self.named.dims[2], self.conv.output())
    }

    pub fn running(&self) -> Running {
        let (dims, columns) = (self.named.dims[2], self.named.filters_dim());
        Running { tensor: self.merged(dims, self.conv.filters, self.conv.output()), columns }
    }

    /// How [`Self::result`] differs from [`Self::running`], if it does.
    pub fn reassociation(&self) -> Option<Vec<Vec<usize>>> {
        NamedConvolution::reassociation(self.named.dims[2])
    }

    /// The input before any pad, and the weights.
    pub fn sources(&self) -> [Value; 2] {
        let ([input, weights, _], image) = (self.named.dims, [self.conv.height, self.conv.width]);
        let input = match self.padded() {
            Some(_) => self.merged(input, self.conv.channels, image),
            None => self.tensor(input, image),
        };
        [Value::new("a", input), Value::new("b", self.tensor(weights, image))]
    }

    /// Appends the pad and the operation, which adds to `start`.
    pub fn write(&self, pattern: &mut Pattern, start: &Value) -> Value {
        let [input, weights] = self.sources();
        let input = self.pad(pattern, input);
        let (name, attributes) = (self.named.name, &self.attributes);
        let operands =
            format!("{}, {} : {}, {}", input.name, weights.name, input.tensor, weights.tensor);
        let operation =
            format!("linalg.{name} {attributes} ins({operands}) outs({start}) -> {}", start.tensor);
        pattern.define("product", start.tensor.clone(), &operation)
    }

    fn pad(&self, pattern: &mut Pattern, input: Value) -> Value {
        let (Some(padded), dims) = (self.padded(), self.named.dims[0]) else { return input };
        let [low, high] = [0, 2].map(|first| {
            let amount = |dim| "hw".find(dim).map_or(0, |axis| self.conv.pad[first + axis]);
            Vec::from_iter(NamedConvolution::merged(dims).chars().map(amount))
        });
        let indices = list((0..low.len()).map(|dim| format!("%index{dim}: index")));
        let operation = formatdoc! {"
            tensor.pad {} low{low:?} high{high:?} {{
            ^bb0({indices}):
              %padding = arith.constant 0.0 : f32
              tensor.yield %padding : f32
            }} : {} to {padded}", input.name, input.tensor,
        };
        let padded = pattern.define("padded", padded, &operation);
        match NamedConvolution::reassociation(dims) {
            Some(groups) => {
                pattern.expand("grouped", &padded, &groups, self.tensor(dims, self.padded_size()))
            }
            None => padded,
        }
    }

    /// Appends what gives the weights the five dimensions that their encoding is over.
    pub fn logical_weights(&self, body: &mut Pattern, weights: &Value) -> Value {
        const LOGICAL: &str = "gfcyx";
        let order = Vec::from_iter(LOGICAL.chars().filter_map(|dim| self.named.dims[1].find(dim)));
        let ordered = body.transpose("ordered", weights, &order);
        let flat = body.collapse("flat", &ordered, &[(0..order.len()).collect()]);
        body.expand("logical", &flat, &[(0..LOGICAL.len()).collect()], self.tensor(LOGICAL, [0; 2]))
    }
}
