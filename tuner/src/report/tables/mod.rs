//! Frames as tables and sentences for people, the same in a terminal and on a page.

mod remarks;

use polars::prelude::DataFrame;
use strum::VariantArray;
use tilewright_results::internal::Status;

use self::remarks::{
    advice, former_defaults, gain_over_baseline, gain_over_default, gain_over_library,
    remaining_time, two_counts, unraced,
};
use super::cells::{Row, grouped, heaviest_first, rows};
use crate::{speedup::NOT_RACED, units};

/// A table under a heading, and what there is to say about it.
pub(crate) struct Section {
    pub heading: String,
    pub titles: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub remarks: Vec<String>,
}

impl Section {
    pub fn has_figures(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].order.is_some())
    }
}

#[derive(Default)]
pub(crate) struct Cell {
    pub text: String,
    /// What a figure is sorted by.
    pub order: Option<f64>,
}

/// The most values of one knob that its line lists.
const MOST_VALUES: usize = 8;

/// A column: its title, and its cell in a row.
type Field = (&'static str, fn(Row) -> Cell);

const IDENTITY: [Field; 2] =
    [("name", |row| text(row.text("name"))), ("problem", |row| text(row.text("problem")))];

const OVER_LIBRARY: Field =
    ("over library", |row| figure(row.number("library_speedup"), units::factor));

const SUMMARY: [Field; 15] = [
    ("weight", |row| figure(row.number("weight"), |weight| weight.to_string())),
    ("time", |row| figure(row.number("seconds"), units::seconds)),
    ("GFLOP/s", |row| figure(row.number("gflops"), |gflops| format!("{gflops:.1}"))),
    ("of limit", |row| figure(row.number("limit_share"), units::percent)),
    ("limit", |row| text(row.text("bound"))),
    ("speed-up", |row| if row.is_unraced() { text(NOT_RACED) } else { speedup(row) }),
    ("interval", interval),
    ("misaligned", |row| figure(row.number("misaligned_speedup"), units::factor)),
    ("library", |row| text(row.text("library"))),
    OVER_LIBRARY,
    ("baseline", |row| text(row.text("baseline"))),
    ("over it", |row| figure(row.number("baseline_speedup"), units::factor)),
    ("of time", |row| figure(row.number("time_share"), units::percent)),
    ("trials", |row| count(row.count("trials"))),
    ("notes", notes),
];

const BUCKETS: [Field; 5] = [
    ("sizes", sizes),
    ("time", |row| figure(row.number("seconds"), units::seconds)),
    ("speed-up", speedup),
    ("interval", interval),
    OVER_LIBRARY,
];

const PROGRESS: [Field; 5] = [
    ("trials", |row| count(row.count("trials"))),
    ("gain in their second half", |row| figure(row.number("late_gain"), fine_percent)),
    ("of limit", |row| figure(row.number("limit_share"), units::percent)),
    ("outlook", |row| text(row.text("outlook"))),
    ("notes", notes),
];

const COMPARISON: [Field; 7] = [
    ("against", |row| {
        text(format!("{} {}", row.text("other_machine"), row.text("other_isa")).trim())
    }),
    ("time", |row| figure(row.number("seconds"), units::seconds)),
    ("its time", |row| figure(row.number("other_seconds"), units::seconds)),
    ("compared by", |row| text(row.text("basis"))),
    ("change", |row| figure(row.number("change"), |it| format!("{:+.1}%", 100.0 * it))),
    ("noise", |row| figure(row.number("noise"), fine_percent)),
    ("verdict", |row| text(row.text("verdict"))),
];

/// The winners, and what they mean for the workload. A section shows at most so many rows.
pub(crate) fn summary(summary: &DataFrame, most_rows: usize) -> Vec<Section> {
    sections("Winners", summary, &SUMMARY, most_rows, |rows| {
        vec![
            Some(gain_over_default(rows)),
            gain_over_library(rows),
            gain_over_baseline(rows),
            remaining_time(rows),
            two_counts(rows),
            unraced(rows),
            former_defaults(rows),
        ]
    })
}

/// The winners of ranges of sizes, bucket by bucket.
pub(crate) fn buckets(buckets: &DataFrame, most_rows: usize) -> Vec<Section> {
    sections("Ranges of sizes", buckets, &BUCKETS, most_rows, |_| {
        vec![Some("A bucket's time is that at its last size.".to_owned())]
    })
}

/// Whether each search has more to find.
pub(crate) fn progress(summary: &DataFrame, most_rows: usize) -> Vec<Section> {
    sections("Progress", summary, &PROGRESS, most_rows, |rows| vec![Some(advice(rows))])
}

pub(crate) fn comparison(comparison: &DataFrame, most_rows: usize) -> Vec<Section> {
    sections("Comparison", comparison, &COMPARISON, most_rows, |rows| {
        let mut counts = grouped(rows, |row| row.text("verdict"));
        counts.sort_keys();
        let counts = counts.iter().map(|(verdict, rows)| format!("{} {verdict}", rows.len()));
        let ignores_times =
            rows.iter().any(|row| ["ratios", "limits", "same code"].contains(&row.text("basis")));
        let why = "A machine drifts, so only a change that is compared by seconds follows from the two times.";
        vec![Some(Vec::from_iter(counts).join(", ")), ignores_times.then(|| why.to_owned())]
    })
}

/// `None` unless there are several sets of conditions to set side by side.
pub(crate) fn machines(machines: &DataFrame, most_rows: usize) -> Option<Section> {
    let titles = Vec::from_iter(machines.columns().iter().map(|it| it.name().to_string()));
    let conditions = titles.get(IDENTITY.len()..).filter(|titles| titles.len() > 1)?;
    let cells = |row: Row| {
        let times = conditions.iter().map(|title| figure(row.number(title), units::seconds));
        IDENTITY.iter().map(|(_, cell)| cell(row)).chain(times).collect()
    };
    Some(Section {
        heading: "Side by side".to_owned(),
        rows: rows(machines).into_iter().take(most_rows).map(cells).collect(),
        remarks: Vec::from_iter(omission(machines.height(), most_rows)),
        titles,
    })
}

/// A section for each problem, with a row for each knob.
pub(crate) fn knobs(knobs: &DataFrame) -> Vec<Section> {
    let cells = |values: Vec<Row>| {
        let described = values.iter().take(MOST_VALUES).map(|row| {
            let share = units::percent(row.number("share_of_best").unwrap_or_default());
            let mark = |flag, mark| if row.flag(flag) { mark } else { "" };
            format!("{}{} {share}{}", row.text("value"), mark("won", "*"), mark("seldom", "?"))
        });
        let rest =
            (values.len() > MOST_VALUES).then(|| format!("{} more", values.len() - MOST_VALUES));
        let described = described.chain(rest);
        vec![text(values[0].text("knob")), text(&Vec::from_iter(described).join(", "))]
    };
    let section = |rows: Vec<Row>| Section {
        heading: format!("{} on {}", rows[0].text("name"), rows[0].conditions()),
        titles: ["knob", "best of each value, against the best of all"].map(String::from).into(),
        remarks: knob_legend(&rows),
        rows: by_knob(&rows).into_iter().map(cells).collect(),
    };
    grouped(&rows(knobs), Row::subject).into_values().map(section).collect()
}

/// How to read one problem's rows of knobs.
pub(super) fn knob_legend(rows: &[Row]) -> Vec<String> {
    let marks = "* marks the winner's value, and ? one that was tried too seldom to tell.";
    let doubt = "The winner was not raced, so values that were tried late may look too good.";
    let doubt = rows.iter().any(|row| !row.flag("raced")).then_some(doubt);
    [marks].into_iter().chain(doubt).map(String::from).collect()
}

/// Groups one problem's rows by knob, with each knob's best value first. The knobs that matter most
/// come first: those whose worst value, among those tried often enough, is slowest.
pub(super) fn by_knob<'a>(rows: &[Row<'a>]) -> Vec<Vec<Row<'a>>> {
    let share = |row: &Row| row.number("share_of_best").unwrap_or_default();
    let worst = |values: &[Row]| {
        values.iter().filter(|row| !row.flag("seldom")).map(share).fold(1.0, f64::min)
    };
    let mut knobs = Vec::from_iter(grouped(rows, |row| row.text("knob")).into_values());
    knobs.iter_mut().for_each(|values| {
        values.sort_by(|a, b| share(b).total_cmp(&share(a)).then(b.flag("won").cmp(&a.flag("won"))))
    });
    knobs.sort_by(|a, b| worst(a).total_cmp(&worst(b)));
    knobs
}

