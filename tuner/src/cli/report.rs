//! `tilewright report`

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use clap::Args;
use polars::prelude::{ChunkAgg, DataFrame, PolarsResult};
use strum::VariantArray;
use tilewright_results::Status;

use super::{
    Failure,
    options::{DatabaseOptions, WorkloadOptions},
    output,
};
use crate::report::{Report, ReportError};

/// Times taken under other conditions go in another table.
const CONDITIONS: [&str; 4] = ["machine", "isa", "threads", "cache"];

const TITLES: [&str; 10] = [
    "name", "problem", "weight", "time", "spread", "GFLOP/s", "speed-up", "of peak", "trials",
    "notes",
];

/// Summarises the results in the database, for a workload or for every problem
#[derive(Args)]
#[command(
    mut_arg("sources", |sources| sources.required(false)),
    after_help = "Examples:\n  tilewright report bert-base\n  tilewright report --csv trials.csv"
)]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Also write every trial to this file, with a column for each knob
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let workload = self.workload.read()?;
        let path = self.database.path();
        let Some(database) = self.database.open()? else {
            return self.report_nothing(&format!("there is no {} here", path.display()));
        };
        let report = match workload.items() {
            [] => Report::of_all(&database)?,
            _ => Report::of_workload(&database, &workload)?,
        };
        if report.is_empty() {
            let scope = if report.untuned().is_empty() { "" } else { " for this workload" };
            return self.report_nothing(&format!("{} has no results{scope}", path.display()));
        }
        let summary = report.summary()?;
        if let Some(csv) = &self.csv {
            self.write_csv(&report, csv)?;
        }
        for item in report.untuned() {
            output::warn(format_args!("{} was never tuned, and is left out", item.label));
        }
        print(&summary)
    }

    /// Having nothing to say is no failure, unless a file was asked for.
    fn report_nothing(&self, reason: &str) -> Result<(), Failure> {
        let message = format!("nothing to report: {reason}; `tilewright tune` measures kernels");
        match self.csv {
            Some(_) => Err(Failure::failed(message)),
            None => output::line(output::printable(&message)),
        }
    }

    fn write_csv(&self, report: &Report, path: &Path) -> Result<(), Failure> {
        let about = |cause: &dyn ToString| format!("{}: {}", path.display(), cause.to_string());
        let database = self.database.path();
        let is_overwritten = |input| same_file::is_same_file(input, path).unwrap_or(false);
        if path.is_file() && self.workload.paths().chain([&*database]).any(is_overwritten) {
            return Err(Failure::bad_input(about(&"--csv would overwrite this input")));
        }
        let file = File::create(path).map_err(|error| Failure::bad_input(about(&error)))?;
        report.write_csv(file).map_err(|error| match error {
            ReportError::Csv(_) | ReportError::Io(_) => Failure::failed(about(&error)),
            other => other.into(),
        })
    }
}

fn print(summary: &DataFrame) -> Result<(), Failure> {
    for (index, section) in sections(summary).map_err(Failure::failed)?.into_iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        output::line(format_args!("{gap}{}\n", section.heading))?;
        output::table(&TITLES, section.rows)?;
        output::line(format_args!("\n{}", section.total))?;
    }
    Ok(())
}

struct Section {
    heading: String,
    rows: Vec<Vec<String>>,
    total: String,
}

fn sections(summary: &DataFrame) -> PolarsResult<Vec<Section>> {
    let groups = summary.group_by_stable(CONDITIONS)?.groups()?;
    let members = groups.column("groups")?.list()?.series_iter().flatten();
    members.map(|members| section(&summary.take(members.idx()?)?)).collect()
}

fn section(frame: &DataFrame) -> PolarsResult<Section> {
    let [machine, isa, threads, cache] = CONDITIONS.map(|name| text(frame, name, 0));
    Ok(Section {
        heading: format!("{} with {}, threads {}, cache {}", machine?, isa?, threads?, cache?),
        rows: (0..frame.height()).map(|at| row(frame, at)).collect::<PolarsResult<_>>()?,
        total: total(frame)?,
    })
}

fn row(frame: &DataFrame, at: usize) -> PolarsResult<Vec<String>> {
    let number = |name| PolarsResult::Ok(frame.column(name)?.f64()?.get(at));
    let show = |value: Option<f64>, format: fn(f64) -> String| value.map_or("-".into(), format);
    let width = number("seconds_high")?.zip(number("seconds_low")?).map(|(high, low)| high - low);
    let spread = width.zip(number("seconds")?).map(|(width, seconds)| width / seconds);
    Ok(vec![
        text(frame, "name", at)?,
        text(frame, "problem", at)?,
        show(number("weight")?, |weight| weight.to_string()),
        show(number("seconds")?, output::seconds),
        show(spread, |share| format!("{:.1}%", 100.0 * share)),
        show(number("gflops")?, |gflops| format!("{gflops:.1}")),
        show(number("speedup")?, |factor| format!("{factor:.2}x")),
        show(number("peak_share")?, |share| format!("{:.0}%", 100.0 * share)),
        text(frame, "trials", at)?,
        notes(frame, at)?,
    ])
}

/// The failures by type, and whether the winner is stale.
fn notes(frame: &DataFrame, at: usize) -> PolarsResult<String> {
    let mut notes = Vec::new();
    for status in Status::VARIANTS.iter().filter(|&&status| status != Status::Ok) {
        if let Some(count @ 1..) = frame.column(status.into())?.u32()?.get(at) {
            notes.push(format!("{count} {}", status.to_string().replace('_', " ")));
        }
    }
    if frame.column("stale")?.bool()?.get(at) == Some(true) {
        notes.push("stale".to_owned());
    }
    Ok(notes.join(", "))
}

/// The weighted times before and after, over the problems that have both.
fn total(frame: &DataFrame) -> PolarsResult<String> {
    let compared = frame.filter(&frame.column("speedup")?.is_not_null())?;
    let weighted = |name| {
        let product = compared.column(name)?.f64()? * compared.column("weight")?.f64()?;
        PolarsResult::Ok(product.sum().unwrap_or_default())
    };
    let (before, after) = (weighted("default_seconds")?, weighted("seconds")?);
    let scope = match compared.height() {
        0 => return Ok("No winner has been timed beside its default config.".to_owned()),
        all if all == frame.height() => String::new(),
        some => format!(" of {some} of these {} problems", frame.height()),
    };
    Ok(format!(
        "Weighted time{scope}: {} with default configs, {} tuned ({:.2}x)",
        output::seconds(before),
        output::seconds(after),
        before / after
    ))
}

fn text(frame: &DataFrame, name: &str, at: usize) -> PolarsResult<String> {
    Ok(frame.column(name)?.get(at)?.str_value().into_owned())
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Database(error) => error.into(),
            other => Self::failed(other),
        }
    }
}
