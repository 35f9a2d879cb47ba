//! What a database says about a workload, as polars dataframes and as files made from them.
//!
//! A [`Selection`] chooses what to report on, and a [`Report`] reads it. The trials are reduced
//! as they stream by, so only [`Report::trials`] grows with their number.
//! `docs/reference/report-data.md` lists the columns.
//!
//! ```no_run
//! use tilewright::report::{Report, Selection};
//! use tilewright_results::Database;
//!
//! let database = Database::open("tilewright.db")?;
//! let summary = Report::new(&database, &Selection::default())?.summary()?;
//! println!("{:?}", summary.column("gflops")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baseline;
pub(crate) mod cells;
mod digest;
pub(crate) mod formats;
mod frames;
mod html;
mod identity;
mod knob_map;
mod order;
pub(crate) mod records;
mod selection;
mod subject;
pub(crate) mod tables;
pub(crate) mod trials;

use std::{cell::OnceCell, collections::HashSet, io};

use itertools::Itertools;
/// Re-exported, so that callers can use the frames with the matching version.
pub use polars;
use polars::prelude::{DataFrame, PolarsError};
use tilewright_results::{
    Database, DatabaseError,
    internal::{Recorded, Trial},
};
use tilewright_spaces::workload::{Item, OutsideTime};

pub use self::selection::Selection;
use self::{
    baseline::Baseline,
    digest::Digest,
    formats::{parquet, spreadsheet},
    frames::Studied,
    selection::Selected,
    subject::Subject,
    trials::Trials,
};
use crate::{provider::Knobs, tuning_file::FileProblem};

/// Why a report cannot be made.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ReportError {
    #[error("{0} has results of several machines, threads or cache modes; a baseline fits one")]
    AmbiguousBaseline(String),
    #[error("the baseline's {0:?} fits {1}; name the problem so in the baseline")]
    AmbiguousName(String, String),
    #[error("the baseline has times of no library but Tilewright for these problems")]
    NoRival,
    #[error(
        "{0} can be compared with several machines or instruction sets; name one with --against-machine or --isa"
    )]
    AmbiguousRival(String),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Polars(#[from] PolarsError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Some of the results in a database.
pub struct Report<'a> {
    database: &'a Database,
    selected: Selected,
    baseline: Baseline,
    /// The labels of the problems that only the other side of a comparison has.
    absentees: Vec<String>,
    /// One for each subject, made when first needed.
    digests: OnceCell<Vec<Digest>>,
}

impl<'a> Report<'a> {
    /// Finds the results that the selection admits.
    pub fn new(database: &'a Database, selection: &Selection) -> Result<Self, ReportError> {
        Self::with_files(database, selection, &[])
    }

    /// The same, for a workload that also has these distinct problems of tuning files.
    pub(crate) fn with_files(
        database: &'a Database,
        selection: &Selection,
        problems: &[FileProblem],
    ) -> Result<Self, ReportError> {
        let selected = selection.apply(database, problems)?;
        let (baseline, absentees, digests) = Default::default();
        Ok(Self { database, selected, baseline, absentees, digests })
    }

    /// Sets outside timings beside ours, and returns the names among them that fit no problem.
    pub fn set_baseline(&mut self, times: &[OutsideTime]) -> Result<Vec<String>, ReportError> {
        let unknown;
        (self.baseline, unknown) = Baseline::new(self.subjects(), times)?;
        Ok(unknown)
    }

    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        self.subjects().is_empty()
    }

    /// The chosen problems of the workload that have no results.
    pub fn untuned(&self) -> &[Item] {
        &self.selected.untuned
    }

    /// The labels of the untuned problems, including those of tuning files.
    pub(crate) fn untuned_labels(&self) -> Vec<&str> {
        let products = self.untuned().iter().map(|item| &item.label);
        products.chain(&self.selected.untuned_in_files).map(String::as_str).collect()
    }

    /// Finds the problems that only the other report has, for the page to name too.
    pub(crate) fn find_absentees(&mut self, other: &Report) -> &[String] {
        let ours = HashSet::<_>::from_iter(self.subjects().iter().map(|it| &it.key.problem));
        let absent = other.subjects().iter().filter(|it| !ours.contains(&it.key.problem));
        self.absentees =
            absent.unique_by(|it| &it.key.problem).map(|it| it.label.clone()).collect();
        &self.absentees
    }

    /// A row for each problem and set of conditions: its winner, and what became of its trials.
    pub fn summary(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::summary(&self.studied()?, &self.baseline)?)
    }

    /// A row for each bucket of each range of sizes: the winner's time and speed-up there.
    pub fn buckets(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::buckets(self.subjects())?)
    }

    /// The winners' seconds, with a row for each problem and a column for each set of conditions.
    pub fn machines(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::machines(self.subjects())?)
    }

    /// A row for each value that a knob took for a problem, with the best that it reached.
    pub fn knobs(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::knobs(&self.studied()?)?)
    }

    /// The same for each pair of `tile_m` and `tile_n`.
    pub fn tiles(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::tiles(&self.studied()?)?)
    }

    /// A row for each gain in a problem's search, and one for its last trial.
    pub fn progress(&self) -> Result<DataFrame, ReportError> {
        Ok(frames::progress(&self.studied()?)?)
    }

    /// A row for each problem and set of conditions, beside its counterpart in the other report.
    /// Within one database, no winner is compared with itself.
    pub fn comparison(&self, other: &Report) -> Result<DataFrame, ReportError> {
        frames::comparison((self.database, self.subjects()), (other.database, other.subjects()))
    }

    /// Visits frames with a row for each trial and a column for each knob. They are small, so
    /// that a large database need not fit in memory; `vstack` joins them.
    pub fn trials(
        &self,
        visit: impl FnMut(DataFrame) -> Result<(), ReportError>,
    ) -> Result<(), ReportError> {
        formats::for_each_frame(&Trials::new(self)?, visit)
    }

    /// Writes the trials as one CSV table.
    pub fn write_csv(&self, output: impl io::Write) -> Result<(), ReportError> {
        spreadsheet::write(&Trials::new(self)?, output)
    }

    /// Writes the trials as one Parquet file.
    pub fn write_parquet(&self, output: impl io::Write + Send) -> Result<(), ReportError> {
        parquet::write(&Trials::new(self)?, output)
    }

    /// Writes a page that needs no other file, with a [`Self::comparison`] if one is given.
    pub fn write_html(
        &self,
        comparison: Option<&DataFrame>,
        output: impl io::Write,
    ) -> Result<(), ReportError> {
        html::write(self, comparison, output)
    }

    fn subjects(&self) -> &[Subject] {
        &self.selected.subjects
    }

    /// Visits every trial with its knobs. The digests come with the pass, and spare a second one.
    fn read_trials(
        &self,
        mut visit: impl FnMut(&Subject, &Recorded<Trial>, Option<Knobs>),
    ) -> Result<&[Digest], DatabaseError> {
        let read = self.subjects().iter().map(|subject| {
            Digest::read(self.database, subject, |trial, knobs| visit(subject, trial, knobs))
        });
        let digests = read.collect::<Result<_, _>>()?;
        Ok(self.digests.get_or_init(|| digests))
    }

    fn studied(&self) -> Result<Vec<Studied<'_>>, ReportError> {
        let digests = match self.digests.get() {
            Some(digests) => digests,
            None => self.read_trials(|_, _, _| {})?,
        };
        let pairs = self.subjects().iter().zip(digests);
        Ok(pairs.map(|(subject, digest)| Studied { subject, digest }).collect())
    }
}