/// A section for each set of conditions, without the columns that are empty in it.
fn sections(
    topic: &str,
    frame: &DataFrame,
    fields: &[Field],
    most_rows: usize,
    remarks: fn(&[Row]) -> Vec<Option<String>>,
) -> Vec<Section> {
    let section = |(conditions, all): (String, Vec<Row>)| {
        let mut shown = if all.len() > most_rows { heaviest_first(&all) } else { all.clone() };
        shown.truncate(most_rows);
        let is_used = |(_, cell): &&Field| shown.iter().any(|&row| !cell(row).text.is_empty());
        let fields = Vec::from_iter(IDENTITY.iter().chain(fields).filter(is_used));
        let cells = |&row: &Row| fields.iter().map(|(_, cell)| cell(row)).collect();
        let remarks = remarks(&all).into_iter().chain([omission(all.len(), most_rows)]);
        Section {
            heading: format!("{topic} on {conditions}"),
            titles: fields.iter().map(|&&(title, _)| title.to_owned()).collect(),
            rows: shown.iter().map(cells).collect(),
            remarks: remarks.flatten().collect(),
        }
    };
    grouped(&rows(frame), Row::conditions).into_iter().map(section).collect()
}

fn text(text: &str) -> Cell {
    Cell { text: text.to_owned(), order: None }
}

