//! What is known of one axis of a value.

use rten_shape_inference::SymExpr;
use tilewright_kernels::Size;

#[derive(Clone, Debug)]
pub(in super::super) struct Axis {
    /// Its size in every run of the model.
    always: Option<SymExpr>,
    /// Its sizes at the lower and the upper ends of `--dim`.
    pub ends: Option<[u64; 2]>,
}

impl Axis {
    pub(super) fn new(always: Option<SymExpr>, ends: [Option<SymExpr>; 2]) -> Self {
        let [low, high] = ends.map(|it| it.as_ref().and_then(number));
        Self { always, ends: low.zip(high).map(<[u64; 2]>::from) }
    }

    pub fn of_size(size: u64) -> Self {
        Self { always: size.try_into().ok().map(SymExpr::Value), ends: Some([size; 2]) }
    }

    /// The size, if no input can change it.
    pub fn fixed(&self) -> Option<u64> {
        self.always.as_ref().and_then(number)
    }

    pub fn is_one(&self) -> bool {
        self.fixed() == Some(1)
    }

    /// Whether both have one size, at least for the sizes that were given.
    pub fn matches(&self, other: &Self) -> bool {
        self.ends.is_some() && self.ends == other.ends
            || self.always.is_some() && self.always == other.always
    }

    /// The size to tune for, of an axis into which all of these are merged.
    pub fn merged(axes: &[Self]) -> Option<Size> {
        let end = |at: usize| {
            axes.iter().try_fold(1u64, |all, it| Some(all.saturating_mul(it.ends?[at])))
        };
        let (low, high) = (end(0)?, end(1)?);
        let (min, max) = (low.min(high), low.max(high));
        Some(if min == max { Size::Static(max) } else { Size::Dynamic { min, max } })
    }

    /// The axes with ones before them up to a rank, as broadcasting reads them.
    pub fn padded(axes: &[Self], rank: usize) -> Option<Vec<Self>> {
        let ones = vec![Self::of_size(1); rank.checked_sub(axes.len())?];
        Some([&ones, axes].concat())
    }
}

fn number(size: &SymExpr) -> Option<u64> {
    if let SymExpr::Value(size) = *size { size.try_into().ok() } else { None }
}
