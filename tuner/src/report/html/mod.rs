//! The report as one page. The markup is in `templates/`, which escapes all text.

mod charts;
mod detail;
mod picture;
mod plot;

use std::io::{self, Write};

use askama::Template;
use polars::prelude::DataFrame;

use self::{detail::Studies, plot::Plot};
use super::{
    Report, ReportError,
    cells::{Row, grouped, heaviest_first, rows},
    tables::{self, Section},
};

/// The rows that all tables of one kind share. With [`DETAIL_BYTES`], it keeps a page under 5 MB.
const MOST_ROWS: usize = 1000;

const DETAIL_BYTES: usize = 2_500_000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    /// Each with its roofline.
    summaries: Vec<(Section, Option<Plot>)>,
    buckets: Vec<Section>,
    machines: Option<Section>,
    comparisons: Vec<Section>,
    progress: Vec<Section>,
    /// Markup, from a template.
    details: Vec<String>,
    problems: usize,
}

pub(super) fn write(
    report: &Report,
    comparison: Option<&DataFrame>,
    mut output: impl Write,
) -> Result<(), ReportError> {
    let summary = report.summary()?;
    let groups = grouped(&rows(&summary), Row::conditions);
    let most_rows = MOST_ROWS.div_ceil(groups.len().max(1));
    let rooflines = groups.values().map(|rows| {
        charts::roofline(&Vec::from_iter(heaviest_first(rows).into_iter().take(most_rows)))
    });
    let page = Page {
        summaries: tables::summary(&summary, most_rows).into_iter().zip(rooflines).collect(),
        buckets: tables::buckets(&report.buckets()?, most_rows),
        machines: tables::machines(&report.machines()?, most_rows),
        comparisons: comparison.map_or(Vec::new(), |it| tables::comparison(it, most_rows)),
        progress: tables::progress(&summary, most_rows),
        details: details(report, &summary)?,
        problems: summary.height(),
    };
    Ok(output.write_all(page.render().map_err(io::Error::other)?.as_bytes())?)
}

/// Renders the details of each problem, the most time-consuming first, up to [`DETAIL_BYTES`].
fn details(report: &Report, summary: &DataFrame) -> Result<Vec<String>, ReportError> {
    let frames = [report.knobs()?, report.tiles()?, report.progress()?];
    let (studies, mut details, mut bytes) = (Studies::new(&frames), Vec::new(), 0);
    for row in heaviest_first(&rows(summary)) {
        let detail = studies.detail(row, &report.subjects()[row.position()]);
        let markup = detail.render().map_err(io::Error::other)?;
        bytes += markup.len();
        if bytes > DETAIL_BYTES {
            break;
        }
        details.push(markup);
    }
    Ok(details)
}
