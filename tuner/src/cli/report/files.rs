//! What a report writes for other programs: a page, and one table as CSV, Parquet or JSON Lines.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf, absolute},
};

use clap::{Args, ValueEnum};
use polars::prelude::DataFrame;

use crate::{
    cli::{Failure, output, overwrite::check_output},
    report::{
        Report, ReportError,
        formats::{json, parquet, spreadsheet},
        records::Records,
        trials::Trials,
    },
};

const BUFFER_BYTES: usize = 1 << 18;

#[derive(Args)]
pub struct Files {
    /// Write a page with all tables and plots, which needs no other file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// What --csv, --parquet and --json hold [default: trials]
    #[arg(long, value_name = "NAME")]
    table: Option<Table>,

    /// Write the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write the table as Parquet
    #[arg(long, value_name = "FILE")]
    parquet: Option<PathBuf>,

    /// Print the table as JSON Lines, in place of the tables for people
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Table {
    /// A row for each trial, with a column for each knob
    #[default]
    Trials,
    /// A row for each problem, with its winner
    Summary,
    /// A row for each value of each knob, with the best that it reached
    Knobs,
    /// A row for each gain of a search
    Progress,
    /// A row for each problem, beside the other side of --against
    Comparison,
}

impl Files {
    pub fn is_empty(&self) -> bool {
        self.paths().is_empty()
    }

    fn paths(&self) -> Vec<&Path> {
        [&self.html, &self.csv, &self.parquet].into_iter().filter_map(Option::as_deref).collect()
    }

    fn wants_table(&self) -> bool {
        self.csv.is_some() || self.parquet.is_some() || self.json
    }

    /// Refuses a `--table` that has nowhere to go, or nothing to hold.
    pub fn check_table(&self, compares: bool) -> Result<(), Failure> {
        match self.table {
            Some(_) if !self.wants_table() => Err(Failure::bad_input(
                "--table chooses what --csv, --parquet and --json hold; add one of them",
            )),
            Some(Table::Comparison) if !compares => Err(Failure::bad_input(
                "--table comparison needs --against, --against-machine or --against-run",
            )),
            _ => Ok(()),
        }
    }

    /// Refuses to write over one of the inputs, or twice to one file.
    pub fn check<'a>(&'a self, inputs: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
        let mut taken = Vec::from_iter(inputs.filter(|input| input.is_file()));
        for path in self.paths() {
            if path == Path::new("-") {
                return Err(Failure::bad_input(
                    "name a file, not -; only --json prints its table to standard output",
                ));
            }
            let cause = "the report would overwrite a file that it reads or writes";
            // Two outputs may name one file that does not exist yet.
            if taken.iter().any(|other| absolute(other).ok() == absolute(path).ok()) {
                return Err(Failure::bad_file(path, cause));
            }
            check_output(path, &taken, cause)?;
            taken.push(path);
        }
        Ok(())
    }

    /// The table comes first, since the page then needs no pass of its own over the trials.
    pub fn write(&self, report: &Report, comparison: Option<&DataFrame>) -> Result<(), Failure> {
        if self.wants_table() {
            let table = &*self.table.unwrap_or_default().of(report, comparison)?;
            save(self.csv.as_deref(), |file| spreadsheet::write(table, file))?;
            save(self.parquet.as_deref(), |file| parquet::write(table, file))?;
            self.json.then(|| print(table)).transpose()?;
        }
        save(self.html.as_deref(), |file| report.write_html(comparison, file))
    }
}

impl Table {
    fn of<'a>(
        self,
        report: &'a Report,
        comparison: Option<&DataFrame>,
    ) -> Result<Box<dyn Records + 'a>, ReportError> {
        Ok(match self {
            Self::Trials => Box::new(Trials::new(report)?),
            Self::Summary => Box::new(report.summary()?),
            Self::Knobs => Box::new(report.knobs()?),
            Self::Progress => Box::new(report.progress()?),
            Self::Comparison => Box::new(comparison.cloned().unwrap_or_default()),
        })
    }
}

fn print(table: &dyn Records) -> Result<(), Failure> {
    match json::write(table, BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock())) {
        Err(ReportError::Io(error)) => output::unless_closed(error),
        outcome => Ok(outcome?),
    }
}

fn save(
    path: Option<&Path>,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<(), ReportError>,
) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let file = File::create(path).map_err(|error| Failure::bad_file(path, error))?;
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
    write(&mut file).and_then(|()| Ok(file.flush()?)).map_err(|error| match error {
        ReportError::Io(error) => Failure::unwritten(path, error),
        other => other.into(),
    })
}
