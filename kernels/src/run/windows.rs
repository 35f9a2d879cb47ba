//! The rows of a convolution's A, for the reference: the input under each window, with zeros in the
//! padding. It shares no index arithmetic with the generator.

use super::data::Array;
use crate::Convolution;

/// The channels of one group of one image.
pub(super) struct Windows<'a> {
    conv: &'a Convolution,
    /// By channel, row and column. Each value lies in many windows, so it is decoded once.
    planes: Vec<f64>,
}

impl<'a> Windows<'a> {
    pub fn new(conv: &'a Convolution, input: &Array, member: usize, group: usize) -> Self {
        let channels = conv.group_channels() as usize;
        let pixels = conv.height as usize * conv.width as usize;
        let plane = |channel| (0..pixels).map(move |pixel| input.get([member, pixel, 0, channel]));
        Self { conv, planes: (group * channels..(group + 1) * channels).flat_map(plane).collect() }
    }

    /// The window of this pixel of the output, by channel and tap.
    pub fn under(&self, pixel: usize) -> Vec<f64> {
        let Self { conv, planes } = self;
        let (width, output_width) = (conv.width as usize, conv.output()[1] as usize);
        let mut window = Vec::with_capacity(conv.group_channels() as usize * conv.taps() as usize);
        let rows = self.coordinates(0, pixel / output_width);
        let columns = self.coordinates(1, pixel % output_width);
        for plane in planes.chunks(conv.height as usize * width) {
            for y in rows.clone() {
                let value = |x: Option<usize>| y.zip(x).map_or(0.0, |(y, x)| plane[y * width + x]);
                window.extend(columns.clone().map(value));
            }
        }
        window
    }

    /// Where each tap of one output lies along an axis of the input, unless that is in the padding.
    fn coordinates(
        &self,
        axis: usize,
        output: usize,
    ) -> impl Iterator<Item = Option<usize>> + Clone {
        let conv = self.conv;
        let [taps, stride, dilation, pad, size] = [
            conv.kernel,
            conv.stride,
            conv.dilation,
            [conv.pad[0], conv.pad[1]],
            [conv.height, conv.width],
        ]
        .map(|it| it[axis] as usize);
        let unpadded = move |padded: usize| padded.checked_sub(pad).filter(|&it| it < size);
        (0..taps).map(move |tap| unpadded(output * stride + tap * dilation))
    }
}
