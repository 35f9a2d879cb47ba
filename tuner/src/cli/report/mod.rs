//! `tilewright report`: prints tables of a database's results, and writes them as HTML, CSV,
//! Parquet or JSON Lines. It only reads the database, and refuses to overwrite any of its inputs.

mod against;
mod files;
mod filters;

use std::path::PathBuf;

use clap::Args;
use polars::prelude::DataFrame;
use tilewright_spaces::workload::OutsideTime;

use self::{against::Against, files::Files, filters::Filters};
use super::{Failure, inputs::WorkloadOptions, options::DatabaseOptions, output};
use crate::report::{
    Report, ReportError,
    tables::{self, Line, Section},
};

/// Unlike the HTML page, the terminal gets every row.
const ALL_ROWS: usize = usize::MAX;

/// Summarises the results in the database, for a workload or for every problem
#[derive(Args)]
#[command(mut_arg("workload", |sources| sources.required(false)), after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Also show the best that each value of each knob reached
    #[arg(long)]
    knobs: bool,

    /// Also show whether more tuning is likely to help
    #[arg(long)]
    progress: bool,

    /// Other libraries' times to compare with, in columns name, library, and seconds, ms, us or ns
    #[arg(long, value_name = "CSV")]
    baseline: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Files and JSON")]
    files: Files,

    #[command(flatten, next_help_heading = "Filters, which may be repeated")]
    filters: Filters,

    #[command(flatten, next_help_heading = "Comparison")]
    against: Against,
}

const EXAMPLES: &str = "\
Examples:
  tilewright report bert-base --html report.html
  tilewright report --problem ffn --knobs
  tilewright report --table summary --csv summary.csv
  tilewright report --against last-week.db --fail-slower 5";

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        self.check_options()?;
        let inputs = self.workload.read()?.in_tuned_form(&self.database)?;
        let (problems, selection) =
            (inputs.distinct_problems(), self.filters.selection(inputs.products));
        let has_workload = selection.workload.is_some() || !problems.is_empty();
        let baseline = self
            .baseline
            .as_deref()
            .map(|path| OutsideTime::read(path, output::warn))
            .transpose()?;
        let path = self.database.path();
        let inputs = [Some(&*path), self.baseline.as_deref(), self.against.database()];
        self.files.check(self.workload.paths().chain(inputs.into_iter().flatten()))?;
        let Some(database) = self.database.open()? else {
            return self.report_nothing(&format!("{} here", self.database.absence()));
        };
        self.filters.check_runs(&database)?;
        let mut report = Report::with_files(&database, &selection, &problems)?;
        if report.is_empty() {
            self.filters.suggest_names(&database)?;
            let scope = match (self.filters.is_empty(), has_workload) {
                (false, _) => " that the filters admit (`tilewright list` shows what it has)",
                (true, true) => " for this workload",
                (true, false) => "",
            };
            return self.report_nothing(&format!("{} has no results{scope}", path.display()));
        }
        let unknown = report.set_baseline(&baseline.unwrap_or_default())?;
        output::warn_of("no problem of this report fits the baseline's", &unknown);
        let untuned = report.untuned_labels();
        let scope = if self.filters.is_empty() { "" } else { " that the filters admit" };
        output::warn_of(&format!("there are no results{scope} for"), &untuned);
        let comparison = self.against.compare(&mut report, &database, &selection, has_workload)?;
        self.files.write(&report, comparison.as_ref())?;
        if !self.files.json {
            print(self.sections(&report, comparison.as_ref())?)?;
        }
        comparison.map_or(Ok(()), |comparison| self.against.judge(&comparison))
    }

    fn check_options(&self) -> Result<(), Failure> {
        if self.files.json && (self.knobs || self.progress) {
            let name = if self.knobs { "knobs" } else { "progress" };
            let cure = format_args!("--json prints one table; use --table {name}, not --{name}");
            return Err(Failure::bad_input(cure));
        }
        self.files.check_table(self.against.is_wanted())
    }

    fn sections(
        &self,
        report: &Report,
        comparison: Option<&DataFrame>,
    ) -> Result<Vec<Section>, ReportError> {
        let summary = report.summary()?;
        let mut sections = tables::summary(&summary, ALL_ROWS)?;
        sections.extend(tables::buckets(&report.buckets()?, ALL_ROWS)?);
        sections.extend(tables::machines(&summary, ALL_ROWS)?);
        if self.knobs {
            let knobs = tables::knobs(&report.knobs()?);
            if knobs.is_empty() {
                output::warn("no knob took two values in trials that can be compared");
            }
            sections.extend(knobs);
        }
        if self.progress {
            sections.extend(tables::progress(&summary, ALL_ROWS)?);
        }
        if let Some(comparison) = comparison {
            sections.extend(tables::comparison(comparison, ALL_ROWS)?);
        }
        Ok(sections)
    }

    /// Having nothing to say is no failure, unless a file or a verdict was asked for.
    fn report_nothing(&self, reason: &str) -> Result<(), Failure> {
        let message = format!("nothing to report: {reason}; `tilewright tune` measures kernels");
        if !self.files.is_empty() || self.against.is_wanted() {
            Err(Failure::failed(message))
        } else if self.files.json {
            output::warn(message);
            Ok(())
        } else {
            output::line(output::printable(&message))
        }
    }
}

/// A problem's text ends its row, so that a narrow terminal keeps a name and its result together.
fn print(sections: Vec<Section>) -> Result<(), Failure> {
    for (index, section) in sections.into_iter().enumerate() {
        let figures = Vec::from_iter((0..section.titles.len()).map(|at| section.has_figures(at)));
        let Section { heading, titles, lines, remarks, .. } = section;
        let gap = if index == 0 { "" } else { "\n" };
        output::line(format_args!("{gap}{}\n", output::printable(&heading)))?;
        let has_problems = lines.iter().any(|line| !line.problem.is_empty());
        let titles = Vec::from_iter(titles.iter().map(|title| output::printable(&title.text)));
        let titles = titles.iter().map(String::as_str).chain(has_problems.then_some("problem"));
        let texts = |Line { cells, problem }| {
            cells.into_iter().map(|cell| cell.text).chain(has_problems.then_some(problem)).collect()
        };
        let rows = Vec::from_iter(lines.into_iter().map(texts));
        output::aligned_table(&Vec::from_iter(titles), &rows, |at| figures.get(at) == Some(&true))?;
        if !remarks.is_empty() {
            output::line("")?;
        }
        remarks.iter().try_for_each(|it| output::line(output::printable(&it.to_string())))?;
    }
    Ok(())
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Database(error) => error.into(),
            ReportError::AmbiguousBaseline(_) => {
                Self::bad_input(format_args!("{error}; use --machine, --isa, --threads or --cache"))
            }
            ReportError::AmbiguousName(..) | ReportError::NoRival => Self::bad_input(error),
            ReportError::AmbiguousRival(_) => {
                Self::bad_input(format_args!("{error} with --against-machine or --isa"))
            }
            other => Self::failed(other),
        }
    }
}
