//! A memory descriptor in oneDNN's log: `NAME:TYPE:FLAGS:KIND:TAG:STRIDES:EXTRA`. Older logs have
//! `NAME_TYPE`, and no strides.

use tilewright_kernels::ElementType;

use super::image;
use crate::workload::tensor::{self, Tensor};

pub(super) struct Memory<'a> {
    pub dtype: &'a str,
    pub tag: &'a str,
    pub strides: Option<Vec<u64>>,
    /// Of a bias: a bit for each dimension along which it varies.
    pub mask: Option<u32>,
}

impl<'a> Memory<'a> {
    pub fn parse(name: &str, text: &'a str) -> Option<Self> {
        let fields: Vec<&str> = text.strip_prefix(name)?.get(1..)?.split(':').collect();
        let [dtype, _, _, tag, rest @ ..] = &fields[..] else { return None };
        let strides = rest.first().and_then(|strides| tensor::numbers(strides));
        let mask = text.rsplit_once("_mask").and_then(|(_, mask)| mask.parse().ok());
        Some(Self { dtype, tag, strides, mask })
    }

    pub fn element(&self) -> Option<ElementType> {
        self.dtype.replace('s', "i").parse().ok()
    }

    /// Whether the layout is blocked. Such weights were reordered ahead of the call, so they count
    /// as constant.
    pub fn is_reordered(&self) -> bool {
        image::is_blocked(self.tag)
    }

    /// A plain tag has a letter for each dimension, outermost first.
    pub fn tensor(&self, sizes: &[u64]) -> Option<Tensor> {
        let order: Vec<usize> = self.tag.bytes().map(|it| it.wrapping_sub(b'a').into()).collect();
        let is_plain =
            order.len() == sizes.len() && (0..sizes.len()).all(|dim| order.contains(&dim));
        match &self.strides {
            _ if !is_plain => None,
            Some(strides) => Tensor::strided(sizes, strides.clone()),
            None => Some(Tensor::dense(sizes, &order)),
        }
    }
}
