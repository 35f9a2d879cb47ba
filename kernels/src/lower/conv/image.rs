//! Addresses in one image of the input, or in its slice.
//!
//! This is the producer of A. For one row of the output and one tap, the windows of adjacent pixels
//! are a [`View`] by pixel and channel, so nothing like an im2col buffer exists.

use std::ops::Range;

use crate::{
    Convolution,
    ElementType::F32,
    ir::{Builder, Int},
    lower::{
        arguments::Arguments,
        view::{Stride, View},
    },
    plan::{Side, SlicePlan},
    problem::Window,
};

/// An image by row, column and channel. Positions in the padding have addresses too, which must not
/// be read unless it is a padded slice.
#[derive(Clone, Copy)]
pub(super) struct Image {
    base: Int,
    row_bytes: i64,
    columns: Stride,
    channel_bytes: i64,
    /// Down and across, in the image's own coordinates.
    pub windows: [Window; 2],
    /// A row may be read in whole vectors.
    is_padded: bool,
}

/// One tap of a row of the kernel.
pub(super) struct Tap {
    /// The input by pixel and channel, and the weights by filter and channel.
    pub inputs: [View; 2],
    /// The pixels of the tile for which it lies inside the input.
    pub pixels: Range<u32>,
}

fn bytes(elements: impl Into<u64>) -> i64 {
    (elements.into() * u64::from(F32.bytes())).cast_signed()
}

impl Image {
    /// One member of the batch, as the caller stores it.
    pub fn given(b: &mut Builder, conv: &Convolution, arguments: &Arguments, member: Int) -> Self {
        let [channels, height, width] = [conv.channels, conv.height, conv.width].map(u64::from);
        let (column, channel) = if conv.is_planar() { (1, height * width) } else { (channels, 1) };
        Self {
            base: arguments.input(b, Side::A, member).base,
            row_bytes: bytes(width * column),
            columns: Stride::plain(bytes(column)),
            channel_bytes: bytes(channel),
            windows: conv.windows(),
            is_padded: false,
        }
    }

    pub fn of_slice(slice: &SlicePlan, base: Int) -> Self {
        let (phase, column) = (bytes(slice.phase_pitch), bytes(slice.column_pitch));
        Self {
            base,
            row_bytes: bytes(slice.row_pitch),
            columns: Stride::in_phases(slice.phases(), phase as u32, column.into()),
            channel_bytes: bytes(slice.channel_pitch),
            windows: slice.windows,
            is_padded: slice.is_planar,
        }
    }

    /// The image that starts at this row and channel, which may be negative.
    pub fn moved(self, b: &mut Builder, row: Int, channel: Int) -> Self {
        let offset = b.add(row * self.row_bytes, channel * self.channel_bytes);
        Self { base: b.add(self.base, offset), ..self }
    }

    pub fn row_bytes(&self) -> i64 {
        self.row_bytes
    }

    /// The bytes from the first column to this one.
    pub fn column_offset(&self, b: &mut Builder, column: i64) -> Int {
        self.columns.offset(b, column.into())
    }

    /// Every `step`-th column of the first row from `column` on, by column and channel.
    pub fn columns(&self, b: &mut Builder, column: i64, step: u32) -> View {
        let [start, step] = [column, step.into()].map(|it| self.column_offset(b, it));
        View {
            base: b.add(self.base, start),
            element: F32,
            dims: [Stride::plain(step), Stride::plain(self.channel_bytes)],
            is_padded: self.is_padded,
        }
    }

    /// What one row of the output has under the first tap of a row of the kernel, by pixel and
    /// channel.
    pub fn under(&self, b: &mut Builder, output_row: Int, kernel_row: Int) -> View {
        let [down, across] = self.windows;
        let row = b.add(output_row * down.stride, kernel_row * down.dilation) - down.pad;
        self.moved(b, row, Int::ZERO).columns(b, across.position(0, 0), across.stride)
    }
}
