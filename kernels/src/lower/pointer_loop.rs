//! Loops that advance views.
//!
//! Each view's base becomes an induction variable, so the body finds its addresses without a
//! multiplication. This is strength reduction, done as the loop is built.

use super::view::View;
use crate::ir::{Builder, Int};

/// Runs `trips` times, and moves each view `step` positions along `dim` after each trip.
pub(super) struct PointerLoop {
    pub label: &'static str,
    pub dim: usize,
    pub step: u32,
    pub trips: Int,
}

impl PointerLoop {
    /// Over the panels of this width that cover so many columns.
    pub fn over_panels(b: &mut Builder, columns: Int, width: u32) -> Self {
        Self { label: "panels", dim: 0, step: width, trips: b.div_ceil(columns, width) }
    }

    /// Over `total` values of K, which is the second dimension. `step` divides `total`.
    pub fn along_k(label: &'static str, total: u32, step: u32) -> Self {
        Self { label, dim: 1, step, trips: (total / step).into() }
    }

    pub fn emit(
        &self,
        b: &mut Builder,
        views: &[View],
        mut body: impl FnMut(&mut Builder, &[View]),
    ) {
        let pointer = |view: &View| (view.base, view.dims[self.dim].offset(b, self.step.into()));
        let pointers: Vec<_> = views.iter().map(pointer).collect();
        b.repeat(self.label, self.trips, &pointers, |b, bases| {
            let moved = views.iter().zip(bases).map(|(&view, &base)| View { base, ..view });
            body(b, &moved.collect::<Vec<_>>());
        });
    }

    /// The views as the last trip leaves them.
    pub fn after(&self, b: &mut Builder, views: &[View]) -> Vec<View> {
        views.iter().map(|view| view.moved(b, self.dim, self.trips * self.step)).collect()
    }
}
