//! All that the page shows of one problem's search.

use std::collections::BTreeSet;

use askama::Template;
use indexmap::IndexMap;
use polars::prelude::DataFrame;

use super::{charts, picture::Picture, plot::Plot};
use crate::{
    report::{
        Subject,
        cells::{Row, grouped, rows},
        tables,
    },
    units,
};

type BySubject<'a> = IndexMap<([&'a str; 4], u32), Vec<Row<'a>>>;

/// The rows of the frames of knobs, tiles and progress.
pub(super) struct Studies<'a>([BySubject<'a>; 3]);

#[derive(Template)]
#[template(path = "detail.html")]
pub(super) struct Detail<'a> {
    summary: Row<'a>,
    curves: Vec<Plot>,
    tile_ns: BTreeSet<u32>,
    /// For each `tile_m`, a cell for each of `tile_ns`.
    heat: Vec<(u32, Vec<Option<Score<'a>>>)>,
    /// Each knob with its values.
    knobs: Vec<(&'a str, Vec<Score<'a>>)>,
    knob_legend: Vec<String>,
    layouts: Option<Vec<Picture>>,
}

/// The best that some trials reached.
struct Score<'a> {
    value: &'a str,
    percent: u32,
    trials: u32,
    is_seldom: bool,
    has_won: bool,
}

impl<'a> Score<'a> {
    fn of(row: &Row<'a>) -> Self {
        Self {
            value: row.text("value"),
            percent: (100.0 * row.number("share_of_best").unwrap_or_default()).round() as u32,
            trials: row.count("trials"),
            is_seldom: row.flag("seldom"),
            has_won: row.flag("won"),
        }
    }
}

impl<'a> Studies<'a> {
    pub fn new(frames: &'a [DataFrame; 3]) -> Self {
        Self(frames.each_ref().map(|frame| grouped(&rows(frame), Row::subject)))
    }

    pub fn detail(&self, summary: Row<'a>, subject: &Subject) -> Detail<'a> {
        let of_subject = self.0.each_ref().map(|frame| frame.get(&summary.subject()));
        let [knobs, tiles, steps] = of_subject.map(|rows| rows.map_or(&[][..], Vec::as_slice));
        let tile_ns = BTreeSet::from_iter(tiles.iter().map(|row| row.count("tile_n")));
        let heat = grouped(tiles, |row| row.count("tile_m")).into_iter().map(|(tile_m, rows)| {
            let cell = |&n: &u32| rows.iter().find(|row| row.count("tile_n") == n).map(Score::of);
            (tile_m, tile_ns.iter().map(cell).collect())
        });
        let scores =
            |rows: Vec<Row<'a>>| (rows[0].text("knob"), rows.iter().map(Score::of).collect());
        let winner = subject.winner.as_ref();
        let layouts = winner.and_then(|winner| subject.description.layouts(&winner.config));
        let measure = match summary.number("speedup") {
            Some(_) => "speed-up",
            None => "speed-up over the reference",
        };
        Detail {
            summary,
            curves: charts::progress(steps, measure),
            heat: heat.collect(),
            tile_ns,
            knobs: tables::by_knob(knobs).into_iter().map(scores).collect(),
            knob_legend: tables::knob_legend(knobs),
            layouts: layouts.map(|layouts| layouts.into_iter().map(Picture::from).collect()),
        }
    }
}

impl Detail<'_> {
    fn time(&self) -> String {
        self.summary.number("seconds").map_or("no winner".to_owned(), units::seconds)
    }
}
