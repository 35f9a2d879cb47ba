//! Random points, each at most once.

use tilewright_spaces::space::Point;

use super::{Ledger, Outcome, Strategy};

pub(super) struct Random(pub Ledger);

impl Strategy for Random {
    fn propose(&mut self) -> Option<Point> {
        self.0.random_untried().map(|point| self.0.claim(point))
    }

    fn observe(&mut self, point: Point, _: Outcome) {
        self.0.record(&point);
    }
}
