//! All that the page shows of one problem's search.

use std::{collections::BTreeSet, io};

use askama::Template;
use indexmap::IndexMap;
use itertools::Itertools;
use polars::prelude::DataFrame;
use serde_json::{Value as Json, json};

use super::{curves, links::clipped, picture::Picture, plot::Plot};
use crate::{
    report::{
        Report, ReportError, Subject,
        cells::{Row, SubjectId, grouped, rows},
        order::heaviest_first,
        tables::{
            failures,
            knobs::{self, Score},
        },
    },
    units,
};

/// The markup of all problems together.
const MOST_BYTES: usize = 2_000_000;

#[derive(Template)]
#[template(path = "detail.html")]
struct Detail<'a> {
    summary: Row<'a>,
    config: Vec<Setting>,
    curves: Vec<Plot>,
    tile_ns: BTreeSet<u32>,
    /// For each `tile_m`, a cell for each of `tile_ns`.
    heat: Vec<(u32, Vec<Option<Score<'a>>>)>,
    /// Each knob with its values.
    knobs: Vec<(&'a str, Vec<Score<'a>>)>,
    doubt: Option<&'static str>,
    layouts: Option<Vec<Picture>>,
}

/// One entry of the winner's config.
struct Setting {
    /// The knob and its value, as they stand in a JSON object.
    json: String,
    /// The stored config leaves it out, since it has its neutral value.
    is_neutral: bool,
}

/// The markup of each problem, those that take the most time first, up to [`MOST_BYTES`].
pub(super) fn render(
    report: &Report,
    summary: &DataFrame,
) -> Result<Vec<(SubjectId, String)>, ReportError> {
    let frames = [report.knobs()?, report.tiles()?, report.progress()?];
    let studies = frames.each_ref().map(|frame| grouped(&rows(frame), Row::subject));
    let summary = heaviest_first(&summary.with_row_index("subject".into(), None)?)?;
    let (mut details, mut bytes) = (Vec::new(), 0);
    for row in rows(&summary) {
        let (id, subject) = (row.subject(), &report.subjects()[row.count("subject") as usize]);
        let study = studies.each_ref().map(|it| it.get(&id).map_or(&[][..], Vec::as_slice));
        let markup = Detail::new(row, subject, study).render().map_err(io::Error::other)?;
        bytes += markup.len();
        if bytes > MOST_BYTES {
            break;
        }
        details.push((id, markup));
    }
    Ok(details)
}

impl<'a> Detail<'a> {
    fn new(summary: Row<'a>, subject: &Subject, [values, tiles, steps]: [&[Row<'a>]; 3]) -> Self {
        let tile_ns = BTreeSet::from_iter(tiles.iter().map(|row| row.count("tile_n")));
        let heat = grouped(tiles, |row| row.count("tile_m")).into_iter().map(|(tile_m, rows)| {
            let cell = |&n: &u32| rows.iter().find(|row| row.count("tile_n") == n).map(Score::of);
            (tile_m, tile_ns.iter().map(cell).collect())
        });
        let winner = subject.winner.as_ref();
        let layouts = winner.and_then(|winner| subject.description.layouts(&winner.config));
        let measure = match summary.number("speedup") {
            Some(_) => "speed-up",
            None => "speed-up over the reference",
        };
        Self {
            summary,
            config: settings(subject).unwrap_or_default(),
            curves: curves::progress(steps, measure),
            heat: heat.collect(),
            tile_ns,
            knobs: knobs::ranked(values),
            doubt: knobs::doubt(values),
            layouts: layouts.map(|layouts| layouts.into_iter().map(Picture::from).collect()),
        }
    }

    fn has_neutral_knobs(&self) -> bool {
        self.config.iter().any(|setting| setting.is_neutral)
    }

    fn failures(&self) -> String {
        failures(self.summary).join(", ")
    }

    fn result(&self) -> String {
        let speedup = self.summary.number("speedup").map(units::factor);
        match (self.summary.number("seconds").map(units::seconds), speedup) {
            (Some(time), Some(speedup)) => format!("{time}, {speedup}"),
            (time, _) => time.unwrap_or("no winner".to_owned()),
        }
    }
}

/// Every knob, since `--config` would give the others their defaults and not their neutral values.
fn settings(subject: &Subject) -> Option<Vec<Setting>> {
    let knobs = subject.winning_knobs()?;
    let stored: IndexMap<String, Json> =
        serde_json::from_str(&subject.winner.as_ref()?.config).ok()?;
    let values = knobs.values.iter().map(|(knob, value)| (&**knob, json!(value).to_string()));
    let setting = |(knob, value)| Setting {
        json: format!("{}:{value}", json!(knob)),
        is_neutral: !stored.contains_key(knob),
    };
    Some(values.chain(knobs.variants.map(|variants| ("variants", variants))).map(setting).collect())
}
