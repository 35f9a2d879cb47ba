//! A or B on its way to the microkernel, with what a quantised one carries beside its elements.
//!
//! All of its views are by M or N and then K, so they move together.

use super::view::View;
use crate::ir::{Builder, Int};

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub view: View,
    /// The scales of grouped weights, or of a rounded A.
    pub scales: Option<View>,
    /// The zero points of grouped weights, or the sums by which the other side's zero point is
    /// multiplied: those of the spans of a rounded A, or of the columns of B beside an offset A.
    pub corrections: Option<View>,
}

impl From<View> for Input {
    fn from(view: View) -> Self {
        Self { view, scales: None, corrections: None }
    }
}

impl Input {
    /// Changes each view, in the order of [`Self::views`].
    pub fn map(self, mut change: impl FnMut(View) -> View) -> Self {
        let view = change(self.view);
        Self {
            view,
            scales: self.scales.map(&mut change),
            corrections: self.corrections.map(change),
        }
    }

    pub fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        self.map(|view| view.moved(b, dim, distance))
    }

    /// The views of several inputs, for a loop to advance.
    pub fn views(inputs: &[Self]) -> Vec<View> {
        let each = inputs.iter().flat_map(|it| [Some(it.view), it.scales, it.corrections]);
        each.flatten().collect()
    }

    /// The inputs with the first of these views in place of their own.
    pub fn with_views<const N: usize>(inputs: [Self; N], views: &[View]) -> [Self; N] {
        let mut views = views.iter().copied();
        inputs.map(|input| input.map(|own| views.next().unwrap_or(own)))
    }
}
