//! A memory descriptor: the type and the layout of an operand.
//!
//! A plain *tag* has a letter for each dimension, from `a` on, outermost first. A capital marks one
//! that is split into blocks.

use tilewright_kernels::ElementType;

use crate::workload::strided::{Extent, Tensor};

#[derive(Clone, Copy)]
pub(in crate::workload) struct Memory<'a> {
    pub dtype: &'a str,
    pub tag: &'a str,
    /// Joined by `x`, or empty if the tag says it all.
    pub strides: &'a str,
    /// Of a bias: a bit for each dimension along which it varies.
    pub mask: Option<u32>,
}

impl Memory<'_> {
    /// The tag that leaves the layout to the library.
    pub const ANY: &'static str = "any";

    pub(super) fn element(&self) -> Option<ElementType> {
        element(self.dtype)
    }

    /// Such weights were reordered ahead of the call, so they count as constant.
    pub(super) fn is_blocked(&self) -> bool {
        self.tag.bytes().any(|letter| letter.is_ascii_uppercase())
    }

    /// Whether the layout is the library's choice, and not the caller's.
    pub(super) fn is_free(&self) -> bool {
        self.strides.is_empty() && (self.tag == Self::ANY || self.is_blocked())
    }

    /// Whether its strides are given only at run time, so that the log has no tag.
    pub(super) fn is_unknown(&self) -> bool {
        self.tag == "*"
    }

    /// `None` unless it is plain. One that is `any` or unknown is row-major.
    pub(super) fn tensor(&self, sizes: &[Extent]) -> Option<Tensor> {
        if self.is_blocked() {
            None
        } else if !self.strides.is_empty() {
            let strides =
                self.strides.split('x').map(|it| it.parse::<u64>().ok().map(Extent::from));
            Tensor::strided(sizes, strides.collect::<Option<_>>()?)
        } else if self.is_free() || self.is_unknown() {
            Some(Tensor::row_major(sizes))
        } else {
            Some(Tensor::dense(sizes, &order(self.tag, sizes.len())?))
        }
    }
}

/// oneDNN spells a signed integer with `s`.
pub(super) fn element(dtype: &str) -> Option<ElementType> {
    dtype.replace('s', "i").parse().ok()
}

/// The dimensions of a plain tag, outermost first. benchdnn also has names such as `nhwc`, `x` for
/// all dimensions after `b`, and `aby` for a transposed matrix.
fn order(tag: &str, rank: usize) -> Option<Vec<usize>> {
    let mut order = Vec::new();
    for letter in tag.bytes() {
        match (letter, tag.contains('a')) {
            (b'x' | b'y', _) => order.extend(2..rank),
            (_, true) => order.push(letter.wrapping_sub(b'a').into()),
            (b'n' | b'o', false) => order.push(0),
            (b'c' | b'i', false) => order.push(1),
            (_, false) => order.push(rank.checked_sub(1 + "whd".find(char::from(letter))?)?),
        }
    }
    let is_plain = order.len() == rank && (0..rank).all(|dim| order.contains(&dim));
    if is_plain && tag.ends_with('y') {
        order.swap(rank - 2, rank - 1);
    }
    is_plain.then_some(order)
}
