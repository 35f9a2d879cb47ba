//! Every point of the space, in the order of its enumeration.

use tilewright_spaces::space::Point;

use super::{Ledger, Outcome, Strategy};

pub(super) struct Exhaustive(pub Ledger);

impl Strategy for Exhaustive {
    fn propose(&mut self) -> Option<Point> {
        self.0.next_untried().map(|point| self.0.claim(point))
    }

    fn observe(&mut self, point: Point, _: Outcome) {
        self.0.record(&point);
    }
}
