//! The winners' times side by side, with a column for each set of conditions.

use itertools::Itertools;
use polars::prelude::{DataFrame, PolarsResult};

use super::{
    columns::{NAME, TIME},
    remark::{Remark, Tone},
    section::{Cell, Line, Section, Title},
};
use crate::report::{
    cells::{Row, grouped, rows},
    order::heaviest_first,
};

/// Tuning files have other conditions than kernels, so each kind gets a section if it has several.
pub(crate) fn machines(summary: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
    let summary = heaviest_first(summary)?;
    let kinds = grouped(&rows(&summary), |row| row.text("isa").is_empty());
    Ok(kinds.values().filter_map(|rows| section(rows, most_rows)).collect())
}

fn section(rows: &[Row], most_rows: usize) -> Option<Section> {
    let columns = rows.iter().map(|&row| conditions(row)).unique().sorted().collect_vec();
    let (common, varied): (Vec<_>, Vec<_>) =
        (0..columns.first()?.len()).partition(|&at| columns.iter().map(|it| &it[at]).all_equal());
    let words = |parts: &[String], places: &[usize]| places.iter().map(|&at| &parts[at]).join(", ");
    let title =
        |parts: &Vec<String>| Title { text: words(parts, &varied), meaning: "", is_result: false };
    let section = (columns.len() > 1).then(|| Section {
        heading: match words(&columns[0], &common) {
            common if common.is_empty() => "Side by side".to_owned(),
            common => format!("Side by side: {common}"),
        },
        conditions: String::new(),
        titles: [NAME.title()].into_iter().chain(columns.iter().map(title)).collect(),
        lines: Vec::new(),
        remarks: vec![Remark::new(Tone::Note, "Each figure is the time of one call of a winner.")],
    })?;
    let problems = Vec::from_iter(grouped(rows, |row| row.text("problem")).into_values());
    Some(section.fill(&problems, most_rows, |rows| line(rows, &columns)))
}

/// Each time leads to its own section.
fn line(rows: &[Row], columns: &[Vec<String>]) -> Line {
    let by_conditions = grouped(rows, conditions);
    let time = |row: Row| Cell { link: Some(row.subject()), ..(TIME.cell)(row) };
    let times = columns
        .iter()
        .map(|it| by_conditions.get(it).map_or_else(Cell::default, |rows| time(rows[0])));
    let cells = [Cell::text(rows[0].text("name"))].into_iter().chain(times);
    Line { cells: cells.collect(), problem: rows[0].text("problem").to_owned() }
}

/// In parts, so that a title can leave out what all columns share.
fn conditions(row: Row) -> Vec<String> {
    let [machine, isa, cache] = ["machine", "isa", "cache"].map(|name| row.text(name).to_owned());
    match isa.is_empty() {
        true => vec![machine, "tuning files".to_owned()],
        false => vec![
            machine,
            isa,
            format!("threads {}", row.count("threads")),
            format!("cache {cache}"),
        ],
    }
}
