//! The files that a report writes.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf, absolute},
};

use clap::Args;
use polars::prelude::DataFrame;

use crate::{
    cli::{Failure, options::would_overwrite},
    report::{Report, ReportError},
};

#[derive(Args)]
pub struct Files {
    /// Write a page with all tables and plots, which needs no other file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Write a row for each trial, with a column for each knob
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// The same, as Parquet
    #[arg(long, value_name = "FILE")]
    parquet: Option<PathBuf>,
}

impl Files {
    pub fn is_empty(&self) -> bool {
        self.paths().is_empty()
    }

    fn paths(&self) -> Vec<&Path> {
        [&self.html, &self.csv, &self.parquet].into_iter().filter_map(Option::as_deref).collect()
    }

    /// Refuses to write over one of the inputs, or twice to one file.
    pub fn check<'a>(&'a self, inputs: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
        let mut taken = Vec::from_iter(inputs.filter(|input| input.is_file()));
        for path in self.paths() {
            if path == Path::new("-") {
                return Err(Failure::bad_input(
                    "the tables go to standard output, so name a file, not -",
                ));
            }
            let is_same = |&other: &&Path| {
                absolute(other).ok() == absolute(path).ok() || would_overwrite(path, other)
            };
            if taken.iter().any(is_same) {
                let cause = "the report would overwrite a file that it reads or writes";
                return Err(Failure::bad_input(format_args!("{}: {cause}", path.display())));
            }
            taken.push(path);
        }
        Ok(())
    }

    pub fn write(&self, report: &Report, comparison: Option<&DataFrame>) -> Result<(), Failure> {
        save(self.html.as_deref(), |file| report.write_html(comparison, file))?;
        save(self.csv.as_deref(), |file| report.write_csv(file))?;
        save(self.parquet.as_deref(), |file| report.write_parquet(file))
    }
}

fn save(
    path: Option<&Path>,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<(), ReportError>,
) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let about = |cause| format!("{}: {cause}", path.display());
    let file = File::create(path).map_err(|error| Failure::bad_input(about(error)))?;
    let mut file = BufWriter::with_capacity(1 << 18, file);
    write(&mut file).and_then(|()| Ok(file.flush()?)).map_err(|error| match error {
        ReportError::Io(error) => Failure::failed(about(error)),
        other => other.into(),
    })
}
