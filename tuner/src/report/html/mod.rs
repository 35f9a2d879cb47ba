//! The report as one page: the conclusions, then the tables that they rest on, then each problem.
//!
//! The markup is in `templates/`, which escapes all text. The page needs no other file, and all but
//! sorting works without scripts.

mod axis;
mod curves;
mod detail;
mod links;
mod picture;
mod plot;
mod roofline;

use std::io::{self, Write};

use askama::Template;
use indexmap::IndexMap;
use itertools::Itertools;
use polars::prelude::DataFrame;
use tilewright_results::internal::listed;

use self::{
    links::{Links, clipped},
    roofline::Rooflines,
};
use super::{
    Report, ReportError,
    cells::{SubjectId, rows},
    order::by_conditions,
    tables::{self, Remark, Section, Title, Tone},
};

/// The rows that all tables of one kind share. With the bound on the details, it keeps a page to
/// about 5 MB.
const MOST_ROWS: usize = 1000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    /// The names of the workload's problems that have no results.
    untuned: Option<String>,
    /// Those that only the other side of the comparison has.
    absentees: Option<String>,
    chapters: Vec<Chapter>,
    rooflines: Vec<Rooflines<'a>>,
    /// Markup, from a template.
    details: Vec<(SubjectId, String)>,
    links: &'a Links,
    problems: usize,
}

/// The tables of one kind.
struct Chapter {
    id: &'static str,
    title: &'static str,
    sections: Vec<Section>,
}

/// A remark that the page opens with, and the table that it rests on.
struct Finding<'a> {
    remark: &'a Remark,
    chapter: &'a Chapter,
    section: usize,
}

pub(super) fn write(
    report: &Report,
    comparison: Option<&DataFrame>,
    mut output: impl Write,
) -> Result<(), ReportError> {
    let summary = report.summary()?;
    let parts = by_conditions(&summary)?;
    let most_rows = MOST_ROWS.div_ceil(parts.len().max(1));
    let details = detail::render(report, &summary)?;
    let links = &Links(details.iter().map(|&(subject, _)| subject).collect());
    let page = Page {
        untuned: names(report.untuned_labels()),
        absentees: names(report.absentees.iter().map(String::as_str)),
        chapters: chapters(report, &summary, comparison, most_rows)?,
        rooflines: Vec::from_iter(
            parts.iter().filter_map(|part| Rooflines::new(&rows(part), most_rows, links)),
        ),
        details,
        links,
        problems: summary.height(),
    };
    Ok(output.write_all(page.render().map_err(io::Error::other)?.as_bytes())?)
}

fn names<'a>(labels: impl IntoIterator<Item = &'a str>) -> Option<String> {
    listed(&labels.into_iter().map(clipped).collect_vec())
}

fn chapters(
    report: &Report,
    summary: &DataFrame,
    comparison: Option<&DataFrame>,
    most_rows: usize,
) -> Result<Vec<Chapter>, ReportError> {
    let comparison = comparison.map(|it| tables::comparison(it, most_rows)).transpose()?;
    let chapters = [
        ("winners", "Winners", tables::summary(summary, most_rows)?),
        ("ranges", "Ranges of sizes", tables::buckets(&report.buckets()?, most_rows)?),
        ("machines", "Side by side", tables::machines(summary, most_rows)?),
        ("comparison", "Comparison", comparison.unwrap_or_default()),
        ("progress", "Progress", tables::progress(summary, most_rows)?),
    ];
    let chapters =
        chapters.into_iter().map(|(id, title, sections)| Chapter { id, title, sections });
    Ok(chapters.filter(|chapter| !chapter.sections.is_empty()).collect())
}

impl Page<'_> {
    /// By conditions. Alarms come first, and so do the conditions that have one.
    fn findings(&self) -> IndexMap<&str, Vec<Finding<'_>>> {
        let all = self.chapters.iter().flat_map(|chapter| {
            chapter.sections.iter().enumerate().flat_map(move |(section, it)| {
                it.remarks.iter().map(move |remark| Finding { remark, chapter, section })
            })
        });
        let mut findings = IndexMap::<_, Vec<_>>::new();
        for it in all.filter(|it| it.remark.tone != Tone::Note).sorted_by_key(|it| it.remark.tone) {
            findings.entry(&*it.chapter.sections[it.section].conditions).or_default().push(it);
        }
        findings
    }
}

/// About how many ems a table needs for its columns, with its titles and longer texts wrapped. It
/// allows for a wide font, and for each title's arrow.
fn table_width(section: &Section) -> usize {
    let letters = section.titles.iter().enumerate().skip(1).map(|(column, title)| {
        let cells = section.lines.iter().map(|line| &line.cells[column]).map(|cell| {
            let letters = cell.text.chars().count();
            if cell.order.is_some() || title.is_result { letters } else { letters.min(10) }
        });
        cells.chain(title.text.split(' ').map(|word| word.len() + 2)).max().unwrap_or(0)
    });
    // The names, and then each column with its padding.
    (11.0 + letters.map(|letters| 0.58 * letters as f64 + 0.8).sum::<f64>()).ceil() as usize
}

impl Chapter {
    /// The columns of any of its tables that need a word.
    fn glossary(&self) -> Vec<&Title> {
        let titles = self.sections.iter().flat_map(|section| &section.titles);
        titles.filter(|title| !title.meaning.is_empty()).unique_by(|title| &title.text).collect()
    }
}
