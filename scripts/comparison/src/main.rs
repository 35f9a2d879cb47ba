//! Races exported kernels against other libraries, and prints a table for each offset.
//!
//! scripts/compare installs the libraries, exports the kernels and gives the settings.

mod chart;
mod cold;
mod contenders;
mod convolution;
mod dtype;
mod figures;
mod groups;
mod machine;
mod operands;
mod race;
mod reference;
mod run;
mod settings;
mod shape;
mod shared;
mod table;
mod team;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use self::{figures::Row, settings::Settings, shape::Shape};

fn main() -> ExitCode {
    let Err(error) = execute(&Settings::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn execute(settings: &Settings) -> Result<()> {
    let (shapes, skipped) = shape::read(&settings.export)?;
    settings.validate(&shapes)?;
    if settings.check {
        for name in skipped {
            eprintln!(
                "skipping {name:?}, which is neither a plain static product nor a static convolution"
            );
        }
        contenders::optional_libraries(&shapes).for_each(|name| println!("{name}"));
        return Ok(());
    }
    match settings.one_run {
        Some(offset) => run::here(settings, &shapes, offset),
        None => compare(settings, &shapes),
    }
}

fn compare(settings: &Settings, shapes: &[Shape]) -> Result<()> {
    for (place, &offset) in settings.offsets.iter().enumerate() {
        let conditions = table::conditions(settings, shapes, offset)?;
        let rows = measure(settings, shapes, offset)?;
        if place == 0 {
            table::write_csv(&rows, &settings.export.join("times.csv"))?;
            chart::draw(&rows, &conditions, &settings.export.join("chart.svg"))?;
        } else {
            println!();
        }
        print!("{}\n{}", table::heading(settings, &conditions), table::markdown(&rows));
    }
    Ok(())
}

fn measure<'a>(settings: &Settings, shapes: &'a [Shape], offset: usize) -> Result<Vec<Row<'a>>> {
    let mut runs = Vec::new();
    for number in 1..=settings.runs {
        eprintln!("run {number} of {} at offset {offset}", settings.runs);
        runs.push(run::in_new_process(settings, offset)?);
    }
    let times_of = |place: usize| runs.iter().map(|run| &run[place]).collect::<Vec<_>>();
    Ok(shapes.iter().enumerate().map(|(place, shape)| Row::new(shape, &times_of(place))).collect())
}
