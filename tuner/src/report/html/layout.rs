//! Pictures of packed layouts: a corner of the matrix, its tiles, and the order in memory.

use tilewright_kernels::{Config, ElementType, Encoding, Tiling, generate};

use crate::report::Subject;

/// So many rows and columns are shown, in whole tiles, unless two tiles have more.
const LEAST_SIDE: usize = 8;

/// A longer path could not be followed.
const MOST_ELEMENTS: usize = 2048;

/// In units of one element.
pub(super) struct Layout {
    pub caption: String,
    pub rows: usize,
    pub columns: usize,
    /// The borders of the tiles, as an SVG path.
    pub borders: String,
    /// The elements in the order of their addresses, as SVG points.
    pub order: String,
}

/// `None` if there is no winner that this version can generate.
pub(super) fn layouts(subject: &Subject) -> Option<Vec<Layout>> {
    let config: Config = subject.winner.as_ref()?.config.parse().ok()?;
    let kernel = generate(&subject.key.problem, &config, subject.key.isa).ok()?;
    let encodings = kernel.encodings();
    let operands =
        [("A", "m x k", &encodings.a), ("B", "k x n", &encodings.b), ("C", "m x n", &encodings.c)];
    let pictures = operands.into_iter().filter_map(|(name, axes, it)| {
        let typed = it.as_ref()?;
        picture(name, axes, &typed.encoding, typed.element_type)
    });
    Some(pictures.collect())
}

fn picture(
    name: &str,
    axes: &str,
    encoding: &Encoding,
    element_type: ElementType,
) -> Option<Layout> {
    let tile = [0, 1].map(|dim| {
        let place = encoding.inner_dims_pos.iter().position(|&tiled| tiled == dim);
        place.map_or(1, |place| encoding.inner_tiles[place])
    });
    let corner = tile.map(|side| LEAST_SIDE.next_multiple_of(side).max(2 * side));
    let [rows, columns] = [corner, tile.map(|side| 2 * side), tile]
        .into_iter()
        .find(|it| it[0] * it[1] <= MOST_ELEMENTS)?;
    let elements = Vec::from_iter(0..rows * columns);
    let packed = Tiling::new(encoding, &[rows, columns]).ok()?.pack(&elements, 0).ok()?;
    let across = (0..=rows).step_by(tile[0]).map(|row| format!("M0 {row}H{columns}"));
    let down = (0..=columns).step_by(tile[1]).map(|column| format!("M{column} 0V{rows}"));
    let swizzle = if encoding.swizzle.is_some() { "swizzled " } else { "" };
    Some(Layout {
        caption: format!(
            "{name} ({axes}, {element_type}) in {swizzle}tiles of {}x{}. From the dot, the line \
             follows this corner's order in memory.",
            tile[0], tile[1]
        ),
        rows,
        columns,
        borders: across.chain(down).collect(),
        order: packed.iter().map(|at| format!("{},{} ", at % columns, at / columns)).collect(),
    })
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn the_path_runs_down_one_panel_before_the_next() {
        let panels = Encoding {
            inner_dims_pos: vec![1, 0],
            inner_tiles: vec![4, 1],
            outer_dims_perm: vec![1, 0],
            swizzle: None,
        };
        let layout = picture("B", "k x n", &panels, ElementType::F32).unwrap();
        assert!(layout.order.starts_with("0,0 1,0 2,0 3,0 0,1 "));
        assert!(layout.order.contains(" 3,7 4,0 "));
        assert!(layout.caption.contains("tiles of 1x4"));
    }
}
