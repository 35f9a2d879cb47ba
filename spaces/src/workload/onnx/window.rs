//! The attributes with which convolutions and pools slide their windows.

use super::proto::Node;

/// Far above any real window, and far below an overflow.
const LIMIT: i64 = 1 << 14;

/// Each list has an entry for each spatial axis.
pub(super) struct Window {
    pub strides: Vec<usize>,
    pub dilations: Vec<usize>,
    pub padding: Padding,
}

pub(super) enum Padding {
    /// Before each axis, and then after each.
    Given(Vec<usize>),
    /// As much as keeps the size, over the stride.
    Same {
        /// Where an odd zero goes.
        is_more_after: bool,
    },
}

impl Window {
    /// `None` if the attributes do not suit so many spatial axes.
    pub fn of(node: &Node, axes: usize) -> Option<Self> {
        let padding = match node.text("auto_pad").unwrap_or_default() {
            "" | "NOTSET" => Padding::Given(sizes(node, "pads", 2 * axes, 0)?),
            "VALID" => Padding::Given(vec![0; 2 * axes]),
            "SAME_UPPER" => Padding::Same { is_more_after: true },
            "SAME_LOWER" => Padding::Same { is_more_after: false },
            _ => return None,
        };
        let [strides, dilations] = ["strides", "dilations"].map(|name| sizes(node, name, axes, 1));
        Some(Self { strides: strides?, dilations: dilations?, padding })
    }
}

/// A list of this length. Its least value is also its default.
pub(super) fn sizes(node: &Node, name: &str, length: usize, least: i64) -> Option<Vec<usize>> {
    let default = vec![least; length];
    let given = node.ints(name).filter(|it| !it.is_empty()).unwrap_or(&default);
    let is_valid = given.len() == length && given.iter().all(|it| (least..=LIMIT).contains(it));
    is_valid.then(|| given.iter().map(|&it| it as usize).collect())
}
