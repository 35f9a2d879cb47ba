//! The results, as a table to read and as a file of times.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};

use crate::{contenders::OURS, shape::Shape};

pub struct Row {
    pub shape: Shape,
    ours: f64,
    /// The seconds of each other library's fastest form.
    others: BTreeMap<&'static str, f64>,
}

impl Row {
    pub fn new(shape: Shape, times: Vec<(&'static str, f64)>) -> Result<Self> {
        let mut others = BTreeMap::new();
        for (library, seconds) in times {
            let least = others.entry(library).or_insert(seconds);
            *least = least.min(seconds);
        }
        Ok(Self { shape, ours: others.remove(OURS).context("our kernel has no time")?, others })
    }

    /// Our speed over that of the best other library.
    pub fn speed_up(&self) -> f64 {
        self.others.values().copied().fold(f64::INFINITY, f64::min) / self.ours
    }
}

pub fn geometric_mean(rows: &[Row]) -> f64 {
    (rows.iter().map(|row| row.speed_up().ln()).sum::<f64>() / rows.len() as f64).exp()
}

/// In GFLOP/s.
pub fn markdown(rows: &[Row]) -> String {
    let mut libraries: Vec<&str> = rows.iter().flat_map(|row| row.others.keys().copied()).collect();
    libraries.sort_by_key(|library| library.to_lowercase());
    libraries.dedup();
    let mut text = format!("| Shape | {} | {OURS} | Over the best |\n", libraries.join(" | "));
    text += &format!("|---|{}\n", "--:|".repeat(libraries.len() + 2));
    for row in rows {
        let speed = |seconds: &f64| format!("{:.1}", row.shape.flops() / seconds / 1e9);
        let cell = |library: &&str| row.others.get(library).map(speed).unwrap_or_default();
        let cells = libraries.iter().map(cell).collect::<Vec<_>>().join(" | ");
        let (shape, ours) = (&row.shape, speed(&row.ours));
        text += &format!("| {shape} | {cells} | {ours} | {:.2} |\n", row.speed_up());
    }
    let worst = rows.iter().map(Row::speed_up).fold(f64::INFINITY, f64::min);
    text + &format!("\nGeometric mean {:.2}, worst {worst:.2}\n", geometric_mean(rows))
}

/// A line for each shape and library. Symbols serve as names, since no spreadsheet runs those.
pub fn write_csv(rows: &[Row], path: &Path) -> Result<()> {
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(["name", "library", "seconds"])?;
    for row in rows {
        for (library, seconds) in row.others.iter().chain([(&OURS, &row.ours)]) {
            file.serialize((&row.shape.symbol, library, seconds))?;
        }
    }
    Ok(file.flush()?)
}