fn figure(value: Option<f64>, show: fn(f64) -> String) -> Cell {
    Cell { text: value.map(show).unwrap_or_default(), order: value }
}

fn count(count: u32) -> Cell {
    figure(Some(count.into()), |count| count.to_string())
}

fn fine_percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn speedup(row: Row) -> Cell {
    figure(row.number("speedup"), units::factor)
}

/// The speed-up's interval, which sorts by its relative width.
fn interval(row: Row) -> Cell {
    let cell = || {
        let (low, high) = row.number("speedup_low").zip(row.number("speedup_high"))?;
        Some(Cell { text: units::factor_interval((low, high))?, order: Some(high / low - 1.0) })
    };
    cell().unwrap_or_default()
}

fn sizes(row: Row) -> Cell {
    row.size("first").zip(row.size("last")).map_or_else(Cell::default, |(first, last)| Cell {
        text: units::sizes(row.text("dimension"), first, last),
        order: Some(last as f64),
    })
}

/// The failures by type, and what has changed since the winner was timed.
fn notes(row: Row) -> Cell {
    let failures = Status::VARIANTS.iter().filter(|&&status| status != Status::Ok);
    let counts = failures.filter_map(|&status| {
        let (name, count) = (<&str>::from(status), row.count(status.into()));
        (count > 0).then(|| format!("{count} {}", name.replace('_', " ")))
    });
    let changes = ["stale", "former_default"].into_iter().filter(|flag| row.flag(flag));
    text(&Vec::from_iter(counts.chain(changes.map(|flag| flag.replace('_', " ")))).join(", "))
}

fn omission(rows: usize, most_rows: usize) -> Option<String> {
    (rows > most_rows).then(|| format!("{most_rows} of {rows} rows are shown."))
}
