//! Tensor and memref types, such as `memref<?x64xf32, strided<[512, 1], offset: ?>>`.

use super::{affine::AffineMap, lexer};
use crate::workload::strided::{Extent, RANK_LIMIT, Tensor};

pub(super) struct Shaped<'a> {
    /// A dynamic one is `None`.
    pub sizes: Vec<Option<u64>>,
    pub element: &'a str,
    layout: Layout,
}

enum Layout {
    RowMajor,
    /// The dimensions, outermost first.
    Permuted(Vec<usize>),
    /// A dynamic stride is `None`.
    Strided(Vec<Option<u64>>),
    /// It is sparse, tiled or unknown, or has a negative stride.
    Other,
}

impl<'a> Shaped<'a> {
    /// `None` for a scalar, and for an unranked type.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut rest, mut sizes) = (text.split_once('<')?.1.trim_start(), Vec::new());
        while !rest.starts_with(char::is_alphabetic) && !rest.starts_with('!') {
            let (size, after) = rest.split_once('x').filter(|_| sizes.len() < RANK_LIMIT)?;
            sizes.push(if size.trim() == "?" { None } else { Some(size.trim().parse().ok()?) });
            rest = after.trim_start();
        }
        let members = lexer::list(rest);
        let layout = Layout::parse(&members.get(1..)?.join(","), sizes.len());
        Some(Self { sizes, element: members.first()?, layout })
    }

    /// With these sizes, in which dynamic ones are symbols. Dynamic strides are the symbols from
    /// `first_symbol` on.
    pub fn tensor(&self, sizes: &[Extent], first_symbol: usize) -> Option<Tensor> {
        match &self.layout {
            Layout::RowMajor => Some(Tensor::row_major(sizes)),
            Layout::Permuted(order) => Some(Tensor::dense(sizes, order)),
            Layout::Strided(strides) => {
                let strides = strides.iter().zip(first_symbol..);
                Tensor::strided(sizes, strides.map(|(&it, at)| Extent::known_or(it, at)).collect())
            }
            Layout::Other => None,
        }
    }

    /// Bufferization gives a function's arguments such a layout, which fits any caller.
    pub fn has_only_dynamic_strides(&self) -> bool {
        matches!(&self.layout, Layout::Strided(all) if !all.is_empty() && all.iter().all(Option::is_none))
    }
}

impl Layout {
    /// `text` is all that follows the element type. A memory space changes nothing, nor does any
    /// encoding but a sparse one.
    fn parse(text: &str, rank: usize) -> Self {
        // Older releases wrote `offset: ?, strides: [512, 1]`.
        let strides = ["strided<", "strides:"].iter().find_map(|it| text.split_once(it));
        // An alias that is left was not defined. The attribute of a dialect has a dot.
        let is_alias = text.starts_with('#') && !lexer::name(&text[1..]).contains('.');
        let layout = match strides {
            _ if text.contains("sparse") || is_alias => None,
            Some((_, rest)) => Self::of_strides(rest),
            None if text.starts_with("affine_map") => Self::of_map(text, rank),
            None => Some(Self::RowMajor),
        };
        layout
            .filter(|it| !matches!(it, Self::Strided(all) if all.len() != rank))
            .unwrap_or(Self::Other)
    }

    fn of_strides(text: &str) -> Option<Self> {
        let stride =
            |text: &str| if text == "?" { Some(None) } else { text.parse().ok().map(Some) };
        let strides = lexer::list(text.trim_start().strip_prefix('[')?);
        strides.into_iter().map(stride).collect::<Option<_>>().map(Self::Strided)
    }

    fn of_map(text: &str, rank: usize) -> Option<Self> {
        let map = AffineMap::all(text)?.pop().filter(|map| map.dims.len() == rank)?;
        let order = map.projection().and_then(|dims| dims.into_iter().collect::<Option<Vec<_>>>());
        order.filter(|it| it.len() == rank).map(Self::Permuted).or(map.factors().map(Self::Strided))
    }
}
