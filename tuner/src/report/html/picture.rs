//! Pictures of packed layouts: a corner of the matrix, its tiles, and the order in memory.

use crate::provider::Layout;

/// A corner of a packed matrix. Coordinates are in elements.
pub(super) struct Picture {
    pub caption: String,
    pub rows: usize,
    pub columns: usize,
    /// The borders of the tiles, as an SVG path.
    pub borders: String,
    /// The elements in the order of their addresses, as SVG points.
    pub order: String,
}

impl From<Layout> for Picture {
    fn from(Layout { caption, shape: [rows, columns], tile, order }: Layout) -> Self {
        let across = (0..=rows).step_by(tile[0]).map(|row| format!("M0 {row}H{columns}"));
        let down = (0..=columns).step_by(tile[1]).map(|column| format!("M{column} 0V{rows}"));
        Self {
            caption: caption + ". From the dot, the line follows this corner's order in memory.",
            rows,
            columns,
            borders: across.chain(down).collect(),
            order: order.iter().map(|at| format!("{},{} ", at % columns, at / columns)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_give_the_column_first() {
        let (caption, order) = (String::new(), vec![0, 3, 1, 4, 2, 5]);
        let picture = Picture::from(Layout { caption, shape: [2, 3], tile: [2, 1], order });
        assert_eq!(picture.order, "0,0 0,1 1,0 1,1 2,0 2,1 ");
        assert_eq!(picture.borders, "M0 0H3M0 2H3M0 0V2M1 0V2M2 0V2M3 0V2");
    }
}
