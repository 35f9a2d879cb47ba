//! Places lines, dots and labels between two axes, in the coordinates of `templates/plot.html`.

use std::{f64::consts::TAU, ops::RangeInclusive};

use askama::Template;
use itertools::iproduct;

use super::axis::Axis;

const ACROSS: RangeInclusive<f64> = 48.0..=404.0;
const UP: RangeInclusive<f64> = 200.0..=10.0;

const DOT_RADIUS: f64 = 2.6;
const NUMBER_RADIUS: f64 = 6.0;

/// About half the width of a label's letter, and half its height.
const HALF_LETTER: (f64, f64) = (2.7, 5.0);

/// Values on the two axes.
pub(super) type Point = (f64, f64);

/// Coordinates in the picture.
type Place = (f64, f64);

/// Text along a line.
struct Label {
    text: String,
    /// Of its middle.
    place: Place,
    degrees: f64,
}

/// The number of a dot, which stands beside it.
struct Number {
    place: Place,
    hint: String,
    anchor: Option<String>,
}

/// Lines and dots have a class of the style sheet.
#[derive(Template)]
#[template(path = "plot.html")]
pub(super) struct Plot {
    caption: String,
    x: Axis,
    y: Axis,
    lines: Vec<(&'static str, String)>,
    dots: Vec<(&'static str, Place)>,
    labels: Vec<Label>,
    numbers: Vec<Number>,
    /// Circles that a number must stay out of.
    taken: Vec<(Place, f64)>,
}

impl Plot {
    pub fn new(caption: String, x: Axis, y: Axis) -> Self {
        let (lines, dots, labels, numbers, taken) = Default::default();
        Self { caption, x, y, lines, dots, labels, numbers, taken }
    }

    pub fn line(&mut self, class: &'static str, points: &[Point]) {
        self.draw(class, &Vec::from_iter(points.iter().map(|&point| self.place(point))));
    }

    /// A point whose dot would touch an earlier one shares that.
    pub fn dot(&mut self, class: &'static str, point: Point) {
        if self.dot_near(point).is_none() {
            self.dots.push((class, self.place(point)));
            self.taken.push((self.place(point), DOT_RADIUS));
        }
    }

    fn dot_near(&self, point: Point) -> Option<Place> {
        let (x, y) = self.place(point);
        let mut places = self.dots.iter().map(|&(_, place)| place);
        places.find(|&(a, b)| (x - a).hypot(y - b) <= 2.0 * DOT_RADIUS)
    }

    /// A line from a point to a bar at another height.
    pub fn stem(&mut self, point: Point, height: f64) {
        let (start, (x, y)) = (self.place(point), self.place((point.0, height)));
        self.draw("stem", &[start, (x, y), (x - 3.0, y), (x + 3.0, y)]);
        self.taken.push(((x, y), DOT_RADIUS));
    }

    /// A line with a label along its middle.
    pub fn roof(&mut self, text: String, ends: [Point; 2], is_label_above: bool) {
        let [from, to] = ends.map(|point| self.place(point));
        self.draw("roof", &[from, to]);
        let angle = (to.1 - from.1).atan2(to.0 - from.0);
        let aside = if is_label_above { -TAU / 4.0 } else { TAU / 4.0 };
        let middle = (from.0.midpoint(to.0), from.1.midpoint(to.1));
        let (x, y) = moved(middle, angle + aside, HALF_LETTER.1 + 1.5);
        let half_width = HALF_LETTER.0 * text.len() as f64;
        let place = (x.min(ACROSS.end() - (half_width * angle.cos()).round()), y);
        let along = (-4..=4).map(|step| moved(place, angle, half_width * f64::from(step) / 4.0));
        self.taken.extend(along.map(|place| (place, HALF_LETTER.1)));
        self.labels.push(Label { text, place, degrees: angle.to_degrees().round() });
    }

    /// Puts the next number at the nearest free place, with a line to its dot. It avoids all dots
    /// and labels so far, so those must come first.
    pub fn number(&mut self, point: Point, hint: String, anchor: Option<String>) {
        let own = self.dot_near(point).unwrap_or(self.place(point));
        // Sixteenths of a turn from straight down, since stems and roofs lie above.
        let turns = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7, 8];
        let mut around = iproduct!(2..32, turns).map(|(ring, turn)| {
            moved(own, TAU * f64::from(4 - turn) / 16.0, NUMBER_RADIUS * (f64::from(ring) + 0.3))
        });
        let place = around.find(|&place| self.has_room_at(place)).unwrap_or(own);
        self.draw("leader", &[own, place]);
        self.taken.push((place, NUMBER_RADIUS));
        self.numbers.push(Number { place, hint, anchor });
    }

    fn has_room_at(&self, (x, y): Place) -> bool {
        let is_clear =
            |&((a, b), radius): &(Place, f64)| (x - a).hypot(y - b) > radius + NUMBER_RADIUS + 1.0;
        (ACROSS.start() + NUMBER_RADIUS..=*ACROSS.end()).contains(&x)
            && (*UP.end()..=UP.start() - NUMBER_RADIUS).contains(&y)
            && self.taken.iter().all(is_clear)
    }

    fn draw(&mut self, class: &'static str, places: &[Place]) {
        self.lines.push((class, places.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect()));
    }

    fn place(&self, (x, y): Point) -> Place {
        (self.x.place(x, ACROSS), self.y.place(y, UP))
    }

    fn x_ticks(&self) -> Vec<(f64, f64)> {
        self.x.ticks(ACROSS)
    }

    fn y_ticks(&self) -> Vec<(f64, f64)> {
        self.y.ticks(UP)
    }
}

/// Rounded, to keep the markup short.
fn moved((x, y): Place, angle: f64, distance: f64) -> Place {
    ((x + distance * angle.cos()).round(), (y + distance * angle.sin()).round())
}
