//! A corner of each packed operand, small enough to draw.

use tilewright_kernels::{ElementType, Encoding, Encodings, Tiling};

use crate::provider::Layout;

/// This many rows and columns are shown, in whole tiles, unless two tiles have more.
const LEAST_SIDE: usize = 8;

/// A path through more elements could not be followed.
const MOST_ELEMENTS: usize = 2048;

pub(super) fn of(encodings: &Encodings, uses_winograd: bool) -> Vec<Layout> {
    let weights = match uses_winograd {
        true => "One of the 16 positions of the transformed weights",
        false => "One tap of the weights",
    };
    let operands =
        [("A", "m x k", &encodings.a), ("B", "k x n", &encodings.b), ("C", "m x n", &encodings.c)];
    let corners = operands.into_iter().filter_map(|(name, axes, packed)| {
        let packed = packed.as_ref()?;
        match one_tap(&packed.encoding) {
            Some(tap) => corner(weights, "channels x filters", &tap, packed.element_type),
            None => corner(name, axes, &packed.encoding, packed.element_type),
        }
    });
    corners.collect()
}

/// For a convolution's weights, the encoding of one tap, over `[channels, filters]`.
fn one_tap(encoding: &Encoding) -> Option<Encoding> {
    const CHANNELS: usize = 2;
    let in_matrix = |dims: &[usize]| {
        let tiled = dims.iter().filter(|dim| encoding.inner_dims_pos.contains(dim));
        tiled.map(|&dim| usize::from(dim != CHANNELS)).collect()
    };
    (encoding.outer_dims_perm.len() > 2).then(|| Encoding {
        inner_dims_pos: in_matrix(&encoding.inner_dims_pos),
        outer_dims_perm: in_matrix(&encoding.outer_dims_perm),
        ..encoding.clone()
    })
}

fn corner(name: &str, axes: &str, encoding: &Encoding, element: ElementType) -> Option<Layout> {
    let tile = [0, 1].map(|dim| {
        let place = encoding.inner_dims_pos.iter().position(|&tiled| tiled == dim);
        place.map_or(1, |place| encoding.inner_tiles[place])
    });
    let preferred = tile.map(|side| LEAST_SIDE.next_multiple_of(side).max(2 * side));
    let shape = [preferred, tile.map(|side| 2 * side), tile]
        .into_iter()
        .find(|[rows, columns]| rows * columns <= MOST_ELEMENTS)?;
    let elements = Vec::from_iter(0..shape[0] * shape[1]);
    let order = Tiling::new(encoding, &shape).ok()?.pack(&elements, 0).ok()?.into_owned();
    let (swizzled, [rows, columns]) = (encoding.swizzle.as_ref().map_or("", |_| "swizzled "), tile);
    let caption = format!("{name} ({axes}, {element}) in {swizzled}tiles of {rows}x{columns}");
    Some(Layout { caption, shape, tile, order })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_runs_down_one_panel_before_the_next() {
        let panels = Encoding {
            inner_dims_pos: vec![1, 0],
            inner_tiles: vec![4, 1],
            outer_dims_perm: vec![1, 0],
            swizzle: None,
        };
        let layout = corner("B", "k x n", &panels, ElementType::F32).unwrap();
        assert_eq!((layout.shape, &layout.order[..5]), ([8, 8], &[0, 1, 2, 3, 8][..]));
        assert_eq!(layout.order[31..33], [59, 4]);
        assert!(layout.caption.contains("tiles of 1x4"));
    }
}
