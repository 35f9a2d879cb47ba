//! The end of a row that is peeled to alignment. Its last tile runs past that end, and computes the
//! columns at the start, which the tiles skipped, in those lanes.

use super::view::View;
use crate::ir::{Address, Builder, Int, SEGMENT};

/// How far a tile or a vector wraps around.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wrap {
    /// The segments that lie past the end, at least one.
    pub head: u32,
    /// The elements in the row.
    pub row_len: u32,
}

impl Wrap {
    /// The wrap of the vector that ends so many bytes before the tile does, if that wraps at all.
    pub fn before(self, bytes: u32) -> Option<Self> {
        let head = self.head.checked_sub(bytes / SEGMENT).filter(|&head| head > 0)?;
        Some(Self { head, ..self })
    }

    /// The address of each segment of a wrapped vector of `bytes`, which would start at `position`.
    ///
    /// The segments from the row's start take the first lanes. One access can move several segments
    /// only there, and at the alignment that `malloc` gives they are the longer run.
    pub fn segments(
        self,
        b: &mut Builder,
        view: View,
        position: [u32; 2],
        bytes: u32,
    ) -> Vec<Address> {
        let (offset, head) = (view.offset(b, position), self.head.min(bytes / SEGMENT));
        let tail = bytes / SEGMENT - head;
        let row_bytes = i64::from(self.row_len) * i64::from(view.element.bytes());
        let row_start = offset + tail * SEGMENT - row_bytes;
        let run = |start: Int, count: u32| (0..count).map(move |index| start + index * SEGMENT);
        let offsets = run(row_start, head).chain(run(offset, tail));
        offsets.map(|offset| b.address(view.base, offset)).collect()
    }
}
