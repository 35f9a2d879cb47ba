//! Plans the *slice*: a few rows of the input, copied to scratch with their padding.
//!
//! Unlike an im2col buffer, it holds each value once. It leaves out the rows and columns that no
//! window reads, and has the layout that the microkernel's vectors need:
//!
//! | Vectors along | A row of the slice is |
//! |---|---|
//! | Filters or channels | `[column][channel]` |
//! | Pixels | `[channel][phase][column]` |
//!
//! A *phase* holds the columns that lie a stride apart, as in a polyphase decomposition. So one tap
//! of adjacent pixels reads adjacent elements, whatever the stride.

use num_integer::gcd;

use crate::{ir::CACHE_LINE, problem::Window};

const LINE_ELEMENTS: u64 = CACHE_LINE as u64 / 4;

/// All pitches are in elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SlicePlan {
    /// The convolution's windows in the coordinates of the slice, down and across.
    pub windows: [Window; 2],
    /// Where the slice's rows and columns lie in the input, written as windows. An `output` of
    /// those is a row of the slice, or a column of one phase, and a tap across is a phase.
    pub sources: [Window; 2],
    /// Vectors run along the pixels, so each channel of a row is contiguous.
    pub is_planar: bool,
    /// The padding is there as zeros. Otherwise nothing reads its place.
    pub is_padded: bool,
    pub rows: u32,
    pub row_pitch: u64,
    pub channel_pitch: u64,
    pub phase_pitch: u64,
    pub column_pitch: u64,
}

impl SlicePlan {
    /// For so many rows of the output and channels of the input. `pixel_lanes` is the length of a
    /// vector, if vectors run along the pixels.
    pub(super) fn new(
        given: [Window; 2],
        [rows, channels]: [u32; 2],
        pixel_lanes: Option<u32>,
        is_padded: bool,
    ) -> Self {
        let [(down, rows_from), (across, mut columns_from)] = given.map(thinned);
        let (channel_pitch, phase_pitch, column_pitch, row_pitch);
        if let Some(lanes) = pixel_lanes {
            // Whole vectors are read, also at the end of a row.
            let reach = across.reach(1);
            let columns = across.output.next_multiple_of(lanes) + (reach - 1) / across.stride;
            columns_from = Window {
                output: columns_from.output.div_ceil(across.stride),
                taps: across.stride.min(reach),
                stride: given[1].stride,
                dilation: columns_from.stride,
                ..columns_from
            };
            (phase_pitch, column_pitch) = (columns.next_multiple_of(lanes).into(), 1);
            channel_pitch = spread(phase_pitch * u64::from(columns_from.taps));
            row_pitch = spread(channel_pitch * u64::from(channels));
        } else {
            (channel_pitch, phase_pitch, column_pitch) = (1, 0, spread(channels.into()));
            row_pitch = spread((column_pitch * u64::from(columns_from.output)).max(LINE_ELEMENTS));
        }
        Self {
            windows: [down, across],
            sources: [rows_from, columns_from],
            is_planar: pixel_lanes.is_some(),
            is_padded,
            rows: down.reach(rows),
            row_pitch: row_pitch.next_multiple_of(LINE_ELEMENTS),
            channel_pitch,
            phase_pitch,
            column_pitch,
        }
    }

    /// How many phases the columns of a row are dealt to.
    pub fn phases(&self) -> u32 {
        if self.is_planar { self.windows[1].stride } else { 1 }
    }

    pub fn elements(&self) -> u64 {
        self.row_pitch.saturating_mul(self.rows.into())
    }
}

/// Drops the positions of the padded input that no tap reads. Returns the window over those that
/// are left, and a window of one tap that finds each of them in the input.
fn thinned(window: Window) -> (Window, Window) {
    let step = if window.taps > 1 { gcd(window.stride, window.dilation) } else { window.stride };
    let (stride, dilation) = (window.stride / step, window.dilation.div_ceil(step));
    let mut thin = Window { stride, dilation, pad: 0, ..window };
    thin.input = thin.reach(thin.output);
    (thin, Window { output: thin.input, taps: 1, stride: step, dilation: 1, ..window })
}

/// A pitch of an odd number of cache lines, so that rows fall into different cache sets. Rows of
/// less than a line stay dense.
pub(super) fn spread(elements: u64) -> u64 {
    match elements {
        ..LINE_ELEMENTS => elements,
        _ => (elements.div_ceil(LINE_ELEMENTS) | 1) * LINE_ELEMENTS,
    }
}
